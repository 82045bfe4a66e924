//! Many rounded rows. A group of weights is unpacked into registers once, and the rows pass by.
//! Each group has scales of its own, so sums could not stay in registers for longer anyway.

use super::{BLOCK_ROWS, Block, GROUP, Group, Scaling, unpack};
use crate::narrow::{FETCH_DISTANCE, finish};
use crate::simd::{Integers, LINE, prefetch};

impl Block<'_> {
    /// `HELD` vectors of columns are in registers at a time.
    ///
    /// # Safety
    /// The block must have whole pairs of rows, and the constants must be the layout's.
    #[inline(always)]
    pub(super) unsafe fn gemm<V: Integers, const W: usize, const BITS: u32, const HELD: usize>(
        &self,
        index: usize,
    ) {
        let (layout, (columns, panel)) = (&self.right.layout, self.right.panel(index));
        let (rows, group_len) = (self.rows.next_multiple_of(2), BITS as usize * W * V::LANES);
        let mut totals = [[V::zero(); W]; BLOCK_ROWS];
        let (mut words, header_len) = (panel.as_ptr(), layout.header_len());
        // SAFETY: a panel has a header for each block, and after it the words of its groups.
        unsafe {
            for groups in self.left.chunks(layout.block / GROUP * rows) {
                let header = words;
                words = words.add(header_len);
                for groups in groups.chunks_exact(rows) {
                    for line in 0..=group_len.div_ceil(LINE) {
                        prefetch(words.wrapping_add(FETCH_DISTANCE + line * LINE));
                    }
                    for first in (0..W).step_by(HELD) {
                        let mut weights = [[V::zero(); GROUP / 4]; HELD];
                        let mut scalings =
                            [Scaling { scales: V::zero(), zero_points: V::zero() }; HELD];
                        for v in 0..HELD {
                            scalings[v] = Scaling::read::<W, BITS>(self.right, header, first + v);
                            for word in 0..GROUP / 4 {
                                weights[v][word] =
                                    unpack::<V, W, BITS>(words.add((first + v) * V::LANES), word);
                            }
                        }
                        for (pair, totals) in
                            groups.as_chunks().0.iter().zip(totals.as_chunks_mut::<2>().0)
                        {
                            let sums = dot_products(&weights, pair);
                            for r in 0..2 {
                                for v in 0..HELD {
                                    let total = &mut totals[r][first + v];
                                    *total = scalings[v].add(sums[r][v], &pair[r], *total);
                                }
                            }
                        }
                    }
                    words = words.add(group_len);
                }
            }
            let (fours, rest) = totals[..self.rows].as_chunks::<4>();
            for (at, four) in fours.iter().enumerate() {
                finish(four, &self.target.at(4 * at, columns.start), columns.len());
            }
            for (row, &totals) in (4 * fours.len()..).zip(rest) {
                finish(&[totals], &self.target.at(row, columns.start), columns.len());
            }
        }
    }
}

#[inline(always)]
unsafe fn dot_products<V: Integers, const HELD: usize>(
    weights: &[[V; GROUP / 4]; HELD],
    pair: &[Group; 2],
) -> [[V; HELD]; 2] {
    let mut sums = [[V::zero(); HELD]; 2];
    for word in 0..GROUP / 4 {
        for r in 0..2 {
            let bytes = V::splat(pair[r][2 + word]).opaque();
            for v in 0..HELD {
                // SAFETY: passed on to the caller.
                sums[r][v] =
                    unsafe { sums[r][v].add_small_products(weights[v][word], bytes).opaque() };
            }
        }
    }
    sums
}
