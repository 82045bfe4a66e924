"""Write graphprop's cases for layers, training, weight files and typed graphs.

Usage: make_network_cases.py OUTPUT_DIR --seed N, in the environment of requirements-graph.txt.

The cases in target/cases/networks are those of --seed 1. Each model of PyTorch Geometric or DGL
gives a case of inference, and one that compares the logits after a few steps of training. The
library's tests read the other files: typed.npz, appnp.npz and the .pt files.
"""

import argparse
import itertools
import json
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

os.environ.setdefault("DGLBACKEND", "pytorch")

import dgl
import dgl.function as fn
import dgl.nn
import numpy as np
import torch
import torch_geometric.nn as pyg
from safetensors.torch import save_file
from torch import nn

NODES, EDGES, TYPES, GRAPHS = 18, 50, 3, 3
INPUTS, HIDDEN, CLASSES = 4, 6, 2
EPOCHS = 3


@dataclass(frozen=True)
class Data:
    """Three graphs with isolated nodes, self loops and parallel edges."""

    edges: torch.Tensor
    x: torch.Tensor
    weights: torch.Tensor
    types: torch.Tensor
    batch: torch.Tensor

    @staticmethod
    def draw() -> "Data":
        size = NODES // GRAPHS
        edges = torch.randint(size - 1, (2, EDGES)) + size * torch.randint(GRAPHS, (EDGES,))
        # PyTorch Geometric's LSTM aggregation wants them by destination.
        edges = edges[:, edges[1].argsort(stable=True)]
        x, weights = torch.rand(NODES, INPUTS) * 2 - 1, torch.rand(EDGES) + 0.1
        return Data(edges, x, weights, torch.arange(EDGES) % TYPES, torch.arange(NODES) // size)

    def to_dgl(self) -> dgl.DGLGraph:
        return dgl.graph(tuple(self.edges), num_nodes=NODES)


Forward = Callable[[Any, Data], torch.Tensor]


@dataclass(frozen=True)
class Variant:
    name: str
    flags: str
    model: nn.Module
    forward: Forward = lambda model, data: model(data.x, data.edges)


def pair(make: Callable[[int, int], nn.Module]) -> nn.Module:
    return nn.ModuleDict({"conv1": make(INPUTS, HIDDEN), "conv2": make(HIDDEN, CLASSES)})


def chain(apply: Callable[[Any, Data, torch.Tensor], torch.Tensor]) -> Forward:
    return lambda model, data: apply(model.conv2, data, apply(model.conv1, data, data.x).relu())


def perceptron(inputs: int, outputs: int, *between: nn.Module) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, 5), *between, nn.ReLU(), nn.Linear(5, outputs))


def stock(kind: Any, **options: Any) -> nn.Module:
    return kind(INPUTS, HIDDEN, options.pop("layers", 2), CLASSES, **options)


def pyg_variants() -> Iterator[Variant]:
    for name, kind in {"gcn": pyg.GCN, "sage": pyg.GraphSAGE, "gin": pyg.GIN}.items():
        yield Variant(name, name, stock(kind, layers=3))
    for norm in ("batch", "layer", "graph"):
        yield Variant(f"gcn-{norm}-norm", "gcn", stock(pyg.GCN, norm=f"{norm}_norm"))
    yield Variant("gin-batch-norm", "gin", stock(pyg.GIN, norm="batch_norm"))
    yield Variant("node-norm", "sage --norm node", stock(pyg.GraphSAGE, norm=nn.LayerNorm(HIDDEN)))
    for jump in ("last", "cat", "max", "lstm"):
        flags = f"gcn --jump {jump}" if jump in ("last", "max") else "gcn"
        yield Variant(f"jump-{jump}", flags, stock(pyg.GCN, layers=3, jk=jump, norm="graph_norm"))
    for v2, residual in itertools.product((False, True), repeat=2):
        model = stock(pyg.GAT, heads=3, v2=v2, residual=residual, act="elu")
        yield Variant(f"gat{'v2' * v2}{'-residual' * residual}", "gat --activation elu", model)
    for how in ("sum", "max", "min"):
        yield Variant(f"sage-{how}", f"sage --aggregation {how}", stock(pyg.GraphSAGE, aggr=how))
    yield Variant("sage-lstm", "sage", stock(pyg.GraphSAGE, aggr="lstm"))
    yield Variant("sage-project", "sage", stock(pyg.GraphSAGE, project=True))
    yield Variant("sage-bare", "sage", stock(pyg.GraphSAGE, root_weight=False, bias=False))
    yield Variant(
        "gcn-weighted",
        "gcn --edge-features weights.npy",
        stock(pyg.GCN),
        lambda model, data: model(data.x, data.edges, data.weights),
    )
    yield Variant(
        "gin-sequential",
        "gin",
        pair(lambda i, o: pyg.GINConv(perceptron(i, o, nn.BatchNorm1d(5)))),
        chain(lambda conv, data, x: conv(x, data.edges)),
    )
    yield Variant(
        "appnp",
        "appnp --steps 3 --alpha 0.2 --edge-features weights.npy",
        nn.ModuleDict({"lin1": nn.Linear(INPUTS, HIDDEN), "lin2": nn.Linear(HIDDEN, CLASSES)}),
        lambda m, d: pyg.APPNP(3, 0.2)(m.lin2(m.lin1(d.x).relu()), d.edges, d.weights),
    )
    for name, options in {
        "plain": {},
        "bases": {"num_bases": 2},
        "blocks": {"num_blocks": 2},
    }.items():
        yield Variant(
            f"rgcn-{name}",
            "rgcn --edge-types types.npy",
            pair(partial(pyg.RGCNConv, num_relations=TYPES, **options)),
            chain(lambda conv, data, x: conv(x, data.edges, data.types)),
        )
    for norm, how in (("graph", "max"), ("layer", "mean"), ("batch", "sum")):
        yield Variant(
            f"graphs-{how}",
            f"gcn --graph-ids batch.npy --readout {how}",
            stock(pyg.GCN, norm=f"{norm}_norm"),
            partial(pooled, how),
        )


def pooled(how: str, model: Any, data: Data) -> torch.Tensor:
    pool = {"max": pyg.global_max_pool, "mean": pyg.global_mean_pool, "sum": pyg.global_add_pool}
    return pool[how](model(data.x, data.edges, batch=data.batch), data.batch)


def attend(model: Any, data: Data) -> torch.Tensor:
    hidden = model.conv1(data.to_dgl(), data.x).flatten(1).relu()
    return model.conv2(data.to_dgl(), hidden).mean(1)


def type_means(data: Data) -> torch.Tensor:
    """The `norm` that makes RelGraphConv average each type's in-edges."""
    pairs = data.edges[1] * TYPES + data.types
    return (1 / torch.bincount(pairs)[pairs]).unsqueeze(1)


def dgl_variants() -> Iterator[Variant]:
    plain = chain(lambda conv, data, x: conv(data.to_dgl(), x))
    graph_conv = partial(dgl.nn.GraphConv, allow_zero_in_degree=True)
    yield Variant("gcn", "gcn", pair(graph_conv), plain)
    yield Variant(
        "gcn-weighted",
        "gcn --edge-features weights.npy",
        pair(graph_conv),
        chain(lambda conv, data, x: conv(data.to_dgl(), x, edge_weight=data.weights)),
    )
    for how in ("mean", "gcn", "pool", "lstm"):
        model = pair(partial(dgl.nn.SAGEConv, aggregator_type=how))
        yield Variant(f"sage-{how}", "sage", model, plain)
    kinds = {"gat": dgl.nn.GATConv, "gatv2": dgl.nn.GATv2Conv}
    for (name, kind), residual in itertools.product(kinds.items(), (False, True)):
        layer = partial(kind, residual=residual, allow_zero_in_degree=True)
        # The second layer's residual has no weights.
        model = nn.ModuleDict({"conv1": layer(INPUTS, 3, 2), "conv2": layer(6, CLASSES, 3)})
        yield Variant(
            name + "-residual" * residual, "gat" + " --residual" * residual, model, attend
        )
    model = pair(lambda i, o: dgl.nn.GINConv(perceptron(i, o), "max"))
    yield Variant("gin-max", "gin --aggregation max", model, plain)
    yield Variant("gin-linear", "gin", pair(lambda i, o: dgl.nn.GINConv(nn.Linear(i, o))), plain)

    relational = partial(dgl.nn.RelGraphConv, num_rels=TYPES)
    settings: dict[str, dict[str, Any]] = {
        "plain": {},
        "bases": {"regularizer": "basis", "num_bases": 2},
        "blocks": {"regularizer": "bdd", "num_bases": 2},
        "layer-norm": {"layer_norm": True},
        "bare": {"self_loop": False, "bias": False},
    }
    for name, options in settings.items():
        forward = chain(lambda conv, data, x: conv(data.to_dgl(), x, data.types))
        flags = "rgcn --edge-types types.npy"
        yield Variant(f"rgcn-{name}", flags, pair(partial(relational, **options)), forward)
    yield Variant(
        "rgcn-mean",
        "rgcn --edge-types types.npy --aggregation mean",
        pair(relational),
        chain(lambda conv, data, x: conv(data.to_dgl(), x, data.types, type_means(data))),
    )


def write_case(folder: Path, args: str, expected: torch.Tensor, files: Path) -> None:
    """`files` is the folder that has the inputs."""
    folder.mkdir(parents=True, exist_ok=True)
    np.save(folder / "expected.npy", expected.detach().numpy())
    prefix = "" if files == folder else f"../{files.name}/"
    words = [
        prefix + word if word.endswith((".npy", ".safetensors", ".pt")) else word
        for word in args.split()
    ]
    case = {"args": [*words, "{out}"], "expected": "expected.npy", "rtol": 1e-4, "atol": 1e-4}
    (folder / "case.json").write_text(json.dumps(case) + "\n")


def write_variant(root: Path, name: str, variant: Variant, index: int) -> None:
    model, data, folder = variant.model, Data.draw(), root / f"infer-{name}"
    for key, tensor in model.state_dict().items():
        if tensor.is_floating_point():
            tensor.uniform_(*((0.5, 1.5) if key.endswith("running_var") else (-0.7, 0.7)))
    weights = "weights.pt" if index % 5 == 0 else "weights.safetensors"
    common = f"--graph edges.npy --nodes {NODES} --features x.npy --weights {weights}"
    common += f" --model {variant.flags}"
    logits = variant.forward(model.eval(), data)
    write_case(folder, f"infer {common} --output", logits, folder)
    (torch.save if index % 5 == 0 else save_file)(model.state_dict(), folder / weights)
    labels = torch.randint(CLASSES, (len(logits),))
    for key, tensor in (vars(data) | {"labels": labels}).items():
        if f"{key}.npy" in f"{common} labels.npy":
            np.save(folder / f"{key}.npy", tensor.contiguous().numpy())

    # Weight decay keeps Adam from blowing up the rounding noise of a gradient that should be 0.
    settings = {"lr": 0.05, "weight_decay": 0.05}
    flags, optimizer = [
        ("adam", torch.optim.Adam(model.parameters(), **settings)),
        ("sgd --momentum 0.5", torch.optim.SGD(model.parameters(), momentum=0.5, **settings)),
    ][index % 2]
    for _ in range(EPOCHS):
        optimizer.zero_grad()
        nn.functional.cross_entropy(variant.forward(model.train(), data), labels).backward()
        optimizer.step()
    args = f"train {common} --labels labels.npy --optimizer {flags} --lr 0.05 --weight-decay 0.05"
    args += f" --epochs {EPOCHS} --predictions"
    write_case(root / f"train-{name}", args, variant.forward(model.eval(), data), folder)


def write_typed(path: Path) -> None:
    """multi_update_all, for each reduction within a type of edge and across them."""
    counts = {"user": 7, "game": 5}
    types = [("user", "follows", "user"), ("game", "attracts", "user"), ("user", "plays", "game")]
    edges = {t: tuple(torch.randint(counts[end], (9,)) for end in t[::2]) for t in types}
    graph = dgl.heterograph(edges, counts)
    arrays = {name: torch.stack(edges[source, name, end]) for source, name, end in types}
    for name, count in counts.items():
        arrays[name] = graph.nodes[name].data["x"] = torch.randn(count, 3)
    for _, name, _ in types:
        arrays[f"{name}-w"] = graph.edges[name].data["w"] = torch.randn(9, 1)
    for within, across in itertools.product(("sum", "mean", "max", "min"), repeat=2):
        rule = (fn.u_mul_e("x", "w", "m"), getattr(fn, within)("m", "h"))
        graph.multi_update_all({name: rule for _, name, _ in types}, across)
        arrays |= {f"{name}-{within}-{across}": graph.nodes[name].data.pop("h") for name in counts}
    np.savez(path, **{name: tensor.numpy() for name, tensor in arrays.items()})


def write_appnp(path: Path) -> None:
    """DGL's APPNPConv has no weights to tell it by, so only the library can ask for it."""
    data = Data.draw()
    result = dgl.nn.APPNPConv(3, 0.2)(data.to_dgl(), data.x)
    np.savez(path, edges=data.edges.numpy(), x=data.x.numpy(), expected=result.numpy())


def write_torch_files(root: Path) -> None:
    """The values are those of arange, so that a test can spell them out."""
    base = torch.arange(12.0).reshape(3, 4)
    views = {"turned": base.T, "part": base[1:, ::2], "wide": base[0, :2].expand(2, 2)}
    views |= {"scalar": base[2, 1], "empty": base[:0], "parameter": nn.Parameter(base[0])}
    dtypes = (torch.float64, torch.float16, torch.bfloat16, torch.int64, torch.uint8, torch.bool)
    whole = {
        "views": views,
        "dtypes": [base[0, :2].to(dtype) for dtype in dtypes],
        "epoch": -(2**40),
    }
    torch.save(whole | {"rate": 0.1, "name": "x", "none": None}, root / "tensors.pt")
    torch.save(whole, root / "tensors-protocol-4.pt", pickle_protocol=4)
    torch.save(views, root / "legacy.pt", _use_new_zipfile_serialization=False)
    torch.save(nn.Linear(1, 1), root / "module.pt")
    model = stock(pyg.GCN)
    optimizer = torch.optim.Adam(model.parameters())
    model(torch.ones(1, INPUTS), torch.zeros(2, 0, dtype=torch.long)).sum().backward()
    optimizer.step()
    parts = {"model_state_dict": model.state_dict(), "optimizer": optimizer.state_dict()}
    torch.save(parts, root / "checkpoint.pt")


def main() -> None:
    parser = argparse.ArgumentParser(description="Write graphprop's cases for networks.")
    parser.add_argument("output", type=Path, help="a new or empty folder")
    parser.add_argument("--seed", type=int, required=True)
    options = parser.parse_args()
    if options.output.exists() and any(options.output.iterdir()):
        parser.error(f"{options.output} is not empty")

    torch.set_num_threads(1)
    torch.manual_seed(options.seed)
    variants = [(f"pyg-{variant.name}", variant) for variant in pyg_variants()]
    variants += [(f"dgl-{variant.name}", variant) for variant in dgl_variants()]
    for index, (name, variant) in enumerate(variants):
        write_variant(options.output, name, variant, index)
    write_typed(options.output / "typed.npz")
    write_appnp(options.output / "appnp.npz")
    write_torch_files(options.output)
    print(f"{2 * len(variants)} cases written")


if __name__ == "__main__":
    main()
