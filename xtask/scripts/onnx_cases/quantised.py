"""The three forms that quantisers write: by operators, by pairs of conversions, and dynamic."""

from typing import Any

import numpy as np

from .builder import Array, Builder, Family, Name

CASES = Family()


def small_weights(g: Builder, *shape: int) -> Array:
    """Of 7 bits, whose products ONNX Runtime adds exactly on any processor."""
    return g.integers(np.int8, *shape) // 2


def steps(g: Builder, count: int) -> Array:
    return g.rng.uniform(0.002, 0.004, count).astype(np.float32)


def rounded(g: Builder, x: Name, scale: float, zero: Any) -> Name:
    return g("DequantizeLinear", g("QuantizeLinear", x, scale, zero), scale, zero)


@CASES.add("quantised-conversions")
def conversions(g: Builder) -> None:
    x = g.x(2, 6)
    for zero in (np.uint8(100), np.int8(-3), np.int16(5), None):
        rounded(g, x, 0.013, zero)
    for shape, layout in (((6,), {}), ((2,), {"axis": 0}), ((2, 2), {"block_size": 4})):
        meaning = (np.abs(g.floats(*shape)) / 50, g.integers(np.int8, *shape) // 8)
        g("QuantizeLinear", x, *meaning, **layout)
        g("DequantizeLinear", g.feed(g.integers(np.int8, 2, 6)), *meaning, **layout)
    g.many(3, "DynamicQuantizeLinear", x)


@CASES.add("quantised-operators")
def operators(g: Builder) -> None:
    images, rows = g.feed(g.integers(np.uint8, 1, 4, 5, 5)), g.feed(g.integers(np.uint8, 2, 3, 9))
    zero = np.uint8(120)
    g("MatMulInteger", rows, g.integers(np.uint8, 9, 4), zero, g.integers(np.uint8, 4))
    g("ConvInteger", images, g.integers(np.uint8, 2, 4, 2, 2), zero, zero, pads=[1, 1, 0, 0])
    g("QLinearMatMul", rows, 0.021, zero, small_weights(g, 9, 4), 0.0033, np.int8(0), 0.013, zero)
    for groups in (1, 4):
        weights = [small_weights(g, 4, 4 // groups, 3, 3), steps(g, 4), np.zeros(4, np.int8)]
        bias, window = g.integers(np.int8, 4) * np.int32(9), {"group": groups, "pads": [1] * 4}
        images = g("QLinearConv", images, 0.02, zero, *weights, 0.02, zero, bias, **window)
    g("MaxPool", images, kernel_shape=[2, 2])


def layer(g: Builder, op: str, x: Name, scale: float, *shape: int, **attributes: Any) -> Name:
    """A layer with a scale for each output, and a bias in the steps of its sums."""
    scales, zeros = steps(g, shape[0]), np.zeros(shape[0], np.int8)
    weights = g("DequantizeLinear", small_weights(g, *shape), scales, zeros, axis=0)
    integers = g.integers(np.int8, shape[0]) * np.int32(20)
    bias = g("DequantizeLinear", integers, scales * np.float32(scale), axis=0)
    return g(op, x, weights, bias, **attributes)


def residual_network(g: Builder, lowest: Any, middle: Any) -> None:
    x = rounded(g, g.x(2, 3, 6, 6), 0.03, middle)
    x = rounded(g, g("Relu", layer(g, "Conv", x, 0.03, 8, 3, 3, 3)), 0.011, lowest)
    x = rounded(g, g("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2]), 0.011, lowest)
    branch = rounded(g, layer(g, "Conv", x, 0.011, 8, 8, 1, 1), 0.0071, middle)
    x = rounded(g, g("Add", x, branch), 0.0173, middle)
    x = rounded(g, g("Sigmoid", x), 1 / 256, lowest)
    x = rounded(g, g("Flatten", x), 1 / 256, lowest)
    rounded(g, layer(g, "Gemm", x, 1 / 256, 5, 32, transB=1), 0.009, middle)


@CASES.add("quantised-pairs-unsigned")
def unsigned_pairs(g: Builder) -> None:
    residual_network(g, np.uint8(0), np.uint8(125))


@CASES.add("quantised-pairs-signed")
def signed_pairs(g: Builder) -> None:
    residual_network(g, np.int8(-128), np.int8(-3))


@CASES.add("quantised-weights-only")
def weights_only(g: Builder) -> None:
    layer(g, "Conv", g.x(1, 3, 4, 4), 0.01, 2, 3, 3, 3)
    table = g("DequantizeLinear", g.integers(np.uint8, 6, 3), 0.1, np.uint8(99))
    g("Gather", table, g.feed([5, 0]))


def dynamic_layer(g: Builder, op: str, x: Name, weights: Array, scales: Any, bias: Array) -> Name:
    integers, scale, zero = g.many(3, "DynamicQuantizeLinear", x)
    sums = g("Cast", g(op, integers, weights, zero), to=1)
    return g("Add", g("Mul", sums, g("Mul", scale, scales)), bias)


@CASES.add("quantised-dynamic")
def dynamic(g: Builder) -> None:
    x = g.x(2, 3, 9)
    y = dynamic_layer(g, "MatMulInteger", x, small_weights(g, 9, 5), steps(g, 5), g.floats(5))
    y = dynamic_layer(g, "MatMulInteger", g("Relu", y), small_weights(g, 5, 9), 0.003, g.floats(9))
    g("Add", y, x)
    y = dynamic_layer(g, "MatMulInteger", x, small_weights(g, 9, 2), 0.003, g.floats(2))
    g("Add", y, g.x(4, 1, 1, 2))
    images = g.x(1, 3, 5, 5)
    for _ in range(2):
        filters = g.integers(np.uint8, 3, 3, 2, 2)
        images = g(
            "Relu", dynamic_layer(g, "ConvInteger", images, filters, 0.002, g.floats(3, 1, 1))
        )
