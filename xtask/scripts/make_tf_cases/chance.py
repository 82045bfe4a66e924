"""Random ops. Those with no state give TensorFlow's numbers; the others are held to their moments."""

import numpy as np
import tensorflow as tf

from .build import Builder, Fetches, Suite, op
from .state import after, resource

suite = Suite("chance")

DRAWS = 20_000
PHILOX = 1


def key_and_counter(g: Builder) -> tuple[tf.Tensor, tf.Tensor, int]:
    key, counter = op.StatelessRandomGetKeyCounter(g.i([2]))
    return key, counter, PHILOX


def moments(draws: tf.Tensor) -> Fetches:
    return tf.nn.moments(tf.cast(tf.reshape(draws, [-1]), tf.float32), [0])


suite.table({
    "stateless": lambda g: [
        *(getattr(op, f"Stateless{name}")([3, 5], g.i([2], dtype=np.int64), dtype)
          for name in ("RandomUniform", "RandomNormal", "TruncatedNormal") for dtype in (tf.float32, tf.float64)),
        *(op.StatelessRandomUniformInt([9], g.i([2]), dtype(-5), dtype(70)) for dtype in (np.int32, np.int64)),
        op.StatelessRandomUniformFullInt([5], g.i([2]), tf.uint32)],
    "stateless-v2": lambda g: [
        op.StatelessRandomGetKeyCounterAlg(g.i([2])), op.StatelessRandomGetAlg(),
        *(getattr(op, f"Stateless{name}V2")([3, 5], *key_and_counter(g), dtype)
          for name in ("RandomUniform", "RandomNormal", "TruncatedNormal") for dtype in (tf.float32, tf.float64)),
        op.StatelessRandomUniformIntV2([9], *key_and_counter(g), -5, 70),
        op.StatelessRandomUniformFullIntV2([5], *key_and_counter(g))],
})

suite.table({
    "moments": lambda g: [moments(draws) for draws in (
        op.RandomStandardNormal([DRAWS], tf.float32, 1), op.TruncatedNormal([DRAWS], tf.float32, 2),
        op.RandomUniformInt([DRAWS], -2, 7, 3), op.RandomGamma([DRAWS], g.feed([0.4, 3.0]), 4),
        op.RandomPoissonV2([DRAWS], g.feed([0.7, 30.0]), 5), op.Multinomial(g.f([2, 5]), DRAWS, 6))],
    "stateless-moments": lambda g: [moments(draws) for draws in (
        op.StatelessRandomGammaV2([DRAWS, 2], g.i([2]), g.feed([0.4, 3.0])),
        op.StatelessRandomGammaV3([DRAWS, 2], *key_and_counter(g), g.feed([0.4, 3.0])),
        op.StatelessRandomPoisson([DRAWS, 2], g.i([2]), g.feed([0.7, 30.0]), tf.int32),
        op.StatelessMultinomial(g.f([2, 5]), DRAWS, g.i([2])))],
}, rtol=0.08, atol=0.08)


@suite.case()
def shuffles(g: Builder) -> Fetches:
    """A shuffle keeps every row, and moves some."""
    rows = g.feed(np.arange(60, dtype=np.int32).reshape(30, 2))
    mixed = [op.RandomShuffle(rows, 1), op.StatelessShuffle(rows, *key_and_counter(g))]
    return [[tf.gather(x, tf.argsort(x[:, 0])), tf.reduce_any(tf.not_equal(x, rows))] for x in mixed]


@suite.case()
def generator_state(g: Builder) -> Fetches:
    """Skipping carries into the upper half of the counter."""
    state = resource(g, np.array([-300, g.dim(), g.dim()]))
    with after(before := op.RngReadAndSkip(state, PHILOX, np.uint64(g.dim()))):
        return [before, op.ReadVariableOp(state, tf.int64)]
