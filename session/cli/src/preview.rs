//! A tensor in a few lines.

use anyhow::Result;
use graphpass::Fact;
use ndtensor::{DType, Tensor};

/// A tensor of more elements is cut short.
const MAX_ELEMENTS: usize = 64;
const SHOWN_AT_EACH_END: usize = 5;

pub fn of(name: &str, value: &Tensor) -> Result<String> {
    let heading = format!("{name}  {}", Fact::of_tensor(value));
    let len = value.len();
    if len <= MAX_ELEMENTS {
        return Ok(format!("{heading}\n{value}\n"));
    }
    let flat = value.reshape(&[len])?;
    let (first, last) =
        (flat.rows(0..SHOWN_AT_EACH_END)?, flat.rows(len - SHOWN_AT_EACH_END..len)?);
    let is_real = value.dtype().is_float() || value.dtype().is_integer();
    let statistics = if is_real { statistics(&flat, value.shape())? } else { String::new() };
    Ok(format!("{heading}\n{first:.4} ... {last:.4}\n{statistics}"))
}

/// The place of the largest element is a classifier's answer.
fn statistics(flat: &Tensor, shape: &[usize]) -> Result<String> {
    let values = flat.cast(DType::F64)?;
    let numbers = values.as_slice::<f64>()?.iter().enumerate().filter(|(_, x)| !x.is_nan());
    let by_value = |a: &(usize, &f64), b: &(usize, &f64)| a.1.total_cmp(b.1);
    // Of equal elements, both find the first.
    let extremes = [numbers.clone().min_by(by_value), numbers.clone().rev().max_by(by_value)];
    let mut parts = Vec::new();
    for (title, (at, _)) in ["min", "max"].into_iter().zip(extremes.into_iter().flatten()) {
        let element = flat.rows(at..at + 1)?.into_shape(&[])?;
        parts.push(format!("{title} {element} at {:?}", coordinates(at, shape)));
    }
    let (count, sum) = numbers.fold((0, 0.0), |(count, sum), (_, x)| (count + 1, sum + x));
    parts.extend((count > 0).then(|| format!("mean {:?}", (sum / count as f64) as f32)));
    parts.extend((count < flat.len()).then(|| format!("{} NaN", flat.len() - count)));
    Ok(parts.join(", ") + "\n")
}

fn coordinates(mut at: usize, shape: &[usize]) -> Vec<usize> {
    let mut coordinates = vec![0; shape.len()];
    for (coordinate, size) in coordinates.iter_mut().zip(shape).rev() {
        (*coordinate, at) = (at % size, at / size);
    }
    coordinates
}
