"""Build a model node by node, run it in ONNX Runtime and write the case."""

import json
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

Array = NDArray[Any]


class Name(str):
    """A tensor of the graph. Any other operand of a node becomes a constant."""


def as_array(value: Any) -> Array:
    """Python's floats become float32, and its integers int64."""
    array = np.asarray(value)
    is_plain = not isinstance(value, np.ndarray | np.generic)
    return array.astype(np.float32) if is_plain and array.dtype == np.float64 else array


def info(name: str, array: Array, shape: Sequence[int | str | None]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), shape)


def type_of(value: Any) -> onnx.TypeProto:
    """Of an array, a list or a dictionary, with no size fixed."""
    if isinstance(value, list):
        return helper.make_sequence_type_proto(type_of(value[0]))
    if isinstance(value, dict):
        key, element = next(iter(value.items()))
        element = np.float32(element) if isinstance(element, float) else element
        return helper.make_map_type_proto(type_of(key).tensor_type.elem_type, type_of(element))
    array = np.asarray(value, object if isinstance(value, str) else None)
    return info("", array, [None] * array.ndim).type


def arrays_of(name: str, value: Any) -> dict[str, Array]:
    """A value as `tensorill run` finds it in an archive."""
    if isinstance(value, dict):
        return {name: as_array(list(value.values())), f"{name}.keys": np.array(list(value))}
    if isinstance(value, list) and isinstance(value[0], dict):
        return arrays_of(name, value[0]) | {name: as_array([list(x.values()) for x in value])}
    if isinstance(value, list):
        return {f"{name}.{index}": item for index, item in enumerate(value)}
    return {} if value is None else {name: value}


class Builder:
    """Every tensor that no node reads becomes an output."""

    def __init__(self, opset: int, rng: np.random.Generator) -> None:
        self.opset, self.rng = opset, rng
        self.graph = onnx.GraphProto(name="case")
        self.functions: list[onnx.FunctionProto] = []
        self.feeds: dict[str, Any] = {}
        self.unread: dict[str, None] = {}
        self.has_external_data = False
        self.uses_reference = False  # For ops that ONNX Runtime lacks.
        self.versions: dict[str, int] = {}  # Of other domains, where it is not 1.
        self.adopted: onnx.ModelProto | None = None

    def floats(self, *shape: int, scale: float = 1.0) -> Array:
        return np.asarray(self.rng.normal(size=shape) * scale, np.float32)

    def integers(self, dtype: Any, *shape: int) -> Array:
        limits = np.iinfo(dtype)
        return self.rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)

    def x(self, *shape: int) -> Name:
        """An input of random floats."""
        return self.feed(self.floats(*shape))

    def feed(self, value: Any, shape: Sequence[int | str] | None = None, name: str = "") -> Name:
        array, name = as_array(value), name or f"x{len(self.feeds)}"
        self.feeds[name] = array
        self.graph.input.append(info(name, array, array.shape if shape is None else shape))
        return Name(name)

    def feed_value(self, value: Any, optional: str = "") -> Name:
        """An input that is a list or a dictionary. An optional one is "given" or "absent"."""
        name, kind = f"x{len(self.feeds)}", type_of(value)
        self.feeds[name] = None if optional == "absent" else value
        kind = helper.make_optional_type_proto(kind) if optional else kind
        self.graph.input.append(helper.make_value_info(name, kind))
        return Name(name)

    def adopt(self, model: onnx.ModelProto, feeds: dict[str, Array]) -> None:
        """Makes the case one of an exporter's model."""
        self.adopted, self.feeds = model, feeds
        self.unread = dict.fromkeys(output.name for output in model.graph.output)

    def constant(self, value: Any, name: str = "") -> Name:
        name = name or f"c{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(as_array(value), name))
        return Name(name)

    def many(self, count: int, op: str, *operands: Any, **attributes: Any) -> list[Name]:
        """Add a node with that many outputs. An operand of None is left out."""
        domain, _, op = op.rpartition(".")
        inputs = [
            "" if x is None else x if isinstance(x, Name) else self.constant(x) for x in operands
        ]
        outputs = [Name(f"{op}{len(self.graph.node)}_{index}") for index in range(count)]
        node = helper.make_node(op, inputs, outputs, domain=domain or None, **attributes)
        self.graph.node.append(node)
        for name in inputs:
            self.unread.pop(name, None)
        self.unread.update(dict.fromkeys(outputs))
        return outputs

    def __call__(self, op: str, *operands: Any, **attributes: Any) -> Name:
        return self.many(1, op, *operands, **attributes)[0]

    def model(self) -> onnx.ModelProto:
        standard = helper.make_opsetid("", self.opset)
        domains = sorted({node.domain for node in self.graph.node} - {""})
        others = [helper.make_opsetid(domain, self.versions.get(domain, 1)) for domain in domains]
        model = helper.make_model(
            self.graph,
            opset_imports=[standard, *others],
            functions=self.functions,
            ir_version=max(8, helper.find_min_ir_version_for([standard])),
        )
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in self.unread)
        return model


@dataclass(frozen=True)
class Recipe:
    name: str
    opset: int
    build: Callable[[Builder], object]


@dataclass
class Family:
    recipes: list[Recipe] = field(default_factory=list)

    def add(self, name: str, *opsets: int) -> Callable[[Callable[[Builder], None]], None]:
        """Register a function that fills a builder. With several opsets, `name` has a {}."""

        def register(build: Callable[[Builder], None]) -> None:
            self.recipes += [Recipe(name.format(opset), opset, build) for opset in opsets or [21]]

        return register


def answers(builder: Builder, model: onnx.ModelProto) -> list[Any]:
    if builder.uses_reference:
        return [np.asarray(y) for y in ReferenceEvaluator(model).run(None, builder.feeds)]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return list(session.run(None, builder.feeds))


def save(file: Path, values: dict[str, Any]) -> None:
    arrays = [pair for name, value in values.items() for pair in arrays_of(name, value).items()]
    plain = {
        name: np.char.encode(x.astype("U")) if x.dtype.kind in "OU" else x for name, x in arrays
    }
    np.savez_compressed(file, allow_pickle=False, **plain)


def write(recipe: Recipe, folder: Path, seed: int) -> None:
    rng = np.random.default_rng([seed, zlib.crc32(recipe.name.encode())])
    builder = Builder(recipe.opset, rng)
    recipe.build(builder)
    model = builder.adopted or builder.model()
    expected = dict(zip(builder.unread, answers(builder, model), strict=True))
    if not builder.adopted:
        del model.graph.output[:]
        model.graph.output.extend(
            helper.make_value_info(x, type_of(y)) for x, y in expected.items()
        )
    onnx.checker.check_model(model)

    folder.mkdir(parents=True, exist_ok=True)
    (folder / "weights.bin").unlink(missing_ok=True)
    onnx.save(
        model,
        folder / "model.onnx",
        save_as_external_data=builder.has_external_data,
        location="weights.bin",
        size_threshold=64,
    )
    save(folder / "inputs.npz", builder.feeds)
    save(folder / "expected.npz", expected)
    args = ["run", "model.onnx", "--inputs", "inputs.npz", "--output", "{out}"]
    case = {"args": args, "expected": "expected.npz", "rtol": 1e-4, "atol": 1e-5}
    (folder / "case.json").write_text(json.dumps(case) + "\n")
