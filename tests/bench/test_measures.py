import base64
import os
from dataclasses import replace
from importlib.util import find_spec

import cv2
import numpy as np
import pytest

from facewire.bench import curves, encoders, jobs, payloads
from facewire.bench.calls import replay
from facewire.bench.contest import Contest
from facewire.bench.curves import Estimate
from facewire.bench.identity import Gallery, describe
from facewire.bench.jobs import Job, Runner
from facewire.bench.metrics import decibels, measure, quality
from facewire.bench.opinion import make_pairs
from facewire.bench.peers import STILL_PEERS, VIDEO_PEERS, choose
from facewire.bench.points import Conditions, Ours, copies, our_point, peer_curve
from facewire.bench.subjects import Subject, Subjects, load_clips, load_photos
from facewire.bench.tuning import Tuner
from facewire.channel.profile import Profile
from facewire.channel.radio import Radio
from facewire.link.plan import VideoPlan
from facewire.models.pictures import picture_bytes, read_picture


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


def test_psnr_weights_the_planes_and_the_parts(photo):
    grey = Subject("grey", np.full_like(photo.frames, 100), photo.landmarks).with_heads(photo.heads)
    decoded = grey.frames + np.select([grey.faces, grey.heads], [5, 10], 50).astype(np.uint8)[..., None]
    face, head, rest = ((6 * 20 * np.log10(255 / error) + 2 * 48) / 8 for error in (5, 10, 50))
    assert quality(grey, decoded, "face") == pytest.approx(face, abs=0.01)
    assert quality(grey, decoded, "head") == pytest.approx((0.65 * face + 0.25 * head) / 0.9, abs=0.01)
    expected = {"quality": 0.65 * face + 0.25 * head + 0.1 * rest, "face_psnr": face, "head_psnr": head}
    assert decibels(grey, decoded, "portrait") == pytest.approx(expected | {"rest_psnr": rest}, abs=0.01)
    assert measure(grey, decoded, "face")["texture_mse"] == pytest.approx(25, abs=0.01)


def test_the_head_surrounds_the_face_and_leaves_the_corners(photo):
    rows, columns = np.nonzero(photo.faces[0])
    middle = round(columns.mean())
    assert photo.heads[0, rows.min() - 8, middle] and photo.heads[0, rows.max() + 8, middle]
    assert photo.rests[0, ::191, ::191].all()
    assert (photo.faces.astype(int) + photo.heads + photo.rests == 1).all()


def test_a_perfect_copy_and_a_shifted_one(clip):
    perfect = {"quality": 48, "face_psnr": 48, "ssim": 1, "texture_mse": 0, "shape_me": 0}
    assert measure(clip, clip.frames, "face") == pytest.approx(perfect, abs=1e-4)
    shifted = measure(clip, np.roll(clip.frames, 3, axis=2), "face")
    assert shifted["shape_me"] == pytest.approx(3, abs=0.5)
    assert shifted["ssim"] < 0.8


def test_flicker_is_change_away_from_the_head_where_the_source_stands_still(clip):
    still = Subject("grey", np.full_like(clip.frames, 100), clip.landmarks, clip.fps).with_heads(clip.heads)
    blink = np.array([0, 4, 0, 4, 0], np.uint8)[:, None, None, None]
    blinking = replace(still, frames=still.frames + blink).with_heads(clip.heads)
    assert measure(still, still.frames + 9, "portrait")["flicker"] == 0
    assert measure(still, still.frames + blink * ~still.rests[..., None], "portrait")["flicker"] == 0
    assert measure(still, blinking.frames, "portrait")["flicker"] == pytest.approx(4, abs=0.01)
    assert measure(blinking, blinking.frames, "portrait")["flicker"] == 0


def test_dists_grows_with_blur(photo):
    hub = pytest.importorskip("huggingface_hub")
    pytest.importorskip("safetensors")
    if not find_spec("DISTS_pytorch") or not hub.try_to_load_from_cache("timm/vgg16.tv_in1k", "model.safetensors"):
        pytest.skip("needs the dists extra, and its network already fetched")
    from facewire.bench.dists import dists

    small = photo.frames[:, 64:128, 64:128]
    same, soft, softer = (dists(small, cv2.blur(small[0], (side, side))[None]) for side in (1, 3, 9))
    assert abs(same) < 1e-4 < soft < softer < 1


def test_curves_are_read_in_the_logarithm_of_the_rate():
    peer = curve((100, 30), (400, 36))
    assert curves.at_rate(peer, "payload", "psnr", 200) == pytest.approx(33)
    assert curves.at_rate(peer, "file", "psnr", 199) is None
    needed = [curves.rate_needed(peer, "payload", "psnr", level) for level in (28, 33, 50)]
    assert needed == pytest.approx([50, 200, 400])
    assert curves.mean([1.0, None]) is None


def test_readings_beyond_a_curve_or_between_far_points_are_estimates():
    peer = curve((100, 30), (180, 33), (800, 39))
    readings = [curves.at_rate(peer, "payload", "psnr", rate) for rate in (140, 190, 400, 1000)]
    assert [type(reading) for reading in readings] == [float, float, Estimate, Estimate]
    needed = [curves.rate_needed(peer, "payload", "psnr", level) for level in (29, 31, 36, 40)]
    assert [type(rate) for rate in needed] == [Estimate, float, Estimate, Estimate]
    assert [type(curves.mean(readings[:count])) for count in (2, 3)] == [float, Estimate]


def test_quick_figures_are_near_full_ones_and_go_as_low(photo):
    (webp,), _ = choose(STILL_PEERS, ["WebP"])
    full, quick = (peer_curve(photo, webp, Conditions(quick=quick), (231, 1000)) for quick in (False, True))
    for level in np.linspace(*(curves.at_rate(full, "payload", "quality", rate) for rate in (231, 2000)), 4):
        needed = [curves.rate_needed(points, "payload", "quality", level) for points in (full, quick)]
        assert needed[1] == pytest.approx(needed[0], rel=0.12)
    assert full[0]["setting"] == quick[0]["setting"] == "4 px, level 0"


@pytest.mark.parametrize("region", ["face", "head"])
def test_all_rated_copies_have_the_same_surround(tmp_path, photo, region):
    contest = Contest(Ours(), Conditions(region, quick=True), ["WebP"])
    pairs, _ = make_pairs(Subjects([photo], []), contest, Runner(tmp_path, 1, silent))
    assert {pair.codec for pair in pairs} == {"facewire", "WebP"}
    surround = ~photo.faces[0] if region == "face" else photo.rests[0]
    for url in {url for pair in pairs for url in (pair.original, pair.decoded)}:
        assert (read_picture(base64.b64decode(url.partition(",")[2]))[surround] == 128).all()


def test_a_rated_portrait_reaches_a_peer_unsmoothed(photo):
    given = []
    (jpeg,), _ = choose(STILL_PEERS, ["JPEG"])
    spy = replace(jpeg, encode=lambda frames, *settings: given.append(frames) or jpeg.encode(frames, *settings))
    copies(photo, spy, Conditions(quick=True), [231])
    assert np.array_equal(given[0], photo.frames)


def test_a_grey_model_is_scored_against_grey_originals(photo, monkeypatch):
    monkeypatch.setattr(Ours, "model", replace(Ours().model, grey=True))
    original = Contest(Ours(), Conditions()).original(photo)
    assert np.ptp(photo.frames, axis=3).max() > 50
    assert np.ptp(original.frames, axis=3).max() == 0


def test_vvenc_is_not_asked_for_importance_mapping_without_its_filter(clip, monkeypatch):
    monkeypatch.setattr(encoders, "_run", lambda command, *files: " ".join(command))
    command = encoders.vvenc(clip.frames, 40, encoders.Timing(10, 50))
    assert all(setting in command for setting in ("MCTF=0", "BIM=0", "IntraPeriod=50"))


def test_bd_ratio_of_half_the_bytes():
    ours, peer = curve((50, 30), (100, 33), (200, 36)), curve((100, 30), (200, 33), (400, 36), (800, 39))
    assert curves.bd_ratio(ours, peer, "payload", "psnr") == pytest.approx(0.5)
    assert curves.bd_ratio(ours, curve((1, 10), (2, 11), (3, 12)), "payload", "psnr") is None


@pytest.mark.parametrize("peer", [*STILL_PEERS, *VIDEO_PEERS], ids=lambda peer: peer.name)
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

    doubled = {number: Job(double, photo, number) for number in (1, 2, 3)}
    runner = Runner(tmp_path, 1, silent)
    runner.run("", {number: doubled[number] for number in (1, 2)})
    (tmp_path / doubled[2].file_name).write_text("[")
    assert runner.run("", doubled) == {1: [2], 2: [4], 3: [6]}
    assert calls == [1, 2, 2, 3]


def test_the_cache_notices_a_change_of_the_code_or_the_model(tmp_path, photo, monkeypatch):
    assert {"still.py", "metrics.py", "erasure.py"} <= {path.name for path in jobs.source_files()}
    source, model = tmp_path / "codec.py", tmp_path / "own.fwm"
    monkeypatch.setattr(jobs, "source_files", lambda: [source])
    monkeypatch.setattr(jobs, "_code_digest", jobs._code_digest.__wrapped__)

    def name(code, weights):
        source.write_text(code)
        model.write_text(weights)
        return Job(our_point, photo, Ours(model)).file_name

    assert name("a", "1") == name("a", "1")
    assert len({name("a", "1"), name("b", "1"), name("a", "2")}) == 3


def test_matching_uses_only_the_other_photos():
    gallery = Gallery(
        {"a1": np.array([0.0]), "a2": np.array([2.0]), "b1": np.array([5.0])}, {"a1": "a", "a2": "a", "b1": "b"}
    )
    assert gallery.match("a1", [1.0]) == {"identity": 1, "matched": 1}
    assert gallery.match("a2", [3.0]) == {"identity": 1, "matched": 0}
    assert gallery.match("b1", [5.0]) == {"identity": 0}


def test_the_recogniser_tells_a_soft_copy_from_a_stranger(photo, clip):
    pytest.importorskip("dlib")
    original = np.array(describe(photo, photo.frames[0]))
    soft, stranger = describe(photo, cv2.GaussianBlur(photo.frames[0], (0, 0), 1)), describe(clip, clip.frames[0])
    assert np.linalg.norm(original - soft) < 0.4 < 0.6 < np.linalg.norm(original - stranger)
