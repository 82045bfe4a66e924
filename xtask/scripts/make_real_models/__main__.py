"""Builds the cases that are missing."""

import argparse
import time
from collections.abc import Mapping
from pathlib import Path

import tensorflow as tf

from . import lite, resnet, trained, training, untrained
from .recipe import (
    Packages,
    Recipe,
)
from .reference import build

RECIPES: Mapping[str, Recipe] = {
    "tf-resnet50": resnet.tf_resnet50,
    "tf-mobilenetv2": untrained.tf_mobilenetv2,
    "tf-efficientnetb0": untrained.tf_efficientnetb0,
    "tf-lstm": untrained.tf_lstm,
    "tf-while": untrained.tf_while,
    "tf-tiny": untrained.tf_tiny,
    "tf-train-mlp": training.tf_train_mlp,
    "tf-train-cnn": training.tf_train_cnn,
    "tf-basic-pitch": trained.tf_basic_pitch,
    "tf-guesslang": trained.tf_guesslang,
    "tflite-resnet50": lite.converted(resnet.tf_resnet50, int8=False),
    "tflite-resnet50-int8": lite.converted(resnet.tf_resnet50, int8=True),
    "tflite-mobilenetv2": lite.converted(untrained.tf_mobilenetv2, int8=False),
    "tflite-mobilenetv2-int8": lite.converted(untrained.tf_mobilenetv2, int8=True),
    "onnx-resnet50": resnet.onnx_resnet50,
    "onnx-minilm": trained.onnx_minilm,
    "onnx-minilm-batch": trained.onnx_minilm_batch,
    "onnx-silero-vad": trained.onnx_silero_vad,
    "onnx-magika": trained.onnx_magika,
    "onnx-ocr-detect": trained.onnx_ocr_detect,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="make_real_models", description=__doc__)
    parser.add_argument("output", type=Path, help="cache folder to put the cases in")
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(RECIPES)}")
    options = parser.parse_args()
    if unknown := set(options.names) - set(RECIPES):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")

    tf.get_logger().setLevel("ERROR")
    packages = Packages(options.output / ".packages")
    for name in options.names or RECIPES:
        folder = options.output / name
        if not (folder / "case.json").exists():
            start = time.monotonic()
            build(folder, RECIPES[name], packages)
            print(f"built {name} in {time.monotonic() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()
