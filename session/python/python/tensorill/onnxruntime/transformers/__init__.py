"""Of ONNX Runtime's tools for transformers, the one that Optimum needs to run a model."""

from . import io_binding_helper

__all__ = ["io_binding_helper"]
