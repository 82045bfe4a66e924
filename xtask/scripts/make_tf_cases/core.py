"""What a frozen CNN or MLP needs."""

from functools import partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from tensorflow.core.framework.tensor_pb2 import TensorProto
from tensorflow.python.framework import op_def_registry

from .build import EXACT, INF, NAN, SUMS, Builder, Draw, Fetches, Frozen, Suite, op, v1

suite = Suite("core")


def nhwc(h: int, w: int) -> list[int]:
    return [1, h, w, 1]


def conv(g: Builder, k: list[int], stride: list[int], padding: str, **attrs: Any) -> tf.Tensor:
    x = g.image(g.pick(1, 3, 5))
    kernel = g.w([*k, x.shape[3], g.pick(2, 3, 7)])
    return op.Conv2D(x, kernel, nhwc(*stride), padding, **attrs)


def depthwise(g: Builder, multiplier: int, stride: int, padding: str, **attrs: Any) -> tf.Tensor:
    x = g.image(g.pick(3, 5, 9))
    kernel = g.w([*g.shape(2, 2, 3), x.shape[3], multiplier])
    return op.DepthwiseConv2dNative(x, kernel, nhwc(stride, stride), padding, **attrs)


def batch_norm(g: Builder, name: str, layout: str = "NHWC", **attrs: Any) -> tf.Tensor:
    x = g.f(g.shape(4))
    c = [x.shape[layout.index("C")]]
    stats = g.u(c, 0.5, 1.5), g.f(c), g.f(c), g.u(c, 0.01, 2)
    return getattr(op, name)(x, *stats, data_format=layout, is_training=False, **attrs)[0]


def pools(g: Builder, name: str) -> Fetches:
    windows = [([2, 2], [2, 2]), ([3, 3], [2, 2]), (g.shape(2, 2, 4), g.shape(2, 1, 3))]
    x = g.image()
    return [
        getattr(op, name)(x, nhwc(*k), nhwc(*stride), padding)
        for k, stride in windows
        for padding in ("SAME", "VALID")
    ]


def broadcasts(g: Builder, *names: str) -> Fetches:
    a, b, c = g.shape(3)
    shapes = [[a, b, c], [c], [], [a, 1, c], [1, b, 1], [0, 1, c]]
    x = [g.feed(g.uniform(s, 0.25, 3) * g.pick(1, -1)) for s in shapes]
    pairs = [(x[0], g.u(shapes[0], 0.5, 2)), (x[0], x[1]), (x[2], x[0]), (x[3], x[4]), (x[5], x[4])]
    return [getattr(op, name)(*pair) for name in names for pair in pairs]


suite.table({
    "matmul-shapes": lambda g: [
        op.MatMul(g.f([m, k]), g.w([k, n]))
        for m, k, n in ([1, *g.shape(2, 9, 40)], [g.dim(), 1, g.dim()], [*g.shape(2, 9, 40), 1],
                        [0, 3, g.dim()], [g.dim(), 0, 3], g.shape(3, 33, 70))
    ],
    "conv2d-same": lambda g: [
        conv(g, k, s, "SAME")
        for k, s in (([3, 3], [1, 1]), ([3, 3], [2, 2]), ([2, 4], [1, 1]),
                     (g.shape(2, 2, 5), g.shape(2, 1, 3)))
    ],
    "conv2d-valid": lambda g: [
        conv(g, k, s, "VALID")
        for k, s in (([3, 3], [1, 1]), ([5, 5], [2, 2]), (g.shape(2, 1, 4), g.shape(2, 1, 3)))
    ],
    "conv2d-explicit": lambda g: [
        conv(g, g.shape(2, 3, 4), g.shape(2, 1, 2), "EXPLICIT",
             explicit_paddings=[0, 0, *g.shape(4, 0, 2), 0, 0])
        for _ in range(3)
    ],
    "conv2d-dilated": lambda g: [
        conv(g, g.shape(2, 2, 3), [1, 1], padding, dilations=nhwc(*rate))
        for padding in ("SAME", "VALID") for rate in ([2, 2], [g.dim(1, 2), 3])
    ],
    "conv2d-pointwise": lambda g: [conv(g, [1, 1], [s, s], "SAME") for s in (1, 2, 3)],
    "conv2d-wide": lambda g: op.Conv2D(
        g.image(c := g.pick(17, 19, 33)), g.f([3, 3, c, g.pick(17, 23, 35)], 0.08),
        nhwc(1, 1), "SAME"),
    "depthwise": lambda g: [depthwise(g, 1, s, p) for s in (1, 2) for p in ("SAME", "VALID")],
    "depthwise-multiplier": lambda g: [
        depthwise(g, g.dim(2, 3), g.dim(1, 2), "SAME"),
        depthwise(g, 2, 1, "EXPLICIT", explicit_paddings=[0, 0, *g.shape(4, 0, 1), 0, 0]),
    ],
}, **SUMS)

suite.table({
    "matmul-dtypes": lambda g: [
        op.MatMul(g.i([g.dim(), k := g.dim()], dtype=np.int32), g.i([k, 3], dtype=np.int32)),
        op.MatMul(g.i([g.dim(), k], dtype=np.int64), g.i([k, 2], dtype=np.int64)),
        op.MatMul(g.f([g.dim(), k], dtype=np.float64), g.f([k, 4], dtype=np.float64)),
    ],
    "bias-add": lambda g: [
        *(op.BiasAdd(x := g.f(g.shape(rank)), g.f([x.shape[-1]])) for rank in (2, 3, 4)),
        op.BiasAdd(x := g.f(g.shape(4)), g.f([x.shape[1]]), data_format="NCHW"),
    ],
    "fused-batch-norm": lambda g: [
        batch_norm(g, "FusedBatchNorm"),
        batch_norm(g, "FusedBatchNorm", epsilon=g.real(0.01, 0.2)),
    ],
    "fused-batch-norm-v3": lambda g: [
        batch_norm(g, "FusedBatchNormV3", layout, epsilon=g.real(0.001, 0.1))
        for layout in ("NHWC", "NCHW")
    ],
    "max-pool": partial(pools, name="MaxPool"),
    "avg-pool": partial(pools, name="AvgPool"),
    "relu": lambda g: [
        f(x) for x in (g.f(g.shape(3), 5), g.i([g.dim(9, 20)]), g.feed([-INF, 0.0, 6.0, 7.5, INF]))
        for f in (op.Relu, op.Relu6)
    ],
    "sigmoid-tanh": lambda g: [
        f(x) for x in (g.f(g.shape(3), 1.5), g.feed([-INF, -200, -20, 0, 1e-3, 20, 200, INF, NAN]))
        for f in (op.Sigmoid, op.Tanh)
    ],
    "softmax": lambda g: [
        op.Softmax(g.f([g.dim(), g.dim(5, 37)])), op.Softmax(g.f(g.shape(4))),
        op.Softmax(g.f([g.dim()])), op.Softmax(g.u(g.shape(2), 200, 203)),
        op.Softmax(g.feed([[0.5, -INF, 1.5], [-1e9, 0.25, 1.0]])),
    ],
    "add-sub": lambda g: broadcasts(g, "Add", "AddV2", "Sub"),
    "mul-realdiv": lambda g: [
        broadcasts(g, "Mul", "RealDiv"),
        op.RealDiv(g.feed([1.0, -1.0, 0.0, INF, 3.0]), g.feed([0.0, 0.0, 0.0, INF, INF])),
    ],
    "rsqrt": lambda g: [op.Rsqrt(g.u(g.shape(3), 0.01, 9)), op.Rsqrt(g.feed([0.0, -1, INF, 4]))],
    "mean": lambda g: [
        op.Mean(x, axes, keep_dims=keep)
        for x in [g.f(g.shape(4))]
        for axes in ([1, 2], g.axis(4), [0, -1], [0, 1, 2, 3], tf.constant([], tf.int32))
        for keep in (False, True)
    ],
})

suite.table({
    "placeholder-identity": lambda g: [
        *(op.Identity(g.full_range(g.shape(g.dim(1, 3)), t))
          for t in (np.int8, np.uint8, np.int16, np.int32, np.int64)),
        op.Identity(g.b([g.dim()])), op.Identity(g.f([])), op.Identity(g.f([0, g.dim()])),
        op.Identity(g.feed(g.normal(g.shape(3), dtype=np.float64), shape=None)),
        g.f(g.shape(2)),
    ],
    "pad": lambda g: [
        op.Pad(g.image(lo=3, hi=5), [[0, 0], g.shape(2, 0, 2), g.shape(2, 1, 3), [0, 0]]),
        op.Pad(g.i(g.shape(2)), g.feed(g.ints([2, 2], 0, 2, np.int64))),
    ],
    "reshape": lambda g: [
        op.Reshape(x := g.f(s := g.shape(3)), [-1]), op.Reshape(x, [s[2], -1, s[0]]),
        op.Reshape(x, g.feed([s[0] * s[1], 1, s[2]], np.int64)),
        op.Reshape(g.f([1, 1]), tf.constant([], tf.int32)), op.Reshape(g.f([0, 6]), [-1, 2, 3]),
    ],
    "squeeze": lambda g: [
        op.Squeeze(x, axes) for x in [g.f([g.dim(), 1, 1, g.dim(), 1])]
        for axes in ([], [1, 2], [-1], [g.pick(1, 2, -3)])
    ],
    "concat": lambda g: [
        *(op.ConcatV2([g.f([*s[:a], n, *s[a:]]) for n in (g.dim(), 0, 1, g.dim())], a - 3 * (a % 2))
          for s in [g.shape(2)] for a in range(3)),
        op.ConcatV2([g.i([g.dim()]), g.i([g.dim()])], -1),
    ],
    "shape-pack": lambda g: [
        op.Shape(x := g.f(g.shape(4))), op.Shape(x, out_type=tf.int64), op.Shape(g.f([])),
        op.Reshape(x, op.Pack([op.Shape(x)[0], -1])),
        *(op.Pack(parts, axis=a) for s in [g.shape(2)] for parts in [[g.f(s) for _ in range(3)]]
          for a in (0, 1, -1)),
    ],
    "strided-slice": lambda g: [
        (x := g.f(g.shape(3, 4, 7)))[g.dim(0, 3)], x[:, -1, :], x[1:g.dim(3, 4), :, :-g.dim(1, 2)],
        x[::2, 1::g.dim(2, 3)], x[..., g.dim(0, 3)],
    ],
    "transpose": lambda g: [
        *(op.Transpose(g.f(g.shape(rank)), g.perm(rank)) for rank in (3, 4, 5)),
        op.Transpose(g.f(g.shape(2, 17, 40)), [1, 0]), op.Transpose(g.f(g.shape(4)), [0, 3, 1, 2]),
        op.Transpose(g.i(g.shape(3)), g.feed([2, 0, 1], np.int64)),
    ],
    "cast": lambda g: [
        op.Cast(x := g.f(g.shape(2, 3, 6), 20), tf.int32), op.Cast(x, tf.int64),
        op.Cast(x, tf.float64), op.Cast(g.u([9], 0, 255), tf.uint8),
        op.Cast(g.full_range(g.shape(2), np.uint8), tf.float32),
        op.Cast(g.b([7]), tf.float32), op.Cast(g.feed([0.0, -0.0, 0.25, -3.0]), tf.bool),
        op.Cast(g.f([5], dtype=np.float64), tf.float32), op.Cast(g.i([6]), tf.float32),
    ],
}, **EXACT)


@suite.case(**SUMS)
def matmul_transposes(g: Builder) -> Fetches:
    m, k, n = g.shape(3, 3, 13)
    return [
        op.MatMul(g.f([k, m] if ta else [m, k]), g.f([n, k] if tb else [k, n]), ta, tb)
        for ta in (False, True)
        for tb in (False, True)
    ]


@suite.case(**SUMS)
def batch_matmul(g: Builder) -> Fetches:
    a, b, m, k, n = g.shape(5)
    return [
        op.BatchMatMulV2(g.f([a, m, k]), g.f([a, k, n])),
        op.BatchMatMulV2(g.f([a, b, m, k]), g.f([a, b, n, k]), adj_y=True),
        op.BatchMatMulV2(g.f([a, 1, k, m]), g.f([b, k, n]), adj_x=True),
        op.BatchMatMulV2(g.f([a, m, k]), g.w([k, n])),
    ]


@suite.case(**EXACT)
def const_encodings(g: Builder) -> Fetches:
    """A short value list repeats its last entry, and an empty one means zeros."""

    def const(dtype: tf.DType, shape: list[int], **values: Any) -> tf.Tensor:
        proto = TensorProto(
            dtype=dtype.as_datatype_enum, tensor_shape=tf.TensorShape(shape).as_proto(), **values
        )
        return op.Const(proto, dtype)

    n = g.dim(4, 7)
    return [
        const(tf.float32, [n, 2], tensor_content=g.normal([n, 2]).tobytes()),
        const(tf.float32, [n], float_val=g.normal([n]).tolist()),
        const(tf.float32, [2, n], float_val=[g.real(1, 2)]),
        const(tf.float32, [n, 2], float_val=g.normal([3]).tolist()),
        const(tf.float32, [n]),
        const(tf.float32, [0, n]),
        const(tf.float64, [], double_val=[g.real(1, 2)]),
        const(tf.int32, [n], int_val=[-g.dim(), 2**31 - 1]),
        const(tf.int8, [n], int_val=g.ints([n], -128, 127).tolist()),
        const(tf.uint8, [n], tensor_content=g.ints([n], 0, 255, np.uint8).tobytes()),
        const(tf.int64, [n], int64_val=[-(2**62) - g.dim(), g.dim()]),
        const(tf.bool, [n], bool_val=[True, False, True]),
    ]


@suite.case()
def feed_overrides_nodes(g: Builder) -> Fetches:
    """Any tensor can be fed; placeholders that the fetches then don't need stay unfed."""
    shape = g.shape(2)
    hidden = op.Relu(v1.placeholder(tf.float32, shape, "cut_off"), name="hidden")
    scale = tf.constant(1.0, name="scale")
    op.Tanh(v1.placeholder(tf.float32, name="never_needed"))
    g.feeds |= {hidden.name: g.normal(shape), scale.name: g.uniform([], 2, 3)}
    return op.Mul(hidden, op.Add(scale, 1.0), name="y")


@suite.case()
def placeholder_with_default(g: Builder) -> Fetches:
    n = g.dim()
    unfed = op.PlaceholderWithDefault(g.normal([n]), [None], name="unfed")
    fed = op.PlaceholderWithDefault(g.normal([1, n]), [None, n], name="fed")
    g.feeds[fed.name] = g.normal([g.dim(), n])
    return op.Add(unfed, fed, name="y")


@suite.case(compressed=True)
def inputs_compressed_column_major(g: Builder) -> Fetches:
    x = g.f(g.shape(3, 3, 6))
    g.feeds[x.name] = np.asfortranarray(g.feeds[x.name])
    return op.Tanh(x, name="y")


def classifier(g: Builder) -> Fetches:
    c, features = g.dim(1, 3), g.dim(3, 6)
    x = g.feed(g.normal([g.dim(), *g.shape(2, 6, 9), c]), name="input")
    with tf.name_scope("conv1"):
        x = op.Conv2D(x, g.w([3, 3, c, features]), nhwc(1, 1), "SAME")
        stats = [g.uniform([features], 0.1, 1) for _ in range(4)]
        x = op.Relu(op.FusedBatchNorm(x, *stats, is_training=False)[0])
    x = op.Mean(op.MaxPool(x, nhwc(2, 2), nhwc(2, 2), "VALID"), [1, 2])
    logits = op.BiasAdd(op.MatMul(x, g.w([features, 4])), g.w([4]), name="logits")
    return logits, op.Softmax(logits, name="probabilities")


def strip_default_attrs(graph: v1.GraphDef, _: Draw) -> None:
    for node in graph.node:
        for attr in op_def_registry.get(node.op).attr:
            if attr.HasField("default_value") and node.attr.get(attr.name) == attr.default_value:
                del node.attr[attr.name]


def shuffle_and_place(graph: v1.GraphDef, draw: Draw) -> None:
    """Nodes need not be in dependency order, and may name a device that isn't there."""
    nodes = [v1.NodeDef.FromString(node.SerializeToString()) for node in graph.node]
    del graph.node[:]
    graph.node.extend(nodes[k] for k in draw.perm(len(nodes)))
    for node in graph.node:
        node.device = draw.pick("", "/device:GPU:0", "/cpu:0")
        for k, name in enumerate(node.input):
            if ":" not in name and not name.startswith("^"):
                node.input[k] += draw.pick("", ":0")


suite.add("text-format", classifier, text=True, **SUMS)
suite.add("default-attrs-omitted", classifier, edit=strip_default_attrs, **SUMS)
suite.add("shuffled-nodes-and-devices", classifier, edit=shuffle_and_place, **SUMS)


def mlp(draw: Draw) -> tuple[keras.Model, np.ndarray]:
    x = draw.normal([draw.dim(), draw.dim(6, 20)])
    model = keras.Sequential([
        keras.Input(x.shape[1:], name="x"),
        layers.Dense(draw.dim(12, 33), "relu"),
        layers.Dropout(0.5),
        layers.Dense(draw.dim(8, 17), draw.pick("tanh", "sigmoid")),
        layers.Dense(draw.dim(3, 10), "softmax"),
    ])
    return draw.trained(model), x


def cnn(draw: Draw) -> tuple[keras.Model, np.ndarray]:
    x = draw.normal([draw.dim(2, 3), *draw.shape(2, 14, 18), draw.pick(1, 3)])
    model = keras.Sequential([
        keras.Input(x.shape[1:], name="x"),
        layers.Conv2D(draw.dim(4, 7), draw.pick(3, 5), padding="same", activation="relu"),
        layers.MaxPooling2D(),
        layers.Conv2D(draw.dim(6, 9), 3, use_bias=False),
        layers.BatchNormalization(),
        layers.Activation("relu"),
        layers.AveragePooling2D(2, padding=draw.pick("same", "valid")),
        layers.Flatten(),
        layers.Dense(draw.dim(4, 10), "softmax"),
    ])
    return draw.trained(model), x


def inverted_residual(draw: Draw) -> tuple[keras.Model, np.ndarray]:
    x, c = draw.normal([2, *draw.shape(2, 12, 17), 3], 2), draw.dim(4, 8)
    image = keras.Input(x.shape[1:], name="x")
    h = layers.Conv2D(c, 3, 2)(layers.ZeroPadding2D(((0, 1), (0, 1)))(image))
    for _ in range(draw.dim(1, 2)):
        t = layers.Activation("relu6")(layers.BatchNormalization()(layers.Conv2D(3 * c, 1)(h)))
        t = layers.DepthwiseConv2D(3, padding="same", use_bias=False)(t)
        t = layers.Activation("relu6")(layers.BatchNormalization()(t))
        h = layers.Add()([h, layers.Conv2D(c, 1)(t)])
    logits = layers.Dense(draw.dim(4, 9))(layers.GlobalAveragePooling2D()(h))
    return draw.trained(keras.Model(image, logits)), x


def two_heads(draw: Draw) -> tuple[keras.Model, np.ndarray]:
    x, c = draw.normal([2, *draw.shape(2, 8, 12), 3]), draw.dim(2, 4)
    image = keras.Input(x.shape[1:], name="x")
    h = layers.Concatenate()([
        *(layers.Conv2D(c, k, padding="same", activation="relu")(image) for k in (1, 3, (1, 5))),
        layers.AveragePooling2D(3, 1, "same")(image),
    ])
    gate = layers.Dense(h.shape[-1], "sigmoid")(layers.GlobalAveragePooling2D(keepdims=True)(h))
    h = layers.Multiply()([h, gate])
    heads = [layers.Conv2D(n, 3, 2, "same")(h) for n in (4, draw.dim(2, 3))]
    boxes = layers.Reshape((-1, 4))(heads[0])
    return draw.trained(keras.Model(image, [boxes, layers.Activation("sigmoid")(heads[1])])), x


def frozen(draw: Draw, make: Any) -> Frozen:
    model, x = make(draw)
    return model, {"x": x}


for _make in (mlp, cnn, inverted_residual, two_heads):
    _name = "keras-" + _make.__name__.replace("_", "-")
    suite.add(_name, partial(frozen, make=_make), kind="frozen", **SUMS)


# The remaining cases have fixed values.
@suite.case(**EXACT)
def matmul_one_by_one(_: Builder) -> Fetches:
    return op.MatMul(np.array([[3.0]]), np.array([[2.0]]), name="matmul")


def autocast(g: Builder, dtype: tf.DType, value: np.ndarray) -> Fetches:
    x = v1.placeholder(dtype, [6], "input")
    g.feeds[x.name] = value
    g.first(v1.global_variables_initializer())  # With no variables, a lone NoOp.
    return op.Reshape(x, [2, 3])


_WHOLE = np.arange(1, 7, dtype=np.int32)
_FRACTIONAL = _WHOLE.astype(np.float32) + np.float32(0.1)
suite.table({
    f"feed-cast-{value.dtype}-to-{dtype.name}": partial(autocast, dtype=dtype, value=value)
    for dtype, value in ((tf.float32, _WHOLE), (tf.float64, _FRACTIONAL),
                         (tf.int64, _FRACTIONAL), (tf.uint8, _FRACTIONAL))
}, **EXACT)
