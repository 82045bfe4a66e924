"""Time one epoch of sampled GraphSAGE in DGL and in graphprop, and take each one's peak memory.

Usage: bench_minibatch.py FOLDER GRAPHPROP, in the environment of requirements-graph.txt. FOLDER gets
2 GB of inputs. Each side runs in a process of its own, whose whole resident size counts.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

NODES, EDGES, FEATURES, CLASSES = 2_400_000, 60_000_000, 100, 47
TRAINING_NODES, BATCH_SIZE, HIDDEN, FANOUTS = 200_000, 1024, 256, (10, 10, 10)


def write_inputs(folder: Path) -> None:
    """Degree falls as rank ** -0.6."""
    rng = np.random.default_rng(0)
    ranks = ((NODES * rng.random(EDGES) ** 2.5).astype(np.int64) for _ in range(2))
    np.save(folder / "edges.npy", np.stack([rng.permutation(NODES)[end] for end in ranks]))
    x = rng.random((NODES, FEATURES), dtype=np.float32) - 0.5
    np.save(folder / "x.npy", x)
    labels = x[:, :CLASSES].argmax(axis=1)
    labels[rng.permutation(NODES)[TRAINING_NODES:]] = -1
    np.save(folder / "labels.npy", labels)


def run_dgl(folder: Path, threads: int) -> None:
    """It keeps the one sparse format that sampling needs. With 32-bit ids, DGL 2.1 crashes here."""
    os.environ.setdefault("DGLBACKEND", "pytorch")
    import dgl
    import torch

    torch.set_num_threads(threads)
    dgl.utils.set_num_threads(threads)
    edges = torch.from_numpy(np.load(folder / "edges.npy"))
    graph = dgl.graph(tuple(edges), num_nodes=NODES).formats("csc")
    del edges
    x, labels = (torch.from_numpy(np.load(folder / name)) for name in ("x.npy", "labels.npy"))
    widths = [FEATURES, HIDDEN, HIDDEN, CLASSES]
    layers = torch.nn.ModuleList(dgl.nn.SAGEConv(*widths[i : i + 2], "mean") for i in range(3))
    optimizer = torch.optim.Adam(layers.parameters(), lr=0.01)
    nodes = (labels >= 0).nonzero().flatten()
    sampler = dgl.dataloading.NeighborSampler(list(FANOUTS))
    loader = dgl.dataloading.DataLoader(graph, nodes, sampler, batch_size=BATCH_SIZE, shuffle=True)
    start, total = time.perf_counter(), 0.0
    for sources, targets, blocks in loader:
        h = x.index_select(0, sources)
        for layer, block in zip(layers, blocks, strict=True):
            h = layer(block, h) if block is blocks[-1] else layer(block, h).relu_()
        loss = torch.nn.functional.cross_entropy(h, labels[targets])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total += float(loss) * len(targets)
    print(json.dumps({"seconds": time.perf_counter() - start, "loss": total / len(nodes)}))


def measure(side: str, command: list[str], folder: Path) -> None:
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True)
    assert process.stdout
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{side} failed")
    figures = json.loads(output.splitlines()[-1])
    line = {key: figures[key] for key in ("seconds", "loss")}
    print(json.dumps({"side": side, **line, "peak_rss_mb": usage.ru_maxrss // 1024}), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Time an epoch of mini-batch training.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("graphprop", type=Path)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--part", choices=["inputs", "dgl"], help="do only this, in this process")
    options = parser.parse_args()
    folder, threads = options.folder.resolve(), ["--threads", str(options.threads)]
    folder.mkdir(parents=True, exist_ok=True)
    if options.part:
        return (
            write_inputs(folder) if options.part == "inputs" else run_dgl(folder, options.threads)
        )

    # A child's peak starts from its parent's, so this process holds no data.
    binary = str(options.graphprop.resolve())
    again = [sys.executable, __file__, str(folder), binary, *threads, "--part"]
    subprocess.run([*again, "inputs"], check=True)
    ours = f"train --graph edges.npy --nodes {NODES} --features x.npy --labels labels.npy --json"
    ours += f" --model sage --hidden {HIDDEN} --batch-size {BATCH_SIZE} --epochs 1"
    ours += f" --fanout {','.join(map(str, FANOUTS))}"
    measure("graphprop", [binary, *ours.split(), *threads], folder)
    measure("dgl", [*again, "dgl"], folder)


if __name__ == "__main__":
    main()
