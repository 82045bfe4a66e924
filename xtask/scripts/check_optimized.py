"""Check with TensorFlow the files that `tensorill optimize` writes.

For each TensorFlow case below the given folders, TensorFlow must load the optimised model and
give the case's expected values. A case that records `grappler_nodes` may have no more nodes than
that, and must have fewer if it holds a redundant switch.

Needs the packages in requirements-models.txt.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # Only oneDNN convolves NCHW on a CPU.

import numpy as np
import tensorflow as tf
from google.protobuf import text_format

v1 = tf.compat.v1
Nodes = dict[str, Any]


class Skipped(Exception):
    """The case asks for something that an optimised file does not promise."""


class Failed(Exception):
    """The optimised file is wrong."""


def parse_command(args: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("model", type=Path)
    parser.add_argument("--signature", action="append", default=[])
    parser.add_argument("--init", action="append", default=[])
    parser.add_argument("--fetch", action="append", default=[])
    parser.add_argument("--inputs")
    parser.add_argument("--output")
    return parser.parse_args(args[1:])


def read_graph(file: Path) -> Any:
    if file.suffix == ".pbtxt":
        return text_format.Parse(file.read_bytes(), v1.GraphDef())
    return v1.GraphDef.FromString(file.read_bytes())


def node_name(tensor: str) -> str:
    return tensor.lstrip("^").split(":")[0]


def tensor_name(name: str) -> str:
    return name if ":" in name else f"{name}:0"


def reached(graph: Any, roots: Iterable[str]) -> Nodes:
    """The nodes that the roots need, by name."""
    nodes = {node.name: node for node in graph.node}
    found: Nodes = {}
    pending = [node_name(root) for root in roots]
    while pending:
        if (name := pending.pop()) not in found:
            found[name] = nodes[name]
            pending += map(node_name, nodes[name].input)
    return found


def has_redundant_switch(nodes: Nodes) -> bool:
    """Whether a Switch takes its data straight from another on the same predicate."""

    def origin(tensor: str) -> str:
        while (node := nodes[node_name(tensor)]).op in ("Identity", "Switch"):
            tensor = node.input[0]
        return tensor_name(tensor)

    switches = {name: node for name, node in nodes.items() if node.op.endswith("Switch")}
    return any(
        outer is not None and origin(outer.input[1]) == origin(inner.input[1])
        for inner in switches.values()
        for outer in [switches.get(node_name(inner.input[0]))]
    )


def run_graph(graph: Any, inits: list[str], feeds: dict[str, Any], fetches: list[str]) -> list[Any]:
    """Runs a graph as it is written, with TensorFlow's own optimisers off."""
    config = v1.ConfigProto(allow_soft_placement=True)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = v1.OptimizerOptions.L0
    with tf.Graph().as_default(), v1.Session(config=config) as session:
        tf.import_graph_def(graph, name="")
        for init in inits:
            session.run(init)
        feeds = {tensor_name(name): value for name, value in feeds.items()}
        return list(session.run([tensor_name(name) for name in fetches], feeds))


def compare(name: str, value: Any, expected: np.ndarray, case: dict[str, Any]) -> None:
    got = np.array(value, "S") if expected.dtype.kind == "S" else np.asarray(value)
    if got.shape != expected.shape or (got.dtype != expected.dtype and got.dtype.kind != "S"):
        raise Failed(f"{name} is {got.dtype}{got.shape}, not {expected.dtype}{expected.shape}")
    if expected.dtype.kind in "fc":
        same = np.isclose(got, expected, case["rtol"], case["atol"], equal_nan=True)
    else:
        same = np.asarray(got == expected)
    if not same.all():
        raise Failed(f"{same.size - int(same.sum())} of {same.size} values of {name} differ")


def optimize(binary: Path, command: argparse.Namespace, output: Path) -> dict[str, Any]:
    args = [str(binary), "optimize", str(command.model), "--json", "--output", str(output)]
    for flag in ("signature", "init", "fetch"):
        args += [word for value in getattr(command, flag) for word in (f"--{flag}", value)]
    done = subprocess.run(args, capture_output=True, text=True, timeout=300, check=False)
    if done.returncode != 0:
        raise Failed(done.stderr)
    return dict(json.loads(done.stdout))


def check(binary: Path, case: dict[str, Any], output: Path) -> str:
    """Checks the case in the current folder, and describes its node counts."""
    command = parse_command(case["args"])
    feeds = dict(np.load(command.inputs)) if command.inputs else {}
    expected = dict(np.load(case["expected"]))
    original: Nodes = {}
    is_frozen = command.model.is_dir() or command.model.stem == "saved_model"
    if not is_frozen:
        original = reached(read_graph(command.model), [*expected, *command.init])
        feeds = {name: value for name, value in feeds.items() if node_name(name) in original}
        if any(not original[node_name(name)].op.startswith("Placeholder") for name in feeds):
            raise Skipped("it feeds a tensor that is no placeholder")

    summary = optimize(binary, command, output)
    graph = read_graph(output)
    # A signature's output is renamed if an input has its name.
    fetches = [name if name in summary["outputs"] else f"{name}_output" for name in expected]
    try:
        values = run_graph(graph, [] if is_frozen else command.init, feeds, fetches)
    except (tf.errors.OpError, ValueError, KeyError, TypeError) as error:
        raise Failed(f"TensorFlow says: {error}") from error
    for (name, wanted), value in zip(expected.items(), values, strict=True):
        compare(name, value, wanted, case)

    counts = f"{summary['nodes_before']} -> {len(graph.node)} nodes"
    if summary["nodes_after"] != len(graph.node):
        raise Failed(f"{counts}, but the summary says {summary['nodes_after']}")
    if "grappler_nodes" in case:
        is_redundant = has_redundant_switch(original)
        counts += f", Grappler {case['grappler_nodes']}" + ", a redundant switch" * is_redundant
        if len(graph.node) > case["grappler_nodes"] - is_redundant:
            raise Failed(counts)
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the tensorill command")
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--text", action="store_true", help="write .pbtxt files, not .pb")
    parser.add_argument(
        "--without", nargs="+", default=[], metavar="CASE", help="cases to leave out"
    )
    options = parser.parse_args()
    binary = options.binary.resolve()
    files = [file for root in options.folders for file in sorted(root.resolve().rglob("case.json"))]
    files = [file for file in files if file.parent.name not in options.without]

    tally = {"ok": 0, "skip": 0, "FAIL": 0}
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "model.pbtxt" if options.text else "model.pb")
        for file in files:
            case = json.loads(file.read_text())
            if "error" in case or case["args"][0] != "run" or case["args"][1].endswith(".onnx"):
                continue
            os.chdir(file.parent)
            try:
                verdict, detail = "ok", check(binary, case, output)
            except (Skipped, Failed) as reason:
                verdict, detail = "skip" if isinstance(reason, Skipped) else "FAIL", str(reason)
            tally[verdict] += 1
            name = f"{file.parent.parent.name}/{file.parent.name}"
            print(f"{verdict:4} {name}: {' '.join(detail.split())[:400]}", flush=True)
    print(f"{tally['ok']} passed, {tally['skip']} skipped, {tally['FAIL']} failed")
    return int(tally["FAIL"] > 0 or tally["ok"] == 0)


if __name__ == "__main__":
    sys.exit(main())
