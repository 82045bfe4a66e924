"""Graphs with known waste. Each records its node count before and after Grappler."""

import numpy as np
import tensorflow as tf

from .build import INF, NAN, SUMS, Builder, Fetches, Suite, op, v1
from .control import NESTED_SWITCHES, both_ways, cond_same_predicate

suite = Suite("optimize", count_nodes=True)
suite.table(NESTED_SWITCHES)
suite.add("cond-same-predicate", both_ways(cond_same_predicate))


def result(x: tf.Tensor) -> tf.Tensor:
    """A final node that does real work, since a fetched node is never removed."""
    return op.Tanh(x, name="y")


def sized(g: Builder, shape: list[int]) -> tf.Tensor:
    """An input of known shape. Grappler distrusts the shape that a placeholder declares."""
    return op.Sin(op.Reshape(g.f([int(np.prod(shape))]), shape))


@suite.case()
def identity_chains(g: Builder) -> Fetches:
    x = g.f(g.shape(2))
    for _ in range(3):
        for _ in range(g.dim(3, 6)):
            x = g.pick(op.Identity, op.Identity, op.StopGradient)(x)
        x = op.Sin(x)
    return result(x)


@suite.case()
def constant_subgraph(g: Builder) -> Fetches:
    n, m = g.shape(2, 3, 6)
    w = op.MatMul(g.w([m, 4]), op.Transpose(g.w([n, 4]), [1, 0]))
    for _ in range(g.dim()):
        w = op.Sin(w) * g.real(0.5, 1.5)
    bias = tf.cast(tf.range(n), tf.float32) / float(n)
    return result(op.MatMul(g.f([g.dim(), m]), w) + bias)


@suite.case()
def static_shapes(g: Builder) -> Fetches:
    x = sized(g, g.shape(3))
    dims = op.Shape(x)
    flat = op.Reshape(x, op.Pack([dims[0], dims[1] * dims[2]]))
    return result(flat + tf.cast(op.Rank(x), tf.float32) / tf.cast(op.Size(x), tf.float32))


@suite.case()
def common_subexpressions(g: Builder) -> Fetches:
    x, y, w = g.f(s := g.shape(2), 0.5), g.f(s, 0.5), g.kernel([s[1], 3])
    sums = [op.AddV2(x, y) if k % 2 else op.AddV2(y, x) for k in range(g.dim(3, 5))]
    copies = [op.Sigmoid(op.MatMul(total, tf.constant(w))) for total in sums]
    return result(op.ConcatV2([*copies, op.Sub(x, y), op.Sub(y, x)], 1))


@suite.case()
def unused_nodes(g: Builder) -> Fetches:
    """A loss and its gradients, left over from training."""
    x, w = g.f(s := g.shape(2)), g.w([s[1], g.dim()])
    y = result(op.MatMul(x, w))
    tf.gradients(tf.reduce_mean(tf.square(y - v1.placeholder(tf.float32, name="labels"))), [w])
    return y


@suite.case()
def neutral_arithmetic(g: Builder) -> Fetches:
    x = sized(g, s := g.shape(2))
    steps = [lambda t: t * 1.0, lambda t: t + 0.0, lambda t: t - 0.0, lambda t: t / 1.0,
             lambda t: np.ones(s, np.float32) * t, lambda t: op.Neg(op.Neg(t))]
    for k in g.perm(len(steps)):
        x = op.Sin(steps[k](x))
    return result(x)


@suite.case()
def neutral_array_ops(g: Builder) -> Fetches:
    x = sized(g, s := g.shape(3))
    steps = [lambda t: op.Reshape(op.Reshape(t, [-1]), s), lambda t: op.Cast(t, tf.float32),
             lambda t: op.Tile(t, [1, 1, 1]), lambda t: op.Pad(t, [[0, 0]] * 3),
             lambda t: op.Slice(t, [0, 0, 0], s), lambda t: op.Transpose(t, [0, 1, 2])]
    for k in g.perm(len(steps)):
        x = op.Sin(steps[k](x))
    return result(x)


@suite.case()
def transpose_pairs(g: Builder) -> Fetches:
    x = g.f(g.shape(4, 2, 4))
    for _ in range(g.dim(2, 4)):
        perm = g.pick([0, 3, 1, 2], [0, 2, 3, 1], [3, 0, 2, 1])
        x = op.Sin(op.Transpose(op.Transpose(x, perm), np.argsort(perm).tolist()))
    return result(x)


@suite.case()
def constant_predicate(g: Builder) -> Fetches:
    """Dropout behind a training flag that was frozen to false."""
    x, training = g.f(g.shape(2)), tf.constant(False, name="training")
    for _ in range(g.dim(2, 3)):
        x = op.Sin(tf.cond(training, lambda x=x: tf.nn.dropout(x, 0.5), lambda x=x: tf.identity(x)))
    return result(x)


@suite.case(**SUMS)
def conv_batch_norm(g: Builder) -> Fetches:
    x = sized(g, [1, *g.shape(2, 5, 8), 3])
    for c in g.shape(g.dim(2, 3), 3, 6):
        x = op.Conv2D(x, op.Identity(g.w([3, 3, x.shape[3], c])), [1, 1, 1, 1], "SAME")
        mean, variance, offset, scale = (
            op.Identity(g.uniform([c], lo, hi)) for lo, hi in [(-0.3, 0.3), (0.5, 1.5)] * 2
        )
        x = op.Relu(tf.nn.batch_normalization(x, mean, variance, offset, scale, 1e-3))
    return result(x)


@suite.case()
def redundant_control_edges(g: Builder) -> Fetches:
    x = g.f(g.shape(2))
    for _ in range(g.dim(3, 5)):
        gate = tf.group(tf.group(x), tf.no_op())
        with tf.control_dependencies([gate]):
            x = op.Sin(op.Identity(x))
    return result(x)


@suite.case(functional=True)
def function_calls(g: Builder) -> Fetches:
    """Once inlined, the calls turn out to do almost nothing."""
    keep_first = tf.function(lambda a, b: tf.identity(a), autograph=False)
    x = g.f(g.shape(2))
    for _ in range(g.dim(3, 5)):
        x = op.Sin(keep_first(x, op.Exp(x)))
    return result(x)


@suite.case()
def looks_like_waste(g: Builder) -> Fetches:
    """Patterns close to the ones above that do change the result."""
    n = g.dim()
    x, cube = g.f([n], 3), g.f([n, n, n])
    special = g.feed([INF, NAN, 1.5])
    return [
        op.Sin(x * np.ones([2, n], np.float32)), op.Sin(0.0 - x), op.Sin(special - special),
        op.Sin(op.Transpose(op.Transpose(cube, [1, 2, 0]), [1, 2, 0])),
        op.Sin(op.Cast(op.Cast(x, tf.int32), tf.float32)),
        op.Cumsum(x, 0) + op.Cumsum(x, 0, reverse=True),
    ]
