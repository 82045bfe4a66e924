"""What a recipe is, and where it gets its files."""

import io
import subprocess
import sys
import tarfile
import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

Arrays = Mapping[str, np.ndarray]

BASIC_PITCH = "basic-pitch==0.4.0"
GUESSLANG = "guesslang==2.2.1"
MAGIKA = "magika==1.0.3"
RAPIDOCR = "rapidocr-onnxruntime==1.4.4"
SCIKIT_IMAGE = "scikit-image==0.26.0"
SILERO_VAD = "silero-vad==6.2.3"
MINILM = "Xenova/all-MiniLM-L6-v2"
RESNET50 = "timm/resnet50.a1_in1k"


@dataclass(frozen=True)
class Case:
    """What a recipe reports after it has put its model into the case folder."""

    model: str
    inputs: Arrays
    note: str
    fetch: Sequence[str] = ()
    rtol: float = 1e-3
    atol: float = 1e-4
    makes_sense: Callable[[Arrays], bool] = lambda _: True


@dataclass(frozen=True)
class Packages:
    """Reads files out of Python packages, which it downloads once and never installs."""

    cache: Path

    def archive(self, requirement: str) -> Path:
        folder = self.cache / requirement.replace("==", "-")
        if not any(folder.glob("*")):
            pip = [sys.executable, "-m", "pip", "--disable-pip-version-check", "download"]
            flags = ["--quiet", "--no-deps", "--ignore-requires-python", "--dest", str(folder)]
            subprocess.run([*pip, *flags, requirement], check=True)
        return next(folder.iterdir())

    def read(self, requirement: str, member: str) -> bytes:
        archive = self.archive(requirement)
        if archive.suffix == ".whl":
            return zipfile.Path(archive, member).read_bytes()
        with tarfile.open(archive) as tar:
            file = tar.extractfile(member)
            assert file is not None, f"{member} is not a plain file"
            return file.read()

    def copy_saved_model(self, requirement: str, source: str, target: Path) -> None:
        (target / "variables").mkdir(parents=True)
        variables = ("variables/variables.index", "variables/variables.data-00000-of-00001")
        for name in ("saved_model.pb", *variables):
            (target / name).write_bytes(self.read(requirement, f"{source}/{name}"))

    def picture(self, name: str) -> Image.Image:
        data = self.read(SCIKIT_IMAGE, f"skimage/data/{name}")
        return Image.open(io.BytesIO(data)).convert("RGB")


Recipe = Callable[[Path, Packages], Case]
