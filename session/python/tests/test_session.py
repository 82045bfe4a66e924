import copy
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import tensorill
from support import DIGITS, SQUARE, Case, case_name, cases, onnx_model
from tensorill import Session, State

VARIABLE = b"""
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_DOUBLE } } }
node { name: "v" op: "VariableV2" attr { key: "dtype" value { type: DT_DOUBLE } }
       attr { key: "shape" value { shape { dim { size: 1000 } } } } }
node { name: "set" op: "Assign" input: "v" input: "x" attr { key: "T" value { type: DT_DOUBLE } } }
"""


def open_text(graph: str, **settings: Any) -> Session:
    return Session(onnx_model(graph), format="onnx", **settings)


@pytest.mark.parametrize(
    "case",
    cases("tf/savedmodel", "*")
    + cases("tf/control", "v1-while*")
    + cases("onnx", "graph-*")
    + cases("onnx", "op-text")
    + cases("tflite", "converted-conv-f*"),
    ids=case_name,
)
def test_each_format_gives_its_frameworks_answers(case: Case) -> None:
    session = Session(case.folder / case.arguments[1])
    for target in case.all("--init"):
        session.run(targets=[target])
    feeds, signature = dict(case.load("--inputs") or {}), case.one("--signature")
    results = session.run(feeds, case.all("--fetch") or None, signature=signature)
    assert results.keys() == set(case.expected)
    for name, expected in case.expected.items():
        case.check(results[name], expected)


def test_a_model_describes_itself() -> None:
    session = open_text(SQUARE)
    assert session.inputs == [
        tensorill.TensorSpec("x", "float32", ["n", 4], "tensor(float)", False, None)
    ]
    assert (session.metadata.format, session.metadata.producer) == ("onnx", "test")


def test_gradients() -> None:
    session, x = open_text(SQUARE), np.array([[1, 2, 3, 4]], np.float32)
    np.testing.assert_array_equal(session.gradients({"x": x}, ["y"], ["x"])["x"], 2 * x)
    weighted = session.gradients({"x": x}, ["y"], ["x"], cotangents={"y": x})
    np.testing.assert_array_equal(weighted["x"], 2 * x * x)


def test_sequences_maps_and_optionals() -> None:
    session = open_text("""(seq(float[n]) s, optional(float[n]) o, float[n, 2] p)
        => (seq(float[n]) same, bool has, seq(map(string, float)) maps) {
        same = Identity(s)
        has = OptionalHasElement(o)
        maps = ai.onnx.ml.ZipMap<classlabels_strings = ["a", "b"]>(p)
    }""")
    feeds = {"s": [[1], np.array([2, 3], np.float32)], "p": [[0.25, 0.75]]}
    results = session.run(feeds)
    assert [item.tolist() for item in results["same"]] == [[1], [2, 3]]
    assert results["maps"] == [{"a": 0.25, "b": 0.75}]
    assert not results["has"] and session.run(feeds | {"o": [1.0]})["has"]


def test_a_state_is_carried_copied_and_pickled() -> None:
    session = open_text("""(float[n] x, float[m] seen) => (float[k] all, float sum) {
        all = Concat<axis = 0>(seen, x)
        sum = ReduceSum<keepdims = 0>(all)
    }""")
    state, x = State({"seen": "all"}, {"seen": np.zeros(0, np.float32)}), np.ones(100, np.float32)
    assert session.run({"x": x}, state=state) == {"sum": 100}
    x[:] = 2
    twins = [copy.copy(state), pickle.loads(pickle.dumps(state))]
    for each in [state, *twins]:
        assert session.run({"x": x}, state=each) == {"sum": 300}
    state.truncate(0, 101)
    assert state["seen"].tolist() == [1] * 100 + [2]


def test_only_the_last_index_is_fetched() -> None:
    result = open_text(SQUARE).run({"x": [[1, 2, 3, 4]]}, last={"y": 1})
    assert result["y"].tolist() == [[16]]


def test_a_variable_does_not_keep_the_callers_array(tmp_path: Path) -> None:
    (tmp_path / "model.pbtxt").write_bytes(VARIABLE)
    session, x = Session(tmp_path / "model.pbtxt"), np.ones(1000)
    session.run({"x": x}, targets=["set"])
    x[:] = 2
    session.variable("v")[:] = 3
    assert session.variable("v").sum() == 1000
    assert pickle.loads(pickle.dumps(session)).variable("v").sum() == 1000


def test_a_pickle_holds_the_path(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(DIGITS)
    pickled = pickle.dumps(Session("model", threads=1))
    monkeypatch.chdir(DIGITS.parent)
    digits = pickle.loads(pickled).run({"images": np.load(DIGITS / "images.npy")})["digit"]
    assert len(pickled) < 1000 and digits.tolist() == [3, 1, 4, 1, 5, 9, 2, 6]


def test_errors_have_kinds(tmp_path: Path) -> None:
    with pytest.raises(OSError, match="missing.onnx"):
        Session(tmp_path / "missing.onnx")
    with pytest.raises(tensorill.InvalidModelError):
        Session(b"no model", format="onnx")
    with pytest.raises(tensorill.InvalidRequestError, match="given no value: x"):
        open_text(SQUARE).run()
    with pytest.raises(ValueError, match=r"shape \[3\]"):
        open_text(SQUARE).run({"x": [1, 2, 3]})
    with pytest.raises(tensorill.LimitError):
        open_text(SQUARE, max_tensor_bytes=1000).run({"x": np.ones((1000, 4), np.float32)})
    unknown = open_text("(float x) => (float y) { y = Frobnicate(x) }")
    with pytest.raises(tensorill.UnsupportedError, match="Frobnicate"):
        unknown.run({"x": 1.0})
    assert len(unknown.unsupported_ops()) == 1
