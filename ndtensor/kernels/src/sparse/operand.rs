//! The tables that entries pick their rows from.

use std::ops::Range;

use super::{Formula, Operation};
use crate::simd::prefetch_far;

/// A table of rows, and the row that each entry takes from it.
#[derive(Clone, Copy, Debug)]
pub struct Operand<'a, T> {
    /// Row `r` begins at `r * stride`.
    pub values: &'a [T],
    /// At least the width of a row.
    pub stride: usize,
    /// One for each entry.
    pub rows: &'a [u32],
}

/// One message for each entry, none of which is computed yet.
#[derive(Clone, Copy, Debug)]
pub struct Messages<'a, T> {
    pub(super) formula: &'a Formula,
    pub(super) sides: [Table<'a, T>; 2],
}

impl<'a, T> Messages<'a, T> {
    /// Messages from one operand, for a formula that copies.
    pub fn copied(formula: &'a Formula, operand: Operand<'a, T>) -> Self
    where
        T: Copy,
    {
        assert_eq!(formula.operation, Operation::Copy);
        Self::paired(formula, operand, operand)
    }

    /// Messages from two operands with the same number of entries.
    pub fn paired(formula: &'a Formula, left: Operand<'a, T>, right: Operand<'a, T>) -> Self {
        assert_eq!(left.rows.len(), right.rows.len(), "the operands' entries differ in number");
        let [left_width, right_width] = formula.operand_widths;
        Self { formula, sides: [Table::new(left, left_width), Table::new(right, right_width)] }
    }

    pub(super) fn len(&self) -> usize {
        self.sides[0].operand.rows.len()
    }

    /// The work for one entry, in element-wise operations.
    pub(super) fn cost(&self) -> usize {
        const GATHER_COST: usize = 16;
        self.formula.width().saturating_mul(self.formula.depth) + GATHER_COST
    }

    /// The same messages with the entries renumbered from the start of `entries`.
    pub(super) fn slice(mut self, entries: Range<usize>) -> Self {
        for side in &mut self.sides {
            side.operand.rows = &side.operand.rows[entries.clone()];
        }
        self
    }
}

/// An operand that knows how many whole rows it has, so that one comparison guards a row.
#[derive(Clone, Copy, Debug)]
pub(super) struct Table<'a, T> {
    operand: Operand<'a, T>,
    row_count: usize,
}

impl<'a, T> Table<'a, T> {
    /// How many entries ahead rows are fetched: enough to cover the latency of memory.
    pub const LOOK_AHEAD: usize = 16;

    pub fn new(operand: Operand<'a, T>, width: usize) -> Self {
        let spare = operand.values.len().checked_sub(width);
        let row_count = spare.map_or(0, |spare| match spare.checked_div(operand.stride) {
            Some(later_rows) => later_rows + 1,
            None => usize::MAX,
        });
        Self { operand, row_count }
    }

    /// The start of an entry's row, at which a row's width of values can be read.
    #[inline(always)]
    pub fn row(&self, entry: usize) -> *const T {
        let row = self.operand.rows[entry] as usize;
        assert!(row < self.row_count, "an entry names a row that does not exist");
        self.operand.values.as_ptr().wrapping_add(row * self.operand.stride)
    }

    /// Asks for `len` values from `column` on, of the row that is due soon after `entry`.
    ///
    /// They go to the second-level cache, which can have many more misses under way than the first.
    #[inline(always)]
    pub fn prefetch(&self, entry: usize, column: usize, len: usize) {
        const CACHE_LINE: usize = 64;
        let Some(&row) = self.operand.rows.get(entry + Self::LOOK_AHEAD) else { return };
        let offset = (row as usize).wrapping_mul(self.operand.stride).wrapping_add(column);
        let start = self.operand.values.as_ptr().wrapping_add(offset);
        let bytes = len * size_of::<T>();
        for line in 0..bytes.div_ceil(CACHE_LINE) {
            prefetch_far(start.wrapping_byte_add(line * CACHE_LINE).cast());
        }
        // A row that does not begin on a line may reach into one more.
        prefetch_far(start.wrapping_byte_add(bytes.saturating_sub(1)).cast());
    }
}
