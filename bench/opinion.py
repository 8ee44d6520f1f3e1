"""`face-bench rate`: people rate decoded faces beside their originals, blind, for a mean opinion score."""

import csv
import random
import secrets
import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from .compression import STILLS, Settings, sample_pictures
from .jobs import Runner
from .peers import choose
from .points import data_url
from .report import Cell, Report, Table, csv_lines
from .subjects import Subjects

COLUMNS = ("rater", "name", "region", "codec", "bytes", "score")
SCORES = range(1, 6)
CONFIDENCE = 0.95
METHOD = (
    "People saw each original beside one decoded copy, in shuffled order and without the codec's name, and rated the "
    "copy from 1 (bad) to 5 (excellent). Sizes are bare payloads for the peers and whole files for ours. Each cell is "
    f"the mean, half the width of its {CONFIDENCE:.0%} confidence interval by Student's t, and the number of ratings."
)


@dataclass(frozen=True)
class Pair:
    original: str  # a data URL
    decoded: str
    facts: tuple[str, str, str, int]  # name, region, codec and bytes, which the page never learns


def make_pairs(subjects: Subjects, settings: Settings, runner: Runner) -> tuple[list[Pair], list[str]]:
    """Every codec at every shown size that it reaches, and a line about each peer or file that is left out."""
    peers, missing = choose(STILLS.peers, settings.peers)
    originals = {subject.name: data_url(subject.frames[0]) for subject in subjects.usable}
    pairs = [
        Pair(originals[name], point["picture"], (name, settings.region, codec, size))
        for (name, codec), points in sample_pictures(STILLS, subjects.usable, peers, settings, runner).items()
        for size, point in zip(STILLS.shown_rates, points, strict=True)
        if point
    ]
    return pairs, [*missing, *subjects.left_out]


class Sitting:
    """One person's way through the pairs. Each rating is added to the CSV file as it is given."""

    def __init__(self, pairs: Sequence[Pair], path: Path) -> None:
        read_ratings(path)  # a file that could not be summed up is refused before anyone spends time rating
        self._pairs, self._path = random.sample(pairs, len(pairs)), path
        self._rater, self._done = f"rater-{secrets.token_hex(3)}", 0
        self._lock = threading.Lock()

    @property
    def is_over(self) -> bool:
        return self._done == len(self._pairs)

    def state(self) -> dict[str, Any]:
        done = self._done
        pictures = [url for pair in self._pairs[done : done + 1] for url in (pair.original, pair.decoded)]
        return {"done": done, "total": len(self._pairs), "pictures": pictures}

    def rate(self, request: dict[str, Any]) -> dict[str, Any]:
        """A rating names the pair that it is for, so that a double click does not rate one that was never seen."""
        score = request.get("score")
        if type(score) is not int or score not in SCORES:
            raise ValueError("a score is a whole number from 1 to 5")
        with self._lock:
            if request.get("done") == self._done and not self.is_over:
                row = (self._rater, *self._pairs[self._done].facts, score)
                with self._path.open("a", encoding="utf-8-sig", newline="") as file:
                    file.write(csv_lines([row] if file.tell() else [COLUMNS, row]))
                self._done += 1
            return self.state()


def read_ratings(path: Path) -> dict[tuple[str, str, int], list[int]]:
    """The scores by region, codec and bytes."""
    scores = defaultdict(list)
    if path.exists():
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            rows = csv.DictReader(file)
            try:
                for row in rows:
                    scores[row["region"], row["codec"], int(row["bytes"])].append(
                        SCORES[SCORES.index(int(row["score"]))]
                    )
            except (KeyError, TypeError, ValueError, csv.Error):
                layout = f"{','.join(COLUMNS)} with a score from 1 to 5"
                raise ValueError(f"{path}, line {rows.line_num}: expected {layout}") from None
    return scores


def summarise(path: Path, notes: Sequence[str]) -> Report:
    records: list[dict[str, Any]] = []
    cells: dict[str, dict[str, dict[int, Cell]]] = defaultdict(lambda: defaultdict(dict))
    for (region, codec, size), scores in sorted(read_ratings(path).items()):
        count, mean = len(scores), float(np.mean(scores))
        margin = float(stats.sem(scores) * stats.t.ppf((1 + CONFIDENCE) / 2, count - 1)) if count > 1 else None
        records.append(
            {"region": region, "codec": codec, "bytes": size, "mean": mean, "margin": margin, "count": count}
        )
        cells[region][codec][size] = f"{mean:.2f}{'' if margin is None else f' ± {margin:.2f}'} ({count})"
    if not records:
        raise ValueError("no ratings were given")
    sizes = sorted({record["bytes"] for record in records})
    tables = [
        Table(
            f"Mean opinion score, {region} region",
            "bytes",
            sizes,
            {codec: list(map(row.get, sizes)) for codec, row in rows.items()},
        )
        for region, rows in cells.items()
    ]
    return Report("Mean opinion score", METHOD, notes, tables, [], records)
