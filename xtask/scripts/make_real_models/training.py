"""Train steps: a `tf.function` over Keras's layers and its Adam, saved as a signature."""

from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from .recipe import Case, Packages


def train_step(folder: Path, model: keras.Model, batch: int) -> Case:
    optimizer = keras.optimizers.Adam()
    optimizer.build(model.trainable_variables)
    specs = tf.TensorSpec(model.input_shape, name="x"), tf.TensorSpec([None], tf.int32, "labels")

    @tf.function(input_signature=specs)
    def step(x: tf.Tensor, labels: tf.Tensor) -> dict[str, tf.Tensor]:
        with tf.GradientTape() as tape:
            logits = model(x, training=True)
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
        gradients = tape.gradient(loss, model.trainable_variables)
        optimizer.apply(gradients, model.trainable_variables)
        # The first bias's gradient is right only if the whole backward pass is.
        return {"loss": loss, "gradient": gradients[1]}

    module = tf.Module()
    module.state = [variable.value for variable in (*model.variables, *optimizer.variables)]
    tf.saved_model.save(module, str(folder / "model"), signatures=step)
    random = np.random.default_rng(0)
    inputs = {
        "x": random.random((batch, *model.input_shape[1:]), np.float32),
        "labels": random.integers(0, 10, batch, np.int32),
    }
    return Case("model", inputs, "One step of Adam, from random weights on random data.")


def tf_train_mlp(folder: Path, _: Packages) -> Case:
    keras.utils.set_random_seed(0)
    hidden = [layers.Dense(width, "relu") for width in (512, 256)]
    return train_step(
        folder, keras.Sequential([keras.Input([784]), *hidden, layers.Dense(10)]), 128
    )


def tf_train_cnn(folder: Path, _: Packages) -> Case:
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input([28, 28, 1])])
    for channels in 32, 64:
        model.add(layers.Conv2D(channels, 3, activation="relu"))
        model.add(layers.MaxPooling2D())
    for layer in layers.Flatten(), layers.Dense(128, "relu"), layers.Dense(10):
        model.add(layer)
    return train_step(folder, model, 64)
