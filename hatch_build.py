"""Puts MediaPipe's face models into the package when it is built, so that an installed node needs no network."""

import hashlib
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# Later releases drop these files. Any platform's wheel holds the same ones, so one is fixed.
WHEEL = ["mediapipe==0.10.18", "--platform", "manylinux2014_x86_64", "--python-version", "3.11"]
SHA256 = {
    "face_detection/face_detection_short_range.tflite": (
        "bbff11cebd1eb27a1e004cae0b0e63ec8c551cbf34a4451148b4908b8db3eca8"
    ),
    "face_detection/face_detection_full_range_sparse.tflite": (
        "2c3728e6da56f21e21a320433396fb06d40d9088f2247c05e5635a688d45dfe1"
    ),
    "face_landmark/face_landmark.tflite": "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814",
}


def wrong_files(folder: Path) -> list[str]:
    paths = {folder / Path(member).name: digest for member, digest in SHA256.items()}
    return [
        p.name for p, digest in paths.items() if not p.exists() or hashlib.sha256(p.read_bytes()).hexdigest() != digest
    ]


def download(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
        subprocess.run([*pip, "--dest", scratch, *WHEEL], check=True)
        with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
            for member in SHA256:
                (folder / Path(member).name).write_bytes(wheel.read(f"mediapipe/modules/{member}"))


class FaceModels(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        folder = Path(self.root, "models/src/velador/weights/mediapipe")
        if wrong_files(folder):
            download(folder)
        if wrong := wrong_files(folder):
            raise RuntimeError(f"{', '.join(wrong)} in {WHEEL[0]} do not match their checksums")
