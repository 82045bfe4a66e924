//! Built-in messages of integers, which are exact or fail.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ndtensor::{Element, Tensor, dispatch};
use num_traits::PrimInt;
use tensorill_kernels::Cpu;
use tensorill_kernels::sparse::{Formula, Operation};

use super::Reduction;
use crate::{Error, Result, memory, rows};

pub(super) struct Messages<'a> {
    pub name: &'a str,
    pub operation: Operation,
    pub formula: &'a Formula,
    /// Each operand's table, and the row that each entry takes from it.
    pub operands: [(&'a Tensor, &'a [u32]); 2],
}

impl Messages<'_> {
    /// Reduces each run of entries into the first rows of `out`.
    pub fn reduce(
        &self,
        cpu: &Cpu,
        offsets: &[u32],
        how: Reduction,
        out: &mut Tensor,
    ) -> Result<()> {
        let (name, dtype) = (self.name.into(), out.dtype());
        let fits = dispatch!(dtype,
            T in integer => match how {
                Reduction::Mean => None,
                _ => Some(self.reduce_as::<T>(cpu, offsets, how, out.as_mut_slice()?)?),
            },
            _ => None,
        );
        match fits {
            Some(true) => Ok(()),
            Some(false) => Err(Error::Overflow { name, dtype }),
            None => Err(Error::NotFloat { name, found: dtype }),
        }
    }

    fn reduce_as<T: Element + PrimInt>(
        &self,
        cpu: &Cpu,
        offsets: &[u32],
        how: Reduction,
        out: &mut [T],
    ) -> Result<bool> {
        let [(left, left_rows), (right, right_rows)] = self.operands;
        let (left_width, right_width) = (rows::width(left), rows::width(right));
        let (left, right) = (left.as_slice::<T>()?, right.as_slice::<T>()?);
        let (sources, depth) = (memory::collect(self.formula.sources())?, self.formula.depth());
        let message = |entry: usize, [a, b]: [usize; 2]| {
            let a = &left[left_rows[entry] as usize * left_width + a..];
            let b = &right[right_rows[entry] as usize * right_width + b..];
            match self.operation {
                Operation::Copy => Some(a[0]),
                Operation::Add => a[0].checked_add(&b[0]),
                Operation::Sub => a[0].checked_sub(&b[0]),
                Operation::Mul => a[0].checked_mul(&b[0]),
                Operation::Div => a[0].checked_div(&b[0]),
                Operation::Dot => (0..depth)
                    .try_fold(T::zero(), |sum, at| sum.checked_add(&a[at].checked_mul(&b[at])?)),
            }
        };
        let (count, width, fits) = (offsets.len() - 1, sources.len(), AtomicBool::new(true));
        let cost = 8 * width * depth * (1 + left_rows.len() / count.max(1));
        cpu.for_each_rows(&mut out[..count * width], width, cost, |segments, out| {
            for (segment, row) in segments.zip(out.chunks_exact_mut(width)) {
                let entries = offsets[segment] as usize..offsets[segment + 1] as usize;
                for (value, &source) in row.iter_mut().zip(&sources) {
                    let messages = entries.clone().map(|entry| message(entry, source));
                    match messages.reduce(|total, next| fold(how, total?, next?)) {
                        Some(None) => fits.store(false, Relaxed),
                        total => *value = total.flatten().unwrap_or_else(T::zero),
                    }
                }
            }
        });
        Ok(fits.into_inner())
    }
}

fn fold<T: PrimInt>(how: Reduction, total: T, next: T) -> Option<T> {
    match how {
        Reduction::Max => Some(total.max(next)),
        Reduction::Min => Some(total.min(next)),
        Reduction::Sum | Reduction::Mean => total.checked_add(&next),
    }
}
