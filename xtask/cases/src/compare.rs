//! Whether a result is the expected one, and if not, where it differs.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use ndtensor::{Tensor, npy, npz};
use serde::Deserialize;
use serde_json::{Map, Value};

/// Floats may be off by `atol + rtol * |expected|`. All else must be equal.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct Tolerance {
    rtol: f64,
    atol: f64,
}

/// Two JSON objects. Keys that are not expected are ignored.
pub fn json(printed: &[u8], expected: &[u8]) -> Result<()> {
    let printed: Value = serde_json::from_slice(printed).context("the output is not JSON")?;
    for (key, want) in serde_json::from_slice::<Map<String, Value>>(expected)? {
        let got = &printed[&key];
        ensure!(*got == want, "{key}: {got}, expected {want}");
    }
    Ok(())
}

/// Two `.npy` files.
pub fn arrays(got: &Path, expected: &Path, tolerance: Tolerance) -> Result<()> {
    tensors(&npy::load(got)?, &npy::load(expected)?, tolerance)
}

/// Two `.npz` files. Arrays that are not expected are ignored.
pub fn archives(got: &Path, expected: &Path, tolerance: Tolerance) -> Result<()> {
    let outputs = npz::load(got)?;
    for (name, want) in npz::load(expected)? {
        let got = outputs.iter().find(|output| output.0 == name);
        let (_, got) = got.with_context(|| format!("there is no output {name}"))?;
        tensors(got, &want, tolerance).context(name)?;
    }
    Ok(())
}

fn tensors(got: &Tensor, want: &Tensor, Tolerance { rtol, atol }: Tolerance) -> Result<()> {
    ensure!(got.dtype() == want.dtype(), "dtype {}, expected {}", got.dtype(), want.dtype());
    ensure!(got.shape() == want.shape(), "shape {:?}, expected {:?}", got.shape(), want.shape());
    if got.is_close(want, rtol, atol) {
        return Ok(());
    }
    let (got, want) = (got.reshape(&[got.len()])?, want.reshape(&[want.len()])?);
    for at in 0..got.len() {
        let (got, want) = (got.rows(at..at + 1)?, want.rows(at..at + 1)?);
        ensure!(got.is_close(&want, rtol, atol), "at {at}: {got}, expected {want}");
    }
    bail!("the values differ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(got: Tensor, want: Tensor) -> String {
        let outcome = tensors(&got, &want, Tolerance { rtol: 0.01, atol: 0.0 });
        outcome.map_or_else(|why| why.to_string(), |()| "same".into())
    }

    #[test]
    fn only_floats_get_the_tolerance() {
        let floats = |last: f32| Tensor::vector(vec![f32::NAN, last]);
        assert_eq!(verdict(floats(1001.0), floats(1000.0)), "same");
        assert!(verdict(floats(1011.0), floats(1000.0)).starts_with("at 1"));
        assert!(verdict(floats(f32::NAN), floats(1000.0)).starts_with("at 1"));
        assert!(verdict(Tensor::scalar(1001), Tensor::scalar(1000)).starts_with("at 0"));
    }

    #[test]
    fn dtypes_and_shapes_must_be_equal() {
        assert!(verdict(Tensor::scalar(1i32), Tensor::scalar(1i64)).starts_with("dtype"));
        assert!(verdict(Tensor::scalar(1), Tensor::vector(vec![1])).starts_with("shape"));
    }

    #[test]
    fn json_needs_each_expected_key() {
        assert!(json(br#"{"a": [1], "b": 2}"#, br#"{"a": [1]}"#).is_ok());
        assert!(json(br#"{"a": [2]}"#, br#"{"a": [1]}"#).is_err());
        assert!(json(br#"{"b": 2}"#, br#"{"a": [1]}"#).is_err());
    }
}
