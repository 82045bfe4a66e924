//! The left operand as the inner kernels read it: through a table of pointers.
//!
//! A row is a sequence of equally long pieces. A matrix's row is one piece; a convolution's row is
//! the patch under the filter, with a piece for each tap, which is why no patch is ever copied.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::ops::Range;

use super::Upcoming;
use super::pack::pack_panel;
use crate::cpu::blocks;
use crate::memory::Scratch;
use crate::{Cpu, Matrix};

/// The most rows in one table.
pub(crate) const MAX_BLOCK_ROWS: usize = 256;

#[derive(Clone, Copy)]
pub(crate) struct RowTable<'a> {
    /// The first piece of every row, then the second piece of every row, and so on.
    pub pointers: &'a [*const f32],
    pub rows: usize,
    pub piece_len: usize,
    /// Added to every pointer. It selects a convolution's group.
    pub shift: usize,
}

impl RowTable<'_> {
    /// What a following block will be the first to read, if its rows go on as the last two do.
    pub fn upcoming(&self) -> Upcoming {
        let [.., before, last] = *self.pointers else { return Upcoming::NONE };
        let step = last.addr().wrapping_sub(before.addr()) / size_of::<f32>();
        if step > 2 * self.piece_len {
            return Upcoming::NONE;
        }
        Upcoming { start: last.wrapping_add(self.piece_len), len: self.rows * step }
    }

    /// Calls `visit` with the first row and the table of each block of a matrix's rows.
    /// Rows that are not contiguous are copied, a block at a time.
    #[inline]
    pub fn for_blocks(
        cpu: &Cpu,
        matrix: &Matrix,
        rows: Range<usize>,
        block_rows: usize,
        mut visit: impl FnMut(usize, &RowTable),
    ) {
        let depth = matrix.columns;
        let mut pointers = [MaybeUninit::uninit(); MAX_BLOCK_ROWS];
        for block in blocks(rows, block_rows) {
            let mut copy;
            let mut part = matrix.part(block.clone(), 0..depth);
            if part.column_stride != 1 {
                copy = Scratch::new(block.len() * depth);
                pack_panel(cpu, &part, None, 1, &mut copy, depth);
                part = Matrix::new(&copy, block.len(), depth);
            }
            let pointers = &mut pointers[..block.len()];
            for (row, pointer) in pointers.iter_mut().enumerate() {
                pointer.write(part.address(row, 0));
            }
            // SAFETY: the loop has written them all.
            let pointers = unsafe { pointers.assume_init_ref() };
            visit(
                block.start,
                &RowTable { pointers, rows: block.len(), piece_len: depth, shift: 0 },
            );
        }
    }
}
