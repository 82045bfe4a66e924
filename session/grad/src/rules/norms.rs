//! Biases, softmax and normalisation.

use ndtensor::DType;
use ops::elementwise::{BiasAdd, Binary, Unary};
use ops::movement::Size;
use ops::nn::{
    ChannelMoments, ChannelSums, GroupNorm, LayerNorm, LocalResponse, Padding, Pool, Pooling,
    ScaleShift, Softmax, TrailingSoftmax, Window,
};
use ops::reduce::Reduction::{Mean, Sum};
use ops::util::{around, resolve_axis, volume};
use runtime::{OpResult, bail};

use super::Rules;
use crate::backward::{Backward, sizes};
use crate::deferred::{Operands, by_formula};
use crate::term::Term;

pub fn add(rules: &mut Rules) {
    rules.add(scale_shift);
    rules.add(moments);
    rules.add(|_: &LayerNorm, at| by_formula(at, layer_norm));
    rules.add(|_: &GroupNorm, at| by_formula(at, group_norm));
    rules.add(|_: &LocalResponse, at| by_formula(at, local_response));
    rules.add(|&BiasAdd { channels_first }, at| {
        at.give(0, || at.g());
        at.give(1, || at.g().then(ChannelSums { channels_first }, &[]));
        Ok(())
    });
    rules.add(|&Softmax { axis, log }, at| {
        let (y, g) = (at.y(), at.g());
        at.give(0, || {
            if log {
                g - y.map(Unary::Exp) * g.reduce(Sum, [axis])
            } else {
                (g - (g * y).reduce(Sum, [axis])) * y
            }
        });
        Ok(())
    });
    rules.add(|_: &TrailingSoftmax, at| {
        by_formula(at, |&TrailingSoftmax { axis, log }, operands| {
            let shape = sizes(operands.get(0)?)?;
            let (outer, inner) = shape.split_at(resolve_axis(axis, shape.len())?);
            Ok(vec![
                operands
                    .get(0)?
                    .reshape(&[volume(outer), volume(inner)])
                    .then(Softmax { axis: 1, log }, &[]),
            ])
        })
    });
}

fn scale_shift(op: &ScaleShift, at: &Backward) -> OpResult<()> {
    let ([x, scale, shift], g) = (at.operands()?, at.g());
    let sums = ChannelSums { channels_first: op.channels_first };
    at.give(0, || g.then(*op, &[scale, scale.zeros()]));
    at.give(1, || (g * x).cast_like(scale).then(sums, &[]));
    at.give(2, || g.cast_like(shift).then(sums, &[]));
    Ok(())
}

fn moments(&ChannelMoments { channels_first }: &ChannelMoments, at: &Backward) -> OpResult<()> {
    let (&[of_mean, of_variance, of_unbiased], [x], mean) =
        (&at.cotangents_or_zeros()[..], at.operands()?, at.y())
    else {
        bail!("it needs three results");
    };
    let size = |x| at.sheet().op(Size { dtype: DType::I64 }, &[x]);
    let count = (size(x) / size(mean)).cast_like(mean);
    let factor = (of_variance / count + of_unbiased / (count - 1.0).with(Binary::Max, 1.0)) * 2.0;
    let centred = x.then(ScaleShift { channels_first }, &[mean.ones(), -mean]);
    at.give(0, || centred.then(ScaleShift { channels_first }, &[factor, of_mean / count]));
    Ok(())
}

/// A variance may be too large for 16 bits.
fn widened(x: Term<'_>) -> Term<'_> {
    if x.dtype.is_some_and(runtime::is_half) { x.cast_like(x.sheet.constant(0f32)) } else { x }
}

fn normalised(x: Term<'_>, axes: std::ops::Range<i64>, centers: bool, epsilon: f32) -> Term<'_> {
    let x = if centers { x - x.reduce(Mean, axes.clone()) } else { x };
    x * (x.square().reduce(Mean, axes) + f64::from(epsilon)).map(Unary::Rsqrt)
}

fn layer_norm<'a>(op: &LayerNorm, operands: &Operands<'a>) -> OpResult<Vec<Term<'a>>> {
    let (x, rank) = (operands.get(0)?, sizes(operands.get(0)?)?.len());
    let y = normalised(
        widened(x),
        resolve_axis(op.axis, rank)? as i64..rank as i64,
        op.centers,
        op.epsilon,
    );
    let y = operands.optional(1).map_or(y, |scale| y * scale.cast_like(y));
    Ok(vec![operands.optional(2).map_or(y, |bias| y + bias.cast_like(y))])
}

fn group_norm<'a>(op: &GroupNorm, operands: &Operands<'a>) -> OpResult<Vec<Term<'a>>> {
    let &[batch, channels, ref spatial @ ..] = &sizes(operands.get(0)?)?[..] else {
        bail!("images need a batch and channels")
    };
    let groups = op.groups.unwrap_or(channels).max(1);
    let x = widened(operands.get(0)?).reshape(&[batch, groups, channels / groups, volume(spatial)]);
    let by_group = |slot| {
        OpResult::Ok(operands.get(slot)?.cast_like(x).reshape(&[
            groups,
            volume(&sizes(operands.get(slot)?)?) / groups,
            1,
        ]))
    };
    Ok(vec![normalised(x, 2..4, true, op.epsilon) * by_group(1)? + by_group(2)?])
}

fn local_response<'a>(op: &LocalResponse, operands: &Operands<'a>) -> OpResult<Vec<Term<'a>>> {
    let shape = sizes(operands.get(0)?)?;
    let (outer, channels, inner) =
        around(&shape, resolve_axis(if op.channels_first { 1 } else { -1 }, shape.len())?);
    let (x, radius) = (
        operands.get(0)?.reshape(&[outer, channels, inner]),
        (op.radius.0.min(channels), op.radius.1.min(channels)),
    );
    let (taps, window) = (
        radius.0 + 1 + radius.1,
        Window { padding: Padding::Explicit(vec![radius]), ..Window::default() },
    );
    let means =
        x.square().then(Pool::new(Pooling::Mean { counts_padding: true }, vec![taps], window), &[]);
    Ok(vec![
        x * (means * (f64::from(op.alpha) * taps as f64) + f64::from(op.bias))
            .with(Binary::Pow, -f64::from(op.beta)),
    ])
}
