"""Train the README's digit classifier on digits that this script draws.

Usage: make_digits.py, in the environment of requirements-models.txt. It writes the model and its
input to examples/digits, and TensorFlow's answers to target/cases/digits.
"""

import json
import os
import shutil
from pathlib import Path

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")

import keras
import numpy as np
import tensorflow as tf
from PIL import Image, ImageDraw

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = ROOT / "examples/digits"
CASES = ROOT / "target/cases/digits"
SIDE = 20
OVERSAMPLING = 4
SHOWN = (3, 1, 4, 1, 5, 9, 2, 6)

# The path of a pen through each digit, as x and y from 0 to 9, with y downwards.
PEN_PATHS = (
    "40 21 14 27 49 69 87 94 81 60 40",
    "32 50 59",
    "12 30 60 82 74 19 99",
    "11 40 71 73 44 75 87 69 39 18",
    "69 60 06 96",
    "80 20 24 53 85 87 59 18",
    "70 41 24 17 39 69 87 75 44 16",
    "10 90 64 49",
    "54 22 30 70 82 54 17 39 79 87 54",
    "83 55 24 12 30 60 82 85 68 39",
)


def draw(digit: int, rng: np.random.Generator) -> np.ndarray:
    """The digit in an unsteady hand, with its own slant, size, place and width of pen."""
    points = np.array([[int(x), int(y)] for x, y in map(list, PEN_PATHS[digit].split())]) / 9 - 0.5
    points += rng.normal(0, 0.05, points.shape)
    points = points @ (np.diag([0.45, 0.65]) + rng.normal(0, 0.06, (2, 2)))
    size = SIDE * OVERSAMPLING
    points = size * (points + rng.normal(0.5, 0.04, 2))
    picture = Image.new("L", (size, size))
    width = int(rng.integers(4, 10))
    ImageDraw.Draw(picture).line(points.ravel().tolist(), fill=255, width=width, joint="curve")
    pixels = np.asarray(picture.reduce(OVERSAMPLING)) + rng.normal(0, 16, (SIDE, SIDE))
    return np.asarray(pixels.clip(0, 255), np.uint8)


def labelled(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    labels = rng.integers(0, 10, count)
    return np.stack([draw(digit, rng) for digit in labels]).astype(np.float32), labels


def train(rng: np.random.Generator) -> keras.Model:
    keras.utils.set_random_seed(0)
    layers = keras.layers
    network = keras.Sequential(
        [
            keras.Input((SIDE, SIDE)),
            layers.Rescaling(1 / 255),
            layers.Reshape((SIDE, SIDE, 1)),
            layers.Conv2D(8, 3, activation="relu"),
            layers.MaxPool2D(),
            layers.Conv2D(16, 3, activation="relu"),
            layers.MaxPool2D(),
            layers.Flatten(),
            layers.Dense(10),
        ]
    )
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    network.compile(keras.optimizers.Adam(5e-3), loss, metrics=["accuracy"])
    network.fit(*labelled(10_000, rng), batch_size=100, epochs=4, verbose=0)
    _, accuracy = network.evaluate(*labelled(2_000, rng), batch_size=500, verbose=0)
    print(f"right on {accuracy:.1%} of new drawings")
    return network


def export(network: keras.Model, folder: Path) -> None:
    def logits(images: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"logits": network(tf.cast(images, tf.float32))}

    def answer(images: tf.Tensor) -> dict[str, tf.Tensor]:
        chances = tf.nn.softmax(logits(images)["logits"])
        percent = tf.cast(tf.round(100 * tf.reduce_max(chances, 1)), tf.int32)
        return {"digit": tf.argmax(chances, 1), "percent_sure": percent}

    spec = [tf.TensorSpec([None, SIDE, SIDE], tf.uint8, "images")]
    archive = keras.export.ExportArchive()
    archive.track(network)
    archive.add_endpoint("serving_default", answer, spec)
    archive.add_endpoint("logits", logits, spec)
    shutil.rmtree(folder, ignore_errors=True)
    archive.write_out(str(folder), verbose=False)
    (folder / "fingerprint.pb").unlink()
    (folder / "assets").rmdir()


def write_case(signature: str, images: np.ndarray) -> None:
    model = tf.saved_model.load(str(EXAMPLE / "model"))
    outputs = model.signatures[signature](images=tf.constant(images))
    folder = CASES / signature
    folder.mkdir(parents=True, exist_ok=True)
    np.savez(folder / "expected.npz", **{name: value.numpy() for name, value in outputs.items()})
    example = Path(os.path.relpath(EXAMPLE, folder)).as_posix()
    words = f"run {example}/model --signature {signature} --input images={example}/images.npy"
    args = [*words.split(), "--output", "{out}"]
    case = {"args": args, "expected": "expected.npz", "rtol": 1e-4, "atol": 1e-4}
    (folder / "case.json").write_text(json.dumps(case, indent=1) + "\n")


def main() -> None:
    rng = np.random.default_rng(0)
    export(train(rng), EXAMPLE / "model")
    images = np.stack([draw(digit, rng) for digit in SHOWN])
    np.save(EXAMPLE / "images.npy", images)
    strip = Image.fromarray(255 - np.hstack(list(images)))
    strip.resize((2 * strip.width, 2 * SIDE), Image.Resampling.NEAREST).save(EXAMPLE / "images.png")
    for signature in ("serving_default", "logits"):
        write_case(signature, images)


if __name__ == "__main__":
    main()
