//! Convolutions, pools and resizing.

use std::sync::Arc;

use ops::nn::conv::{Conv, ConvTranspose, FilterGradient, ResultSize, TransposeGradient};
use ops::nn::resize::{Method, Resize, ResizeGradient};
use ops::nn::{ArgMaxPool, GlobalPool, MaxPoolBy, Pool, PoolGradient, Window};
use ops_extra::image::regions::{CropAndResize, CropGradient};
use runtime::OpResult;

use super::Rules;
use crate::backward::{Backward, sizes};
use crate::deferred::by_formula;

pub fn add(rules: &mut Rules) {
    rules.add(|op: &Pool, at| pool(PoolGradient::Of(op.clone()), at));
    rules.add(|op: &ArgMaxPool, at| pool(PoolGradient::Of(op.pool.clone()), at));
    rules.add(|op: &MaxPoolBy, at| pool(PoolGradient::By(MaxPoolBy(op.0.clone())), at));
    rules.add(|_: &GlobalPool, at| {
        by_formula(at, |op: &GlobalPool, operands| {
            let (x, window) =
                (operands.get(0)?, Window { channels_first: true, ..Window::default() });
            Ok(vec![x.then(Pool::new(op.0, sizes(x)?.into_iter().skip(2).collect(), window), &[])])
        })
    });
    rules.add(|op: &Conv, at| {
        let ([x, filter], g) = (at.operands()?, at.g());
        at.give(0, || {
            g.then(
                ConvTranspose { forward: op.clone(), size: ResultSize::Operand },
                &[filter, x.shape()],
            )
        });
        at.give(1, || x.then(FilterGradient(op.clone()), &[g, filter.shape()]));
        Ok(())
    });
    rules.add(|op: &ConvTranspose, at| {
        let inputs = [at.optional(0), at.optional(1), at.optional(2), Some(at.g())];
        for slot in 0..2 {
            at.give(slot, || {
                at.sheet().many(
                    TransposeGradient { of: op.clone(), is_for_filter: slot == 1 },
                    &inputs,
                    1,
                )[0]
            });
        }
        Ok(())
    });
    rules.add(|op: &Resize, at| {
        at.refuse(2, "scales")?;
        at.refuse(3, "region")?;
        if let Method::Nearest(_) = op.method {
            return at.moves_as(Arc::new(Resize { fill: 0.0, ..op.clone() }), [0]);
        }
        let inputs = Vec::from_iter((0..4).map(|slot| at.optional(slot)).chain([Some(at.g())]));
        at.give(0, || at.sheet().many(ResizeGradient(op.clone()), &inputs, 1)[0]);
        Ok(())
    });
    rules.add(|&CropAndResize { is_linear, fill }, at| {
        let [images, boxes, owners] = at.operands()?;
        let op = CropGradient(CropAndResize { is_linear, fill });
        at.give_each(0..2, at.sheet().many(op, &[images, boxes, owners, at.g()].map(Some), 2));
        Ok(())
    });
}

fn pool(op: PoolGradient, at: &Backward) -> OpResult<()> {
    at.give(0, || {
        at.sheet().many(op, &[at.optional(0), at.optional(1), at.optional(2), Some(at.g())], 1)[0]
    });
    Ok(())
}
