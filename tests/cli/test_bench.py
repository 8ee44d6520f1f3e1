import csv
import json
import re
import shutil
from pathlib import Path
from urllib.request import Request, urlopen

import pytest

from facewire.bench import calls, compression, subjects, tuning
from facewire.bench.opinion import Pair, Sitting, summarise
from facewire.bench.peers import VIDEO_PEERS
from facewire.cli import bench as bench_command

QUICK = ("--quick", "--jobs", 1)


@pytest.fixture(autouse=True)
def even_quicker(monkeypatch):
    monkeypatch.setattr(subjects, "QUICK_SECONDS", 2)
    monkeypatch.setattr(tuning, "QUICK_SIDES", (64, 32))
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


def test_video_on_the_sample(run, monkeypatch):
    monkeypatch.setattr(compression, "VIDEO", compression.Kind("Video", "bit/s", VIDEO_PEERS, (1200, 4800), (4800,), 1))
    assert run("face-bench", "video", *QUICK, "--peer", "x264").exit_code == 0
    report = tables("video.json")
    low, high = report["Portrait PSNR (dB), bare payloads"]["facewire"]
    assert 20 < low < high
    assert report["Flicker (levels), bare payloads"]["x264"][1] > 0


def test_link_on_the_sample(run, monkeypatch):
    for name, value in {"SECONDS": 6, "SETTLING": 3, "SEEDS": 2, "LOSSES": (0, 50)}.items():
        monkeypatch.setattr(calls, name, value)
    assert run("face-bench", "link", *QUICK, "--peer", "x265").exit_code == 0
    for clean, lossy in tables("link.json")["hf-2400: Share of the time frozen"].values():
        assert clean < lossy


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("stills", "."), ". holds no photos"),
        (("video", "."), ". holds no clips"),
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
            assert set(state) == {"done", "total", "pictures"}
            for done in range(state["total"]):
                body = json.dumps({"done": done, "score": 4}).encode()
                urlopen(Request(f"{found[1]}rate", body, {"Content-Type": "application/json"})).close()

    monkeypatch.setattr(bench_command, "say", rate_everything)
    for _ in range(2):
        assert run("face-bench", "rate", *QUICK, "--peer", "WebP").exit_code == 0
    assert tables("rate.json")["Mean opinion score, portrait region"]["facewire"] == ["4.00 ± 0.00 (2)"] * 3


def test_ratings_are_checked_and_summed_up(tmp_path):
    path = tmp_path / "ratings.csv"
    sitting = Sitting([Pair("", "", ("=a.jpg", "face", "WebP", 233))] * 3, path)
    for score in (0, 6, 2.5, "3", True, None):
        with pytest.raises(ValueError, match="a score is a whole number from 1 to 5"):
            sitting.rate({"done": 0, "score": score})
    for done, score in ((0, 2), (0, 5), (1, 3), (2, 4), (3, 5)):
        sitting.rate({"done": done, "score": score})
    assert path.read_text().count(",'=a.jpg,") == 3
    (record,) = summarise(path, []).records
    assert (record["mean"], record["count"], record["margin"]) == (3, 3, pytest.approx(4.303 / 3**0.5, abs=1e-3))

    path.write_text(path.read_text() + "someone,a.jpg,face,WebP,233,9\n")
    with pytest.raises(ValueError, match=r"ratings.csv, line 5: expected rater,name"):
        Sitting([], path)
