"""Ops that only old graphs have, and those for which TensorFlow has no kernel on a CPU."""

import numpy as np
import tensorflow as tf

from .build import Builder, Fetches, Suite, op, v1
from .chance import DRAWS, moments
from .state import after, ref_variable

suite = Suite("legacy")


def old_graph() -> None:
    """TensorFlow refuses a deprecated op unless the graph says that it is older."""
    tf.import_graph_def(v1.GraphDef(versions={"producer": 6}))


@suite.case()
def deprecated(g: Builder) -> Fetches:
    old_graph()
    statistics = [g.f([3]), g.u([3], 0.5, 2), g.f([3]), g.f([3])]
    return [
        [op.BatchNormWithGlobalNormalization(g.image(3), *statistics, 1e-3, scales) for scales in (False, True)],
        op.QuantizeAndDequantize(g.f([3, 4]), num_bits=4),
        op.Conv3DBackpropInput(g.f([1, 4, 4, 3, 2]), g.w([2, 2, 2, 2, 3]), g.f([1, 2, 2, 3, 3]), [1, 2, 2, 1, 1], "SAME"),
    ]


@suite.case(rtol=0.05, atol=0.05)
def poisson(g: Builder) -> Fetches:
    old_graph()
    return moments(op.RandomPoisson([DRAWS], g.feed(3.0), 1))


@suite.case()
def tensor_arrays(g: Builder) -> Fetches:
    old_graph()
    rows, parts = (op.TensorArrayV2(size, tf.float32, clear_after_read=False) for size in (3, 2))
    flow = op.TensorArrayScatterV2(rows, [2, 0], g.f([2, 4]), 0.0)
    flow = op.TensorArrayWriteV2(rows, 1, g.f([4]), flow)
    split = op.TensorArraySplitV2(parts, g.f([5, 2]), np.array([2, 3], np.int64), 0.0)
    newer, start = op.TensorArrayV3(1, tf.float32)
    results = [
        op.TensorArrayReadV2(rows, 2, flow, tf.float32), op.TensorArraySizeV2(rows, flow),
        op.TensorArrayGatherV2(rows, [1, 0], flow, tf.float32), *op.TensorArrayConcatV2(parts, split, tf.float32),
        op.TensorArrayReadV3(newer, 0, op.TensorArrayWriteV3(newer, 0, g.f([2]), start), tf.float32),
    ]
    with after(*results):
        closed = [op.TensorArrayCloseV2(rows), op.TensorArrayCloseV3(newer)]
    with after(*closed):
        return [tf.identity(result) for result in results]


@suite.case()
def stack(g: Builder) -> Fetches:
    handle = op.Stack(tf.float32)
    with after(op.StackPush(handle, g.f([2]))), after(op.StackPush(handle, g.f([3]))):
        top = op.StackPop(handle, tf.float32)
    with after(top):
        bottom = op.StackPop(handle, tf.float32)
    with after(bottom), after(op.StackClose(handle)):
        return [top, tf.identity(bottom)]


@suite.case()
def reference_loop(g: Builder) -> Fetches:
    variable = ref_variable(g, g.normal([3]))
    start = [0, variable, g.f([3])]
    _, carried, total = v1.while_loop(lambda i, *_: i < 3, lambda i, v, total: (i + 1, v, total * 2 + v), start)
    return [carried + 1, total]


@suite.case()
def control_trigger(g: Builder) -> Fetches:
    untaken, _ = op.Switch(g.f([2]), g.feed(True))
    with after(tf.identity(untaken)):
        trigger = op.ControlTrigger()
    with after(trigger):
        return tf.negative(g.f([2]))


@suite.case()
def printing(g: Builder) -> Fetches:
    old_graph()
    x = op.PlaceholderV2(tf.float32, [3])
    g.feeds[x.name] = g.normal([3])
    with after(op.PrintV2("printed")):
        return op.Print(x, [x], "x is ") * 2


@suite.case()
def tables(g: Builder) -> Fetches:
    keys, empty, deleted = np.array(g.perm(5), np.int64), np.int64(-1), np.int64(-2)
    rows = {"value_dtype": tf.float32, "value_shape": [2]}
    plain = op.MutableHashTableOfTensors(tf.int64, shared_name="plain", **rows)
    g.first(op.LookupTableInsert(plain, keys[:3], g.normal([3, 2])))
    exported = op.LookupTableExport(plain, tf.int64, tf.float32)
    found = [tf.gather(part, tf.argsort(exported.keys)) for part in exported]
    for table in (
        op.AnonymousMutableHashTableOfTensors(tf.int64, **rows),
        op.AnonymousMutableDenseHashTable(empty, deleted, **rows),
    ):
        with after(op.LookupTableInsertV2(table, keys[:2], g.f([2, 2]))):
            found.append(op.LookupTableFindV2(table, g.feed(keys), [7.0, 8.0]))
    return found


@suite.case()
def superseded(g: Builder) -> Fetches:
    """Their kernels have stopped working, so their second versions give the answers."""
    scores, keys, values = g.normal([2, 6]), np.array(g.perm(5), np.int64), g.normal([4, 2])
    rows = {"value_dtype": tf.float32, "value_shape": [2]}
    with tf.Graph().as_default(), v1.Session() as session:
        table = op.MutableDenseHashTableV2(np.int64(-1), np.int64(-2), **rows)
        session.run(op.LookupTableInsertV2(table, keys[1:], values))
        answers = session.run([*op.TopKV2(scores, 3), op.LookupTableFindV2(table, keys, [7.0, 8.0])])
    old_graph()
    table = op.MutableDenseHashTable(np.int64(-1), **rows)
    g.first(op.LookupTableInsert(table, keys[1:], values))
    results = [*op.TopK(g.feed(scores), 3), op.LookupTableFind(table, g.feed(keys), [7.0, 8.0])]
    g.answers = {result.name: answer for result, answer in zip(results, answers)}
    return results


@suite.case()
def segments(g: Builder) -> Fetches:
    """These have kernels only under XLA, where they are the unsorted ops."""
    data, ids = g.normal([5, 2]), np.array([0, 0, 2, 3, 3], np.int32)
    x = g.feed(data)
    for name in ("Sum", "Prod", "Max", "Min"):
        with tf.Graph().as_default(), v1.Session() as session:
            answer = session.run(getattr(op, f"UnsortedSegment{name}")(data, ids, 4))
        present = [0, 2, 3] if name in ("Max", "Min") else range(4)
        g.answers[tf.gather(getattr(op, f"Segment{name}V2")(x, ids, 4), present).name] = answer[present]
    return list(g.answers)


@suite.case()
def convolution_gradient(g: Builder) -> Fetches:
    """The second version takes an input where the first takes its shape."""
    shape, weights, gradient = [1, 5, 4, 2], g.kernel([3, 2, 2, 3]), g.normal([1, 3, 2, 3])
    with tf.Graph().as_default(), v1.Session() as session:
        answer = session.run(op.Conv2DBackpropInput(shape, weights, gradient, [1, 2, 2, 1], "SAME"))
    g.answers[op.Conv2DBackpropInputV2(g.f(shape), weights, g.feed(gradient), [1, 2, 2, 1], "SAME").name] = answer
    return list(g.answers)


@suite.case(atol=1e-4)
def fourier_nd(g: Builder) -> Fetches:
    """These have kernels only on a GPU, so NumPy gives the answers."""
    real, lengths, axes = g.normal([2, 3, 4]), [3, 4], [-2, -1]
    z = (real + 1j * g.normal([2, 3, 4])).astype(np.complex64)
    half = np.fft.rfftn(real, lengths, axes).astype(np.complex64)
    for result, answer in (
        (op.FFTND(g.feed(z), lengths, axes), np.fft.fftn(z, lengths, axes)),
        (op.IFFTND(g.feed(z), lengths, axes), np.fft.ifftn(z, lengths, axes)),
        (op.RFFTND(g.feed(real), lengths, axes), half),
        (op.IRFFTND(g.feed(half), lengths, axes), np.fft.irfftn(half, lengths, axes)),
    ):
        g.answers[result.name] = answer.astype(result.dtype.as_numpy_dtype)
    return list(g.answers)
