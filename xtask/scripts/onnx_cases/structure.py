"""Bodies, functions and weights, and the corners that runtimes tend to get wrong."""

import numpy as np
from onnx import numpy_helper, parser

from .builder import Builder, Family, info

CASES = Family()

ADD_STEP = """turn (int64 i, bool go, float[2] sum) => (bool again, float[2] next, float[2] seen) {
    again = Identity(go)
    next = Add(sum, step)
    seen = Mul(next, step)
}"""


@CASES.add("graph-nested-bodies")
def nested_bodies(g: Builder) -> None:
    g.feed(g.floats(2), name="outer")
    body = """turn (int64 i, bool go, float[2] sum) => (bool again, float[2] next) {
        two = Constant<value_int = 2>()
        again = Less(i, two)
        next = If(again) <
            then_branch = grow () => (float[2] y) { y = Add(sum, outer) },
            else_branch = flip () => (float[2] z) { z = Neg(outer)  }
        >
    }"""
    g("Loop", None, g.feed(True), g.x(2), body=parser.parse_graph(body))
    g("Loop", g.feed(2), True, g.x(2), body=parser.parse_graph(body))


@CASES.add("graph-scan")
def scan(g: Builder) -> None:
    g.feed(g.floats(2), name="decay")
    body = """step (float[2] state, float[2] row) => (float[2] next, float[2] seen) {
        kept = Mul(state, decay)
        next = Add(kept, row)
        seen = Tanh(next)
    }"""
    sweeps = {"scan_input_axes": [1], "scan_input_directions": [1], "scan_output_axes": [-1]}
    g.many(2, "Scan", g.x(2), g.x(2, 4), body=parser.parse_graph(body), num_scan_inputs=1, **sweeps)


@CASES.add("graph-functions")
def functions(g: Builder) -> None:
    header = '<domain: "local", opset_import: ["" : 21, "local" : 1]>'
    texts = [
        "Leak <slope: float = 0.5> (x) => (y) { y = LeakyRelu<alpha: float = @slope>(x) }",
        "Twice <by> (x) => (y, z) { y = local.Leak<slope: float = @by>(x) z = local.Leak(y) }",
    ]
    g.functions += [parser.parse_function(f"{header} {text}") for text in texts]
    g.many(2, "local.Twice", g.x(5), by=0.1)
    g("local.Leak", g.x(4))


@CASES.add("graph-external-weights")
def external_weights(g: Builder) -> None:
    g.has_external_data = True
    g("MatMul", g("MatMul", g.x(2, 5), g.floats(5, 7)), g.floats(7, 3))


@CASES.add("graph-inputs-with-defaults")
def inputs_with_defaults(g: Builder) -> None:
    fed, default = g.feed(g.floats(3), name="fed"), g.floats(3)
    g.constant(g.floats(3), "fed")
    g.graph.input.append(info("unfed", default, [3]))
    g("Sub", g("Neg", fed), g("Abs", g.constant(default, "unfed")))


@CASES.add("trap-rank-0")
def rank_0(g: Builder) -> None:
    x, one = g.x(3, 2), g.x()
    g("Gather", x, g.feed(1))
    g("Gather", g("Shape", x), 0)
    g("Mul", one, g.x())
    g("Add", one, [[1.0]])
    g("Relu", g("Mul", one, [2.0]))
    for op in ("Shape", "Size", "ReduceSum", "Transpose"):
        g(op, one)
    g("Unsqueeze", one, [0])
    g("Reshape", g.x(1, 1), np.zeros(0, np.int64))


@CASES.add("trap-empty-concat")
def empty_concat(g: Builder) -> None:
    x, empty = g.x(2, 3), g.x(2, 0)
    g("Concat", empty, x, g.floats(2, 0), axis=1)
    g("Concat", empty, empty, axis=0)
    g("Concat", g("Shape", g.x()), g("Shape", x), axis=0)
    g("Concat", g("Slice", x, [2], [2], [0]), x, axis=0)


@CASES.add("trap-negative-indices")
def negative_indices(g: Builder) -> None:
    x = g.x(3, 4)
    g("Gather", x, g.feed([-1, 0, -4]), axis=-1)
    g("Gather", g("Shape", x), -1)
    g("GatherElements", x, [[-1, -3, 0, 2]])
    g("GatherND", x, [[-1, -2]])
    g("ScatterElements", x, [[-1, -2]], g.x(1, 2), axis=-1)
    g("ScatterND", x, [[-3, -1]], [7.0])
    g("OneHot", g.feed([-1, -3]), 3, [0.0, 1.0])


@CASES.add("trap-vector-times-matrix")
def vector_times_matrix(g: Builder) -> None:
    vector = g.x(3)
    g("MatMul", vector, g.x(2, 3, 4))
    g("MatMul", g.x(4, 3), vector)
    g("MatMul", g.x(2, 4, 3), g.floats(3))
    g("MatMul", vector, vector)
    g("Relu", g("Add", g("MatMul", vector, g.floats(3, 4)), g.floats(4)))
    g("Add", g("MatMul", vector, g.floats(3, 4)), g.floats(1, 4))


@CASES.add("trap-reshape-by-batch")
def reshape_by_batch(g: Builder) -> None:
    x = g.feed(g.floats(3, 2, 4), ["batch", "2 * (length - 1)", 4])
    batch = g("Unsqueeze", g("Gather", g("Shape", x), 0), [0])
    g("Reshape", x, g("Concat", batch, [-1], axis=0))
    g("Reshape", x, g("Concat", [4], batch, [-1], axis=0))
    g("Reshape", x, g("Concat", g("Mul", batch, [2]), [-1, 2], axis=0))


@CASES.add("trap-loop-of-no-trips")
def loop_of_no_trips(g: Builder) -> None:
    g.feed(g.floats(2), name="step")
    start = g.x(2)
    for trips, go in ((0, True), (g.feed(0), None), (5, g.feed(False))):
        g.many(2, "Loop", trips, go, start, body=parser.parse_graph(ADD_STEP))


@CASES.add("trap-constant-loop-reads-input")
def constant_loop_reads_input(g: Builder) -> None:
    g.feed(g.floats(2), name="step")
    g.many(2, "Loop", 3, True, [1.0, 2.0], body=parser.parse_graph(ADD_STEP))


@CASES.add("trap-folding-blows-up")
def folding_blows_up(g: Builder) -> None:
    half = numpy_helper.from_array(np.array([0.5], np.float32))
    table = g("Mul", g("ConstantOfShape", [1024, 512], value=half), g.floats(512))
    g("ReduceMax", g("Gather", table, g.feed([1023, 7])), [1])
