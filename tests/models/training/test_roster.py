from pathlib import Path

import pytest
from made_faces import made_faces

from facewire.codec import describe, encode_still
from facewire.models.clips import open_clip
from facewire.models.model import load_model
from facewire.models.pictures import picture_bytes


@pytest.fixture(scope="module")
def frames(talk_path):
    with open_clip(talk_path, 2) as clip:
        return list(clip)


def save(folder, pictures):
    folder.mkdir(parents=True)
    for number, picture in enumerate(pictures):
        (folder / f"{number}.png").write_bytes(picture_bytes(picture, ".png"))


def test_members_gain_and_strangers_start_from_nobody(run, portrait, frames):
    *known, new = (picture for picture, _ in made_faces(portrait, 4))
    save(Path("people/grace"), known)
    result = run("face-model", "build", "people", "-o", "roster.fwm", "--extend")
    assert result.stderr.endswith("from 3 photos of 1 people: grace (3)\n")
    model = load_model("roster.fwm")

    member = encode_still(new, 60, region="face", model=model)
    assert describe(member.data, model=model)["roster entry"] == 0
    assert member.quality > encode_still(new, 60, region="face").quality + 1
    assert describe(encode_still(frames[0], 60, model=model).data, model=model)["roster entry"] is None


def test_the_measurement(portrait, frames, tmp_path, monkeypatch):
    from facewire.bench import identity, roster

    monkeypatch.setattr(identity, "describe", lambda subject, picture: picture.mean(axis=(0, 1)))  # dlib is optional
    save(tmp_path / "grace", [picture for picture, _ in made_faces(portrait, 3)])
    save(tmp_path / "caller", frames[:3])
    result = roster.measure_roster(tmp_path, lambda *progress: None)
    assert (result.people, result.stranger_photos, result.mistaken) == (2, 6, 0)
    assert all(row.recognised and row.percent > 0 for row in result.savings)
