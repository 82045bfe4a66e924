"""Ops whose attributes, inputs or meaning depend on the opset."""

from typing import Any

import numpy as np
from onnx import parser

from .builder import Builder, Family, Name

CASES = Family()


def moved(g: Builder, since: int, op: str, x: Name, count: int = 1, **lists: Any) -> None:
    """Add an op whose attributes became inputs, in this order, with the opset `since`."""
    if g.opset < since:
        g.many(count, op, x, **lists)
    else:
        g.many(count, op, x, *lists.values())


@CASES.add("opset-{}", 7, 9, 10, 11, 13, 17, 18)
def changed_ops(g: Builder) -> None:
    x = g.x(2, 2, 1, 3)
    moved(g, 10, "Slice", x, starts=[1], ends=[9], axes=[3])
    moved(g, 10, "TopK", x, 2, k=2 if g.opset < 10 else [2])
    moved(g, 11, "Clip", x, min=-0.5, max=0.25)
    moved(g, 11, "Pad", x, pads=[0, 0, 1, 0, 0, 0, 0, -1], value=1.5)
    moved(g, 13, "Squeeze", x, axes=[2])
    moved(g, 13, "Unsqueeze", x, axes=[0, 3])
    moved(g, 13, "ReduceSum", x, axes=[1])
    moved(g, 13, "Split", g.x(5), 2, split=[2, 3])
    for op in ("ReduceMean", "ReduceMax", "ReduceL2", "ReduceLogSumExp"):
        moved(g, 18, op, x, axes=[0, 3])
    for op in ("Softmax", "LogSoftmax", "Hardmax"):
        g(op, x)
        g(op, x, axis=1)
    g("Dropout", x)
    g("PRelu", x, g.floats(2, 1, 1))
    g("BatchNormalization", x, *(np.abs(g.floats(2)) for _ in range(4)))

    scales = [1.0, 1.0, 2.0, 1.7]
    for mode in ("nearest", "linear"):
        if g.opset < 9:
            g("Upsample", x, scales=scales, mode=mode)
        elif g.opset < 11:
            g("Upsample" if g.opset == 9 else "Resize", x, scales, mode=mode)
        else:
            g("Resize", x, np.zeros(0, np.float32), scales, mode=mode)
    if g.opset >= 10:
        g("RoiAlign", g.x(1, 1, 4, 4), [[0.5, 0.2, 2.5, 2.9]], [0], output_width=2)


@CASES.add("opset-8-scan", 8)
def batched_scan(g: Builder) -> None:
    body = """step (float[2] sum, float[2] row) => (float[2] next, float[2] seen) {
        next = Add(sum, row)
        seen = Neg(next)
    }"""
    operands = [g.feed([3, 2]), g.x(2, 2), g.x(2, 3, 2)]
    g.many(2, "Scan", *operands, body=parser.parse_graph(body), num_scan_inputs=1)
