//! The fast ways to compute a [`Unary`] on f32: vector code, and loops that vectorise around it.

use ndtensor::{DType, Tensor};
use runtime::{Args, Context, Map, OpResult};
use tensorill_kernels::{self as kernels, Activation, Cpu};

use super::{Unary, map_slice};
use crate::elementwise::LIBRARY_CALL_COST;

/// Functions that take several passes go through blocks of this many elements.
const BLOCK: usize = 256;

pub fn run(op: Unary, args: &mut Args, cx: &mut Context) -> OpResult<Tensor> {
    if let Some(function) = op.vectorized() {
        return run_vector_code(function, args, cx);
    }
    let cost = match op {
        Unary::Neg | Unary::Abs | Unary::Square | Unary::Sign => 1,
        Unary::Reciprocal | Unary::Rsqrt | Unary::Floor | Unary::Ceil | Unary::Round => 2,
        _ => LIBRARY_CALL_COST / 4,
    };
    let cpu = cx.cpu;
    with_output(args, cx, |input, output| {
        cpu.for_each_rows(output, 1, cost, |range, part| match input {
            Some(input) => {
                for (xs, ys) in input[range].chunks(BLOCK).zip(part.chunks_mut(BLOCK)) {
                    map_block(&cpu.serial(), op, xs, ys);
                }
            }
            None => op.apply(&cpu.serial(), part),
        });
    })
}

impl Map for Unary {
    fn apply(&self, cpu: &Cpu, values: &mut [f32]) {
        let mut copy = [0.0; BLOCK];
        for ys in values.chunks_mut(BLOCK) {
            copy[..ys.len()].copy_from_slice(ys);
            map_block(cpu, *self, &copy[..ys.len()], ys);
        }
    }
}

pub(crate) fn run_vector_code(
    function: kernels::Unary,
    args: &mut Args,
    cx: &mut Context,
) -> OpResult<Tensor> {
    let cpu = cx.cpu;
    with_output(args, cx, |input, output| match input {
        Some(input) => kernels::unary(cpu, function, input, output),
        None => kernels::unary_in_place(cpu, function, output),
    })
}

/// Calls `compute` with the input and a new output, or with `None` and the input to overwrite.
fn with_output(
    args: &mut Args,
    cx: &mut Context,
    compute: impl FnOnce(Option<&[f32]>, &mut [f32]),
) -> OpResult<Tensor> {
    let x = args.tensor(0)?;
    if x.len() > BLOCK && args.is_spare(0) {
        let mut output = args.take(0)?;
        compute(None, output.as_mut_slice()?);
        return Ok(output);
    }
    let mut output = cx.alloc(DType::F32, x.shape())?;
    compute(Some(x.as_slice()?), output.as_mut_slice()?);
    Ok(output)
}

fn map_block(cpu: &Cpu, op: Unary, xs: &[f32], ys: &mut [f32]) {
    match op {
        Unary::Neg => map_slice(xs, ys, |x| -x),
        Unary::Abs => map_slice(xs, ys, f32::abs),
        Unary::Sign => map_slice(xs, ys, |x| if x == 0.0 { 0.0 } else { x.signum() }),
        Unary::Square => map_slice(xs, ys, |x| x * x),
        Unary::Reciprocal => map_slice(xs, ys, f32::recip),
        Unary::Rsqrt => map_slice(xs, ys, |x| x.sqrt().recip()),
        Unary::Softsign => map_slice(xs, ys, |x| x / (1.0 + x.abs())),
        Unary::Round => map_slice(xs, ys, round),
        Unary::Floor => map_slice(xs, ys, floor),
        Unary::Ceil => map_slice(xs, ys, |x| -floor(-x)),
        Unary::Log1p => log1p(cpu, xs, ys),
        Unary::Softplus => softplus(cpu, xs, ys),
        Unary::Mish => {
            softplus(cpu, xs, ys);
            kernels::unary_in_place(cpu, Activation::Tanh.into(), ys);
            revise(xs, ys, |x, gate| x * gate);
        }
        Unary::Elu { alpha, scale } => {
            // With t = tanh(x / 2), e^x - 1 is 2t / (1 - t), which does not cancel near zero.
            map_slice(xs, ys, |x| 0.5 * x);
            kernels::unary_in_place(cpu, Activation::Tanh.into(), ys);
            revise(xs, ys, |x, t| scale * if x < 0.0 { alpha * (t + t) / (1.0 - t) } else { x });
        }
        _ => map_slice(xs, ys, |x| op.at(x.into()) as f32),
    }
}

#[inline(always)]
fn revise(xs: &[f32], ys: &mut [f32], function: impl Fn(f32, f32) -> f32) {
    for (y, &x) in ys.iter_mut().zip(xs) {
        *y = function(x, *y);
    }
}

fn log1p(cpu: &Cpu, xs: &[f32], ys: &mut [f32]) {
    map_slice(xs, ys, |x| 1.0 + x);
    kernels::unary_in_place(cpu, kernels::Unary::Log, ys);
    // The quotient makes up for what was rounded away in 1 + x.
    revise(xs, ys, |x, log| {
        let rounded = (1.0 + x) - 1.0;
        if (rounded == 0.0) | (x == f32::INFINITY) { x } else { log * (x / rounded) }
    });
}

fn softplus(cpu: &Cpu, xs: &[f32], ys: &mut [f32]) {
    let powers = &mut [0.0; BLOCK][..xs.len()];
    map_slice(xs, powers, |x| -x.abs());
    kernels::unary_in_place(cpu, kernels::Unary::Exp, powers);
    log1p(cpu, powers, ys);
    revise(xs, ys, |x, excess| if x > 0.0 { x + excess } else { excess });
}

/// The standard library's is a call for each element, unless the build assumes a newer processor.
#[inline(always)]
fn round(x: f32) -> f32 {
    const ALL_WHOLE_FROM: f32 = (1 << 23) as f32;
    let rounded = (x.abs() + ALL_WHOLE_FROM - ALL_WHOLE_FROM).copysign(x);
    if x.abs() < ALL_WHOLE_FROM { rounded } else { x }
}

#[inline(always)]
fn floor(x: f32) -> f32 {
    let nearest = round(x);
    if nearest > x { nearest - 1.0 } else { nearest }
}
