//! Which keys a query sees, and what is added to its scores.

use std::ops::Range;

use ndtensor::{DType, Tensor};
use runtime::{Context, Dims, OpResult, ensure};
use tensorill_kernels::Heads;

use crate::util::strides;

pub(super) struct Visibility {
    pub(super) window: (Option<usize>, Option<usize>),
    /// For each entry, how many keys are valid.
    pub(super) valid: Option<Dims>,
    /// For each entry or for all, how many keys come before the first query. By default the queries
    /// are the last of the valid places.
    pub(super) past: Option<Dims>,
    pub(super) last_sees_all: bool,
    pub(super) queries: usize,
    pub(super) keys: usize,
}

impl Visibility {
    pub(super) fn keys_of(&self, entry: usize, query: usize) -> Range<usize> {
        let keys = self.valid.as_ref().map_or(self.keys, |valid| valid[entry]);
        let past = self.past.as_ref().map(|past| past[entry % past.len()] as i128);
        let first_place = past.unwrap_or(keys as i128 - self.queries as i128);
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

    pub(super) fn keys(&self) -> usize {
        self.shape[3]
    }

    /// As an array that broadcasts.
    pub(super) fn strided(&self) -> Heads<'a> {
        let steps = strides(&self.shape);
        let strides =
            std::array::from_fn(|axis| if self.shape[axis] == 1 { 0 } else { steps[axis] });
        Heads { data: self.data, strides }
    }

    pub(super) fn row(&self, entry: usize, head: usize, query: usize) -> &'a [f32] {
        let [entries, heads, queries, keys] = self.shape;
        &self.data[((entry % entries * heads + head % heads) * queries + query % queries) * keys..]
            [..keys]
    }
}
