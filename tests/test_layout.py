import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {
    "models": set(),
    "codec": {"models", "erasure"},
    "channel": {"erasure"},
    "link": {"models", "codec", "channel"},
    "bench": {"models", "codec", "channel", "link"},
}


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_imports_run_one_way(folder):
    imported = set()
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level == len(path.relative_to(ROOT).parts):
                imported |= {node.module.split(".")[0]} if node.module else {alias.name for alias in node.names}
    assert imported <= MAY_IMPORT[folder]


def test_decoding_imports_nothing_heavy():
    program = (
        "import sys; from facewire import codec; codec.decode(sys.stdin.buffer.read()); codec.decode_video;"
        "import facewire.codec.decoder.depacketiser, facewire.codec.decoder.still;"
        "print(sorted({'numba', 'scipy', 'torch'} & set(sys.modules)))"
    )
    still = (ROOT / "tests/conformance/vectors/portrait-233.face").read_bytes()
    assert subprocess.check_output([sys.executable, "-c", program], input=still).strip() == b"[]"


def test_the_codec_imports_no_classical_model_and_the_encoder_no_old_format():
    program = (
        "import sys; from facewire.codec import VideoEncoder, encode;"
        "print([name for name in sys.modules if '.classical' in name or '.format1' in name])"
    )
    assert subprocess.check_output([sys.executable, "-c", program]).strip() == b"[]"
