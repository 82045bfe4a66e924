//! Numbers of 8 bits and fewer that have no dtype, and so are held in bytes.

use ndtensor::{DType, Tensor};
use runtime::{Args, Context, Dims, Op, OpResult, Outputs, bail, ensure};
use tensorill_kernels::Narrow;

/// Gives each field along the last axis an element of its own: a u8, an i8 or an f32.
#[derive(Clone, Copy, Debug)]
pub struct Unpack {
    pub number: Narrow,
    /// The fields of a row, if it may end in padding.
    pub len: Option<usize>,
}

impl Unpack {
    /// The result's dtype.
    pub fn dtype(&self) -> DType {
        match self.number {
            Narrow::Unsigned(_) => DType::U8,
            Narrow::Signed(_) | Narrow::Centered(_) => DType::I8,
            Narrow::Float(_) | Narrow::BF16 => DType::F32,
        }
    }

    /// The result's shape.
    pub fn shape(&self, bytes: &[usize]) -> OpResult<Dims> {
        let mut shape = Dims::from_slice(bytes);
        let Some(last) = shape.last_mut() else { bail!("packed numbers need an axis") };
        let room = last.saturating_mul(8 / self.number.bits() as usize);
        *last = self.len.unwrap_or(room);
        ensure!(*last <= room, "rows of {room} packed numbers are too short for {last}");
        Ok(shape)
    }
}

impl Op for Unpack {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let packed = args.tensor(0)?;
        // Zero points may be given as floats instead.
        if packed.dtype().is_float() {
            return Ok(args.take(0)?.into());
        }
        let (shape, bytes) = (self.shape(packed.shape())?, packed.as_slice::<u8>()?);
        let (last, number) = (shape.len() - 1, self.number);
        let rows = bytes.chunks(packed.shape()[last].max(1));
        let numbers = rows.flat_map(|row| (0..shape[last]).map(move |at| number.read(row, at)));
        let result = match self.dtype() {
            DType::U8 => cx.collect(&shape, numbers.map(|x| x as u8)),
            DType::I8 => cx.collect(&shape, numbers.map(|x| x as i8)),
            _ => cx.collect(&shape, numbers),
        };
        Ok(result?.into())
    }

    fn waits_for_fusion(&self, _: &Tensor) -> bool {
        true
    }
}

/// The same numbers as fields, if a dtype is narrower than f32 and has a product of its own.
pub fn as_narrow(dtype: DType) -> Option<Narrow> {
    Some(match dtype {
        DType::U8 => Narrow::Unsigned(8),
        DType::I8 => Narrow::Signed(8),
        DType::F16 => Narrow::F16,
        DType::BF16 => Narrow::BF16,
        _ => return None,
    })
}
