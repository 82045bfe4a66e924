//! Changes how many channels the pixels of `[height, width, channels]` have, and how many bits.

use ndtensor::{DType, Tensor};
use runtime::{Context, Fault, OpResult, dispatch};

/// The brightness of red, green and blue, by ITU-R BT.601.
pub fn luma([red, green, blue]: [u32; 3]) -> u32 {
    (19_595 * red + 38_470 * green + 7471 * blue + (1 << 15)) >> 16
}

/// One or two channels are grey, and an even number ends in alpha. If that is new, it is `opaque`.
pub fn with_count(
    cx: &mut Context,
    pixels: Tensor,
    count: usize,
    opaque: u16,
    gray: &dyn Fn([u32; 3]) -> u32,
) -> OpResult<Tensor> {
    let [height, width, own] = crate::image::sizes_of(&pixels, "the image")?;
    if own == count {
        return Ok(pixels);
    }
    let mut result = cx.alloc(pixels.dtype(), &[height, width, count])?;
    dispatch!(pixels.dtype(), [U8: u8, U16: u16], T => {
        let targets = result.as_mut_slice::<T>()?.chunks_exact_mut(count);
        for (to, from) in targets.zip(pixels.as_slice::<T>()?.chunks_exact(own)) {
            let color = if own < 3 { [from[0]; 3] } else { [from[0], from[1], from[2]] };
            match (count, own) {
                (3.., _) => to[..3].copy_from_slice(&color),
                (_, 3..) => to[0] = gray(color.map(u32::from)) as _,
                _ => to[0] = from[0],
            }
            if count.is_multiple_of(2) {
                to[count - 1] = if own.is_multiple_of(2) { from[own - 1] } else { opaque as _ };
            }
        }
    });
    cx.recycle(pixels);
    Ok(result)
}

/// Floats go from 0 to 1. TensorFlow widens a PNG's byte by repeating it, and any other by a shift.
pub fn with_depth(
    cx: &mut Context,
    pixels: Tensor,
    dtype: DType,
    repeats: bool,
) -> OpResult<Tensor> {
    let shape = pixels.shape();
    match (pixels.dtype(), dtype) {
        (from, to) if from == to => Ok(pixels),
        (DType::U16, DType::U8) => {
            cx.collect(shape, pixels.as_slice::<u16>()?.iter().map(|x| (x >> 8) as u8))
        }
        (DType::U16, DType::F32) => {
            let values = pixels.as_slice::<u16>()?.iter();
            cx.collect(shape, values.map(|&x| f32::from(x) * (1.0 / 65_535.0)))
        }
        (DType::U8, DType::U16) => {
            let factor = 256 + u16::from(repeats);
            cx.collect(shape, pixels.as_slice::<u8>()?.iter().map(|&x| u16::from(x) * factor))
        }
        (DType::U8, DType::F32) => {
            let (factor, most) = if repeats { (257.0, 65_535.0) } else { (1.0, 255.0) };
            let values = pixels.as_slice::<u8>()?.iter();
            cx.collect(shape, values.map(|&x| f32::from(x) * factor * (1.0 / most)))
        }
        _ => Err(Fault::dtype(dtype)),
    }
}
