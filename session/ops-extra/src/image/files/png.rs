//! PNG files.

use std::io::Cursor;

use ndtensor::{ByteString, DType, Tensor};
use png::{BitDepth, ColorType, Decoder, DeflateCompression, Encoder, Info, Transformations};
use runtime::{Args, Context, Fault, Op, OpResult, Outputs, bail, ensure};

use super::Format::Png;
use super::channels::with_count;

/// Deflate shrinks 1032 bytes to one at best, and a byte holds at most 8 pixels.
const MOST_PIXELS_IN_A_BYTE: usize = 8 * 1032;

/// It gives u16 for a file of 16 bits, and else u8. As in TensorFlow, a new alpha is the highest
/// value of the file's own depth.
pub fn decode(cx: &mut Context, file: &[u8], channels: usize) -> OpResult<Tensor> {
    let damaged = |why| Png.damaged(why);
    let mut decoder = Decoder::new(Cursor::new(file));
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let header = decoder.read_header_info().map_err(damaged)?;
    let (height, width) = (header.height as usize, header.width as usize);
    let (kind, bits) = (header.color_type, header.bit_depth as usize);
    Png.check_density(file, height.saturating_mul(width), MOST_PIXELS_IN_A_BYTE)?;
    decoder.set_transformations(Transformations::EXPAND);
    let mut reader = decoder.read_info().map_err(damaged)?;
    let own = reader.output_color_type().0.samples();
    let mut pixels =
        cx.zeros(if bits == 16 { DType::U16 } else { DType::U8 }, &[height, width, own])?;
    reader.next_frame(pixels.as_bytes_mut()?).map_err(damaged)?;
    if bits == 16 {
        pixels.as_mut_slice::<u16>()?.iter_mut().for_each(|x| *x = u16::from_be(*x));
    }
    let channels = match (channels, kind) {
        (0, ColorType::Indexed) => own,
        (0, _) => kind.samples(),
        _ => channels,
    };
    let gray = graying(reader.info(), channels < 3 && own >= 3);
    with_count(cx, pixels, channels, u16::MAX >> (16 - bits), &gray)
}

/// As libpng does it: in linear light, if the file says what that is.
fn graying(info: &Info, is_needed: bool) -> impl Fn([u32; 3]) -> u32 + use<> {
    const HALF: u32 = 1 << 14;
    let is_wide = info.bit_depth == BitDepth::Sixteen;
    let most = if is_wide { u32::from(u16::MAX) } else { u8::MAX.into() };
    let table = |power: f64| -> Vec<u32> {
        let raised = |x| (f64::from(x) / f64::from(most)).powf(power) * f64::from(most);
        (0..=most).map(|x| raised(x).round() as u32).collect()
    };
    let gamma = info.gamma().map(|gamma| f64::from(gamma.into_value()));
    let gamma = gamma.filter(|&gamma| is_needed && gamma > 0.0 && (gamma - 1.0).abs() > 0.05);
    let tables = gamma.map(|gamma| (table(1.0 / gamma), table(gamma)));
    move |color| {
        let mix = |[r, g, b]: [u32; 3], bias| (9797 * r + 19_234 * g + 3737 * b + bias) >> 15;
        match &tables {
            _ if color == [color[0]; 3] => color[0],
            Some((to_light, back)) => back[mix(color.map(|x| to_light[x as usize]), HALF) as usize],
            None => mix(color, if is_wide { HALF } else { 0 }),
        }
    }
}

/// A string for each `[height, width, channels]` of u8 or u16.
#[derive(Debug)]
pub struct EncodePng {
    /// zlib's, from 0 to 9.
    pub level: u8,
}

impl Op for EncodePng {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        use ColorType::{Grayscale, GrayscaleAlpha, Rgb, Rgba};
        let images = args.tensor(0)?;
        let [batch @ .., height @ (1..), width @ (1..), channels @ 1..=4] = images.shape() else {
            bail!("an image has a height, a width and from 1 to 4 channels");
        };
        ensure!(*height.max(width) <= i32::MAX as usize, "the image is too large for a PNG file");
        cx.reserve(images.dtype(), images.shape())?;
        let mut images = images.clone();
        let depth = match images.dtype() {
            DType::U8 => BitDepth::Eight,
            DType::U16 => {
                images.as_mut_slice::<u16>()?.iter_mut().for_each(|x| *x = x.to_be());
                BitDepth::Sixteen
            }
            other => return Err(Fault::dtype(other)),
        };
        let mut files = Vec::new();
        for image in
            images.as_bytes()?.chunks_exact(height * width * channels * images.dtype().size())
        {
            cx.check_interrupt()?;
            let mut file = Vec::new();
            let mut encoder = Encoder::new(&mut file, *width as u32, *height as u32);
            encoder.set_color([Grayscale, GrayscaleAlpha, Rgb, Rgba][channels - 1]);
            encoder.set_depth(depth);
            encoder.set_deflate_compression(match self.level {
                0 => DeflateCompression::NoCompression,
                level => DeflateCompression::Level(level),
            });
            let mut writer = encoder.write_header().map_err(Fault::new)?;
            writer.write_image_data(image).and_then(|()| writer.finish()).map_err(Fault::new)?;
            cx.reserve(DType::U8, &[file.len()])?;
            files.push(ByteString::from(file));
        }
        Ok(Tensor::from_vec(batch, files)?.into())
    }
}
