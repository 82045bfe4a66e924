"""String ops, and the sparse and ragged ops that text pipelines put around them."""

import numpy as np
import tensorflow as tf

from .build import INF, NAN, Builder, Fetches, Suite, op

suite = Suite("strings")

UNICODE = ["naïve café", "Ünïcödé ÉTÉ", "日本語のテキスト", "Привет, Мир", "a😀b€c¢d", "Ελλάδα 2"]
UNITS = ("BYTE", "UTF8_CHAR")


def unicode(g: Builder) -> tf.Tensor:
    return g.feed([UNICODE[k] + g.pick("", "!", " é") for k in g.perm(len(UNICODE))[: g.dim(4, 6)]])


def messy(g: Builder) -> tf.Tensor:
    """Sentences with mixed case, digits, punctuation and stray white space."""
    lines = [f"{s.title()}, {g.dim(1, 999)} {s[:4].upper()}!" for s in g.sentences(g.dim())]
    return g.feed([*lines, "", " \t padded  twice \n", "   "])


def sparse(g: Builder, rows: int, columns: int) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Indices, values and shape of a sparse matrix whose second and last rows are empty."""
    present = g.mask([rows, columns])
    present[[1, -1]], present[0, 0] = False, True
    indices = np.argwhere(present)
    return g.feed(indices), g.i([len(indices)], 1, 99, np.int64), g.feed([rows, columns], np.int64)


def row_splits(g: Builder) -> np.ndarray:
    return np.cumsum([0, g.dim(3, 5), 0, 1, g.dim()], dtype=np.int64)


suite.table({
    "substr-fixed-small": lambda _: op.Substr("123 heythere 123 ", 4, 8),
    "substr-fixed-large": lambda _: op.Substr("a" * 30_000, 0, 25_000),
    "substr": lambda g: [
        op.Substr(x := g.s(s := g.shape(2)), g.dim(0, 2), g.dim(1, 3)), op.Substr(x, 1, 100),
        op.Substr(x, -g.dim(2, 3), 2), op.Substr(x, 1, -1), op.Substr(x, g.i(s, -3, 2), g.i(s, 1, 3)),
        op.Substr(x, g.i(s[1:], 0, 2, np.int64), g.i(s[1:], 1, 3, np.int64)),
        op.Substr(g.feed(["abc", "abcd"]), 3, 2)],
    "substr-utf8": lambda g: [
        op.Substr(x, pos, g.dim(2, 4), unit)
        for x in [unicode(g)] for pos in (0, g.dim(1, 4), -g.dim(2, 5)) for unit in UNITS],
    "join": lambda g: [
        op.StringJoin([x := g.s(s := g.shape(2)), y := g.s(s)]),
        op.StringJoin([x, g.s([]), y], g.pick("-", ", ")), op.Add(x, g.s(s[1:]))],
    "reduce-join": lambda g: [
        op.ReduceJoin(x, axes, g.pick(False, True), g.pick(" ", "|", ""))
        for x in [g.s(g.shape(3, 2, 3))] for axes in (0, -1, [0, 2], [2, 0], [0, 1, 2])
    ] + [op.ReduceJoin(g.s([2, 0]), 1)],
    "length": lambda g: [op.StringLength(x, unit) for x in (messy(g), unicode(g)) for unit in UNITS],
    "lower-upper-strip": lambda g: [
        op.StringStrip(x := messy(g)), op.StringLower(x), op.StringUpper(x),
        *(f(y, encoding) for y in [unicode(g)] for f in (op.StringLower, op.StringUpper)
          for encoding in ("", "utf-8"))],
    "split-v2": lambda g: [
        op.StringSplitV2(x := messy(g), ""), op.StringSplitV2(x, " "), op.StringSplitV2(x, "", 1),
        op.StringSplitV2(g.feed([*g.sentences(2, "<>"), "<>a<><>b<>"]), "<>", g.pick(-1, 2, 3))],
    "split-v1": lambda g: [
        op.StringSplit(x := messy(g), " ,"), op.StringSplit(x, " ", skip_empty=False),
        op.StringSplit(g.s([g.dim()]), "")],
    "regex": lambda g: [
        op.StaticRegexReplace(x := messy(g), r"[[:punct:]]|\d", ""),
        op.StaticRegexReplace(x, r"(\w+) (\w+)", r"\2_\1", replace_global=g.pick(False, True)),
        op.StaticRegexReplace(x, r"(?i)[aeiou]", r"<\0>", replace_global=False),
        op.StaticRegexReplace(unicode(g), r"\w", "."), op.RegexReplace(x, g.feed(r"\s+"), g.feed("$1")),
        op.StaticRegexFullMatch(x, r"[A-Z].*!"), op.RegexFullMatch(x, g.feed(r"\s*"))],
    "as-string": lambda g: [
        op.AsString(n := g.i(g.shape(2), -999, 999)), op.AsString(n, width=g.dim(5, 7), fill="0"),
        op.AsString(g.full_range([3], np.int64)), op.AsString(g.b([4])),
        op.AsString(x := g.f([g.dim()], 50)), op.AsString(x, precision=g.dim(0, 3), width=9),
        op.AsString(x, precision=2, scientific=True), op.AsString(x, shortest=True),
        op.AsString(g.feed([INF, -INF, NAN, 0.0]))],
    "to-number": lambda g: [
        op.StringToNumber(g.feed([*map(str, g.normal([g.dim()], 9)), " 2.5 ", "-1e3", ".5", "inf"])),
        op.StringToNumber(g.feed([*map(str, g.ints([4], -999, 999)), "007", " 12"]), tf.int32),
        op.StringToNumber(g.feed([str(2**62 + g.dim()), "-5"]), tf.int64)],
    "hash-bucket-fast": lambda g: [
        op.StringToHashBucketFast(x, buckets)
        for x in [g.feed([" ".join(g.sentences(30))[:n] for n in
                          (0, 1, 3, 4, 7, 8, 16, 17, 32, 33, 64, 65, 128, 129, g.dim(130, 250))])]
        for buckets in (g.dim(10, 1000), 2**63 - 1)],
    "ngrams": lambda g: [
        op.StringNGrams(x, splits, g.pick(" ", "_"), widths, "<s>", "</s>", pad, preserve)
        for ends in [row_splits(g)] for x, splits in [(g.s([ends[-1]]), g.feed(ends))]
        for widths, pad, preserve in (([2], 0, False), ([1, 3], -1, False), ([3], 0, True))],
    "array-ops": lambda g: [
        op.Equal(x := g.s([n := g.dim(4, 6), 2]), x[1]), op.GatherV2(x, g.i([3], 0, n - 1), 0),
        op.ConcatV2([x, g.s([1, 2])], 0), op.Transpose(x, [1, 0]), op.Tile(x[:1], [2, 2]),
        op.SelectV2(g.b([n, 1]), x, ""), op.Unique(tf.concat([x[:, 0], x[::-1, 0]], 0)),
        op.PadV2(x, [[0, 1], [1, 0]], "pad"), op.Fill([2], x[0, 0])],
    "unicode": lambda g: [
        decoded := op.UnicodeDecode(unicode(g), "UTF-8"),
        op.UnicodeEncode(decoded.char_values + 1, decoded.row_splits, "UTF-8")],
    "decode-raw-base64": lambda g: [
        op.DecodeRaw(g.feed([g.normal([3]).tobytes() for _ in range(g.dim())]), tf.float32),
        text := op.EncodeBase64(x := unicode(g)), op.EncodeBase64(x, pad=True), op.DecodeBase64(text)],
    "sparse-to-dense": lambda g: [
        op.SparseToDense((m := sparse(g, r := g.dim(4, 6), 4))[0], m[2], m[1], np.int64(-1)),
        op.SparseReshape(m[0], m[2], np.array([-1, 2, r])),
        op.SparseToDense((t := op.StringSplitV2(messy(g), ""))[0], t[2], t[1], "")],
    "sparse-fill-empty-rows": lambda g: op.SparseFillEmptyRows(
        *sparse(g, *g.shape(2, 4, 6)), np.int64(-1)),
    "ragged-to-tensor": lambda g: [
        (words := tf.strings.split(messy(g))).to_tensor("-"), words.to_tensor(shape=[None, g.dim()]),
        op.RaggedTensorToTensor(
            np.int64(-1), g.f([(ends := row_splits(g))[-1], 2]), 0.0, [g.feed(ends)], ["ROW_SPLITS"]),
        op.RaggedRange(g.i([3], 0, 2), g.i([3], 2, 6), 1)],
})


@suite.case()
def parse_example(g: Builder) -> Fetches:
    """Dense features with a default, and sparse, ragged and padded ones."""
    width, records = g.dim(2, 4), []
    for row in range(g.dim(3, 5)):
        example = tf.train.Example()
        feature = example.features.feature
        feature["point"].float_list.value.extend(g.normal([width]))
        feature["extra"].bytes_list.value.append(b"not asked for")
        if row != 1:
            feature["age"].int64_list.value.append(g.dim(1, 99) * (-1) ** (row // 2))
            feature["tags"].bytes_list.value.extend(g.words([g.dim(1, 3)]).tolist())
            feature["ids"].int64_list.value.extend(g.ints([g.dim(1, 4)], 1, 2**40, np.int64))
            feature["steps"].float_list.value.extend(g.normal([g.dim(1, 3)]))
        records.append(example.SerializeToString(deterministic=True))
    parsed = tf.io.parse_example(g.feed(records, name="examples"), {
        "point": tf.io.FixedLenFeature([width], tf.float32),
        "age": tf.io.FixedLenFeature([], tf.int64, default_value=-7),
        "tags": tf.io.VarLenFeature(tf.string),
        "ids": tf.io.RaggedFeature(tf.int64),
        "steps": tf.io.FixedLenSequenceFeature([], tf.float32, allow_missing=True),
    })
    return parsed["point"].op.outputs
