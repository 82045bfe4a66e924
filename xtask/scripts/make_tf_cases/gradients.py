"""TensorFlow's gradient ops, and its gradients of graphs that we differentiate ourselves."""

from functools import partial
from itertools import product
from typing import Any

import numpy as np
import tensorflow as tf

from .build import SUMS, Builder, Fetches, Suite, op
from .state import resource

suite = Suite("gradients")

PADDINGS = ("SAME", "VALID")


def back(g: Builder, y: tf.Tensor, *xs: tf.Tensor) -> list[tf.Tensor]:
    """The ops that TensorFlow adds for the gradients of y, whose elements get uneven weights."""
    places = tf.cast(tf.range(tf.size(y)), y.dtype)
    weights = tf.reshape(tf.sin(places + g.real(0, 6)), tf.shape(y))
    return [tf.convert_to_tensor(gradient) for gradient in tf.gradients(y, xs, weights)]


def convolutions(g: Builder) -> Fetches:
    x, w = g.image(3), g.f([3, 2, 3, g.dim()])
    volume, cube = g.f([2, 5, 6, 5, 2]), g.f([2, 3, 2, 2, 3])
    fetches = [back(g, tf.nn.conv2d(x, w, 1, [[0, 0], [2, 1], [0, 1], [0, 0]]), x, w)]
    for padding, stride in product(PADDINGS, (1, 2)):
        steps = [1, stride, stride, 1]
        fetches += [
            back(g, op.Conv2D(x, w, steps, padding), x, w),
            back(g, op.DepthwiseConv2dNative(x, w, steps, padding), x, w),
            back(g, op.Conv3D(volume, cube, [1, *steps], padding), volume, cube),
        ]
    return fetches


def biases(g: Builder) -> Fetches:
    pairs = [(2, "NHWC"), *product((3, 4), ("NHWC", "NCHW"))]
    return [op.BiasAddGrad(g.f(g.shape(rank)), data_format=form) for rank, form in pairs]


def pools(g: Builder) -> Fetches:
    # Few distinct values, so that windows have ties.
    x, volume = tf.round(g.image()), g.f([2, 5, 6, 5, 2])
    fetches = []
    for padding, stride in product(PADDINGS, (1, 2)):
        taps, steps = [1, 3, 2, 1], [1, stride, 2, 1]
        flat = (op.AvgPool, op.MaxPool, op.MaxPoolV2)
        fetches += [back(g, pool(x, taps, steps, padding), x) for pool in flat]
        for pool in op.AvgPool3D, op.MaxPool3D:
            fetches += back(g, pool(volume, [1, 2, *taps[1:]], [1, *steps], padding), volume)
        for whole in False, True:
            y, _ = op.MaxPoolWithArgmax(x, taps, steps, padding, include_batch_in_index=whole)
            fetches += back(g, y, x)
    return fetches


def norms(g: Builder) -> Fetches:
    x, scale, offset, mean = g.image(4), g.f([4]), g.f([4]), g.f([4])
    variance = g.u([4], 0.5, 2)
    fetches = [back(g, op.LRN(x, depth_radius=1, bias=1.5, alpha=0.4, beta=0.7), x)]
    forms = (op.FusedBatchNorm, op.FusedBatchNormV2, op.FusedBatchNormV3)
    for norm, is_training in product(forms, (False, True)):
        y = norm(x, scale, offset, mean, variance, epsilon=0.01, is_training=is_training)[0]
        fetches += [back(g, y, x, scale, offset)]
    return fetches


def resizes(g: Builder) -> Fetches:
    x = g.image(2)
    methods = (op.ResizeBilinear, op.ResizeBicubic, op.ResizeNearestNeighbor)
    grids: list[dict[str, Any]] = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
    choices = product(methods, grids, ([4, 15], [13, 5]))
    return [back(g, resize(x, size, **grid), x) for resize, grid, size in choices]


def crops(g: Builder) -> Fetches:
    x, boxes = g.f([2, 7, 8, 3]), g.u([4, 4], -0.2, 1.2)
    crop = partial(op.CropAndResize, x, boxes, [1, 0, 1, 1], [3, 4])
    return [back(g, crop(method=method), x, boxes) for method in ("bilinear", "nearest")]


def mirrors(g: Builder) -> Fetches:
    x, pads = g.f([3, 4, 5]), [[0, 2], [3, 1], [2, 2]]
    return [back(g, op.MirrorPad(x, pads, mode), x) for mode in ("REFLECT", "SYMMETRIC")]


def fake_quantization(g: Builder) -> Fetches:
    x, low, high = g.f([6, 3], 2), g.u([], -2, -1), g.u([], 1, 2)
    lows, highs = g.u([3], -2, -1), g.u([3], 1, 2)
    return [
        back(g, op.FakeQuantWithMinMaxArgs(x, min=-1.1, max=1.7, num_bits=4), x),
        back(g, op.FakeQuantWithMinMaxVars(x, low, high, narrow_range=True), x, low, high),
        back(g, op.FakeQuantWithMinMaxVarsPerChannel(x, lows, highs), x, lows, highs),
    ]


def sparse_segments(g: Builder) -> Fetches:
    names = ("SparseSegmentSumGrad", "SparseSegmentMeanGrad", "SparseSegmentSqrtNGrad")
    cotangent = g.f([4, 3])
    return [getattr(op, name)(cotangent, [4, 0, 4, 2, 1], [0, 0, 0, 2, 3], 6) for name in names]


def recurrence(g: Builder) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """A loop that reads its inputs from a list twice, and collects its states in another."""
    x, w = g.f([4, 2, 3]), g.f([3, 3], 0.5)
    steps = tf.TensorArray(tf.float32, 4, clear_after_read=False).unstack(x)

    def step(state: tf.Tensor, t: tf.Tensor) -> tf.Tensor:
        return tf.tanh(state @ w + steps.read(t)) * steps.read(3 - t)

    return tf.scan(step, tf.range(4), tf.ones([2, 3])) + steps.stack(), x, w


suite.table(
    {
        "convolutions": convolutions,
        "biases": biases,
        "pools": pools,
        "norms": norms,
        "resizes": resizes,
        "crops": crops,
        "mirrors": mirrors,
        "fake-quantization": fake_quantization,
        "sparse-segments": sparse_segments,
    },
    **SUMS,
)
suite.add("loop", lambda g: back(g, *recurrence(g)), functional=True)


@suite.case(functional=True)
def derived_loop(g: Builder) -> Fetches:
    return g.differentiate(*recurrence(g))


@suite.case(**SUMS)
def derived_network(g: Builder) -> Fetches:
    """By an input, a constant, a variable and a tensor between."""
    x, w = g.f([2, 6, 6, 3]), g.w([3, 3, 3, 4])
    handle = resource(g, g.kernel([36, 5]), "dense")
    hidden = tf.nn.max_pool2d(tf.nn.relu(tf.nn.conv2d(x, w, 1, "SAME")), 2, 2, "VALID")
    logits = tf.reshape(hidden, [-1, 36]) @ op.ReadVariableOp(handle, tf.float32)
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits([4, 1], logits)
    return g.differentiate(losses, x, w, handle, hidden)


@suite.case()
def derived_stop(g: Builder) -> Fetches:
    """Passes would merge the two squares, and drop the stop."""
    x = g.f([5])
    return g.differentiate(tf.stop_gradient(x * x) * tf.sin(x * x), x)


@suite.case()
def derived_fake_quantization(g: Builder) -> Fetches:
    x, low, high = g.f([12], 2), g.u([], -2, -1), g.u([], 1, 2)
    return g.differentiate(op.FakeQuantWithMinMaxVars(x, low, high) * x, x, low, high)


@suite.case()
def derived_ties(g: Builder) -> Fetches:
    x, other = (g.feed(g.ints([4, 5], -1, 1), np.float32) for _ in range(2))
    bent = tf.maximum(x, other) + 2 * tf.minimum(x, other) + tf.abs(x) + tf.nn.relu(other)
    return g.differentiate(bent + tf.reduce_max(x, 1, keepdims=True), x, other)


@suite.case(error=("Qr", "gradient"))
def derived_refusal(g: Builder) -> Fetches:
    x = g.feed(g.normal([3, 3]), shape=[3, 3])
    return g.differentiate(op.Qr(x)[0], x)


@suite.case(error=("CustomGradient", "gradient"))
def derived_custom(g: Builder) -> Fetches:
    x = g.f([5])
    reversal = tf.custom_gradient(lambda x: (x * 1.0, lambda slope: -slope))
    return g.differentiate(tf.sin(reversal(x)), x)


@suite.case()
def derived_swish(g: Builder) -> Fetches:
    x = g.f([5])
    return g.differentiate(tf.nn.silu(x), x)


@suite.case()
def derived_twice(g: Builder) -> Fetches:
    x, w = g.f([2, 3]), g.f([3, 4])
    (slope,) = tf.gradients(tf.tanh(x @ w), x)
    return g.differentiate(slope * slope, x, w)
