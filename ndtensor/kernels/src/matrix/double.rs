//! The matrix product in `f64`, in plain Rust that the compiler turns into each level's vector code.

use crate::cpu::blocks;
use crate::memory::Scratch;
use crate::simd::{Vector, dispatch};
use crate::{Cpu, Level};

const ROWS: usize = 4;
const COLUMNS: usize = 8;
/// The rows of a panel, which stays in the nearest cache.
const DEPTH: usize = 256;

/// Adds to `output` the product of two row-major matrices, of which the right has `columns` columns.
///
/// # Panics
/// If the lengths disagree.
pub fn add_f64_product(cpu: &Cpu, left: &[f64], right: &[f64], columns: usize, output: &mut [f64]) {
    let Some(depth) = right.len().checked_div(columns) else { return };
    assert_eq!(left.len(), output.len() / columns * depth, "the operands' sizes disagree");
    cpu.for_each_rows(output, columns, right.len() / 2, |rows, output| {
        let left = &left[rows.start * depth..rows.end * depth];
        let mut panel = Scratch::new(2 * DEPTH * COLUMNS);
        let panel: &mut [[f64; COLUMNS]] = bytemuck::cast_slice_mut(&mut panel);
        dispatch!(cpu, V => for steps in blocks(0..depth, DEPTH) {
            for part in blocks(0..columns, COLUMNS) {
                for (step, row) in steps.clone().zip(&mut *panel) {
                    let source = &right[step * columns..][part.clone()];
                    match source.first_chunk() {
                        Some(whole) => *row = *whole,
                        None => *row = std::array::from_fn(|at| source.get(at).copied().unwrap_or(0.0)),
                    }
                }
                for (left, output) in left.chunks(ROWS * depth).zip(output.chunks_mut(ROWS * columns)) {
                    // A tile past the last row repeats it.
                    let row = |r: usize| &left[(r * depth).min(left.len() - depth)..][steps.clone()];
                    let sums = tile::<V>([row(0), row(1), row(2), row(3)], &panel[..steps.len()]);
                    for (output, sums) in output.chunks_mut(columns).zip(sums) {
                        output[part.clone()].iter_mut().zip(sums).for_each(|(y, sum)| *y += sum);
                    }
                }
            }
        });
    });
}

#[inline(always)]
fn tile<V: Vector>(left: [&[f64]; ROWS], panel: &[[f64; COLUMNS]]) -> [[f64; COLUMNS]; ROWS] {
    V::enter(
        #[inline(always)]
        || {
            let (left, mut sums) = (left.map(|row| &row[..panel.len()]), [[0.0; COLUMNS]; ROWS]);
            for (step, weights) in panel.iter().enumerate() {
                for r in 0..ROWS {
                    for c in 0..COLUMNS {
                        sums[r][c] = match V::LEVEL {
                            Level::Portable | Level::Simd128 => {
                                left[r][step] * weights[c] + sums[r][c]
                            }
                            _ => left[r][step].mul_add(weights[c], sums[r][c]),
                        };
                    }
                }
            }
            sums
        },
    )
}
