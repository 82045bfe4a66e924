import os
import pickle
import queue
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest

import tensorill.onnxruntime as ort
from support import COUNT, FOREVER, SQUARE, onnx_model, python
from tensorill.onnxruntime.capi import onnxruntime_pybind11_state as state

X = np.array([[1, 2, 3, 4]], np.float32)
LAUNCH = "-m", "tensorill.onnxruntime"
FAMILY = """
import multiprocessing, subprocess, sys

def who(_=None):
    from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
    return InvalidArgument.__module__

if __name__ == "__main__":
    print(sys.argv[1:], who(), flush=True)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(*pool.map(who, [0]), flush=True)
    subprocess.run([sys.executable, "-c", "import onnxruntime as it; print(it.__name__)"])
"""


@pytest.fixture
def session() -> ort.InferenceSession:
    return ort.InferenceSession(onnx_model(SQUARE), providers=["CPUExecutionProvider"])


def test_a_file_of_any_name_runs_and_pickles(tmp_path: Path) -> None:
    (tmp_path / "model.bin").write_bytes(onnx_model(SQUARE))
    session = ort.InferenceSession(tmp_path / "model.bin")
    assert session.get_inputs() == [ort.NodeArg("x", "tensor(float)", ["n", 4])]
    for x in [X, X.tolist(), ort.OrtValue.ortvalue_from_numpy(X)]:
        np.testing.assert_array_equal(session.run(None, {"x": x})[0], X * X, strict=True)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(session)).run(["y"], {"x": X}), [X * X])


def test_an_initializer_is_no_input_but_can_be_fed() -> None:
    graph = "(float x, float w = {2}) => (float y, float z) { y = Mul(x, w) z = Neg(x) }"
    session = ort.InferenceSession(onnx_model(graph))
    assert [it.name for it in session.get_inputs()] == ["x"]
    assert [it.name for it in session.get_overridable_initializers()] == ["w"]
    assert session.run(["z", "y"], {"x": 3}) == [-3, 6]
    assert session.run(None, {"w": 5, "x": 3}) == [15, -3]


def test_errors_are_onnx_runtimes(session: ort.InferenceSession, tmp_path: Path) -> None:
    for outputs, feeds in [(None, {"x": X.astype(float)}), (None, {"x": X[0]}), (["x"], {"x": X})]:
        with pytest.raises(state.InvalidArgument):
            session.run(outputs, feeds)
    with pytest.raises(ValueError, match="Required inputs"):
        session.run(None, {})
    with pytest.raises(state.NoSuchFile):
        ort.InferenceSession(tmp_path / "missing.onnx")
    with pytest.raises(state.InvalidProtobuf):
        ort.InferenceSession(b"no model")
    with pytest.raises(state.NotImplemented, match="Mystery"):
        ort.InferenceSession(onnx_model("(float x) => (float y) { y = Mystery(x) }"))


def test_the_metadata_is_the_files() -> None:
    model = onnx.load_from_string(onnx_model(SQUARE))
    model.doc_string, model.domain, model.model_version = "Squares.", "org.example", 7
    model.graph.doc_string = "One node."
    model.metadata_props.add(key="unit", value="m²")
    assert vars(ort.InferenceSession(model.SerializeToString()).get_modelmeta()) == {
        "producer_name": "test",
        "description": "Squares.",
        "domain": "org.example",
        "version": 7,
        "graph_name": "model",
        "graph_description": "One node.",
        "custom_metadata_map": {"unit": "m²"},
    }


def test_a_value_shares_its_memory_through_dlpack() -> None:
    x = X.copy()
    value = ort.OrtValue.from_dlpack(x)
    assert np.shares_memory(np.from_dlpack(value), x)
    assert (value.tensor_size_in_bytes(), value.is_tensor_sequence()) == (16, False)


def test_an_option_that_we_lack_is_an_error() -> None:
    options = ort.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    with pytest.raises(state.NotImplemented, match="gelu_approximation"):
        options.add_session_config_entry("optimization.enable_gelu_approximation", "1")
    with pytest.raises(AttributeError):
        options.intra_op_threads = 1  # type: ignore[attr-defined]
    options.optimized_model_filepath = "optimized.onnx"
    with pytest.raises(state.NotImplemented, match="optimized_model_filepath"):
        ort.InferenceSession(onnx_model(SQUARE), options)
    with pytest.warns(UserWarning, match="CUDA"):
        ort.InferenceSession(onnx_model(SQUARE), providers=[("CUDAExecutionProvider", {})])


def test_terminate_ends_a_run() -> None:
    session, options = ort.InferenceSession(onnx_model(COUNT)), ort.RunOptions()
    faults: queue.Queue[str] = queue.Queue()
    session.run_async(None, FOREVER, lambda _, __, fault: faults.put(fault), None, options)
    options.terminate = True
    assert "cancelled" in faults.get(timeout=60)
    options.terminate = False
    assert session.run(None, {"n": 3}, options) == [3]


def test_a_binding_fills_the_callers_memory(session: ort.InferenceSession) -> None:
    binding, y = session.io_binding(), np.zeros_like(X)
    binding.bind_input("x", "cpu", 0, np.float32, X.shape, X.ctypes.data)
    binding.bind_output("y", "cpu", 0, 1, y.shape, y.ctypes.data)
    session.run_with_iobinding(binding)
    np.testing.assert_array_equal([y, *binding.copy_outputs_to_cpu()], [X * X] * 2)
    binding.bind_cpu_input("x", np.tile(X, (2, 1)))
    with pytest.raises(state.InvalidArgument, match="bound"):
        session.run_with_iobinding(binding)


@pytest.fixture
def real_one(tmp_path: Path, monkeypatch: Any) -> None:
    """Another package of the name, which an import would find."""
    (tmp_path / "site/onnxruntime").mkdir(parents=True)
    (tmp_path / "site/onnxruntime/__init__.py").touch()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)


@pytest.mark.usefixtures("real_one")
def test_the_launcher_reaches_child_processes(tmp_path: Path) -> None:
    (tmp_path / "script.py").write_text(FAMILY)
    ours = state.InvalidArgument.__module__
    printed = python(*LAUNCH, tmp_path / "script.py", "-h", "a b").splitlines()
    assert printed == [f"['-h', 'a b'] {ours}", ours, "tensorill.onnxruntime"]


def test_the_launcher_keeps_flags_and_the_exit_status() -> None:
    with pytest.raises(subprocess.CalledProcessError) as raised:
        python("-OO", *LAUNCH, "-c", "import sys; sys.exit(5 + sys.flags.optimize)")
    assert raised.value.returncode == 7


@pytest.mark.usefixtures("real_one")
def test_install_must_come_first(capfd: pytest.CaptureFixture[str]) -> None:
    install = "import tensorill.onnxruntime as ours; ours.install()"
    assert python("-c", f"{install}; import onnxruntime; print(onnxruntime is ours)") == "True"
    with pytest.raises(subprocess.CalledProcessError):
        python("-c", f"import onnxruntime; {install}")
    assert "already imported" in capfd.readouterr().err
