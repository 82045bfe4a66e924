"""Weights of few bits, and the attention of language models."""

import itertools
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from .builder import Array, Builder, Family, Name

CASES = Family()
MS = "com.microsoft."


def steps(g: Builder, *shape: int) -> Array:
    return g.rng.uniform(0.01, 0.03, shape).astype(np.float32)


def typed(values: Array, element_type: int) -> Array:
    return values.astype(helper.tensor_dtype_to_np_dtype(element_type))


def nibbles(g: Builder, element_type: int, *shape: int) -> Array:
    lowest = -8 if element_type == TensorProto.INT4 else 0
    return typed(g.rng.integers(lowest, lowest + 16, shape), element_type)


@CASES.add("narrow-matmul-nbits")
def matmul_nbits(g: Builder) -> None:
    depth, outputs = 72, 19
    rows = [g.x(1, depth), g.x(2, 3, depth)]
    for bits, block in ((2, 16), (4, 32), (8, 16)):
        blocks = -(-depth // block)
        weights = g.constant(g.integers(np.uint8, outputs, blocks, block * bits // 8))
        scales = g.constant(steps(g, outputs, blocks) / 2**bits)
        packed = g.integers(np.uint8, outputs * -(-blocks * bits // 8))
        zeros = [None, packed, *([g.floats(outputs, blocks)] if bits == 4 else [])]
        sizes = {"K": depth, "N": outputs, "bits": bits, "block_size": block}
        for x, zero in itertools.product(rows, zeros):
            g(MS + "MatMulNBits", x, weights, scales, zero, None, g.floats(outputs), **sizes)


@CASES.add("narrow-rounded-input")
def rounded_input(g: Builder) -> None:
    """Each block is a multiple of its own step, so rounding it or not gives the same."""
    x = g.rng.integers(-127, 128, (5, 64)).astype(np.float32)
    x[:, ::32] = 127
    operands = [g.feed(x / 64), g.integers(np.uint8, 20, 2, 16), steps(g, 20, 2)]
    for zeros in (None, g.integers(np.uint8, 20)):
        g(MS + "MatMulNBits", *operands, zeros, K=64, N=20, bits=4, block_size=32, accuracy_level=4)


@CASES.add("narrow-dequantized", 23)
def dequantized(g: Builder) -> None:
    g.uses_reference = True  # ONNX Runtime's optimiser would round the left operand.
    x = g.x(3, 40)
    for kind in (TensorProto.INT4, TensorProto.UINT4):
        for outputs, block in ((6, 16), (5, 8), (6, 20)):
            shape = (-(-40 // block), outputs)
            operands = [nibbles(g, kind, 40, outputs), steps(g, *shape), nibbles(g, kind, *shape)]
            g("MatMul", x, g("DequantizeLinear", *operands, axis=0, block_size=block))
        by_rows = [nibbles(g, kind, 7, 40), steps(g, 7, 3)]
        g("Gemm", x, g("DequantizeLinear", *by_rows, axis=1, block_size=16), transB=1)
        g("DequantizeLinear", nibbles(g, kind, 3, 5), np.float32(0.5))
        g("Cast", nibbles(g, kind, 4), to=TensorProto.INT32)
    for name in ("8E4M3FN", "8E4M3FNUZ", "8E5M2", "8E5M2FNUZ", "4E2M1"):
        weights = typed(g.floats(40, 6), getattr(TensorProto, "FLOAT" + name))
        g("MatMul", x, g("DequantizeLinear", weights, steps(g, 6)))
        g("Cast", weights, to=TensorProto.FLOAT)
    for axis, count in ((1, 6), (0, 40)):
        operands = [g.integers(np.uint8, 40, 6), steps(g, count), g.integers(np.uint8, count)]
        g("MatMul", x, g("DequantizeLinear", *operands, axis=axis))


@CASES.add("narrow-halves")
def halves(g: Builder) -> None:
    x, ids = g.x(2, 64), g.feed([3, -1])
    for kind in (TensorProto.FLOAT16, TensorProto.BFLOAT16):
        table = g("Cast", typed(g.floats(64, 64), kind), to=TensorProto.FLOAT)
        g("MatMul", g("Add", x, g("Gather", table, ids)), g("Transpose", table))
    overflowed = typed(g.floats(64, 64), TensorProto.FLOAT16)
    overflowed[1, 2] = np.inf
    g("MatMul", x, g("Cast", overflowed, to=TensorProto.FLOAT))


@CASES.add("narrow-embeddings")
def embeddings(g: Builder) -> None:
    op, ids = MS + "GatherBlockQuantized", g.feed([[2, -1, 0], [4, 4, 1]])
    for bits in (2, 4, 8):
        operands = [g.integers(np.uint8, 5, 6 * bits), ids, steps(g, 5, 3)]
        for zeros in (None, g.integers(np.uint8, 5, -(-3 * bits // 8))):
            g(op, *operands, zeros, bits=bits, block_size=16)
    for kind in (TensorProto.INT4, TensorProto.UINT4):
        g(op, nibbles(g, kind, 5, 20), ids, steps(g, 5, 2), nibbles(g, kind, 5, 2), block_size=16)
        across = {"gather_axis": 1, "quantize_axis": 0, "block_size": 16}
        g(op, nibbles(g, kind, 17, 5), ids, steps(g, 2, 5), **across)
    for axis, scales in ((0, steps(g, 5)), (1, steps(g, 8)), (0, np.float32(0.25))):
        g("Gather", g("DequantizeLinear", g.integers(np.int8, 5, 8), scales, axis=axis), ids)


@CASES.add("narrow-padded-attention")
def padded_attention(g: Builder) -> None:
    angles = g.floats(12, 8)

    def attend(new: int, room: int, lengths: list[int], *more: Any, **options: Any) -> None:
        batch, counts = len(lengths), options.pop("query_seqlens", None)
        if counts:
            more = (*[None] * 7, g.feed(np.array(counts, np.int32)))
        heads = [g.x(batch, new, 64), g.x(batch, new, 32), g.x(batch, new, 32)]
        cache = g.floats(2, batch, 2, room, 16)
        for entry, length in enumerate(lengths):
            cache[:, entry, :, max(length - (counts[entry] if counts else new), 0) :] = 0
        sizes = [g.feed(np.array(lengths, np.int32) - 1), g.feed(np.int32(max(lengths)))]
        operands = [*heads, *map(g.feed, cache), *sizes, np.cos(angles), np.sin(angles), *more]
        options |= {"num_heads": 4, "kv_num_heads": 2, "do_rotary": 1}
        result, _, _ = g.many(3, MS + "GroupQueryAttention", *operands, **options)
        if counts:
            # The op leaves the rows of padding unspecified.
            g("Where", np.arange(new)[:, None] < np.reshape(counts, (-1, 1, 1)), result, np.float32(0))

    attend(1, 5, [6, 2, 4])
    attend(1, 9, [3, 7], local_window_size=2)
    attend(3, 9, [3, 3], softcap=1.5)
    attend(3, 9, [7], None, g.x(1, 4, 3, 7))
    attend(1, 6, [5, 2], None, None, g.floats(4))
    attend(2, 0, [2], smooth_softmax=1)
    attend(3, 0, [3], causal=0)
    attend(3, 0, [3, 1, 2])
    attend(3, 9, [7, 2, 4, 5], query_seqlens=[3, 2, 1, 0])
    attend(3, 9, [3, 3], query_seqlens=[1, 3], local_window_size=2)
    attend(1, 6, [5, 2], query_seqlens=[0, 1])


def rotate(g: Builder, x: Name, cosines: Name, sines: Name) -> Name:
    front, back = g("Slice", x, [0], [4], [3]), g("Slice", x, [4], [2**63 - 1], [3])
    turned = g("Concat", g("Neg", back), front, axis=-1)
    return g("Add", g("Mul", x, cosines), g("Mul", turned, sines))


def repeat(g: Builder, x: Name) -> Name:
    shape = g("Shape", x)
    before, after = g("Slice", shape, [0], [2]), g("Slice", shape, [2], [4])
    expanded = g("Expand", g("Unsqueeze", x, [2]), g("Concat", before, [3], after, axis=0))
    return g("Reshape", expanded, g("Concat", [0, -1], after, axis=0))


@CASES.add("graph-decoder-attention")
def decoder_attention(g: Builder) -> None:
    """As PyTorch exports it. The first query of the second sequence sees no key."""
    cosines, sines = g.x(1, 1, 9, 8), g.x(1, 1, 9, 8)
    seen = np.tril(np.ones((2, 1, 9, 9), bool))
    seen[1, ..., 0] = False
    key, value = (g.feed(g.floats(2, 2, 9, 8), ["batch", 2, "keys", 8]) for _ in range(2))
    query = rotate(g, g.x(2, 6, 9, 8), cosines, sines)
    key, value = repeat(g, rotate(g, key, cosines, sines)), repeat(g, value)
    flags = g("Slice", g.feed(seen), [0], g("Slice", g("Shape", key), [2], [3]), [3])

    scores = g("MatMul", g("Mul", query, 0.35), g("Transpose", key, perm=[0, 1, 3, 2]))
    weights = g("Softmax", g("Add", scores, g("Where", flags, 0.0, -np.inf)))
    g("MatMul", g("Where", g("IsNaN", weights), 0.0, weights), value)

    scores = g("MatMul", g("Neg", query), g("Transpose", key, perm=[0, 1, 3, 2]))
    masked = g("Add", g("Where", flags, g("Div", scores, 3.0), -1e9), g.x(2, 1, 1, 9))
    g("MatMul", g("Softmax", masked), value)
