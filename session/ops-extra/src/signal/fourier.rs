//! Discrete Fourier transforms. All of them compute in double precision.

use std::fmt;
use std::sync::{Arc, Mutex};

use ndtensor::{Complex64, DType, Tensor};
use ops::movement::{PadMode, pad, transpose};
use ops::util::{resolve_axes, resolve_axis};
use runtime::{Args, Context, Dims, Fault, Op, OpResult, Outputs, bail, ensure, lock};
use rustfft::{Fft, FftDirection, FftPlanner};

/// An op keeps the plans for this many lengths.
const KEPT_PLANS: usize = 4;
/// A plan's tables and scratch take up to this many times its length.
const PLAN_GROWTH: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Transform {
    #[default]
    Forward,
    Inverse,
    /// From a real signal to the half of its spectrum that tells all.
    RealForward,
    RealInverse,
}

/// Operands: data, and optionally the signal's length on each axis and those axes, which are
/// otherwise the last `rank`.
#[derive(Debug)]
pub struct Fourier {
    pub transformer: Transformer,
    pub rank: usize,
}

impl Op for Fourier {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (x, transform) = (args.tensor(0)?, self.transformer.transform);
        let dtype = match (transform, x.dtype()) {
            (Transform::RealForward, DType::F32) => DType::C64,
            (Transform::RealForward, DType::F64) => DType::C128,
            (Transform::RealInverse, DType::C64) => DType::F32,
            (Transform::RealInverse, DType::C128) => DType::F64,
            (Transform::Forward | Transform::Inverse, dtype) if dtype.is_complex() => dtype,
            (_, other) => return Err(Fault::dtype(other)),
        };
        let axes = if args.has(2) { args.ints(2)? } else { (-(self.rank as i64)..0).collect() };
        let axes = resolve_axes(&axes, x.rank())?;
        let own_lengths = || axes.iter().map(|&axis| x.shape()[axis]).collect();
        let lengths = if args.has(1) { args.dims(1)? } else { own_lengths() };
        ensure!(lengths.len() == axes.len(), "there must be {} lengths", axes.len());
        let result = self.transformer.apply(cx, x, &axes, &lengths)?;
        Ok(convert(cx, result, dtype)?.into())
    }
}

/// A transform of floats whose last axis holds a real part and perhaps an imaginary one. Operands:
/// those, optionally the signal's length, and the axis.
#[derive(Debug)]
pub struct FourierOfPairs(pub Transformer);

impl Op for FourierOfPairs {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let pairs = args.tensor(0)?;
        let x = from_pairs(cx, pairs)?;
        let axis = resolve_axis(args.int(2)?, pairs.rank())?;
        let Some(&size) = x.shape().get(axis) else { bail!("the last axis is not the signal's") };
        let is_real = self.0.transform == Transform::RealInverse;
        let len = match args.has(1).then(|| args.dims(1)).transpose()?.as_deref() {
            Some(&[len]) => len,
            Some(_) => bail!("the length must be one number"),
            None if is_real => 2 * size.saturating_sub(1),
            None => size,
        };
        let result = self.0.apply(cx, &x, &[axis], &[len])?;
        Ok(to_pairs(cx, &result, if is_real { 1 } else { 2 }, pairs.dtype())?.into())
    }
}

pub(super) fn from_pairs(cx: &mut Context, pairs: &Tensor) -> OpResult<Tensor> {
    ensure!(pairs.dtype().is_float(), "the signal must be of floats, not of {}", pairs.dtype());
    let Some((&parts @ (1 | 2), shape)) = pairs.shape().split_last() else {
        bail!("the last axis must have the size 1, for real numbers, or 2, for complex ones");
    };
    let wide = cx.cast(pairs, DType::F64)?;
    let number = |parts: &[f64]| Complex64::new(parts[0], *parts.get(1).unwrap_or(&0.0));
    cx.collect(shape, wide.as_slice()?.chunks_exact(parts).map(number))
}

pub fn to_pairs(
    cx: &mut Context,
    numbers: &Tensor,
    parts: usize,
    dtype: DType,
) -> OpResult<Tensor> {
    let shape: Dims = numbers.shape().iter().copied().chain([parts]).collect();
    let split = |z: &Complex64| [z.re, z.im].into_iter().take(parts);
    let wide = cx.collect(&shape, numbers.as_slice()?.iter().flat_map(split))?;
    convert(cx, wide, dtype)
}

/// One kind of transform, with the plans that it used last.
#[derive(Default)]
pub struct Transformer {
    pub transform: Transform,
    plans: Mutex<Vec<Arc<dyn Fft<f64>>>>,
}

impl Transformer {
    pub fn new(transform: Transform) -> Self {
        Self { transform, plans: Mutex::default() }
    }

    /// The signal is cut, or padded with zeros, to `lengths`. A real transform halves the last of
    /// `axes`. The result is complex, in double precision.
    pub(super) fn apply(
        &self,
        cx: &mut Context,
        x: &Tensor,
        axes: &[usize],
        lengths: &[usize],
    ) -> OpResult<Tensor> {
        let mut x = cx.cast(x, DType::C128)?;
        for nth in 0..axes.len() {
            // The halved axis goes first on the way out and last on the way back.
            let at = if self.is_inverse() { nth } else { axes.len() - 1 - nth };
            let is_halved = at == axes.len() - 1
                && matches!(self.transform, Transform::RealForward | Transform::RealInverse);
            let mut swapped: Dims = (0..x.rank()).collect();
            swapped.swap(axes[at], x.rank() - 1);
            let rows = transpose(cx, &x, &swapped)?;
            cx.recycle(x);
            let rows = self.transform_rows(cx, rows, lengths[at], is_halved)?;
            x = transpose(cx, &rows, &swapped)?;
            cx.recycle(rows);
        }
        Ok(x)
    }

    fn is_inverse(&self) -> bool {
        matches!(self.transform, Transform::Inverse | Transform::RealInverse)
    }

    fn transform_rows(
        &self,
        cx: &mut Context,
        rows: Tensor,
        len: usize,
        is_halved: bool,
    ) -> OpResult<Tensor> {
        let (half, is_inverse) = (len.min(len / 2 + 1), self.is_inverse());
        let mut rows = resize_rows(cx, rows, len)?;
        if !rows.is_empty() {
            cx.reserve(DType::C128, &[PLAN_GROWTH, len])?;
            let plan = self.plan(len);
            let cost = 8 * len * (1 + len.ilog2() as usize);
            cx.cpu.for_each_rows(rows.as_mut_slice::<Complex64>()?, len, cost, |_, rows| {
                if is_halved && is_inverse {
                    for row in rows.chunks_exact_mut(len) {
                        (half..len).for_each(|at| row[at] = row[len - at].conj());
                    }
                }
                plan.process(rows);
                if is_inverse {
                    let scale = 1.0 / len as f64;
                    rows.iter_mut().for_each(|z| *z *= scale);
                }
            });
        }
        resize_rows(cx, rows, if is_halved && !is_inverse { half } else { len })
    }

    fn plan(&self, len: usize) -> Arc<dyn Fft<f64>> {
        let mut plans = lock(&self.plans);
        if let Some(plan) = plans.iter().find(|plan| plan.len() == len) {
            return Arc::clone(plan);
        }
        let direction =
            if self.is_inverse() { FftDirection::Inverse } else { FftDirection::Forward };
        plans.truncate(KEPT_PLANS - 1);
        plans.insert(0, FftPlanner::new().plan_fft(len, direction));
        Arc::clone(&plans[0])
    }
}

impl fmt::Debug for Transformer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.transform.fmt(f)
    }
}

fn resize_rows(cx: &mut Context, rows: Tensor, len: usize) -> OpResult<Tensor> {
    let mut pads = vec![0; 2 * rows.rank()];
    pads[2 * rows.rank() - 1] = len as i64 - rows.shape()[rows.rank() - 1] as i64;
    let resized = pad(cx, &rows, &pads, PadMode::Constant, None);
    cx.recycle(rows);
    resized
}

fn convert(cx: &mut Context, x: Tensor, dtype: DType) -> OpResult<Tensor> {
    let converted = cx.cast(&x, dtype);
    cx.recycle(x);
    converted
}
