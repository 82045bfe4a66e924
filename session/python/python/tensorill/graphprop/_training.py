"""Training a graph network."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from .._arrays import to_dense, to_ids
from ..errors import InvalidRequestError
from ._graph import Graph
from ._model import Model, Option, in_words

Figures = dict[str, float]


def train(
    graph: Graph,
    features: ArrayLike,
    labels: ArrayLike | None,
    model: str | Model,
    *,
    train_mask: ArrayLike | None = None,
    val_mask: ArrayLike | None = None,
    graph_ids: ArrayLike | None = None,
    hidden: int | None = None,
    heads: int | None = None,
    depth: int | None = None,
    optimizer: str = "adam",
    lr: float = 0.01,
    momentum: float = 0.0,
    weight_decay: float = 0.0,
    dropout: float = 0.0,
    epochs: int = 200,
    patience: int | None = None,
    fanout: Sequence[int] = (),
    batch_size: int | None = None,
    held_out: tuple[float, float] = (0.05, 0.1),
    seed: int = 0,
    on_epoch: Callable[[Figures], object] | None = None,
    **options: Option,
) -> tuple[Model, Figures]:
    """Learns the classes of nodes or, with `graph_ids`, of graphs; with no labels, the links.

    Returns the last model or, with validation, the best, and the figures of its epoch.

    Args:
        labels: Each class from 0. A negative one is unknown.
        model: The kind of a new network, with its `options`, or a `Model` to start from.
        train_mask: Which to train on; by default all with a label that `val_mask` leaves.
        hidden, heads, depth: A new network's sizes; by default 64, 1 and 2.
        optimizer: PyTorch's `adam` or `sgd`.
        patience: Stops after this many epochs that improve nothing in validation.
        fanout: Trains on mini-batches of nodes, with at most this many in-edges in each hop.
        held_out: The shares of the links to validate and to test on.
        on_epoch: Is handed each epoch's figures, and may raise to end the training.
    """
    start = model if isinstance(model, Model) else None
    is_of_nodes = labels is not None and graph_ids is None
    of_labels = train_mask, val_mask, graph_ids
    faults = {
        "a Model has its sizes": start and (hidden, heads, depth) != (None, None, None),
        "masks and graph_ids need labels": labels is None and any(x is not None for x in of_labels),
        "fanout is for the classes of nodes": fanout and not is_of_nodes,
        "batch_size needs fanout or graph_ids": batch_size and not fanout and graph_ids is None,
        "momentum needs the optimizer 'sgd'": momentum and optimizer != "sgd",
        "epochs and batch_size must be 1 or more": epochs < 1 or batch_size == 0,
        "lr and weight_decay must be 0 or more": not (lr >= 0 and weight_decay >= 0),
        "dropout and momentum must be from 0 up to 1": not (0 <= dropout < 1 and 0 <= momentum < 1),
    }
    if fault := next((fault for fault, is_there in faults.items() if is_there), None):
        raise InvalidRequestError(fault)
    if graph_ids is not None and not (start and "readout" in start.options):
        options.setdefault("readout", "mean")
    if graph_ids is None and (options.get("readout") or start and "readout" in start.options):
        raise InvalidRequestError("a classifier of graphs needs graph_ids")
    settings = {
        "options": in_words(model=model if isinstance(model, str) else None, **options),
        "start": start._native if start else None,
        "hidden": 64 if hidden is None else hidden,
        "heads": 1 if heads is None else heads,
        "depth": (len(fanout) or 2) if depth is None else depth,
        "optimizer": optimizer,
        "lr": lr,
        "momentum": momentum,
        "weight_decay": weight_decay,
        "dropout": dropout,
        "epochs": epochs,
        "patience": patience,
        "fanout": fanout,
        "batch_size": batch_size,
        "held_out": held_out,
        "seed": seed,
        "on_epoch": on_epoch,
    }
    examples = None if labels is None else _split(labels, train_mask, val_mask)
    ids = None if graph_ids is None else to_ids("graph_ids", graph_ids)
    network, figures = _native.train(graph._native, features, examples, ids, settings)
    return Model._of(network), figures


def _split(
    labels: ArrayLike, train_mask: ArrayLike | None, val_mask: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray | None, int]:
    """The labels to train and to validate on, with -1 for the others, and the number of classes."""
    given = to_dense("labels", labels)
    if given.dtype.kind not in "biu" or given.ndim == 0 or given.size != len(given):
        raise InvalidRequestError("the labels must be a vector of integers")
    classes = given.ravel().astype(np.int64)

    def read(name: str, mask: ArrayLike) -> np.ndarray:
        flags = to_dense(name, mask)
        if flags.dtype != bool or flags.shape != classes.shape:
            raise InvalidRequestError(f"{name} must hold a bool for each of {len(classes)} labels")
        return flags

    validates = np.zeros(len(classes), bool) if val_mask is None else read("val_mask", val_mask)
    trains = ~validates if train_mask is None else read("train_mask", train_mask)
    validation = None if val_mask is None else np.where(validates, classes, -1)
    return np.where(trains, classes, -1), validation, int(classes.max(initial=-1)) + 1
