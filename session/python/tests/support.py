"""Small models, and the conformance cases, whose answers come from the real frameworks."""

import atexit
import functools
import json
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx.parser

ROOT = Path(__file__).parents[3]
DIGITS = ROOT / "examples/digits"

SQUARE = "(float[n, 4] x) => (float[n, 4] y) { y = Mul(x, x) }"
# Counts to `n`, one step at a time.
COUNT = """(int64 n) => (int64 total) <int64 zero = {0}, int64 one = {1}, bool yes = {1}> {
    total = Loop(n, yes, zero) <body = step (int64 i, bool go, int64 sum) => (bool on, int64 more) {
        on = Identity(go)
        more = Add(sum, one)
    }>
}"""
FOREVER = {"n": np.array(2**62)}


def onnx_model(graph: str) -> bytes:
    """From ONNX's text form."""
    header = '<ir_version: 10, opset_import: ["" : 21, "ai.onnx.ml" : 3], producer_name: "test">'
    return onnx.parser.parse_model(f"{header} model {graph}").SerializeToString()


def python(*arguments: str | Path) -> str:
    """What another Python prints."""
    command = [sys.executable, *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


@functools.cache
def family(name: str) -> Path:
    folder = tempfile.TemporaryDirectory()
    atexit.register(folder.cleanup)
    with zipfile.ZipFile(ROOT / f"xtask/cases/{name}.zip") as archive:
        archive.extractall(folder.name)
    return Path(folder.name)


class Case:
    """A command line and its answer."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.fields = json.loads((folder / "case.json").read_text())
        self.arguments: list[str] = self.fields["args"]

    def all(self, flag: str) -> list[str]:
        return [value for name, value in zip(self.arguments, self.arguments[1:]) if name == flag]

    def one(self, flag: str, default: Any = None) -> Any:
        return next(iter(self.all(flag)), default)

    def load(self, flag: str) -> Any:
        return np.load(self.folder / self.one(flag)) if self.one(flag) else None

    @property
    def expected(self) -> Any:
        path = self.folder / self.fields["expected"]
        return json.loads(path.read_text()) if path.suffix == ".json" else np.load(path)

    def check(self, actual: np.ndarray, expected: np.ndarray) -> None:
        assert actual.shape == expected.shape
        if expected.dtype.kind == "S":
            strings = [x.encode() if isinstance(x, str) else x for x in actual.flat]
            assert strings == list(expected.flat)
            return
        assert actual.dtype == expected.dtype
        if expected.dtype.kind in "fc":
            np.testing.assert_allclose(actual, expected, self.fields["rtol"], self.fields["atol"])
        else:
            np.testing.assert_array_equal(actual, expected)


def cases(name: str, pattern: str) -> list[Case]:
    """Those of a family that have an answer."""
    found = [Case(path.parent) for path in sorted(family(name).glob(f"{pattern}/case.json"))]
    assert found, f"{name} has no case {pattern}"
    return [case for case in found if "expected" in case.fields]


def case_name(case: Case) -> str:
    return case.folder.name
