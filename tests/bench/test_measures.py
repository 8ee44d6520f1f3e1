import csv
import io
import json
import os

import cv2
import numpy as np
import pytest

from facewire.bench import curves, payloads
from facewire.bench.calls import replay
from facewire.bench.identity import Gallery, describe
from facewire.bench.jobs import Job, Runner
from facewire.bench.metrics import measure, quality
from facewire.bench.peers import STILL_PEERS, VIDEO_PEERS, choose
from facewire.bench.report import Report, Table
from facewire.bench.subjects import Subject, load_clips, load_photos
from facewire.bench.tuning import Tuner
from facewire.channel.profile import Profile
from facewire.channel.radio import Radio
from facewire.link.plan import VideoPlan
from facewire.models.pictures import picture_bytes


def silent(label, done, total):
    pass


@pytest.fixture(scope="module")
def photo():
    return load_photos(None, silent).usable[0]


@pytest.fixture(scope="module")
def clip():
    whole = load_clips(None, silent, quick=True).usable[0]
    return Subject(whole.name, whole.frames[:5], whole.landmarks[:5], whole.fps)


def curve(*points):
    return [{"payload": rate, "file": rate + 100, "psnr": decibels} for rate, decibels in points]


def test_a_folder_is_cut_to_one_framing_and_bad_files_are_named(tmp_path, portrait, photo):
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner/large.PNG").write_bytes(picture_bytes(portrait, ".png"))
    (tmp_path / "framed.png").write_bytes(picture_bytes(photo.frames[0], ".png"))
    (tmp_path / "wall.png").write_bytes(picture_bytes(np.zeros((99, 99, 3), np.uint8), ".png"))
    (tmp_path / "notes.txt").write_text("not a photo")
    found = load_photos(tmp_path, silent)
    assert [subject.name for subject in found.usable] == ["framed.png", "inner/large.PNG"]
    assert {subject.digest for subject in found.usable} == {photo.digest}
    assert found.left_out == ["wall.png: no face found"]


def test_psnr_weights_the_planes_and_the_regions(photo):
    grey = Subject("grey", np.full_like(photo.frames, 100), photo.landmarks)
    decoded = grey.frames + np.where(grey.masks[..., None], 5, 50).astype(np.uint8)
    face, surround = ((6 * 20 * np.log10(255 / error) + 2 * 48) / 8 for error in (5, 50))
    assert quality(grey, decoded, "face") == pytest.approx(face, abs=0.01)
    assert quality(grey, decoded, "portrait") == pytest.approx(0.8 * face + 0.2 * surround, abs=0.01)
    assert measure(grey, decoded, "face")["texture_mse"] == pytest.approx(25, abs=0.01)


def test_a_perfect_copy_and_a_shifted_one(clip):
    perfect = {"face_psnr": 48, "ssim": 1, "texture_mse": 0, "shape_me": 0, "flicker": 0}
    assert measure(clip, clip.frames, "face") == pytest.approx(perfect, abs=1e-4)
    shifted = measure(clip, np.roll(clip.frames, 3, axis=2), "face")
    assert shifted["shape_me"] == pytest.approx(3, abs=0.5)
    assert shifted["ssim"] < 0.8


def test_flicker_is_error_that_changes(clip):
    still = Subject("grey", np.full_like(clip.frames, 100), clip.landmarks, clip.fps)
    blinking = still.frames + np.array([0, 4, 0, 4, 0], np.uint8)[:, None, None, None]
    assert measure(still, still.frames + 9, "face")["flicker"] == 0
    assert measure(still, blinking, "face")["flicker"] == pytest.approx(4, abs=0.01)


def test_curves_are_read_in_the_logarithm_of_the_rate():
    peer = curve((100, 30), (400, 36))
    assert curves.at_rate(peer, "payload", "psnr", 200) == pytest.approx(33)
    assert curves.at_rate(peer, "file", "psnr", 199) is None
    needed = [curves.rate_needed(peer, "payload", "psnr", decibels) for decibels in (28, 33, 50)]
    assert needed == pytest.approx([50, 200, 400])
    assert curves.mean([1.0, None]) is None


def test_bd_ratio_of_half_the_bytes():
    ours, peer = curve((50, 30), (100, 33), (200, 36)), curve((100, 30), (200, 33), (400, 36), (800, 39))
    assert curves.bd_ratio(ours, peer, "payload", "psnr") == pytest.approx(0.5)
    assert curves.bd_ratio(ours, curve((1, 10), (2, 11), (3, 12)), "payload", "psnr") is None


@pytest.mark.parametrize("peer", [*STILL_PEERS, *VIDEO_PEERS], ids=repr)
def test_a_peer_fills_a_rate_with_a_real_file(peer, photo, clip):
    if not peer.is_installed:
        pytest.skip(f"needs {peer.needs}")
    subject, rate = (photo, 400) if peer in STILL_PEERS else (clip, 6000)
    tuner = Tuner(peer, subject, "face")
    trial = tuner.filling(tuner.curve(rate, rate, quick=True), rate)
    assert 0.7 * rate < trial.rate <= rate
    assert len(trial.sizes) == len(subject.frames)
    assert 0 <= len(trial.data) - sum(trial.sizes) < 320
    assert quality(subject, tuner.decode(trial.data), "face") == trial.quality > 22


def test_only_slices_count_as_payload_in_vvc():
    units = [bytes([0, kind << 3 | 1]) + b"x" * size for kind, size in ((15, 40), (8, 30), (17, 9), (0, 5))]
    assert payloads.vvc(b"".join(b"\0\0\0\1" + unit for unit in units)) == [30, 5]


def test_missing_and_unknown_peers(monkeypatch):
    monkeypatch.setenv("PATH", os.devnull)
    peers, missing = choose(STILL_PEERS, ["webp", "JPEG XL"])
    assert [peer.name for peer in peers] == ["WebP"]
    assert missing == ["JPEG XL is missing: it needs cjxl (Debian's libjxl-tools)."]
    with pytest.raises(ValueError, match="there is no peer 'GIF', only JPEG, WebP"):
        choose(STILL_PEERS, ["GIF"])


def test_a_peer_freezes_from_a_loss_to_its_next_key_frame():
    radio = Radio(Profile(bitrate=96000))
    radio.add_outage(0.19, 0.05)
    shown = replay([49] * 10, np.arange(10), 5, VideoPlan(4000, 10, 0, 50, 0), radio)
    assert list(shown) == [0, 1, 5, 6, 7, 8, 9]


def test_a_run_resumes_and_measures_a_cut_result_again(tmp_path, photo):
    calls = []

    def double(subject, number):
        calls.append(number)
        return [2 * number]

    jobs = {number: Job(double, photo, number) for number in (1, 2, 3)}
    runner = Runner(tmp_path, 1, silent)
    runner.run("", {number: jobs[number] for number in (1, 2)})
    (tmp_path / jobs[2].file_name).write_text("[")
    assert runner.run("", jobs) == {1: [2], 2: [4], 3: [6]}
    assert calls == [1, 2, 2, 3]


def test_names_stay_text_in_every_file():
    name = '=1+1,"<script>'
    files = Report(name, "", [name], [Table(name, name, [name], {name: [name]})], [], [{"name": name, "x": -1}]).files()
    assert b"<script>" not in files[".html"]
    assert list(csv.reader(io.StringIO(files[".csv"].decode("utf-8-sig")))) == [["name", "x"], [f"'{name}", "-1"]]
    assert json.loads(files[".json"])["records"][0]["name"] == name


def test_matching_uses_only_the_other_photos():
    gallery = Gallery(
        {"a1": np.array([0.0]), "a2": np.array([2.0]), "b1": np.array([5.0])}, {"a1": "a", "a2": "a", "b1": "b"}
    )
    assert gallery.judge("a1", [1.0]) == {"identity": 1, "matched": 1}
    assert gallery.judge("a2", [3.0]) == {"identity": 1, "matched": 0}
    assert gallery.judge("b1", [5.0]) == {"identity": 0}


def test_the_recogniser_tells_a_soft_copy_from_a_stranger(photo, clip):
    pytest.importorskip("dlib")
    original = np.array(describe(photo, photo.frames[0]))
    soft, stranger = describe(photo, cv2.GaussianBlur(photo.frames[0], (0, 0), 1)), describe(clip, clip.frames[0])
    assert np.linalg.norm(original - soft) < 0.4 < 0.6 < np.linalg.norm(original - stranger)
