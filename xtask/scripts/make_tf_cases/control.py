"""Conditionals, loops, functions and the tensor containers that loops use."""

from collections.abc import Callable
from functools import partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from .build import SUMS, Builder, Draw, Fetches, Frozen, Suite, op

suite = Suite("control")
Branchy = Callable[[Builder, tf.Tensor], Fetches]


def flag(g: Builder, value: bool) -> tf.Tensor:
    return g.feed(value, name="pred")


def both_ways(build: Branchy) -> Callable[[Builder], Fetches]:
    """Two copies of a graph, one for each value of its fed predicate."""

    def copies(g: Builder) -> Fetches:
        fetches = []
        for value in (True, False):
            with tf.name_scope(f"when_{value}".lower()):
                fetches.append(build(g, flag(g, value)))
        return fetches

    return copies


def nested_switches(g: Builder, number: int, pred: tf.Tensor) -> tf.Tensor:
    """One of four graphs in which a switch is fed by another.

    Each has switch2 on the true side of switch1. Graphs 1, 3 and 4 give a live result only when
    the predicate is true, and graph 2 only when it is false.
    """
    shape = g.shape(2)
    var1, var3 = (g.feed(g.normal(shape), name=name) for name in ("var1", "var3"))
    false1, true1 = op.Switch(var1, pred, name="switch1")
    pred2 = g.feed(True, name="var4") if number == 3 else pred
    false2, true2 = op.Switch(true1, pred2, name="switch2")
    result = op.Add(var3, false2 if number == 2 else true2, name="add1")
    if number in (2, 4):
        addn1 = op.AddN([false1 if number == 2 else false2], name="addn1")
        result = op.Merge([addn1, result] if number == 2 else [result, addn1], name="merge1")[0]
    return op.Identity(result, name="netoutput1")


NESTED_SWITCHES: dict[str, Callable[..., Fetches]] = {
    f"nested-switches-{n}": lambda g, n=n: nested_switches(g, n, g.feed(n != 2, name="var2"))
    for n in (1, 2, 3, 4)
}


def switch_merge(g: Builder, pred: tf.Tensor) -> Fetches:
    false, true = op.Switch(g.f(g.shape(2)), pred)
    return op.Merge([op.Neg(false), op.Square(true)])


def dead_control_edge(g: Builder, pred: tf.Tensor) -> Fetches:
    """Only a control edge ties each constant to its branch."""
    constants = []
    for side in op.Switch(pred, pred):
        with tf.control_dependencies([op.Identity(side)]):
            gate = tf.no_op()
        with tf.control_dependencies([gate]):
            constants.append(tf.constant(g.normal([3])))
    return op.Merge(constants)


def cond(g: Builder, pred: tf.Tensor) -> Fetches:
    x, n = g.f(s := g.shape(2)), g.i([g.dim()])
    w = g.w([s[1], g.dim()])
    return tf.cond(pred, lambda: (tf.matmul(x, w), n + 1), lambda: (tf.tanh(x)[1:], n[:1] * 3))


def cond_same_predicate(g: Builder, pred: tf.Tensor) -> Fetches:
    x = g.f(g.shape(2))
    y = tf.cond(pred, lambda: tf.cond(pred, lambda: x * 2.0, lambda: x * 3.0), lambda: x - 1.0)
    return tf.cond(pred, lambda: y + x, lambda: y * x)


def cond_nested(g: Builder) -> Fetches:
    x = g.f(g.shape(2))

    def tree(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
        return tf.cond(
            a,
            lambda: tf.cond(b, lambda: x + 1.0, lambda: x * 2.0),
            lambda: tf.cond(b, lambda: -x, lambda: tf.constant(g.normal([2]))),
        )

    return [tree(flag(g, a), flag(g, b)) for a in (True, False) for b in (True, False)]


def cond_untaken_would_fail(g: Builder) -> Fetches:
    x, index = g.f([n := g.dim(), 3]), g.feed(n + g.dim())

    def risky() -> tf.Tensor:
        with tf.control_dependencies([op.Assert(index < 0, [index])]):
            return tf.gather(x, index)

    return tf.cond(index < tf.shape(x)[0], risky, lambda: tf.reduce_sum(x, 0))


def recurrence(g: Builder, steps: int, **options: Any) -> Fetches:
    n = g.dim()
    w, bias, limit = g.f([n, n], 0.7), g.f([n], 0.5), g.feed(steps, name="steps")
    return tf.while_loop(
        lambda i, _: i < limit,
        lambda i, h: (i + 1, tf.sin(tf.matmul(h, w) * 0.7 + bias) + 0.1 * tf.cast(i, tf.float32)),
        (0, g.f([g.dim(), n])),
        shape_invariants=(tf.TensorShape([]), tf.TensorShape([None, n])),
        **options,
    )


def while_counted(g: Builder) -> Fetches:
    return recurrence(g, g.dim(3, 7)), recurrence(g, g.dim(12, 15), parallel_iterations=1)


def while_nested(g: Builder) -> Fetches:
    """The inner trip count follows the outer counter, so it is zero at first."""
    step, limit = g.f([3]), g.feed(g.dim(3, 6))

    def outer(i: tf.Tensor, total: tf.Tensor) -> Fetches:
        _, total = tf.while_loop(lambda j, _: j < i, lambda j, t: (j + 1, t * 0.9 + step), (0, total))
        return i + 1, total - 0.25

    return tf.while_loop(lambda i, _: i < limit, outer, (0, g.f([3])))


def cond_in_while(g: Builder) -> Fetches:
    """Counts Collatz steps, and the highest value on the way."""

    def body(n: tf.Tensor, steps: tf.Tensor, peak: tf.Tensor) -> Fetches:
        n = tf.cond(tf.equal(n % 2, 0), lambda: n // 2, lambda: 3 * n + 1)
        return n, steps + 1, tf.maximum(peak, n)

    start = g.feed(2 * g.dim(3, 60) + 1, np.int64)
    return tf.while_loop(lambda n, *_: n > 1, body, (start, 0, start))


def while_in_cond(g: Builder, pred: tf.Tensor) -> Fetches:
    x, limit = g.f([g.dim()]), g.feed(g.dim())

    def loop() -> tf.Tensor:
        return tf.while_loop(lambda i, _: i < limit, lambda i, y: (i + 1, y * 0.5 + x), (0, x))[1]

    return tf.cond(pred, loop, lambda: -x)


def while_growing(g: Builder) -> Fetches:
    limit = g.feed(g.dim(40, 900))
    return tf.while_loop(
        lambda xs: xs[-1] < limit,
        lambda xs: [tf.concat([xs, [xs[-1] + xs[-2]]], 0)],
        [g.i([2], 1, 4)],
        shape_invariants=[tf.TensorShape([None])],
    )


def array_in_loop(g: Builder) -> Fetches:
    x = g.f([g.dim(3, 7), 3])
    source = tf.TensorArray(tf.float32, tf.shape(x)[0], clear_after_read=False).unstack(x)
    _, grown = tf.while_loop(
        lambda i, _: i < source.size(),
        lambda i, out: (i + 1, out.write(i - 1, source.read(i) - source.read(i - 1))),
        (1, tf.TensorArray(tf.float32, 0, dynamic_size=True)),
    )
    return grown.stack(), grown.size()


def array_methods(g: Builder) -> Fetches:
    n = g.dim(4, 6)
    new = partial(tf.TensorArray, tf.float32, clear_after_read=False)
    scattered = new(n).scatter(g.feed(g.perm(n)), g.f([n, 2]))
    ragged = new(3, infer_shape=False).split(g.f([n + 3, 2]), g.feed([2, n, 1]))
    gaps = new(n, element_shape=[2]).write(g.feed(g.dim(0, 3)), g.f([2]))
    return [
        scattered.gather(g.i([3], 0, n - 1)), scattered.read(g.feed(1)), scattered.stack(),
        ragged.read(1), ragged.concat(), gaps.stack(),
    ]


def map_and_scan(g: Builder) -> Fetches:
    x = g.f(g.shape(2, 3, 6))
    return [
        tf.map_fn(lambda row: row / tf.reduce_sum(tf.abs(row)), x),
        tf.scan(lambda total, row: 0.5 * total + row, x, reverse=g.pick(False, True)),
        tf.foldl(lambda total, n: 3 * total + n, g.i([g.dim(4, 8)])),
    ]


suite.table(NESTED_SWITCHES)
suite.table({
    "v1-switch-merge": both_ways(switch_merge),
    "v1-dead-control-edge": both_ways(dead_control_edge),
    "v1-cond-same-predicate": both_ways(cond_same_predicate),
    "v1-while-many-iterations": lambda g: tf.while_loop(
        lambda i, _: i > 0, lambda i, h: (i - 1, (h * 31 + i) % 65521), (g.feed(g.dim(3000, 5000)), 1)),
})

# The same programs twice: with Switch, Merge and TensorArrayV3, then with If, While and TensorList.
PROGRAMS: dict[str, Callable[..., Fetches]] = {
    "cond": both_ways(cond),
    "cond-nested": cond_nested,
    "cond-untaken-would-fail": cond_untaken_would_fail,
    "while": while_counted,
    "while-zero-iterations": partial(recurrence, steps=0),
    "while-nested": while_nested,
    "while-growing-shape": while_growing,
    "cond-in-while": cond_in_while,
    "while-in-cond": both_ways(while_in_cond),
    "array-in-loop": array_in_loop,
    "array-methods": array_methods,
    "map-and-scan": map_and_scan,
}
for _name, _build in PROGRAMS.items():
    suite.add(f"v1-{_name}", _build)
    suite.add(f"v2-{_name}", _build, functional=True)


@suite.case(functional=True)
def v2_case(g: Builder) -> Fetches:
    """An index out of range selects the last branch."""
    x = g.f(g.shape(2))
    branches = [lambda: x + 1.0, lambda: x * x, lambda: tf.transpose(x)]
    stateless = [tf.switch_case(g.feed(index), branches) for index in (0, 1, 2, -1, g.dim(3, 9))]
    traced = [
        tf.function(f).get_concrete_function(tf.TensorSpec(None)) for f in (tf.tanh, tf.negative)
    ]
    return stateless, op.Case(g.feed(g.dim(0, 1)), [x], [tf.float32], traced)


@suite.case(functional=True)
def v2_function_calls(g: Builder) -> Fetches:
    """Nested calls, a function called twice, and a body that reads an op's several outputs."""

    @tf.function(autograph=False)
    def best(x: tf.Tensor) -> Fetches:
        values, indices = tf.math.top_k(x, 2)
        left, right = tf.split(values, 2, -1)
        return left - right, indices, x

    @tf.function(autograph=False)
    def outer(x: tf.Tensor, unused: tf.Tensor) -> Fetches:
        tf.debugging.assert_greater(tf.size(x), 0)
        return best(x), best(-x)[0]

    return outer(g.f(g.shape(2, 3, 6)), g.i([2]))


@suite.case(functional=True)
def v2_list_push_pop(g: Builder) -> Fetches:
    n = g.dim()
    items = op.EmptyTensorList([n], -1, tf.float32)
    for _ in range(g.dim(3, 5)):
        items = op.TensorListPushBack(items, g.f([n]))
    shorter, last = op.TensorListPopBack(items, [n], tf.float32)
    changed = op.TensorListSetItem(items, 0, last)
    resized = op.TensorListResize(shorter, 6)
    stacks = [op.TensorListStack(xs, [n], tf.float32) for xs in (items, shorter, changed, resized)]
    return last, stacks, op.TensorListLength(shorter), op.TensorListElementShape(items, tf.int32)


def recurrent(draw: Draw, layer: Callable[[int], layers.Layer]) -> Frozen:
    x = draw.normal([draw.dim(2, 3), draw.dim(4, 9), draw.dim(3, 6)])
    steps = keras.Input([None, x.shape[2]], name="x")
    return draw.trained(keras.Model(steps, layer(draw.dim(3, 8))(steps))), {"x": x}


@suite.case(kind="frozen", functional=True, **SUMS)
def keras_lstm_masked(draw: Draw) -> Frozen:
    tokens = draw.ints([3, n := draw.dim(5, 9)], 1, 19)
    tokens[1, draw.dim(1, n - 1):] = 0
    model = keras.Sequential([
        keras.Input([None], dtype="int32", name="tokens"),
        layers.Embedding(20, draw.dim(), mask_zero=True),
        layers.LSTM(draw.dim(3, 6)),
    ])
    return draw.trained(model), {"tokens": tokens}


for _name, _functional, _layer in (
    ("keras-lstm", True, lambda n: layers.LSTM(n, return_sequences=True, return_state=True)),
    ("keras-gru", True, lambda n: layers.GRU(n, return_sequences=True)),
    ("keras-bidirectional", True,
     lambda n: layers.Bidirectional(layers.LSTM(n, return_sequences=True))),
    ("keras-gru-lowered", False, lambda n: layers.GRU(n, reset_after=False)),
):
    suite.add(_name, partial(recurrent, layer=_layer), kind="frozen", functional=_functional, **SUMS)
