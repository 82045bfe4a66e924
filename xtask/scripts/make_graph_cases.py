"""Write graphprop's reference cases, with results computed by DGL and PyTorch Geometric.

Usage: make_graph_cases.py OUTPUT_DIR --seed N, in the environment of requirements-graph.txt.

The cases in target/cases/graph are those of --seed 1.

Case names begin with their family:
  basic-      one sweep of each order on five nodes, small enough to follow by hand
  edge-       small fixed inputs at the borders of the semantics
  traverse-, propagate-, infer-   random inputs, which depend on --seed

docs/from-dgl.md gives the rules that these results follow.
"""

import argparse
import itertools
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

os.environ.setdefault("DGLBACKEND", "pytorch")

import dgl
import dgl.function as fn
import networkx as nx
import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import save_file
from torch_geometric.nn import models

Array = NDArray[Any]
Rng = np.random.Generator

ACYCLIC_KINDS = ("dag", "in-tree", "out-tree", "multi-dag")
ANY_KINDS = ("digraph", "multi", "loops", "isolated", "undirected", "hub", *ACYCLIC_KINDS)
FILE_FORMS = ("csv", "mtx", "npy")
WIDTHS = (1, 3, 17, 64)
MESSAGES = ("copy_u", "copy_e", "u_mul_e", "u_add_e")
REDUCERS = ("sum", "mean", "max", "min")
MODELS = {"gcn": models.GCN, "sage": models.GraphSAGE, "gat": models.GAT, "gin": models.GIN}
TOLERANCES = {"float32": (1e-4, 1e-5), "float64": (1e-9, 1e-10)}
MAX_DRAWS = 200


@dataclass(frozen=True)
class Graph:
    """A directed multigraph. Column i of `edges` holds the source and destination of edge i."""

    nodes: int
    edges: Array
    form: str = "csv"

    @staticmethod
    def from_pairs(nodes: int, pairs: Sequence[tuple[int, int]], form: str = "csv") -> "Graph":
        return Graph(nodes, np.array(pairs, dtype=np.int64).reshape(-1, 2).T.copy(), form)

    def to_dgl(self) -> dgl.DGLGraph:
        src, dst = torch.tensor(self.edges)
        return dgl.graph((src, dst), num_nodes=self.nodes)

    def args(self) -> list[str]:
        """Name the file, and give the node count only where the file does not imply it."""
        args = ["--graph", f"graph.{self.form}"]
        if self.form != "mtx" and self.edges.max(initial=-1) + 1 < self.nodes:
            args += ["--nodes", str(self.nodes)]
        return args

    def write(self, folder: Path) -> None:
        path = folder / f"graph.{self.form}"
        if self.form == "npy":
            np.save(path, np.ascontiguousarray(self.edges))
        elif self.form == "csv":
            path.write_text("".join(f"{u},{v}\n" for u, v in self.edges.T))
        else:
            banner = "%%MatrixMarket matrix coordinate pattern general\n"
            size = f"{self.nodes} {self.nodes} {self.edges.shape[1]}\n"
            path.write_text(banner + size + "".join(f"{u + 1} {v + 1}\n" for u, v in self.edges.T))


@dataclass(frozen=True)
class Walk:
    """A traversal order and its options."""

    order: str
    sources: tuple[int, ...] = ()
    reverse: bool = False
    reverse_edges: bool = False
    nontree_edges: bool = False

    def args(self) -> list[str]:
        args = ["--order", self.order]
        for source in self.sources:
            args += ["--source", str(source)]
        flags = {
            "--reverse": self.reverse,
            "--reverse-edges": self.reverse_edges,
            "--nontree-edges": self.nontree_edges,
        }
        return args + [flag for flag, wanted in flags.items() if wanted]

    def dfs_options(self) -> dict[str, bool]:
        return {
            "reverse": self.reverse,
            "has_reverse_edge": self.reverse_edges,
            "has_nontree_edge": self.nontree_edges,
        }


@dataclass(frozen=True)
class Rule:
    """What is sent along an edge, how a node combines it, and how many sweeps are made."""

    message: str = "copy_u"
    reduce: str = "sum"
    update: str = "add"
    steps: int = 1

    def args(self) -> list[str]:
        args = ["--message", self.message, "--reduce", self.reduce, "--update", self.update]
        return args if self.steps == 1 else [*args, "--steps", str(self.steps)]


@dataclass(frozen=True)
class Case:
    """A command with its inputs and either its result or the words its error must contain."""

    name: str
    args: list[str]
    graph: Graph
    expected: Array | dict[str, list[list[int]]] | None = None
    error: list[str] = field(default_factory=list)
    arrays: dict[str, Array] = field(default_factory=dict)
    weights: dict[str, torch.Tensor] = field(default_factory=dict)

    def write(self, root: Path) -> None:
        folder = root / self.name
        folder.mkdir(parents=True)
        self.graph.write(folder)
        for name, array in self.arrays.items():
            np.save(folder / name, array)
        if self.weights:
            save_file(self.weights, folder / "weights.safetensors")
        description: dict[str, Any] = {"args": self.args}
        if self.expected is None:
            description["error"] = self.error
        elif isinstance(self.expected, dict):
            (folder / "expected.json").write_text(json.dumps(self.expected) + "\n")
            description["expected"] = "expected.json"
        else:
            np.save(folder / "expected.npy", self.expected)
            rtol, atol = TOLERANCES[self.expected.dtype.name]
            description |= {"expected": "expected.npy", "rtol": rtol, "atol": atol}
        (folder / "case.json").write_text(json.dumps(description) + "\n")


def dgl_frontiers(graph: Graph, walk: Walk) -> dict[str, list[list[int]]]:
    g, sources = graph.to_dgl(), list(walk.sources)
    if walk.order == "bfs-nodes":
        parts = [dgl.bfs_nodes_generator(g, sources, walk.reverse)]
    elif walk.order == "bfs-edges":
        parts = [dgl.bfs_edges_generator(g, sources, walk.reverse)]
    elif walk.order == "topo":
        parts = [dgl.topological_nodes_generator(g, walk.reverse)]
    else:
        parts = dgl.dfs_labeled_edges_generator(g, sources, **walk.dfs_options())
    return {
        key: [frontier.tolist() for frontier in part]
        for key, part in zip(("frontiers", "labels"), parts, strict=False)
    }


def add_received(nodes: Any) -> dict[str, torch.Tensor]:
    """The `add` update: a node without in-edges keeps its value, whatever the reducer left."""
    data = nodes.data
    return {"x": torch.where(data["receives"], data["x"] + data["reduced"], data["x"])}


def dgl_propagate(graph: Graph, walk: Walk, rule: Rule, x: Array, e: Array | None) -> Array:
    g = graph.to_dgl()
    g.ndata["x"] = torch.tensor(x)
    g.ndata["receives"] = (g.in_degrees() > 0).unsqueeze(1)
    if e is not None:
        g.edata["e"] = torch.tensor(e)
    operands = {"copy_u": ("x",), "copy_e": ("e",)}.get(rule.message, ("x", "e"))
    adds = rule.update == "add"
    functions = {
        "message_func": getattr(fn, rule.message)(*operands, "m"),
        "reduce_func": getattr(fn, rule.reduce)("m", "reduced" if adds else "x"),
        "apply_node_func": add_received if adds else None,
    }
    for _ in range(rule.steps):
        if walk.order == "all":
            g.update_all(**functions)
        elif walk.order == "bfs":
            dgl.prop_nodes_bfs(g, list(walk.sources), reverse=walk.reverse, **functions)
        elif walk.order == "topo":
            dgl.prop_nodes_topo(g, reverse=walk.reverse, **functions)
        else:
            dgl.prop_edges_dfs(g, list(walk.sources), **walk.dfs_options(), **functions)
    return np.asarray(g.ndata["x"])


def traverse_case(name: str, graph: Graph, walk: Walk) -> Case:
    args = ["traverse", *graph.args(), *walk.args()]
    try:
        return Case(name, args, graph, dgl_frontiers(graph, walk))
    except dgl.DGLError as error:
        if "loop detected" not in str(error):
            raise
        return Case(name, args, graph, error=["cycle"])


def propagate_case(
    name: str, graph: Graph, walk: Walk, rule: Rule, x: Array, e: Array | None = None
) -> Case:
    args = ["propagate", *graph.args(), "--features", "features.npy"]
    arrays = {"features.npy": x}
    if e is not None:
        args += ["--edge-features", "edge-features.npy"]
        arrays["edge-features.npy"] = e
    args += [*walk.args(), *rule.args(), "--output", "{out}"]
    return Case(name, args, graph, dgl_propagate(graph, walk, rule, x, e), arrays=arrays)


def column(*values: float) -> Array:
    return np.array(values, dtype=np.float32).reshape(-1, 1)


def basic_cases() -> Iterator[Case]:
    """Each result is also checked against numbers that can be worked out by hand."""
    path = Graph(5, torch.stack(dgl.from_networkx(nx.path_graph(5)).edges()).numpy())
    tree = Graph.from_pairs(5, [(1, 0), (2, 0), (3, 2), (4, 2)])
    ones = (1, 1, 1, 1, 1)
    table = [
        ("bfs", path, Walk("bfs", (0,)), ones, (2, 4, 6, 8, 9)),
        ("dfs", path, Walk("dfs", (0,)), ones, (1, 2, 3, 4, 5)),
        ("dfs-reverse-edges", path, Walk("dfs", (0,), reverse_edges=True), ones, (1, 3, 5, 7, 9)),
        ("dfs-nontree-edges", path, Walk("dfs", (0,), nontree_edges=True), ones, (3, 5, 7, 9, 5)),
        ("topo", tree, Walk("topo"), (0, 1, 0, 1, 1), (3, 1, 2, 1, 1)),
    ]
    for name, graph, walk, before, after in table:
        case = propagate_case(f"basic-{name}", graph, walk, Rule(), np.tile(column(*before), 2))
        np.testing.assert_array_equal(np.asarray(case.expected), np.tile(column(*after), 2))
        yield case


def edge_cases() -> Iterator[Case]:
    chain = Graph.from_pairs(3, [(0, 1), (1, 2)])
    cycle = Graph.from_pairs(4, [(0, 1), (1, 2), (2, 3), (3, 1)])
    self_loop = Graph.from_pairs(2, [(0, 1), (1, 1)])
    edgeless = Graph.from_pairs(3, [], "mtx")
    x = column(-1, -2, -4)
    mean, largest = Rule(reduce="mean", update="replace"), Rule(reduce="max", update="replace")

    yield traverse_case("edge-topo-cycle", cycle, Walk("topo"))
    yield traverse_case("edge-topo-self-loop", self_loop, Walk("topo"))
    yield traverse_case("edge-topo-no-edges", edgeless, Walk("topo"))
    yield traverse_case("edge-bfs-edges-from-sink", chain, Walk("bfs-edges", (2,)))
    yield traverse_case("edge-dfs-from-sink", chain, Walk("dfs-edges", (2,)))
    yield propagate_case("edge-mean-no-edges", edgeless, Walk("all"), mean, x)
    yield propagate_case("edge-max-of-negatives", chain, Walk("all"), largest, x)
    yield propagate_case("edge-topo-replace-zeroes-roots", chain, Walk("topo"), largest, x)
    fork = Graph.from_pairs(4, [(0, 2), (1, 2), (2, 3)])
    both = Walk("dfs", (0, 1))
    yield propagate_case("edge-dfs-shared-edge-twice", fork, both, Rule(), column(1, 2, 4, 8))


def random_graph(rng: Rng, kind: str, form: str, max_nodes: int) -> Graph:
    """Draw a graph of the given kind. Node ids and edge ids are shuffled."""
    nodes = int(rng.integers(max_nodes // 3, max_nodes + 1))
    edges = np.unique(rng.integers(nodes, size=(2, int(nodes * rng.uniform(1.5, 3)))), axis=1)
    edges = edges[:, edges[0] != edges[1]]
    if kind in ("dag", "multi-dag"):
        edges = np.unique(np.sort(edges, axis=0), axis=1)
    elif kind in ("in-tree", "out-tree"):
        children = np.arange(1, nodes)
        edges = np.stack([children, rng.integers(children)])
        edges = edges if kind == "in-tree" else edges[::-1]
    elif kind == "undirected":
        edges = np.unique(np.hstack([edges, edges[::-1]]), axis=1)
    elif kind == "hub":
        spokes = np.stack([np.arange(1, nodes), np.zeros(nodes - 1, dtype=np.int64)])
        edges = np.unique(np.hstack([edges, spokes]), axis=1)
    elif kind == "loops":
        looped = rng.integers(nodes, size=nodes // 2)
        edges = np.hstack([edges, np.stack([looped, looped])])
    if kind in ("multi", "multi-dag"):
        edges = np.hstack([edges, rng.choice(edges, size=nodes, axis=1)])
    if kind == "isolated":
        # The highest id stays unused, so that the edges do not imply the node count.
        relabel, nodes = rng.permutation(nodes + 3), nodes + 4
    else:
        relabel = rng.permutation(nodes)
    return Graph(nodes, rng.permutation(relabel[edges], axis=1), form)


def draw_walk(rng: Rng, order: str, variant: int, form: str, max_nodes: int) -> tuple[Graph, Walk]:
    """Draw a graph and a walk on it. Successive variants cover the graph kinds and the flags."""
    kinds = ACYCLIC_KINDS if order == "topo" else ANY_KINDS
    graph = random_graph(rng, kinds[variant % len(kinds)], form, max_nodes)
    if order == "all":
        return graph, Walk(order)
    walk = Walk(order, reverse=variant % 3 == 1)
    if order == "topo":
        return graph, walk
    can_move = np.unique(graph.edges[int(walk.reverse)])
    count = min(int(rng.choice([1, 1, 2, 3])), len(can_move))
    walk = replace(walk, sources=tuple(rng.choice(can_move, count, replace=False).tolist()))
    if order.startswith("dfs"):
        walk = replace(walk, reverse_edges=variant % 2 == 1, nontree_edges=variant % 4 >= 2)
    return graph, walk


def traverse_cases(rng: Rng) -> Iterator[Case]:
    for order, count in (("bfs-nodes", 7), ("bfs-edges", 6), ("topo", 5), ("dfs-edges", 10)):
        for variant in range(count):
            graph, walk = draw_walk(rng, order, variant, str(rng.choice(FILE_FORMS)), 120)
            yield traverse_case(f"traverse-{order}-{variant:02}", graph, walk)


def is_well_conditioned(result: Array, precise: Array) -> bool:
    """Whether float32 rounding stays far inside the tolerance, so any summation order passes."""
    rtol, atol = TOLERANCES["float32"]
    close = np.allclose(result, precise, rtol=rtol / 10, atol=atol / 10)
    return bool(close and np.isfinite(result).all())


def draw_propagate_case(rng: Rng, name: str, order: str, variant: int, rule: Rule) -> Case:
    """Draw inputs until the result is finite, well conditioned and not trivial."""
    width = WIDTHS[(variant + variant // 4) % len(WIDTHS)]
    dtype = np.float64 if variant % 5 == 2 else np.float32
    form = str(rng.choice(FILE_FORMS))
    for _ in range(MAX_DRAWS):
        graph, walk = draw_walk(rng, order, variant, form, 15 if width == 64 else 36)
        x = rng.uniform(-1, 1, (graph.nodes, width)).astype(dtype)
        e = None
        if rule.message != "copy_u":
            shapes = [(width,)] if rule.message == "copy_e" else [(width,), (1,), ()]
            shape = (graph.edges.shape[1], *shapes[rng.integers(len(shapes))])
            e = rng.uniform(-1, 1, shape).astype(dtype)
        case = propagate_case(name, graph, walk, rule, x, e)
        result = np.asarray(case.expected)
        precise_e = None if e is None else e.astype(np.float64)
        precise = dgl_propagate(graph, walk, rule, x.astype(np.float64), precise_e)
        informative_rows = ((result != x) & (result != 0)).any(axis=1).sum()
        if informative_rows >= 3 and is_well_conditioned(result, precise):
            return case
    raise RuntimeError(f"no usable input for {name} in {MAX_DRAWS} draws")


def propagate_cases(rng: Rng) -> Iterator[Case]:
    """Each order meets every message and reducer; `all` meets every pair of them."""
    pairs = list(itertools.product(MESSAGES, REDUCERS))
    for order, count in (("all", 16), ("bfs", 12), ("topo", 12), ("dfs", 12)):
        offset = int(rng.integers(len(pairs)))
        for variant in range(count):
            message, reducer = pairs[(offset + 5 * variant) % len(pairs)]
            # A topological sweep under `replace` zeroes the roots, and these messages would
            # then carry nothing but zeros; edge-topo-replace-zeroes-roots covers that.
            only_zeros = order == "topo" and message in ("copy_u", "u_mul_e")
            update = "add" if only_zeros else str(rng.choice(["add", "replace"]))
            rule = Rule(message, reducer, update, steps=int(rng.choice([1, 1, 1, 2, 3])))
            name = f"propagate-{order}-{variant:02}-{message}-{reducer}-{update}"
            yield draw_propagate_case(rng, name, order, variant, rule)


def randomise(rng: Rng, model: torch.nn.Module) -> dict[str, torch.Tensor]:
    """Draw every tensor afresh, as biases and GIN's eps would otherwise be zero."""
    weights = {
        key: torch.tensor(rng.uniform(-0.5, 0.5, tensor.shape), dtype=torch.float32)
        for key, tensor in model.state_dict().items()
    }
    model.load_state_dict(weights)
    return weights


def infer_args(graph: Graph, model_name: str) -> list[str]:
    args = ["infer", *graph.args(), "--features", "features.npy"]
    return [*args, "--weights", "weights.safetensors", "--model", model_name, "--output", "{out}"]


def draw_infer_case(rng: Rng, model_name: str, variant: int) -> Case:
    kind = ("undirected", "multi", "loops", "isolated")[variant]
    layers, width = (2, 3, 1, 2)[variant], (17, 3, 64, 1)[variant]
    # Without an output size, GAT's last layer concatenates its heads; with one it averages them.
    outputs = None if variant == 3 else int(rng.integers(2, 8))
    options = {"heads": (1, 4, 3, 2)[variant]} if model_name == "gat" else {}
    for _ in range(MAX_DRAWS):
        graph = random_graph(rng, kind, str(rng.choice(FILE_FORMS)), 36)
        model = MODELS[model_name](width, 12, layers, outputs, **options).eval()
        weights = randomise(rng, model)
        x = rng.uniform(-1, 1, (graph.nodes, width)).astype(np.float32)
        with torch.no_grad():
            result = model(torch.tensor(x), torch.tensor(graph.edges)).numpy()
            precise = model.double()(torch.tensor(x).double(), torch.tensor(graph.edges)).numpy()
        if is_well_conditioned(result, precise):
            name, args = f"infer-{model_name}-{variant:02}-{kind}", infer_args(graph, model_name)
            return Case(name, args, graph, result, arrays={"features.npy": x}, weights=weights)
    raise RuntimeError(f"no usable input for {model_name} {variant} in {MAX_DRAWS} draws")


def infer_cases(rng: Rng) -> Iterator[Case]:
    for model_name, variant in itertools.product(MODELS, range(4)):
        yield draw_infer_case(rng, model_name, variant)


def tree_lstm_states(cell: torch.nn.ModuleDict, graph: Graph, x: torch.Tensor) -> list[Array]:
    """The child-sum Tree-LSTM's h and c, one node at a time, straight from its equations."""
    tree = nx.MultiDiGraph()
    tree.add_nodes_from(range(graph.nodes))
    tree.add_edges_from(graph.edges.T.tolist())
    h, c = torch.zeros(2, graph.nodes, cell["U_f"].out_features)
    for node in nx.topological_sort(tree):
        children = [child for child, _ in tree.in_edges(node)]
        i, o, u = (cell["W_iou"](x[node]) + cell["U_iou"](h[children].sum(0))).chunk(3)
        forget = torch.sigmoid(cell["W_f"](x[node]) + cell["U_f"](h[children]))
        c[node] = torch.sigmoid(i) * torch.tanh(u) + (forget * c[children]).sum(0)
        h[node] = torch.sigmoid(o) * torch.tanh(c[node])
    return [h.numpy(), c.numpy()]


def tree_lstm_cases(rng: Rng) -> Iterator[Case]:
    """The command gives h. The library's tests also compare c, with cell.npy."""
    variants = [("in-tree", 5, 19, 300), ("multi-dag", 17, 4, 36), ("out-tree", 1, 1, 36)]
    for variant, (kind, inputs, width, max_nodes) in enumerate(variants):
        graph = random_graph(rng, kind, FILE_FORMS[variant], max_nodes)
        cell = torch.nn.ModuleDict(
            {
                "W_iou": torch.nn.Linear(inputs, 3 * width),
                "U_iou": torch.nn.Linear(width, 3 * width, bias=variant == 1),
                "W_f": torch.nn.Linear(inputs, width, bias=variant != 2),
                "U_f": torch.nn.Linear(width, width, bias=variant != 0),
            }
        )
        weights = randomise(rng, cell)
        x = rng.uniform(-1, 1, (graph.nodes, inputs)).astype(np.float32)
        with torch.no_grad():
            h, c = tree_lstm_states(cell, graph, torch.tensor(x))
        name, args = f"infer-tree-lstm-{variant:02}-{kind}", infer_args(graph, "tree-lstm")
        arrays = {"features.npy": x, "cell.npy": c}
        yield Case(name, args, graph, h, arrays=arrays, weights=weights)


def main() -> None:
    parser = argparse.ArgumentParser(description="Write graphprop's reference cases.")
    parser.add_argument("output", type=Path, help="a new or empty folder")
    parser.add_argument("--seed", type=int, required=True)
    options = parser.parse_args()
    if options.output.exists() and any(options.output.iterdir()):
        parser.error(f"{options.output} is not empty")

    torch.set_num_threads(1)
    rng = np.random.default_rng(options.seed)
    cases = [*basic_cases(), *edge_cases()]
    cases += [*traverse_cases(rng), *propagate_cases(rng), *infer_cases(rng)]
    cases += tree_lstm_cases(rng)
    for case in cases:
        case.write(options.output)
    print(f"{len(cases)} cases written")


if __name__ == "__main__":
    main()
