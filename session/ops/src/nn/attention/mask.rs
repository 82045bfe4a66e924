//! Which keys a query sees, and what is added to its scores.

use std::ops::Range;

use ndtensor::{DType, Tensor};
use runtime::{Context, Dims, OpResult, ensure};
use tensorill_kernels::Heads;

use crate::util::strides;

pub(super) struct Visibility {
    pub(super) window: (Option<usize>, Option<usize>),
    /// For each entry, how many keys are valid. The queries are then the last of those places.
    pub(super) valid: Option<Dims>,
    /// Otherwise, how many keys come before the first query.
    pub(super) past: usize,
    pub(super) last_sees_all: bool,
    pub(super) queries: usize,
    pub(super) keys: usize,
}

impl Visibility {
    /// Whether every query sees every key.
    pub(super) fn is_total(&self) -> bool {
        let sees_all = |query| self.keys_of(0, query) == (0..self.keys);
        self.valid.is_none() && sees_all(0) && sees_all(self.queries.saturating_sub(1))
    }

    /// Both ends grow with `query`.
    pub(super) fn keys_of(&self, entry: usize, query: usize) -> Range<usize> {
        let (first_place, keys) = match &self.valid {
            Some(valid) => (valid[entry] as i128 - self.queries as i128, valid[entry]),
            None => (self.past as i128, self.keys),
        };
        let key =
            |offset: i128| (first_place + query as i128 + offset).clamp(0, keys as i128) as usize;
        let start = self.window.0.map_or(0, |before| key(-(before as i128)));
        let after = self.window.1.filter(|_| !(self.last_sees_all && query + 1 == self.queries));
        start..after.map_or(keys, |after| key(after as i128 + 1))
    }
}

/// A mask of truth values becomes 0 and minus infinity.
pub(super) fn as_bias(cx: &mut Context, mask: &Tensor) -> OpResult<Tensor> {
    let Ok(flags) = mask.as_slice::<bool>() else { return cx.cast(mask, DType::F32) };
    cx.collect(mask.shape(), flags.iter().map(|&sees| if sees { 0.0 } else { f32::NEG_INFINITY }))
}

/// Addends for the scores. Keys past the end of its rows are not seen.
pub(super) struct Bias<'a> {
    data: &'a [f32],
    shape: [usize; 4],
}

impl<'a> Bias<'a> {
    /// `scores` is their shape: batch, heads, queries and keys.
    pub(super) fn new(mask: &'a Tensor, scores: [usize; 4]) -> OpResult<Self> {
        ensure!((1..=4).contains(&mask.rank()), "the mask must have one to four axes");
        let mut shape = [1; 4];
        shape[4 - mask.rank()..].copy_from_slice(mask.shape());
        let fits =
            (0..3).all(|axis| [1, scores[axis]].contains(&shape[axis])) && shape[3] <= scores[3];
        ensure!(fits, "the mask does not fit scores of shape {scores:?}");
        Ok(Self { data: mask.as_slice()?, shape })
    }

    /// As an array that broadcasts, if it covers all `keys` and no row of it hides them all.
    pub(super) fn strided(&self, keys: usize) -> Option<Heads<'a>> {
        let hides_all = |row: &[f32]| row.iter().all(|&addend| addend == f32::NEG_INFINITY);
        let fits = self.shape[3] == keys && !self.data.chunks(keys.max(1)).any(hides_all);
        let steps = strides(&self.shape);
        let strides =
            std::array::from_fn(|axis| if self.shape[axis] == 1 { 0 } else { steps[axis] });
        fits.then_some(Heads { data: self.data, strides })
    }

    pub(super) fn row(&self, entry: usize, head: usize, query: usize) -> &'a [f32] {
        let [entries, heads, queries, keys] = self.shape;
        &self.data[((entry % entries * heads + head % heads) * queries + query % queries) * keys..]
            [..keys]
    }
}
