"""Landmark files: ASF, PTS and MAT (thesis, appendix B)."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np

from ..arrays import Array, Floats
from ..extras import MAX_POINTS, MIN_POINTS
from .matfile import numeric_arrays

SUFFIXES = (".asf", ".pts", ".mat")
MAX_BYTES = 1 << 20
ASF_FIELDS = 7  # path, type, x, y, number, from, to; some files add three of the user's own
NUMBER = re.compile(r"[-+]?(\d{1,20}([.,]\d{0,40})?|[.,]\d{1,40})([eE][-+]?\d{1,2})?", re.ASCII)

Line = tuple[int, str]


@dataclass(frozen=True)
class Annotation:
    points: Floats
    lines: tuple[int, ...] = ()  # where each point stands in a text file
    relative: bool = False  # whether the points are fractions of the picture's width and height
    host: str = ""  # the picture's file name, if stated


def read_landmarks(path: Path, picture_shape: Sequence[int]) -> Floats:
    """The landmarks of an ASF, PTS or MAT file, in the pixels of a picture of the given height and width."""
    annotation = read_annotation(path)
    height, width = picture_shape[:2]
    points = annotation.points * (width, height) if annotation.relative else annotation.points
    # A chin may be cut off by the frame, but a point half a picture away belongs to some other picture.
    astray = (np.abs(points / (width, height) - 0.5) > 1).any(axis=1)
    for faulty, fault in (
        (_hidden(annotation.points), "the point is marked as hidden, and every landmark needs its place"),
        (astray, f"the point lies far outside the {width}x{height} picture"),
    ):
        if faulty.any():
            first = int(faulty.argmax())
            where = f"line {annotation.lines[first]}" if annotation.lines else f"point {first + 1}"
            raise ValueError(f"{path}: {where}: {fault}")
    if np.linalg.eigvalsh(np.cov(points.T))[0] < 1:
        raise ValueError(f"{path}: the points lie on one line or within a pixel or two, so they outline no face")
    return points


def read_annotation(path: Path) -> Annotation:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    try:
        return parse_annotation(data, path.suffix)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def parse_annotation(data: bytes, suffix: str) -> Annotation:
    if suffix.lower() not in SUFFIXES:
        raise ValueError("a landmark file's name must end in .asf, .pts or .mat")
    if len(data) > MAX_BYTES:
        raise ValueError("over 1 MiB, which is too large for a landmark file")
    if suffix.lower() == ".mat":
        return _parse_mat(data)
    lines = list(_meaningful_lines(data))
    if not lines:
        raise ValueError("the file holds no landmarks")
    return _parse_asf(lines) if suffix.lower() == ".asf" else _parse_pts(lines)


def pts_text(points: Floats) -> str:
    rows = "".join(f"{x:.3f} {y:.3f}\n" for x, y in points)
    return f"version: 1\nn_points: {len(points)}\n{{\n{rows}}}\n"


def _hidden(points: Floats) -> Array:
    """Tools write 0,0 or -1,-1 for a point that was not seen. Some layouts do hold the corners, but then all four."""
    corner = (points[:, 0] == points[:, 1]) & (points[:, 0] <= 0)
    return np.asarray(corner & ~(points[~corner] == 0).any(axis=0).all() & ~corner.all())


def _meaningful_lines(data: bytes) -> Iterator[Line]:
    text = data.decode(json.detect_encoding(data), errors="replace")  # honours a byte order mark
    for number, line in enumerate(re.split(r"\r\n?|\n", text.rstrip("\x1a")), 1):
        if line := re.split(r"(?:^|\s)#", line, maxsplit=1)[0].strip():
            yield number, line


def _parse_asf(lines: list[Line]) -> Annotation:
    count = _count(*lines[0])
    rows, rest = lines[1 : 1 + count], lines[1 + count :]
    points = [_numbers(row, "path, type, x, y and three point numbers", ASF_FIELDS, 10)[2:4] for row in rows]
    if len(rows) < count:
        raise ValueError(f"line {lines[-1][0]}: the file ends after {len(rows)} of its {count} points")
    if rest and (len(rest) > 1 or all(NUMBER.fullmatch(field) for field in rest[0][1].split())):
        raise ValueError(f"line {rest[0][0]}: only the picture's name may follow the {count} points")
    host = PureWindowsPath(rest[0][1]).name if rest else ""
    return Annotation(np.array(points), tuple(number for number, _ in rows), relative=True, host=host)


def _parse_pts(lines: list[Line]) -> Annotation:
    start = next((index for index, (_, text) in enumerate(lines) if text == "{"), len(lines))
    count = 0
    for number, text in lines[:start]:
        key, _, value = (part.strip() for part in text.lower().partition(":"))
        if key == "n_points":
            count = _count(number, value)
        elif not re.fullmatch(r"[a-z_]+", key):  # "version", and in some sets the picture's size
            raise ValueError(f"line {number}: expected 'version: 1', 'n_points: N' or '{{', found {text[:40]!r}")
    if not count or start == len(lines):
        raise ValueError(f"line {lines[min(start, len(lines) - 1)][0]}: expected 'n_points: N' and then '{{'")
    if lines[-1][1] != "}":
        raise ValueError(f"line {lines[-1][0]}: expected the file to end with '}}'")
    rows = lines[start + 1 : -1]
    points = [_numbers(row, "x and y", 2, 2) for row in rows]
    if len(rows) != count:
        raise ValueError(f"line {lines[-1][0]}: found {len(rows)} points where n_points says {count}")
    return Annotation(np.array(points), tuple(number for number, _ in rows))


def _parse_mat(data: bytes) -> Annotation:
    arrays = numeric_arrays(data)
    if "pts" not in arrays and len(arrays) != 1:
        raise ValueError("the MAT-file holds no numeric variable named 'pts'")
    values = np.squeeze(arrays["pts"] if "pts" in arrays else next(iter(arrays.values())))
    if values.ndim == 1 and len(values) % 2 == 0:
        values = values.reshape(-1, 2)
    if values.ndim != 2 or 2 not in values.shape or not MIN_POINTS <= values.size // 2 <= MAX_POINTS:
        raise ValueError(f"expected x and y of {MIN_POINTS} to {MAX_POINTS} points, found {values.size} numbers")
    points = values if values.shape[1] == 2 else values.T
    if (unknown := np.flatnonzero(~np.isfinite(points).all(axis=1))).size:
        raise ValueError(f"point {unknown[0] + 1}: not a finite number")
    return Annotation(points)


def _count(number: int, text: str) -> int:
    if not (re.fullmatch(r"[0-9]{1,9}", text) and MIN_POINTS <= int(text) <= MAX_POINTS):
        limits = f"{MIN_POINTS} to {MAX_POINTS}"
        raise ValueError(f"line {number}: expected the number of points, {limits}, found {text[:40]!r}")
    return int(text)


def _numbers(line: Line, expected: str, fewest: int, most: int) -> list[float]:
    """White space parts the fields, so a comma within one can only be a decimal comma."""
    number, text = line
    fields = text.split()
    if not (fewest <= len(fields) <= most and all(NUMBER.fullmatch(field) for field in fields)):
        raise ValueError(f"line {number}: expected {expected}, parted by spaces or tabs, found {text[:60]!r}")
    return [float(field.replace(",", ".")) for field in fields]
