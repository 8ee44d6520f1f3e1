import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from made_faces import made_faces, write_faces

from facewire.cli.model import main
from facewire.models.classical.annotations import read_landmarks
from facewire.models.clips import open_clip
from facewire.models.model import load_model
from facewire.models.pictures import picture_bytes, read_picture

PARTS = ("shape", "texture", "combined")


@pytest.fixture(scope="module")
def faces(tmp_path_factory, portrait):
    return write_faces(tmp_path_factory.mktemp("faces"), made_faces(portrait, 13))


@pytest.fixture(scope="module")
def own(faces):
    """A model of all but the last face."""
    path = faces / "own.fwm"
    result = CliRunner().invoke(main, ["build", str(faces), "-o", str(path), "--leave-out", "12"])
    assert result.stderr.endswith("from 12 photos with 22 landmarks\n")
    return path


def answer(run, *arguments):
    result = run("face-model", *arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def test_inspect(run, own):
    summary = answer(run, "inspect", own)
    assert [sum(summary[part]) for part in PARTS] == pytest.approx([100] * 3, abs=0.02)
    assert len(summary["texture"]) == 11 and summary["modes_needed"]["texture"]["98"] <= 11
    assert summary["base_bytes"]["texture"] > 11 * 2 * 3 * summary["pixels"]
    assert "modes for 98%" in run("face-model", "inspect", own).stdout


@pytest.mark.parametrize("landmarks", [[], ["--landmarks", "12.pts"]], ids=["searched", "annotated"])
def test_the_codec_takes_the_model(run, faces, own, landmarks):
    shutil.copy(faces / "12.pts", ".")
    assert run("face-encode", faces / "12.png", "-o", "a.face", "--no-crop", "--model", own, *landmarks).exit_code == 0
    assert run("face-decode", "a.face", "-o", "a.png", "--size", 150, "--model", own).exit_code == 0
    error = read_picture("a.png").astype(float) - read_picture(faces / "12.png")
    assert np.square(error[60:100, 55:95]).mean() < 60
    assert run("face-decode", "a.face", "-o", "b.png").exit_code == 1


def test_a_grey_model_of_photos_without_landmarks(run, faces):
    assert run("face-model", "build", faces, "-o", "m", "--only", "0[0-4]", "--no-annotations", "--grey").exit_code == 0
    assert run("face-encode", faces / "12.png", "-o", "a.face", "--model", "m").exit_code == 0
    assert run("face-decode", "a.face", "-o", "a.png", "--model", "m").exit_code == 0
    assert np.ptp(read_picture("a.png"), axis=2).max() <= 1
    assert answer(run, "match", faces / "03.png", "--model", "m")[0]["nearest"] == "03.png"


@pytest.mark.parametrize("part", PARTS)
def test_modes_sheet(run, own, part):
    assert run("face-model", "modes", own, "--part", part, "--count", 2).exit_code == 0
    tiles = [np.hsplit(row[:224], 5) for row in np.vsplit(read_picture("modes.png"), 2)]
    assert np.array_equal(tiles[0][2], tiles[1][2]) and not np.array_equal(tiles[0][0], tiles[0][4])


def test_videos(run, faces, own):
    run("face-model", "modes", own, "--count", 1, "-o", "modes.mp4")
    run("face-model", "sweep", faces / "12.png", "--model", own, "-k", 2, "-o", "sweep.mp4")
    for name, count in (("modes.mp4", 60), ("sweep.mp4", 3)):
        with open_clip(Path(name)) as clip:
            assert len(list(clip)) == count


def test_sweep(run, faces, own):
    rows = answer(run, "sweep", faces / "03.png", "--model", own, "-o", "sheet.png")
    assert [row["k"] for row in rows] == [0, 1, 2, 5, 10, 11]
    assert rows[-1]["texture_mse"] < 0.01 < rows[0]["texture_mse"]
    assert read_picture("sheet.png").shape[1] == 5 * 224
    table = run("face-model", "sweep", faces / "03.png", faces / "12.png", "--model", own).stdout
    assert [line.split()[0] for line in table.splitlines()[3:]] == ["min", "max", "mean", "std"]


def test_curve_is_the_mean_of_the_sweeps_and_its_bytes_grow(run, faces, own):
    photos = [faces / "03.png", faces / "12.png"]
    rows = answer(run, "curve", *photos, "--model", own, "-k", 10, "-o", "curve.png")
    sweeps = [[row["photo_mse"] for row in answer(run, "sweep", photo, "--model", own, "-k", 10)] for photo in photos]
    assert [row["photo_mse"] for row in rows] == pytest.approx(np.mean(sweeps, axis=0))
    assert rows[0]["bytes"] < rows[-1]["bytes"] and rows[0]["quality"] < rows[-1]["quality"]
    assert read_picture("curve.png").shape == (400, 1200, 3)


def test_fit_does_not_look_at_the_annotation(run, faces, own):
    (beside,) = answer(run, "fit", faces / "12.png", "--model", own)
    (alone,) = answer(run, "fit", shutil.copy(faces / "12.png", "."), "--model", own, "-o", ".")
    assert beside["mean_error"] < 1 and alone["mean_error"] is None
    assert read_landmarks(Path("12.pts"), (150, 150)) == pytest.approx(np.array(beside["landmarks"]), abs=2e-3)
    assert "is an input" in run("face-model", "fit", "12.png", "--model", own, "-o", "12.png", "-f").stderr


def test_match_adds_an_unknown_face_and_keeps_old_streams_valid(run, faces, own):
    picture = read_picture(faces / "12.png")
    picture[85:110, 55:95] //= 2
    Path("12.png").write_bytes(picture_bytes(picture, ".png"))
    Path("wall.png").write_bytes(picture_bytes(np.full((90, 90, 3), 99, np.uint8), ".png"))
    shutil.copy(faces / "12.pts", ".")
    seen, new, wall = answer(
        run, "match", faces / "04.png", "12.png", "wall.png", "--model", own, "--add", "Zoë", "-o", "more.fwm"
    )
    assert (seen["nearest"], seen["known"], seen["added"]) == ("04.png", True, False)
    assert (new["known"], new["added"], wall["is_face"], wall["added"]) == (False, True, False, False)
    assert run("face-model", "match", "12.png", "--model", "more.fwm").stdout.split()[-1] == "Zoë"
    assert load_model(Path("more.fwm")).digest == load_model(own).digest


def test_the_shipped_model_can_be_studied(run, portrait_path):
    summary = answer(run, "inspect")
    assert all(summary[part] == sorted(summary[part], reverse=True) and sum(summary[part]) < 100.1 for part in PARTS)
    rows = answer(run, "sweep", portrait_path)
    assert rows[-1]["photo_mse"] < rows[0]["photo_mse"] / 2
    (found,) = answer(run, "match", portrait_path)
    assert found["is_face"] and found["nearest"] is None


def test_someone_else_does_not_match_an_added_face(run, portrait_path, talk_path):
    with open_clip(talk_path) as clip:
        Path("caller.png").write_bytes(picture_bytes(next(iter(clip)), ".png"))
    answer(run, "match", portrait_path, "--add", "Grace", "-o", "m.fwm")
    assert [row["known"] for row in answer(run, "match", portrait_path, "caller.png", "--model", "m.fwm")] == [
        True,
        False,
    ]


def test_warps(run, faces):
    results = {result["warp"]: result for result in answer(run, "warps", faces, "--grey", "--test", "1[12]")}
    assert len(results) == 6
    assert results["tps"]["eigenfaces"]["10"] < results["none"]["eigenfaces"]["10"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--only", "00"], "a model needs at least 3 photos of faces, and there are 1"),
        (["--extend", "--warp", "tps"], "--warp does not apply to --extend."),
        (["--variance", "nan"], "'nan' is not a number"),
    ],
)
def test_a_refused_build_writes_nothing(run, faces, arguments, message):
    result = run("face-model", "build", faces, "-o", "m.fwm", *arguments)
    assert result.exit_code and message in result.stderr and not list(Path().iterdir())
