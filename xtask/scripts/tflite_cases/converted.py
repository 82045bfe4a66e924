"""Whole models, as the converter writes them."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from .case import CLOSE, save, write

IMAGES = tf.TensorSpec([None, 12, 12, 3], tf.float32, "images")


def classifier(rng: np.random.Generator) -> Callable[[Any], dict[str, Any]]:
    """A block of MobileNetV2, between a stem and a head."""

    def weights(*shape: int) -> np.ndarray:
        return (rng.standard_normal(shape) / np.sqrt(np.prod(shape[:-1]))).astype(np.float32)

    stem, wide, each = weights(3, 3, 3, 16), weights(1, 1, 16, 64), 8 * weights(3, 3, 64, 1)
    narrow, head, bias = weights(1, 1, 64, 16), weights(16, 70), weights(16)

    def forward(images: Any) -> dict[str, Any]:
        padded = tf.pad(images, [[0, 0], [1, 1], [1, 1], [0, 0]])
        x = tf.nn.relu(tf.nn.conv2d(padded, stem, 2, "VALID") + bias)
        y = tf.nn.relu6(tf.nn.conv2d(x, wide, 1, "SAME"))
        y = tf.nn.relu6(tf.nn.depthwise_conv2d(y, each, [1] * 4, "SAME"))
        y = x + tf.nn.conv2d(y, narrow, 1, "SAME")
        return {"logits": tf.reduce_mean(y, [1, 2]) @ head}

    return forward


def convert(module: Any, signatures: dict[str, Any], **settings: Any) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        tf.saved_model.save(module, folder, signatures)
        converter = tf.lite.TFLiteConverter.from_saved_model(folder)
        for name, value in settings.items():
            setattr(converter, name, value)
        return bytes(converter.convert())


def write_classifiers(output: Path, rng: np.random.Generator) -> None:
    forward, module = classifier(rng), tf.Module()
    signatures = {"serving_default": tf.function(forward).get_concrete_function(IMAGES)}
    feeds = {"images": rng.standard_normal((3, 12, 12, 3)).astype(np.float32)}
    smaller = {"optimizations": [tf.lite.Optimize.DEFAULT]}
    # The last rounds between all its layers, where a last bit can make a whole step.
    forms: dict[str, tuple[dict[str, Any], float]] = {
        "f32": ({}, 1e-5),
        "f16": (smaller | {"target_spec": tf.lite.TargetSpec(supported_types=[tf.float16])}, 1e-5),
        "dynamic-range": (smaller, 1e-4),
        "int8": (smaller | {"representative_dataset": lambda: [feeds]}, 0.03),
    }
    for form, (settings, atol) in forms.items():
        model = convert(module, signatures, **settings)
        write(output / f"converted-conv-{form}", model, feeds, CLOSE | {"atol": atol})

    # The interpreter has no gradients, so these are TensorFlow's.
    folder = output / "converted-gradient"
    write(folder, convert(module, signatures), feeds, CLOSE)
    images = tf.constant(feeds["images"])
    with tf.GradientTape() as tape:
        tape.watch(images)
        logits = forward(images)["logits"]
    save(folder / "expected.npz", {"images": tape.gradient(logits, images).numpy()})
    case = json.loads((folder / "case.json").read_text())
    case["args"] = ["gradients", "model.tflite", "--wrt", "images", *case["args"][2:]]
    (folder / "case.json").write_text(json.dumps(case))


def write_counter(output: Path) -> None:
    """Two signatures share a variable, and the output of `add` does not need its assignment."""
    module = tf.Module()
    module.total = tf.Variable([1.0, 2.0], name="total")

    def add(x: Any) -> dict[str, Any]:
        module.total.assign_add(x)
        return {"doubled": 2 * x}

    def scale(x: Any) -> dict[str, Any]:
        return {"scaled": module.total * x}

    pair = tf.TensorSpec([2], tf.float32, "x")
    signatures = {f.__name__: tf.function(f).get_concrete_function(pair) for f in (add, scale)}
    feeds = {"x": np.array([10, 20], np.float32)}
    write(output / "converted-counter", convert(module, signatures), feeds, CLOSE, "scale")


def write_all(output: Path, seed: int) -> None:
    write_classifiers(output, np.random.default_rng(seed))
    write_counter(output)
