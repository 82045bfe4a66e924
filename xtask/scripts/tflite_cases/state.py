"""Control flow, variables, tables and recurrent layers."""

from itertools import product

import numpy as np
from tensorflow.lite.python import schema_py_generated as schema

from .builder import RELU, TANH, Graph, Operand, Tensor, table
from .case import Cases
from .ops import F32, I32, I64

CASES = Cases("state")
RESOURCE, STRING = schema.TensorType.RESOURCE, schema.TensorType.STRING
BATCH, STEPS, FEATURES, UNITS = 2, 4, 3, 5


def add(g: Graph, a: Operand, b: Operand) -> Tensor:
    return g.op("ADD", a, b, options=table("AddOptions"))


def function(g: Graph, name: str) -> int:
    """A subgraph that applies one op to three floats."""
    body = g.model.graph()
    result = body.op(name, body.input(g.floats(3)))
    body.table.tensors[result.index].shape = [3]
    body.outputs(result)
    return body.index


def variable(g: Graph) -> Tensor:
    return g.ops("VAR_HANDLE", [], [RESOURCE], table("VarHandleOptions", sharedName="total"))[0]


def read(g: Graph) -> Tensor:
    return g.op("READ_VARIABLE", variable(g), dtype=np.float32)


def call_once(g: Graph) -> Graph:
    init = g.model.graph()
    g.ops("CALL_ONCE", [], [], table("CallOnceOptions", initSubgraphIndex=init.index))
    return init


@CASES.add()
def branches(g: Graph) -> None:
    x = g.input(g.floats(3))
    for condition in (np.array([False]), np.array(True)):
        sine, square = function(g, "SIN"), function(g, "SQUARE")
        options = table("IfOptions", thenSubgraphIndex=sine, elseSubgraphIndex=square)
        g.ops("IF", [g.input(condition), x], [F32], options)


@CASES.add()
def numbered_branches(g: Graph) -> None:
    branches = [function(g, name) for name in ("EXP", "COS", "SIN")]
    options = table("StablehloCaseOptions", branchSubgraphIndices=branches)
    g.ops("STABLEHLO_CASE", [g.input(np.array(1, np.int32)), g.input(g.floats(3))], [F32], options)


@CASES.add()
def composite(g: Graph) -> None:
    x = g.input(g.floats(3))
    # The attributes are FlexBuffers' null.
    options = table("StableHLOCompositeOptions", name="example.tanh", compositeAttributes=[0, 0, 1])
    options.decompositionSubgraphIndex = function(g, "TANH")
    g.ops("STABLEHLO_COMPOSITE", [x], [F32], options)


@CASES.add()
def loop_with_variable(g: Graph) -> None:
    """The condition has one axis, a value grows, and no result needs the body's assignment."""
    init = call_once(g)
    init.ops("ASSIGN_VARIABLE", [variable(init), g.floats(3)], [])
    cond, body, start = g.model.graph(), g.model.graph(), (np.array([0], np.int32), g.floats(3))
    count, _ = map(cond.input, start)
    cond.outputs(cond.op("LESS", count, [3], dtype=np.bool_))
    count, values = map(body.input, start)
    body.ops("ASSIGN_VARIABLE", [variable(body), add(body, read(body), 1.5)], [])
    longer = body.op("CONCATENATION", values, values, options=table("ConcatenationOptions"))
    body.outputs(add(body, count, [1]), longer)
    before = read(g)
    options = table("WhileOptions", condSubgraphIndex=cond.index, bodySubgraphIndex=body.index)
    g.ops("WHILE", [g.input(value) for value in start], [I32, F32], options)
    g.op("MUL", before, read(g), options=table("MulOptions"))


@CASES.add()
def tables(g: Graph) -> None:
    def handle(graph: Graph) -> Tensor:
        options = table("HashtableOptions", tableId=4, keyDtype=STRING, valueDtype=I64)
        return graph.ops("HASHTABLE", [], [RESOURCE], options)[0]

    init = call_once(g)
    init.ops("HASHTABLE_IMPORT", [handle(init), np.array([b"cat", b"dog"]), np.array([5, 9])], [])
    words = g.input(np.array([b"dog", b"eel", b"cat"]))
    g.ops("HASHTABLE_FIND", [handle(g), words, np.array([-1])], [I64])
    g.ops("HASHTABLE_SIZE", [handle(g)], [I64])


def lstm_weights(g: Graph, is_coupled: bool = False, peeks: bool = False) -> list[Operand]:
    def gates(count: int, *shape: int) -> list[Operand]:
        first = None if is_coupled else g.floats(*shape)
        return [first, *(g.floats(*shape) for _ in range(count - 1))]

    peepholes = gates(3, UNITS) if peeks else [None] * 3
    matrices = gates(4, UNITS, FEATURES) + gates(4, UNITS, UNITS)
    return [*matrices, *peepholes, *gates(4, UNITS), None, None]


def states(g: Graph, count: int) -> list[Operand]:
    return [g.state(BATCH, UNITS) for _ in range(count)]


def sequences(g: Graph, time_major: bool) -> Tensor:
    return g.input(g.floats(*((STEPS, BATCH) if time_major else (BATCH, STEPS)), FEATURES))


@CASES.add(atol=1e-4)
def lstm(g: Graph) -> None:
    """An op that is there twice starts the second time from the state that it left."""
    for time_major, special in product((False, True), repeat=2):
        x = sequences(g, time_major)
        common = {"fusedActivationFunction": TANH, "cellClip": 0.8 * special}
        options = table("UnidirectionalSequenceLSTMOptions", timeMajor=time_major, **common)
        operands = [x, *lstm_weights(g, special, special), *states(g, 2)]
        for _ in range(2):
            g.op("UNIDIRECTIONAL_SEQUENCE_LSTM", *operands, options=options)
        options = table("BidirectionalSequenceLSTMOptions", timeMajor=time_major, **common)
        options.mergeOutputs = special
        operands = [x, *lstm_weights(g), *lstm_weights(g, peeks=True), *states(g, 4), *[None] * 9]
        g.ops("BIDIRECTIONAL_SEQUENCE_LSTM", operands, [F32] * (2 - special), options)
    operands = [g.input(g.floats(BATCH, FEATURES)), *lstm_weights(g), *states(g, 2)]
    for _ in range(2):
        g.op("LSTM", *operands, options=table("LSTMOptions", fusedActivationFunction=RELU))


@CASES.add(atol=1e-4)
def rnn(g: Graph) -> None:
    def layer() -> list[Operand]:
        return [g.floats(UNITS, FEATURES), g.floats(UNITS, UNITS), g.floats(UNITS), *states(g, 1)]

    for time_major in (False, True):
        x, common = (
            sequences(g, time_major),
            {"timeMajor": time_major, "fusedActivationFunction": TANH},
        )
        options = table("SequenceRNNOptions", **common)
        g.op("UNIDIRECTIONAL_SEQUENCE_RNN", x, *layer(), options=options)
        options = table("BidirectionalSequenceRNNOptions", mergeOutputs=time_major, **common)
        operands = [x, *layer(), *layer(), None, None, None]
        g.ops("BIDIRECTIONAL_SEQUENCE_RNN", operands, [F32] * (2 - time_major), options)
    rank, memory, cell = 2, 3, layer()
    filters = rank * UNITS
    svdf = g.floats(filters, FEATURES), g.floats(filters, memory), g.floats(UNITS)
    remembered = g.state(BATCH, memory * filters)
    for _ in range(4):
        x = g.input(g.floats(BATCH, FEATURES))
        g.op("RNN", x, *cell, options=table("RNNOptions", fusedActivationFunction=RELU))
        options = table("SVDFOptions", rank=rank, fusedActivationFunction=RELU)
        g.op("SVDF", x, *svdf, remembered, options=options)


@CASES.add(error=["UNIDIRECTIONAL_SEQUENCE_LSTM", "projection"])
def projection(g: Graph) -> None:
    weights = [*lstm_weights(g)[:-2], g.floats(UNITS, UNITS), None]
    g.op("UNIDIRECTIONAL_SEQUENCE_LSTM", sequences(g, False), *weights, *states(g, 2))


@CASES.add(error=["calls itself"])
def recursion(g: Graph) -> None:
    options = table("IfOptions", thenSubgraphIndex=0, elseSubgraphIndex=0)
    g.ops("IF", [g.input(np.array(True))], [F32], options)
