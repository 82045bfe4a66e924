//! GIF files. As in TensorFlow, each frame is drawn over the one before, on a black canvas of the
//! largest frame's size.

use gif::{ColorOutput, DecodeOptions, Decoder};
use ndtensor::{DType, Tensor};
use runtime::{Context, OpResult, ensure};

use super::Format::Gif;
use super::Frames;

/// A code of 12 bits stands for at most 4096 pixels.
const MOST_PIXELS_IN_A_BYTE: usize = 2731;

pub fn decode(cx: &mut Context, file: &[u8], channels: usize, frames: Frames) -> OpResult<Tensor> {
    ensure!(matches!(channels, 0 | 3), "a GIF file has 3 channels, not {channels}");
    let (mut decoder, [mut count, mut height, mut width]) = (open(file, true)?, [0; 3]);
    while let Some(frame) = decoder.next_frame_info().map_err(|why| Gif.damaged(why))? {
        (height, width) = (height.max(frame.height.into()), width.max(frame.width.into()));
        count += 1;
    }
    if count * height * width == 0 {
        return Err(Gif.damaged("it has no pixels"));
    }
    ensure!(count == 1 || frames != Frames::Only, "this op takes one frame, and not {count}");
    Gif.check_density(file, height * width, MOST_PIXELS_IN_A_BYTE)?;
    let has_axis = matches!(frames, Frames::All | Frames::AllOfGif);
    let mut pixels = cx.zeros(DType::U8, &[count, height, width, 3][usize::from(!has_axis)..])?;
    cx.reserve(DType::U8, &[height, width])?;

    let (canvases, len) = (pixels.as_mut_slice::<u8>()?, height * width * 3);
    let (mut decoder, mut indices) = (open(file, false)?, Vec::new());
    for start in (0..canvases.len()).step_by(len) {
        cx.check_interrupt()?;
        canvases.copy_within(start.saturating_sub(len)..start, start);
        let Some(frame) = decoder.next_frame_info().map_err(|why| Gif.damaged(why))? else { break };
        let (top, left, transparent) = (frame.top.into(), frame.left.into(), frame.transparent);
        let row_len = usize::from(frame.width);
        indices.resize(decoder.buffer_size(), 0);
        decoder.read_into_buffer(&mut indices).map_err(|why| Gif.damaged(why))?;
        let (palette, _) = decoder.palette().map_err(|why| Gif.damaged(why))?.as_chunks::<3>();
        let rows = canvases[start..start + len].chunks_exact_mut(width * 3).skip(top);
        for (row, indices) in rows.zip(indices.chunks_exact(row_len.max(1))) {
            for (pixel, &index) in row.as_chunks_mut().0.iter_mut().skip(left).zip(indices) {
                match palette.get(usize::from(index)) {
                    _ if Some(index) == transparent => {}
                    Some(color) => *pixel = *color,
                    None => return Err(Gif.damaged(format_args!("it has no colour {index}"))),
                }
            }
        }
    }
    Ok(pixels)
}

fn open(file: &[u8], skips_pixels: bool) -> OpResult<Decoder<&[u8]>> {
    let mut options = DecodeOptions::new();
    options.set_color_output(ColorOutput::Indexed);
    options.skip_frame_decoding(skips_pixels);
    options.read_info(file).map_err(|why| Gif.damaged(why))
}
