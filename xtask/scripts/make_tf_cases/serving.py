"""Sets, rankings, serialised tensors, and the layers that TensorFlow's own tools fuse."""

from typing import Any

import numpy as np
import tensorflow as tf

from .build import EXACT, Builder, Fetches, Suite, op, v1
from .sparse import Sparse, floats, words

suite = Suite("serving")

OPERATIONS = ("a-b", "b-a", "intersection", "union")


def integers(g: Builder, *shape: int, dtype: Any = np.int64) -> Sparse:
    """The second group is empty."""
    mask = g.mask(shape)
    mask.reshape(-1, shape[-1])[1] = False
    indices = np.argwhere(mask)
    return g.feed(indices), g.i([len(indices)], -2, 3, dtype), g.feed(shape, np.int64)


def fused(name: str, inputs: list[tf.Tensor], steps: str, **attrs: Any) -> tf.Tensor:
    """No Python function makes these ops."""
    value, extra = v1.AttrValue, len(inputs) - 2
    attrs = {key: value(**field) for key, field in attrs.items()} | {
        "T": value(type=tf.float32.as_datatype_enum),
        "num_args": value(i=extra),
        "fused_ops": value(list={"s": steps.encode().split()}),
    }
    if name == "_FusedConv2D":
        attrs["TArgs"] = value(list={"type": [tf.float32.as_datatype_enum] * extra})
        attrs["num_host_args"] = value(i=0)
    node = v1.get_default_graph().create_op(name, inputs, [tf.float32], name="fused", attrs=attrs)
    return node.outputs[0]


def window(*strides: int) -> dict[str, Any]:
    return {"strides": {"list": {"i": [1, *strides, 1]}}, "padding": {"s": b"SAME"}}


@suite.case()
def fused_layers(g: Builder) -> Fetches:
    x, images, bias = g.f([3, 5]), g.image(3), g.w([4])
    norm = [g.w([4]), g.w([4]), g.w([4]), g.u([4], 0.5, 2)]
    product, conv = [x, g.w([5, 4])], [images, g.w([3, 3, 3, 4])]
    return [
        *[
            fused("_FusedMatMul", [*product, bias], f"BiasAdd {last}")
            for last in ("", "Relu", "Relu6", "Elu", "Tanh", "Sigmoid")
        ],
        fused(
            "_FusedMatMul",
            [x, g.w([4, 5]), bias],
            "BiasAdd LeakyRelu",
            transpose_b={"b": True},
            leakyrelu_alpha={"f": 0.3},
        ),
        fused("_FusedConv2D", [*conv, bias], "BiasAdd Relu", **window(2, 1)),
        fused(
            "_FusedConv2D",
            [*conv, *norm],
            "FusedBatchNorm Elu",
            epsilon={"f": 0.01},
            **window(1, 1),
        ),
    ]


@suite.case()
def fused_by_onednn(g: Builder) -> Fetches:
    """The plain kernels lack these, so the answers are those of the ops that they stand for."""
    x, w, bias, other = g.f([3, 5]), g.w([5, 4]), g.w([4]), g.f([3, 4])
    images, planes = g.image(2), g.w([3, 3, 2, 2])
    volumes, cubes = g.f([1, 4, 5, 3, 2]), g.w([2, 2, 2, 2, 4])
    y = x @ w + bias
    lasts = {
        "GeluExact": tf.nn.gelu(y),
        "GeluApproximate": tf.nn.gelu(y, True),
        "_MklSwish": y * tf.sigmoid(y),
        "_FusedHardSwish": y * tf.nn.relu6(y + 3) / 6,
        "Mish": y * tf.tanh(tf.nn.softplus(y)),
        "Softplus": tf.nn.softplus(y),
    }
    pairs = [
        *[(fused("_FusedMatMul", [x, w, bias], f"BiasAdd {last}"), z) for last, z in lasts.items()],
        (fused("_FusedMatMul", [x, w, bias, other], "BiasAdd Add"), y + other),
        (
            fused(
                "_FusedDepthwiseConv2dNative",
                [images, planes, bias],
                "BiasAdd Relu",
                **window(2, 2),
            ),
            tf.nn.relu(op.DepthwiseConv2dNative(images, planes, [1, 2, 2, 1], "SAME") + bias),
        ),
        (
            fused("_FusedConv3D", [volumes, cubes, bias], "BiasAdd", **window(1, 2, 1)),
            op.Conv3D(volumes, cubes, [1, 1, 2, 1, 1], "SAME") + bias,
        ),
    ]
    with v1.Session() as session:
        g.answers = session.run({one.name: twin for one, twin in pairs}, g.feeds)
    return [one for one, _ in pairs]


@suite.case(functional=True)
def approximate_top_k(g: Builder) -> Fetches:
    """Only XLA has a kernel."""
    ways: list[dict[str, Any]] = [
        {"k": 4},
        {"k": 2, "reduction_dimension": 0, "is_max_k": False},
        {"k": 1, "aggregate_to_topk": False},
        {"k": 3, "aggregate_to_topk": False},
        {"k": 9, "aggregate_to_topk": False, "recall_target": 0.99},
    ]
    x = g.f([2, 300])
    return tf.function(lambda x: [op.ApproxTopK(x, **way) for way in ways], jit_compile=True)(x)


suite.table(
    {
        "sets": lambda g: [
            [
                op.DenseToDenseSetOperation(dense, other, name),
                op.DenseToSparseSetOperation(dense, *a, name),
                op.SparseToSparseSetOperation(*a, *b, name),
            ]
            for dense, other in [(g.i([2, 3, 4], -2, 3), g.i([2, 3, 2], -2, 3))]
            for a, b in [
                (integers(g, 2, 3, 5, dtype=np.int32), integers(g, 2, 3, 3, dtype=np.int32))
            ]
            for name in OPERATIONS
        ],
        "sets-of-words": lambda g: [
            op.DenseToSparseSetOperation(g.s([4, 9]), *words(g, 4), "union"),
            op.SetSize(*words(g, 4)),
            op.DenseToDenseSetOperation(g.feed([["a"]]), g.feed([["b"]]), "intersection"),
            op.SetSize(*integers(g, 2, 3, 6)),
        ],
        "edit-distance": lambda g: [
            op.EditDistance(*a, *b, normalize)
            for normalize in (True, False)
            for a, b in ((integers(g, 2, 3, 7), integers(g, 2, 2, 6)), (words(g, 3), words(g, 5)))
        ],
        "sparse-softmax": lambda g: [
            op.SparseSoftmax(*floats(g, 2, 3, 4)),
            op.SparseSoftmax(*floats(g, 3, 5, shuffled=True)),
        ],
        "resize-and-convolve": lambda g: [
            op.FusedResizeAndPadConv2D(
                g.image(2),
                g.feed([9, 13]),
                [[0, 0], [1, 2], [2, 0], [0, 0]],
                g.w([3, 3, 2, 4]),
                mode,
                [1, step, step, 1],
                padding,
                corners,
            )
            for mode, step, padding, corners in (
                ("REFLECT", 1, "SAME", False),
                ("SYMMETRIC", 2, "VALID", True),
            )
        ],
    }
)

suite.table(
    {
        "scripts": lambda g: op.UnicodeScript(
            g.feed(
                np.array(
                    [
                        -1,
                        0x110000,
                        0xD800,
                        *g.ints([900], 0, 0x3400),
                        *g.ints([900], 0x10000, 0x1F000),
                    ],
                    np.int32,
                )
            )
        ),
        "serialized-tensors": lambda g: (
            [
                [
                    op.EncodeBase64(message := op.SerializeTensor(x)),
                    op.ParseTensor(message, x.dtype),
                ]
                for x in (
                    g.f([2, 3]),
                    g.feed([1, 1]),
                    g.s([2, 1]),
                    g.feed(True),
                    g.f([0, 2]),
                    g.f([2], dtype=np.float16),
                )
            ]
            + [
                op.ParseTensor(
                    g.feed(tf.make_tensor_proto(7, tf.int64, [2, 2]).SerializeToString()), tf.int64
                )
            ]
        ),
    },
    **EXACT,
)

suite.add(
    "parse-other-dtype",
    lambda g: op.ParseTensor(op.SerializeTensor(g.f([2])), tf.int32),
    error=("float32", "int32"),
)
