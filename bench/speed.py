"""`face-bench speed`: whole commands with their peak memory, then the API beside the peers, all on one core."""

import io
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np

from .. import codec
from ..models.arrays import Picture, Progress
from ..models.clip_writer import clip_writer
from ..models.model import NEWEST_MODEL, SHIPPED_MODELS
from ..models.pictures import picture_bytes
from . import stopwatch
from .contest import QUICK_NOTE
from .encoders import Timing
from .peers import AV1, STILL_PEERS, VIDEO_PEERS, Peer, choose
from .points import video_file
from .report import Report
from .subjects import FPS, Subject, Subjects
from .tables import Cell, Table

BATCH = 48
LARGE_PHOTO = (8000, 6000)
LARGE_FRAME = (1280, 720)
WARM_RUNS = 3
MIN_API_SECONDS = 1.0
OUR_VIDEO = "facewire, 192 px video"
AOMENC = "aomenc --good --cpu-used=4 --lag-in-frames=0"
AOMENC_SETTINGS = "--passes=1 --threads=1 --end-usage=q --min-q=50 --max-q=50 --disable-warning-prompt --quiet"
ROUND_TRIP = (
    "from facewire import codec; from facewire.models.pictures import read_picture; "
    "codec.decode(codec.encode(read_picture('photo.png')))"
)
METHOD = (
    "Commands are whole processes, held to one core where the system allows it. A first run has no compiled code "
    "cached; the others are the best of their runs. Pictures a second are per second of processor time. The API "
    "and the peers are timed after a first call: ours at its default rates with face finding included, the peers at "
    "192 pixels and a third of the way from their coarsest setting. Outside programs pay for being started."
)


def time_everything(photos: Subjects, clips: Subjects, quick: bool, progress: Progress) -> Report:
    peers, missing = choose((*STILL_PEERS, *VIDEO_PEERS))
    clip = clips.usable[0]
    with tempfile.TemporaryDirectory() as folder:
        commands = _time_commands(Path(folder), photos.usable, clip, quick, progress)
    pairs = [*_our_calls(photos.usable, clip), *(_peer_calls(peer, photos.usable[0], clip) for peer in peers)]
    calls = {}
    for done, (name, items, encode, decode) in enumerate(pairs, 1):
        min_seconds = MIN_API_SECONDS / (5 if quick else 1)
        calls[name] = {
            "encoded": items * _per_second(encode, min_seconds),
            "decoded": items * _per_second(partial(decode, encode()), min_seconds),
        }
        progress("calls", done, len(pairs))

    def table(title: str, measured: dict[str, dict[str, float]], columns: dict[str, str], form: str) -> Table:
        rows: dict[str, list[Cell]] = {name: list(map(row.get, columns)) for name, row in measured.items()}
        return Table(title, "", list(columns.values()), rows, form)

    columns = {
        "seconds": "seconds",
        "cpu_seconds": "processor seconds",
        "peak_mb": "peak MB",
        "per_second": "pictures/s",
    }
    tables = [
        table("Commands", commands, columns, "{:.2f}"),
        table(
            "The API and the peers: pictures a second", calls, {"encoded": "encoded", "decoded": "decoded"}, "{:.1f}"
        ),
    ]
    records = [{"name": name, **figures} for name, figures in (commands | calls).items()]
    notes = [f"The clip is {clip.name}: {len(clip.frames)} frames.", *missing, *photos.left_out, *clips.left_out]
    return Report("Speed on one core", _verdict(calls), METHOD, [QUICK_NOTE] * quick + notes, [], tables, [], records)


def _verdict(calls: dict[str, dict[str, float]]) -> str:
    ours = calls[OUR_VIDEO]
    rival = max((peer.name for peer in VIDEO_PEERS if peer.name in calls), key=lambda name: calls[name]["encoded"])
    ratio = calls[rival]["encoded"] / ours["encoded"]
    return (
        f"On one core {rival if ratio > 1 else 'facewire'} encodes video {max(ratio, 1 / ratio):.1f} times as fast as "
        f"{'facewire' if ratio > 1 else rival}, and facewire encodes {ours['encoded']:.0f} frames a second and decodes "
        f"{ours['decoded']:.0f}, where a live call needs {FPS}."
    )


def _time_commands(
    folder: Path, photos: list[Subject], clip: Subject, quick: bool, progress: Progress
) -> dict[str, dict[str, float]]:
    batch = [f"{number}" for number in range(BATCH // (4 if quick else 1))]
    for name, photo in zip(["photo", *batch], cycle(photos)):
        (folder / f"{name}.png").write_bytes(picture_bytes(photo.frames[0], ".png"))
    (folder / "large.jpg").write_bytes(picture_bytes(_enlarged(photos[0].frames[0], LARGE_PHOTO), ".jpg"))
    for name, size in (("clip", clip.frames.shape[1:3]), ("large", LARGE_FRAME)):
        with (folder / f"{name}.y4m").open("wb") as file, clip_writer(file, ".y4m", FPS) as write:
            for frame in clip.frames:
                write(_enlarged(frame, size))

    frames = len(clip.frames)
    encode, decode = (partial(_command, name, "-f", "-q") for name in ("encode", "decode"))
    runs = [  # name, command, pictures
        ("face-encode, a photo, first run", encode("photo.png"), 0),
        ("face-decode, a photo, first run", decode("photo.face"), 0),
        ("face-encode, a photo", encode("photo.png"), 0),
        ("face-decode, a photo", decode("photo.face"), 0),
        ("face-encode, a 48-megapixel JPEG", encode("large.jpg"), 0),
        ("face-decode, a photo at 2048 px", decode("photo.face", "--size", "2048"), 0),
        (f"face-encode, {len(batch)} photos", encode(*(f"{name}.png" for name in batch)), len(batch)),
        (f"face-decode, {len(batch)} photos", decode(*(f"{name}.face" for name in batch)), len(batch)),
        ("face-encode, a 192 px clip", encode("clip.y4m"), frames),
        ("face-encode, a 720p clip", encode("large.y4m"), frames),
        ("face-decode, a clip to y4m", decode("clip.face", "-o", "out.y4m"), frames),
        ("face-decode, a clip to mp4", decode("clip.face", "-o", "out.mp4"), frames),
        ("face-info, a photo", _command("info", "photo.face"), 0),
        ("face-link profiles", _command("link", "profiles"), 0),
        ("face-model inspect", _command("model", "inspect", str(SHIPPED_MODELS[NEWEST_MODEL])), 0),
        ("Python, a photo there and back", [sys.executable, "-c", ROUND_TRIP], 0),
    ]
    if AV1.is_installed:
        runs.append((f"{AOMENC}, the 192 px clip", f"{AOMENC} {AOMENC_SETTINGS} -o out.ivf clip.y4m".split(), frames))
    timed = {}
    for done, (name, command, pictures) in enumerate(runs, 1):
        repeats = 1 if quick or name.endswith("first run") else 2 if pictures else WARM_RUNS
        best = min((_time(command, folder) for _ in range(repeats)), key=lambda figures: figures["seconds"])
        timed[name] = best | ({"per_second": pictures / best.get("cpu_seconds", best["seconds"])} if pictures else {})
        progress("commands", done, len(runs))
    return timed


def _command(name: str, *arguments: str) -> list[str]:
    return [sys.executable, "-c", f"from facewire.cli.{name} import main; main()", *arguments]


def _time(command: list[str], folder: Path) -> dict[str, float]:
    """Compiled code is cached in the folder, so that the first command there starts as after installing."""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "compiled")}
    done = subprocess.run(
        [sys.executable, "-I", stopwatch.__file__, *command],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        last_line = done.stderr.strip().rpartition("\n")[2]
        raise OSError(f"a timed command failed: {last_line}")
    return dict(json.loads(done.stdout))


Calls = tuple[str, int, Callable[[], bytes], Callable[[bytes], object]]  # name, pictures a call, encode, decode


def _our_calls(photos: list[Subject], clip: Subject) -> Iterator[Calls]:
    def decode_clip(data: bytes) -> object:
        return list(codec.decode_video(io.BytesIO(data)))

    pictures = cycle(photo.frames[0] for photo in photos)
    large_frames = np.array([_enlarged(frame, LARGE_FRAME) for frame in clip.frames])
    yield "facewire, photos", 1, lambda: codec.encode(next(pictures)), codec.decode
    yield "facewire, 48 megapixels", 1, partial(codec.encode, _enlarged(photos[0].frames[0], LARGE_PHOTO)), codec.decode
    yield OUR_VIDEO, len(clip.frames), partial(video_file, clip.frames), decode_clip
    yield "facewire, 720p video", len(clip.frames), partial(video_file, large_frames), decode_clip


def _peer_calls(peer: Peer, photo: Subject, clip: Subject) -> Calls:
    frames = (clip if peer in VIDEO_PEERS else photo).frames
    return (
        peer.name,
        len(frames),
        partial(peer.encode, frames, peer.levels[len(peer.levels) // 3], Timing(FPS)),
        peer.decode,
    )


def _per_second(call: Callable[[], object], min_seconds: float) -> float:
    def clock() -> float:
        times = os.times()
        return time.process_time() + times.children_user + times.children_system

    call()
    start, until, count = clock(), time.perf_counter() + min_seconds, 0
    while not count or time.perf_counter() < until:
        call()
        count += 1
    return count / (clock() - start)


def _enlarged(picture: Picture, size: tuple[int, ...]) -> Picture:
    """The square picture at that height, with its edges drawn out to that width."""
    width, height = size
    margin = (width - height) // 2
    square = cv2.resize(picture, (height, height), interpolation=cv2.INTER_CUBIC)
    return np.asarray(cv2.copyMakeBorder(square, 0, 0, margin, margin, cv2.BORDER_REPLICATE), np.uint8)
