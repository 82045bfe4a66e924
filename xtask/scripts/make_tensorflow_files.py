"""Writes the files that tensorill-tensorflow's tests read, with real TensorFlow.

Run it from the root of the workspace, with a Python that has TensorFlow.
"""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

DATA = Path("graphpass/tensorflow/tests/data")
v1 = tf.compat.v1


def partitioned_checkpoint(prefix: Path) -> None:
    """Two data files, a matrix in three slices of columns, and strings in two slices."""
    with tf.Graph().as_default():
        with tf.device("/cpu:0"):
            matrix = np.arange(4 * 70, dtype=np.float32).reshape(4, 70)
            columns = v1.fixed_size_partitioner(3, axis=1)
            v1.get_variable("matrix", initializer=tf.constant(matrix), partitioner=columns)
            v1.get_variable("flags", initializer=[True, False, True])
        with tf.device("/cpu:1"):
            words = tf.constant([b"one", b"", b"x" * 200, b"\xff"])
            halves = v1.fixed_size_partitioner(2)
            v1.get_variable("words", initializer=words, dtype=tf.string, partitioner=halves)
            v1.get_variable("step", initializer=np.int64(-7))
        with v1.Session(config=v1.ConfigProto(device_count={"CPU": 2})) as session:
            session.run(v1.global_variables_initializer())
            saver = v1.train.Saver(sharded=True)
            saver.save(session, str(prefix), write_meta_graph=False, write_state=False)


def text_saved_model(folder: Path, vocabulary: Path) -> None:
    """TensorFlow 1's layout, in text: two tag sets, a sparse input, an asset and a main op."""
    builder = v1.saved_model.Builder(str(folder))
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.sparse_placeholder(tf.float32, name="x")
        y = tf.identity(x.values, name="y")
        asset = tf.constant(str(vocabulary), name="vocabulary")
        builder.add_meta_graph_and_variables(
            session,
            ["serve"],
            signature_def_map={"values": v1.saved_model.predict_signature_def({"x": x}, {"y": y})},
            assets_collection=[asset],
            main_op=tf.no_op(name="set_up"),
        )
    with tf.Graph().as_default():
        tf.no_op(name="train")
        builder.add_meta_graph(["train", "gpu"])
    builder.save(as_text=True)


def module_saved_model(folder: Path) -> None:
    """TensorFlow 2's layout, with defaults stripped from attributes."""
    module: Any = tf.Module()
    module.w = tf.Variable([[1.0, 2.0], [3.0, 4.0]])
    spec = tf.TensorSpec([None, 2], name="x")
    serve = tf.function(lambda x: {"y": x @ module.w}, input_signature=[spec], autograph=False)
    tf.saved_model.save(module, str(folder), signatures=serve)
    (folder / "fingerprint.pb").unlink()


def main() -> None:
    shutil.rmtree(DATA, ignore_errors=True)
    DATA.mkdir(parents=True)
    partitioned_checkpoint(DATA / "partitioned")
    module_saved_model(DATA / "module")
    vocabulary = DATA / "words.txt"
    vocabulary.write_text("cat\ndog\n")
    text_saved_model(DATA / "text", vocabulary)
    vocabulary.unlink()


if __name__ == "__main__":
    main()
