"""The built-in ops, on plain numbers."""

from itertools import product
from typing import Any

import numpy as np

from .builder import RELU, RELU6, RELU_N1_TO_1, SAME, SIGN_BIT, VALID, Graph, table, type_of
from .case import Cases

CASES = Cases("op")
F32, I32, I64 = map(type_of, (np.float32, np.int32, np.int64))


def window(kind: str, padding: int, stride: tuple[int, int] = (1, 1), **more: Any) -> Any:
    return table(f"{kind}Options", padding=padding, strideH=stride[0], strideW=stride[1], **more)


@CASES.add()
def functions(g: Graph) -> None:
    x, positive = g.input(3 * g.floats(3, 7)), g.input(np.abs(g.floats(5)) + 0.1)
    names = "ABS CEIL COS ELU EXP FLOOR HARD_SWISH LOGISTIC NEG RELU RELU6 RELU_0_TO_1"
    for name in f"{names} RELU_N1_TO_1 SIGN SIN SQUARE TANH ZEROS_LIKE".split():
        g.op(name, x)
    for name in ("LOG", "RSQRT", "SQRT"):
        g.op(name, positive)
    g.op("ROUND", g.input(np.arange(-3, 3, 0.25, dtype=np.float32)))
    g.op("LEAKY_RELU", x, options=table("LeakyReluOptions", alpha=1.5))
    for approximate in (False, True):
        g.op("GELU", x, options=table("GeluOptions", approximate=approximate))
    for dtype in (np.int32, np.bool_, np.float16, np.complex64):
        g.op("CAST", x, dtype=dtype)
    z = g.input((g.floats(4) + 1j * g.floats(4)).astype(np.complex64))
    for name in ("COMPLEX_ABS", "IMAG", "REAL"):
        g.op(name, z, dtype=np.float32)
    g.op("FAKE_QUANT", x, options=table("FakeQuantOptions", min=-2.1, max=3.0, numBits=5))


@CASES.add()
def arithmetic(g: Graph) -> None:
    floats = g.input(4 * g.floats(2, 3, 4)), g.input(g.floats(3, 1))
    ints = g.input(g.ints(-20, 20, 2, 3, 4)), g.input(np.array([[3], [-4], [1]], np.int32))
    for a, b in (floats, ints):
        for name, fused in product(("Add", "Sub", "Mul", "Div"), (0, RELU, RELU_N1_TO_1, RELU6)):
            g.op(name.upper(), a, b, options=table(f"{name}Options", fusedActivationFunction=fused))
        for name in "FLOOR_DIV FLOOR_MOD MAXIMUM MINIMUM SQUARED_DIFFERENCE".split():
            g.op(name, a, b)
        for name in "EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL NOT_EQUAL".split():
            g.op(name, a, b, dtype=np.bool_)
        g.op("ADD_N", a, a, a)
        g.op("POW", a, 3.0 if a.type == F32 else 3)
    g.op("ATAN2", floats[0], g.floats(2, 3, 4))
    g.op("PRELU", floats[0], g.floats(1, 4))
    g.op("BITWISE_XOR", *ints)
    g.op("RIGHT_SHIFT", ints[0], [0, 2, 31, 40])
    p, q = (g.input(g.ints(0, 1, *shape, dtype=np.bool_)) for shape in ((2, 3, 4), (4,)))
    g.op("LOGICAL_AND", p, q)
    g.op("LOGICAL_OR", p, q)
    g.op("LOGICAL_NOT", p)
    for condition in (p, np.array([True, False]), np.array(False)):
        g.op("SELECT", condition, floats[0], g.floats(2, 3, 4), dtype=np.float32)
    g.op("SELECT_V2", q, *floats, dtype=np.float32)


@CASES.add()
def reductions(g: Graph) -> None:
    x, whole = g.input(g.floats(2, 3, 4)), g.input(g.ints(-5, 5, 2, 3, 4))
    truths = g.input(g.ints(0, 1, 2, 3, 4, dtype=np.bool_))
    for axes, keeps in (([1], False), ([0, -1], True), ([2, -1, 2], False), ([], False)):
        options = table("ReducerOptions", keepDims=keeps)
        listed = np.array(axes, np.int32)
        for name, data in product("MEAN REDUCE_MAX REDUCE_MIN REDUCE_PROD SUM".split(), (x, whole)):
            g.op(name, data, listed, options=options)
        for name in ("REDUCE_ALL", "REDUCE_ANY"):
            g.op(name, truths, listed, options=options)
    g.op("ARG_MAX", whole, -1, dtype=np.int64, options=table("ArgMaxOptions", outputType=I64))
    g.op("ARG_MIN", whole, [1], dtype=np.int32, options=table("ArgMinOptions", outputType=I32))
    for exclusive, reverse in product((False, True), repeat=2):
        g.op("CUMSUM", x, 1, options=table("CumsumOptions", exclusive=exclusive, reverse=reverse))
    g.ops("TOPK_V2", [whole, 3], [I32, I32])
    repeats = g.input(g.ints(0, 4, 9))
    g.ops("UNIQUE", [repeats], [I32, I64], table("UniqueOptions", idxOutType=I64))
    edges = table("BucketizeOptions", boundaries=[-2.0, 0.0, 3.0])
    g.op("BUCKETIZE", whole, options=edges)
    rows = g.input(g.floats(5, 3))
    g.op("SEGMENT_SUM", rows, [0, 0, 1, 2, 2])
    for fold in ("MAX", "MIN", "PROD", "SUM"):
        g.op(f"UNSORTED_SEGMENT_{fold}", rows, [3, 0, -1, 3, 1], 5)


@CASES.add()
def shapes(g: Graph) -> None:
    x, images = g.input(g.floats(2, 1, 3, 4)), g.input(g.floats(1, 4, 6, 4))
    g.op("SHAPE", x, dtype=np.int64, options=table("ShapeOptions", outType=I64))
    g.op("RANK", x, dtype=np.int32)
    g.op("RESHAPE", x, [4, -1])
    g.op("RESHAPE", x, options=table("ReshapeOptions", newShape=[-1, 6]))
    g.op("RESHAPE", g.input(g.floats(1, 1)), options=table("ReshapeOptions", newShape=[0]))
    for axes in ([], [-3]):
        g.op("SQUEEZE", x, options=table("SqueezeOptions", squeezeDims=axes))
    g.op("EXPAND_DIMS", x, -1)
    g.op("TRANSPOSE", x, [3, 0, 2, 1])
    g.op("TRANSPOSE", x, [-1, 0, -2, 1])
    g.op("BROADCAST_TO", x, [2, 2, 5, 3, 4])
    g.op("BROADCAST_ARGS", g.input(np.array([3, 1], np.int32)), [2, 1, 5])
    g.op("FILL", [2, 3], g.input(g.floats()))
    g.op("RANGE", g.input(np.array(0.3, np.float32)), 2.0, 0.1)
    g.op("RANGE", g.input(np.array(9, np.int32)), 0, -2)
    g.op("TILE", x, [1, 2, 1, 2])
    g.op("BITCAST", x, dtype=np.int16)
    g.op("CONCATENATION", x, g.floats(2, 1, 2, 4), options=table("ConcatenationOptions", axis=-2))
    g.op("PACK", x, x, options=table("PackOptions", valuesCount=2, axis=-1))
    g.ops("UNPACK", [x], [F32] * 3, table("UnpackOptions", num=3, axis=2))
    g.ops("SPLIT", [-1, x], [F32] * 2, table("SplitOptions", numSplits=2))
    g.ops("SPLIT_V", [x, [1, -1], 3], [F32] * 2, table("SplitVOptions", numSplits=2))
    g.op("SLICE", x, [1, 0, 0, 1], [1, -1, 2, -1])
    for masks in ({}, {"beginMask": 4, "shrinkAxisMask": 1}, {"newAxisMask": 1, "ellipsisMask": 2}):
        options = table("StridedSliceOptions", **masks)
        g.op("STRIDED_SLICE", x, [1, 0, -1], [2, 9, 0], [1, 1, -1], options=options)
    by_length = table("StridedSliceOptions", offset=True)
    g.op("STRIDED_SLICE", x, [1, 0, 1, 1], [1, 1, 2, 2], [1, 1, 1, 1], options=by_length)
    pads = [[0, 0], [1, 2], [2, 0], [0, 1]]
    g.op("PAD", images, pads)
    g.op("PADV2", images, pads, [1.5])
    for mode in (0, 1):
        g.op("MIRROR_PAD", images, pads, options=table("MirrorPadOptions", mode=mode))
    g.op("REVERSE_V2", x, [2, 3])
    g.op("REVERSE_SEQUENCE", x, [3, 2], options=table("ReverseSequenceOptions", seqDim=3))
    g.op("SPACE_TO_DEPTH", images, options=table("SpaceToDepthOptions", blockSize=2))
    g.op("DEPTH_TO_SPACE", images, options=table("DepthToSpaceOptions", blockSize=2))
    g.op("SPACE_TO_BATCH_ND", images, [2, 3], [[1, 1], [0, 3]])
    g.op("BATCH_TO_SPACE_ND", g.input(g.floats(4, 2, 3, 1)), [2, 2], [[0, 1], [1, 0]])


@CASES.add()
def indexing(g: Graph) -> None:
    x, picks = g.input(g.floats(2, 5, 3)), g.input(g.ints(0, 2, 2, 4))
    for axis, batch in ((1, 0), (-1, 0), (2, 1)):
        g.op("GATHER", x, picks, options=table("GatherOptions", axis=axis, batchDims=batch))
    words = np.array([b"one", b"", b"three"])
    g.op("GATHER", words, picks, dtype=object, options=table("GatherOptions"))
    g.op("GATHER_ND", x, [[1, 4], [0, 2]])
    g.op("EMBEDDING_LOOKUP", g.input(g.ints(0, 5, 4)), g.floats(6, 3), dtype=np.float32)
    g.op("ONE_HOT", picks, 2, 5.0, -1.0, dtype=np.float32, options=table("OneHotOptions", axis=1))
    g.op("SCATTER_ND", [[3], [0], [3]], g.input(g.floats(3, 2)), [4, 2])
    g.op("SPARSE_TO_DENSE", [[1, 2], [0, 1]], [2, 3], g.input(g.floats(2)), 7.0)
    for truths in (g.ints(0, 1, 3, 4, dtype=np.bool_), g.ints(-1, 1, 5, dtype=np.float32)):
        g.op("WHERE", g.input(truths), dtype=np.int64)
    g.op("MATRIX_DIAG", x)
    g.op("MATRIX_SET_DIAG", x, g.floats(2, 3))
    for starts in ([1, 2, 0], [-3, 9, 2]):
        g.op("DYNAMIC_UPDATE_SLICE", x, g.floats(1, 2, 2), g.input(np.array(starts, np.int32)))


@CASES.add()
def layers(g: Graph) -> None:
    x = g.input(g.floats(2, 3, 8))
    for keeps, fused, bias in ((False, RELU, g.floats(5)), (True, 0, None)):
        options = table("FullyConnectedOptions", keepNumDims=keeps, fusedActivationFunction=fused)
        g.op("FULLY_CONNECTED", x, g.floats(5, 8), bias, options=options)
    g.op("FULLY_CONNECTED", x, g.floats(5, 12), None, options=table("FullyConnectedOptions"))
    fed = g.input(g.floats(4, 6))
    g.table.tensors[fed.index].shapeSignature = [4, -1]
    g.op("FULLY_CONNECTED", x, fed, None, options=table("FullyConnectedOptions"))
    square = g.input(g.floats(2, 1, 4, 4))
    for left, right in product((False, True), repeat=2):
        options = table("BatchMatMulOptions", adjX=left, adjY=right)
        g.op("BATCH_MATMUL", square, g.floats(3, 4, 4), options=options)
    g.op("SOFTMAX", x, options=table("SoftmaxOptions", beta=1.0))
    g.op("SOFTMAX", x, options=table("SoftmaxOptions", beta=0.4))
    g.op("LOG_SOFTMAX", x)
    rows = g.floats(3, 4) * np.array([[1], [0], [1e-8]], np.float32)
    g.op("L2_NORMALIZATION", g.input(rows), options=table("L2NormOptions"))
    options = table("LocalResponseNormalizationOptions", radius=2, bias=1.5, alpha=0.3, beta=0.7)
    g.op("LOCAL_RESPONSE_NORMALIZATION", g.input(g.floats(1, 2, 2, 7)), options=options)
    g.op("RFFT2D", x, [4, 8], dtype=np.complex64)


@CASES.add(atol=1e-4)
def windows(g: Graph) -> None:
    x, volumes = g.input(g.floats(2, 7, 6, 4)), g.input(g.floats(1, 4, 5, 4, 2))
    for padding, stride, fused in ((SAME, (2, 1), RELU6), (VALID, (1, 2), RELU_N1_TO_1)):
        common: dict[str, Any] = {"padding": padding, "stride": stride}
        common |= {"fusedActivationFunction": fused}
        for inputs in (4, 2):
            options = window("Conv2D", **common)
            g.op("CONV_2D", x, g.floats(6, 3, 2, inputs), g.floats(6), options=options)
        for times in (1, 2):
            options = window("DepthwiseConv2D", depthMultiplier=times, **common)
            weights = g.floats(1, 2, 3, 4 * times), g.floats(4 * times)
            g.op("DEPTHWISE_CONV_2D", x, *weights, options=options)
        for kind in ("AVERAGE", "L2", "MAX"):
            options = window("Pool2D", filterHeight=3, filterWidth=2, **common)
            g.op(f"{kind}_POOL_2D", x, options=options)
        options = window("Conv3D", strideD=2, **common)
        g.op("CONV_3D", volumes, g.floats(2, 3, 2, 2, 3), g.floats(3), options=options)
    g.op(
        "CONV_2D",
        x,
        g.floats(3, 3, 2, 4),
        g.floats(3),
        options=window("Conv2D", SAME, dilationHFactor=2),
    )
    options = window("TransposeConv", SAME, (2, 2), fusedActivationFunction=RELU)
    g.op("TRANSPOSE_CONV", [2, 13, 12, 3], g.floats(3, 3, 2, 4), x, g.floats(3), options=options)
    options = window("TransposeConv", VALID, (2, 1))
    g.op("TRANSPOSE_CONV", [2, 15, 7, 3], g.floats(3, 3, 2, 4), x, options=options)
    options = window("Conv3D", SAME, (1, 2), strideD=2)
    taps = g.floats(2, 3, 2, 3, 2)
    g.op("CONV_3D_TRANSPOSE", [1, 8, 5, 8, 3], taps, volumes, g.floats(3), options=options)


@CASES.add()
def images(g: Graph) -> None:
    x = g.input(g.floats(1, 4, 5, 2))
    kinds = {
        "RESIZE_BILINEAR": "ResizeBilinear",
        "RESIZE_NEAREST_NEIGHBOR": "ResizeNearestNeighbor",
    }
    ways: tuple[dict[str, bool], ...] = ({}, {"alignCorners": True}, {"halfPixelCenters": True})
    for (name, kind), way, size in product(kinds.items(), ways, ([7, 10], [3, 2])):
        g.op(name, x, size, options=table(f"{kind}Options", **way))
    corners = g.floats(8, 2)
    boxes, scores = g.input(np.hstack([corners, corners + 2])), g.input(np.abs(g.floats(8)))
    g.ops("NON_MAX_SUPPRESSION_V4", [boxes, scores, 8, 0.3, 0.1], [I32, I32])
    g.ops("NON_MAX_SUPPRESSION_V5", [boxes, scores, 8, 0.9, 0.1, 0.5], [I32, F32, I32])


@CASES.add()
def chance(g: Graph) -> None:
    shape = g.input(np.array([2, 5], np.int32))
    options = table("RandomOptions", seed=3, seed2=4)
    for name in ("RANDOM_STANDARD_NORMAL", "RANDOM_UNIFORM"):
        g.op(name, shape, dtype=np.float32, options=options)
    g.op("MULTINOMIAL", g.input(g.floats(2, 4)), 6, dtype=np.int64, options=options)


@CASES.add(error=["TFLite_Detection_PostProcess", "FlexErf", "LSH_PROJECTION"])
def unknown_ops(g: Graph) -> None:
    x = g.input(g.floats(3))
    for name in ("TFLite_Detection_PostProcess", "FlexErf", "LSH_PROJECTION"):
        g.op(name, x)


@CASES.add(error=["SIGN_BIT", "SHUFFLED4x16INT8", "unknown option", "FLOAT8_E5M2"])
def unknown_options(g: Graph) -> None:
    x = g.input(g.floats(4, 16))
    g.op("ADD", x, x, options=table("AddOptions", fusedActivationFunction=SIGN_BIT))
    g.op("FULLY_CONNECTED", x, x, None, options=table("FullyConnectedOptions", weightsFormat=1))
    g.op("EXP", x, options=table("LeakyReluOptions", alpha=0.5))
    g.op("MUL", x, g.stored(bytes(16), 22, [16]))
