"""Runs the files that the builder's tests saved in real TensorFlow, and saves the results.

Run it from the root of the workspace, with a Python that has TensorFlow.
"""

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

DATA = Path("session/tests/data/built")


def plain(value: object) -> np.ndarray:
    array = np.asarray(value)
    return array.astype("S") if array.dtype == object else array


def run_graph() -> None:
    graph = tf.compat.v1.GraphDef.FromString((DATA / "graph.pb").read_bytes())
    fetches = [f"{node.name}:0" for node in graph.node if node.name.startswith("out/")]
    arrays: dict[str, Any] = {"x": np.array([[0.5, -1.25, 2.5], [1.5, 0.75, -3.0]], np.float32)}
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(graph, name="")
        session.run("init")
        for name, value in zip(fetches, session.run(fetches, {"x:0": arrays["x"]}), strict=True):
            arrays[name] = plain(value)
    np.savez_compressed(DATA / "expected.npz", **arrays)


def restore() -> None:
    model = tf.saved_model.load(str(DATA / "model"))
    assert [variable.trainable for variable in model.variables] == [True, False]
    found = model.signatures["serving_default"](features=tf.constant([[1, 2], [0.5, -2]]))
    found |= model.signatures["total"]()
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        variables = {
            "dense/weights": tf.Variable(tf.zeros([2, 2])),
            "names": tf.Variable(["", ""]),
            "global_step": tf.Variable(0, dtype=tf.int64),
        }
        tf.compat.v1.train.Saver(variables).restore(session, str(DATA / "checkpoint"))
        found |= session.run(variables)
    arrays: dict[str, Any] = {name: plain(value) for name, value in sorted(found.items())}
    np.savez_compressed(DATA / "restored.npz", **arrays)


def main() -> None:
    run_graph()
    restore()


if __name__ == "__main__":
    main()
