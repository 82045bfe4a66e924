//! Casts between tensors of any two numeric dtypes.
//!
//! The pairs that models use most have a loop of their own. The rest go, a block at a time,
//! through a type wide enough to hold the source exactly, which takes a few dozen loops in place
//! of 225.

mod halves;
mod scalar;

use self::scalar::Number;
use crate::{Complex32, Complex64, DType, Error, Result, Tensor, bf16, dispatch, f16};

const BLOCK_LEN: usize = 128;

/// Runs `$body` for any dtype but strings.
macro_rules! with_number {
    ($dtype:expr, $T:ident => $body:expr) => {
        dispatch!($dtype, $T in [
            bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64, Complex32, Complex64,
        ] => $body, _ => {})
    };
}

impl Tensor {
    /// Converts the elements to `dtype`, as NumPy does on x86-64, on every platform:
    ///
    /// | from | to | rule |
    /// |---|---|---|
    /// | integer | integer | wraps around |
    /// | float | integer | drops the fraction, then wraps around; see below |
    /// | any | float | rounds once, to nearest with ties to even; overflows to infinity |
    /// | any | `bool` | true unless zero, so NaN is true |
    /// | `bool` | any | 0 or 1 |
    /// | complex | real | drops the imaginary part |
    ///
    /// A float becomes an `int32` first, or an `int64` for the targets that need one (`uint32` and
    /// the 64-bit types). NaN, and values that fit neither that nor the target, give its minimum.
    ///
    /// Fails between strings and numbers. A cast to the tensor's own dtype shares its data.
    ///
    /// ```
    /// # use ndtensor::{DType, Tensor};
    /// let levels = Tensor::vector(vec![-1.9f32, 2.9, 300.0]).cast(DType::U8)?;
    /// assert_eq!(levels.as_slice::<u8>()?, [255, 2, 44]);
    /// # Ok::<(), ndtensor::Error>(())
    /// ```
    pub fn cast(&self, dtype: DType) -> Result<Tensor> {
        if dtype == self.dtype() {
            return Ok(self.clone());
        }
        let mut target = Tensor::zeros(dtype, self.shape())?.on_cpu(self.device().id());
        self.cast_into(&mut target)?;
        Ok(target)
    }

    /// As [`cast`](Self::cast), into a tensor that keeps its dtype and shape. Fails unless it has
    /// as many elements as this one.
    ///
    /// ```
    /// # use ndtensor::{DType, Tensor};
    /// let mut row = Tensor::zeros(DType::F32, &[1, 2])?;
    /// Tensor::from([3u8, 4]).cast_into(&mut row)?;
    /// assert_eq!(row, [[3.0f32, 4.0]].into());
    /// # Ok::<(), ndtensor::Error>(())
    /// ```
    pub fn cast_into(&self, target: &mut Tensor) -> Result<()> {
        use DType::*;
        crate::shape::check_len(target.dtype(), target.shape(), self.len())?;
        match (self.dtype(), target.dtype()) {
            (from, to) if from == to => {
                dispatch!(to, T => target.as_mut_slice::<T>()?.clone_from_slice(self.as_slice()?))
            }
            (from @ String, to) | (from, to @ String) => return Err(Error::Cast { from, to }),
            (F32, F16) => halves::from_f32(self.as_slice()?, target.as_mut_slice()?),
            (F16, F32) => halves::to_f32(self.as_slice()?, target.as_mut_slice()?),
            (F32, BF16) => map(self, target, bf16::from_f32)?,
            (BF16, F32) => {
                map(self, target, |x: bf16| f32::from_bits(u32::from(x.to_bits()) << 16))?
            }
            (F32, F64) => map(self, target, |x: f32| f64::from(x))?,
            (F64, F32) => map(self, target, |x: f64| x as f32)?,
            (F32, I32) => map(self, target, scalar::truncate_f32)?,
            (F32, U8) => map(self, target, |x: f32| scalar::truncate_f32(x) as u8)?,
            (F32, Bool) => map(self, target, |x: f32| x != 0.0)?,
            (I32, F32) => map(self, target, |x: i32| x as f32)?,
            (I64, F32) => map(self, target, |x: i64| x as f32)?,
            (U8, F32) => map(self, target, |x: u8| f32::from(x))?,
            (I8, F32) => map(self, target, |x: i8| f32::from(x))?,
            (I16, F32) => map(self, target, |x: i16| f32::from(x))?,
            (Bool, F32) => map(self, target, |x: bool| f32::from(x))?,
            (I32, I64) => map(self, target, |x: i32| i64::from(x))?,
            (I64, I32) => map(self, target, |x: i64| x as i32)?,
            (U8, I32) => map(self, target, |x: u8| i32::from(x))?,
            (Bool, I32) => map(self, target, |x: bool| i32::from(x))?,
            (Bool, I64) => map(self, target, |x: bool| i64::from(x))?,
            (from, _) => with_number!(from, S => widen::<S>(self, target)?),
        }
        Ok(())
    }
}

fn map<S: Number, T: Number>(
    source: &Tensor,
    target: &mut Tensor,
    convert: impl Fn(S) -> T,
) -> Result<()> {
    map_slice(source.as_slice()?, target.as_mut_slice()?, convert);
    Ok(())
}

fn map_slice<S: Copy, T>(source: &[S], target: &mut [T], convert: impl Fn(S) -> T) {
    for (slot, &value) in target.iter_mut().zip(source) {
        *slot = convert(value);
    }
}

fn widen<S: Number>(source: &Tensor, target: &mut Tensor) -> Result<()> {
    let mut block = [S::Wide::default(); BLOCK_LEN];
    for (index, values) in source.as_slice::<S>()?.chunks(BLOCK_LEN).enumerate() {
        map_slice(values, &mut block, S::widen);
        narrow(&block[..values.len()], target, index * BLOCK_LEN)?;
    }
    Ok(())
}

#[inline(never)]
fn narrow<W: Wide>(block: &[W], target: &mut Tensor, offset: usize) -> Result<()> {
    with_number!(
        target.dtype(),
        T => map_slice(block, &mut target.as_mut_slice::<T>()?[offset..], W::narrow)
    );
    Ok(())
}

/// One of the four types that between them hold every number exactly.
trait Wide: Copy + Default {
    fn narrow<T: Number>(self) -> T;
}

impl Wide for i64 {
    fn narrow<T: Number>(self) -> T {
        T::from_signed(self)
    }
}

impl Wide for u64 {
    fn narrow<T: Number>(self) -> T {
        T::from_unsigned(self)
    }
}

impl Wide for f64 {
    fn narrow<T: Number>(self) -> T {
        T::from_real(self)
    }
}

impl Wide for Complex64 {
    fn narrow<T: Number>(self) -> T {
        T::from_complex(self)
    }
}
