"""The rarer conversions of arrays, for which the native module calls back."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .errors import InvalidRequestError, UnsupportedError


def to_dense(name: str, value: Any, dtype: str | None = None) -> np.ndarray:
    """A contiguous array in this machine's byte order. `dtype` is for lists and plain numbers."""
    try:
        if hasattr(value, "__array__"):
            array = np.asarray(value)
        elif hasattr(value, "__dlpack__"):
            array = np.from_dlpack(value)
        else:
            array = np.asarray(value)
            if array.dtype.kind in "SU" or dtype == "string":
                # NumPy's own strings drop zero bytes at their ends, and take in numbers.
                array = np.asarray(value, dtype=object)
            elif dtype and array.dtype.kind != "O":
                array = np.asarray(value, dtype=numpy_dtype(dtype))
    except (BufferError, OverflowError, RuntimeError, TypeError, ValueError) as error:
        raise InvalidRequestError(f"'{name}' is not an array on the CPU: {error}") from error
    native = array.dtype if array.dtype.isnative else array.dtype.newbyteorder("=")
    return np.asarray(array, dtype=native, order="C")


def to_ids(name: str, value: Any) -> np.ndarray:
    """Numbers of nodes, edges or graphs, as `uint32`."""
    ids = to_dense(name, value)
    if ids.size and (ids.dtype.kind not in "iu" or ids.min() < 0 or ids.max() >= 2**32):
        raise InvalidRequestError(f"{name} must hold whole numbers from 0, of 32 bits at most")
    return ids.astype(np.uint32)


def from_strings(strings: list[bytes], shape: Sequence[int], is_text: bool) -> np.ndarray:
    items = [string.decode() for string in strings] if is_text else strings
    return np.array(items, dtype=object).reshape(shape)


def numpy_dtype(name: str) -> np.dtype:
    if name != "bfloat16":
        return np.dtype(object if name == "string" else name)
    try:
        import ml_dtypes
    except ImportError as error:
        raise UnsupportedError("NumPy has no bfloat16 without the package ml_dtypes") from error
    return np.dtype(ml_dtypes.bfloat16)
