"""Fuzz the ASF, PTS and MAT readers: python tests/fuzz/fuzz_annotations.py CORPUS_DIR -max_total_time=600"""

import io
import sys
import warnings
from pathlib import Path

import atheris
import numpy as np
from scipy.io import savemat

with atheris.instrument_imports(include=["facewire"]):
    from facewire.models.classical.annotations import MAX_POINTS, MIN_POINTS, SUFFIXES, parse_annotation, pts_text


def seeds():
    points = np.array([[0.1, 0.2], [0.7, 0.3], [0.4, 0.9]])
    rows = "".join(f"0 4 {x} {y} {number} 0 1\n" for number, (x, y) in enumerate(points))
    yield f"# points\n3\n{rows}face.bmp\n".encode()
    yield pts_text(points).encode()
    yield pts_text(points).encode("utf-16")
    for compressed in (False, True):
        file = io.BytesIO()
        savemat(file, {"name": "face", "pts": points.reshape(-1, 1)}, do_compression=compressed)
        yield file.getvalue()


def parse(data):
    for suffix in SUFFIXES:
        try:
            points = parse_annotation(data, suffix).points
        except ValueError as error:
            assert type(error) is ValueError and str(error).isprintable()
        else:
            assert MIN_POINTS <= len(points) <= MAX_POINTS and points.shape[1] == 2 and np.isfinite(points).all()


if __name__ == "__main__":
    warnings.simplefilter("error")
    corpus = Path(sys.argv[1])
    corpus.mkdir(exist_ok=True)
    for number, seed in enumerate(seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)
    atheris.Setup(sys.argv, parse)
    atheris.Fuzz()
