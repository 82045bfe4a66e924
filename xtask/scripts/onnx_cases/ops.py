"""The standard ops, by family."""

import itertools

import numpy as np

from .builder import Builder, Family, as_array

CASES = Family()


@CASES.add("op-elementwise")
def elementwise(g: Builder) -> None:
    x, y = g.x(2, 1, 5), g.x(3, 1)
    names = "Abs Atan Ceil Celu Cos Elu Erf Exp Floor Gelu HardSigmoid HardSwish LeakyRelu Mish"
    for op in f"{names} Neg Relu Round Selu Sigmoid Sign Sin Softplus Softsign Tanh".split():
        g(op, x)
    for op in ("Add", "Sub", "Mul", "Div", "Max", "Min", "Mean", "Sum", "LessOrEqual"):
        g(op, x, y)
    g("Pow", g("Abs", x), y)
    g("Where", g("Greater", x, y), x, y)
    g("Clip", x, None, 0.5)
    g("Cast", g("Mul", x, 10.0), to=6)
    whole = g.feed([-7, 7, 5, -5])
    for op in ("Mod", "Div", "BitwiseXor"):
        g(op, whole, [2, -2, 3, -3])


@CASES.add("op-reductions")
def reductions(g: Builder) -> None:
    x = g.x(2, 3, 4)
    for op in ("L1", "L2", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"):
        g(f"Reduce{op}", x, [0, -1], keepdims=len(op) % 2)
    g("ReduceSum", x, noop_with_empty_axes=1)
    g("ArgMax", x, axis=-1)
    g("ArgMin", x, axis=1, keepdims=0, select_last_index=1)
    g("CumSum", x, 1, exclusive=1, reverse=1)
    g.many(2, "TopK", x, [2], axis=1, largest=0)


@CASES.add("op-products")
def products(g: Builder) -> None:
    g("MatMul", g.x(2, 1, 3, 4), g.x(3, 4, 2))
    g("Gemm", g.x(4, 3), g.floats(5, 4), g.floats(5), transA=1, transB=1, alpha=0.5, beta=2.0)
    g("Relu", g("Gemm", g.x(3, 4), g.floats(5, 4), g.floats(5), transB=1))
    g("Einsum", g.x(2, 3, 4), g.x(2, 5, 4), equation="...id,...jd->...ij")


@CASES.add("op-norms", 23)
def norms(g: Builder) -> None:
    x = g.x(2, 4, 3, 2)
    scale, bias = g.floats(4), g.floats(4)
    g("BatchNormalization", x, scale, bias, g.floats(4), np.abs(g.floats(4)))
    g("InstanceNormalization", x, scale, bias)
    g("GroupNormalization", x, scale, bias, num_groups=2)
    g.many(3, "LayerNormalization", x, g.floats(3, 2), g.floats(3, 2), axis=-2)
    g("RMSNormalization", x, g.floats(2))
    g("LRN", x, size=3)
    for op in ("LpNormalization", "Softmax", "LogSoftmax", "Hardmax"):
        g(op, x, axis=1)


@CASES.add("op-convolution")
def convolution(g: Builder) -> None:
    x = g.x(1, 4, 6, 5)
    g("Conv", x, g.floats(6, 2, 3, 2), g.floats(6), group=2, pads=[1, 0, 2, 1], strides=[2, 1])
    g("Conv", x, g.floats(4, 1, 3, 3), group=4, dilations=[2, 1])
    g("Conv", x, g.x(2, 4, 2, 2), auto_pad="SAME_LOWER")
    g("Conv", g.x(2, 3, 9), g.floats(2, 3, 4), strides=[2])
    g("Conv", g.x(1, 2, 3, 4, 3), g.floats(2, 2, 2, 2, 2))
    filters = g.floats(4, 1, 3, 3)
    g("ConvTranspose", x, filters, g.floats(2), group=2, strides=[2, 1], output_padding=[1, 0])
    g("ConvTranspose", x, filters, strides=[2, 2], auto_pad="SAME_UPPER")


@CASES.add("op-pooling")
def pooling(g: Builder) -> None:
    x = g.x(1, 2, 7, 6)
    window = {"kernel_shape": [3, 2], "strides": [2, 2], "pads": [1, 0, 1, 1]}
    for ceil_mode in (0, 1):
        g("MaxPool", x, ceil_mode=ceil_mode, **window)
        g("AveragePool", x, ceil_mode=ceil_mode, **window)
        g("AveragePool", x, ceil_mode=ceil_mode, count_include_pad=1, **window)
    g("LpPool", x, p=3, **window)
    tiles = {"kernel_shape": [2, 2], "strides": [2, 2]}
    g("MaxUnpool", *g.many(2, "MaxPool", g.x(1, 2, 4, 4), **tiles), **tiles)
    for op in ("GlobalAveragePool", "GlobalMaxPool"):
        g(op, x)


@CASES.add("op-resize")
def resize(g: Builder) -> None:
    x = g.x(1, 2, 3, 5)
    transforms = ("half_pixel", "pytorch_half_pixel", "half_pixel_symmetric", "asymmetric")
    for mode, transform in itertools.product(("nearest", "linear", "cubic"), transforms):
        scales = [1.0, 1.0, 1.7, 0.7]
        g("Resize", x, None, scales, mode=mode, coordinate_transformation_mode=transform)
    for rounding in ("round_prefer_ceil", "floor", "ceil"):
        corners = {"coordinate_transformation_mode": "align_corners", "nearest_mode": rounding}
        g("Resize", x, None, None, [1, 2, 5, 3], **corners)
    g("Resize", x, None, None, [2, 2], axes=[2, 3], mode="linear", antialias=1)
    g("Resize", x, None, None, [6, 6], axes=[2, 3], keep_aspect_ratio_policy="not_larger")
    crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 9.0}
    g("Resize", x, [0, 0, 0.2, 0.3, 1, 1, 0.9, 1.4], None, [1, 2, 4, 3], mode="linear", **crop)


@CASES.add("op-feature-pyramid")
def feature_pyramid(g: Builder) -> None:
    fine = g("Relu", g("Conv", g.x(1, 2, 4, 6), g.floats(3, 2, 3, 3), pads=[1] * 4))
    coarse = g("MaxPool", fine, kernel_shape=[2, 2], strides=[2, 2])
    doubled = g("Resize", coarse, None, [1.0, 1.0, 2.0, 2.0])
    matched = g("Resize", coarse, None, None, g("Shape", fine), mode="linear")
    g("Conv", g("Concat", g("Add", fine, doubled), matched, axis=1), g.floats(2, 6, 1, 1))


@CASES.add("op-sampling")
def sampling(g: Builder) -> None:
    x, grid = g.x(1, 2, 4, 5), g.x(1, 2, 3, 2)
    for mode, padding in itertools.product(("linear", "nearest"), ("zeros", "reflection")):
        g("GridSample", x, grid, mode=mode, padding_mode=padding)
    g("GridSample", x, g("AffineGrid", g.x(1, 2, 3), [1, 2, 3, 3]), mode="cubic", align_corners=1)
    g("RoiAlign", x, g.feed([[0.5, 0.2, 3.5, 2.9]]), [0], output_height=2, output_width=2)
    g("Col2Im", g.x(1, 4, 6), [3, 4], [2, 2])
    corners = g.rng.random((1, 12, 2), np.float32)
    boxes = g.feed(np.concatenate([corners, corners + 1], axis=-1))
    g("NonMaxSuppression", boxes, g.x(1, 2, 12), [4], [0.4], [-0.5])


@CASES.add("op-recurrent")
def recurrent(g: Builder) -> None:
    x, lengths = g.x(4, 2, 3), g.feed(np.array([4, 2], np.int32))
    for op, gates in (("RNN", 1), ("GRU", 3), ("LSTM", 4)):
        for direction, count in (("forward", 1), ("bidirectional", 2)):
            shapes = [(5 * gates, 3), (5 * gates, 5), (10 * gates,)]
            operands = [x, *(g.floats(count, *shape, scale=0.5) for shape in shapes)]
            layer = {"hidden_size": 5, "direction": direction}
            g.many(2, op, *operands, lengths if count == 2 else None, g.x(count, 2, 5), **layer)
            if op == "GRU":
                g(op, *operands, linear_before_reset=1, **layer)
            if op == "LSTM":
                g.many(3, op, *operands, None, None, None, g.floats(count, 15), clip=1.0, **layer)


@CASES.add("op-attention", 23)
def attention(g: Builder) -> None:
    q, k, v = g.x(2, 4, 3, 4), g.x(2, 2, 3, 4), g.x(2, 2, 3, 2)
    g("Attention", q, k, v, is_causal=1)
    g("Attention", q, k, v, g.x(3, 3), scale=0.3)
    g.many(3, "Attention", q, k, v, None, g.x(2, 2, 2, 4), g.x(2, 2, 2, 2), softcap=2.0)
    x = g.x(1, 3, 8)
    g("Attention", x, x, x, q_num_heads=2, kv_num_heads=2)
    angles, places = g.floats(6, 2), g.feed([[0, 1, 2], [5, 3, 1]])
    for interleaved in (0, 1):
        g("RotaryEmbedding", q, np.cos(angles), np.sin(angles), places, interleaved=interleaved)


@CASES.add("op-rearranging")
def rearranging(g: Builder) -> None:
    x = g.x(1, 4, 2, 3)
    for mode in ("constant", "reflect", "edge", "wrap"):
        g("Pad", x, [1, 2], None, [3], mode=mode)
    g("Slice", x, [-1, 5], [-9, 0], [1, 3], [-2, -1])
    g.many(3, "Split", g.x(7), num_outputs=3)
    g("Tile", g("Transpose", g("Squeeze", x, [0])), [1, 2, 1])
    g("DepthToSpace", x, blocksize=2, mode="CRD")
    g("Expand", g("Flatten", x, axis=-1), [2, 1, 1])
    g("Trilu", x, 1, upper=0)


@CASES.add("op-indexing")
def indexing(g: Builder) -> None:
    x = g.x(3, 4)
    g("GatherND", x, g.feed([[1], [3], [0]]), batch_dims=1)
    g("ScatterND", x, [[0], [0]], g.x(2, 4), reduction="add")
    g("ScatterElements", x, [[1, 1]], g.x(1, 2), axis=1, reduction="max")
    g("NonZero", g("Relu", x))
    g("OneHot", g.feed([0, 2]), 3, [0.0, 2.0])
    g("Compress", x, [True, False, True], axis=0)
    g.many(4, "Unique", g.feed([3.0, 1.0, 3.0, 2.0]))


@CASES.add("op-signal")
def signal(g: Builder) -> None:
    g("STFT", g.x(1, 20, 1), 4, g("HannWindow", 8))
    g("DFT", g("DFT", g.x(1, 6, 2), None, 1), 5, 1, inverse=1)
    g("MelWeightMatrix", 3, 16, 8000, 100.0, 3000.0)


@CASES.add("op-sequences")
def sequences(g: Builder) -> None:
    rows = g("SplitToSequence", g.x(3, 2), keepdims=0)
    changed = g("SequenceErase", g("SequenceInsert", rows, g.x(2), -1), 0)
    g("ConcatFromSequence", changed, axis=0, new_axis=1)
    g("SequenceLength", changed)
    g("OptionalGetElement", g("Optional", g("SequenceAt", changed, -2)))


@CASES.add("op-roi-pooling")
def roi_pooling(g: Builder) -> None:
    regions = g.feed([[0.0, 1, 2, 9, 12], [1, 0, 0, 3, 3], [1, 10, 4, 30, 30], [0, 5, 5, 2, 2]])
    g("MaxRoiPool", g.x(2, 3, 7, 8), regions, pooled_shape=[2, 3], spatial_scale=0.5)


@CASES.add("op-random-moments")
def random_moments(g: Builder) -> None:
    """The streams differ, so only rounded means and mean squares are compared."""
    # At any other probability, ONNX Runtime's Bernoulli gives the opposite of the standard's.
    like = g("Expand", g.feed([0.5]), [200_000])
    for draws in (
        g("RandomNormal", shape=[200_000], mean=1.0, scale=0.5, seed=1.0),
        g("RandomNormalLike", like, seed=2.0),
        g("RandomUniform", shape=[200_000], low=-1.0, high=2.0, seed=3.0),
        g("RandomUniformLike", like, high=1.5, seed=4.0),
        g("Bernoulli", like, seed=5.0),
        g("Cast", g("Multinomial", g.feed(np.log(as_array([[2.0, 1, 1]]))), sample_size=200_000), to=1),
    ):
        for power in (draws, g("Mul", draws, draws)):
            g("Abs", g("Round", g("Mul", g("ReduceMean", power), 4.0)))
