"""The installed commands as processes, ended the ways that processes end."""

import io
import os
import signal
import subprocess
import sysconfig
import time
from importlib.metadata import version
from pathlib import Path

import pytest

from facewire import codec
from facewire.models.clip_writer import clip_writer
from facewire.models.clips import open_clip

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")


@pytest.fixture
def start(tmp_path):
    processes = []

    def started(command, *arguments, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        program = Path(sysconfig.get_path("scripts"), command)
        processes.append(subprocess.Popen([program, *arguments], cwd=tmp_path, **(pipes | options)))
        return processes[-1]

    yield started
    for process in processes:
        process.kill()


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("name", ["encode", "decode", "info", "link", "model", "bench"])
def test_every_command_tells_its_version(run, name):
    assert run(f"face-{name}", "--version").stdout == f"facewire {version('facewire')}\n"


def test_a_closed_pipe_ends_quietly(start, portrait):
    process = start("face-decode", "-")
    process.stdout.close()
    process.stdin.write(codec.encode(portrait))
    process.stdin.close()
    assert (process.stderr.read(), process.wait()) == (b"", 1)


@posix
def test_a_full_disk_keeps_the_old_file(start, portrait, tmp_path):
    import resource

    (tmp_path / "a.png").write_bytes(b"old")
    process = start(
        "face-decode",
        "-",
        "-o",
        "a.png",
        "-f",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999)),
    )
    _, complaint = process.communicate(codec.encode(portrait))
    assert (complaint, process.returncode) == (b"face-decode: standard input: a.png: File too large\n", 1)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@posix
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_batch_leaves_only_whole_files(start, portrait, tmp_path, ending):
    names = [f"{number}.face" for number in range(200)]
    data = codec.encode(portrait)
    for name in names:
        (tmp_path / name).write_bytes(data)
    (tmp_path / "out").mkdir()
    process = start("face-decode", *names, "-o", "out", "--size", "1024", "-q", start_new_session=True)
    wait_for((tmp_path / "out" / "1.png").exists)
    os.killpg(process.pid, ending)
    assert (process.communicate()[1], process.returncode) == (b"", 130)
    assert {path.read_bytes() for path in (tmp_path / "out").iterdir()} == {(tmp_path / "out" / "1.png").read_bytes()}


def test_a_killed_live_encoder_leaves_a_valid_file(start, talk_path, tmp_path):
    process = start("face-encode", "-", "-o", "live.face")
    with open_clip(talk_path, 10) as clip, clip_writer(process.stdin, ".y4m", 10) as write:
        for frame in clip:
            write(frame)
    recording = tmp_path / "live.face"
    wait_for(lambda: recording.exists() and recording.stat().st_size > 700)
    process.kill()
    process.wait()
    video = codec.decode_video(io.BytesIO(recording.read_bytes()), 32)
    assert "live" in [frame.status for frame in video]
    assert video.problems == []
