"""Turns table rows into case folders."""

import contextlib
import io
import json
import shutil
import tempfile
import warnings
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from google.protobuf import text_format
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


def _flags(flag: str, values: Iterable[str]) -> list[str]:
    return [word for value in values for word in (flag, value)]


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
    for name, content in g.files.items():
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)

    args = ["run", model]
    args += ["--signature", case.signature] if case.signature else []
    args += _flags("--init", g.init)
    if g.feeds:
        save = np.savez_compressed if case.compressed else np.savez
        arrays = {name: reference.to_array(value) for name, value in g.feeds.items()}
        save(folder / "inputs.npz", allow_pickle=False, **arrays)
        args += ["--inputs", "inputs.npz"]
    ending = ["--output", "{out}", *(["--write-folder", "{out}.files"] if case.writes else [])]
    asked = [*args, *_flags("--fetch", g.gradients.values() or fetches), *ending]
    args += [*_flags("--fetch", fetches), *_flags("--wrt", g.gradients), *ending]
    args[0] = "gradients" if g.gradients else "run"

    entry: dict[str, Any] = {"args": args}
    if case.error:
        entry["error"] = case.error
        entry |= {"replays": False} if g.gradients else {}
    else:
        outputs = g.answers or reference.run(folder, asked, optimize=False)
        outputs = {x: outputs[gradient] for x, gradient in g.gradients.items()} or outputs
        np.savez(folder / "expected.npz", allow_pickle=False, **outputs)
        entry |= {"expected": "expected.npz", "rtol": case.rtol, "atol": case.atol, **counts}
        entry |= {"replays": False} if g.answers or g.gradients else {}
    lines = [f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in entry.items()]
    (folder / "case.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def write_suite(suite: Suite, root: Path, seed: int) -> None:
    """Replaces root/<suite>/."""
    warnings.filterwarnings("ignore", module="keras")
    shutil.rmtree(root / suite.name, ignore_errors=True)
    for case in suite.cases:
        write_case(suite, case, root / suite.name / case.name, seed)
    print(f"{suite.name}: {len(suite.cases)} cases")
