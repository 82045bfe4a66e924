"""Trains a small network with each of Keras's optimisers, for the builder's test of its own.

Run it from the root of the workspace, with a Python that has TensorFlow.
"""

import json
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import optimizers
from keras.optimizers import schedules

RUNS = Path("session/tests/data/built/training.json")
STEPS = 20


def wave(phase: float, *shape: int) -> np.ndarray:
    """Made-up numbers that the test can make too."""
    return np.sin(phase + np.arange(np.prod(shape)) ** 2).astype(np.float32).reshape(shape)


def losses(optimizer: optimizers.Optimizer) -> list[float]:
    x, labels = wave(0, 12, 4), np.arange(12) % 3
    shapes = [(4, 5), (5,), (5, 3), (3,)]
    weights = [keras.Variable(wave(1 + index, *shape)) for index, shape in enumerate(shapes)]
    found = []
    for _ in range(STEPS):
        with tf.GradientTape() as tape:
            w1, b1, w2, b2 = (weight.value for weight in weights)
            logits = tf.tanh(tf.matmul(x, w1) + b1) @ w2 + b2
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
        optimizer.apply(tape.gradient(loss, [w1, b1, w2, b2]), weights)
        found.append(round(float(loss), 6))
    return found


def main() -> None:
    warm = schedules.CosineDecay(0.0, 10, alpha=0.1, warmup_target=0.5, warmup_steps=5)
    runs = {
        "sgd": optimizers.SGD(0.3),
        "momentum": optimizers.SGD(0.1, 0.9),
        "nesterov": optimizers.SGD(0.1, 0.9, nesterov=True),
        "adam": optimizers.Adam(0.05),
        "other adam": optimizers.Adam(0.05, 0.7, 0.9, epsilon=0.01),
        "adamw": optimizers.AdamW(0.05, 0.3),
        "rmsprop": optimizers.RMSprop(0.02),
        "centered rmsprop": optimizers.RMSprop(0.02, 0.8, 0.5, epsilon=0.01, centered=True),
        "adagrad": optimizers.Adagrad(0.2),
        "other adagrad": optimizers.Adagrad(0.2, initial_accumulator_value=0, epsilon=0.01),
        "clip value": optimizers.SGD(0.3, clipvalue=0.05),
        "clip norm": optimizers.SGD(0.3, clipnorm=0.2),
        "clip global norm": optimizers.SGD(0.3, global_clipnorm=0.4),
        "exponential": optimizers.SGD(schedules.ExponentialDecay(0.5, 6, 0.5)),
        "staircase": optimizers.SGD(schedules.ExponentialDecay(0.5, 6, 0.5, staircase=True)),
        "cosine": optimizers.AdamW(schedules.CosineDecay(0.1, 15, alpha=0.1), 0.3),
        "piecewise": optimizers.SGD(schedules.PiecewiseConstantDecay([4, 11], [0.5, 0.1, 0.3])),
        "warm-up": optimizers.SGD(warm, 0.5),
    }
    lines = [f"{json.dumps(name)}: {losses(optimizer)}" for name, optimizer in runs.items()]
    RUNS.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
