"""The seeded graphs, features and networks that bench_graph.py times."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dgl
import numpy as np
import scipy.sparse
import torch
from numpy.typing import NDArray
from safetensors.torch import save_file
from torch_geometric.nn import models

Array = NDArray[Any]
Rng = np.random.Generator

HIDDEN, CLASSES = 256, 40


@dataclass(frozen=True)
class Data:
    """A graph with one feature row per node."""

    edges: Array
    features: Array

    @staticmethod
    def with_random_features(rng: Rng, edges: Array, nodes: int, width: int) -> "Data":
        return Data(edges, rng.random((nodes, width), dtype=np.float32) - 0.5)

    def labels(self) -> Array:
        return np.asarray(self.features[:, :CLASSES].argmax(axis=1))

    def to_dgl(self) -> dgl.DGLGraph:
        src, dst = torch.from_numpy(self.edges)
        graph = dgl.graph((src, dst), num_nodes=len(self.features))
        graph.create_formats_()
        return graph

    def incoming(self) -> scipy.sparse.csr_matrix:
        """The matrix whose row v marks the sources of v's in-edges."""
        src, dst = self.edges
        nodes = len(self.features)
        return scipy.sparse.csr_matrix((np.ones(len(src), np.float32), (dst, src)), (nodes, nodes))

    def incoming_torch(self) -> torch.Tensor:
        matrix = self.incoming()
        starts, columns = (torch.from_numpy(a).long() for a in (matrix.indptr, matrix.indices))
        return torch.sparse_csr_tensor(starts, columns, torch.from_numpy(matrix.data), matrix.shape)


def power_law_edges(rng: Rng, nodes: int, count: int) -> Array:
    """Distinct edges without self loops, in random order. Degree falls as rank ** -0.6."""
    draws = int(count * 1.2)
    ends = []
    for _ in range(2):
        ranks = (nodes * rng.random(draws) ** 2.5).astype(np.int64)
        ends.append(rng.permutation(nodes)[ranks])
    src, dst = ends
    keys = rng.permutation(np.unique((src * nodes + dst)[src != dst]))[:count]
    if len(keys) < count:
        raise ValueError(f"drew only {len(keys)} distinct edges of {count}")
    return np.stack(np.divmod(keys, nodes))


def binary_forest_edges(rng: Rng, trees: int) -> Array:
    """Full binary trees of 10 to 30 leaves, 39 nodes on average, with edges towards the roots."""
    edges = []
    nodes = 0
    for _ in range(trees):
        leaves = int(rng.integers(10, 31))
        roots = list(range(nodes, nodes + leaves))
        nodes += leaves
        while len(roots) > 1:
            left = int(rng.integers(len(roots) - 1))
            edges += [(roots[left], nodes), (roots[left + 1], nodes)]
            roots[left : left + 2] = [nodes]
            nodes += 1
    return np.array(edges, dtype=np.int64).T.copy()


def make_inputs() -> dict[str, Data]:
    rng = np.random.default_rng(0)
    forest = binary_forest_edges(rng, 2_000)
    graphs = {
        "sparse": (power_law_edges(rng, 170_000, 1_200_000), 170_000, 128),
        "dense": (power_law_edges(rng, 50_000, 10_000_000), 50_000, 64),
        "trees": (forest, int(forest.max()) + 1, 150),
        "chain": (np.stack([np.arange(9_999), np.arange(1, 10_000)]), 10_000, 150),
    }
    return {name: Data.with_random_features(rng, *graph) for name, graph in graphs.items()}


def make_models(width: int) -> dict[str, Any]:
    torch.manual_seed(0)
    return {
        "gcn": models.GCN(width, HIDDEN, 2, CLASSES, cached=True).eval(),
        "sage": models.GraphSAGE(width, HIDDEN, 2, CLASSES).eval(),
    }


def save_inputs(folder: Path, inputs: dict[str, Data], networks: dict[str, Any]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in inputs.items():
        np.save(folder / f"{name}-edges.npy", data.edges)
        np.save(folder / f"{name}-features.npy", data.features)
    np.save(folder / "sparse-labels.npy", inputs["sparse"].labels())
    for name, model in networks.items():
        save_file(model.state_dict(), folder / f"{name}.safetensors")
