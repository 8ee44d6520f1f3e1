from pathlib import Path

import numpy as np
import pytest
from made_faces import made_faces, write_faces

from facewire.models.classical.annotations import pts_text
from facewire.models.pictures import picture_bytes
from facewire.models.training.photos import gather, person_of

ASF = "3\n0 4 0.1 0.2 0 0 1\n0 4 0.7 0.3 1 0 2\n0 4 0.5 0.8 2 1 2\nHolder.bmp\n"


@pytest.fixture
def folder(tmp_path, portrait):
    return write_faces(tmp_path / "faces", made_faces(portrait, 3))


def test_upper_case_subfolders_and_hidden_files(folder):
    (folder / "more").mkdir()
    (folder / "00.png").rename(folder / "more" / "Ann.PNG")
    (folder / "00.pts").rename(folder / "more" / "ann.PTS")
    (folder / "._01.pts").write_bytes(b"\0\5\26\7")
    assert [photo.path.name for photo in gather(folder)] == ["01.png", "02.png", "Ann.PNG"]


def test_a_host_named_bmp_may_be_a_jpg(tmp_path, portrait):
    (tmp_path / "holder.jpg").write_bytes(picture_bytes(portrait[:100, :200], ".jpg"))
    (tmp_path / "marks.asf").write_text(ASF)
    (photo,) = gather(tmp_path)
    assert photo.landmarks == pytest.approx(np.array([[20, 20], [140, 30], [100, 80]]))


def test_patterns_choose_photos(folder):
    assert [photo.path.stem for photo in gather(folder, only=["0[01]"], leave_out=["*0.png"])] == ["01"]
    with pytest.raises(ValueError, match="no photo in .* matches '7'"):
        gather(folder, leave_out=["7"])


def test_photos_that_are_left_out_are_named(folder):
    (folder / "wall.png").write_bytes(picture_bytes(np.zeros((64, 64, 3), np.uint8), ".png"))
    notes = []
    assert len(gather(folder, note=notes.append)) == 3
    assert [len(photo.landmarks) for photo in gather(folder, use_annotations=False, note=notes.append)] == [468] * 3
    assert notes == [
        f"left out {folder / 'wall.png'}: it has no landmark file, and other photos do",
        f"left out {folder / 'wall.png'}: no face found",
    ]


def test_landmarks_in_another_format_are_named(tmp_path, portrait):
    (tmp_path / "a.png").write_bytes(picture_bytes(portrait, ".png"))
    (tmp_path / "training.xml").write_text("<dataset><images><image file='a.png'/></images></dataset>")
    notes = []
    gather(tmp_path, note=notes.append)
    assert [note.partition(": ")[0] for note in notes] == [f"{tmp_path / 'training.xml'} is not read"]


def test_a_sideways_photo_is_turned_and_its_landmarks_turn_back(tmp_path, portrait):
    (tmp_path / "a.png").write_bytes(picture_bytes(portrait, ".png"))
    (tmp_path / "b.png").write_bytes(picture_bytes(np.rot90(portrait), ".png"))
    upright, sideways = gather(tmp_path)
    assert np.array_equal(sideways.load(), portrait)
    x, y = upright.landmarks.T
    assert sideways.landmarks_in_file() == pytest.approx(np.stack([y, portrait.shape[1] - 1 - x], axis=1), abs=5)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("lost.asf", ASF, "lost.asf: its photo is not beside it"),
        ("01.asf", ASF, "01.png has two landmark files, 01.asf and 01.pts"),
        ("01.jpg", "", "01.pts: it could belong to 01.jpg or 01.png"),
        ("02.pts", pts_text(np.array([[0, 0], [50, 0], [0, 50]])), "02.pts: 3 points, where .*00.pts has 22"),
        ("02.pts", pts_text(np.array([[9, 9], [0, 0], [9, 50]])), "02.pts: line 5: the point is marked as hidden"),
        ("02.pts", pts_text(np.array([[9, 9], [50, 0], [-1, -1]])), "02.pts: line 6: the point is marked as hidden"),
        ("02.png", "text", "02.png: not a JPEG, PNG"),
    ],
)
def test_faults_name_the_file(folder, name, text, message):
    (folder / name).write_text(text)
    with pytest.raises(ValueError, match=message):
        gather(folder)


@pytest.mark.parametrize(
    ("path", "person"),
    [
        ("ann/x.jpg", "ann"),
        ("ann-lee_2.jpg", "ann-lee"),
        ("ann (2).jpg", "ann"),
        ("ann2.png", "ann"),
        ("07-3m.jpg", "07"),
    ],
)
def test_person_of(path, person):
    assert person_of(Path("faces", path), Path("faces")) == person
