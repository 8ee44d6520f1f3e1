"""Draw the README's pictures from the demo's samples: python docs/pictures.py"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from facewire.bench.compression import CALL_KEY_SECONDS, CALL_LOSS
from facewire.bench.peers import AV1, STILL_PEERS, choose
from facewire.bench.points import Conditions, Ours, copies
from facewire.bench.subjects import Subject, load_clips, load_photos
from facewire.bench.tuning import Tuner
from facewire.codec import DEFAULT_BYTES
from facewire.models.arrays import Picture

HERE = Path(__file__).parent
PEERS = ("JPEG", "WebP", "HEVC intra", "AV1 intra")
BITRATE = 2400
MOMENTS = (0, 3, 9, 19)  # seconds; none but the first is a key frame, where the peer looks its worst
INCHES = 1.92  # for one picture


def draw(name: str, titles: Sequence[str], rows: Mapping[str, Sequence[Picture]]) -> None:
    figure = Figure((INCHES * len(titles) + 0.4 * (len(rows) > 1), INCHES * len(rows) + 0.4), layout="constrained")
    grid = figure.subplots(len(rows), len(titles), squeeze=False)
    for line, (label, pictures) in zip(grid, rows.items(), strict=True):
        line[0].set_ylabel(label, size=12)
        for axes, picture in zip(line, pictures, strict=True):
            axes.imshow(picture)
            axes.set(xticks=[], yticks=[], frame_on=False)
    for axes, title in zip(grid[0], titles, strict=True):
        axes.set_title(title)
    figure.savefig(HERE / name, dpi=100)


def draw_portrait(photo: Subject) -> None:
    """Our whole file, beside each peer's bare payload of the same size."""
    peers, missing = choose(STILL_PEERS, PEERS)
    if missing:
        raise SystemExit(" ".join(missing))
    coders = Ours(), *peers[::-1]
    pictures = [copies(photo, coder, Conditions(), [DEFAULT_BYTES])[DEFAULT_BYTES] for coder in coders]
    titles = ["original", *(f"{coder.name}, {DEFAULT_BYTES} B" for coder in coders)]
    draw("strip.png", titles, {"": [photo.frames[0], *pictures]})


def draw_call(clip: Subject) -> None:
    """The clip played forwards and backwards, and coded as `face-bench calls` does."""
    call = clip.looped(MOMENTS[-1] + 1, clip.fps)
    tuner = Tuner(AV1, call, "portrait", CALL_KEY_SECONDS * clip.fps, blurring=False)
    trial = tuner.filling(tuner.curve(BITRATE, BITRATE, quick=True), BITRATE)
    assert trial
    rows = {
        "source": call.frames,
        f"{Ours.name}, {BITRATE} bit/s": Ours().round_trip(call, Conditions(expect_loss=CALL_LOSS), BITRATE)[1],
        f"{AV1.name}, {BITRATE} bit/s": tuner.decode(trial.data),
    }
    titles = [f"after {seconds} s" if seconds else "first frame" for seconds in MOMENTS]
    draw("call.png", titles, {label: list(frames[np.array(MOMENTS) * clip.fps]) for label, frames in rows.items()})


if __name__ == "__main__":
    draw_portrait(load_photos(None, lambda *_: None).usable[0])
    draw_call(load_clips(None, lambda *_: None).usable[0])
