//! Scaled dot-product attention, with its masks and its cache of keys and values.

pub mod bias;
pub mod cache;
mod heads;
pub mod linear;
mod mask;
pub mod padding;
pub mod rotary;
mod scores;

use std::sync::Arc;

use ndtensor::{DType, Tensor};
use runtime::{
    Args, CacheUse, Context, Op, OpResult, Outputs, Value, ensure, halves_via_f32, is_half,
};

use crate::movement::{concat, transpose};
use heads::{Heads, Stored};
use mask::{Bias, Visibility};
use scores::Problem;
pub use scores::Stage;

/// Operands: queries, keys, values, and optionally a mask, past keys, past values, how many of each
/// entry's keys are valid, how many come before its first query, and a sink for each head.
///
/// The first three are `[batch, heads, length, size]` or `[batch, length, heads * size]`.
/// Results: the output in the queries' layout, all keys, all values, and the scores.
#[derive(Clone, Debug, Default)]
pub struct Attention {
    pub query_heads: Option<usize>,
    pub key_heads: Option<usize>,
    /// By default one over the root of a head's size.
    pub scale: Option<f32>,
    /// Scores are squashed into plus or minus this.
    pub cap: Option<f32>,
    /// How many keys before and after its own place a query sees. Causal is none after.
    pub window: (Option<usize>, Option<usize>),
    /// Whether the last query sees every later key all the same, as a decoding step needs.
    pub last_sees_all: bool,
    /// Whether each head has a sink of 0, unless sinks are given.
    pub is_smooth: bool,
    pub gives_cache: bool,
    pub gives_scores: Option<Stage>,
}

impl Op for Attention {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let queries = args.tensor(0)?;
        halves_via_f32!(self, args, cx, queries.dtype());
        ensure!(args.has(4) == args.has(5), "past keys and past values go together");
        ensure!(!(args.has(4) && args.has(6)), "valid lengths do not go with past keys");
        let keys = self.with_past(cx, args.value(1), args.value(4))?;
        let values = self.with_past(cx, args.value(2), args.value(5))?;
        let stored = [Stored::of(cx, &keys)?, Stored::of(cx, &values)?];
        let q = Heads::of(queries, self.query_heads)?;
        let (k, v) = (stored[0].heads(self.key_heads)?, stored[1].heads(self.key_heads)?);
        let fits = q.batch == k.batch
            && q.size == k.size
            && (k.batch, k.count, k.len) == (v.batch, v.count, v.len);
        ensure!(fits, "the queries, keys and values do not fit together");
        let fits = k.count > 0 && q.count.is_multiple_of(k.count);
        ensure!(fits, "{} query heads cannot share {} key heads", q.count, k.count);

        let valid = args.has(6).then(|| args.dims(6)).transpose()?;
        let fits = valid
            .as_ref()
            .is_none_or(|all| all.len() == q.batch && all.iter().all(|&len| len <= k.len));
        ensure!(fits, "the valid lengths do not fit {} entries of {} keys", q.batch, k.len);
        let past = match args.has(7) {
            true => Some(args.dims(7)?),
            false if args.has(6) => None,
            false => Some([args.shape(4).map_or(0, |past| past[2])][..].into()),
        };
        ensure!(
            past.as_ref().is_none_or(|all| [1, q.batch].contains(&all.len())),
            "each entry needs a past length"
        );
        let zeros = self.is_smooth.then(|| cx.zeros(DType::F32, &[q.count])).transpose()?;
        let sinks = args.optional(8)?.or(zeros.as_ref()).map(Tensor::as_slice).transpose()?;
        ensure!(
            sinks.is_none_or(|all| all.len() == q.count),
            "each of {} heads needs a sink",
            q.count
        );
        let mask = args.optional(3)?.map(|mask| mask::as_bias(cx, mask)).transpose()?;
        let shape = [q.batch, q.count, q.len, k.len];
        let problem = Problem {
            scale: self.scale.unwrap_or_else(|| (q.size as f32).sqrt().recip()),
            cap: self.cap,
            bias: mask.as_ref().map(|mask| Bias::new(mask, shape)).transpose()?,
            visibility: Visibility {
                window: self.window,
                valid,
                past,
                last_sees_all: self.last_sees_all,
                queries: q.len,
                keys: k.len,
            },
            queries: q,
            keys: k,
            values: v,
            sinks,
        };
        let output = problem.attend(cx)?;
        let scores = self.gives_scores.map(|stage| problem.all_scores(cx, stage)).transpose()?;
        let scores = scores.map(Value::from).unwrap_or_default();
        Ok([output.into(), keys, values, scores].into())
    }

    fn on_cache(&self, slot: usize) -> CacheUse {
        match slot {
            1 | 4 => CacheUse::PassOn(1),
            2 | 5 => CacheUse::PassOn(2),
            _ => CacheUse::Copy,
        }
    }

    fn flops(&self, operands: &[&[usize]], result: &[usize]) -> u64 {
        let len = |shape: &[usize]| shape.len().checked_sub(2).map_or(0, |axis| shape[axis]);
        let keys = len(operands[1]) + operands.get(4).map_or(0, |past| len(past));
        2 * keys as u64
            * (operands[0].iter().product::<usize>() + result.iter().product::<usize>()) as u64
    }
}

impl Attention {
    /// All keys, or all values. They are by head if they must be joined or given back.
    fn with_past(&self, cx: &mut Context, new: &Value, past: &Value) -> OpResult<Value> {
        if past.is_dead() && new.cache().is_some_and(|all| all.shape().len() == 4) {
            return Ok(new.clone());
        }
        let new = cx.without_cache(new.clone())?;
        let mut all = cx.cast(new.tensor()?, DType::F32)?;
        if all.rank() == 3 && (self.gives_cache || !past.is_dead()) {
            let Heads { batch, count, len, size, .. } = Heads::of(&all, self.key_heads)?;
            all = transpose(cx, &all.reshape(&[batch, len, count, size])?, &[0, 2, 1, 3])?;
        }
        if let Some(cache) = past.cache().filter(|cache| cache.shape().len() == 4) {
            // Halves were widened on the way here, so this loses nothing.
            let new = cx.cast(&all, cache.dtype())?;
            if is_half(cache.dtype()) | (cache.dtype() == DType::F32) && cache.can_append(2, &new) {
                return Ok(Arc::new(cache.append(cx, 2, &new)?).into());
            }
        }
        let Value::Tensor(past) = cx.without_cache(past.clone())? else { return Ok(all.into()) };
        ensure!(past.rank() == 4, "past keys and values must have four axes");
        Ok(concat(cx, &[&past, &all], 2)?.into())
    }
}
