"""Time DGL, PyTorch Geometric, torch.sparse and SciPy on graphprop's workloads.

Runs in the environment of requirements-graph.txt and prints one JSON line per workload and peer.
Sparse formats and GCN's edge weights are built before timing, where the peer can keep them.
The topological workloads include finding the frontiers. SciPy always uses one thread.
An epoch of training is one step of SGD on all nodes; its result is the logits after the first.
Peers of one workload are checked against each other, and their result is saved as a case for
graphprop, in FOLDER/WORKLOAD.
"""

import argparse
import copy
import importlib
import json
import os
import statistics
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

os.environ.setdefault("DGLBACKEND", "pytorch")

import dgl
import dgl.function as fn
import numpy as np
import torch
from dgl.nn import SAGEConv
from torch_geometric.nn import SimpleConv

from graph_inputs import Data, make_inputs, make_models, save_inputs

# Each way is named after its package, and then its graph format.
Peers = dict[str, Callable[[], Any]]

MAX_RUNS = 25
MAX_MESSAGE_BYTES = 2**30
TOLERANCE = {"rtol": 1e-3, "atol": 1e-3}

SUM = "propagate --message copy_u --reduce sum"
TRAIN = "train --labels ../sparse-labels.npy --optimizer sgd --lr 1 --epochs 1"
# Each workload's graph, and graphprop's arguments.
WORKLOADS = {
    "sum-sparse": ("sparse", f"{SUM} --order all --update replace"),
    "sum-dense": ("dense", f"{SUM} --order all --update replace"),
    "topo-trees": ("trees", f"{SUM} --order topo --update add"),
    "topo-chain": ("chain", f"{SUM} --order topo --update add"),
    "infer-gcn": ("sparse", "infer --model gcn --weights ../gcn.safetensors"),
    "infer-sage": ("sparse", "infer --model sage --weights ../sage.safetensors"),
    "train-gcn": ("sparse", f"{TRAIN} --model gcn --weights ../gcn.safetensors"),
    "train-sage": ("sparse", f"{TRAIN} --model sage --weights ../sage.safetensors"),
}


def sum_peers(data: Data) -> Peers:
    graph, matrix, csr = data.to_dgl(), data.incoming(), data.incoming_torch()
    x, edge_index = torch.from_numpy(data.features), torch.from_numpy(data.edges)
    conv = SimpleConv()
    peers: Peers = {
        "dgl": lambda: dgl.ops.copy_u_sum(graph, x),
        "torch CSR": lambda: csr @ x,
        "torch_geometric CSR": lambda: conv(x, csr),
        "scipy": lambda: matrix @ data.features,
    }
    # Given an edge index, PyG stores one message per edge: 2.6 GB on the dense graph.
    if edge_index.shape[1] * data.features[0].nbytes <= MAX_MESSAGE_BYTES:
        peers["torch_geometric edge index"] = lambda: conv(x, edge_index)
    return peers


def topo_peers(data: Data) -> Peers:
    graph, x = data.to_dgl(), torch.from_numpy(data.features)

    def add_received(nodes: Any) -> dict[str, torch.Tensor]:
        return {"x": nodes.data["x"] + nodes.data["received"]}

    def sweep() -> Any:
        with graph.local_scope():
            graph.ndata["x"] = x
            message, reduce = fn.copy_u("x", "m"), fn.sum("m", "received")
            dgl.prop_nodes_topo(graph, message, reduce, apply_node_func=add_received)
            return graph.ndata["x"]

    return {"dgl": sweep}


def dgl_gcn_layer(conv: Any, graph: dgl.DGLGraph) -> Callable[[torch.Tensor], Any]:
    """PyG's GCNConv from DGL's kernels; DGL's GraphConv would scale sources by out-degree."""
    root = graph.in_degrees().sqrt().unsqueeze(1)
    weight = conv.lin.weight.T.contiguous()
    if conv.in_channels > conv.out_channels:
        return lambda x: dgl.ops.copy_u_sum(graph, (x @ weight).div_(root)).div_(root) + conv.bias
    return lambda x: torch.addmm(conv.bias, dgl.ops.copy_u_sum(graph, x / root).div_(root), weight)


def dgl_sage(conv: Any) -> Any:
    layer = SAGEConv(conv.in_channels, conv.out_channels, "mean").eval()
    weights = {
        "fc_neigh.weight": conv.lin_l.weight,
        "fc_self.weight": conv.lin_r.weight,
        "fc_self.bias": conv.lin_l.bias,
    }
    layer.load_state_dict(weights)
    return layer


def infer_peers(data: Data, name: str, model: Any) -> Peers:
    if name == "gcn":
        graph = dgl.add_self_loop(data.to_dgl())
        first, second = (dgl_gcn_layer(conv, graph) for conv in model.convs)
    else:
        graph = data.to_dgl()
        first, second = (partial(dgl_sage(conv), graph) for conv in model.convs)
    x, edge_index = torch.from_numpy(data.features), torch.from_numpy(data.edges)
    csr = data.incoming_torch()
    # A GCN that caches its normalised graph serves one graph format only.
    csr_model = copy.deepcopy(model)
    return {
        "dgl": lambda: second(first(x).relu_()),
        "torch_geometric CSR": lambda: csr_model(x, csr),
        "torch_geometric edge index": lambda: model(x, edge_index),
    }


class Epoch:
    """Each call is a step of training."""

    def __init__(self, forward: Callable[[], Any], module: Any, data: Data) -> None:
        self.forward, self.labels = forward, torch.from_numpy(data.labels())
        self.optimizer = torch.optim.SGD(module.parameters(), lr=1)

    def __call__(self) -> None:
        with torch.enable_grad():
            self.optimizer.zero_grad()
            torch.nn.functional.cross_entropy(self.forward(), self.labels).backward()
        self.optimizer.step()


def train_peers(data: Data, name: str, model: Any) -> Peers:
    x, csr = torch.from_numpy(data.features), data.incoming_torch()
    pyg, layers = copy.deepcopy(model), copy.deepcopy(model).convs
    graph = dgl.add_self_loop(data.to_dgl()) if name == "gcn" else data.to_dgl()
    scale = graph.in_degrees().rsqrt().unsqueeze(1)
    if name == "sage":
        layers = torch.nn.ModuleList(map(dgl_sage, layers))

    def spread(h: torch.Tensor) -> Any:
        return dgl.ops.copy_u_sum(graph, h * scale) * scale

    def forward() -> Any:
        first, second = layers
        if name == "sage":
            return second(graph, first(graph, x).relu_())
        hidden = torch.nn.functional.linear(spread(x), first.lin.weight, first.bias).relu_()
        return spread(second.lin(hidden)) + second.bias

    return {
        "dgl": Epoch(forward, layers, data),
        "torch_geometric CSR": Epoch(lambda: pyg(x, csr), pyg, data),
    }


def peers_of(workload: str, data: Data, networks: dict[str, Any]) -> Peers:
    match workload.split("-"):
        case ["sum", _]:
            return sum_peers(data)
        case ["infer", name]:
            return infer_peers(data, name, networks[name])
        case ["train", name]:
            return train_peers(data, name, networks[name])
        case _:
            return topo_peers(data)


def measure(run: Callable[[], Any], seconds: float) -> tuple[np.ndarray, list[float]]:
    """The result of a warm-up run, and the times of about `seconds` more of them.

    A warm-up longer than twice that budget serves as the only measurement.
    """
    start = time.perf_counter()
    result = run()
    first = time.perf_counter() - start
    result = np.asarray(run.forward() if isinstance(run, Epoch) else result)
    times = [first] if first > 2 * max(seconds, 1) else []
    while not times or (sum(times) < seconds and len(times) < MAX_RUNS):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return result, times


def save_case(folder: Path, expected: np.ndarray) -> None:
    graph, words = WORKLOADS[folder.name]
    files = f"--graph ../{graph}-edges.npy --features ../{graph}-features.npy"
    output = "--predictions" if words.startswith("train") else "--output"
    args = f"{words} {files} --nodes {len(expected)} {output} {{out}}".split()
    folder.mkdir(exist_ok=True)
    np.save(folder / "expected.npy", expected)
    case = {"args": args, "expected": "expected.npy", **TOLERANCE}
    (folder / "case.json").write_text(json.dumps(case))


def main() -> None:
    parser = argparse.ArgumentParser(description="Time graphprop's peers.")
    parser.add_argument("folder", type=Path, help="where to save the inputs and the cases")
    parser.add_argument("workloads", choices=WORKLOADS, nargs="+")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=1.0, help="timing budget per peer")
    options = parser.parse_args()

    warnings.filterwarnings("ignore", message="Sparse CSR tensor support is in beta")
    torch.set_grad_enabled(False)
    torch.set_num_threads(options.threads)
    dgl.utils.set_num_threads(options.threads)

    inputs = make_inputs()
    networks = make_models(inputs["sparse"].features.shape[1])
    save_inputs(options.folder, inputs, networks)
    for workload in options.workloads:
        expected = None
        for way, run in peers_of(workload, inputs[WORKLOADS[workload][0]], networks).items():
            result, times = measure(run, options.seconds)
            if expected is None:
                expected = result
                save_case(options.folder / workload, expected)
            elif not np.allclose(result, expected, TOLERANCE["rtol"], TOLERANCE["atol"]):
                raise RuntimeError(f"{way} disagrees with the first peer on {workload}")
            peer = way.partition(" ")[0]
            line = {
                "workload": workload,
                "peer": peer,
                "version": importlib.import_module(peer).__version__,
                "median_ms": 1000 * statistics.median(times),
            }
            print(json.dumps(line), flush=True)


if __name__ == "__main__":
    main()
