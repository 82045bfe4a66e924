"""A graph, its traversals, and propagation over it."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from .._arrays import to_dense, to_ids
from ..errors import InvalidRequestError


class Graph:
    """A directed multigraph, which never changes.

    Args:
        edges: Sources and destinations, of shape `[2, E]` as PyTorch Geometric's `edge_index`.
        nodes: How many there are; by default up to the last that has an edge.
        weights: One for each edge, which a GCN and APPNP use.
        edge_types: One for each edge, which an R-GCN needs.
        threads: How many share the work; 0 is one for each core.
    """

    names: list[str] | None = None
    """What its file calls each node, if it has numbered them anew."""

    def __init__(
        self,
        edges: ArrayLike,
        nodes: int | None = None,
        *,
        weights: ArrayLike | None = None,
        edge_types: ArrayLike | None = None,
        threads: int = 0,
    ) -> None:
        ends = to_ids("edges", edges)
        if ends.ndim != 2 or len(ends) != 2:
            raise InvalidRequestError(f"the edges have the shape {ends.shape}, and not (2, E)")
        if nodes is None:
            nodes = int(ends.max()) + 1 if ends.size else 0
        self._native = _native.Graph(nodes, ends[0], ends[1], weights, edge_types, threads)
        self._threads = threads

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        nodes: int | None = None,
        *,
        relabel: bool = False,
        threads: int = 0,
    ) -> "Graph":
        """Reads an edge list, a Matrix Market file or a `.npy`, any of them gzipped."""
        graph = cls.__new__(cls)
        graph._native, graph.names = _native.Graph.load(path, nodes, relabel, threads)
        graph._threads = threads
        return graph

    @property
    def node_count(self) -> int:
        return self._native.counts()[0]

    @property
    def edge_count(self) -> int:
        return self._native.counts()[1]

    @property
    def edges(self) -> np.ndarray:
        return np.stack(self._native.ends())

    @property
    def weights(self) -> np.ndarray | None:
        return self._native.weights()

    def traverse(
        self,
        order: str,
        sources: ArrayLike = (),
        *,
        reverse: bool = False,
        reverse_edges: bool = False,
        nontree_edges: bool = False,
    ) -> list[np.ndarray]:
        """The frontiers: of nodes for `bfs` and `topo`, and of edges for `bfs-edges` and `dfs`."""
        return self._native.traverse(_walk(order, sources, reverse, reverse_edges, nontree_edges))

    def propagate(
        self,
        features: ArrayLike,
        message: str = "copy_u",
        reduce: str = "sum",
        update: str = "replace",
        *,
        edge_features: ArrayLike | None = None,
        order: str = "all",
        sources: ArrayLike = (),
        reverse: bool = False,
        reverse_edges: bool = False,
        nontree_edges: bool = False,
        steps: int | None = None,
        until_stable: float | None = None,
    ) -> np.ndarray:
        """Sweeps over the graph, and returns the nodes' new features.

        Args:
            message: `copy_u`, `copy_e`, or two of u, v and e around add, sub, mul, div or dot.
            reduce: How a node's messages become one: `sum`, `mean`, `max` or `min`.
            update: What a node does with that: `replace`, `add`, `mean`, `max` or `min`.
            edge_features: By default the graph's weights.
            order: `all` for all nodes at once, or a traversal.
            steps: How many sweeps to make: 1 by default. With `until_stable`, the most.
            until_stable: Sweeps until no value changes by more than this.
        """
        features = to_dense("features", features)
        walk = _walk(order, sources, reverse, reverse_edges, nontree_edges)
        if until_stable is not None and order != "all":
            raise InvalidRequestError("until_stable needs the order 'all'")
        if "e" in message.split("_"):
            given = self.weights if edge_features is None else edge_features
            edge_features = None if given is None else _like(features, given)
        elif edge_features is not None:
            raise InvalidRequestError(f"the message {message} does not read edge_features")
        if steps is None:
            steps = 1 if until_stable is None else self.node_count + 1000
        rule = message, reduce, update
        return self._native.propagate(
            features, edge_features, rule, None if order == "all" else walk, steps, until_stable
        )

    def __getstate__(self) -> dict[str, Any]:
        ends, types = self._native.ends(), self._native.edge_types()
        parts = self.node_count, *(end.astype(np.uint32) for end in ends), self.weights, types
        return {**vars(self), "_native": (*parts, self._threads)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _native=_native.Graph(*state["_native"]))

    def __repr__(self) -> str:
        return f"<Graph of {self.node_count} nodes and {self.edge_count} edges>"


def _walk(
    order: str, sources: ArrayLike, reverse: bool, reverse_edges: bool, nontree_edges: bool
) -> dict[str, Any]:
    starts: Sequence[int] = to_ids("sources", sources).ravel().tolist()
    if (order in ("all", "topo")) == bool(starts):
        raise InvalidRequestError(
            f"the order {order!r} {'takes no' if starts else 'needs'} sources"
        )
    if (reverse_edges or nontree_edges) and order != "dfs":
        raise InvalidRequestError("reverse_edges and nontree_edges need the order 'dfs'")
    if reverse and order == "all":
        raise InvalidRequestError("reverse turns a traversal round, and the order 'all' has none")
    return {
        "order": order,
        "sources": starts,
        "reverse": reverse,
        "reverse_edges": reverse_edges,
        "nontree_edges": nontree_edges,
    }


def _like(features: np.ndarray, edge_features: ArrayLike) -> np.ndarray:
    """Edge features in the node features' dtype. Integers must hold them exactly."""
    given = to_dense("edge_features", edge_features)
    if given.dtype.kind in "biuf":
        cast = given.astype(features.dtype, copy=False)
        if features.dtype.kind == "f" or np.array_equal(cast, given):
            return cast
    raise InvalidRequestError(f"the edge features do not fit the features' {features.dtype}")
