"""`OrtValue` and `IOBinding`, which on a CPU are only ways to name arrays."""

import ctypes
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._arrays import numpy_dtype
from ._errors import InvalidArgument, status, unsupported

# In the order of ONNX's numbers for them, from 1.
ELEMENT_TYPES = [
    *("float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "string", "bool"),
    *("float16", "float64", "uint32", "uint64", "complex64", "complex128", "bfloat16"),
]
ONNX_NAMES = {"float32": "float", "float64": "double"}


def type_name(element: str) -> str:
    return f"tensor({ONNX_NAMES.get(element, element)})"


def _dtype(element_type: Any) -> np.dtype:
    if not isinstance(element_type, int):
        return np.dtype(element_type)
    if not 1 <= element_type <= len(ELEMENT_TYPES):
        raise unsupported(f"the element type {element_type}")
    return numpy_dtype(ELEMENT_TYPES[element_type - 1])


def _check_device(device_type: str) -> None:
    if device_type.lower() != "cpu":
        raise unsupported(f"the device {device_type}")


def _array_at(address: int, element_type: Any, shape: Sequence[int]) -> np.ndarray:
    dtype = _dtype(element_type)
    size = math.prod(shape) * dtype.itemsize
    if not size:
        return np.empty(shape, dtype)
    if not address:
        raise status(InvalidArgument, "the buffer's address is null")
    return np.frombuffer(memoryview((ctypes.c_ubyte * size).from_address(address)), dtype).reshape(
        shape
    )


class OrtValue:
    """An array, which it shares, or a sequence or a map that a model gave."""

    def __init__(self, value: Any) -> None:
        self._value = value

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: np.ndarray, device_type: str = "cpu", device_id: int = 0
    ) -> "OrtValue":
        _check_device(device_type)
        return cls(np.asarray(numpy_obj, order="C"))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls, shape: Sequence[int], element_type: Any, device_type: str = "cpu", device_id: int = 0
    ) -> "OrtValue":
        _check_device(device_type)
        return cls(np.zeros(shape, _dtype(element_type)))

    @classmethod
    def from_dlpack(cls, data: Any) -> "OrtValue":
        return cls(np.from_dlpack(data))

    def __dlpack__(self, **options: Any) -> Any:
        return self.numpy().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.numpy().__dlpack_device__()

    def numpy(self) -> np.ndarray:
        if not self.is_tensor():
            raise RuntimeError("only a tensor can become an array")
        return self._value

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def update_inplace(self, np_arr: np.ndarray) -> None:
        np.copyto(self.numpy(), np.reshape(np_arr, self.shape()), casting="no")

    def shape(self) -> list[int]:
        return list(self.numpy().shape)

    def data_ptr(self) -> int:
        return self.numpy().ctypes.data

    def tensor_size_in_bytes(self) -> int:
        return self.numpy().nbytes

    def data_type(self) -> str:
        return type_name(self._element())

    def element_type(self) -> int:
        return ELEMENT_TYPES.index(self._element()) + 1

    def device_name(self) -> str:
        return "cpu"

    def has_value(self) -> bool:
        return self._value is not None

    def is_tensor(self) -> bool:
        return isinstance(self._value, np.ndarray)

    def is_tensor_sequence(self) -> bool:
        return isinstance(self._value, list) and not any(isinstance(x, dict) for x in self._value)

    def is_sparse_tensor(self) -> bool:
        return False

    def _element(self) -> str:
        dtype = self.numpy().dtype
        return "string" if dtype.kind in "OSU" else dtype.name


class IOBinding:
    """The inputs and outputs of `InferenceSession.run_with_iobinding`."""

    def __init__(self, session: object) -> None:
        self._inputs: dict[str, Any] = {}
        # The arrays to fill, or `None` where a run is to make one.
        self._outputs: dict[str, np.ndarray | None] = {}
        self._results: list[Any] = []

    def bind_cpu_input(self, name: str, arr_on_cpu: np.ndarray) -> None:
        self._inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self._inputs[name] = ortvalue._value

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: Any,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        _check_device(device_type)
        self._inputs[name] = _array_at(buffer_ptr, element_type, shape)

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._outputs[name] = ortvalue.numpy()

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: Any = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        _check_device(device_type)
        if buffer_ptr is None:
            self._outputs[name] = None
        elif element_type is None or shape is None:
            raise ValueError("a buffer needs its element_type and its shape")
        else:
            self._outputs[name] = _array_at(buffer_ptr, element_type, shape)

    def get_outputs(self) -> list[OrtValue]:
        return [OrtValue(result) for result in self._results]

    def copy_outputs_to_cpu(self) -> list[Any]:
        return [None if result is None else result.copy() for result in self._results]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._outputs.clear()
        self._results = []

    def synchronize_inputs(self) -> None:
        """There is no device to wait for."""

    def synchronize_outputs(self) -> None:
        """There is no device to wait for."""

    def _deliver(self, results: list[Any]) -> None:
        self._results = []
        for (name, bound), result in zip(self._outputs.items(), results):
            if bound is not None:
                if (bound.dtype, bound.shape) != (result.dtype, result.shape):
                    made, given = (f"{x.dtype}{list(x.shape)}" for x in (result, bound))
                    raise status(InvalidArgument, f"'{name}' is {made}, but is bound to {given}")
                bound[...] = result
            self._results.append(result if bound is None else bound)
