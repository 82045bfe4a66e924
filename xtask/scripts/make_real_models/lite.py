"""Frozen graphs, converted to TensorFlow Lite."""

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from .recipe import Case, Packages, Recipe
from .reference import run_interpreter


def converted(source: Recipe, int8: bool) -> Recipe:
    """The source must have one input and one fetch. With `int8`, it is calibrated on that input."""

    def recipe(folder: Path, packages: Packages) -> Case:
        frozen = source(folder, packages)
        graph = tf.compat.v1.GraphDef.FromString((folder / frozen.model).read_bytes())
        (folder / frozen.model).unlink()
        [(name, image)] = frozen.inputs.items()

        @tf.function(input_signature=[tf.TensorSpec(image.shape, image.dtype, "image")])
        def forward(feed: Any) -> dict[str, Any]:
            return {"logits": tf.import_graph_def(graph, {name: feed}, frozen.fetch)[0]}

        module, inputs = tf.Module(), {"image": image}
        module.forward = forward
        functions = [forward.get_concrete_function()]
        converter = tf.lite.TFLiteConverter.from_concrete_functions(functions, module)
        if int8:
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
            converter.representative_dataset = lambda: [inputs]
        (folder / "model.tflite").write_bytes(converter.convert())
        # A value that rounds the other way changes all the layers after it.
        largest = np.abs(run_interpreter(folder / "model.tflite", inputs)["logits"]).max()
        atol = 0.1 * float(largest) if int8 else frozen.atol
        return Case("model.tflite", inputs, frozen.note, atol=atol, makes_sense=frozen.makes_sense)

    return recipe
