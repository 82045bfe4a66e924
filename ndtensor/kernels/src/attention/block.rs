//! One block of queries against the keys and values of its head.

use std::ops::Range;

use super::scores::Softmax;
use super::{Attention, CHUNK_KEYS, ZeroedRows, streamed};
use crate::cpu::blocks;
use crate::epilogue::Target;
use crate::matrix::{Fetch, Layout, RowTable, multiply_panel, multiply_unpacked};
use crate::memory::Scratch;
use crate::simd::{LINE, Vector, dispatch, prefetch_far};
use crate::{Cpu, Matrix};

/// Its rows are some queries of one head, or one query of some heads that share their keys.
pub(super) struct Block<'a> {
    pub operands: &'a Attention<'a>,
    pub sequence: usize,
    pub heads: Range<usize>,
    pub queries: Range<usize>,
}

/// One head's transposed key and its value, as the right operands of several blocks.
pub(super) struct Right<'a> {
    head: Option<[usize; 2]>,
    pub matrices: [Matrix<'a>; 2],
    packed: Option<[(Layout, Scratch); 2]>,
    /// The largest magnitude in each, once it has been asked for.
    pub magnitudes: Option<[f32; 2]>,
}

impl<'a> Right<'a> {
    pub fn new(operands: &Attention<'a>) -> Self {
        Self { head: None, matrices: Self::read(operands, [0, 0]), packed: None, magnitudes: None }
    }

    fn read(of: &Attention<'a>, [sequence, head]: [usize; 2]) -> [Matrix<'a>; 2] {
        let key = of.key.matrix(sequence, head, 0..of.keys, of.depth);
        [key.transposed(), of.value.matrix(sequence, head, 0..of.keys, of.value_depth)]
    }

    /// Moves on to the block's key head.
    pub fn select(&mut self, cpu: &Cpu, block: &Block<'a>, packs: bool) {
        let of = block.operands;
        let head = [block.sequence, block.heads.start / (of.heads / of.key_heads)];
        if self.head.replace(head) == Some(head) {
            return;
        }
        (self.matrices, self.magnitudes) = (Self::read(of, head), None);
        if packs {
            let room = |matrix: Matrix| {
                let layout = Layout::new(cpu.level(), matrix.rows, matrix.columns);
                (layout, Scratch::new(layout.len()))
            };
            let packed = self.packed.get_or_insert_with(|| self.matrices.map(room));
            for ((layout, data), matrix) in packed.iter_mut().zip(&self.matrices) {
                layout.pack(cpu, matrix, None, 1, data);
            }
        }
    }

    fn streams(&self, cpu: &Cpu) -> bool {
        let suits = |matrix: Matrix| streamed::suits(&matrix, cpu.level().lanes());
        self.packed.is_none() && suits(self.matrices[0].transposed()) && suits(self.matrices[1])
    }

    /// # Safety
    /// `scores` must have a row for each query, as long as `keys` rounded up to whole panels or vectors, and
    /// `keys` must start with a panel.
    unsafe fn score(&self, cpu: &Cpu, queries: Matrix, keys: Range<usize>, scores: &Target) {
        // SAFETY: passed on to the caller.
        unsafe {
            if self.streams(cpu) && queries.column_stride == 1 {
                let parts = [self.matrices[0].transposed(), self.matrices[1]]
                    .map(|all| all.part(keys.clone(), 0..all.columns));
                return dispatch!(cpu, V => streamed::score::<V>(&queries, &parts, scores));
            }
            let Some([(layout, data), _]) = &self.packed else {
                return multiply_unpacked(
                    cpu,
                    queries,
                    self.matrices[0].part(0..queries.columns, keys),
                    scores,
                );
            };
            let panels = keys.start / layout.width()..keys.end.div_ceil(layout.width());
            let target = Target::plain(scores.output.wrapping_sub(keys.start), scores.stride);
            RowTable::for_blocks(cpu, &queries, 0..queries.rows, queries.rows, |_, table| {
                layout.multiply(cpu, table, data, panels.clone(), Fetch::Weights, &target);
            });
        }
    }

    /// # Safety
    /// `weights` must have a column for each of `keys`, and the target the shape of the product.
    unsafe fn mix(&self, cpu: &Cpu, weights: Matrix, keys: Range<usize>, target: &Target) {
        let values = &self.matrices[1];
        // SAFETY: passed on to the caller.
        unsafe {
            if self.streams(cpu) {
                let all = self.matrices[0].transposed();
                let parts = [
                    values.part(keys.clone(), 0..values.columns),
                    all.part(keys.end..all.rows, 0..all.columns),
                ];
                return dispatch!(cpu, V => streamed::mix::<V>(&weights, &parts, target));
            }
            let Some([_, (layout, data)]) = &self.packed else {
                return multiply_unpacked(
                    cpu,
                    weights,
                    values.part(keys, 0..values.columns),
                    target,
                );
            };
            RowTable::for_blocks(cpu, &weights, 0..weights.rows, weights.rows, |_, table| {
                for (columns, mut panel) in (0..layout.panels()).map(|at| layout.panel(data, at)) {
                    panel.start = panel.start.add(keys.start * panel.stride);
                    multiply_panel(cpu, table, 0..keys.len(), &panel, &target.at(0, columns.start));
                }
            });
        }
    }
}

impl<'a> Block<'a> {
    #[inline(always)]
    fn rows(&self) -> usize {
        self.heads.len() * self.queries.len()
    }

    /// The head and the query of a row.
    #[inline(always)]
    pub fn place(&self, row: usize) -> (usize, usize) {
        match self.heads.len() {
            1 => (self.heads.start, self.queries.start + row),
            _ => (self.heads.start + row, self.queries.start),
        }
    }

    pub fn query(&self) -> Matrix<'a> {
        let Attention { query, depth, .. } = *self.operands;
        let first = query.offset([self.sequence, self.heads.start, self.queries.start, 0]);
        let stride = query.strides[if self.heads.len() == 1 { 2 } else { 1 }];
        Matrix::strided(
            query.data.get(first..).unwrap_or_default(),
            self.rows(),
            depth,
            stride,
            query.strides[3],
        )
    }

    /// The keys from the first that any row sees to the last.
    pub fn visible_keys(&self) -> Range<usize> {
        let Some(all) = self.operands.scoring.visible else { return 0..self.operands.keys };
        let own = all[self.sequence * self.operands.queries..][self.queries.clone()]
            .iter()
            .filter(|keys| !keys.is_empty());
        own.cloned().reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default()
    }

    /// Sets each row of the target to the values of `keys` times weights that are not yet divided by
    /// their total, which is left in `softmaxes`.
    ///
    /// # Safety
    /// The target must have a row of `value_depth` outputs for each row of the block.
    pub unsafe fn attend(
        &self,
        cpu: &Cpu,
        right: &Right,
        keys: Range<usize>,
        softmaxes: &mut [Softmax],
        target: &Target,
    ) {
        let (rows, softmaxes) = (self.rows(), &mut softmaxes[..self.rows()]);
        if keys.is_empty() {
            // SAFETY: passed on to the caller.
            return (0..rows).for_each(|row| unsafe { self.output(target, row).fill(0.0) });
        }
        let width = right.packed.as_ref().map_or(1, |packed| packed[0].0.width());
        let covered = keys.start - keys.start % width..keys.end;
        let chunk_len =
            (CHUNK_KEYS - CHUNK_KEYS % width).min(covered.len().next_multiple_of(width));
        // An odd number of cache lines, so that the rows of a tile fall into different sets.
        let stride = chunk_len.next_multiple_of(2 * LINE) + LINE;
        let mut scores = Scratch::new(rows * stride);
        for chunk in blocks(covered, chunk_len) {
            let own = keys.start.max(chunk.start)..chunk.end;
            let (skipped, is_first) = (own.start - chunk.start, own.start == keys.start);
            // SAFETY: the scratch has these rows, and the caller vouches for the target.
            unsafe {
                right.score(cpu, self.query(), chunk, &Target::plain(scores.as_mut_ptr(), stride));
                dispatch!(cpu, V => {
                    let mut largest = [0.0; super::BLOCK_QUERIES];
                    for (row, scores) in scores.chunks_exact_mut(stride).enumerate() {
                        largest[row] = self.finish_scores::<V>(row, own.clone(), &mut scores[skipped..]);
                    }
                    let next = self.next_head();
                    for (row, scores) in scores.chunks_exact_mut(stride).enumerate() {
                        let scores = &mut scores[skipped..][..own.len().next_multiple_of(V::LANES)];
                        let factor = softmaxes[row].exponentiate::<V>(scores, largest[row]);
                        if is_first {
                            self.fetch(&next, row, target);
                        } else if factor != 1.0 {
                            scale::<V>(self.output(target, row), factor);
                        }
                    }
                });
                let weights = Matrix::strided(&scores[skipped..], rows, own.len(), stride, 1);
                right.mix(cpu, weights, own, &target.for_pass(is_first, true));
            }
        }
    }

    /// Divides the outputs by their totals, which takes fewer operations than dividing the weights.
    ///
    /// # Safety
    /// As for [`Self::attend`].
    pub unsafe fn normalize(&self, cpu: &Cpu, softmaxes: &[Softmax], target: &Target) {
        let scoring = &self.operands.scoring;
        dispatch!(cpu, V => for (row, mut softmax) in softmaxes[..self.rows()].iter().copied().enumerate() {
            let sink = scoring.sinks.map(|sinks| Softmax { largest: sinks[self.place(row).0], total: 1.0 });
            let share = sink.map_or(1.0, |sink| softmax.merge(sink)[0]);
            // SAFETY: passed on to the caller.
            let outputs = unsafe { self.output(target, row) };
            match scoring.zeroed {
                ZeroedRows::All if softmax.total.is_nan() => outputs.fill(0.0),
                ZeroedRows::All | ZeroedRows::Blind if softmax.total == 0.0 => {}
                _ => scale::<V>(outputs, share / softmax.total),
            }
        });
    }

    #[inline(always)]
    #[allow(clippy::mut_from_ref)]
    unsafe fn output<'t>(&self, target: &'t Target, row: usize) -> &'t mut [f32] {
        // SAFETY: passed on to the caller.
        unsafe {
            std::slice::from_raw_parts_mut(target.at(row, 0).output, self.operands.value_depth)
        }
    }

    /// The first row, the distance between rows and their length, for each operand of the next head.
    /// Heads are interleaved in memory as a rule, which defeats the processor's own fetching.
    #[inline(always)]
    fn next_head(&self) -> [(*const f32, usize, usize); 3] {
        let (of, next) = (self.operands, self.heads.end);
        let (sequence, head) = (self.sequence + next / of.heads, next % of.heads);
        let key_head = head / (of.heads / of.key_heads);
        let rows = |array: super::Heads, head: usize, len: usize| {
            let [by_sequence, by_head, by_row, by_column] = array.strides;
            let start = sequence.wrapping_mul(by_sequence).wrapping_add(head.wrapping_mul(by_head));
            let (stride, len) = if by_column == 1 { (by_row, len) } else { (0, 0) };
            (array.data.as_ptr().wrapping_add(start), stride, len)
        };
        [
            rows(of.query, head, of.depth),
            rows(of.key, key_head, of.depth),
            rows(of.value, key_head, of.value_depth),
        ]
    }

    /// Asks for a row of the output, and for the same row of the next head's operands.
    #[inline(always)]
    fn fetch(&self, next: &[(*const f32, usize, usize); 3], row: usize, target: &Target) {
        let fetch = |start: *const f32, len: usize| {
            (0..len.div_ceil(LINE)).for_each(|line| prefetch_far(start.wrapping_add(line * LINE)));
        };
        for &(start, stride, len) in next {
            fetch(start.wrapping_add(stride.wrapping_mul(self.queries.start + row)), len);
        }
        fetch(target.at(row, 0).output, self.operands.value_depth);
    }
}

#[inline(always)]
fn scale<V: Vector>(values: &mut [f32], factor: f32) {
    for part in values.chunks_mut(V::LANES) {
        (V::read(part) * V::splat(factor)).write(part);
    }
}
