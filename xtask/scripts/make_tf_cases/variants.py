"""Earlier versions and rarer siblings of the array, variable, list and table ops."""

import numpy as np
import tensorflow as tf

from .build import Builder, Fetches, Suite, op
from .state import after, ref_variable, resource

suite = Suite("variants")

ROW_UPDATES = ("Div", "Max", "Min", "Mul", "Sub")
TUPLE_UPDATES = ("Add", "Max", "Min", "Sub", "Update")
BLOCK = ([1, -1], [3, 0], [1, -2])  # Begin, end and strides of a [2, 2] part of a [4, 4] matrix.


def updated(g: Builder, name: str, *operands: object) -> tf.Tensor:
    """A [4, 4] resource variable after one update."""
    with after(getattr(op, name)(handle := resource(g, g.normal([4, 4]), name), *operands)):
        return op.ReadVariableOp(handle, tf.float32)


def stacked(items: tf.Tensor) -> tf.Tensor:
    return op.TensorListStack(items, -1, tf.float32)


suite.table({
    "rearrange": lambda g: [
        blocks := op.SpaceToBatch(g.f([1, 3, 4, 2]), [[1, 0], [1, 1]], 2),
        op.BatchToSpace(blocks, [[0, 1], [2, 0]], 2), op.Reverse(g.f([2, 3, 2]), [True, False, True]),
        op.ConcatOffset(1, [g.feed([2, 3, 4]), g.feed([2, 5, 4])]), op.Empty([2, 3], tf.int32, True),
        op.ParallelConcat([g.w([1, 3]), g.w([1, 3])], [2, 3]),
        op.UnravelIndex(g.i([5], 0, 23), [2, 3, 4]), op.UnravelIndex(g.i([], 0, 23), [6, 4]),
        op.ParallelDynamicStitch([g.feed([3, 0]), g.feed([[1], [2]])], [g.f([2, 3]), g.f([2, 1, 3])])],
    "updates": lambda g: [
        op.StridedSliceGrad([4, 4], *BLOCK, g.f([2, 2])),
        op.TensorStridedSliceUpdate(g.f([4, 4]), *BLOCK, g.f([2, 2])),
        *(getattr(op, f"Inplace{name}")(op.DeepCopy(g.f([4, 3])), [2, 0], g.f([2, 3]))
          for name in ("Add", "Sub", "Update")),
        op.ScatterNdNonAliasingAdd(g.f([4, 3]), g.i([5, 1], 0, 3), g.f([5, 3]))],
    "diagonals": lambda g: [
        op.DiagPart(g.f([2, 3, 2, 3])), op.MatrixDiag(g.f([2, 3])), op.MatrixDiagPart(x := g.f([2, 3, 4])),
        op.MatrixSetDiag(x, g.f([2, 3])), bands := op.MatrixDiagPartV2(x, [-1, 2], 9.0),
        op.MatrixDiagV2(bands, [-1, 2], 3, 4, -9.0), op.MatrixSetDiagV2(x, g.f([2, 3]), 1)],
    "search": lambda g: [
        op.InTopK(g.f([6, 5]), g.i([6], 0, 4), 2), op.NthElement(x := g.f([3, 7]), 2), op.NthElement(x, 1, True),
        op.UniqueV2(g.i([9, 2], 0, 1), [0]), op.UniqueWithCountsV2(g.i([2, 9], 0, 1), [-1], tf.int64),
        op.UniqueV2(g.i([9], 0, 3), np.zeros(0, np.int32))],
    "reference-updates": lambda g: [
        *(getattr(op, f"Scatter{name}")(ref_variable(g, g.normal([4, 4])), [3, 0, 3], g.u([3, 4], 0.5, 2))
          for name in ROW_UPDATES),
        *(getattr(op, f"ScatterNd{name}")(ref_variable(g, g.normal([4, 4])), [[3, 1], [0, 2]], g.f([2]))
          for name in TUPLE_UPDATES),
        op.StridedSliceAssign(ref_variable(g, g.normal([4, 4])), *BLOCK, g.f([2, 2])),
        op.CountUpTo(ref_variable(g, g.ints([], 0, 5)), 9)],
    "resource-updates": lambda g: [
        *(updated(g, f"ResourceScatter{name}", [3, 0, 3], g.u([3, 4], 0.5, 2)) for name in ROW_UPDATES),
        *(updated(g, f"ResourceScatterNd{name}", [[3, 1], [0, 2]], g.f([2])) for name in TUPLE_UPDATES),
        updated(g, "ResourceStridedSliceAssign", *BLOCK, g.f([2, 2])),
        op.ResourceCountUpTo(resource(g, g.ints([], 0, 5)), 9, tf.int32)],
    "optionals": lambda g: [
        op.OptionalHasValue(some := op.OptionalFromValue([g.f([2]), g.s([])])),
        op.OptionalGetValue(some, [tf.float32, tf.string], [[2], []]), op.OptionalHasValue(op.OptionalNone())],
    "lists": lambda g: [
        stacked(items := op.TensorListScatter(g.f([3, 2, 2]), [2, 0, 1], [2, 2])),
        stacked(op.TensorListScatterV2(g.f([2, 2]), [3, 1], [2], 5)),
        op.TensorListConcat(items, tf.float32, [2, 2]), stacked(op.TensorListConcatLists(items, items, tf.float32))],
})


@suite.case()
def temporary_variable(g: Builder) -> Fetches:
    variable = op.Assign(op.TemporaryVariable([3], tf.float32, "sum"), g.f([3]))
    return op.DestroyTemporaryVariable(op.AssignAdd(variable, g.f([3])), "sum")


@suite.case()
def destroyed_resource(g: Builder) -> Fetches:
    handle = resource(g, g.normal([2]))
    g.first(op.DestroyResourceOp(handle))
    return op.VarIsInitializedOp(handle)


@suite.case()
def stacks(g: Builder) -> Fetches:
    stack = op.StackV2(5, tf.float32)
    with after(op.StackPushV2(stack, g.f([2]))):
        pushed = op.StackPushV2(stack, g.f([3]))
    with after(pushed):
        top = op.StackPopV2(stack, tf.float32)
    with after(top):
        bottom = op.StackPopV2(stack, tf.float32)
    with after(bottom), after(op.StackCloseV2(stack)):
        return [pushed, top, op.Identity(bottom)]


@suite.case()
def read_file(g: Builder) -> Fetches:
    g.files["note.txt"] = "\n".join(g.sentences(2))
    return op.ReadFile("note.txt")


@suite.case()
def reference_tables(g: Builder) -> Fetches:
    words = g.vocabulary(6)
    g.files["words.txt"] = "".join(f"{word}\n" for word in words[:4])
    fixed, from_file = op.HashTable(tf.string, tf.int64), op.HashTable(tf.string, tf.int64)
    mutable = op.MutableHashTable(tf.string, tf.int64)
    g.first(
        op.InitializeTable(fixed, words[:3], g.ints([3], 0, 99, np.int64)),
        op.InitializeTableFromTextFile(from_file, "words.txt", -2, -1),
        op.LookupTableImport(mutable, words[:2], g.ints([2], 0, 99, np.int64)),
        op.LookupTableInsert(mutable, words[1:5], g.ints([4], 0, 99, np.int64)),
    )
    return [[op.LookupTableFind(table, g.feed(words), np.int64(-1)), op.LookupTableSize(table)]
            for table in (fixed, from_file, mutable)]


@suite.case()
def tables_of_rows(g: Builder) -> Fetches:
    """An export has no order of its own, so it is sorted by key."""
    keys = np.array(g.perm(5), np.int64)
    plain = op.MutableHashTableOfTensorsV2(tf.int64, tf.float32, shared_name="plain", value_shape=[2])
    dense = op.MutableDenseHashTableV2(np.int64(-1), np.int64(-2), tf.float32, shared_name="dense", value_shape=[2])
    g.first(*(op.LookupTableInsertV2(table, keys[:3], g.normal([3, 2])) for table in (plain, dense)))
    exported = op.LookupTableExportV2(plain, tf.int64, tf.float32)
    found = [op.LookupTableFindV2(table, g.feed(keys), [7.0, 8.0]) for table in (plain, dense)]
    return [found, [tf.gather(part, tf.argsort(exported.keys)) for part in exported]]


@suite.case()
def anonymous_tables(g: Builder) -> Fetches:
    keys, found = g.ints([3], 0, 5, np.int64) + [0, 6, 12], []
    for table in (
        op.AnonymousHashTable(tf.int64, tf.float32), op.AnonymousMutableHashTable(tf.int64, tf.float32),
    ):
        with after(op.LookupTableImportV2(table, keys[:2], g.f([2]))):
            found.append(op.LookupTableFindV2(table, g.feed(keys), -1.0))
    return found
