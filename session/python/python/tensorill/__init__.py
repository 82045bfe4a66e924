"""Runs TensorFlow, TensorFlow Lite and ONNX models on the CPU.

`Session` runs any model, and `Embedder`, `Reranker`, `Generator` and `Transcriber` do whole tasks.
`tensorill.graphprop` has graph networks, and `tensorill.onnxruntime` stands in for ONNX Runtime.
"""

from ._native import VERSION, Cancellation
from ._session import Session
from ._specs import Metadata, Signature, TensorSpec
from ._state import State
from ._tasks import (
    Chat,
    Embedder,
    Generation,
    Generator,
    Reranker,
    Segment,
    Transcriber,
    Transcript,
)
from .errors import (
    CancelledError,
    FileError,
    InvalidModelError,
    InvalidRequestError,
    LimitError,
    OutOfMemoryError,
    TensorillError,
    TimedOutError,
    TruncationWarning,
    UnsupportedError,
)

__version__ = VERSION

__all__ = [
    "Cancellation",
    "CancelledError",
    "Chat",
    "Embedder",
    "FileError",
    "Generation",
    "Generator",
    "InvalidModelError",
    "InvalidRequestError",
    "LimitError",
    "Metadata",
    "OutOfMemoryError",
    "Reranker",
    "Segment",
    "Session",
    "Signature",
    "State",
    "TensorSpec",
    "TensorillError",
    "TimedOutError",
    "Transcriber",
    "Transcript",
    "TruncationWarning",
    "UnsupportedError",
]
