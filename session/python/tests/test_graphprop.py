import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from support import Case, case_name, cases
from tensorill import InvalidRequestError
from tensorill.graphprop import Graph, Model, train


def graph_of(case: Case) -> Graph:
    nodes = case.one("--nodes") or len(case.load("--features"))
    return pickle.loads(pickle.dumps(Graph.load(case.folder / case.one("--graph"), int(nodes))))


def model_of(case: Case) -> Model:
    return Model.load(case.folder / case.one("--weights"), case.one("--model"))


@pytest.mark.parametrize("case", cases("graph", "propagate-*"), ids=case_name)
def test_propagate(case: Case) -> None:
    result = graph_of(case).propagate(
        case.load("--features"),
        case.one("--message"),
        case.one("--reduce"),
        case.one("--update"),
        edge_features=case.load("--edge-features"),
        order=case.one("--order"),
        sources=[int(source) for source in case.all("--source")],
        reverse="--reverse" in case.arguments,
        reverse_edges="--reverse-edges" in case.arguments,
        nontree_edges="--nontree-edges" in case.arguments,
        steps=int(case.one("--steps", 1)),
    )
    case.check(result, case.expected)


def test_traversals_and_shortest_paths() -> None:
    graph = Graph([[0, 0, 1, 2], [1, 2, 2, 3]], weights=[1, 5, 1, 1])
    assert [nodes.tolist() for nodes in graph.traverse("bfs", [0])] == [[0], [1, 2], [3]]
    start = np.array([0, np.inf, np.inf, np.inf])
    assert graph.propagate(start, "u_add_e", "min", "min", until_stable=0).tolist() == [0, 1, 2, 3]
    assert start[1] == np.inf
    with pytest.raises(InvalidRequestError, match="whole numbers"):
        Graph([[0], [-1]])


@pytest.mark.parametrize("case", cases("graph", "infer-[gs]*-00-*"), ids=case_name)
def test_infer(case: Case, tmp_path: Path) -> None:
    graph, features = graph_of(case), case.load("--features")
    model_of(case).save(tmp_path / "weights.safetensors")
    model = pickle.loads(pickle.dumps(Model.load(tmp_path / "weights.safetensors")))
    case.check(model.infer(graph, features), case.expected)
    case.check(model.infer(graph, features, [2, 0]), case.expected[[2, 0]])


@pytest.mark.parametrize("case", cases("networks", "train-*-gcn"), ids=case_name)
def test_training_takes_pytorchs_steps(case: Case) -> None:
    graph, features = graph_of(case), case.load("--features")
    model, _ = train(
        graph,
        features,
        case.load("--labels"),
        model_of(case),
        optimizer=case.one("--optimizer"),
        lr=float(case.one("--lr")),
        momentum=float(case.one("--momentum", 0)),
        weight_decay=float(case.one("--weight-decay")),
        epochs=int(case.one("--epochs")),
    )
    case.check(model.infer(graph, features), case.expected)


def cliques() -> tuple[Graph, np.ndarray, np.ndarray]:
    """Four of ten nodes each, with features that hint at a node's clique."""
    members = np.arange(40) // 10
    features = np.eye(4)[members] + np.random.default_rng(0).normal(0, 0.3, (40, 4))
    edges = np.nonzero((members[:, None] == members) & ~np.eye(40, dtype=bool))
    return Graph(edges), features.astype(np.float32), members


@pytest.mark.parametrize("options", [{}, {"fanout": [5, 5], "batch_size": 8}])
def test_a_new_network_learns_nodes(options: dict[str, Any]) -> None:
    (graph, features, members), held = cliques(), np.arange(40) % 2 == 0
    log: list[dict[str, float]] = []
    model, best = train(
        graph, features, members, "sage", val_mask=held, epochs=30, on_epoch=log.append, **options
    )
    assert len(log) == 30 and best in log
    assert (model.infer(graph, features).argmax(1) == members).all()


def test_a_new_network_learns_graphs_and_links() -> None:
    graph, features, members = cliques()
    model, _ = train(graph, features, [1, 0, 0, 1], "gin", graph_ids=members, epochs=50)
    assert model.infer(graph, features, graph_ids=members).argmax(1).tolist() == [1, 0, 0, 1]
    assert train(graph, features, None, "gcn", epochs=30)[1]["test_auc"] > 0.8
