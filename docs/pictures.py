"""Draw the README's curve and strip: python docs/pictures.py face-bench/stills.json"""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

from facewire.bench.peers import STILL_PEERS, choose
from facewire.bench.points import Ours
from facewire.bench.report import Table, chart
from facewire.bench.subjects import load_photos
from facewire.bench.tuning import Tuner

HERE = Path(__file__).parent
SIZES = (54, 126, 233, 510, 1000)


def draw_strip() -> None:
    photo = load_photos(None, lambda *_: None).usable[0]
    peer = choose(STILL_PEERS, ["AV1 intra"])[0][0]
    tuner = Tuner(peer, photo, "portrait")
    curve = tuner.curve(SIZES[0], SIZES[-1])
    trials = [trial for size in SIZES if (trial := tuner.filling(curve, size))]
    rows = {
        Ours.name: [Ours().round_trip(photo, "portrait", size)[1] for size in SIZES],
        f"{peer.name} payload": [tuner.decode(trial.data) for trial in trials],
    }
    figure = Figure((12, 4.2), layout="constrained")
    for line, (name, pictures) in zip(figure.subplots(len(rows), 1 + len(SIZES)), rows.items(), strict=True):
        line[1].set_ylabel(name, size=12)
        for axes, frames in zip(line[1:], pictures, strict=True):
            axes.imshow(frames[0])
    figure.axes[0].imshow(photo.frames[0])
    for axes, title in zip(figure.axes, ["original", *(f"{size} bytes" for size in SIZES)], strict=False):
        axes.set_title(title)
    for axes in figure.axes:
        axes.set(xticks=[], yticks=[], frame_on=False)
    figure.savefig(HERE / "strip.png", dpi=100)


if __name__ == "__main__":
    (HERE / "curve.png").write_bytes(
        chart(Table(**json.loads(Path(sys.argv[1]).read_text())["tables"][0], chart="log"), "png")
    )
    draw_strip()
