//! Equality and closeness of tensors. Neither looks at the device's id.

use crate::{Complex32, Complex64, DType, Element, Tensor, bf16, dispatch, f16};

/// Equal dtypes, shapes and elements. As for `f32`, NaN equals nothing, and neither does a tensor
/// whose file can no longer be read.
impl PartialEq for Tensor {
    fn eq(&self, other: &Self) -> bool {
        self.dtype() == other.dtype()
            && self.shape() == other.shape()
            && dispatch!(self.dtype(), T => {
                matches!((self.as_slice::<T>(), other.as_slice::<T>()), (Ok(a), Ok(b)) if a == b)
            })
    }
}

impl Tensor {
    /// Whether dtype and shape are `expected`'s, and each element is within
    /// `atol + rtol * |expected|` of its counterpart.
    ///
    /// NaN is close to NaN, and an infinity to itself alone. Integers, `bool`s and strings have to
    /// be equal.
    ///
    /// ```
    /// # use ndtensor::Tensor;
    /// let expected = Tensor::vector(vec![100.0f32, f32::NAN]);
    /// let computed = Tensor::vector(vec![100.001f32, f32::NAN]);
    /// assert!(computed.is_close(&expected, 1e-4, 0.0));
    /// assert!(!computed.is_close(&expected, 1e-6, 0.0));
    /// ```
    pub fn is_close(&self, expected: &Tensor, rtol: f64, atol: f64) -> bool {
        let close = |found: Complex64, wanted: Complex64| {
            if found.is_finite() && wanted.is_finite() {
                (found - wanted).norm() <= atol + rtol * wanted.norm()
            } else {
                found == wanted || (found.is_nan() && wanted.is_nan())
            }
        };
        let widen = |z: Complex32| Complex64::new(z.re.into(), z.im.into());
        match self.dtype() {
            DType::F16 => all_pairs(self, expected, |x: f16| x.to_f64().into(), close),
            DType::BF16 => all_pairs(self, expected, |x: bf16| x.to_f64().into(), close),
            DType::F32 => all_pairs(self, expected, |x: f32| f64::from(x).into(), close),
            DType::F64 => all_pairs(self, expected, |x: f64| x.into(), close),
            DType::C64 => all_pairs(self, expected, widen, close),
            DType::C128 => all_pairs(self, expected, |z| z, close),
            _ => self == expected,
        }
    }
}

fn all_pairs<T: Element + Copy>(
    left: &Tensor,
    right: &Tensor,
    widen: impl Fn(T) -> Complex64,
    holds: impl Fn(Complex64, Complex64) -> bool,
) -> bool {
    let (Ok(lefts), Ok(rights)) = (left.as_slice::<T>(), right.as_slice::<T>()) else {
        return false;
    };
    left.shape() == right.shape()
        && lefts.iter().zip(rights).all(|(&a, &b)| holds(widen(a), widen(b)))
}
