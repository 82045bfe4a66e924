"""Ops on quantised tensors, and the ways in which a file holds weights.

The interpreter's own kernels differ by a step in how they round, so an op that computes gets its
result dequantised and that tolerance. Each reads an input, so that no error adds to another.
"""

from itertools import product

import numpy as np
from numpy.typing import DTypeLike
from tensorflow.lite.python import schema_py_generated as schema

from .builder import RELU, RELU6, SAME, VALID, Graph, Meaning, Tensor, table, type_of
from .case import Cases
from .ops import F32, window

CASES = Cases("quantised")
STEP = 1 / 16
ONE_STEP = 1.01 * STEP


def random_bytes(g: Graph, dtype: DTypeLike, *shape: int) -> np.ndarray:
    low = -127 if np.dtype(dtype).kind == "i" else 0
    return g.ints(low, low + 254, *shape, dtype=dtype)


def by_channel(g: Graph, axis: int, *shape: int) -> Tensor:
    scales = 0.002 + 0.002 * g.model.rng.random(shape[axis])
    return g.constant(random_bytes(g, np.int8, *shape), Meaning(scales.tolist(), 0, axis))


def shown(g: Graph, result: Tensor) -> None:
    g.op("DEQUANTIZE", result, dtype=np.float32)


def products(g: Graph, dtype: DTypeLike) -> None:
    """Signed weights have a scale for each channel, and unsigned ones a zero point."""
    zero = {"int8": -9, "uint8": 119, "int16": 0}[np.dtype(dtype).name]
    source, result = Meaning(0.02, zero), Meaning(STEP, zero and zero + 20)
    x = g.input(random_bytes(g, dtype, 2, 7, 6, 8), source)

    def weights(axis: int, *shape: int) -> tuple[Tensor, Tensor]:
        if np.dtype(dtype) == np.uint8:
            made = g.constant(random_bytes(g, np.uint8, *shape), Meaning(0.003, 131))
        else:
            made = by_channel(g, axis, *shape)
        assert made.meaning
        steps = Meaning((0.02 * np.asarray(made.meaning.scale)).tolist())
        wide = np.int64 if np.dtype(dtype) == np.int16 else np.int32
        return made, g.constant(g.ints(-9000, 9000, shape[axis], dtype=wide), steps)

    padded = g.op("PAD", x, [[0, 0], [1, 2], [0, 1], [0, 0]])
    for images, padding, fused in ((x, SAME, RELU6), (padded, VALID, 0)):
        options = window("Conv2D", padding, (2, 1), fusedActivationFunction=fused)
        shown(g, g.op("CONV_2D", images, *weights(0, 5, 3, 3, 8), options=options, meaning=result))
        for times in (1, 2):
            options = window("DepthwiseConv2D", padding, (1, 2), depthMultiplier=times)
            operands = weights(3, 1, 3, 3, 8 * times)
            shown(g, g.op("DEPTHWISE_CONV_2D", images, *operands, options=options, meaning=result))
    options = table("FullyConnectedOptions", fusedActivationFunction=RELU)
    shown(g, g.op("FULLY_CONNECTED", x, *weights(0, 5, 48), options=options, meaning=result))
    (taps, bias), options = weights(0, 3, 2, 2, 8), window("TransposeConv", SAME, (2, 2))
    spread = ([2, 14, 12, 3], taps, x, bias)
    shown(g, g.op("TRANSPOSE_CONV", *spread, options=options, dtype=dtype, meaning=result))


@CASES.add(atol=ONE_STEP)
def int8_products(g: Graph) -> None:
    products(g, np.int8)


@CASES.add(atol=ONE_STEP)
def uint8_products(g: Graph) -> None:
    products(g, np.uint8)


@CASES.add(atol=ONE_STEP)
def int16_products(g: Graph) -> None:
    products(g, np.int16)


@CASES.add(atol=ONE_STEP)
def arithmetic(g: Graph) -> None:
    for dtype, zero in ((np.int8, -5), (np.uint8, 123)):
        a = g.input(random_bytes(g, dtype, 1, 4, 4, 6), Meaning(STEP, zero))
        b = g.input(random_bytes(g, dtype, 1, 4, 4, 6), Meaning(0.011, zero + 30))
        result = Meaning(STEP, zero - 20)
        for name, fused in product(("Add", "Sub", "Mul"), (0, RELU)):
            options = table(f"{name}Options", fusedActivationFunction=fused)
            shown(g, g.op(name.upper(), a, b, options=options, meaning=result))
        for name in ("HARD_SWISH", "RELU", "RELU6", "QUANTIZE"):
            shown(g, g.op(name, b, meaning=result))
        shown(
            g, g.op("LEAKY_RELU", b, options=table("LeakyReluOptions", alpha=0.2), meaning=result)
        )
        shown(g, g.op("MEAN", a, [1, 2], options=table("ReducerOptions"), meaning=result))
        options = window("Pool2D", SAME, (2, 2), filterHeight=3, filterWidth=3)
        shown(g, g.op("AVERAGE_POOL_2D", a, options=options))
        shown(g, g.op("RESIZE_BILINEAR", a, [5, 7], options=table("ResizeBilinearOptions")))
        g.op("LESS", a, b, dtype=np.bool_)
    shown(g, g.op("CONCATENATION", a, b, options=table("ConcatenationOptions", axis=3)))


@CASES.add(atol=1.01 / 128)
def probabilities(g: Graph) -> None:
    x = g.input(random_bytes(g, np.int8, 4, 6), Meaning(0.03, 4))
    fractions = Meaning(1 / 256, -128)
    shown(g, g.op("LOGISTIC", x, meaning=fractions))
    shown(g, g.op("SOFTMAX", x, options=table("SoftmaxOptions", beta=1.0), meaning=fractions))
    shown(g, g.op("TANH", x, meaning=Meaning(1 / 128)))
    shown(g, g.op("L2_NORMALIZATION", x, options=table("L2NormOptions"), meaning=Meaning(1 / 128)))


@CASES.add()
def exact(g: Graph) -> None:
    for zero in (-128, 7):
        x = g.input(random_bytes(g, np.int8, 1, 6, 6, 3), Meaning(0.1, zero))
        pads = [[0, 0], [1, 1], [1, 1], [0, 0]]
        g.op("PAD", x, pads)
        options = window("Pool2D", VALID, (2, 2), filterHeight=3, filterWidth=3)
        g.op("MAX_POOL_2D", g.op("PAD", x, pads), options=options)
    g.op("SPACE_TO_BATCH_ND", x, [2, 2], [[1, 1], [0, 2]])
    g.op("TRANSPOSE", x, [0, 3, 1, 2])
    g.op("CONCATENATION", x, x, options=table("ConcatenationOptions", axis=1))
    g.op("ARG_MAX", x, 3, dtype=np.int32, options=table("ArgMaxOptions", outputType=2))
    g.op("QUANTIZE", x, dtype=np.uint8, meaning=Meaning(0.1, 135))
    g.op("QUANTIZE", g.input(9 * g.floats(20)), dtype=np.int8, meaning=Meaning(0.1, 3))
    shown(g, x)


@CASES.add(atol=1e-4)
def dynamic_range(g: Graph) -> None:
    sizes = np.array([1, 10], np.float32).reshape(2, 1, 1, 1)
    x = g.input(g.floats(2, 5, 5, 8) * sizes)
    options = table("FullyConnectedOptions", asymmetricQuantizeInputs=True, keepNumDims=True)
    g.op("FULLY_CONNECTED", x, by_channel(g, 0, 6, 8), g.floats(6), options=options)
    for taps, stride in ((3, 1), (1, 1), (1, 2)):
        options = window("Conv2D", SAME, (stride, stride))
        g.op("CONV_2D", x, by_channel(g, 0, 6, taps, taps, 8), g.floats(6), options=options)
    options = window("DepthwiseConv2D", SAME, depthMultiplier=1)
    g.op("DEPTHWISE_CONV_2D", x, by_channel(g, 3, 1, 3, 3, 8), g.floats(8), options=options)
    right = g.constant(random_bytes(g, np.int8, 8, 4), Meaning(0.01))
    g.op(
        "BATCH_MATMUL", x, right, options=table("BatchMatMulOptions", asymmetricQuantizeInputs=True)
    )
    g.op("EMBEDDING_LOOKUP", g.input(g.ints(0, 6, 5)), by_channel(g, 0, 7, 4), dtype=np.float32)


@CASES.add(atol=1e-4)
def stored_weights(g: Graph) -> None:
    x = g.input(g.floats(3, 8))
    halves = g.op("DEQUANTIZE", g.floats(5, 8).astype(np.float16), dtype=np.float32)
    g.op("FULLY_CONNECTED", x, halves, None, options=table("FullyConnectedOptions"))
    packed = random_bytes(g, np.uint8, 12).tobytes()
    nibbles = g.stored(packed, schema.TensorType.INT4, [3, 8], Meaning(0.25))
    g.op("ADD", x, g.op("DEQUANTIZE", nibbles, dtype=np.float32), options=table("AddOptions"))

    # Rows, then the blocks of 1 x 4 that each row has, then the columns of a block.
    kept = table(
        "DimensionMetadata",
        format=schema.DimensionType.SPARSE_CSR,
        arraySegmentsType=schema.SparseIndexVector.Int32Vector,
        arraySegments=table("Int32Vector", values=[0, 1, 1, 3]),
        arrayIndicesType=schema.SparseIndexVector.Uint8Vector,
        arrayIndices=table("Uint8Vector", values=[1, 0, 1]),
    )
    rows, columns = (table("DimensionMetadata", denseSize=size) for size in (3, 4))
    sparsity = table(
        "SparsityParameters",
        traversalOrder=[0, 1, 2],
        blockMap=[1],
        dimMetadata=[rows, kept, columns],
    )
    pruned = g.stored(g.floats(12).tobytes(), F32, [3, 8], sparsity=sparsity)
    g.op("MUL", x, g.op("DENSIFY", pruned), options=table("MulOptions"))


@CASES.add(error=["quantisation by blocks"])
def blocks(g: Graph) -> None:
    weights = g.stored(bytes(32), type_of(np.int8), [1, 32], Meaning(1.0))
    parameters = g.table.tensors[weights.index].quantization
    parameters.detailsType = schema.QuantizationDetails.BlockwiseQuantization
    parameters.details = table("BlockwiseQuantization", blockSize=32)
    g.op("FULLY_CONNECTED", g.input(g.floats(1, 32)), weights, None)
