//! One rounded row, whose time is that of reading the weights.

use super::{Block, GROUP, Scaling, unpack};
use crate::narrow::{FETCH_DISTANCE, finish};
use crate::simd::{Integers, LINE, prefetch};

impl Block<'_> {
    /// # Safety
    /// The block must have one row, and the constants must be the layout's.
    #[inline(always)]
    pub(super) unsafe fn gemv<V: Integers, const W: usize, const BITS: u32>(&self, index: usize) {
        let (layout, (columns, panel)) = (&self.right.layout, self.right.panel(index));
        let (mut totals, group_len) = ([V::zero(); W], BITS as usize * W * V::LANES);
        let (mut words, header_len) = (panel.as_ptr(), layout.header_len());
        // SAFETY: a panel has a header for each block, and after it the words of its groups.
        unsafe {
            for groups in self.left.chunks(layout.block / GROUP) {
                let header = words;
                prefetch(header.wrapping_add(FETCH_DISTANCE));
                words = words.add(header_len);
                for group in groups {
                    for line in 0..group_len.div_ceil(LINE) {
                        prefetch(words.wrapping_add(FETCH_DISTANCE + line * LINE));
                    }
                    let mut sums = [V::zero(); W];
                    for word in 0..GROUP / 4 {
                        let bytes = V::splat(group[2 + word]).opaque();
                        for v in 0..W {
                            let weights = unpack::<V, W, BITS>(words.add(v * V::LANES), word);
                            sums[v] = sums[v].add_small_products(weights, bytes);
                        }
                    }
                    for v in 0..W {
                        let scaling = Scaling::read::<W, BITS>(self.right, header, v);
                        totals[v] = scaling.add(sums[v], group, totals[v]);
                    }
                    words = words.add(group_len);
                }
            }
            finish(&[totals], &self.target.at(0, columns.start), columns.len());
        }
    }
}
