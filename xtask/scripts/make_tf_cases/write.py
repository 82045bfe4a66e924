"""Turns table rows into case folders."""

import contextlib
import io
import json
import shutil
import tempfile
import textwrap
import warnings
import zlib
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.python.framework import op_def_registry
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
from tensorflow.python.grappler import tf_optimizer

from . import reference
from .build import Builder, Case, Suite, v1

# Common subgraph elimination was once part of the arithmetic pass and now has its own name.
GRAPPLER_PASSES = (
    "pruning function common_subgraph_elimination constfold arithmetic loop dependency".split()
)


def _build_graph(case: Case, g: Builder) -> tuple[v1.GraphDef, list[str]]:
    if not case.functional:
        v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default() as graph:
            fetches = tf.nest.flatten(case.build(g))
    finally:
        v1.enable_control_flow_v2()
    return graph.as_graph_def(), list(dict.fromkeys(getattr(f, "name", f) for f in fetches))


def _build_frozen(case: Case, g: Builder) -> tuple[v1.GraphDef, list[str]]:
    """Freezes with an open batch size, and for rank 3 or token inputs an open length too."""
    function, inputs = case.build(g)
    specs = []
    for name, value in inputs.items():
        opened = 2 if value.ndim == 3 or (value.ndim == 2 and value.dtype.kind == "i") else 1
        specs.append(tf.TensorSpec([None] * opened + [*value.shape[opened:]], value.dtype, name))
        g.feeds[f"{name}:0"] = value
    traced = tf.function(lambda *args: function(args[0] if len(args) == 1 else list(args)))
    frozen = convert_variables_to_constants_v2(
        traced.get_concrete_function(*specs), lower_control_flow=not case.functional
    )
    return frozen.graph.as_graph_def(), [tensor.name for tensor in frozen.outputs]


def _write_saved(case: Case, g: Builder, model: Path) -> None:
    # Relative names only: TensorFlow records the path of an asset inside the model.
    with tempfile.TemporaryDirectory() as scratch:
        with contextlib.chdir(scratch), contextlib.redirect_stdout(io.StringIO()):
            g.feeds = case.build(g, "model")
        shutil.copytree(Path(scratch, "model"), model)
    (model / "fingerprint.pb").unlink(missing_ok=True)
    for child in model.iterdir():
        if child.is_dir() and not any(child.iterdir()):
            child.rmdir()


def _write_graph(graph: v1.GraphDef, file: Path) -> None:
    graph.ClearField("debug_info")
    for node in reference.all_nodes(graph):
        node.ClearField("experimental_debug_info")
    if file.suffix == ".pbtxt":
        file.write_text(text_format.MessageToString(graph, as_utf8=False))
    else:
        file.write_bytes(graph.SerializeToString(deterministic=True))


def grappler(graph: v1.GraphDef, keep: list[str]) -> v1.GraphDef:
    """What Grappler makes of graph when the named tensors or ops must survive."""
    with tf.Graph().as_default():
        tf.import_graph_def(graph, name="")
        meta = v1.train.export_meta_graph()
    meta.collection_def["train_op"].node_list.value.extend(keep)
    config = v1.ConfigProto()
    options = config.graph_options.rewrite_options
    options.optimizers.extend(GRAPPLER_PASSES)
    options.min_graph_nodes = -1
    options.meta_optimizer_iterations = options.TWO
    return tf_optimizer.OptimizeGraph(config, meta)


def write_case(suite: Suite, case: Case, folder: Path, seed: int) -> None:
    folder.mkdir(parents=True)
    keras.utils.clear_session(free_memory=False)
    keras.utils.set_random_seed(0)  # Only for state that no output depends on, such as dropout's.
    g = Builder(np.random.default_rng([seed, zlib.crc32(f"{suite.name}/{case.name}".encode())]))
    counts: dict[str, int] = {}
    fetches: list[str] = []
    if case.kind == "saved":
        model = "model"
        _write_saved(case, g, folder / model)
    else:
        model = "model.pbtxt" if case.text else "model.pb"
        graph, fetches = (_build_frozen if case.kind == "frozen" else _build_graph)(case, g)
        if case.edit:
            case.edit(graph, g)
        _write_graph(graph, folder / model)
        if suite.count_nodes:
            counts["nodes_before"] = len(graph.node)
            counts["grappler_nodes"] = len(grappler(graph, g.init + fetches).node)
    for name, text in g.files.items():
        (folder / name).write_text(text)

    args = ["run", model]
    args += ["--signature", case.signature] if case.signature else []
    args += [word for target in g.init for word in ("--init", target)]
    if g.feeds:
        save = np.savez_compressed if case.compressed else np.savez
        arrays = {name: reference.to_array(value) for name, value in g.feeds.items()}
        save(folder / "inputs.npz", allow_pickle=False, **arrays)
        args += ["--inputs", "inputs.npz"]
    args += [word for fetch in fetches for word in ("--fetch", fetch)]
    args += ["--output", "{out}"]

    entry: dict[str, Any] = {"args": args}
    if case.error:
        entry["error"] = case.error
    else:
        outputs = reference.run(folder, args, optimize=False)
        np.savez(folder / "expected.npz", allow_pickle=False, **outputs)
        entry |= {"expected": "expected.npz", "rtol": case.rtol, "atol": case.atol, **counts}
    lines = [f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in entry.items()]
    (folder / "case.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def write_suite(suite: Suite, root: Path, seed: int) -> None:
    """Replaces root/<suite>/."""
    warnings.filterwarnings("ignore", module="keras")
    shutil.rmtree(root / suite.name, ignore_errors=True)
    for case in suite.cases:
        write_case(suite, case, root / suite.name / case.name, seed)
    print(f"{suite.name}: {len(suite.cases)} cases")


def _op_types(folder: Path) -> set[str]:
    """Ops in a case's model; for a SavedModel, without those that only save or restore it."""
    model = folder / json.loads((folder / "case.json").read_text())["args"][1]
    graph = reference.read_graph(model)
    nodes = {node.name: node for node in graph.node}
    functions = {function.signature.name: function for function in graph.library.function}
    if model.is_dir():
        nodes = {n: node for n, node in nodes.items() if not n.startswith(("save/", "save_"))}
        functions = {n: f for n, f in functions.items() if "__traced_" not in n}
    used = [*nodes.values(), *(node for f in functions.values() for node in f.node_def)]
    return {node.op for node in used if op_def_registry.get(node.op)}


def write_op_list(root: Path) -> None:
    """Writes root/OPS.md for the suites found under root."""
    paragraphs, everything = [], set()
    for suite in sorted(path for path in root.iterdir() if path.is_dir()):
        cases = sorted(suite.iterdir())
        ops = set().union(*map(_op_types, cases))
        everything |= ops
        text = f"**{suite.name}** ({len(cases)} cases, {len(ops)} ops): {', '.join(sorted(ops))}."
        paragraphs.append(textwrap.fill(text, 100))
    intro = (
        f"Written by `make_tf_cases` with TensorFlow {tf.__version__}: {len(everything)} distinct "
        "op types, function bodies included. Left out are made-up ops and the subgraphs with which "
        "a SavedModel saves and restores its own variables."
    )
    blocks = ["# Op types per suite", textwrap.fill(intro, 100), *paragraphs]
    (root / "OPS.md").write_text("\n\n".join(blocks) + "\n")
