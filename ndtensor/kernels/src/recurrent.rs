//! The element-wise part of one step of an LSTM or a GRU, with the usual sigmoid and tanh.

#![allow(unsafe_code)]

use crate::Cpu;
use crate::cpu::blocks;
use crate::math::{sigmoid, tanh, times_sigmoid};
use crate::memory::SharedMut;
use crate::simd::{Vector, dispatch};

/// Each gate's place, 0 to 3, among the four blocks of a row of gates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LstmGates {
    /// The input gate.
    pub input: usize,
    /// The forget gate.
    pub forget: usize,
    /// The candidate for the cell.
    pub candidate: usize,
    /// The output gate.
    pub output: usize,
}

/// Updates `cell` and writes `hidden`, both `[batch, units]`, from `gates`, `[batch, 4 * units]`:
/// `cell = sigmoid(forget) * cell + sigmoid(input) * tanh(candidate)`, and
/// `hidden = sigmoid(output) * tanh(cell)`.
///
/// # Panics
/// If the lengths disagree.
pub fn lstm_cell(
    cpu: &Cpu,
    order: LstmGates,
    units: usize,
    gates: &[f32],
    cell: &mut [f32],
    hidden: &mut [f32],
) {
    assert!(gates.len() == 4 * cell.len() && hidden.len() == cell.len(), "wrong length");
    let cells = SharedMut::new(cell);
    cpu.for_each_rows(hidden, units, units.saturating_mul(16), |rows, hidden| {
        // SAFETY: tasks have disjoint rows.
        let cells = unsafe { cells.slice(rows.start * units..rows.end * units) };
        let states = cells.chunks_exact_mut(units).zip(hidden.chunks_exact_mut(units));
        dispatch!(cpu, V => for (row, (cell, hidden)) in rows.zip(states) {
            let LstmGates { input, forget, candidate, output } = order;
            let [input, forget, candidate, output] = split(gates, row, units, [input, forget, candidate, output]);
            // Two loops with short chains keep more vectors in flight than one with a long chain.
            for part in blocks(0..units, V::LANES) {
                let kept = times_sigmoid(V::read(&cell[part.clone()]), V::read(&forget[part.clone()]));
                let added = times_sigmoid(tanh(V::read(&candidate[part.clone()])), V::read(&input[part.clone()]));
                (kept + added).write(&mut cell[part]);
            }
            for part in blocks(0..units, V::LANES) {
                let squashed = tanh(V::read(&cell[part.clone()]));
                times_sigmoid(squashed, V::read(&output[part.clone()])).write(&mut hidden[part]);
            }
        });
    });
}

/// Updates `hidden`, `[batch, units]`, from the input's and the old state's terms, both
/// `[batch, 3 * units]` in the order update, reset, candidate:
/// `hidden = z * hidden + (1 - z) * tanh(candidate)`, where `z = sigmoid(update)`.
///
/// With `reset_after`, the state's term of the candidate is multiplied by `sigmoid(reset)` here.
/// Without it, the caller has made that term from a state that was already reset.
///
/// # Panics
/// If the lengths disagree.
pub fn gru_cell(
    cpu: &Cpu,
    reset_after: bool,
    units: usize,
    from_input: &[f32],
    from_state: &[f32],
    hidden: &mut [f32],
) {
    assert!(
        from_input.len() == 3 * hidden.len() && from_state.len() == from_input.len(),
        "wrong length"
    );
    cpu.for_each_rows(hidden, units, units.saturating_mul(12), |rows, hidden| {
        dispatch!(cpu, V => for (row, hidden) in rows.zip(hidden.chunks_exact_mut(units)) {
            let [input, state] = [from_input, from_state].map(|terms| split(terms, row, units, [0, 1, 2]));
            for part in blocks(0..units, V::LANES) {
                let update = V::read(&input[0][part.clone()]) + V::read(&state[0][part.clone()]);
                let mut recalled = V::read(&state[2][part.clone()]);
                if reset_after {
                    let reset = V::read(&input[1][part.clone()]) + V::read(&state[1][part.clone()]);
                    recalled = times_sigmoid(recalled, reset);
                }
                let candidate = tanh(V::read(&input[2][part.clone()]) + recalled);
                let (kept, old) = (sigmoid(update), V::read(&hidden[part.clone()]));
                kept.mul_add(old, (V::splat(1.0) - kept) * candidate).write(&mut hidden[part]);
            }
        });
    });
}

/// The blocks of one row of gates, in the given order.
#[inline(always)]
fn split<const N: usize>(
    gates: &[f32],
    row: usize,
    units: usize,
    order: [usize; N],
) -> [&[f32]; N] {
    let row = &gates[row * N * units..][..N * units];
    order.map(|place| &row[place * units..][..units])
}
