//! Collects cells as the elements of a tensor.

use std::ops::Range;

use ndtensor::{ByteString, DType, Tensor};

use crate::numbers::Notation;
use crate::{Field, Result};

pub struct Cells {
    dtype: DType,
    values: Values,
}

enum Values {
    Texts(Vec<ByteString>),
    /// Those of u64 are held as their bits.
    Integers {
        values: Vec<i64>,
        range: Range<i128>,
    },
    Floats {
        values: Vec<f64>,
        missing: f64,
        largest: f64,
    },
}

impl Cells {
    pub fn texts() -> Self {
        Self { dtype: DType::String, values: Values::Texts(Vec::new()) }
    }

    pub fn new(&Field { dtype, missing, .. }: &Field) -> Self {
        let integers = |range| Values::Integers { values: Vec::new(), range };
        let floats = |largest| Values::Floats { values: Vec::new(), missing, largest };
        let bits = 8 * dtype.size();
        let values = match dtype {
            DType::String => return Self::texts(),
            DType::Bool => integers(0..2),
            _ if dtype.is_integer() && dtype.is_signed() => {
                integers(-(1 << (bits - 1))..1 << (bits - 1))
            }
            _ if dtype.is_integer() => integers(0..1 << bits),
            DType::F16 => floats(ndtensor::f16::MAX.into()),
            DType::F64 | DType::C128 => floats(f64::MAX),
            // The shortest digits of the largest f32 are a little above it.
            _ => floats(3.402_823_5e38),
        };
        Self { dtype, values }
    }

    /// Fails with what is wrong with the cell.
    #[inline]
    pub fn push(&mut self, cell: &[u8], notation: Notation) -> Result<(), String> {
        let text = str::from_utf8(cell).map_err(|_| "is not UTF-8: save the file as that")?;
        let too_large = || format!("is out of range for {}", self.dtype);
        match &mut self.values {
            Values::Texts(texts) => texts.push(cell.into()),
            Values::Integers { values, range } => {
                let value = Some(notation.integer(text)?).filter(|value| range.contains(value));
                values.push(value.ok_or_else(too_large)? as i64);
            }
            Values::Floats { values, missing, largest } => {
                let value = notation.float(text)?.unwrap_or(*missing);
                if value.abs() > *largest && cell.iter().any(u8::is_ascii_digit) {
                    return Err(too_large());
                }
                values.push(value);
            }
        }
        Ok(())
    }

    pub fn into_tensor(self, shape: &[usize]) -> Result<Tensor> {
        let wide = match self.values {
            Values::Texts(texts) => Tensor::from_vec(shape, texts),
            Values::Integers { values, .. } => Tensor::from_vec(shape, values),
            Values::Floats { values, .. } => Tensor::from_vec(shape, values),
        };
        Ok(wide?.cast(self.dtype)?)
    }
}
