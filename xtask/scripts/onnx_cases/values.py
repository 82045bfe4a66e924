"""Sequences, maps and optionals as a model's inputs and outputs."""

from typing import Any

import numpy as np

from .builder import Builder, Family
from .trees import ML

CASES = Family()


@CASES.add("value-maps")
def maps(g: Builder) -> None:
    g(ML + "ZipMap", g.x(3, 2), classlabels_strings=["no", "yes"])
    g(ML + "ZipMap", g.x(3), classlabels_int64s=[2, 5, 9])
    named = g.feed_value({"b": np.float32(2.5), "z": np.float32(1), "a": np.float32(-1)})
    g(ML + "DictVectorizer", named, string_vocabulary=["a", "c", "b"])
    floats = g.feed_value({5: np.float32(2.5), 1: np.float32(-7.75), 2: np.float32(3)})
    g(ML + "DictVectorizer", floats, int64_vocabulary=[3, 2, 1])
    for to in ("TO_FLOAT", "TO_INT64", "TO_STRING"):
        g(ML + "CastMap", floats, cast_to=to)
        g(ML + "CastMap", floats, cast_to=to, map_form="SPARSE", max_map=4)


@CASES.add("value-sequences")
def sequences(g: Builder) -> None:
    items = g.feed_value([g.floats(2, 3), g.floats(1, 3)])
    g("SequenceInsert", items, g.x(4, 3), g.feed(1))
    g("SequenceErase", items)
    g("ConcatFromSequence", items, axis=0)
    g("Identity", items)
    g("SplitToSequence", g.feed(np.arange(5)), g.feed(2))


@CASES.add("value-optionals")
def optionals(g: Builder) -> None:
    examples: list[Any] = [g.floats(2), [g.floats(1), g.floats(3)]]
    for example in examples:
        g("OptionalGetElement", g.feed_value(example, optional="given"))
        g("OptionalHasElement", g.feed_value(example, optional="absent"))
