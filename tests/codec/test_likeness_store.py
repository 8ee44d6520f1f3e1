import pytest

from facewire.codec import VideoDecoder
from facewire.codec.likeness_store import MAX_LIKENESSES, LikenessStore, StoredLikeness, recall_of, recalled
from facewire.models.model import load_model

LIKENESS = StoredLikeness(b"base", bytes(range(160)))


def store(folder, settings=""):
    return LikenessStore(folder, "sent", load_model(), settings)


def test_what_is_damaged_or_of_other_settings_counts_as_absent(tmp_path):
    store(tmp_path).save(LIKENESS)
    assert store(tmp_path).find(b"base") == LIKENESS and not list(store(tmp_path, "other").newest())
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:-4])
    assert store(tmp_path).find(b"base") is None


def test_the_folder_stays_bounded_and_other_files_stay(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for number in range(MAX_LIKENESSES + 5):
        store(tmp_path).save(StoredLikeness(bytes([number]), b""))
    assert len(list(tmp_path.iterdir())) == MAX_LIKENESSES + 1 and (tmp_path / "notes.txt").exists()


def test_only_what_the_sender_vouches_for_is_recalled():
    def kept(string):
        return len(recalled(StoredLikeness(b"base", string), recall_of(LIKENESS)))

    string = LIKENESS.string
    assert [kept(string + b"more"), kept(string[:140]), kept(string[:100] + bytes(60)), kept(bytes(160))] == [
        160,
        120,
        80,
        0,
    ]


def test_a_folder_that_cannot_be_made_is_refused_at_once(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ValueError, match="likenesses cannot be kept there"):
        VideoDecoder(remember=tmp_path / "file")
