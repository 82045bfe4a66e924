//! One element as a text format gives it, and the tensor that many of them make.

use std::fmt;

use crate::{ByteString, Complex64, DType, Element, Tensor, dispatch};

pub(super) const NON_FINITE: [(&str, f64); 3] =
    [("NaN", f64::NAN), ("Infinity", f64::INFINITY), ("-Infinity", f64::NEG_INFINITY)];

pub(super) enum Value {
    Bool(bool),
    Signed(i64),
    /// Above `i64::MAX`.
    Unsigned(u64),
    Float(f64),
    Complex(Complex64),
    Text(ByteString),
}

impl Value {
    fn integer(&self) -> Option<i128> {
        match *self {
            Self::Signed(value) => Some(value.into()),
            Self::Unsigned(value) => Some(value.into()),
            // Past this, a float may be what is left of another integer.
            Self::Float(value) if value.abs() < 2f64.powi(53) && value.fract() == 0.0 => {
                Some(value as i128)
            }
            _ => None,
        }
    }

    pub(super) fn real(&self) -> Option<f64> {
        match self {
            Self::Float(value) => Some(*value),
            Self::Text(text) => {
                NON_FINITE.iter().find(|(name, _)| name.as_bytes() == &**text).map(|known| known.1)
            }
            _ => self.integer().map(|value| value as f64),
        }
    }

    fn complex(&self) -> Option<Complex64> {
        if let Self::Complex(value) = self { Some(*value) } else { self.real().map(Into::into) }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Signed(value) => value.fmt(f),
            Self::Unsigned(value) => value.fmt(f),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Complex(value) => value.fmt(f),
            Self::Text(text) => write!(f, "{text:?}"),
        }
    }
}

/// The dtype that the values suggest. One that is of another kind is then refused by name.
pub(super) fn infer(values: &[Value]) -> DType {
    let any = |test: fn(&Value) -> bool| values.iter().any(test);
    match values.first() {
        None => DType::F64,
        Some(Value::Bool(_)) => DType::Bool,
        Some(_) if values.iter().all(|value| matches!(value, Value::Text(_))) => DType::String,
        _ if any(|value| matches!(value, Value::Complex(_))) => DType::C128,
        _ if any(|value| matches!(value, Value::Float(_) | Value::Text(_))) => DType::F64,
        _ if any(|value| matches!(value, Value::Unsigned(_))) => DType::U64,
        _ => DType::I64,
    }
}

/// A vector of the values, or which of them the dtype cannot hold.
pub(super) fn to_vector(values: &[Value], dtype: DType) -> Result<Tensor, String> {
    let refusal = |value: &Value| format!("{dtype} cannot hold {value}");
    let wide = match dtype {
        DType::Bool => each(values, |value| match value {
            Value::Bool(flag) => Some(*flag),
            _ => None,
        }),
        DType::String => each(values, |value| match value {
            Value::Text(text) => Some(text.clone()),
            _ => None,
        }),
        _ if dtype.is_complex() => each(values, Value::complex),
        _ => dispatch!(dtype,
            T in integer => each(values, |value| T::try_from(value.integer()?).ok()),
            _ => each(values, Value::real),
        ),
    };
    let wide = wide.map_err(refusal)?;
    if wide.dtype() == dtype {
        return Ok(wide);
    }
    let narrow = wide.cast(dtype).map_err(|error| error.to_string())?;
    match first_overflow(&wide, &narrow).map_err(|error| error.to_string())? {
        Some(at) => Err(refusal(&values[at])),
        None => Ok(narrow),
    }
}

fn each<T: Element>(values: &[Value], convert: fn(&Value) -> Option<T>) -> Result<Tensor, &Value> {
    values.iter().map(|value| convert(value).ok_or(value)).collect()
}

fn first_overflow(wide: &Tensor, narrow: &Tensor) -> crate::Result<Option<usize>> {
    let (before, after) = (wide.cast(DType::C128)?, narrow.cast(DType::C128)?);
    let mut pairs = before.as_slice::<Complex64>()?.iter().zip(after.as_slice::<Complex64>()?);
    let overflows = |before: f64, after: f64| before.is_finite() && !after.is_finite();
    Ok(pairs.position(|(a, b)| overflows(a.re, b.re) || overflows(a.im, b.im)))
}
