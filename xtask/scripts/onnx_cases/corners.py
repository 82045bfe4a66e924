"""Corners where the standard is silent or easy to misread, so that ONNX Runtime settles them."""

from itertools import product
from typing import Any

import numpy as np
from onnx import TensorProto

from .builder import Builder, Family
from .microsoft import MS

CASES = Family()


@CASES.add("trap-float-ranges")
def float_ranges(g: Builder) -> None:
    for bounds in ((0, 1, 0.01), (1, 0, -0.1), (0.1, 0.4, 0.1), (0, 0.9, 0.3), (-3, 50, 0.07)):
        for dtype in (np.float32, np.float64):
            g("Floor", g("Range", *(g.feed(dtype(bound)) for bound in bounds)))


@CASES.add("trap-nearest-ties")
def nearest_ties(g: Builder) -> None:
    places = ("half_pixel", "half_pixel_symmetric", "align_corners", "asymmetric")
    for before, after in ((14, 19), (20, 26), (26, 11)):
        x = g.feed(np.arange(before, dtype=np.float32))
        for place, mode in product(places, ("round_prefer_floor", "round_prefer_ceil")):
            options = {"coordinate_transformation_mode": place, "nearest_mode": mode}
            g("Resize", x, None, None, [after], **options)


@CASES.add("trap-open-slice-ends")
def open_slice_ends(g: Builder) -> None:
    x = g.x(5)
    for end, step in product((2**31 - 1, 2**63 - 1, -(2**63), 9), (-2, 1)):
        g("Shape", y := g("Slice", x, [3], g.feed([end]), [0], [step]))
        g("Neg", y)


@CASES.add("trap-empty-operands")
def empty_operands(g: Builder) -> None:
    for dtype in (np.float32, np.float64):
        g("ReduceMean", g.feed(np.zeros((2, 0, 3), dtype)), [1])
    empty = [g.feed(g.floats(0, size), [f"rows{size}", f"columns{size}"]) for size in (5, 0)]
    g("Shape", joined := g("Concat", empty[0], g.x(2, 3), empty[1], axis=0))
    g("Neg", joined)


@CASES.add("trap-pooling-borders")
def pooling_borders(g: Builder) -> None:
    x = g.x(1, 2, 2, 5)
    window: dict[str, Any] = {"kernel_shape": [3, 3], "strides": [2, 2]}
    g("Shape", y := g("MaxPool", x, **window))
    g("Neg", y)
    for counts_padding in (0, 1):
        g("AveragePool", x, count_include_pad=counts_padding, **window)


@CASES.add("trap-summed-axis-of-one")
def summed_axis_of_one(g: Builder) -> None:
    g("Einsum", g.x(3, 1), g.floats(4, 2), equation="ij,jk->ik")
    g("Einsum", g.x(3, 4), g.floats(1, 2), equation="ij,jk->ik")
    g("Einsum", g.x(2, 3, 4), g.x(2, 5, 1), equation="bij,bkj->bik")
    g("Einsum", g.x(2, 1, 4), g.floats(3, 4, 2), equation="bhd,hdk->bk")


@CASES.add("trap-wide-statistics")
def wide_statistics(g: Builder) -> None:
    x = g("Cast", g.feed(g.floats(2, 3, 2, scale=300)), to=TensorProto.FLOAT16)
    scale, offset = (g.floats(3).astype(np.float16) for _ in range(2))
    y = g("BatchNormalization", x, scale, offset, g.floats(3), np.full(3, 9e4, np.float32))
    g("Round", g("Cast", y, to=TensorProto.FLOAT))


@CASES.add("trap-training-outputs", 13)
def training_outputs(g: Builder) -> None:
    statistics = [g.x(3), g.x(3), g.x(3), g.feed(np.abs(g.floats(3)))]
    g.many(5, "BatchNormalization", g.x(2, 3, 4), *statistics)


@CASES.add("microsoft-causal-steps")
def causal_steps(g: Builder) -> None:
    op, options = MS + "MultiHeadAttention", {"num_heads": 2, "unidirectional": 1}
    for queries, keys in ((1, 4), (2, 4), (3, 3), (4, 2)):
        g(op, g.x(1, queries, 4), g.x(1, keys, 4), g.x(1, keys, 4), **options)
