"""Time `tensorill optimize` beside Grappler on generated graphs, and alone on very long chains.

Our time is that of the whole process: reading the file, the passes and writing the file.
Grappler's is that of one call of `OptimizeGraph`, with TensorFlow loaded and the graph in memory.
It runs the optimisers that do what our passes do, twice, as a TensorFlow session would.
The speed-up is the lesser of those by the clock and by CPU time.
TensorFlow runs the smallest graph before and after our passes, which must give the same values.

The exit status is 1 unless we are at least 10 times faster, leave no more nodes than Grappler,
and take at most twice as long for each node of the longest chain as for one of a tenth of it.

Needs the packages in requirements-models.txt.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.grappler import tf_optimizer

from check_optimized import read_graph, run_graph, v1

OPTIMIZERS = "pruning function common_subgraph_elimination constfold arithmetic loop dependency"
LEAST_SPEED_UP = 10
MOST_SLOW_DOWN_PER_NODE = 2
RUNS = 3
TICK = 0.01  # The resolution of a child's CPU time, in seconds.
FLOAT, BOOL = tf.float32.as_datatype_enum, tf.bool.as_datatype_enum


class Writer:
    """Writes nodes straight into a GraphDef, which is far quicker than TensorFlow's ops."""

    def __init__(self) -> None:
        self.graph = v1.GraphDef()
        self.graph.versions.producer = tf.version.GRAPH_DEF_VERSION
        for name, dtype, shape in (("x", FLOAT, [None]), ("p", BOOL, [])):
            node = self.graph.node.add(name=name, op="Placeholder")
            node.attr["dtype"].type = dtype
            node.attr["shape"].shape.CopyFrom(tf.TensorShape(shape).as_proto())

    def __len__(self) -> int:
        return len(self.graph.node)

    def add(self, op: str, *inputs: str, name: str = "") -> str:
        name = name or f"layer_{len(self) // 20}/{op}_{len(self)}"
        node = self.graph.node.add(name=name, op=op, input=inputs)
        if op != "NoOp":
            node.attr["dtype" if op == "Const" else "T"].type = FLOAT
        if op == "Merge":
            node.attr["N"].i = len(inputs)
        return name

    def constant(self, value: float) -> str:
        name = self.add("Const")
        tensor = self.graph.node[-1].attr["value"].tensor
        tensor.dtype = FLOAT
        tensor.tensor_shape.SetInParent()
        tensor.float_val.append(value)
        return name

    def finish(self, last: str) -> Any:
        self.add("Tanh", last, name="y")
        return self.graph


def wasteful_graph(nodes: int) -> Any:
    """Layers of real work, each with one kind of waste that exporters leave behind."""
    g, random, x = Writer(), np.random.default_rng(0), "x"
    while len(g) < nodes:
        skip = x
        match random.integers(7):
            case 0:
                x = g.add("Identity", g.add("StopGradient", g.add("Identity", x)))
            case 1:
                scale = g.add("Mul", g.constant(random.random()), g.constant(random.random()))
                x = g.add("Mul", x, g.add("Sqrt", scale))
            case 2:
                x = g.add("Mul", g.add("Sigmoid", x), g.add("Cos", g.add("Sigmoid", x)))
            case 3:
                x = g.add("Neg", g.add("Neg", g.add("Mul", x, g.constant(1))))
            case 4:
                x = g.add("Cos", x, "^" + g.add("NoOp", "^" + g.add("NoOp", f"^{x}")))
            case 5:
                g.add("Square", g.add("Sub", x, g.constant(random.random())))
            case _:
                fork = g.add("Switch", x, "p")
                x = g.add("Merge", g.add("Cos", fork), g.add("Sigmoid", f"{fork}:1"))
        x = g.add("Sin", g.add("AddV2", x, skip))
    return g.finish(x)


def chain(nodes: int) -> Any:
    g, x = Writer(), "x"
    while len(g) < nodes:
        x = g.add("Sin" if len(g) % 2 else "Identity", x)
    return g.finish(x)


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    nodes: int

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s ({self.cpu_seconds:.2f} s of CPU), {self.nodes} nodes left"


def time_tensorill(binary: Path, graph: Any, output: Path) -> Timing:
    """The quickest of a few runs."""
    model = output.with_name("model.pb")
    model.write_bytes(graph.SerializeToString())
    args = [str(binary), "optimize", str(model), "--fetch", "y", "--json", "--output", str(output)]

    def run() -> Timing:
        start, cpu = time.perf_counter(), sum(os.times()[2:4])
        printed = subprocess.run(args, stdout=subprocess.PIPE, check=True).stdout
        seconds, cpu = time.perf_counter() - start, sum(os.times()[2:4]) - cpu
        return Timing(seconds, cpu, json.loads(printed)["nodes_after"])

    return min((run() for _ in range(RUNS)), key=lambda timing: timing.seconds)


def time_grappler(graph: Any) -> Timing:
    meta = v1.MetaGraphDef(graph_def=graph)
    meta.collection_def["train_op"].node_list.value.append("y")
    config = v1.ConfigProto()
    options = config.graph_options.rewrite_options
    options.optimizers.extend(OPTIMIZERS.split())
    options.meta_optimizer_iterations = options.TWO
    options.fail_on_optimizer_errors = True
    start, cpu = time.perf_counter(), time.process_time()
    optimized = tf_optimizer.OptimizeGraph(config, meta)
    return Timing(time.perf_counter() - start, time.process_time() - cpu, len(optimized.node))


def check_values(before: Any, after: Any) -> None:
    for predicate in (False, True):
        feeds = {"x": np.linspace(-1, 1, 5, dtype=np.float32), "p": predicate}
        got, expected = (run_graph(graph, [], feeds, ["y"]) for graph in (after, before))
        np.testing.assert_allclose(got, expected, rtol=1e-4, atol=1e-5)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="a release build of the tensorill command")
    parser.add_argument("--nodes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--chain", type=int, default=1_000_000, help="nodes in the longest chain")
    options = parser.parse_args()
    binary, is_met = options.binary.resolve(), True

    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "optimized.pb")
        time_grappler(wasteful_graph(100))  # Its first call sets up devices.
        for nodes in options.nodes:
            graph = wasteful_graph(nodes)
            ours, theirs = time_tensorill(binary, graph, output), time_grappler(graph)
            if nodes == min(options.nodes):
                check_values(graph, read_graph(output))
            # A busy machine stretches long runs the most, and threads add to CPU time.
            speed_up = min(
                theirs.seconds / ours.seconds, theirs.cpu_seconds / max(ours.cpu_seconds, TICK)
            )
            print(f"{nodes} nodes: {speed_up:.1f} times as fast")
            print(f"  tensorill  {ours}\n  Grappler   {theirs}", flush=True)
            is_met &= speed_up >= LEAST_SPEED_UP and ours.nodes <= theirs.nodes

        per_node = []
        for nodes in (options.chain // 10, options.chain):
            ours = time_tensorill(binary, chain(nodes), output)
            per_node.append(ours.seconds / nodes)
            print(f"a chain of {nodes}: {ours}, {per_node[-1] * 1e6:.2f} µs a node", flush=True)
        is_met &= per_node[1] <= MOST_SLOW_DOWN_PER_NODE * per_node[0]
    return int(not is_met)


if __name__ == "__main__":
    sys.exit(main())
