"""The build step that brings in the tracker's weights, and the list of packages. All else is in pyproject.toml.

Current MediaPipe wheels hold no weights, and the last one that does needs JAX and NumPy 1, so it cannot be a
dependency. The build takes the networks out of that wheel instead.
"""

import hashlib
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from setuptools import find_namespace_packages, setup
from setuptools.command.build_py import build_py

VERSION = "0.10.21"
WEIGHTS = Path(__file__).parent / "models" / "tracking" / "weights"
SHA256 = {
    "mediapipe/modules/face_detection/face_detection_short_range.tflite": (
        "bbff11cebd1eb27a1e004cae0b0e63ec8c551cbf34a4451148b4908b8db3eca8"
    ),
    "mediapipe/modules/face_landmark/face_landmark.tflite": (
        "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814"
    ),
    "mediapipe/modules/selfie_segmentation/selfie_segmentation.tflite": (
        "9ee168ec7c8f2a16c56fe8e1cfbc514974cbbb7e434051b455635f1bd1462f5c"
    ),
    f"mediapipe-{VERSION}.dist-info/LICENSE": "8707eef0533987efc5b155d64761eeb6e20793f50b9bd1a68dad1cf4719d0ed8",
}


def is_in_place(member: str) -> bool:
    path = WEIGHTS / Path(member).name
    return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == SHA256[member]


def fetch_weights() -> None:
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
    # The wheel is only unzipped, so the same one serves every platform.
    wanted = ["--python-version=3.11", "--platform=manylinux_2_28_x86_64", f"mediapipe=={VERSION}"]
    WEIGHTS.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*download, "--dest", folder, *wanted], check=True)
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            for member, expected in SHA256.items():
                content = wheel.read(member)
                if hashlib.sha256(content).hexdigest() != expected:
                    sys.exit(f"{member} in the MediaPipe wheel does not have the expected SHA-256")
                (WEIGHTS / Path(member).name).write_bytes(content)


class BuildWithWeights(build_py):
    def run(self) -> None:
        if not all(map(is_in_place, SHA256)):
            fetch_weights()
        super().run()


FOLDERS = ("bench", "channel", "cli", "codec", "link", "models")
packages = [
    f"facewire.{folder}{inner}"
    for folder in FOLDERS
    for inner in ("", *(f".{name}" for name in find_namespace_packages(folder, exclude=["*weights", "*__pycache__"])))
]
setup(packages=["facewire", *packages], cmdclass={"build_py": BuildWithWeights})
