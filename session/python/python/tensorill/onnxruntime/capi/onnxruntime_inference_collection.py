"""Where ONNX Runtime defines its session."""

from .._binding import IOBinding, OrtValue
from .._session import InferenceSession

__all__ = ["IOBinding", "InferenceSession", "OrtValue"]
