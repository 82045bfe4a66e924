"""Sparse and ragged tensors, counting, and the parsers and hashes of feature pipelines."""

import numpy as np
import tensorflow as tf

from .build import Builder, Fetches, Suite, op
from .strings import row_splits, unicode

suite = Suite("sparse")

Sparse = tuple[tf.Tensor, tf.Tensor, tf.Tensor]
BROKEN_TEXT = [b"ok", b"a\xffb", b"\xe2\x82 cut", b"tab\x01"]


def floats(g: Builder, *shape: int, shuffled: bool = False) -> Sparse:
    indices = np.argwhere(g.mask(shape))
    order = g.perm(len(indices)) if shuffled else slice(None)
    return g.feed(indices[order]), g.f([len(indices)]), g.feed(shape, np.int64)


def words(g: Builder, rows: int) -> Sparse:
    indices = np.array([(row, at) for row in range(rows) for at in range(row % 3 + 1)], np.int64)
    return g.feed(indices), g.s([len(indices)]), g.feed([rows, 3], np.int64)


def record(g: Builder) -> bytes:
    example = tf.train.Example()
    example.features.feature["point"].float_list.value.extend(g.normal([2]))
    example.features.feature["ids"].int64_list.value.extend(g.ints([g.dim()], 0, 99))
    return bytes(example.SerializeToString(deterministic=True))


suite.table({
    "add": lambda g: [
        op.SparseAdd(*(a := floats(g, 4, 5)), *(b := floats(g, 4, 5)), 0.0), op.SparseAdd(*a, *b, 0.9),
        op.SparseSparseMaximum(*a, *b), op.SparseSparseMinimum(*a, *b),
        op.SparseTensorDenseAdd(*a, g.f([4, 5]))],
    "with-dense": lambda g: [
        getattr(op, f"SparseDenseCwise{name}")(*a, g.f(shape))
        for a in [floats(g, 3, 4)] for name, shape in (("Add", [3, 4]), ("Div", [4]), ("Mul", [3, 1]))],
    "matmul": lambda g: [
        op.SparseTensorDenseMatMul(*(a := floats(g, 4, 5)), g.f([5, 3])),
        op.SparseTensorDenseMatMul(*a, g.f([3, 4]), True, True)],
    "reduce": lambda g: [
        getattr(op, f"SparseReduce{name}")(*a, axes, keep)
        for a in [floats(g, 3, 2, 4)] for name in ("Max", "MaxSparse", "Sum", "SumSparse")
        for axes, keep in (([1], False), ([0, -1], True))],
    "rearrange": lambda g: [
        op.SparseReorder(*floats(g, 3, 4, shuffled=True)),
        op.SparseConcat(*zip(a := floats(g, 3, 5), floats(g, 3, 2)), -1),
        op.SparseSlice(*a, np.array([1, 2]), np.array([5, 2])), op.SparseSplit(np.int64(1), *a, 3)],
    "cross": lambda g: [
        op.SparseCross(*(columns := list(zip(words(g, 3), words(g, 3)))), dense := [g.s([3, 2])],
                       False, 0, 0, tf.string, tf.string),
        op.SparseCross(*columns, dense, True, 1000, 956888297470, tf.int64, tf.string),
        op.SparseCrossV2(*columns, dense, "-"),
        (crossed := tf.ragged.cross([tf.strings.split(g.feed(g.sentences(3))), dense[0]])).values,
        crossed.row_splits, tf.ragged.cross_hashed([crossed, dense[0]], 97).values],
    "ragged": lambda g: [
        op.RaggedGather([splits := g.feed(ends := row_splits(g))], x := g.f([ends[-1], 2]),
                        g.i([5], 0, 3), 1),
        op.RaggedTensorToSparse([splits], x),
        op.RaggedFillEmptyRows(g.feed([0, 0, 2, 4], np.int64), g.f([4]), np.int64(6), -1.0),
        op.RaggedTensorFromVariant(op.RaggedTensorToVariant([splits], x, True), 0, 1, tf.float32),
        op.RaggedTensorFromVariant(op.RaggedTensorToVariant([splits], x, False), 1, 1, tf.float32)],
    "counts": lambda g: [
        op.HistogramFixedWidth(g.f([30], 2), [-2.0, 3.0], 7),
        *(op.RaggedBincount(g.feed(ends), g.i([ends[-1]], 0, 5), 5, weights, binary)
          for ends in [row_splits(g)] for weights, binary in ((g.f([ends[-1]]), False), (g.f([0]), True))),
        op.SparseBincount((m := floats(g, 3, 4))[0], g.i([6], 0, 4), m[2], 4, m[1])],
    "csv": lambda g: [
        op.DecodeCSV(g.feed(['1,2.5,"a,""b"""', ",-1e2,c", " 7 ,,"]), [[9], [0.5], ["none"]]),
        op.DecodeCSV(g.feed(["1;NA;x", "2;3;y"]), [[0.5], ["-"]], ";", na_value="NA", select_cols=[1, 2])],
    "hashes": lambda g: [
        op.StringToHashBucket(x := g.feed([*g.sentences(6), "", "abc"]), 2**40),
        op.StringToHashBucketStrong(x, 2**40, [g.dim(1, 99), 2**50]),
        op.Fingerprint(x, "farmhash64"), op.Fingerprint(g.s([2, 3]), "farmhash64"),
        op.Fingerprint(g.f([3, 5]), "farmhash64")],
    "text": lambda g: [
        *(op.DecodePaddedRaw(g.feed([b"\x01\x02\x03", b"abcdefg"]), 4, tf.uint16, little)
          for little in (False, True)),
        op.StringFormat([g.i([2, 9]), g.s([2]), g.b([])], "a %s b %s c %s", "%s", 2),
        op.UnsortedSegmentJoin(g.s([5, 2]), g.i([5], 0, 2), 4, "+"),
        op.UnsortedSegmentJoin(g.feed(["", "a", "", "b", ""]), [0, 0, 0, 0, 1], 2, "+"),
        op.UnicodeDecodeWithOffsets(unicode(g), "UTF-8"),
        *(op.UnicodeTranscode(g.feed(BROKEN_TEXT), "UTF-8", "UTF-8", errors, 63, True)
          for errors in ("replace", "ignore"))],
    "parse-older": lambda g: [
        op.ParseExample(g.feed([record(g), record(g)]), np.array([], "S"), ["ids"], ["point"],
                        [np.zeros(0, np.float32)], [tf.int64], [[2]]),
        op.ParseSingleExample(g.feed(record(g)), [[1.0, 2.0]], 1, ["ids"], ["absent"], [tf.int64], [[2]])],
})


@suite.case()
def parse_sequence_example(g: Builder) -> Fetches:
    records = []
    for steps in (3, 1, 2):
        example = tf.train.SequenceExample()
        example.context.feature["id"].int64_list.value.append(g.dim(1, 99))
        lists = example.feature_lists.feature_list
        for _ in range(steps):
            lists["point"].feature.add().float_list.value.extend(g.normal([2]))
            lists["tags"].feature.add().bytes_list.value.extend(g.words([g.dim(1, 3)]).tolist())
            lists["ids"].feature.add().int64_list.value.extend(g.ints([g.dim(1, 3)], 0, 99))
        records.append(example.SerializeToString(deterministic=True))
    context, _, _ = tf.io.parse_sequence_example(g.feed(records), {"id": tf.io.FixedLenFeature([], tf.int64)}, {
        "point": tf.io.FixedLenSequenceFeature([2], tf.float32),
        "tags": tf.io.VarLenFeature(tf.string),
        "ids": tf.io.RaggedFeature(tf.int64),
    })
    return context["id"].op.outputs
