//! Any element-wise formula under any reduction.
//!
//! The operation and the reduction are chosen anew for each entry. Those branches always go the
//! same way and cost little beside a gather, and so one loop serves every combination.

#![allow(unsafe_code)]

use std::ops::Range;

use super::lanes::Lanes;
use super::operand::Table;
use super::reduce::Segments;
use super::{Formula, Messages, Operation, Reduction};
use crate::cpu::blocks;

const TILE: usize = 4;

/// Up to one vector of a message.
#[derive(Clone, Copy)]
struct Piece {
    column: usize,
    count: usize,
    /// Where its values begin in the left and in the right row.
    sources: [usize; 2],
}

#[inline(always)]
pub(super) fn reduce<L: Lanes>(
    messages: &Messages<L::Scalar>,
    segments: Segments<L::Scalar>,
    how: Reduction,
) {
    let pieces = cut_into_pieces(messages.formula, L::COUNT);
    let (tiles, rest) = pieces.as_chunks::<TILE>();
    for (entries, row) in segments {
        for pieces in tiles {
            tile::<L, TILE>(messages, entries.clone(), how, pieces, row);
        }
        for &piece in rest {
            tile::<L, 1>(messages, entries.clone(), how, &[piece], row);
        }
    }
}

fn cut_into_pieces(formula: &Formula, lanes: usize) -> Vec<Piece> {
    let mut pieces = Vec::new();
    for (run, starts) in formula.runs.iter().enumerate() {
        pieces.extend(blocks(0..formula.run_len, lanes).map(|part| Piece {
            column: run * formula.run_len + part.start,
            count: part.len(),
            sources:
                [0, 1].map(|side| starts[side] + part.start * usize::from(formula.advances[side])),
        }));
    }
    pieces
}

#[inline(always)]
fn tile<L: Lanes, const N: usize>(
    messages: &Messages<L::Scalar>,
    entries: Range<usize>,
    how: Reduction,
    pieces: &[Piece; N],
    out: &mut [L::Scalar],
) {
    /// Combines two arrays of vectors into the first.
    macro_rules! update {
        ($target:ident.$method:ident($other:ident)) => {
            for i in 0..N {
                $target[i] = $target[i].$method($other[i]);
            }
        };
    }

    let Formula { operation, advances, .. } = *messages.formula;
    let mut totals = [L::constant(how.identity()); N];
    for entry in entries.clone() {
        let mut message = load::<L, N>(&messages.sides[0], entry, pieces, 0, advances[0]);
        if operation != Operation::Copy {
            let right = load::<L, N>(&messages.sides[1], entry, pieces, 1, advances[1]);
            match operation {
                Operation::Add => update!(message.add(right)),
                Operation::Sub => update!(message.sub(right)),
                Operation::Mul => update!(message.mul(right)),
                _ => update!(message.div(right)),
            }
        }
        match how {
            Reduction::Sum | Reduction::Mean => update!(totals.add(message)),
            Reduction::Max => update!(totals.max(message)),
            Reduction::Min => update!(totals.min(message)),
        }
    }
    for i in 0..N {
        let Piece { column, count, .. } = pieces[i];
        how.finish_lanes(totals[i], entries.len()).write(&mut out[column..column + count]);
    }
}

#[inline(always)]
fn load<L: Lanes, const N: usize>(
    table: &Table<L::Scalar>,
    entry: usize,
    pieces: &[Piece; N],
    side: usize,
    advances: bool,
) -> [L; N] {
    let row = table.row(entry);
    let mut vectors = [L::constant(0.0); N];
    // A formula's runs lie within its operands' rows: `count` values of them if the operand
    // advances, and one if not.
    if advances {
        table.prefetch(entry, pieces[0].sources[side], N * L::COUNT);
        for i in 0..N {
            // SAFETY: see above.
            vectors[i] = unsafe { L::load(row.add(pieces[i].sources[side]), pieces[i].count) };
        }
    } else {
        table.prefetch(entry, pieces[0].sources[side], 0);
        for i in 0..N {
            // SAFETY: see above.
            vectors[i] = L::splat(unsafe { row.add(pieces[i].sources[side]).read() });
        }
    }
    vectors
}
