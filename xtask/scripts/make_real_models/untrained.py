"""Keras architectures and small graphs, with seeded random weights."""

from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from .inputs import PHOTOS, square_photo
from .recipe import Arrays, Case, Packages

CALIBRATED = (
    "Random weights. Batch norms hold the statistics of real photos, so that activations "
    "neither vanish nor saturate."
)


def calibrated(architecture: Callable[..., keras.Model], photos: np.ndarray) -> keras.Model:
    """Build a classifier with random weights and fit its batch norms to the photos."""
    keras.utils.set_random_seed(0)
    model = architecture(weights=None, classifier_activation=None)
    random = np.random.default_rng(0)
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
            layer.gamma.assign(random.uniform(0.5, 1.0, layer.gamma.shape))
            layer.beta.assign(random.normal(0.3, 0.2, layer.beta.shape))
        elif isinstance(layer, keras.layers.Dropout):
            layer.rate = 0.0
        elif isinstance(layer, keras.layers.Conv2D | keras.layers.DepthwiseConv2D):
            is_depthwise = isinstance(layer, keras.layers.DepthwiseConv2D)
            fan_in = np.prod(layer.kernel.shape[: 2 if is_depthwise else 3])
            layer.kernel.assign(random.normal(0, fan_in**-0.5, layer.kernel.shape))
    head = model.layers[-1].kernel
    head.assign(random.normal(0, 4 * head.shape[0] ** -0.5, head.shape))
    model(photos, training=True)
    return model


def well_spread(outputs: Arrays) -> bool:
    return all(0.03 < array.std() < 10 for array in outputs.values())


def tf_mobilenetv2(folder: Path, packages: Packages) -> Case:
    photos = np.concatenate([square_photo(packages, name) for name in PHOTOS]) / 127.5 - 1
    model = calibrated(keras.applications.MobileNetV2, photos)
    traced = tf.function(lambda image: model(image, training=False)).get_concrete_function(
        tf.TensorSpec([None, 224, 224, 3], name="image")
    )
    frozen = convert_variables_to_constants_v2(traced)
    (folder / "model.pb").write_bytes(frozen.graph.as_graph_def().SerializeToString())
    fetch = [frozen.outputs[0].name]
    inputs = {"image:0": photos[:1]}
    return Case("model.pb", inputs, CALIBRATED, fetch, atol=1e-3, makes_sense=well_spread)


def tf_efficientnetb0(folder: Path, packages: Packages) -> Case:
    photos = np.concatenate([square_photo(packages, name) for name in PHOTOS])
    model = calibrated(keras.applications.EfficientNetB0, photos)
    signature = [tf.TensorSpec([None, 224, 224, 3], name="image")]
    model.export(folder / "model", input_signature=signature, verbose=False)
    return Case("model", {"image": photos[:1]}, CALIBRATED, atol=1e-3, makes_sense=well_spread)


def tf_lstm(folder: Path, _: Packages) -> Case:
    keras.utils.set_random_seed(0)
    steps = keras.Input((100, 128), name="steps")
    hidden = keras.layers.LSTM(256, return_sequences=True)(steps)
    hidden = keras.layers.LSTM(256, return_sequences=True)(hidden)
    keras.Model(steps, hidden).export(folder / "model", verbose=False)
    inputs = {"steps": 3 * np.random.default_rng(0).standard_normal((1, 100, 128), np.float32)}
    note = "Random weights. Two Keras LSTM layers of 256 units over 100 steps."
    return Case("model", inputs, note, makes_sense=well_spread)


def tf_while(folder: Path, _: Packages) -> Case:
    tf.compat.v1.disable_control_flow_v2()
    with tf.Graph().as_default() as graph:
        count = tf.compat.v1.placeholder(tf.int32, [], "count")
        _, total = tf.while_loop(
            lambda i, _: i < count, lambda i, total: (i + 1, total + i), (0, 0)
        )
        tf.identity(total, name="total")
    tf.compat.v1.enable_control_flow_v2()
    (folder / "model.pb").write_bytes(graph.as_graph_def().SerializeToString())
    note = "10,000 turns of a Switch/Merge loop on scalars: the cost of one executor step."
    return Case("model.pb", {"count:0": np.array(10_000, np.int32)}, note, ["total:0"])


def tf_tiny(folder: Path, _: Packages) -> Case:
    random = np.random.default_rng(0)
    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(tf.float32, [None, 16], "x")
        for width, activation in ((32, tf.nn.relu), (32, tf.nn.relu), (4, tf.identity)):
            kernel = random.standard_normal((x.shape[1], width), np.float32) / 4
            bias = random.standard_normal(width, np.float32) / 4
            x = activation(tf.nn.bias_add(tf.matmul(x, kernel), bias))
        tf.identity(x, name="y")
    (folder / "model.pb").write_bytes(graph.as_graph_def().SerializeToString())
    inputs = {"x:0": random.standard_normal((1, 16), np.float32)}
    return Case("model.pb", inputs, "Random weights. 16-32-32-4: the cost of one call.", ["y:0"])
