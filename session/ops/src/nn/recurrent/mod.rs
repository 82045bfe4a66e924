//! Recurrent layers. The inputs of all steps go through their weights in one product, so that the
//! loop over time holds only the product of the hidden state.

pub mod block;
mod gate;
mod lstm;
mod pass;

use ndtensor::{DType, Tensor};
use runtime::{Args, Context, Dims, Op, OpResult, Outputs, Packed, bail, ensure, halves_via_f32};
use tensorill_kernels::{Epilogue, PackedMatrix, Residual};

use crate::movement::transpose;
pub use gate::Gate;
pub use lstm::{GateOrder, LstmCell};
use pass::{Pass, States};

const ADD_TO_OUTPUT: Epilogue<'static> = Epilogue { residual: Residual::Output, ..Epilogue::NONE };

#[derive(Clone, Copy, Debug)]
pub enum Cell {
    Plain { function: Gate, clip: Option<f32> },
    Gru(GruCell),
    Lstm(LstmCell),
}

/// Its rows hold the update gate, the reset gate and the candidate.
#[derive(Clone, Copy, Debug)]
pub struct GruCell {
    /// For the two gates, and for the candidate.
    pub functions: [Gate; 2],
    pub clip: Option<f32>,
    /// Whether the reset gate scales the hidden state's product, and not the state itself.
    pub resets_product: bool,
}

impl Cell {
    fn gates(&self) -> usize {
        match self {
            Self::Plain { .. } => 1,
            Self::Gru(_) => 3,
            Self::Lstm(_) => 4,
        }
    }
}

#[derive(Debug)]
pub struct Direction {
    pub cell: Cell,
    pub is_reversed: bool,
    /// The weights of the input, and those of the hidden state in up to two parts.
    packed: [Packed<PackedMatrix>; 3],
}

impl Direction {
    pub fn new(cell: Cell, is_reversed: bool) -> Self {
        Self { cell, is_reversed, packed: Default::default() }
    }
}

/// Operands, as ONNX has them: inputs, their weights, the hidden state's weights, and optionally
/// biases, lengths, the first hidden state, the first cell state and peepholes.
///
/// Results: the hidden state at each step, the last one, and the last cell state.
#[derive(Debug)]
pub struct Recurrent {
    /// One or two, whose cells are of one kind.
    pub directions: Vec<Direction>,
    pub units: Option<usize>,
    /// Whether the batch is the first axis of the inputs, states and results.
    pub batch_first: bool,
    /// Whether the inputs and the hidden state are rounded to 256 levels on their way into products.
    pub rounds_to_bytes: bool,
}

#[derive(Clone, Copy)]
struct Sizes {
    steps: usize,
    batch: usize,
    features: usize,
    units: usize,
    directions: usize,
}

impl Op for Recurrent {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let dtype = args.tensor(0)?.dtype();
        halves_via_f32!(self, args, cx, dtype);
        let x = self.swap_batch(cx, args.tensor(0)?)?;
        let (&[steps, batch, features], &[_, _, units]) = (x.shape(), args.tensor(2)?.shape())
        else {
            bail!("the inputs and the weights must have three axes");
        };
        ensure!(self.units.is_none_or(|said| said == units), "the weights are for {units} units");
        let sizes = Sizes { steps, batch, features, units, directions: self.directions.len() };
        let lengths = if args.has(4) { args.dims(4)? } else { Dims::new() };
        let fits =
            !args.has(4) || (lengths.len() == batch && lengths.iter().all(|&len| len <= steps));
        ensure!(fits, "the lengths {lengths:?} do not fit {batch} sequences of {steps}");

        let mut hidden = self.first_state(args, cx, 5, sizes)?;
        let mut cell = self.first_state(args, cx, 6, sizes)?;
        let mut all = cx.alloc(DType::F32, &[steps, sizes.directions, batch, units])?;
        let state_len = batch * units;
        for index in (0..sizes.directions).filter(|_| state_len > 0) {
            let part = index * state_len..(index + 1) * state_len;
            let states = States {
                hidden: &mut hidden.as_mut_slice()?[part.clone()],
                cell: &mut cell.as_mut_slice()?[part],
                all: all.as_mut_slice()?,
            };
            Pass::new(args, cx, self, index, sizes, &lengths)?.run(cx, x.as_slice()?, states)?;
        }
        if self.batch_first {
            all = transpose(cx, &all, &[2, 0, 1, 3])?;
            (hidden, cell) = (self.swap_batch(cx, &hidden)?, self.swap_batch(cx, &cell)?);
        }
        Ok([all, hidden, cell].into())
    }

    fn flops(&self, operands: &[&[usize]], _: &[usize]) -> u64 {
        let volume = |sizes: &[usize]| sizes.iter().product::<usize>() as u64;
        2 * volume(&operands[0][..2]) * (volume(operands[1]) + volume(operands[2]))
    }

    fn name(&self) -> &'static str {
        match self.directions[0].cell {
            Cell::Plain { .. } => "Rnn",
            Cell::Gru(_) => "Gru",
            Cell::Lstm(_) => "Lstm",
        }
    }
}

impl Recurrent {
    /// Between the operands' layout and the one that has the batch second.
    fn swap_batch(&self, cx: &mut Context, x: &Tensor) -> OpResult<Tensor> {
        if self.batch_first { transpose(cx, x, &[1, 0, 2]) } else { Ok(x.clone()) }
    }

    fn first_state(
        &self,
        args: &Args,
        cx: &mut Context,
        operand: usize,
        sizes: Sizes,
    ) -> OpResult<Tensor> {
        let shape = [sizes.directions, sizes.batch, sizes.units];
        let Some(given) = args.optional(operand)? else { return cx.zeros(DType::F32, &shape) };
        let state = self.swap_batch(cx, given)?;
        ensure!(state.shape() == shape, "a first state of shape {:?} does not fit", given.shape());
        cx.collect(&shape, state.as_slice::<f32>()?.iter().copied())
    }
}

/// The floats of an operand, which must have this shape.
pub fn shaped<'a>(args: &'a Args, slot: usize, what: &str, shape: &[usize]) -> OpResult<&'a [f32]> {
    let tensor = args.tensor(slot)?;
    let fits = tensor.shape() == shape;
    ensure!(fits, "{what} must have the shape {shape:?}, not {:?}", tensor.shape());
    Ok(tensor.as_slice()?)
}
