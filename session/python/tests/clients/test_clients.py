"""Programs that were written for ONNX Runtime give its answers through the launcher."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from support import python

CLIENTS = ["magika", "rapidocr", "fastembed", "piper", "optimum", "silero_vad", "skl2onnx"]


@pytest.mark.parametrize("client", CLIENTS)
def test_client(client: str, tmp_path: Path) -> None:
    def run(*launcher: str) -> Any:
        python(*launcher, Path(__file__).with_name("use_client.py"), client, tmp_path / "out")
        return pickle.loads((tmp_path / "out").read_bytes())

    (expected, real_libraries), (actual, libraries) = run(), run("-m", "tensorill.onnxruntime")
    assert real_libraries and not libraries
    for name in expected:
        ours, theirs = np.asarray(actual[name]), np.asarray(expected[name])
        assert theirs.size and (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), name
        if theirs.dtype.kind == "f":
            print(f"{client}, {name}: differs by {np.abs(ours - theirs).max():.1e} at most")
            np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-4, err_msg=name)
        else:
            np.testing.assert_array_equal(ours, theirs, err_msg=name)
