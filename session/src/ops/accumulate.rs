//! Sums of products, for the dtypes that have no vector kernels.

use ndtensor::{Complex32, Complex64, Element};

pub(crate) trait Accumulate: Element + Copy {
    /// `self + a * b`. Integers wrap.
    fn add_product(self, a: Self, b: Self) -> Self;
}

macro_rules! accumulate {
    ($($element:ty),+: |$sum:ident, $a:ident, $b:ident| $formula:expr) => {$(
        impl Accumulate for $element {
            #[inline]
            fn add_product(self, $a: Self, $b: Self) -> Self {
                let $sum = self;
                $formula
            }
        }
    )+};
}

accumulate!(f32, f64, Complex32, Complex64: |sum, a, b| sum + a * b);
accumulate!(i8, i16, i32, i64, u8, u16, u32, u64: |sum, a, b| sum.wrapping_add(a.wrapping_mul(b)));

/// `sums += factor * values`.
#[inline]
pub(crate) fn add_scaled<T: Accumulate>(sums: &mut [T], factor: T, values: &[T]) {
    for (sum, &value) in sums.iter_mut().zip(values) {
        *sum = sum.add_product(factor, value);
    }
}
