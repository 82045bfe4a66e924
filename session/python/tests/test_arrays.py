import sys
import tracemalloc
from typing import Any

import ml_dtypes
import numpy as np
import pytest

from support import SQUARE, onnx_model
from tensorill import InvalidRequestError, Session

X = np.arange(4000, dtype=np.float32).reshape(1000, 4)


class OnlyDLPack:
    def __init__(self, array: np.ndarray) -> None:
        self.array = array

    def __dlpack__(self, **options: Any) -> Any:
        return self.array.__dlpack__(**options)


def identity(element: str) -> Session:
    graph = f"({element}[n] x) => ({element}[n] y) {{ y = Identity(x) }}"
    return Session(onnx_model(graph), format="onnx", cast_feeds=False)


LAYOUTS = {
    "plain": X,
    "read-only": np.frombuffer(X.tobytes(), np.float32).reshape(X.shape),
    "unaligned": np.frombuffer(b"\0" + X.tobytes(), np.float32, offset=1).reshape(X.shape),
    "by columns": np.asfortranarray(X),
    "backwards": X[::-3],
    "broadcast": np.broadcast_to(X[1], X.shape),
    "big-endian": X.astype(">f4"),
    "doubles": X.astype(np.float64),
    "empty": X[:0],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_is_read_and_left_alone(layout: str) -> None:
    x = LAYOUTS[layout]
    before, references = x.astype(np.float32), sys.getrefcount(x)
    y = Session(onnx_model(SQUARE), format="onnx").run({"x": x})["y"]
    np.testing.assert_array_equal(y, before * before, strict=True)
    np.testing.assert_array_equal(x, before)
    assert sys.getrefcount(x) == references


@pytest.mark.parametrize("length", [0, 1, 5000])
@pytest.mark.parametrize(
    "element",
    ["bool", "int8", "uint16", "int32", "uint64", "float16", "bfloat16", "double", "complex64"],
)
def test_a_result_is_writable_and_its_own(element: str, length: int) -> None:
    x = (np.arange(length) % 100).astype(getattr(ml_dtypes, element, element))
    y = identity(element).run({"x": x})["y"]
    assert y.dtype == x.dtype and y.tobytes() == x.tobytes()
    assert y.flags.writeable and y.flags.c_contiguous and not np.shares_memory(x, y)


def test_numpy_copies_neither_a_dlpack_feed_nor_a_result() -> None:
    session, x = Session(onnx_model(SQUARE), format="onnx"), np.tile(X, (100, 1))
    session.run({"x": OnlyDLPack(x)})
    tracemalloc.start()
    y = session.run({"x": OnlyDLPack(x)})["y"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    del session
    assert peak < x.nbytes / 10
    np.testing.assert_array_equal(y, x * x)


def test_strings() -> None:
    session = identity("string")
    for x in [["Zoë", ""], np.array(["Zoë", ""]), np.array(["Zoë".encode(), b""])]:
        assert session.run({"x": x})["y"].tolist() == ["Zoë", ""]
    assert session.run({"x": ["a\0"]})["y"].tolist() == ["a\0"]


@pytest.mark.parametrize("x", [None, [[1], [2, 3]], ["a", 1], np.zeros(1, "datetime64[s]")])
def test_what_is_no_tensor_is_refused_by_name(x: Any) -> None:
    with pytest.raises(InvalidRequestError, match="'x'"):
        identity("float").run({"x": x})
