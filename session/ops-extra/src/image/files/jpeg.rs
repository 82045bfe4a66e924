//! JPEG files. The standard leaves rounding open, so the codec is one that rounds as libjpeg-turbo
//! does, on whose pixels models are trained.

use libjpeg_turbo_rs::{
    DctMethod, DecodeLimits, Decoder, Encoder, PixelFormat, ScalingFactor, Subsampling,
};
use ndtensor::{ByteString, DType, Tensor};
use runtime::{Args, Context, Fault, Op, OpResult, Outputs, bail, ensure};

use super::Format::Jpeg;
use super::one_file;
use crate::image::sizes_of;

/// A block of 64 pixels takes at least a bit.
const MOST_PIXELS_IN_A_BYTE: usize = 512;
/// Each scan is a pass over the whole image. Encoders write about ten.
const MAX_SCANS: usize = 256;

#[derive(Clone, Copy, Debug)]
pub struct JpegSettings {
    /// By how much each side shrinks: 1, 2, 4 or 8.
    pub shrink: u32,
    pub has_fast_transform: bool,
    /// Whether colours that are stored for several pixels are interpolated, and not repeated.
    pub interpolates: bool,
    /// Whether a file that is cut short gives what it has.
    pub recovers: bool,
}

impl JpegSettings {
    pub const ACCURATE: Self =
        Self { shrink: 1, has_fast_transform: false, interpolates: true, recovers: false };
}

fn open(file: &[u8]) -> OpResult<Decoder<'_>> {
    let limits = DecodeLimits { max_scans: MAX_SCANS, ..DecodeLimits::default() };
    Decoder::new_with_limits(file, limits).map_err(|why| Jpeg.damaged(why))
}

pub fn decode(
    cx: &mut Context,
    file: &[u8],
    channels: usize,
    settings: JpegSettings,
    window: Option<&[usize]>,
) -> OpResult<Tensor> {
    let mut decoder = open(file)?;
    let header = decoder.header();
    let (own, pixels) = (header.components.len(), header.width() * header.height());
    ensure!(header.precision == 8, "JPEG files of {} bits are not supported", header.precision);
    Jpeg.check_density(file, pixels, MOST_PIXELS_IN_A_BYTE)?;
    // The decoder holds each channel's plane, and a progressive file's coefficients.
    cx.reserve(if header.is_progressive { DType::I16 } else { DType::U8 }, &[pixels, own])?;
    let (format, channels) = match (channels, own) {
        (0 | 3, 4) => (PixelFormat::Cmyk, 4),
        (0, 1) | (1, _) => (PixelFormat::Grayscale, 1),
        (0 | 3, _) => (PixelFormat::Rgb, 3),
        _ => bail!("a JPEG file has 1 or 3 channels, not {channels}"),
    };
    decoder.set_output_format(format);
    decoder.set_scale(ScalingFactor::try_new(1, settings.shrink).map_err(Fault::new)?);
    decoder.set_dct_method(if settings.has_fast_transform {
        DctMethod::IsFast
    } else {
        DctMethod::IsLow
    });
    decoder.set_fast_upsample(!settings.interpolates);
    decoder.set_lenient(settings.recovers);
    let sizes = [decoder.output_height(), decoder.output_width()];
    let [height, width] = match window {
        None => sizes,
        Some(&[top, left, height @ (1..), width @ (1..)])
            if top + height <= sizes[0] && left + width <= sizes[1] =>
        {
            decoder.set_crop_region(left, top, width, height);
            [height, width]
        }
        Some(window) => bail!("the window {window:?} is no part of an image of {sizes:?}"),
    };
    let damaged = |why| Jpeg.damaged(why);
    let mut bytes = cx.zeros(DType::U8, &[decoder.output_buffer_size().map_err(damaged)?])?;
    let decoded = decoder.decode_image_into(bytes.as_mut_slice()?).map_err(damaged)?.width;
    bytes.resize_rows(height * decoded * channels)?;
    let mut pixels = bytes.into_shape(&[height, decoded, channels])?;
    if decoded > width {
        // The decoder starts a window at the edge of a block.
        pixels = pixels.slice_axis(1, decoded - width..)?;
    }
    if format != PixelFormat::Cmyk {
        return Ok(pixels);
    }
    // Adobe's programs store the opposite of each ink.
    let is_adobe = file.windows(9).any(|at| at.starts_with(b"\xff\xee") && at.ends_with(b"Adobe"));
    let light = |ink: u8| u16::from(if is_adobe { ink } else { !ink });
    let colors =
        pixels.as_slice::<u8>()?.as_chunks().0.iter().flat_map(|&[c, m, y, black]| {
            [c, m, y].map(|ink| (light(ink) * light(black) / 255) as u8)
        });
    cx.collect(&[height, width, 3], colors)
}

/// The height, the width and the channels that a file's header states, in this dtype.
#[derive(Debug)]
pub struct JpegShape(pub DType);

impl Op for JpegShape {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let file = one_file(args)?;
        let decoder = open(&file)?;
        let header = decoder.header();
        let sizes = [header.height(), header.width(), header.components.len()];
        Ok(cx.cast(&Tensor::from(sizes.map(|size| size as i64)), self.0)?.into())
    }
}

/// Operands: `[height, width, channels]` of u8, and a quality from 0 to 100.
#[derive(Debug)]
pub struct EncodeJpeg {
    /// How many channels the image must have, if that is said.
    pub channels: Option<usize>,
    pub is_progressive: bool,
    pub optimizes_codes: bool,
    /// Whether colours are stored for two by two pixels.
    pub halves_colors: bool,
    /// The unit's code in JFIF, and the pixels in one across and down.
    pub density: (u8, u16, u16),
    pub xmp: ByteString,
}

impl Op for EncodeJpeg {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (image, quality) = (args.tensor(0)?, args.int(1)?);
        let [height, width, channels] = sizes_of(image, "the image")?;
        ensure!((0..=100).contains(&quality), "the quality {quality} is not from 0 to 100");
        let format = match channels {
            _ if self.channels.is_some_and(|own| own != channels) => {
                bail!("its format does not have {channels} channels")
            }
            1 => PixelFormat::Grayscale,
            3 => PixelFormat::Rgb,
            _ => bail!("a JPEG file has 1 or 3 channels, not {channels}"),
        };
        cx.reserve(DType::U8, &[image.len(), 4])?;
        let (unit, across, down) = self.density;
        let halves_colors = self.halves_colors && channels == 3;
        let encoder = Encoder::new(image.as_slice()?, width, height, format)
            .quality(quality.max(1) as u8)
            .force_baseline(true)
            .subsampling(if halves_colors { Subsampling::S420 } else { Subsampling::S444 })
            .progressive(self.is_progressive)
            .optimize_huffman(self.optimizes_codes)
            .density(unit, across, down);
        let encoder = if self.xmp.is_empty() { encoder } else { encoder.xmp_data(&self.xmp) };
        Ok(Tensor::scalar(ByteString::from(encoder.encode().map_err(Fault::new)?)).into())
    }
}
