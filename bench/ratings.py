"""The file of people's ratings, which they may also edit in a spreadsheet."""

import csv
from collections.abc import Sequence
from pathlib import Path

from .report import csv_bytes

COLUMNS = ("rater", "name", "region", "codec", "bytes", "score")
SCORES = range(1, 6)

Rating = dict[str, str]  # by column; columns that a user added are kept


def read_ratings(path: Path) -> list[Rating]:
    if not path.exists():
        return []
    with path.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
        rows, ratings = csv.DictReader(file, restval=""), []
        try:
            for row in rows:
                if (
                    None in row
                    or int(row["score"]) not in SCORES
                    or int(row["bytes"]) < 1
                    or not all(map(row.get, COLUMNS))
                ):
                    raise ValueError
                ratings.append(row)
        except (KeyError, ValueError, csv.Error):
            layout = f"{','.join(COLUMNS)} with a score from 1 to 5"
            raise ValueError(f"{path}, line {rows.line_num}: expected {layout}") from None
    return ratings


def write_ratings(path: Path, ratings: Sequence[Rating]) -> None:
    columns = list(ratings[0] if ratings else COLUMNS)
    unfinished = path.with_name(f".{path.name}.part")
    unfinished.write_bytes(csv_bytes([columns, *([rating.get(column) for column in columns] for rating in ratings)]))
    unfinished.replace(path)
