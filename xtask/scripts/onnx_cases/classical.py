"""Linear models, support vector machines, and the steps of pipelines."""

import io
from typing import Any

import numpy as np
from PIL import Image

from .builder import Builder, Family
from .microsoft import MS
from .trees import ML, TRANSFORMS

CASES = Family()
KERNELS = "LINEAR POLY RBF SIGMOID".split()
TEXTS = ["The ferry, to Tromsø!", "", "a ab abc abcd", "  x;y;;zz  "]


def numbers(g: Builder, count: int) -> list[float]:
    return [float(x) for x in g.floats(count)]


@CASES.add("model-linear")
def linear(g: Builder) -> None:
    x, op = g.x(9, 4), ML + "LinearClassifier"
    for transform in TRANSFORMS:
        three: dict[str, Any] = {"coefficients": numbers(g, 12), "intercepts": numbers(g, 3)}
        one: dict[str, Any] = {"coefficients": numbers(g, 4), "intercepts": numbers(g, 1)}
        g.many(2, op, x, classlabels_strings=["a", "b", "c"], post_transform=transform, **three)
        g.many(2, op, x, classlabels_ints=[4, 2], post_transform=transform, **one)
        g(ML + "LinearRegressor", x, targets=3, post_transform=transform, **three)
        g(ML + "LinearRegressor", x, post_transform=transform, **one)
    g.many(2, op, g.feed([3, -1, 0, 2]), classlabels_ints=[1, 2, 3], multi_class=1, **three)
    g(ML + "LinearRegressor", g.feed(g.rng.uniform(0, 0.4, (7, 2)).astype(np.float32)),
      coefficients=[1.0, 1.0, 0.5, 2.0], targets=2, post_transform="PROBIT")  # fmt: skip


@CASES.add("model-svm")
def svm(g: Builder) -> None:
    x, op = g.x(11, 3), ML + "SVMClassifier"
    for kernel, transform in zip(KERNELS, TRANSFORMS, strict=True):
        for counts in ([5, 6], [2, 9, 3, 1]):
            classes, vectors = len(counts), sum(counts)
            pairs = classes * (classes - 1) // 2
            machine: dict[str, Any] = {
                "kernel_type": kernel, "kernel_params": [0.3, 0.5, len(counts) // 2 + 1.0],
                "support_vectors": numbers(g, 3 * vectors), "rho": numbers(g, pairs),
                "coefficients": numbers(g, (classes - 1) * vectors),
            }  # fmt: skip
            labels: dict[str, Any] = {"vectors_per_class": counts}
            labels["classlabels_ints"] = list(range(5, 5 + classes))
            g.many(2, op, x, post_transform=transform, **machine, **labels)
            g.many(
                2, op, x, prob_a=numbers(g, pairs), prob_b=numbers(g, pairs), **machine, **labels
            )
        machine |= {"coefficients": numbers(g, vectors), "rho": [0.2]}
        g(ML + "SVMRegressor", x, n_supports=vectors, one_class=int(kernel == "RBF"), **machine)
    plain: dict[str, Any] = {"rho": [0.1], "kernel_params": [0.0] * 3}
    g(ML + "SVMRegressor", x, coefficients=numbers(g, 3), **plain)
    for names in (["no", "yes"], ["a", "b", "c"]):
        g.many(
            2, op, x, classlabels_strings=names, coefficients=numbers(g, 3 * len(names)), **plain
        )


@CASES.add("step-numbers")
def number_steps(g: Builder) -> None:
    holes = g.floats(5, 3)
    holes[g.rng.random(holes.shape) < 0.4] = np.nan
    x, counts = g.x(5, 3), g.feed(g.rng.integers(-1, 3, (5, 3)))
    for rows in (x, counts, g.feed(g.floats(3).astype(np.float64))):
        g(ML + "Scaler", rows, offset=numbers(g, 3), scale=numbers(g, 3))
        g(ML + "Scaler", rows, offset=[0.5], scale=[3.0])
    signs = g.feed([[-4.0, 1.0, 2.0], [-1.0, -2.0, -4.0], [0.0, 0.0, 0.0]])
    for norm in ("MAX", "L1", "L2"):
        for rows in (signs, counts, g.x(37)):
            g(ML + "Normalizer", rows, norm=norm)
    g(
        ML + "Imputer",
        g.feed(holes),
        imputed_value_floats=numbers(g, 3),
        replaced_value_float=np.nan,
    )
    g(ML + "Imputer", signs, imputed_value_floats=[9.0])
    g(ML + "Imputer", counts, imputed_value_int64s=[7, 8, 9], replaced_value_int64=-1)
    g(ML + "FeatureVectorizer", x, g.x(5, 2), g.x(5, 1), inputdimensions=[2, 3, 1])
    g(ML + "FeatureVectorizer", g.feed([1, 2]), g.feed([3]), inputdimensions=[2, 1])
    for metric in ("euclidean", "sqeuclidean"):
        g(MS + "CDist", x, g.floats(7, 3), metric=metric)


@CASES.add("step-categories")
def categories(g: Builder) -> None:
    names, codes = g.feed(np.array([["elm", "ash"], ["yew", "elm"]], object)), g.feed([1, 7, -2, 0])
    for given in (names, codes):
        g(ML + "CategoryMapper", given, cats_strings=["ash", "elm"], cats_int64s=[7, 1])
    g(ML + "LabelEncoder", names, classes_strings=["ash", "elm"], default_int64=9)
    g(ML + "LabelEncoder", codes, classes_strings=["ash", "elm"], default_string="other")
    g(ML + "OneHotEncoder", names, cats_strings=["elm", "oak", "ash"])
    g(ML + "OneHotEncoder", codes, cats_int64s=[7, 0, -2, 1], zeros=0)
    g(ML + "OneHotEncoder", g.feed([1.7, -0.5, np.nan, 4.0]), cats_int64s=[0, 1])


@CASES.add("text-tokens")
def tokens(g: Builder) -> None:
    texts = g.feed(np.array(TEXTS, object))
    ways: list[dict[str, Any]] = [
        {"tokenexp": r"\w+"}, {"tokenexp": "a|ab|abc|y*"}, {"tokenexp": r"\b\pL\pL+\b"},
        {"tokenexp": "q"}, {"separators": [" ", ";|;;", r"[,!]"]},
    ]  # fmt: skip
    for way in ways:
        g(MS + "Tokenizer", texts, mark=0, mincharnum=1, pad_value="#", **way)
        g(MS + "Tokenizer", texts, mark=1, mincharnum=2, pad_value="", **way)
    square = g.feed(np.array([["ab", ""], ["c", "def"]], object))
    g(MS + "Tokenizer", square, mark=1, mincharnum=1, pad_value="#", separators=[""])
    g(MS + "Tokenizer", square, mark=0, mincharnum=1, pad_value="#", tokenexp=".")


@CASES.add("text-hashes")
def hashes(g: Builder) -> None:
    for keys in (np.array(TEXTS, object), g.integers(np.int32, 5), g.integers(np.int64, 2, 2)):
        g(MS + "MurmurHash3", fed := g.feed(keys))
        g(MS + "MurmurHash3", fed, positive=0, seed=42)


@CASES.add("step-experimental", 8)
def experimental(g: Builder) -> None:
    x = g.x(2, 3, 5, 6)
    g("ImageScaler", x, scale=0.5, bias=numbers(g, 3))
    g("Crop", x, border=[1, 2, 0, 1])
    g("Crop", x, border=[1, 2, 0, 0], scale=[2, 3])
    g("Scale", x, scale=1.5)
    g("DynamicSlice", x, g.feed([1, -4]), g.feed([9, -1]), g.feed([1, 3]))
    for op in ("Affine", "ParametricSoftplus", "ScaledTanh"):
        g(op, x, alpha=0.7, beta=-1.5)


@CASES.add("step-images")
def images(g: Builder) -> None:
    g.uses_reference = True
    for kind in ("BMP", "JPEG", "PNG"):
        Image.fromarray(g.integers(np.uint8, 9, 11, 3)).save(file := io.BytesIO(), kind)
        encoded = g.feed(np.frombuffer(file.getvalue(), np.uint8))
        for pixel_format in ("RGB", "BGR", "Grayscale"):
            g("ImageDecoder", encoded, pixel_format=pixel_format)
