"""Reference runs and case files."""

import json
import shutil
import sys
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
import tensorflow as tf

from .recipe import Arrays, Case, Packages, Recipe


def run_onnx(model: Path, inputs: Arrays) -> Arrays:
    """Run the graph as it is written, without ONNX Runtime's rewrites."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(names, dict(inputs)), strict=True))


def run_graph_def(model: Path, inputs: Arrays, fetch: Sequence[str]) -> Arrays:
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(model.read_bytes()), name="")
        return dict(zip(fetch, session.run(list(fetch), dict(inputs)), strict=True))


def run_saved_model(model: Path, inputs: Arrays) -> Arrays:
    """Use the Session loader: `tf.saved_model.load` fails on some models from Keras 2."""
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        meta_graph = tf.compat.v1.saved_model.load(session, ["serve"], str(model))
        signature = meta_graph.signature_def["serving_default"]
        feeds = {signature.inputs[name].name: array for name, array in inputs.items()}
        fetches = {name: info.name for name, info in sorted(signature.outputs.items())}
        return dict(session.run(fetches, feeds))


def run_interpreter(model: Path, inputs: Arrays) -> Arrays:
    return dict(tf.lite.Interpreter(model_path=str(model)).get_signature_runner()(**inputs))


def run_reference(model: Path, case: Case) -> Arrays:
    if model.is_dir():
        return run_saved_model(model, case.inputs)
    if model.suffix == ".onnx":
        return run_onnx(model, case.inputs)
    if model.suffix == ".tflite":
        return run_interpreter(model, case.inputs)
    return run_graph_def(model, case.inputs, case.fetch)


def save_npz(path: Path, arrays: Arrays) -> None:
    """Like `numpy.savez`, but always in C order and with strings as 'S' arrays."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, value in arrays.items():
            array = np.array(value, order="C")
            plain = array.astype("S") if array.dtype == object else array
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                np.lib.format.write_array(member, plain, allow_pickle=False)


def build(folder: Path, recipe: Recipe, packages: Packages) -> None:
    """Fill a case folder. `case.json` is written last and marks the folder as complete."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    case = recipe(folder, packages)
    expected = run_reference(folder / case.model, case)
    save_npz(folder / "inputs.npz", case.inputs)
    save_npz(folder / "expected.npz", expected)
    if not case.makes_sense(expected):
        sys.exit(f"{folder.name}: the reference output is not what this input should give")
    fetches = [arg for name in case.fetch for arg in ("--fetch", name)]
    description = {
        "args": ["run", case.model, "--inputs", "inputs.npz", *fetches, "--output", "{out}"],
        "expected": "expected.npz",
        "rtol": case.rtol,
        "atol": case.atol,
        "note": case.note,
    }
    (folder / "case.json").write_text(json.dumps(description, indent=1) + "\n")
