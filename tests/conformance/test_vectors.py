"""The vectors pin each released format and model: never remake them to let a change pass."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from conformance import check_vectors
from conformance.specified_format2 import Format2Parser
from conformance.specified_parser import Parser

from facewire.models.model import SHIPPED_MODELS

SIMD = " ".join(np.show_config("dicts")["SIMD Extensions"].get("found", []))
MACHINES = {
    "as it is": {},
    "no SIMD or JIT": {"NPY_DISABLE_CPU_FEATURES": SIMD, "NUMBA_DISABLE_JIT": "1", "OPENBLAS_CORETYPE": "Nehalem"},
    "four threads": dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"], "4"),
}


@pytest.mark.parametrize("machine", MACHINES)
def test_the_decoder_gives_the_vectors(machine):
    done = subprocess.run(
        [sys.executable, check_vectors.__file__], env=os.environ | MACHINES[machine], capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()


def test_the_text_of_format_1_gives_the_vectors():
    parser, paths = Parser(SHIPPED_MODELS[1].read_bytes()), sorted(check_vectors.VECTORS.glob("*.face"))
    assert len(paths) == 8
    for path in paths:
        assert parser.parse(path.read_bytes()) == json.loads(path.with_suffix(".json").read_text()), path.name


def test_the_text_of_format_2_gives_the_vectors():
    parser, kinds = Format2Parser(*(SHIPPED_MODELS[number].read_bytes() for number in (1, 2))), set()
    for path in sorted(check_vectors.VECTORS.glob("format2-model2/*.face")):
        expected = json.loads(path.with_suffix(".json").read_text())
        if "voice" not in path.name:
            assert parser.parse(path.read_bytes()) == expected, path.name
            kinds |= {row[0] for row in expected if isinstance(row, list) and isinstance(row[0], str)}
    assert kinds == {"FaceUpdate", "LayerUpdate", "Outline", "Habit", "Plate"}
    assert parser.in_frames == {"plate", "kept background", "patch", "camera", "modes"}
