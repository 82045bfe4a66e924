//! Attention as products and a softmax.

use ndtensor::{DType, Tensor};
use ops::elementwise::{Binary, Compare, Unary};
use ops::movement::{Concat, Pad, PadMode};
use ops::nn::Softmax;
use ops::nn::attention::Attention;
use runtime::{OpResult, bail, ensure};

use super::Rules;
use super::products::times;
use crate::backward::sizes;
use crate::deferred::{Operands, by_formula};
use crate::term::{Operand, Term};

/// A score this low is hidden. It is finite, so that a query that sees nothing gives no NaN.
const HIDDEN: f64 = -1e30;

pub fn add(rules: &mut Rules) {
    rules.add(|op: &Attention, at| {
        let is_plain =
            (6..9).all(|slot| at.optional(slot).is_none()) && !op.is_smooth && !op.last_sees_all;
        ensure!(is_plain, "it has no gradient with lengths for each entry or with sinks");
        by_formula(at, attention)
    });
}

/// As `[batch, heads, length, size]`, after any past ones.
fn by_head<'a>(
    x: Term<'a>,
    heads: Option<usize>,
    past: Option<Term<'a>>,
) -> OpResult<(Term<'a>, [usize; 4])> {
    let (x, mut shape) = match (&sizes(x)?[..], heads) {
        (&[batch, heads, len, size], _) => (x, [batch, heads, len, size]),
        (&[batch, len, width], Some(heads @ 1..)) => (
            x.reshape(&[batch, len, heads, width / heads]).permute(&[0, 2, 1, 3]),
            [batch, heads, len, width / heads],
        ),
        _ => bail!("the heads cannot be told apart"),
    };
    let Some(past) = past else { return Ok((x, shape)) };
    shape[2] += sizes(past)?.get(2).unwrap_or(&0);
    Ok((Term { dtype: x.dtype, ..x.sheet.op(Concat, &[x.sheet.constant(2i64), past, x]) }, shape))
}

fn attention<'a>(op: &Attention, operands: &Operands<'a>) -> OpResult<Vec<Term<'a>>> {
    let (q, [batch, heads, queries, size]) = by_head(operands.get(0)?, op.query_heads, None)?;
    let (k, [_, groups, keys, _]) = by_head(operands.get(1)?, op.key_heads, operands.optional(4))?;
    let (v, [.., width]) = by_head(operands.get(2)?, op.key_heads, operands.optional(5))?;
    let (sheet, rows) = (operands.sheet, heads / groups.max(1) * queries);
    let wide = |x: Term<'a>, shape| {
        if x.dtype == Some(DType::F64) { x } else { x.cast_like(sheet.constant(0f32)) }
            .reshape(shape)
    };
    let shapes =
        [[batch, groups, rows, size], [batch, groups, keys, size], [batch, groups, keys, width]];
    let scale = op.scale.map_or((size as f64).sqrt().recip(), f64::from);
    let mut scores = (times(wide(q, &shapes[0]), wide(k, &shapes[1]), [false, true]) * scale)
        .reshape(&[batch, heads, queries, keys]);
    if let Some(cap) = op.cap.map(f64::from) {
        scores = (scores / cap).map(Unary::Tanh) * cap;
    }
    if let Some(mask) = operands.optional(3) {
        let (shape, hidden) = (sizes(mask)?, (2.0 * HIDDEN).beside(scores));
        let bias = if mask.dtype == Some(DType::Bool) {
            0.0.beside(scores).when(mask, hidden)
        } else {
            mask.cast_like(scores)
        };
        let mut pads = vec![0; 2 * shape.len()];
        pads.last_mut()
            .into_iter()
            .zip(shape.last())
            .for_each(|(after, &len)| *after = keys as i64 - len as i64);
        scores = scores
            + bias.then(
                Pad { mode: PadMode::Constant },
                &[sheet.constant(Tensor::from_vec(&[shape.len(), 2], pads)?), hidden],
            );
    }
    let past = keys - by_head(operands.get(1)?, op.key_heads, None)?.1[2];
    let ahead = sheet.ints(0..keys as i64)
        - sheet.ints((past..past + queries).map(|place| place as i64)).reshape(&[queries, 1]);
    for (distance, most) in [(-ahead, op.window.0), (ahead, op.window.1)] {
        scores = most.map_or(scores, |most| {
            scores.when(distance.is(Compare::LessEqual, most as f64), HIDDEN)
        });
    }
    let weights = scores
        .with(Binary::Max, HIDDEN)
        .then(Softmax { axis: -1, log: false }, &[])
        .when(scores.is(Compare::Greater, HIDDEN), 0.0);
    let mixed =
        times(weights.reshape(&[batch, groups, rows, keys]), wide(v, &shapes[2]), [false, false])
            .reshape(&[batch, heads, queries, width]);
    let output =
        if sizes(operands.get(0)?)?.len() == 3 { mixed.permute(&[0, 2, 1, 3]) } else { mixed };
    Ok(if op.gives_cache { vec![output, k, v] } else { vec![output] })
}
