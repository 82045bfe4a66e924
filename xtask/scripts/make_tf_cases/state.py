"""Variables and tables, whose contents last from the `--init` runs to the final one."""

from typing import Any

import numpy as np
import tensorflow as tf

from .build import SUMS, Builder, Fetches, Suite, op, v1

suite = Suite("state")


def ref_variable(g: Builder, value: np.ndarray, name: str = "v") -> tf.Tensor:
    variable = op.VariableV2(value.shape, value.dtype, name=name)
    g.first(op.Assign(variable, value, name=f"{name}/init"))
    return variable


def resource(g: Builder, value: np.ndarray, name: str = "v") -> tf.Tensor:
    handle = op.VarHandleOp(value.dtype, value.shape, shared_name=name, name=name)
    g.first(op.AssignVariableOp(handle, value, name=f"{name}/init"))
    return handle


def after(*steps: Any) -> Any:
    return tf.control_dependencies(steps)


def dense_layers(g: Builder, use_resource: bool) -> Fetches:
    x = g.f(g.shape(2, 3, 8))
    for width in g.shape(2, 3, 8):
        w = v1.Variable(g.kernel([x.shape[1], width]), name="w", use_resource=use_resource)
        bias = v1.Variable(g.normal([width], 0.3), name="bias", use_resource=use_resource)
        x = tf.tanh(tf.matmul(x, w) + bias)
    g.first(v1.global_variables_initializer())
    return x


suite.add("ref-global-initializer", lambda g: dense_layers(g, False), **SUMS)
suite.add("resource-global-initializer", lambda g: dense_layers(g, True), **SUMS)


@suite.case()
def ref_counter(g: Builder) -> Fetches:
    """An op named several times runs each time."""
    count = ref_variable(g, g.ints([], 10, 99, np.int64), "count")
    total = ref_variable(g, g.normal(s := g.shape(2)), "total")
    step = tf.group(op.AssignAdd(count, 1), op.AssignSub(total, g.normal(s)), name="step")
    g.first(*[step] * g.dim())
    return count, op.AssignAdd(total, g.f(s))


@suite.case()
def ref_init_order(g: Builder) -> Fetches:
    """b copies a before a changes, then a takes on a new shape."""
    a = ref_variable(g, g.normal([n := g.dim()]), "a")
    b = op.VariableV2([n], tf.float32, name="b")
    g.first(op.Assign(b, a), op.AssignAdd(a, g.normal([n])))
    g.first(op.Assign(a, tf.stack([a, b * 2.0]), validate_shape=False))
    return op.Identity(a), op.Identity(b)


@suite.case()
def ref_control_order(g: Builder) -> Fetches:
    v = ref_variable(g, g.normal([n := g.dim()]))
    x = g.f([n])
    before = op.Mul(v, x, name="before")
    with after(before):
        update = op.AssignAdd(v, x)
    op.Assign(v, tf.zeros([n]), name="never_run")
    with after(update):
        return before, op.Mul(v, x, name="after")


@suite.case()
def ref_scatter(g: Builder) -> Fetches:
    v = ref_variable(g, g.normal([6, n := g.dim()]))
    g.first(op.ScatterUpdate(v, g.perm(6)[:2], g.normal([2, n])))
    return op.ScatterAdd(v, g.i([7], 0, 5), g.f([7, n]))


@suite.case()
def ref_switch_assign(g: Builder) -> Fetches:
    """Only the assignment on the live side happens."""
    fetches = []
    for value in (True, False):
        v = ref_variable(g, g.normal([n := g.dim()]), f"v_{value}".lower())
        false, true = op.RefSwitch(v, g.feed(value, name="pred"))
        merged, _ = op.Merge([op.AssignSub(false, g.f([n])), op.AssignAdd(true, g.f([n]))])
        with after(merged):
            fetches.append(op.Identity(v))
    return fetches


@suite.case()
def nested_ref_switches(g: Builder) -> Fetches:
    """Graph 1 of `control.nested_switches` with Variable and RefSwitch nodes."""
    shape = g.shape(2)
    values = [g.normal(shape), np.array(True), g.normal(shape)]
    var1, var2, var3 = (
        op.Variable(value.shape, value.dtype, name=f"var{k}") for k, value in enumerate(values, 1)
    )
    g.first(tf.group(*map(op.Assign, (var1, var2, var3), values), name="init"))
    switch1 = op.RefSwitch(var1, var2, name="switch1")
    switch2 = op.Switch(switch1[1], var2, name="switch2")
    return op.Identity(op.Add(var3, switch2[1], name="add1"), name="netoutput1")


@suite.case()
def is_initialized(g: Builder) -> Fetches:
    return [
        op.IsVariableInitialized(ref_variable(g, g.normal([g.dim()]), "ref_set")),
        op.IsVariableInitialized(op.VariableV2([2], tf.float32, name="ref_unset")),
        op.VarIsInitializedOp(handle := resource(g, g.normal(g.shape(2)), "set")),
        op.VarIsInitializedOp(op.VarHandleOp(tf.float32, [2], shared_name="unset")),
        op.VariableShape(handle),
    ]


@suite.case()
def resource_control_order(g: Builder) -> Fetches:
    """A read is a snapshot that later updates leave alone."""
    v = resource(g, g.normal(s := g.shape(2)))
    reads = [op.ReadVariableOp(v, tf.float32)]
    for update in (op.AssignAddVariableOp, op.AssignVariableOp, op.AssignSubVariableOp):
        with after(reads[-1]):
            done = update(v, g.f(s))
        with after(done):
            reads.append(op.ReadVariableOp(v, tf.float32))
    return reads


@suite.case()
def resource_shared_name(g: Builder) -> Fetches:
    """Handles with one shared_name are one variable."""
    v = resource(g, g.ints([n := g.dim()], 1, 99), "counts")
    alias = op.VarHandleOp(tf.int32, [n], shared_name="counts", name="alias")
    g.first(*[op.AssignAddVariableOp(alias, g.ints([n], 1, 9))] * g.dim())
    return op.ReadVariableOp(v, tf.int32)


@suite.case()
def resource_gather_scatter(g: Builder) -> Fetches:
    table = resource(g, g.normal([8, n := g.dim(3, 6)]), "embeddings")
    g.first(op.ResourceScatterUpdate(table, g.perm(8)[:3], g.normal([3, n])))
    g.first(op.ResourceScatterAdd(table, g.ints([9], 0, 7), g.normal([9, n])))
    return [
        op.ResourceGather(table, g.i(g.shape(2), 0, 7, np.int64), tf.float32),
        op.ResourceGather(table, g.i([8, 2], 0, n - 1), tf.float32, batch_dims=1),
        op.ResourceGatherNd(table, g.i([4, 2], 0, 2), tf.float32),
    ]


@suite.case(functional=True)
def resource_in_function(g: Builder) -> Fetches:
    """No output depends on the updates: only the function's control outputs make them run."""
    v = tf.Variable(g.normal([g.dim()]), name="v")

    @tf.function(autograph=False)
    def accumulate(steps: tf.Tensor) -> tf.Tensor:
        def body(i: tf.Tensor) -> Fetches:
            v.assign_add(tf.fill(v.shape, tf.cast(i, tf.float32)))
            return [i + 1]

        tf.while_loop(lambda i: i < steps, body, [0])
        v.assign(v * 0.5)
        return steps

    g.first(v.initializer, accumulate(tf.constant(g.dim())))
    with after(accumulate(g.feed(g.dim()))):
        return v.read_value()


@suite.case()
def hash_table(g: Builder) -> Fetches:
    words = g.vocabulary(8)
    ids, names = op.HashTableV2(tf.string, tf.int64), op.HashTableV2(tf.int64, tf.string)
    numbers = np.array(g.perm(6), np.int64)
    g.first(op.LookupTableImportV2(ids, words[:6], numbers))
    g.first(op.InitializeTableV2(names, numbers, words[:6]))
    found = op.LookupTableFindV2(ids, g.feed(np.reshape(words[::-1], [-1, 2]), "S"), np.int64(-1))
    return found, op.LookupTableFindV2(names, found, "?"), op.LookupTableSizeV2(ids)


@suite.case()
def hash_table_from_file(g: Builder) -> Fetches:
    """Index -2 is the whole line and -1 the line number. Paths start at the working directory."""
    words = g.vocabulary(n := g.dim(6, 10))
    g.files["words.txt"] = "".join(f"{word}\n" for word in words)
    g.files["weights.csv"] = "".join(f"{g.real(1, 9)},{word}\n" for word in words)
    ids, weights = op.HashTableV2(tf.string, tf.int64), op.HashTableV2(tf.string, tf.float32)
    g.first(op.InitializeTableFromTextFileV2(ids, "words.txt", -2, -1))
    g.first(op.InitializeTableFromTextFileV2(weights, "weights.csv", 1, 0, delimiter=","))
    keys = g.feed([*(words[k] for k in g.perm(n)), "missing"])
    return op.LookupTableFindV2(ids, keys, np.int64(-1)), op.LookupTableFindV2(weights, keys, 0.0)


@suite.case()
def mutable_hash_table(g: Builder) -> Fetches:
    table = op.MutableHashTableV2(tf.int64, tf.float32)
    keys = np.array(g.perm(9), np.int64)
    g.first(op.LookupTableInsertV2(table, keys[:5], g.normal([5])))
    g.first(op.LookupTableRemoveV2(table, keys[:1]))
    with after(op.LookupTableInsertV2(table, g.feed(keys[3:7]), g.f([4]))):
        return op.LookupTableFindV2(table, g.feed(keys), -9.0), op.LookupTableSizeV2(table)
