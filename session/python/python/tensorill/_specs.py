"""What a model says about itself."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class TensorSpec:
    """An input, an output or a variable."""

    name: str
    dtype: str | None
    """NumPy's name for it, or `string`."""
    shape: list[int | str | None] | None
    """The size, the name or `None` for each axis, if the rank is known."""
    type: str
    """In ONNX's notation, which also has sequences and maps: `tensor(float)`, `seq(...)`."""
    has_default: bool
    quantization: tuple[float, int] | None
    """The scale and the zero point of a TensorFlow Lite model's integers."""


@dataclass(frozen=True)
class Signature:
    """One way to call a model."""

    inputs: list[TensorSpec]
    outputs: list[TensorSpec]


@dataclass(frozen=True)
class Metadata:
    """Where a model came from, and what its author attached. What a format lacks is empty."""

    format: str
    path: Path | None
    producer: str
    producer_version: str
    description: str
    domain: str
    model_version: int
    graph_name: str
    graph_description: str
    properties: dict[str, str]
