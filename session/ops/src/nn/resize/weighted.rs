//! Resizing by any filter, with one pass for each axis.

use std::ops::Range;

use ndtensor::{DType, Element, Tensor};
use num_traits::{AsPrimitive, Float};
use runtime::{Context, Dims, OpResult, dispatch};

use super::Method;
use super::position::Stretch;

pub(super) fn resize(
    cx: &mut Context,
    x: &Tensor,
    axes: &[Stretch],
    method: Method,
    fill: f32,
) -> OpResult<Tensor> {
    // What shrinks goes first, so that no step is larger than both ends.
    let mut order: Dims = (0..axes.len()).rev().filter(|&axis| axes[axis].changes()).collect();
    order.sort_by_key(|&axis| axes[axis].output > axes[axis].input);
    let mut current = x.clone();
    for axis in order {
        let next = dispatch!(x.dtype(), float, T => {
            Taps::<T>::new(&axes[axis], method).apply(cx, &current, axis, fill.as_())?
        });
        cx.recycle(std::mem::replace(&mut current, next));
    }
    Ok(current)
}

/// Hands each output's cotangent back to the inputs that it was weighed from.
pub(super) fn spread(
    cx: &mut Context,
    cotangent: &Tensor,
    axes: &[Stretch],
    method: Method,
) -> OpResult<Tensor> {
    let mut current = cx.cast(cotangent, DType::F64)?;
    for (axis, stretch) in axes.iter().enumerate().filter(|(_, stretch)| stretch.changes()) {
        let (taps, mut shape) =
            (Taps::<f64>::new(stretch, method), Dims::from_slice(current.shape()));
        shape[axis] = stretch.input;
        let (block, mut next) =
            (shape[axis + 1..].iter().product::<usize>(), cx.zeros(DType::F64, &shape)?);
        let sums = next.as_mut_slice::<f64>()?;
        for (row, slopes) in current.as_slice::<f64>()?.chunks_exact(block).enumerate() {
            let (first, weights) = taps.spans[row % stretch.output].clone();
            let targets =
                sums[(row / stretch.output * stretch.input + first) * block..].chunks_mut(block);
            for (weight, target) in taps.weights[weights].iter().zip(targets) {
                target.iter_mut().zip(slopes).for_each(|(sum, slope)| *sum += weight * slope);
            }
        }
        current = next;
    }
    cx.cast(&current, cotangent.dtype())
}

/// The weights of consecutive inputs for each output of an axis.
struct Taps<T> {
    /// The first input, and the part of `weights`. That is empty for an output that lies outside.
    spans: Vec<(usize, Range<usize>)>,
    weights: Vec<T>,
}

impl<T: Element + Float> Taps<T>
where
    f64: AsPrimitive<T>,
{
    fn new(axis: &Stretch, method: Method) -> Self {
        let mut taps = Self { spans: Vec::with_capacity(axis.output), weights: Vec::new() };
        let mut weights = Vec::new();
        for index in 0..axis.output {
            let first = axis.position(index).map_or(0, |at| weigh(axis, method, at, &mut weights));
            let total: f64 = weights.iter().sum();
            let factor = if total == 0.0 { 0.0 } else { total.recip() };
            let start = taps.weights.len();
            taps.weights.extend(weights.drain(..).map(|weight| (weight * factor).as_()));
            taps.spans.push((first, start..taps.weights.len()));
        }
        taps
    }

    fn apply(&self, cx: &mut Context, x: &Tensor, axis: usize, fill: T) -> OpResult<Tensor> {
        let mut shape = Dims::from_slice(x.shape());
        let size = std::mem::replace(&mut shape[axis], self.spans.len());
        let block: usize = shape[axis + 1..].iter().product();
        let mut result = cx.alloc(T::DTYPE, &shape)?;
        let input = x.as_slice::<T>()?;
        let cost = block * self.weights.len().div_ceil(self.spans.len());
        cx.cpu.for_each_rows(result.as_mut_slice::<T>()?, block, cost, |rows, part| {
            for (row, sums) in rows.zip(part.chunks_exact_mut(block)) {
                let (first, weights) = self.spans[row % self.spans.len()].clone();
                sums.fill(if weights.is_empty() { fill } else { T::zero() });
                let sources =
                    input[(row / self.spans.len() * size + first) * block..].chunks(block);
                for (&weight, source) in self.weights[weights].iter().zip(sources) {
                    sums.iter_mut().zip(source).for_each(|(sum, &x)| *sum = *sum + weight * x);
                }
            }
        });
        Ok(result)
    }
}

/// Fills the empty `weights`, which need not add up to 1, and returns the input that they start at.
fn weigh(axis: &Stretch, method: Method, position: f32, weights: &mut Vec<f64>) -> usize {
    let (position, last) = (f64::from(position), axis.input as f64 - 1.0);
    let inside = |index: f64| index.clamp(0.0, last) as usize;
    let (mut from, mut to, weight): (_, _, &dyn Fn(f64) -> f64) = match method {
        Method::Filtered { filter, antialias, .. } => {
            let width = if antialias { f64::from(axis.scale.recip()).max(1.0) } else { 1.0 };
            let reach = filter.radius() * width;
            let weight = move |index| filter.weight((index - position) / width);
            ((position - reach).floor() + 1.0, (position + reach).ceil() - 1.0, &{ weight })
        }
        Method::Area | Method::Nearest(_) => {
            let end = position + f64::from(axis.step());
            let overlap = move |index: f64| end.min(index + 1.0) - position.max(index);
            (position.floor(), (end.ceil() - 1.0).max(position.floor()), &{ overlap })
        }
    };
    if matches!(method, Method::Filtered { drops_outside: true, .. }) {
        (from, to) = (from.max(0.0), to.min(last));
    }
    let first = inside(from);
    weights.resize((inside(to) + 1).saturating_sub(first), 0.0);
    for index in (from as i64..=to as i64).map(|index| index as f64) {
        weights[inside(index) - first] += weight(index);
    }
    first
}
