//! Arithmetic on two operands, with the common kinds of broadcasting.

#![allow(unsafe_code)]

use std::ops::Range;

use crate::Cpu;
use crate::memory::SharedMut;
use crate::simd::{MAX_LANES, Vector, dispatch};

/// A repeated row shorter than this is first repeated until it fills whole vectors.
const SHORT_ROW: usize = 32;

/// An operation on two numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    /// `left + right`.
    Add,
    /// `left - right`.
    Sub,
    /// `left * right`.
    Mul,
    /// `left / right`.
    Div,
    /// The larger; NaN if either is.
    Max,
    /// The smaller; NaN if either is.
    Min,
}

/// One side of a [`binary`] operation.
#[derive(Clone, Copy, Debug)]
pub enum Operand<'a> {
    /// What the output holds on entry.
    Output,
    /// Values that repeat until they cover the output: all of it, one row, or a single number.
    Slice(&'a [f32]),
    /// One value for each row of the output, which has as many equally long rows.
    PerRow(&'a [f32]),
}

/// Sets each output to `operation(left, right)`.
///
/// # Panics
/// If an operand's length does not divide the output's, or the two imply different rows.
pub fn binary(cpu: &Cpu, operation: Binary, left: Operand, right: Operand, output: &mut [f32]) {
    let len = output.len();
    if len == 0 {
        return;
    }
    let row_len = match (left.row_len(len), right.row_len(len)) {
        (Some(a), Some(b)) if a != b => panic!("the operands imply rows of {a} and of {b}"),
        (a, b) => a.or(b).unwrap_or(len),
    };
    let is_row = |operand| matches!(operand, Operand::Slice(row) if row.len() == row_len);
    let repeats = row_len < SHORT_ROW && !row_len.is_multiple_of(MAX_LANES) && len >= 64 * row_len;
    let mut sides = [left, right];
    let repeated: [f32; SHORT_ROW * MAX_LANES];
    let mut row_len = row_len;
    if repeats
        && let Some(side) = sides.iter().position(|&side| is_row(side))
        && let Operand::Slice(row) = sides[side]
        && sides[1 - side].row_len(len).is_none()
    {
        let mut values = row.iter().cycle();
        repeated = std::array::from_fn(|_| *values.next().unwrap_or(&0.0));
        row_len *= MAX_LANES;
        sides[side] = Operand::Slice(&repeated[..row_len]);
    }

    let output = SharedMut::new(output);
    cpu.for_each_range(len.div_ceil(MAX_LANES), MAX_LANES, |vectors| {
        let range = vectors.start * MAX_LANES..len.min(vectors.end * MAX_LANES);
        let work = Work { sides, output: output.at(0), len, row_len };
        // SAFETY: the ranges are disjoint, and `row_len` has checked the operands' lengths.
        dispatch!(cpu, V => unsafe { work.run::<V>(operation, range) });
    });
}

impl Operand<'_> {
    /// The length of the rows that it needs, if it needs any.
    #[inline]
    fn row_len(self, len: usize) -> Option<usize> {
        let (Self::Slice(values) | Self::PerRow(values)) = self else { return None };
        if values.len() == len || values.len() == 1 {
            return None;
        }
        assert!(len.is_multiple_of(values.len()), "an operand does not divide the output");
        Some(if matches!(self, Self::Slice(_)) { values.len() } else { len / values.len() })
    }
}

struct Work<'a> {
    sides: [Operand<'a>; 2],
    output: *mut f32,
    len: usize,
    row_len: usize,
}

impl Work<'_> {
    #[inline(always)]
    unsafe fn run<V: Vector>(&self, operation: Binary, range: Range<usize>) {
        macro_rules! each {
            ($method:ident) => {
                // SAFETY: passed on to the caller.
                unsafe {
                    self.each(
                        range,
                        #[inline(always)]
                        |a: V, b: V| a.$method(b),
                    )
                }
            };
        }
        match operation {
            Binary::Add => each!(add),
            Binary::Sub => each!(sub),
            Binary::Mul => each!(mul),
            Binary::Div => each!(div),
            Binary::Max => each!(maximum),
            Binary::Min => each!(minimum),
        }
    }

    #[inline(always)]
    unsafe fn each<V: Vector>(&self, range: Range<usize>, function: impl Fn(V, V) -> V) {
        let mut at = range.start;
        let (mut row, mut column) =
            if at == 0 { (0, 0) } else { (at / self.row_len, at % self.row_len) };
        let (mut left_constant, mut right_constant) = (V::zero(), V::zero());
        while at < range.end {
            let count = (self.row_len - column).min(range.end - at);
            let (mut left, left_step) = self.source(0, [at, row, column], &mut left_constant);
            let (mut right, right_step) = self.source(1, [at, row, column], &mut right_constant);
            // SAFETY: each source has `count` elements, or is a vector that is read again and again.
            unsafe {
                let mut target = self.output.add(at);
                for _ in 0..count / V::LANES {
                    function(V::load(left), V::load(right)).store(target);
                    (left, right, target) =
                        (left.add(left_step), right.add(right_step), target.add(V::LANES));
                }
                let rest = count % V::LANES;
                if rest > 0 {
                    function(V::load_first(left, rest), V::load_first(right, rest))
                        .store_first(target, rest);
                }
            }
            (at, row, column) = (at + count, row + 1, 0);
        }
    }

    /// Where one side's values for the rest of a row start, and the step from vector to vector.
    #[inline(always)]
    fn source<V: Vector>(
        &self,
        side: usize,
        [at, row, column]: [usize; 3],
        constant: &mut V,
    ) -> (*const f32, usize) {
        let value = match self.sides[side] {
            Operand::Output => return (self.output.wrapping_add(at), V::LANES),
            Operand::Slice(&[value]) | Operand::PerRow(&[value]) => value,
            Operand::Slice(all) | Operand::PerRow(all) if all.len() == self.len => {
                return (all.as_ptr().wrapping_add(at), V::LANES);
            }
            Operand::Slice(values) => return (values.as_ptr().wrapping_add(column), V::LANES),
            Operand::PerRow(values) => values[row],
        };
        *constant = V::splat(value);
        (std::ptr::from_ref(constant).cast(), 0)
    }
}
