"""NumPy's and PyTorch's dtypes for names such as `tensor(float)`."""

from typing import Any

from ..._arrays import numpy_dtype
from .._binding import ELEMENT_TYPES, type_name

ELEMENTS = {type_name(element): element for element in ELEMENT_TYPES}


def _element(ort_type: str) -> str:
    if ort_type not in ELEMENTS:
        raise ValueError(f"{ort_type} is not the type of a tensor")
    return ELEMENTS[ort_type]


class TypeHelper:
    @staticmethod
    def ort_type_to_numpy_type(ort_type: str) -> Any:
        return numpy_dtype(_element(ort_type)).type

    @staticmethod
    def ort_type_to_torch_type(ort_type: str) -> Any:
        import torch

        return getattr(torch, _element(ort_type))

    @staticmethod
    def ort_type_to_onnx_type(ort_type: str) -> int:
        return ELEMENT_TYPES.index(_element(ort_type)) + 1
