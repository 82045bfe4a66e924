"""ResNet-50, once as a GraphDef and once as ONNX."""

from pathlib import Path
from typing import Any, Protocol

import onnx
import safetensors.numpy
import tensorflow as tf
from huggingface_hub import hf_hub_download

from .inputs import normalised_cat
from .recipe import RESNET50, Arrays, Case, Packages

IMAGENET_CATS = range(281, 286)


class ResNetLayers(Protocol):
    """The layers of a ResNet in one format. Names are those of the checkpoint."""

    def conv(self, x: Any, name: str, stride: int) -> Any: ...
    def norm(self, x: Any, name: str) -> Any: ...
    def relu(self, x: Any) -> Any: ...
    def add(self, x: Any, y: Any) -> Any: ...
    def pool(self, x: Any) -> Any: ...
    def classify(self, x: Any) -> Any: ...


NORM_PARTS = ("weight", "bias", "running_mean", "running_var")


class TensorFlowLayers:
    def __init__(self, weights: Arrays) -> None:
        self.weights = weights

    @staticmethod
    def pad(x: tf.Tensor, margin: int) -> tf.Tensor:
        return tf.pad(x, [[0, 0], [margin, margin], [margin, margin], [0, 0]])

    def conv(self, x: tf.Tensor, name: str, stride: int) -> tf.Tensor:
        kernel = self.weights[f"{name}.weight"].transpose(2, 3, 1, 0)
        if stride == 1 or len(kernel) == 1:
            return tf.nn.conv2d(x, kernel, stride, "SAME", name=name)
        # With a stride, SAME pads one side more than the other; the checkpoint wants them equal.
        return tf.nn.conv2d(self.pad(x, len(kernel) // 2), kernel, stride, "VALID", name=name)

    def norm(self, x: tf.Tensor, name: str) -> tf.Tensor:
        scale, offset, mean, variance = (self.weights[f"{name}.{part}"] for part in NORM_PARTS)
        return tf.raw_ops.FusedBatchNormV3(
            x=x,
            scale=scale,
            offset=offset,
            mean=mean,
            variance=variance,
            epsilon=1e-5,
            is_training=False,
            name=name,
        )[0]

    def relu(self, x: tf.Tensor) -> tf.Tensor:
        return tf.nn.relu(x)

    def add(self, x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        return x + y

    def pool(self, x: tf.Tensor) -> tf.Tensor:
        return tf.nn.max_pool2d(self.pad(x, 1), 3, 2, "VALID")

    def classify(self, x: tf.Tensor) -> tf.Tensor:
        product = tf.matmul(tf.reduce_mean(x, [1, 2]), self.weights["fc.weight"].T)
        return tf.identity(tf.nn.bias_add(product, self.weights["fc.bias"]), name="logits")


class OnnxLayers:
    def __init__(self, weights: Arrays) -> None:
        self.weights = weights
        self.graph = onnx.GraphProto(name="resnet")

    def weight(self, name: str) -> str:
        self.graph.initializer.append(onnx.numpy_helper.from_array(self.weights[name], name))
        return name

    def node(self, op: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"{op}_{len(self.graph.node)}"
        self.graph.node.append(onnx.helper.make_node(op, inputs, [output], **attributes))
        return output

    def conv(self, x: str, name: str, stride: int) -> str:
        size = self.weights[f"{name}.weight"].shape[-1]
        shape = {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [size // 2] * 4}
        return self.node("Conv", x, self.weight(f"{name}.weight"), output=name, **shape)

    def norm(self, x: str, name: str) -> str:
        parts = (self.weight(f"{name}.{part}") for part in NORM_PARTS)
        return self.node("BatchNormalization", x, *parts, output=name, epsilon=1e-5)

    def relu(self, x: str) -> str:
        return self.node("Relu", x)

    def add(self, x: str, y: str) -> str:
        return self.node("Add", x, y)

    def pool(self, x: str) -> str:
        return self.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)

    def classify(self, x: str) -> str:
        features = self.node("Flatten", self.node("GlobalAveragePool", x))
        weight, bias = self.weight("fc.weight"), self.weight("fc.bias")
        return self.node("Gemm", features, weight, bias, output="logits", transB=1)


def wire_resnet50(layers: ResNetLayers, image: Any) -> None:
    x = layers.pool(layers.relu(layers.norm(layers.conv(image, "conv1", 2), "bn1")))
    for stage, blocks in enumerate((3, 4, 6, 3), start=1):
        for block in range(blocks):
            name = f"layer{stage}.{block}"
            stride = 2 if stage > 1 and block == 0 else 1
            y = layers.relu(layers.norm(layers.conv(x, f"{name}.conv1", 1), f"{name}.bn1"))
            y = layers.relu(layers.norm(layers.conv(y, f"{name}.conv2", stride), f"{name}.bn2"))
            y = layers.norm(layers.conv(y, f"{name}.conv3", 1), f"{name}.bn3")
            if block == 0:
                x = layers.conv(x, f"{name}.downsample.0", stride)
                x = layers.norm(x, f"{name}.downsample.1")
            x = layers.relu(layers.add(y, x))
    layers.classify(x)


def hub_weights(repository: str) -> Arrays:
    return safetensors.numpy.load_file(hf_hub_download(repository, "model.safetensors"))


def sees_a_cat(outputs: Arrays) -> bool:
    (logits,) = outputs.values()
    return int(logits.argmax()) in IMAGENET_CATS


def tf_resnet50(folder: Path, packages: Packages) -> Case:
    with tf.Graph().as_default() as graph:
        image = tf.compat.v1.placeholder(tf.float32, [None, 224, 224, 3], "image")
        wire_resnet50(TensorFlowLayers(hub_weights(RESNET50)), image)
    (folder / "model.pb").write_bytes(graph.as_graph_def().SerializeToString())
    inputs = {"image:0": normalised_cat(packages)}
    note = f"Trained weights of {RESNET50}, batch norms not folded, on a photo of a cat."
    return Case("model.pb", inputs, note, ["logits:0"], atol=1e-3, makes_sense=sees_a_cat)


def onnx_resnet50(folder: Path, packages: Packages) -> Case:
    layers = OnnxLayers(hub_weights(RESNET50))
    wire_resnet50(layers, "image")
    describe, real = onnx.helper.make_tensor_value_info, onnx.TensorProto.FLOAT
    layers.graph.input.append(describe("image", real, ["batch", 3, 224, 224]))
    layers.graph.output.append(describe("logits", real, ["batch", 1000]))
    opset = onnx.helper.make_opsetid("", 17)
    model = onnx.helper.make_model(layers.graph, opset_imports=[opset], ir_version=8)
    onnx.save(model, folder / "model.onnx")
    inputs = {"image": normalised_cat(packages).transpose(0, 3, 1, 2)}
    note = f"Trained weights of {RESNET50}, batch norms not folded, on a photo of a cat."
    return Case("model.onnx", inputs, note, atol=1e-3, makes_sense=sees_a_cat)
