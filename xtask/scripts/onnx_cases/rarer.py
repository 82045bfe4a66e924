"""The ops that real models seldom have. Those that ONNX Runtime lacks go by ONNX's reference."""

from itertools import product

import numpy as np
from onnx import TensorProto, numpy_helper, parser

from .builder import Builder, Family, Name
from .microsoft import MS

CASES = Family()
ML = "ai.onnx.ml."


def words(g: Builder, *texts: str) -> Name:
    return g.feed(np.array(texts, object))


@CASES.add("op-functions")
def functions(g: Builder) -> None:
    x, unit = g.x(3, 4), g.feed(np.tanh(g.floats(7)))
    above_one = g.feed(1 + np.abs(g.floats(7)))
    for op in ("Asinh", "Cosh", "Reciprocal", "Sinh", "Tan"):
        g(op, x)
    for op in ("Acos", "Asin", "Atanh"):
        g(op, unit)
    for op in ("Acosh", "Log", "Sqrt"):
        g(op, above_one)
    g("Shrink", x, lambd=0.4, bias=0.1)
    g("ThresholdedRelu", x, alpha=0.3)
    g("CastLike", g.feed([1.7, -2.7]), g.feed(np.int32(0)))
    edges = g.feed([np.inf, -np.inf, np.nan, 1.0])
    g("IsNaN", edges)
    for negative, positive in product((0, 1), repeat=2):
        g("IsInf", edges, detect_negative=negative, detect_positive=positive)


@CASES.add("op-logic")
def logic(g: Builder) -> None:
    a, b = g.feed([[True], [False]]), g.feed([True, False])
    for op in ("And", "Or", "Xor", "Equal"):
        g(op, a, b)
    g("Not", a)
    for op in ("Equal", "GreaterOrEqual"):
        g(op, g.feed([[1.0], [2.0], [np.nan]]), g.feed([2.0, np.nan]))
    bits = g.feed(g.integers(np.uint8, 2, 5))
    g("BitwiseNot", bits)
    for op in ("BitwiseAnd", "BitwiseOr"):
        g(op, bits, g.feed(g.integers(np.uint8, 5)))
    for direction in ("LEFT", "RIGHT"):
        g("BitShift", bits, g.feed(np.array([0, 1, 3, 5, 7], np.uint8)), direction=direction)


@CASES.add("op-statistics")
def statistics(g: Builder) -> None:
    g("ReduceLogSum", g.feed(np.abs(g.floats(2, 3, 4))), [1], keepdims=0)
    g("Det", g.x(2, 3, 3))
    g("MeanVarianceNormalization", g.x(3, 2, 4, 2))
    g("GlobalLpPool", g.x(2, 3, 4, 5), p=3)
    for op in ("BlackmanWindow", "HammingWindow"):
        for periodic in (0, 1):
            g(op, g.feed(9), periodic=periodic)


@CASES.add("op-losses")
def losses(g: Builder) -> None:
    scores, labels = g.x(3, 4, 2), g.feed([[0, 3], [2, 2], [1, 0]])
    for reduction, weights in product(("none", "sum", "mean"), (None, np.abs(g.floats(4)))):
        for op in ("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"):
            operands = (scores, labels) if weights is None else (scores, labels, weights)
            g(op, *operands, reduction=reduction, ignore_index=2)


@CASES.add("op-rarer-movement")
def rarer_movement(g: Builder) -> None:
    g("EyeLike", g.x(3, 4), k=1)
    g("EyeLike", g.x(4, 3), k=-1, dtype=TensorProto.INT64)
    g("CenterCropPad", g.x(5, 2, 3), [2, 5], axes=[0, 1])
    g("ReverseSequence", g.x(3, 4, 2), g.feed([1, 4, 3]), batch_axis=0, time_axis=1)
    g("ReverseSequence", g.x(4, 3), g.feed([2, 4, 1]))
    g("SpaceToDepth", g.x(1, 2, 4, 6), blocksize=2)


@CASES.add("opset-{}-scatter", 10)
def old_scatter(g: Builder) -> None:
    g("Scatter", g.x(2, 4), g.feed([[1, 3], [0, -2]]), g.x(2, 2), axis=1)


@CASES.add("op-sequence-makers")
def sequence_makers(g: Builder) -> None:
    items = g("SequenceConstruct", g.x(2, 3), g.x(1, 3))
    body = parser.parse_graph("each (float[n,3] a, float[3] b) => (float[n,3] c) { c = Add(a, b) }")
    g("ConcatFromSequence", g("SequenceMap", items, g.x(3), body=body), axis=0)
    g("SequenceLength", g("SequenceInsert", g("SequenceEmpty"), g.x(2)))
    g("OptionalHasElement", g("Optional", g.x(2)))
    g("OptionalHasElement", None)


@CASES.add("op-text")
def text(g: Builder) -> None:
    lines = words(g, "The quick  fox", "", "a,b,,c", "the")
    g("RegexFullMatch", lines, pattern="[Tt]he.*")
    g("StringConcat", lines, words(g, "!"))
    g.many(2, "StringSplit", lines)
    g.many(2, "StringSplit", lines, delimiter=",", maxsplit=2)
    tokens = words(g, "Monday", "the", "The", "rain")
    g("StringNormalizer", tokens, stopwords=["the"], case_change_action="UPPER", locale="C")
    g("StringNormalizer", tokens, stopwords=["the"], is_case_sensitive=1, locale="C")


@CASES.add("op-classical")
def classical(g: Builder) -> None:
    g.versions["ai.onnx.ml"] = 5
    x = g.x(12, 3)
    g(ML + "ArrayFeatureExtractor", x, g.feed([2, 0]))
    g(ML + "Binarizer", x, threshold=0.2)
    for aggregate in range(4):
        g(
            ML + "TreeEnsemble", x, n_targets=2, aggregate_function=aggregate, tree_roots=[0, 2],
            nodes_featureids=[0, 1, 2], nodes_splits=numpy_helper.from_array(g.floats(3) / 2),
            nodes_modes=numpy_helper.from_array(np.array([0, 3, 1], np.uint8)),
            nodes_truenodeids=[1, 0, 3], nodes_trueleafs=[0, 1, 1],
            nodes_falsenodeids=[2, 1, 4], nodes_falseleafs=[1, 1, 1],
            leaf_targetids=[0, 1, 0, 0, 1], leaf_weights=numpy_helper.from_array(g.floats(5)),
        )  # fmt: skip


@CASES.add("microsoft-quantised-where")
def quantised_where(g: Builder) -> None:
    a, b = ((g.feed(g.integers(np.uint8, 2, 4)), scale, np.uint8(120)) for scale in (0.013, 0.021))
    g(MS + "QLinearWhere", g.feed(g.floats(2, 4) > 0), *a, *b, 0.0217, np.uint8(131))


@CASES.add("microsoft-forerunners")
def forerunners(g: Builder) -> None:
    """The standard took these over later."""
    g(MS + "GridSample", g.x(1, 2, 3, 4), g.x(1, 2, 5, 2), padding_mode="border", align_corners=1)
    g(MS + "QuantizeLinear", g.x(2, 3), 0.013, np.int8(-3))
    g(MS + "DequantizeLinear", g.feed(g.integers(np.uint8, 2, 3)), g.floats(3), np.array([1, 2, 3], np.uint8))


@CASES.add("op-deformable-convolution", 22)
def deformable_convolution(g: Builder) -> None:
    g.uses_reference = True
    x, weights = g.x(1, 4, 5, 5), g.floats(2, 2, 2, 2)
    g("DeformConv", x, weights, g.x(1, 8, 4, 4), group=2)
    mask = g.feed(np.abs(g.floats(1, 8, 3, 3)))
    window = {"pads": [1, 1, 1, 1], "strides": [2, 2], "offset_group": 2, "group": 2}
    g("DeformConv", x, weights, g.x(1, 16, 3, 3), g.floats(2), mask, **window)


@CASES.add("op-newest", 29)
def newest(g: Builder) -> None:
    g.uses_reference = True
    x, y = g.x(3, 4), g.x(3, 4)
    g("Expm1", x)
    g("Log1p", g.feed(np.abs(g.floats(5))))
    g("Swish", x, alpha=1.5)
    g("SwiGLU", x, y, alpha=0.7)
    for approximate in ("none", "tanh"):
        g("GeGLU", x, y, approximate=approximate)
    for exclusive, reverse in product((0, 1), repeat=2):
        g("CumProd", x, np.int32(1), exclusive=exclusive, reverse=reverse)
    g("LogCumSumExp", x, axis=0)
    g("BitCast", x, to=TensorProto.INT32)
    for mode, starts in (("linear", [0, 2]), ("circular", [3, 1])):
        g("TensorScatter", g.x(2, 2, 4, 3), g.x(2, 2, 2, 3), g.feed(starts), mode=mode)


@CASES.add("op-fixed-size-state", 29)
def fixed_size_state(g: Builder) -> None:
    g.uses_reference = True
    x, weights = g.x(2, 3, 5), g.floats(3, 1, 4)
    g.many(2, "CausalConvWithState", x, weights)
    g.many(2, "CausalConvWithState", x, weights, g.floats(3), g.x(2, 3, 3), activation="silu")
    q, k, v = g.x(2, 3, 16), g.feed(g.floats(2, 3, 8) / 2), g.x(2, 3, 8)
    decay, beta = g.feed(-np.abs(g.floats(2, 3, 8))), g.feed(np.abs(g.floats(2, 3, 2)) / 2)
    rules = {"linear": (), "gated": (decay,), "delta": (None, beta), "gated_delta": (decay, beta)}
    for rule, gates in rules.items():
        heads = {"q_num_heads": 4, "kv_num_heads": 2, "update_rule": rule}
        g.many(2, "LinearAttention", q, k, v, g.x(2, 2, 4, 4), *gates, **heads)
