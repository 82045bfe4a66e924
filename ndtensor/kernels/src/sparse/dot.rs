//! Messages that are dot products, as attention scores are.

#![allow(unsafe_code)]

use super::lanes::Lanes;
use super::reduce::Segments;
use super::{Formula, Messages, Reduction};

#[inline(always)]
pub(super) fn reduce<L: Lanes>(
    messages: &Messages<L::Scalar>,
    segments: Segments<L::Scalar>,
    how: Reduction,
) {
    let Formula { ref runs, run_len, advances, depth, operand_widths, .. } = *messages.formula;
    let [left, right] = messages.sides;
    let steps = advances.map(|advances| if advances { depth } else { 0 });
    for (entries, row) in segments {
        row.fill(how.identity().into());
        for entry in entries.clone() {
            left.prefetch(entry, 0, operand_widths[0]);
            right.prefetch(entry, 0, operand_widths[1]);
            let (left, right) = (left.row(entry), right.row(entry));
            for (run, starts) in runs.iter().enumerate() {
                for (i, total) in row[run * run_len..][..run_len].iter_mut().enumerate() {
                    // SAFETY: a formula's runs lie within its operands' rows.
                    let product = unsafe {
                        let left = left.add(starts[0] * depth + i * steps[0]);
                        dot::<L>(left, right.add(starts[1] * depth + i * steps[1]), depth)
                    };
                    *total = how.fold(*total, product);
                }
            }
        }
        how.finish(row, entries.len());
    }
}

/// # Safety
/// `len` values must be readable at both addresses.
#[inline(always)]
unsafe fn dot<L: Lanes>(left: *const L::Scalar, right: *const L::Scalar, len: usize) -> L::Scalar {
    let first = len.min(L::COUNT);
    // SAFETY: each load ends at `len` or before.
    unsafe {
        let mut total = L::load(left, first) * L::load(right, first);
        let mut at = first;
        while at < len {
            let count = (len - at).min(L::COUNT);
            total = L::load(left.add(at), count).mul_add(L::load(right.add(at), count), total);
            at += count;
        }
        total.sum()
    }
}
