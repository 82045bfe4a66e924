"""Runs that must fail with a message naming the culprit, and near misses that must not."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .build import Builder, Draw, Fetches, Suite, op, v1
from .control import nested_switches

suite = Suite("errors")


def fails(name: str, culprit: str, build: Callable[[Builder, str], Fetches], **options: Any) -> None:
    """Adds a case whose build is told what to call the node at fault."""
    suite.add(name, lambda g: build(g, culprit), error=(culprit,), **options)


def then(tensor: tf.Tensor) -> tf.Tensor:
    """Puts the fetch one node later, so that echoing the fetch's name isn't enough."""
    return op.Identity(tensor, name="y")


def wrong_shape(g: Builder, name: str) -> Fetches:
    x = v1.placeholder(tf.float32, [None, n := g.dim()], name)
    g.feeds[x.name] = g.normal([g.dim(), n + 1])
    return then(x)


def unknown_feed(g: Builder, name: str) -> Fetches:
    g.feeds[f"{name}:0"] = g.normal([2])
    return then(g.f(g.shape(2)))


def unknown_fetch(g: Builder, name: str) -> Fetches:
    return then(g.f(g.shape(2))), f"{name}:0"


def failed_assert(g: Builder, name: str) -> Fetches:
    x = g.u([g.dim()], 1, 2)
    with tf.control_dependencies([op.Assert(tf.reduce_all(x < 0), ["values", x], name=name)]):
        return then(x)


def open_shape(g: Builder, shape: list[int]) -> tf.Tensor:
    """Hides the shape, so that the fault only shows in the run."""
    return g.feed(g.normal(shape), shape=None)


def make_unknown(graph: v1.GraphDef, _: Draw) -> None:
    for node in graph.node:
        if node.name == "mystery_node":
            node.op = "FrobnicateV7"


def unneeded_unknown(g: Builder) -> Fetches:
    x = g.f(g.shape(2))
    op.Neg(op.Identity(x, name="mystery_node"))
    return op.Tanh(x, name="y")


def unneeded_faults(g: Builder) -> Fetches:
    x = g.f([n := g.dim(), 3])
    op.GatherV2(x, n + 5, 0)
    op.Assert(False, ["never checked"])
    op.Neg(op.VariableV2([2], tf.float32))
    return op.Tanh(x, name="y")


fails("missing-feed", "needs_feed", lambda g, name: then(
    g.f([n := g.dim()]) + v1.placeholder(tf.float32, [n], name)))
fails("wrong-feed-shape", "shaped_input", wrong_shape)
fails("unknown-feed", "no_such_input", unknown_feed)
fails("unknown-fetch", "no_such_node", unknown_fetch)
fails("fetch-port-out-of-range", "one_output", lambda g, name: (
    op.Neg(g.f([g.dim()]), name=name).op.name + f":{g.dim(1, 4)}"))
fails("uninitialized-ref-variable", "never_set", lambda g, name: then(
    g.f([n := g.dim()]) + op.VariableV2([n], tf.float32, name=name)))
fails("uninitialized-resource-variable", "never_assigned", lambda g, name: then(op.ReadVariableOp(
    op.VarHandleOp(tf.float32, [g.dim()], shared_name=name, name=name), tf.float32,
    name=f"{name}/read")))
fails("gather-out-of-range", "bad_lookup", lambda g, name: then(
    op.GatherV2(g.f([n := g.dim(), 3]), g.feed([0, n]), 0, name=name)))
fails("gather-negative-index", "negative_lookup", lambda g, name: then(
    op.GatherV2(g.f(g.shape(2)), g.feed([0, -1]), 0, name=name)))
fails("bad-reshape", "uneven_reshape", lambda g, name: then(
    op.Reshape(open_shape(g, g.shape(2)), [7, -1], name=name)))
fails("matmul-mismatch", "crooked_product", lambda g, name: then(
    op.MatMul(open_shape(g, [2, k := g.dim()]), g.w([k + 1, 3]), name=name)))
fails("broadcast-mismatch", "lopsided_sum", lambda g, name: then(
    op.AddV2(open_shape(g, [3, n := g.dim()]), open_shape(g, [n + 1]), name=name)))
fails("integer-division-by-zero", "zero_divisor", lambda g, name: then(
    op.FloorDiv(g.i([3]), g.feed([g.dim(), 0, 1]), name=name)))
fails("dead-fetch", "untaken_branch", lambda g, name: op.Neg(
    op.Switch(g.f(g.shape(2)), g.feed(True))[0], name=name))
fails("nested-switches-2-dead", "netoutput1", lambda g, _: nested_switches(g, 2, g.feed(True)))
fails("failed-assert", "must_be_negative", failed_assert)
fails("substr-out-of-range", "past_the_end", lambda g, name: then(
    op.Substr(g.s([g.dim()]), g.feed(g.dim(20, 40)), 2, name=name)))
fails("unknown-op-needed", "mystery_node", lambda g, name: then(
    op.Identity(g.f(g.shape(2)), name=name)), edit=make_unknown)

# TensorFlow would refuse the first of these on import; its values come from the pruned graph.
suite.add("unknown-op-not-needed", unneeded_unknown, edit=make_unknown)
suite.add("faults-not-needed", unneeded_faults)
