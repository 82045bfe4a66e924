"""Time a peer on a case folder, and print one JSON line for each way.

The peers are TensorFlow, its Lite interpreter, ONNX Runtime and OpenVINO.

Every way of running a case gets a process of its own, and must give the expected outputs.
TensorFlow is tried with oneDNN on and off; a SavedModel is tried through its Python signature and
through a Session, the way a model server runs it.

median_ms      one call, after warming up, with inputs and outputs as numpy arrays
load_ms        from the file to the end of the first call, without importing the library
peak_rss_mb    the process's peak, less what Python and the library took before loading

Needs the packages in requirements-models.txt.
"""

import argparse
import importlib
import json
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

Arrays = Mapping[str, np.ndarray]
Call = Callable[[], Arrays]

WARM_UP_RUNS = 3
FEWEST_RUNS = 5


@dataclass(frozen=True)
class Case:
    model: Path
    signature: str
    init: list[str]
    inputs: Arrays
    expected: Arrays
    rtol: float
    atol: float


def read_case(folder: Path) -> Case:
    description = json.loads((folder / "case.json").read_text())
    parser = argparse.ArgumentParser(prog=f"{folder.name}/case.json")
    parser.add_argument("verb", choices=["run"])
    parser.add_argument("model")
    parser.add_argument("--signature", default="serving_default")
    parser.add_argument("--init", action="append", default=[])
    parser.add_argument("--inputs")
    parser.add_argument("--fetch", action="append")
    parser.add_argument("--output")
    args = parser.parse_args(description["args"])
    return Case(
        model=folder / args.model,
        signature=args.signature,
        init=args.init,
        inputs=dict(np.load(folder / args.inputs)) if args.inputs else {},
        expected=dict(np.load(folder / description["expected"])),
        rtol=description.get("rtol", 0.0),
        atol=description.get("atol", 0.0),
    )


def load_onnx(ort: Any, case: Case, threads: int) -> Call:
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    session = ort.InferenceSession(case.model, options, providers=["CPUExecutionProvider"])
    names = list(case.expected)
    return lambda: dict(zip(names, session.run(names, case.inputs), strict=True))


def load_openvino(openvino: Any, case: Case, threads: int) -> Call:
    core = openvino.Core()
    model = core.read_model(case.model)
    # It is fastest when it knows the shapes.
    model.reshape({name: array.shape for name, array in case.inputs.items()})
    hints = {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY"}
    compiled = core.compile_model(model, "CPU", hints | {"INFERENCE_NUM_THREADS": threads})
    request = compiled.create_infer_request()

    def call() -> Arrays:
        outputs = request.infer(dict(case.inputs), share_inputs=True, share_outputs=True)
        return {name: outputs[name] for name in case.expected}

    return call


def load_signature(tf: Any, case: Case, threads: int) -> Call:
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(threads)
    model = tf.saved_model.load(str(case.model))
    tensors = {name: tf.constant(array) for name, array in case.inputs.items()}

    def call() -> Arrays:
        outputs = model.signatures[case.signature](**tensors)
        return {name: outputs[name].numpy() for name in case.expected}

    return call


def load_session(tf: Any, case: Case, threads: int) -> Call:
    v1 = tf.compat.v1
    # A negative count runs the ops on the calling thread, which saves a hand-over for each call.
    config = v1.ConfigProto(intra_op_parallelism_threads=threads, inter_op_parallelism_threads=-1)
    session = v1.Session(graph=tf.Graph(), config=config)
    feeds, fetches = list(case.inputs), list(case.expected)
    with session.graph.as_default():
        if case.model.is_dir():
            meta_graph = v1.saved_model.load(session, ["serve"], str(case.model))
            signature = meta_graph.signature_def[case.signature]
            feeds = [signature.inputs[name].name for name in feeds]
            fetches = [signature.outputs[name].name for name in fetches]
        else:
            tf.import_graph_def(v1.GraphDef.FromString(case.model.read_bytes()), name="")
    for name in case.init:
        session.run(name)
    # This is Session::MakeCallable of the C++ API. `Session.run` would add Python's overhead.
    protos = importlib.import_module("tensorflow.core.protobuf.config_pb2")
    run = session._make_callable_from_options(protos.CallableOptions(feed=feeds, fetch=fetches))
    arrays = list(case.inputs.values())
    return lambda: dict(zip(case.expected, run(*arrays), strict=True))


def load_interpreter(tf: Any, case: Case, threads: int) -> Call:
    """It uses XNNPACK by default. Its signature runner would add Python's overhead."""
    interpreter = tf.lite.Interpreter(model_path=str(case.model), num_threads=threads)
    runner = interpreter.get_signature_runner()
    inputs = {name: detail["index"] for name, detail in runner.get_input_details().items()}
    outputs = {name: detail["index"] for name, detail in runner.get_output_details().items()}
    del runner
    interpreter.allocate_tensors()

    def call() -> Arrays:
        for name, index in inputs.items():
            interpreter.set_tensor(index, case.inputs[name])
        interpreter.invoke()
        return {name: interpreter.get_tensor(index) for name, index in outputs.items()}

    return call


@dataclass(frozen=True)
class Way:
    peer: str
    load: Callable[[Any, Case, int], Call]
    onednn: bool = False


WAYS = {
    "all optimisations": Way("onnxruntime", load_onnx),
    "openvino": Way("openvino", load_openvino),
    "Lite, XNNPACK": Way("tensorflow", load_interpreter),
    "session, oneDNN": Way("tensorflow", load_session, onednn=True),
    "session": Way("tensorflow", load_session),
    "signature, oneDNN": Way("tensorflow", load_signature, onednn=True),
    "signature": Way("tensorflow", load_signature),
}


def ways_to_run(model: Path) -> list[str]:
    if model.suffix == ".onnx":
        return [name for name, way in WAYS.items() if way.load is load_onnx]
    if model.suffix == ".tflite":
        return [name for name, way in WAYS.items() if way.load is load_interpreter]
    loaders = (load_session, load_signature) if model.is_dir() else (load_session,)
    return [name for name, way in WAYS.items() if way.load in loaders]


def matches(outputs: Arrays, case: Case) -> bool:
    def same(got: np.ndarray, want: np.ndarray) -> bool:
        if want.dtype.kind in "fc" and got.shape == want.shape:
            return np.allclose(got, want, rtol=case.rtol, atol=case.atol, equal_nan=True)
        return np.array_equal(got, want)

    return all(same(np.asarray(outputs[name]), want) for name, want in case.expected.items())


def peak_rss_mb() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**20


def milliseconds(call: Call) -> float:
    start = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - start)


def measure(case: Case, way: Way, threads: int, seconds: float) -> dict[str, Any]:
    """Measure one way in this process, which must not have imported the peer yet."""
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = str(int(way.onednn))
    os.environ["TF_NUM_INTRAOP_THREADS"] = os.environ["OMP_NUM_THREADS"] = str(threads)
    library = importlib.import_module(way.peer)
    import_rss_mb = peak_rss_mb()

    start = time.perf_counter()
    call = way.load(library, case, threads)
    outputs = call()
    load_ms = 1000 * (time.perf_counter() - start)
    if not matches(outputs, case):
        sys.exit("the outputs are not within the case's tolerance")
    for _ in range(WARM_UP_RUNS):
        call()
    times: list[float] = []
    start = time.perf_counter()
    while len(times) < FEWEST_RUNS or time.perf_counter() < start + seconds:
        times.append(milliseconds(call))
    return {
        "peer": way.peer,
        "version": library.__version__.partition("-")[0],
        "median_ms": statistics.median(times),
        "load_ms": load_ms,
        "peak_rss_mb": peak_rss_mb() - import_rss_mb,
    }


def each_way(folder: Path, threads: int, seconds: float) -> Iterator[str]:
    """The line that each way prints, of those that work."""
    for way in ways_to_run(read_case(folder).model):
        flags = ["--way", way, "--threads", str(threads), "--seconds", str(seconds)]
        command = [sys.executable, __file__, str(folder), *flags]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode == 0:
            yield done.stdout
        else:
            last_line = done.stderr.strip().rpartition("\n")[2]
            print(f"{way} failed: {last_line}", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=1.0, help="time to spend on each way")
    parser.add_argument("--way", choices=WAYS, help="measure this way alone, in this process")
    options = parser.parse_args()

    if options.way:
        case = read_case(options.folder)
        print(json.dumps(measure(case, WAYS[options.way], options.threads, options.seconds)))
    else:
        sys.stdout.writelines(each_way(options.folder, options.threads, options.seconds))


if __name__ == "__main__":
    main()
