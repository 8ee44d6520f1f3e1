"""Face PSNR at 126 bytes by FairFace's labels: `python -m facewire.bench.groups PORTRAIT_FOLDER`."""

import csv
import sys
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..codec import encode_still
from ..models.pictures import read_picture

PHOTOS = 25  # for each group and age
AGES = {"0-2": "under 10", "3-9": "under 10", "60-69": "60 and over", "more than 70": "60 and over"}

if __name__ == "__main__":
    folder, measured = Path(sys.argv[1]), defaultdict[tuple[str, str], list[float]](list)
    with (folder / "fairface-labels.csv").open() as labels:
        for row in csv.DictReader(labels):
            if len(found := measured[row["race"], AGES.get(row["age"], "10 to 59")]) < PHOTOS:
                with suppress(ValueError):
                    found.append(encode_still(read_picture(folder / row["file"]), 126, region="face").quality)
    for (group, age), found in sorted(measured.items()):
        print(f"{group}, {age}: {np.mean(found):.1f} dB, worst {min(found):.1f}, of {len(found)}")
