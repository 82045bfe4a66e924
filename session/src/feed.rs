//! Checks a fed tensor against what the graph declares, and casts it.

use graphpass::{Dim, Fact};
use ndtensor::{DType, Tensor};

use crate::{Error, Result};

pub(crate) struct Feed {
    pub(crate) name: String,
    pub(crate) fact: Fact,
    pub(crate) may_cast: bool,
}

impl Feed {
    /// The tensor as the graph wants it. The optimiser relies on what is checked here.
    pub(crate) fn admit(&self, tensor: &Tensor) -> Result<Tensor> {
        if self.fact.shape().is_some_and(|declared| !fits(tensor.shape(), declared)) {
            let (shape, fact) = (tensor.shape(), &self.fact);
            return Err(self.refuse(format!("has the shape {shape:?}, but must be {fact}")));
        }
        match self.fact.dtype() {
            Some(dtype) if dtype != tensor.dtype() => self.cast(tensor, dtype),
            _ => Ok(tensor.clone()),
        }
    }

    #[cold]
    fn cast(&self, tensor: &Tensor, to: DType) -> Result<Tensor> {
        let from = tensor.dtype();
        let loses_meaning =
            [from, to].contains(&DType::String) || from.is_complex() && !to.is_complex();
        if tensor.is_empty() && self.may_cast {
            // NumPy calls an empty list float64, whatever it was meant to hold.
            return Tensor::zeros(to, tensor.shape())
                .map_err(|error| self.refuse(error.to_string()));
        }
        if loses_meaning || !self.may_cast {
            return Err(self.refuse(format!("is {from}, but must be {to}")));
        }
        match first_misfit(tensor, to) {
            Ok(Some(value)) => Err(self.refuse(format!("holds {value}, which {to} cannot"))),
            checked => checked
                .and_then(|_| tensor.cast(to))
                .map_err(|error| self.refuse(error.to_string())),
        }
    }

    fn refuse(&self, reason: String) -> Error {
        Error::Feed { name: self.name.clone(), reason }
    }
}

fn fits(shape: &[usize], declared: &[Dim]) -> bool {
    let allows = |dim: &Dim, size: usize| dim.known().is_none_or(|known| known == size as i64);
    shape.len() == declared.len()
        && declared.iter().zip(shape).all(|(dim, &size)| allows(dim, size))
}

/// The first element that an integer dtype cannot hold, even with its fraction dropped.
fn first_misfit(tensor: &Tensor, to: DType) -> ndtensor::Result<Option<String>> {
    if !to.is_integer() {
        return Ok(None);
    }
    let bits = 8 * to.size();
    let range: std::ops::Range<i128> =
        if to.is_signed() { -(1 << (bits - 1))..1 << (bits - 1) } else { 0..1 << bits };
    Ok(if tensor.dtype().is_float() {
        let misfits = |x: &f64| x.is_nan() || !range.contains(&(*x as i128));
        tensor.cast(DType::F64)?.to_vec()?.into_iter().find(misfits).map(|x| x.to_string())
    } else if tensor.dtype().is_signed() {
        let misfits = |x: &i64| !range.contains(&i128::from(*x));
        tensor.cast(DType::I64)?.to_vec()?.into_iter().find(misfits).map(|x| x.to_string())
    } else {
        let misfits = |x: &u64| !range.contains(&i128::from(*x));
        tensor.cast(DType::U64)?.to_vec()?.into_iter().find(misfits).map(|x| x.to_string())
    })
}
