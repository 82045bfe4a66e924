"""Saving and restoring, in both formats."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from .build import EXACT, Builder, Fetches, Suite, op, v1
from .state import after

suite = Suite("checkpoints")

V1, V2 = v1.train.SaverDef.V1, v1.train.SaverDef.V2
NUMBERS = "int8 int16 int32 int64 uint8 uint16 float16 float32 float64 complex64 complex128"


def each_dtype(g: Builder) -> dict[str, np.ndarray]:
    values = {name: g.uniform([2, 3], 0, 99).astype(name) for name in NUMBERS.split()}
    return values | {"bool": g.mask([4]), "string": g.words([3]), "scalar": g.normal([])}


def saver(version: int, sharded: bool, g: Builder) -> Fetches:
    """Saves, overwrites the variables, and restores them."""
    halves = v1.fixed_size_partitioner(2)
    start = tf.constant(g.normal([5, 3]))
    parts = v1.get_variable("parts", [5, 3], initializer=start, partitioner=halves)
    with tf.device("/cpu:0"):  # Each device has a shard.
        step = v1.Variable(np.int64(g.dim()), name="step", use_resource=False)
    made = v1.train.Saver(sharded=sharded, write_version=version, filename="model.ckpt").saver_def
    save = v1.get_default_graph().get_tensor_by_name(made.save_tensor_name)
    clear = tf.group([v.assign(tf.zeros_like(v)) for v in v1.global_variables()])
    g.first(v1.global_variables_initializer(), save, save, clear)
    if sharded and version == V1:  # Such a save gives the pattern that a restore must be fed.
        g.first(op.Assign(step, op.RestoreV2(save, ["step"], [""], [tf.int64])[0] + 1))
        return op.RestoreSlice(save, "parts", "5 3 1,3:-", tf.float32), tf.identity(step), save
    g.init.append(made.restore_op_name)
    return tf.identity(parts), tf.identity(step), save


for name, version in (("v1", V1), ("v2", V2)):
    suite.add(f"saver-{name}", partial(saver, version, False), writes=True, **EXACT)
    suite.add(f"saver-{name}-sharded", partial(saver, version, True), writes=True, **EXACT)


@suite.case(writes=True, **EXACT)
def dtypes(g: Builder) -> Fetches:
    values = each_dtype(g)
    names, whole, fed = list(values), [""] * len(values), [g.feed(x) for x in values.values()]
    with after(op.Save("old", names, fed), op.SaveV2("below/new", names, whole, fed)):
        old = [op.Restore("old", name, x.dtype) for name, x in zip(names, fed)]
        return old, op.RestoreV2("below/new", names, whole, [x.dtype for x in fed])


@suite.case(writes=True, **EXACT)
def merge_with_a_missing_part(g: Builder) -> Fetches:
    top = op.SaveV2("parts/top", ["x"], ["4 3 0,1:-"], [g.f([1, 3])])
    rest = op.SaveV2("parts/rest", ["x", "y"], ["4 3 1,3:-", ""], [g.f([3, 3]), g.i([2])])
    with after(top, rest):
        parts = ["parts/top", "parts/none", "parts/rest"]
        merge = op.MergeV2Checkpoints(parts, "all", allow_missing_files=True)
    with after(merge):
        return op.RestoreV2("all", ["x", "y"], ["", ""], [tf.float32, tf.int32])


@suite.case(**EXACT)
def v1_files_from_tensorflow(g: Builder) -> Fetches:
    values, matrix = each_dtype(g), g.normal([4, 3])
    with tempfile.TemporaryDirectory() as scratch, tf.Graph().as_default(), v1.Session() as session:
        first, second = (op.ShardedFilename(f"{scratch}/old", shard, 2) for shard in (0, 1))
        slices = [""] * len(values) + ["4 3 -:0,1"]
        session.run(op.SaveSlices(first, [*values, "m"], slices, [*values.values(), matrix[:, :1]]))
        session.run(op.SaveSlices(second, ["m"], ["4 3 -:1,2"], [matrix[:, 1:]]))
        g.files |= {file.name: file.read_bytes() for file in Path(scratch).iterdir()}
    pattern = op.ShardedFilespec("old", 2)
    return (
        [op.Restore(pattern, name, tf.as_dtype(value.dtype)) for name, value in values.items()],
        op.Restore("o*-of-*2", "m", tf.float32, preferred_shard=1),
        op.RestoreSlice(pattern, "m", "4 3 1,2:0,2", tf.float32),
    )


def refused_save(names: list[str], slices: list[str], g: Builder) -> Any:
    with after(op.SaveV2("model", names, g.feed(slices), [g.f([2]), g.f([2])])):
        return tf.identity(g.f([]))


suite.add("twice", partial(refused_save, ["x", "x"], ["", ""]), writes=True, error=("x", "twice"))
suite.add("misfit", partial(refused_save, ["x", "y"], ["", "4 0,3"]), writes=True, error=("[3]",))
