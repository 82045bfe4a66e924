//! Integers of fewer than 8 bits, several to a byte.

use ndtensor::DType;
use runtime::{Args, Context, Dims, Op, OpResult, Outputs, bail, ensure};

/// Gives each field of `bits` bits a byte of its own, the lowest first, along the last axis.
/// Floats are never packed, and pass as they are.
#[derive(Debug)]
pub struct UnpackBits {
    pub bits: usize,
    /// Whether the fields count from the middle of their range, so that the result is i8 and not u8.
    pub centers: bool,
}

impl Op for UnpackBits {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (packed, bits) = (args.tensor(0)?, self.bits);
        if packed.dtype().is_float() {
            return Ok(packed.clone().into());
        }
        ensure!([2, 4, 8].contains(&bits), "integers of {bits} bits are not supported");
        let mut shape = Dims::from_slice(packed.shape());
        let Some(last) = shape.last_mut() else { bail!("packed integers need an axis") };
        *last = last.saturating_mul(8 / bits);
        let (dtype, zero) =
            if self.centers { (DType::I8, 1 << (bits - 1)) } else { (DType::U8, 0) };
        let mut result = cx.alloc(dtype, &shape)?;
        let groups = result.as_bits_mut::<u8>()?.chunks_exact_mut(8 / bits);
        for (fields, byte) in groups.zip(packed.as_slice::<u8>()?) {
            for (index, field) in fields.iter_mut().enumerate() {
                *field = ((byte >> (index * bits)) & (u8::MAX >> (8 - bits))).wrapping_sub(zero);
            }
        }
        Ok(result.into())
    }
}
