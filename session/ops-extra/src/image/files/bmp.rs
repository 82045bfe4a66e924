//! Windows bitmaps.

use ndtensor::{DType, Tensor};
use runtime::{Context, OpResult};
use zune_bmp::BmpDecoder;
use zune_bmp::zune_core::bytestream::ZCursor;
use zune_bmp::zune_core::options::DecoderOptions;

use super::Format::Bmp;
use super::channels::{luma, with_count};

/// A run of 255 pixels takes two bytes.
const MOST_PIXELS_IN_A_BYTE: usize = 128;
/// Places in the header.
const PIXELS_AT: usize = 10;
const HEIGHT_AT: usize = 22;
const BITS_AT: usize = 28;
const COMPRESSION_AT: usize = 30;

pub fn decode(cx: &mut Context, file: &[u8], channels: usize) -> OpResult<Tensor> {
    const LONGEST_SIDE: usize = 1 << 20;
    let options = DecoderOptions::default().set_strict_mode(true);
    let options = options.set_max_width(LONGEST_SIDE).set_max_height(LONGEST_SIDE);
    let mut decoder = BmpDecoder::new_with_options(ZCursor::new(file), options);
    let damaged = |why| Bmp.damaged(format_args!("{why:?}"));
    decoder.decode_headers().map_err(damaged)?;
    let (Some((width @ 1.., height @ 1..)), Some(own @ 1..=4)) =
        (decoder.dimensions(), decoder.colorspace().map(|space| space.num_components()))
    else {
        return Err(Bmp.damaged("it has no pixels"));
    };
    Bmp.check_density(file, width.saturating_mul(height), MOST_PIXELS_IN_A_BYTE)?;
    cx.reserve(DType::U8, &[height, width, own])?;
    let mut pixels = cx.zeros(DType::U8, &[height, width, own])?;
    decoder.decode_into(pixels.as_mut_slice()?).map_err(damaged)?;
    if own == 4 && file.get(BITS_AT) == Some(&32) {
        copy_fourth_bytes(file, pixels.as_mut_slice()?, 4 * width);
    }
    let channels = match (channels, file.get(BITS_AT)) {
        (0, Some(8)) => 1,
        (0, Some(32)) => 4,
        (0, _) => 3,
        _ => channels,
    };
    with_count(cx, pixels, channels, u8::MAX.into(), &luma)
}

/// The decoder takes the fourth byte of a plain pixel for padding, and TensorFlow takes it for alpha.
fn copy_fourth_bytes(file: &[u8], pixels: &mut [u8], row_len: usize) -> Option<()> {
    let number = |at: usize| Some(i32::from_le_bytes(*file.get(at..)?.first_chunk()?));
    (number(COMPRESSION_AT)? == 0).then_some(())?;
    let stored = file.get(usize::try_from(number(PIXELS_AT)?).ok()?..)?.chunks_exact(row_len);
    let mut rows: Vec<_> = pixels.chunks_exact_mut(row_len).collect();
    if number(HEIGHT_AT)? > 0 {
        rows.reverse();
    }
    for (row, stored) in rows.into_iter().zip(stored) {
        row.iter_mut().zip(stored).skip(3).step_by(4).for_each(|(alpha, byte)| *alpha = *byte);
    }
    Some(())
}
