"""The optimisers' steps, in each of their forms."""

from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_registry

from .build import Builder, Fetches, Shape, Suite, op, v1
from .state import after, ref_variable, resource

suite = Suite("optimizers")

NESTEROV = [{}, {"use_nesterov": True}]
ADAGRAD = [{}, {"update_slots": False}]
PROXIMAL = [{}, {"l1": 0.0}]
FTRL = [{"lr_power": p, "multiply_linear_by_lr": m} for p in (-0.5, -0.7) for m in (False, True)]
# The attributes and scalars that take each method down another path.
METHODS: dict[str, list[Any]] = {
    "AdaMax": [{}],
    "Adadelta": [{}],
    "Adagrad": ADAGRAD,
    "AdagradDA": PROXIMAL,
    "AdagradV2": ADAGRAD,
    "Adam": NESTEROV,
    "AdamWithAmsgrad": [{}],
    "AddSign": [{}],
    "CenteredRMSProp": [{}],
    "Ftrl": FTRL,
    "FtrlV2": FTRL,
    "GradientDescent": [{}],
    "KerasMomentum": NESTEROV,
    "Momentum": NESTEROV,
    "PowerSign": [{}],
    "ProximalAdagrad": PROXIMAL,
    "ProximalGradientDescent": PROXIMAL,
    "RMSProp": [{}],
}
FORMS = ("Apply", "ResourceApply", "SparseApply", "ResourceSparseApply")
SIGNED = ("var", "m", "mg", "mom", "linear", "gradient_accumulator")


def steps(g: Builder, name: str, shape: Shape, dtype: Any = np.float32, **given: Any) -> Fetches:
    """All the variables after two steps of an op, with random inputs but for those given."""

    def draw(shape: Shape, lo: float, hi: float) -> np.ndarray:
        values = g.uniform(shape, lo, hi)
        is_complex = np.dtype(dtype).kind == "c"
        return np.asarray(values + 1j * g.uniform(shape, 0, 0.1) if is_complex else values, dtype)

    is_resource, is_sparse = name.startswith("Resource"), "Sparse" in name
    rows = [1, shape[0] - 1, 0, 1] if is_sparse else []
    inputs: dict[str, Any] = {}
    variables = []
    for arg in op_def_registry.get(name).input_arg:
        value = given.pop(arg.name, None)
        if arg.is_ref or arg.type == tf.resource:
            value = draw(shape, -0.5, 0.5) if arg.name in SIGNED else draw(shape, 0.5, 1.5)
            unique = v1.get_default_graph().unique_name(arg.name, mark_as_used=False)
            value = (resource if is_resource else ref_variable)(g, value, unique)
            variables.append(value)
        elif value is not None:
            value = g.feed(value, np.int32 if arg.name == "indices" else dtype, shape=None)
        elif arg.name in ("grad", "delta"):
            value = draw([len(rows), *shape[1:]] if is_sparse else shape, -1, 1)
            value.flat[:1] = 0
        elif arg.name == "indices":
            value = np.array(rows, g.pick(np.int32, np.int64))
        else:
            value = np.int64(3) if arg.name == "global_step" else draw([], 0.1, 0.9)
        inputs[arg.name] = value
    step = getattr(op, name)(**inputs, **given)
    with after(step):
        step = getattr(op, name)(**inputs, **given)
    with after(step):
        read = partial(op.ReadVariableOp, dtype=dtype) if is_resource else op.Identity
        return [read(variable) for variable in variables] + ([] if is_resource else [step])


def forms(method: str) -> list[str]:
    return [form + method for form in FORMS if hasattr(tf.raw_ops, form + method)]


def every_form(method: str, g: Builder) -> Fetches:
    """TensorFlow has other code for rows of one element than for longer ones."""
    return [
        steps(g, name, shape, dtype, **given)
        for name in forms(method)
        for given in METHODS[method]
        for shape, dtype in (([5, 7], np.float32), ([6], np.float64))
    ]


for each in METHODS:
    suite.add(each.lower(), partial(every_form, each))


@suite.case()
def complex_numbers(g: Builder) -> Fetches:
    methods = "GradientDescent Momentum KerasMomentum Adam Adagrad Adadelta RMSProp CenteredRMSProp"
    dtypes = (np.complex64, np.complex128)
    return [steps(g, f"ResourceApply{m}", [3], t) for m in methods.split() for t in dtypes]


@suite.case(rtol=3e-2, atol=2e-2)
def halves(g: Builder) -> Fetches:
    """TensorFlow rounds each operation, and we round once."""
    names = ("ResourceApplyAdam", "ResourceSparseApplyMomentum")
    dtypes = (np.float16, tf.bfloat16.as_numpy_dtype)
    results = [steps(g, name, [3, 70], dtype) for name in names for dtype in dtypes]
    return [tf.cast(result, tf.float32) for result in tf.nest.flatten(results)]


@suite.case()
def scalars_and_nothing(g: Builder) -> Fetches:
    none = {"indices": np.zeros([0]), "grad": np.zeros([0, 2])}
    return [
        steps(g, "ResourceApplyAdam", []),
        steps(g, "ResourceApplyAdam", [0, 3]),
        steps(g, "ResourceSparseApplyMomentum", [3, 2], **none),
    ]


@suite.case(atol=1e-4)
def shared_among_threads(g: Builder) -> Fetches:
    def wave(*shape: int) -> tf.Tensor:
        return tf.reshape(tf.sin(tf.range(np.prod(shape), dtype=tf.float32)), shape)

    x, total = (op.VarHandleOp(tf.float32, None, shared_name=name) for name in ("x", "total"))
    with after(*[op.AssignVariableOp(variable, wave(1009, 67)) for variable in (x, total)]):
        dense = op.ResourceApplyMomentum(x, total, 0.1, wave(1009, 67), 0.9)
    with after(dense):
        rows = tf.range(1500) * 7 % 1009
        sparse = op.ResourceSparseApplyMomentum(x, total, 0.1, wave(1500, 67), rows, 0.9)
    with after(sparse):
        return tf.reduce_sum(op.ReadVariableOp(x, tf.float32), 1)


def minimize(use_resource: bool, g: Builder) -> Fetches:
    """Whole training steps, with Adam's powers in variables and Adagrad's gradient sparse."""
    x = v1.Variable(g.normal([4, 3]), name="x", use_resource=use_resource)
    table = v1.Variable(g.normal([6, 3]), name="table", use_resource=use_resource)
    train = tf.group(
        v1.train.AdamOptimizer(0.1).minimize(tf.reduce_sum(tf.square(x - 1.0))),
        v1.train.AdagradOptimizer(0.1).minimize(tf.reduce_sum(tf.gather(table, [4, 1, 4]) ** 2)),
    )
    g.first(v1.global_variables_initializer(), *[train] * 5)
    return tf.identity(x), tf.identity(table)


suite.add("minimize-references", partial(minimize, False))
suite.add("minimize-resources", partial(minimize, True))


def refused(case: str, name: str, words: tuple[str, ...], **given: Any) -> None:
    suite.add(case, lambda g: steps(g, name, [3, 2], **given), error=(name, *words))


refused("gradient-shape", "ResourceApplyAdam", ("[3, 2]", "[2, 3]"), grad=np.ones([2, 3]))
refused("rate-shape", "ApplyMomentum", ("lr", "scalar"), lr=[0.1, 0.2])
refused("row-count", "SparseApplyAdagrad", ("1 rows",), indices=[0])
refused("row-out-of-range", "SparseApplyRMSProp", ("index 3",), indices=[0, 1, 2, 3])
refused("positive-power", "SparseApplyFtrl", ("lr_power",), lr_power=0.5)
