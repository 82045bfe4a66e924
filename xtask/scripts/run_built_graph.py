"""Runs the graph that the builder's test saved in real TensorFlow, and saves the results.

Run it from the root of the workspace, with a Python that has TensorFlow.
"""

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

DATA = Path("session/tests/data/built")


def main() -> None:
    graph = tf.compat.v1.GraphDef.FromString((DATA / "graph.pb").read_bytes())
    fetches = [f"{node.name}:0" for node in graph.node if node.name.startswith("out/")]
    arrays: dict[str, Any] = {"x": np.array([[0.5, -1.25, 2.5], [1.5, 0.75, -3.0]], np.float32)}
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(graph, name="")
        session.run("init")
        for name, value in zip(fetches, session.run(fetches, {"x:0": arrays["x"]}), strict=True):
            array = np.asarray(value)
            arrays[name] = array.astype("S") if array.dtype == object else array
    np.savez_compressed(DATA / "expected.npz", **arrays)


if __name__ == "__main__":
    main()
