//! LSTM, RNN and SVDF. Each gives its new state after the outputs that the file has.

use graphpass::{Port, SliceMasks};
use ndtensor::DType;
use ops::elementwise::{Binary, Unary};
use ops::movement::{Concat, FillLike, Reshape, Shape, Squeeze, StridedSlice, Unsqueeze};
use ops::nn::MatMul;
use ops::nn::recurrent::{Cell, Direction, Gate, GateOrder, LstmCell, Recurrent};
use ops::reduce::{Reduce, Reduction};
use runtime::{OpResult, ensure};
use tensorill_kernels::Activation;

use super::elementwise::activated;
use super::{Node, Ports, Table};

pub const RULES: Table = &[
    ("BIDIRECTIONAL_SEQUENCE_LSTM", |n| {
        refuse(n, 39..48, "an auxiliary input")?;
        both_ways(n, [lstm(n, 1, 35)?, lstm(n, 18, 37)?])
    }),
    ("BIDIRECTIONAL_SEQUENCE_RNN", |n| {
        refuse(n, 9..12, "an auxiliary input")?;
        both_ways(n, [rnn(n, 1)?, rnn(n, 5)?])
    }),
    ("LSTM", |n| one_step(n, plain_lstm(n)?)),
    ("RNN", |n| one_step(n, rnn(n, 1)?)),
    ("SVDF", svdf),
    ("UNIDIRECTIONAL_SEQUENCE_LSTM", |n| one_way(n, plain_lstm(n)?)),
    ("UNIDIRECTIONAL_SEQUENCE_RNN", |n| one_way(n, rnn(n, 1)?)),
];

/// One direction, with the rows of all its gates joined.
struct Layer {
    cell: Cell,
    /// For the input, and for the hidden state.
    weights: [Port; 2],
    bias: Port,
    peepholes: Option<Port>,
    states: Ports,
}

fn refuse(n: &Node, mut slots: std::ops::Range<usize>, what: &str) -> OpResult<()> {
    ensure!(slots.all(|slot| n.optional(slot).is_none()), "{what} is not supported");
    Ok(())
}

fn function(n: &Node) -> OpResult<Gate> {
    let functions = [
        ("NONE", Activation::None),
        ("RELU", Activation::RELU),
        ("RELU6", Activation::Clamp { min: 0.0, max: 6.0 }),
        ("RELU_N1_TO_1", Activation::Clamp { min: -1.0, max: 1.0 }),
        ("TANH", Activation::Tanh),
    ];
    // Only the weights are quantised here, and never the inputs.
    n.ignore(&["asymmetric_quantize_inputs"]);
    n.choice("fused_activation_function", &functions).map(Gate::Common)
}

fn join(n: &Node, axis: i64, parts: &[Port]) -> Port {
    n.emit(Concat, [n.scalar(axis)].into_iter().chain(parts.iter().copied()))
}

/// The weights, the bias and the state are in the slots from `first` on.
fn rnn(n: &Node, first: usize) -> OpResult<Layer> {
    Ok(Layer {
        cell: Cell::Plain { function: function(n)?, clip: None },
        weights: [n.input(first)?, n.input(first + 1)?],
        bias: n.input(first + 2)?,
        peepholes: None,
        states: vec![n.input(first + 3)?],
    })
}

fn plain_lstm(n: &Node) -> OpResult<Layer> {
    n.require("kernel_type", "FULL")?;
    n.require("diagonal_recurrent_tensors", false)?;
    refuse(n, 20..24, "layer normalisation")?;
    lstm(n, 1, 18)
}

/// From `first` on come two matrices for each of the four gates, three peepholes, four biases and a
/// projection.
fn lstm(n: &Node, first: usize, states: usize) -> OpResult<Layer> {
    refuse(n, first + 15..first + 17, "a projection")?;
    n.ignore(&["proj_clip"]);
    // An input gate that is left out is one minus the forget gate, and so has its sum negated.
    let input_and_forget = |slot: usize| -> OpResult<[Port; 2]> {
        let forget = n.input(slot + 1)?;
        Ok([n.optional(slot).unwrap_or_else(|| n.emit(Unary::Neg, [forget])), forget])
    };
    let gates = |slot: usize| -> OpResult<Port> {
        let [input, forget] = input_and_forget(slot)?;
        Ok(join(n, 0, &[input, forget, n.input(slot + 2)?, n.input(slot + 3)?]))
    };
    let peepholes = n.optional(first + 10).map(|output| {
        input_and_forget(first + 8).map(|[input, forget]| join(n, 0, &[input, output, forget]))
    });
    let function = function(n)?;
    let cell = LstmCell {
        functions: [Gate::SIGMOID, function, function],
        cell_clip: Some(n.attr("cell_clip")?).filter(|&clip: &f32| clip > 0.0),
        ..LstmCell::new(GateOrder::Ifco)
    };
    Ok(Layer {
        cell: Cell::Lstm(cell),
        weights: [gates(first)?, gates(first + 4)?],
        bias: gates(first + 11)?,
        peepholes: peepholes.transpose()?,
        states: vec![n.input(states)?, n.input(states + 1)?],
    })
}

/// The hidden state at each step, and the last states.
fn run(n: &Node, layer: Layer, x: Port, batch_first: bool, is_reversed: bool) -> (Port, Ports) {
    let Layer { cell, weights, bias, peepholes, states } = layer;
    let lifted = |x, axis: bool| n.emit(Unsqueeze, [x, n.ints(&[axis.into()])]);
    let biases = join(n, 0, &[bias, n.emit(FillLike::Zeros, [bias])]);
    let constants = [weights[0], weights[1], biases].map(|x| Some(lifted(x, false)));
    let state = |index: usize| states.get(index).map(|&state| lifted(state, batch_first));
    let rest = [None, state(0), state(1), peepholes.map(|x| lifted(x, false))];
    let op = Recurrent {
        directions: vec![Direction::new(cell, is_reversed)],
        units: None,
        batch_first,
        rounds_to_bytes: false,
    };
    let results = n.emit_many(op, [Some(x)].into_iter().chain(constants).chain(rest), 3);
    let lowered = |x, axis: i64| n.emit(Squeeze, [x, n.ints(&[axis])]);
    let states = results[1..=states.len()].iter().map(|&state| lowered(state, batch_first.into()));
    (lowered(results[0], 1 + i64::from(batch_first)), states.collect())
}

fn all_outputs(n: &Node, outputs: Ports) -> OpResult<Ports> {
    ensure!(outputs.len() == n.output_count(), "its state must be in variable tensors");
    Ok(outputs)
}

fn one_step(n: &Node, layer: Layer) -> OpResult<Ports> {
    let (_, states) = run(n, layer, n.emit(Unsqueeze, [n.input(0)?, n.ints(&[0])]), false, false);
    all_outputs(n, [vec![states[0]], states].concat())
}

fn one_way(n: &Node, layer: Layer) -> OpResult<Ports> {
    let (all, states) = run(n, layer, n.input(0)?, !n.attr::<bool>("time_major")?, false);
    all_outputs(n, [vec![all], states].concat())
}

fn both_ways(n: &Node, [forward, backward]: [Layer; 2]) -> OpResult<Ports> {
    let (x, batch_first) = (n.input(0)?, !n.attr::<bool>("time_major")?);
    let (forward, backward) =
        (run(n, forward, x, batch_first, false), run(n, backward, x, batch_first, true));
    let both = [forward.0, backward.0];
    let outputs = if n.attr("merge_outputs")? { vec![join(n, -1, &both)] } else { both.into() };
    all_outputs(n, [outputs, forward.1, backward.1].concat())
}

/// Each filter remembers its last few products with the input, and weighs those by their age.
fn svdf(n: &Node) -> OpResult<Ports> {
    n.ignore(&["asymmetric_quantize_inputs"]);
    let ([x, features, ages], state) = (n.first_inputs()?, n.input(4)?);
    let reshape = |x, shape| n.emit(Reshape { zero_copies: true }, [x, shape]);
    let sum = |x| n.emit(Reduce::new(Reduction::Sum), [x, n.ints(&[-1])]);
    let by_filter = n.emit(Shape::whole(DType::I64), [ages]);
    let memory = reshape(state, join(n, 0, &[n.ints(&[0]), by_filter]));
    let tail = StridedSlice { masks: SliceMasks { end: 0b111, ..SliceMasks::default() } };
    let kept = n.emit(tail, [memory, n.ints(&[0, 0, 1]), n.ints(&[0; 3]), n.ints(&[1; 3])]);
    let newest = n.emit(Unsqueeze, [n.emit(MatMul::new(false, true), [x, features]), n.ints(&[2])]);
    let memory = join(n, 2, &[kept, newest]);
    let filtered = sum(n.emit(Binary::Mul, [memory, ages]));
    let units = sum(reshape(filtered, n.ints(&[0, -1, n.attr("rank")?])));
    let mut outputs =
        activated(n, n.optional(3).map_or(units, |bias| n.emit(Binary::Add, [units, bias])))?;
    outputs.push(reshape(memory, n.ints(&[0, -1])));
    all_outputs(n, outputs)
}
