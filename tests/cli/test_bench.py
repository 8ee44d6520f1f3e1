import csv
import json
import re
import shutil
from pathlib import Path
from urllib.request import Request, urlopen

import numpy as np
import pytest

from facewire.bench import calls, compression, subjects, tuning
from facewire.cli import bench as bench_command
from facewire.models.clip_writer import clip_writer
from facewire.models.clips import open_clip

QUICK = ("--quick", "--jobs", 1)


@pytest.fixture(autouse=True)
def even_quicker(monkeypatch):
    monkeypatch.setattr(subjects, "QUICK_SECONDS", 2)
    monkeypatch.setattr(tuning, "SIDES", (64, 16))
    monkeypatch.setattr(compression, "K_VALUES", (5, 50))


def tables(name):
    return {table["title"]: table["rows"] for table in json.loads(Path("face-bench", name).read_text())["tables"]}


def test_stills_from_a_folder(run, portrait_path):
    Path("photos").mkdir()
    shutil.copy(portrait_path, "photos/=hopper&co.jpg")
    Path("photos/broken.png").write_bytes(b"not a picture")
    command = ("face-bench", "stills", "photos", "--quick", "--peer", "WebP", "--region", "face")
    result = run(*command, "--jobs", 2)
    assert result.exit_code == 0
    assert "broken.png: " in result.stderr
    assert "This was a quick run" in result.stderr
    assert result.stdout.startswith("At 231 bytes facewire wins: the best peer, WebP, needs ")

    decibels = tables("stills.json")["Face PSNR (dB), bare payloads"]
    assert decibels["facewire"] == sorted(decibels["facewire"])
    assert decibels["facewire"][2] > decibels["WebP"][2]
    page = Path("face-bench/stills.html").read_text()
    assert "=hopper&amp;co.jpg" in page
    assert set(re.findall(r'(?:src|href)="(\w+):', page)) == {"data"}
    with Path("face-bench/stills.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert {row["name"] for row in rows} == {"'=hopper&co.jpg"}
    assert all(float(row["file"]) <= int(row["budget"]) for row in rows if row["codec"] == "facewire")

    assert run(*command).exit_code == 1  # the report exists
    written = {path: path.stat().st_mtime_ns for path in Path("face-bench/cache").iterdir()}
    assert run(*command, "-f", "-q").output == ""
    assert written == {path: path.stat().st_mtime_ns for path in Path("face-bench/cache").iterdir()}


@pytest.mark.parametrize("command", ["video", "calls"])
def test_video_on_the_sample(run, command):
    result = run("face-bench", command, *QUICK, "--peer", "x264", "--at", 4800)
    assert re.match(r"At 4800 bit/s (facewire|x264) wins", result.stdout)
    report = tables(f"{command}.json")
    assert report["Quality (dB), bare payloads"]["facewire"][0] > 20
    assert list(report["What facewire delivers"])[1:] == ["Head PSNR (dB)", "PSNR of all else (dB)", "Flicker (levels)"]
    assert report["Flicker (levels), bare payloads"]["x264"][0] > 0


def test_link_with_voice(run, monkeypatch, talk_path):
    for name, value in {"SECONDS": 6, "SETTLING": 3, "SEEDS": 2, "LOSSES": (0, 50), "USUAL_LOSS": 0}.items():
        monkeypatch.setattr(calls, name, value)
    time = np.arange(800 * 20) / 8000
    syllables = 4000 * (120 * time % 1 - 0.5) * (1 + np.sin(2 * np.pi * 4 * time))
    Path("clips").mkdir()
    with (
        open_clip(talk_path, 10) as clip,
        Path("clips/talk.mkv").open("wb") as file,
        clip_writer(file, ".mkv", 10, sound=True) as append,
    ):
        for samples, picture in zip(np.split(syllables.astype(np.int16), 20), clip, strict=False):
            append(picture, samples)
    result = run("face-bench", "link", "clips", *QUICK, "--peer", "x265")
    assert result.stdout.startswith("On hf-2400 with 0% of the packets lost, ")
    report = tables("link.json")
    assert list(report["hf-2400: Frozen"]) == ["facewire", "facewire with voice", "x265"]
    assert all(clean < lossy for clean, lossy in report["hf-2400: Frozen"].values())
    ((clean, lossy),) = report["hf-2400: STOI of the voice"].values()
    assert clean > lossy


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("stills", "."), ". holds no photos"),
        (("video", "."), ". holds no clips"),
        (("voice", "."), ". holds no clips with sound"),
        (("voice", ".", "pitch"), "there is no measure 'pitch', only stoi"),
        (("stills", "--peer", "GIF"), "there is no peer 'GIF'"),
        (("link", "--link", "lora-longfast"), "lora-longfast cannot carry video"),
        (("stills", "--person", "("), "missing ), unterminated subpattern"),
    ],
)
def test_refusals_write_nothing(run, arguments, message):
    result = run("face-bench", *arguments)
    assert result.exit_code != 0
    assert message in result.stderr
    assert not list(Path().iterdir())


def test_a_sitting_is_blind_and_ends_in_a_report(run, monkeypatch):
    def rate_everything(line):
        if found := re.match(r"open (\S+) ", line):
            assert b"How good is the copy?" in urlopen(found[1]).read()
            state = json.load(urlopen(f"{found[1]}state"))
            assert set(state) == {"rater", "done", "total", "pictures", "ticket"}
            for answer in [4] * state["total"] + ["finish"]:
                body = json.dumps({"ticket": state["ticket"], "answer": answer}).encode()
                state = json.load(urlopen(Request(f"{found[1]}answer", body, {"Content-Type": "application/json"})))

    monkeypatch.setattr(bench_command, "say", rate_everything)
    for _ in range(2):
        assert run("face-bench", "rate", *QUICK, "--peer", "WebP").exit_code == 0
    assert tables("rate.json")["Mean opinion score, portrait region"]["facewire"] == ["4.0 (1.0 to 5.0; 2)"] * 3


def test_a_study_is_reached_through_face_bench(run):
    assert "face-bench fidelity covers" in run("face-bench", "fidelity", "covers", "--help").output
