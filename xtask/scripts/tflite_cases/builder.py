"""Writes a model op by op, which reaches forms that today's converter never writes."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import flatbuffers
import numpy as np
import tensorflow as tf
from numpy.typing import DTypeLike
from tensorflow.lite.python import schema_py_generated as schema

SAME, VALID = 0, 1
RELU, RELU_N1_TO_1, RELU6, TANH, SIGN_BIT = range(1, 6)


@dataclass(frozen=True)
class Meaning:
    """What a quantised tensor's integers stand for."""

    scale: float | Sequence[float]
    zero_point: int = 0
    axis: int = 0


@dataclass(frozen=True)
class Tensor:
    index: int
    type: int
    meaning: Meaning | None


Operand = Tensor | np.ndarray | int | float | list[Any] | None


def type_of(dtype: DTypeLike) -> int:
    name = "string" if np.dtype(dtype).kind in "SO" else np.dtype(dtype).name
    return int(getattr(schema.TensorType, name.upper()))


def table(kind: str, **fields: Any) -> Any:
    """A table of the schema, such as `AddOptions`."""
    made = getattr(schema, f"{kind}T")()
    for name, value in fields.items():
        assert hasattr(made, name), f"{kind} has no field {name}"
        setattr(made, name, value)
    return made


def bytes_of(array: np.ndarray) -> bytes:
    if array.dtype.kind != "S":
        return array.tobytes()
    texts = array.ravel().tolist()
    offsets = 4 * (len(texts) + 2) + np.cumsum([0, *map(len, texts)])
    return struct.pack(f"<{len(texts) + 2}i", len(texts), *offsets) + b"".join(texts)


class Model:
    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.file = table("Model", version=3, operatorCodes=[], subgraphs=[])
        self.file.buffers = [table("Buffer")]
        self.feeds: dict[str, np.ndarray] = {}

    def graph(self) -> "Graph":
        """Adds a subgraph. The first is the main one."""
        return Graph(self)

    def pack(self) -> bytes:
        builder = flatbuffers.Builder()
        builder.Finish(self.file.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())

    def finish(self, runs: bool) -> bytes:
        """What no op reads becomes an output, and a first run finds the shapes to declare."""
        main = self.file.subgraphs[0]
        read = {index for op in main.operators for index in op.inputs}
        results = [index for op in main.operators for index in op.outputs]
        main.outputs += [index for index in results if index not in read]
        if runs:
            plain = tf.lite.experimental.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
            first = tf.lite.Interpreter(
                model_content=self.pack(), experimental_op_resolver_type=plain
            )
            first.allocate_tensors()
            for index, value in zip(main.inputs, self.feeds.values(), strict=True):
                first.set_tensor(index, value)
            first.invoke()
            for detail in first.get_tensor_details():
                if detail["index"] in results:
                    main.tensors[detail["index"]].shape = detail["shape"].tolist()
        return self.pack()


class Graph:
    def __init__(self, model: Model) -> None:
        self.model, self.index = model, len(model.file.subgraphs)
        self.table = table("SubGraph", tensors=[], inputs=[], outputs=[], operators=[])
        model.file.subgraphs.append(self.table)

    def floats(self, *shape: int) -> np.ndarray:
        return np.asarray(self.model.rng.standard_normal(shape), np.float32)

    def ints(self, low: int, high: int, *shape: int, dtype: DTypeLike = np.int32) -> np.ndarray:
        """From `low` to `high`, both included."""
        return self.model.rng.integers(low, high + 1, shape).astype(dtype)

    def tensor(
        self,
        name: str,
        type: int,
        shape: Sequence[int],
        meaning: Meaning | None = None,
        **more: Any,
    ) -> Tensor:
        index = len(self.table.tensors)
        made = table("Tensor", name=f"{name}_{index}".lower(), type=type, shape=list(shape), **more)
        if meaning:
            scales = np.atleast_1d(meaning.scale).tolist()
            made.quantization = table(
                "QuantizationParameters",
                scale=scales,
                zeroPoint=[meaning.zero_point] * len(scales),
                quantizedDimension=meaning.axis,
            )
        self.table.tensors.append(made)
        return Tensor(index, type, meaning)

    def input(self, value: np.ndarray, meaning: Meaning | None = None) -> Tensor:
        """In a body, only the value's dtype and shape count."""
        made = self.tensor("x", type_of(value.dtype), value.shape, meaning, hasRank=True)
        self.table.inputs.append(made.index)
        if self.index == 0:
            self.model.feeds[f"x_{made.index}"] = value
        return made

    def stored(
        self,
        data: bytes,
        type: int,
        shape: Sequence[int],
        meaning: Meaning | None = None,
        **more: Any,
    ) -> Tensor:
        buffers = self.model.file.buffers
        buffers.append(table("Buffer", data=np.frombuffer(data, np.uint8)))
        return self.tensor("constant", type, shape, meaning, buffer=len(buffers) - 1, **more)

    def constant(self, value: np.ndarray, meaning: Meaning | None = None) -> Tensor:
        return self.stored(bytes_of(value), type_of(value.dtype), value.shape, meaning)

    def state(self, *shape: int) -> Tensor:
        return self.tensor("state", type_of(np.float32), shape, isVariable=True)

    def outputs(self, *tensors: Tensor) -> None:
        self.table.outputs += [tensor.index for tensor in tensors]

    def operand(self, value: Operand) -> int:
        if value is None:
            return -1
        if not isinstance(value, Tensor | np.ndarray):
            value = np.asarray(value)
            value = value.astype(np.float32 if value.dtype.kind == "f" else np.int32)
        return (value if isinstance(value, Tensor) else self.constant(value)).index

    def ops(
        self,
        name: str,
        operands: Sequence[Operand],
        types: Sequence[int],
        options: Any = None,
        meaning: Meaning | None = None,
    ) -> list[Tensor]:
        """Adds an op with a result of each type. A name that is not built in is a custom op's."""
        number = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        code = table("OperatorCode", builtinCode=number, deprecatedBuiltinCode=min(number, 127))
        code.customCode = name if number == schema.BuiltinOperator.CUSTOM else None
        # The interpreter takes these two in no older version.
        code.version = 2 if name in ("BROADCAST_TO", "GATHER") else 1
        self.model.file.operatorCodes.append(code)
        op = table("Operator", opcodeIndex=len(self.model.file.operatorCodes) - 1)
        op.inputs = [self.operand(value) for value in operands]
        results = [self.tensor(name, kind, [], meaning) for kind in types]
        op.outputs = [result.index for result in results]
        if options is not None:
            kind = type(options).__name__.removesuffix("T")
            if hasattr(schema.BuiltinOptions, kind):
                op.builtinOptions, op.builtinOptionsType = (
                    options,
                    getattr(schema.BuiltinOptions, kind),
                )
            else:
                op.builtinOptions2 = options
                op.builtinOptions2Type = getattr(schema.BuiltinOptions2, kind)
        self.table.operators.append(op)
        return results

    def op(
        self,
        name: str,
        *operands: Operand,
        options: Any = None,
        dtype: DTypeLike | None = None,
        meaning: Meaning | None = None,
    ) -> Tensor:
        """Adds an op whose one result is, by default, of the kind of its first computed operand."""
        if dtype is not None:
            return self.ops(name, operands, [type_of(dtype)], options, meaning)[0]
        like = next(value for value in operands if isinstance(value, Tensor))
        return self.ops(name, operands, [like.type], options, meaning or like.meaning)[0]
