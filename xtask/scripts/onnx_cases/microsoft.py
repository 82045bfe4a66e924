"""The ops that ONNX Runtime's optimiser and quantiser put into files."""

from typing import Any

import numpy as np

from .builder import Builder, Family
from .quantised import small_weights, steps

CASES = Family()
MS = "com.microsoft."


@CASES.add("microsoft-layers")
def layers(g: Builder) -> None:
    x, row = g.x(2, 3, 4), g.floats(4)
    for op, operands in (("Gelu", []), ("QuickGelu", []), ("BiasGelu", [row]), ("FastGelu", [row])):
        g(MS + op, x, *operands)
    g(MS + "FusedMatMul", x, x, transB=1, alpha=0.5)
    g(
        MS + "FusedGemm",
        g.x(2, 4),
        g.floats(4, 4),
        row,
        activation="LeakyRelu",
        activation_alpha=0.2,
    )
    conv = [g.x(1, 2, 3, 3), g.floats(4, 2, 2, 2), row]
    g(MS + "FusedConv", *conv, activation="Clip", activation_params=[0.0, 1.0])
    g(MS + "FusedConv", *conv, g.x(1, 4, 2, 2), activation="Relu")
    g(MS + "SkipLayerNormalization", x, g.x(2, 3, 4), g.floats(4), g.floats(4), row)
    g(MS + "SkipSimplifiedLayerNormalization", x, g.x(2, 3, 4), row, epsilon=1e-3)
    tokens, flags = (g.feed(np.array([ids], np.int32)) for ids in ([4, 0, 2], [1, 1, 0]))
    tables = [g.floats(5, 4), g.floats(6, 4), g.floats(2, 4)]
    g.many(2, MS + "EmbedLayerNormalization", tokens, flags, *tables, row, g.floats(4), flags)


@CASES.add("microsoft-attention")
def attention(g: Builder) -> None:
    x, weights, bias = g.x(2, 3, 8), g.floats(8, 24, scale=0.3), g.floats(24)
    masks = [g.feed(np.array(m, np.int32)) for m in ([3, 1], [3, 2, 1, 0], [[1, 0, 1], [1, 1, 0]])]
    for mask in masks:
        g(MS + "Attention", x, weights, bias, mask, num_heads=2)
    past = g.x(2, 2, 2, 2, 4)
    g.many(2, MS + "Attention", x, weights, bias, None, past, num_heads=2, unidirectional=1)
    k, v = g.x(2, 3, 8), g.x(2, 3, 8)
    g(MS + "MultiHeadAttention", x, k, v, bias, masks[2], g.x(1, 2, 3, 3), num_heads=2)
    past_heads = [g.x(2, 2, 2, 4), g.x(2, 2, 2, 4)]
    g.many(3, MS + "MultiHeadAttention", x, k, v, None, None, None, *past_heads, num_heads=2)
    angles = g.floats(6, 2)
    g(MS + "RotaryEmbedding", x, g.feed([2]), np.cos(angles), np.sin(angles))
    quantised = [g.feed(g.integers(np.uint8, 2, 3, 8)), small_weights(g, 8, 24), bias, 0.01, 0.01]
    g(MS + "QAttention", *quantised, masks[0], np.uint8(120), np.int8(0), num_heads=2)


@CASES.add("microsoft-grouped-attention")
def grouped_attention(g: Builder) -> None:
    op, angles = MS + "GroupQueryAttention", g.floats(8, 8)
    heads = {"num_heads": 2, "kv_num_heads": 1}

    def cache(earlier: int, new: int) -> list[Any]:
        last, total = np.array([earlier + new - 1], np.int32), np.int32(earlier + new)
        return [g.x(1, 1, earlier, 16), g.x(1, 1, earlier, 16), g.feed(last), g.feed(total)]

    for earlier, new in ((0, 4), (3, 1)):
        apart = [g.x(1, new, 32), g.x(1, new, 16), g.x(1, new, 16)]
        g.many(3, op, *apart, *cache(earlier, new), local_window_size=2, **heads)
        packed, tables = [g.x(1, new, 64), None, None], [np.cos(angles), np.sin(angles)]
        g.many(3, op, *packed, *cache(earlier, new), *tables, do_rotary=1, **heads)


@CASES.add("microsoft-quantised-operators")
def quantised_operators(g: Builder) -> None:
    for dtype, zero in ((np.uint8, np.uint8(120)), (np.int8, np.int8(-5))):
        a = [g.feed(g.integers(dtype, 1, 2, 3, 4)), 0.0213, zero]
        b = [g.feed(g.integers(dtype, 1, 2, 3, 4)), 0.0171, zero]
        result = [0.0317, zero]
        for op in ("QLinearAdd", "QLinearMul"):
            g(MS + op, *a, *b, *result)
            g(MS + op, *a, g.integers(dtype, 2, 1, 1), 0.0093, zero, 0.0317)
        for op in ("QLinearSigmoid", "QLinearLeakyRelu", "QLinearGlobalAveragePool"):
            g(MS + op, *a, *result)
        g(MS + "QLinearAveragePool", *a, *result, kernel_shape=[2, 2])
        g(MS + "QLinearConcat", *result, *a, *b, axis=1)
        g(MS + "QLinearSoftmax", *a, 1 / 256, dtype(np.iinfo(dtype).min), axis=-1, opset=13)


@CASES.add("microsoft-quantised-products")
def quantised_products(g: Builder) -> None:
    rows, zero = g.feed(g.integers(np.uint8, 3, 9)), np.uint8(120)
    weights, scales, zeros = small_weights(g, 9, 4), steps(g, 4), np.zeros(4, np.int8)
    operands = [
        rows,
        0.02,
        zero,
        weights.T.copy(),
        scales,
        zeros,
        np.arange(4, dtype=np.int32) * 99,
    ]
    g(MS + "QGemm", *operands, 0.013, zero, transB=1)
    g(MS + "QGemm", *operands, transB=1, alpha=0.5)
    g(MS + "DynamicQuantizeMatMul", g.x(3, 9), weights, scales, zeros, g.floats(4))
    g(MS + "MatMulIntegerToFloat", rows, weights, 0.02, scales, zero, zeros, g.floats(4))

    blocks = [g.x(2, 40), g.integers(np.uint8, 4, 3, 8), steps(g, 12)]
    for block_zeros in (None, g.integers(np.uint8, 8)):
        g(MS + "MatMulNBits", *blocks, block_zeros, K=40, N=4, bits=4, block_size=16)

    layer = [g.x(3, 1, 5), small_weights(g, 2, 5, 8), small_weights(g, 2, 2, 8), g.floats(2, 16)]
    meanings = [steps(g, 2) * 3, np.zeros(2, np.int8)] * 2
    both_ways = {"hidden_size": 2, "direction": "bidirectional"}
    g.many(3, MS + "DynamicQuantizeLSTM", *layer, None, None, None, None, *meanings, **both_ways)
