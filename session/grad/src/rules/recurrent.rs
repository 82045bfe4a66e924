//! Recurrent layers, unrolled.

use ops::elementwise::{Binary, Compare, Unary};
use ops::movement::{Split, Stack, Unstack};
use ops::nn::recurrent::{Cell, Gate, GateOrder, LstmCell, Recurrent};
use runtime::{OpResult, bail, ensure};
use tensorill_kernels::Activation;

use super::products::times;
use super::{Rules, no_gradient};
use crate::backward::sizes;
use crate::deferred::{Operands, by_formula};
use crate::term::Term;

pub fn add(rules: &mut Rules) {
    rules.add(
        |op: &Recurrent, at| {
            if op.rounds_to_bytes { no_gradient() } else { by_formula(at, unrolled) }
        },
    );
}

fn bounded(x: Term<'_>, bound: Option<f32>) -> Term<'_> {
    bound.map_or(x, |bound| {
        x.with(Binary::Min, f64::from(bound)).with(Binary::Max, -f64::from(bound))
    })
}

fn through(gate: Gate, clip: Option<f32>, x: Term<'_>) -> OpResult<Term<'_>> {
    let x = bounded(x, clip);
    Ok(x.map(match gate {
        Gate::Affine(alpha, beta) => return Ok(x * f64::from(alpha) + f64::from(beta)),
        Gate::ScaledTanh(alpha, beta) => {
            return Ok((x * f64::from(beta)).map(Unary::Tanh) * f64::from(alpha));
        }
        Gate::ThresholdedRelu(limit) => Unary::ThresholdedRelu(limit),
        Gate::Elu(alpha) => Unary::Elu { alpha, scale: 1.0 },
        Gate::Softsign => Unary::Softsign,
        Gate::Softplus => Unary::Softplus,
        Gate::Common(Activation::Sigmoid) => Unary::Sigmoid,
        Gate::Common(Activation::Tanh) => Unary::Tanh,
        Gate::Common(Activation::LeakyRelu { alpha }) => Unary::LeakyRelu(alpha),
        Gate::Common(Activation::HardSigmoid { alpha, beta }) => Unary::HardSigmoid { alpha, beta },
        Gate::Common(activation) if activation == Activation::RELU => Unary::Relu,
        Gate::Common(other) => bail!("the activation {other:?} has no gradient"),
    }))
}

fn split<const N: usize>(x: Term<'_>, axis: i64) -> [Term<'_>; N] {
    let parts = x.sheet.many(
        Split { parts: N, uneven: false },
        &[Some(x), Some(x.sheet.constant(axis))],
        N,
    );
    std::array::from_fn(|index| Term { dtype: x.dtype, ..parts[index] })
}

fn unstack(x: Term<'_>, parts: usize) -> Vec<Term<'_>> {
    x.sheet
        .many(Unstack { axis: 0, parts }, &[Some(x)], parts)
        .into_iter()
        .map(|part| Term { dtype: x.dtype, ..part })
        .collect()
}

/// One direction's weights of the hidden state.
struct Weights<'a> {
    matrix: Term<'a>,
    bias: Option<Term<'a>>,
    peepholes: Option<[Term<'a>; 3]>,
    /// The matrix's part for a GRU's candidate.
    last_third: Option<Term<'a>>,
}

fn plus<'a>(x: Term<'a>, term: Option<Term<'a>>) -> Term<'a> {
    term.map_or(x, |term| x + term)
}

/// The next hidden and cell state. `x` has been through its weights and bias.
fn step<'a>(
    cell: &Cell,
    weights: &Weights<'a>,
    x: Term<'a>,
    [h, c]: [Term<'a>; 2],
) -> OpResult<[Term<'a>; 2]> {
    let own = plus(times(h, weights.matrix, [false, true]), weights.bias);
    match cell {
        Cell::Plain { function, clip } => Ok([through(*function, *clip, x + own)?, c]),
        Cell::Lstm(cell) => lstm(cell, x + own, weights.peepholes, c),
        Cell::Gru(cell) => {
            let ([x_update, x_reset, x_new], [h_update, h_reset, h_new]) =
                (split(x, 1), split(own, 1));
            let gate = |sum| through(cell.functions[0], cell.clip, sum);
            let (update, reset) = (gate(x_update + h_update)?, gate(x_reset + h_reset)?);
            let recalled = match weights.last_third.filter(|_| !cell.resets_product) {
                Some(matrix) => plus(
                    times(reset * h, matrix, [false, true]),
                    weights.bias.map(|bias| split::<3>(bias, 0)[2]),
                ),
                None => reset * h_new,
            };
            Ok([
                (1.0 - update) * through(cell.functions[1], cell.clip, x_new + recalled)?
                    + update * h,
                c,
            ])
        }
    }
}

fn lstm<'a>(
    cell: &LstmCell,
    sums: Term<'a>,
    peepholes: Option<[Term<'a>; 3]>,
    c: Term<'a>,
) -> OpResult<[Term<'a>; 2]> {
    ensure!(cell.order == GateOrder::Iofc, "this order of gates has no gradient");
    let ([input, output, forget, candidate], [gate, of_candidate, of_cell]) =
        (split(sums, 1), cell.functions);
    let gate = |sum, index: usize, c| {
        through(gate, cell.clip, plus(sum, peepholes.map(|all| all[index] * c)))
    };
    let input = gate(input, 0, c)?;
    let forget = if cell.is_coupled {
        1.0 - input
    } else {
        gate(forget + f64::from(cell.forget_bias), 2, c)?
    };
    let c =
        bounded(c * forget + input * through(of_candidate, cell.clip, candidate)?, cell.cell_clip);
    Ok([gate(output, 1, c)? * through(of_cell, None, c)?, c])
}

fn unrolled<'a>(op: &Recurrent, operands: &Operands<'a>) -> OpResult<Vec<Term<'a>>> {
    let (sheet, x, count) = (operands.sheet, operands.get(0)?, op.directions.len());
    let (&[outer, inner, _], &[_, width, units]) = (&sizes(x)?[..], &sizes(operands.get(2)?)?[..])
    else {
        bail!("the inputs and the weights must have three axes");
    };
    let (steps, batch) = if op.batch_first { (inner, outer) } else { (outer, inner) };
    let swap = |x: Term<'a>| if op.batch_first { x.permute(&[1, 0, 2]) } else { x };
    let each = |slot, is_state: bool| {
        operands.optional(slot).map(|all| unstack(if is_state { swap(all) } else { all }, count))
    };
    let [of_inputs, matrices, biases, peepholes] = [1, 2, 3, 7].map(|slot| each(slot, false));
    let (firsts, features) = ([5, 6].map(|slot| each(slot, true)), sizes(x)?[2]);
    let zeros = sheet
        .constant(ndtensor::Tensor::zeros(ndtensor::DType::F32, &[batch, units])?)
        .cast_like(x);
    let stack =
        |parts: &[Term<'a>], axis| Term { dtype: x.dtype, ..sheet.op(Stack { axis }, parts) };

    let (mut all, mut lasts) = (Vec::new(), [Vec::new(), Vec::new()]);
    for (index, direction) in op.directions.iter().enumerate() {
        let own = |all: &Option<Vec<Term<'a>>>| all.as_ref().map(|all| all[index]);
        let (Some(of_input), Some(matrix)) = (own(&of_inputs), own(&matrices)) else {
            bail!("weights are missing")
        };
        let biases = own(&biases).map(|both| split::<2>(both, 0));
        let weights = Weights {
            matrix: matrix.reshape(&[width, units]),
            bias: biases.map(|both| both[1]),
            peepholes: own(&peepholes).map(|all| split(all, 0)),
            last_third: matches!(direction.cell, Cell::Gru(_))
                .then(|| split::<3>(matrix, 0)[2].reshape(&[units, units])),
        };
        let inputs = times(swap(x), of_input.reshape(&[width, features]), [false, true]);
        let inputs = unstack(plus(inputs, biases.map(|both| both[0])), steps);
        let (mut state, mut outputs) =
            (firsts.each_ref().map(|first| own(first).unwrap_or(zeros)), vec![zeros; steps]);
        for time in (0..steps).map(|at| if direction.is_reversed { steps - 1 - at } else { at }) {
            let next = step(&direction.cell, &weights, inputs[time], state)?;
            let is_live = operands
                .optional(4)
                .map(|lengths| lengths.reshape(&[batch, 1]).is(Compare::Greater, time as f64));
            state = [0, 1].map(|part| {
                is_live.map_or(next[part], |is_live| next[part].when(is_live, state[part]))
            });
            outputs[time] = is_live.map_or(next[0], |is_live| next[0].when(is_live, 0.0));
        }
        all.push(stack(&outputs, 0));
        // A sequence of no steps ends on zeros.
        let has_steps = operands
            .optional(4)
            .map(|lengths| lengths.reshape(&[batch, 1]).is(Compare::Greater, 0.0));
        lasts.iter_mut().zip(state).for_each(|(lasts, last)| {
            lasts.push(has_steps.map_or(last, |has_steps| last.when(has_steps, 0.0)))
        });
    }
    let all = if op.batch_first { stack(&all, 1).permute(&[2, 0, 1, 3]) } else { stack(&all, 1) };
    Ok(vec![all, swap(stack(&lasts[0], 0)), swap(stack(&lasts[1], 0))])
}
