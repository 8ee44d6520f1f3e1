"""`face-bench rate`: people rate decoded faces beside their originals, blind, for a mean opinion score."""

import hashlib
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

from .compression import STILLS
from .contest import Contest
from .jobs import Runner
from .peers import choose
from .points import Ours, as_shown
from .ratings import COLUMNS, SCORES, Rating, read_ratings, write_ratings
from .report import Report, inert
from .subjects import Subjects
from .tables import Cell, Sheet, Table, data_url

CONFIDENCE = 0.95
MIN_DEVIATION = 0.5  # a few equal ratings on a scale of whole numbers do not show that people agree
METHOD = (
    "People saw each original beside one decoded copy, in shuffled order and without the codec's name, and rated the "
    "copy from 1 (bad) to 5 (excellent). No portrait was smoothed for a peer. In the head and face regions, the "
    "original and every copy had the same grey surround. Sizes are bare payloads for the peers and whole files for "
    f"facewire. Each cell is the mean, its {CONFIDENCE:.0%} confidence interval, and the number of ratings. The "
    f"interval is Student's, with a standard deviation of at least {MIN_DEVIATION}, cut to the scale."
)


@dataclass(frozen=True)
class Pair:
    original: str  # a data URL
    decoded: str
    name: str  # the page never learns this, nor what follows
    region: str
    codec: str
    size: int

    def row(self, rater: str) -> tuple[str, ...]:
        """A rating of it, up to its score, as the file has it."""
        return tuple(inert(str(fact)) for fact in (rater, self.name, self.region, self.codec, self.size))


def make_pairs(subjects: Subjects, contest: Contest, runner: Runner) -> tuple[list[Pair], list[str]]:
    """Every codec at every shown size that it reaches, and a line about each peer or file that is left out."""
    peers, missing = choose(STILLS.peers, contest.peer_names)
    photos, region = list(map(contest.original, subjects.usable)), contest.conditions.region
    originals = {photo.name: data_url(as_shown(photo, photo.frames[0], region)) for photo in photos}
    copies = contest.pictures(photos, peers, STILLS.shown_rates, runner)
    pairs = [Pair(originals[name], url, name, region, codec, size) for (name, codec, size), url in copies.items()]
    return pairs, [*contest.notes, *missing, *subjects.left_out]


class Sitting:
    """One person's way through the pairs. The file is all its state, so that a sitting that was stopped resumes.

    With no `rater`, the file's last one goes on if they had not finished, and otherwise a new one starts.
    """

    def __init__(self, pairs: Sequence[Pair], path: Path, rater: str | None = None) -> None:
        self._path, self._lock, self.is_over = path, threading.Lock(), False
        ratings = read_ratings(path)
        if not rater and ratings:
            rated = set(map(_row, ratings))
            if 0 < sum(pair.row(ratings[-1]["rater"]) in rated for pair in pairs) < len(pairs):
                rater = ratings[-1]["rater"]
        self.rater = rater or f"rater-{secrets.token_hex(3)}"
        self._pairs = random.Random(inert(self.rater)).sample(pairs, len(pairs))

    def state(self) -> dict[str, Any]:
        """Each request repeats the `ticket` of the state that it answers. One from an old tab, or one that is sent
        twice, is then ignored, and never filed under another pair."""
        waiting = self._waiting(read_ratings(self._path))
        pictures = [url for pair in waiting[:1] for url in (pair.original, pair.decoded)]
        shown = [self.rater, len(waiting), *(pair.row(self.rater) for pair in waiting[:1]), pictures]
        return {
            "rater": self.rater,
            "done": len(self._pairs) - len(waiting),
            "total": len(self._pairs),
            "pictures": pictures,
            "ticket": hashlib.sha256(repr(shown).encode()).hexdigest(),
        }

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        """The request's `answer` is a score, "undo" or "finish". Gives the state that follows."""
        answer = request.get("answer")
        if answer not in ("undo", "finish") and (type(answer) is not int or answer not in SCORES):
            raise ValueError("a score is a whole number from 1 to 5")
        with self._lock:
            is_current = request.get("ticket") == self.state()["ticket"]
            if is_current:
                self._act(answer, read_ratings(self._path))
            return self.state() | {"taken": is_current}

    def _act(self, answer: object, ratings: list[Rating]) -> None:
        if answer == "finish":
            self.is_over = True
        elif answer == "undo":
            rows = {pair.row(self.rater) for pair in self._pairs}
            if own := [rating for rating in ratings if _row(rating) in rows]:
                write_ratings(self._path, [rating for rating in ratings if rating is not own[-1]])
        elif waiting := self._waiting(ratings):
            rating = dict(zip(COLUMNS, (*waiting[0].row(self.rater), str(answer)), strict=True))
            write_ratings(self._path, [*ratings, rating])

    def _waiting(self, ratings: Sequence[Rating]) -> list[Pair]:
        rated = set(map(_row, ratings))
        return [pair for pair in self._pairs if pair.row(self.rater) not in rated]


def interval(scores: Sequence[int]) -> tuple[float, float]:
    if len(scores) < 2:
        return SCORES[0], SCORES[-1]
    error = max(float(np.std(scores, ddof=1)), MIN_DEVIATION) / len(scores) ** 0.5
    low, high = np.clip(stats.t.interval(CONFIDENCE, len(scores) - 1, np.mean(scores), error), SCORES[0], SCORES[-1])
    return float(low), float(high)


def summarise(path: Path, pairs: Sequence[Pair] = (), notes: Sequence[str] = ()) -> Report:
    """Of all that the file holds. `pairs` give the report its pictures."""
    ratings, grouped = read_ratings(path), defaultdict(list)
    if not ratings:
        raise ValueError("no ratings were given")
    for rating in ratings:
        grouped[rating["region"], rating["codec"], int(rating["bytes"])].append(int(rating["score"]))
    records: list[dict[str, Any]] = []
    cells: dict[str, dict[str, dict[int, Cell]]] = defaultdict(lambda: defaultdict(dict))
    for (region, codec, size), scores in sorted(grouped.items(), key=lambda item: (item[0][1] != Ours.name, item[0])):
        mean, (low, high), count = float(np.mean(scores)), interval(scores), len(scores)
        records.append(
            {"region": region, "codec": codec, "bytes": size, "mean": mean, "low": low, "high": high, "count": count}
        )
        cells[region][codec][size] = f"{mean:.1f} ({low:.1f} to {high:.1f}; {count})"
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
    sheets = [
        Sheet(
            f"{first.name} in {STILLS.usual_rate} bytes of payload",
            {"original": first.original}
            | {pair.codec: pair.decoded for pair in pairs if (pair.name, pair.size) == (first.name, STILLS.usual_rate)},
        )
        for first in pairs[:1]
    ]
    verdict = _verdict([record for record in records if record["region"] == ratings[-1]["region"]])
    title = f"Opinion scores: {len(ratings)} given"
    return Report(title, verdict, METHOD, notes, sheets, tables, [], records)


def _verdict(records: Sequence[dict[str, Any]]) -> str:
    rated = sorted((at for at in records if at["bytes"] == STILLS.usual_rate), key=lambda at: -at["mean"])
    if len(rated) < 2:
        return f"Too few copies of {STILLS.usual_rate} bytes are rated to name a winner."
    best, second = rated[:2]
    outcome = "wins" if best["low"] > second["high"] else "leads" if best["mean"] > second["mean"] else "is level"
    return (
        f"At {STILLS.usual_rate} bytes in the {best['region']} region {best['codec']} {outcome}, with an opinion score "
        f"of {best['mean']:.1f} to {second['mean']:.1f} for {second['codec']}"
        f"{'' if outcome == 'wins' else ', and their intervals overlap'}."
    )


def _row(rating: Rating) -> tuple[str, ...]:
    return tuple(inert(rating[column]) for column in COLUMNS[:-1])
