"""Random trees. Features and thresholds share a few values, so that many rows lie on a split."""

import itertools
from collections import defaultdict
from typing import Any

import numpy as np
from onnx import numpy_helper

from .builder import Builder, Family, Name

CASES = Family()
ML = "ai.onnx.ml."
MODES = [f"BRANCH_{mode}" for mode in "LEQ LT GTE GT EQ NEQ".split()]
TRANSFORMS = "NONE SOFTMAX LOGISTIC SOFTMAX_ZERO".split()
SPLITS = np.array([-np.inf, -2, -0.1, -0.0, 0.0, 0.1, 1, 3, 1e30, np.inf])
FEATURES = 4


def rows(g: Builder, dtype: Any = np.float32, count: int = 43) -> Name:
    """Values on the splits, right beside them, and missing."""
    splits = SPLITS.astype(dtype)
    near = [np.nextafter(splits, dtype(side)) for side in (-np.inf, np.inf)]
    pool = np.concatenate([splits, splits, *near, np.full(6, np.nan, dtype)])
    return g.feed(g.rng.choice(pool, (count, FEATURES)), ["rows", FEATURES])


def listed(g: Builder, kind: str, votes: list[list[int]], low: float = -1) -> dict[str, Any]:
    """The attributes of the older ops. Each leaf of tree i votes for the targets `votes[i]`."""
    lists: dict[str, list[Any]] = defaultdict(list)

    def grow(tree: int, node: int, depth: int) -> None:
        is_leaf = depth == 0 or (node > 0 and g.rng.random() < 0.35)
        children = [0, 0] if is_leaf else [next(ids), next(ids)]
        fields = {
            "treeids": tree, "nodeids": node, "featureids": int(g.rng.integers(FEATURES)),
            "modes": "LEAF" if is_leaf else str(g.rng.choice(MODES)),
            "values": float(g.rng.choice(SPLITS)),
            "truenodeids": children[0], "falsenodeids": children[1],
            "missing_value_tracks_true": int(g.rng.integers(2)),
        }  # fmt: skip
        for name, value in fields.items():
            lists[f"nodes_{name}"].append(value)
        for target in votes[tree] if is_leaf else []:
            vote = {"treeids": tree, "nodeids": node, "ids": target}
            for name, value in (vote | {"weights": g.rng.uniform(low, 1) / 3}).items():
                lists[f"{kind}_{name}"].append(value)
        for child in [] if is_leaf else children:
            grow(tree, child, depth - 1)

    for tree in range(len(votes)):
        ids = itertools.count(1)
        grow(tree, 0, [8, 0, 3][tree] if tree < 3 else 2)
    return dict(lists)


@CASES.add("tree-regressors")
def regressors(g: Builder) -> None:
    x, op = rows(g), ML + "TreeEnsembleRegressor"
    g(op, x, n_targets=1, **listed(g, "target", [[0]] * 11))
    g(op, g.x(1, FEATURES), n_targets=1, base_values=[0.5], **listed(g, "target", [[0]] * 9))
    g(op, g.feed(g.rng.integers(-3, 4, (9, FEATURES)).astype(np.float32)), n_targets=1,
      post_transform="PROBIT", **listed(g, "target", [[0]] * 3, low=0))  # fmt: skip
    for aggregate, transform in zip("SUM AVERAGE MIN MAX".split(), TRANSFORMS, strict=True):
        g(op, x, n_targets=4, aggregate_function=aggregate, post_transform=transform,
          base_values=[0.1, -0.2, 0.3, 0.0],
          **listed(g, "target", [[0, 1], [1], [0, 2]]))  # fmt: skip


@CASES.add("tree-doubles")
def doubles(g: Builder) -> None:
    g.versions["ai.onnx.ml"] = 3
    x, singles = rows(g, np.float64), listed(g, "target", [[0]] * 9)
    g(ML + "TreeEnsembleRegressor", x, n_targets=1, **singles)
    tensors = {
        f"{name}_as_tensor": numpy_helper.from_array(np.array(singles.pop(name)))
        for name in ("nodes_values", "target_weights")
    }
    g(ML + "TreeEnsembleRegressor", x, n_targets=1, **singles, **tensors)


@CASES.add("tree-classifiers")
def classifiers(g: Builder) -> None:
    x, op = rows(g), ML + "TreeEnsembleClassifier"
    for transform in TRANSFORMS:
        g.many(2, op, x, classlabels_strings=["ash", "elm", "oak"], post_transform=transform,
               base_values=[0.1, 0.0, -0.1], **listed(g, "class", [[0], [1], [2, 0]]))  # fmt: skip
    integers = g.feed(g.rng.integers(-3, 4, (20, FEATURES)))
    g.many(2, op, integers, classlabels_int64s=[4, 5, 6], **listed(g, "class", [[1], [2], [1]]))
    for transform, low, side in [
        ("NONE", 0, 0),
        ("NONE", -1, 0),
        ("LOGISTIC", -1, 0),
        ("NONE", 0, 1),
    ]:
        base = {"base_values": [0.05]} if transform == "LOGISTIC" else {}
        g.many(2, op, x, classlabels_int64s=[7, 3], post_transform=transform, **base,
               **listed(g, "class", [[side]] * 3, low))  # fmt: skip


@CASES.add("tree-ensemble")
def ensemble(g: Builder) -> None:
    g.versions["ai.onnx.ml"] = 5
    forks, leaves = 15, 16
    # ONNX Runtime mixes up the transforms 1 and 2.
    for dtype, aggregate, transform in [(np.float32, 1, 0), (np.float64, 0, 3), (np.float32, 3, 0)]:
        modes = np.resize(np.array([6, 0, 1, 6, 2, 3, 4, 5], np.uint8), 2 * forks)
        sets = [
            [*g.rng.choice([-2, 0, 1, 2, 3, 70], 4, replace=False), np.nan]
            for mode in modes
            if mode == 6
        ]
        attributes: dict[str, Any] = {}
        for side, step in (("true", 1), ("false", 2)):
            child = np.tile(2 * np.arange(forks) + step, 2)
            tree, is_leaf = np.repeat([0, 1], forks), child >= forks
            ids = np.where(is_leaf, child - forks + tree * leaves, child + tree * forks)
            attributes[f"nodes_{side}nodeids"] = ids.tolist()
            attributes[f"nodes_{side}leafs"] = is_leaf.astype(int).tolist()
        tensors = {
            "nodes_splits": g.rng.choice(SPLITS, 2 * forks),
            "membership_values": np.concatenate(sets),
            "leaf_weights": g.floats(2 * leaves),
        }
        # Whole numbers, as ONNX Runtime drops a feature's fraction to look it up in a set.
        x = g.feed(g.rng.choice([-2, -1, 0, 1, 2, 3, 70, np.nan], (43, FEATURES)).astype(dtype))
        g(
            ML + "TreeEnsemble", x, n_targets=2, tree_roots=[0, forks],
            aggregate_function=aggregate, post_transform=transform,
            nodes_modes=numpy_helper.from_array(modes),
            nodes_featureids=g.rng.integers(FEATURES, size=2 * forks).tolist(),
            nodes_missing_value_tracks_true=g.rng.integers(2, size=2 * forks).tolist(),
            leaf_targetids=g.rng.integers(2, size=2 * leaves).tolist(), **attributes,
            **{name: numpy_helper.from_array(x.astype(dtype)) for name, x in tensors.items()},
        )  # fmt: skip
