//! Values that are typed on the command line: JSON, and for a scalar also what Python prints.

use anyhow::{Context, Result, bail, ensure};
use ndtensor::{ByteString, DType, Tensor};
use serde_json::value::RawValue;

/// NumPy's limit.
const MAX_AXES: usize = 64;

/// Numbers come in the widest type of the kind that is `wanted`, for the session to narrow.
pub fn parse(text: &str, wanted: Option<DType>) -> Result<Tensor> {
    let (shape, elements) = match serde_json::from_str(text) {
        Ok(value) => flatten(value)?,
        Err(_) if float(text).or(flag(text).map(f64::from)).is_some() => (Vec::new(), vec![text]),
        Err(error) => {
            bail!("`{text}` is neither an .npy file nor a value such as [1, 2.5] ({error})")
        }
    };
    let string = |text: &str| serde_json::from_str::<String>(text).ok().map(ByteString::from);
    let flat = if elements.is_empty() {
        Tensor::zeros(wanted.unwrap_or(DType::F32), &shape)?
    } else if let Some(floats) = all(&elements, float) {
        numbers(&elements, floats, wanted)?
    } else if let Some(flags) = all(&elements, flag) {
        Tensor::vector(flags)
    } else if let Some(strings) = all(&elements, string) {
        Tensor::vector(strings)
    } else {
        bail!("the elements of `{text}` must be all numbers, all strings or all true or false")
    };
    Ok(flat.into_shape(&shape)?)
}

/// The shape of nested lists, and the text of their elements in row-major order.
fn flatten(value: &RawValue) -> Result<(Vec<usize>, Vec<&str>)> {
    let list = |text| serde_json::from_str::<Vec<&RawValue>>(text).ok();
    let (mut shape, mut level) = (Vec::new(), vec![value.get()]);
    while let Some(first) = level.first().and_then(|&text| list(text)) {
        ensure!(shape.len() < MAX_AXES, "it has more than {MAX_AXES} axes");
        let rows = level.iter().map(|&text| list(text).filter(|row| row.len() == first.len()));
        let rows: Vec<_> = rows.collect::<Option<_>>().context("its rows differ in length")?;
        shape.push(first.len());
        level = rows.into_iter().flatten().map(RawValue::get).collect();
    }
    Ok((shape, level))
}

fn all<T>(elements: &[&str], read: impl Fn(&str) -> Option<T>) -> Option<Vec<T>> {
    elements.iter().map(|element| read(element)).collect()
}

fn float(text: &str) -> Option<f64> {
    text.parse().ok()
}

fn flag(text: &str) -> Option<bool> {
    text.to_lowercase().parse().ok()
}

/// `floats` holds the nearest `f64` to each of `texts`.
fn numbers(texts: &[&str], mut floats: Vec<f64>, wanted: Option<DType>) -> Result<Tensor> {
    let wants_integers = match wanted {
        Some(dtype) => dtype.is_integer() || dtype == DType::Bool,
        None => texts.iter().all(|text| text.parse::<i128>().is_ok()),
    };
    if wants_integers {
        let whole = |text: &str| split(text).filter(|(_, has_fraction)| !has_fraction);
        if let Some(signed) = all(texts, |text| i64::try_from(whole(text)?.0).ok()) {
            return Ok(Tensor::vector(signed));
        } else if let Some(unsigned) = all(texts, |text| u64::try_from(whole(text)?.0).ok()) {
            return Ok(Tensor::vector(unsigned));
        }
    }
    for (text, number) in texts.iter().zip(&mut floats) {
        let has_digits = text.contains(|c: char| c.is_ascii_digit());
        ensure!(number.is_finite() || !has_digits, "{text} is too large for any dtype");
        if wants_integers && has_digits {
            // The session will drop the fraction or refuse it, so both parts must reach it.
            let is_kept = split(text) == Some((*number as i128, number.fract() != 0.0));
            ensure!(is_kept, "{text} has too many digits to be read exactly");
        } else if wanted == Some(DType::F32) {
            // By way of f64 it would be rounded twice.
            *number = text.parse().ok().filter(|x: &f32| x.is_finite()).map_or(*number, f64::from);
        }
    }
    Ok(Tensor::vector(floats))
}

/// The exact whole part of a decimal number, and whether a fraction follows it.
fn split(text: &str) -> Option<(i128, bool)> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let unsigned = mantissa.trim_start_matches(['+', '-']);
    let (before, after) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let point = before.len().saturating_add_signed(exponent.parse::<i16>().ok()?.into());
    let digits =
        format!("{:0<point$}", [before, after].concat(), point = point.min(u16::MAX.into()));
    let (whole, fraction) = digits.split_at_checked(point)?;
    let whole: i128 = format!("0{whole}").parse().ok()?;
    let has_fraction = fraction.bytes().any(|digit| digit != b'0');
    Some((if mantissa.starts_with('-') { -whole } else { whole }, has_fraction))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_every_digit() {
        const ODD: i64 = 9_007_199_254_740_993;
        let cases = [
            ("987.2592010330129", DType::F64, Tensor::scalar(987.2592010330129)),
            ("[987.2592010330129]", DType::F64, Tensor::vector(vec![987.2592010330129])),
            ("+9007199254740993", DType::I64, Tensor::scalar(ODD)),
            ("[9007199254740993, 1.0]", DType::I64, Tensor::vector(vec![ODD, 1])),
            ("-9.007199254740993e15", DType::I64, Tensor::scalar(-ODD)),
            ("[18446744073709551615,1e3]", DType::U64, Tensor::vector(vec![u64::MAX, 1000])),
            ("[1.5,-25e-3]", DType::I32, Tensor::vector(vec![1.5, -0.025])),
            ("16777217.0000000001", DType::F32, Tensor::scalar(16_777_218.0)),
            ("-inf", DType::F32, Tensor::scalar(f64::NEG_INFINITY)),
            ("True", DType::Bool, Tensor::scalar(true)),
        ];
        for (text, dtype, expected) in cases {
            assert_eq!(parse(text, Some(dtype)).unwrap(), expected, "{text}");
        }
    }

    #[test]
    fn a_number_that_would_change_is_refused() {
        for text in ["[9007199254740993,1.5]", "0.99999999999999999", "-9223372036854775809"] {
            assert!(parse(text, Some(DType::I64)).is_err(), "{text}");
        }
        assert!(parse("1e999", Some(DType::F64)).is_err());
    }
}
