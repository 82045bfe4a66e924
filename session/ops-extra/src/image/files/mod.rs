//! Image files: decoding them to pixels, and encoding pixels.
//!
//! A file's header may claim any size, so each decoder asks the run for the memory before it decodes.

mod bmp;
mod channels;
mod gif;
mod jpeg;
mod png;

use std::fmt::Display;

pub use jpeg::{EncodeJpeg, JpegSettings, JpegShape};
use ndtensor::{ByteString, DType};
pub use png::EncodePng;
use runtime::{Args, Context, ErrorKind, Fault, Op, OpResult, Outputs, bail, ensure};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Bmp,
    Gif,
    Jpeg,
    Png,
}

impl Format {
    fn of(file: &[u8]) -> OpResult<Option<Self>> {
        let other = match file {
            [b'B', b'M', ..] => return Ok(Some(Self::Bmp)),
            [b'G', b'I', b'F', b'8', ..] => return Ok(Some(Self::Gif)),
            [0xff, 0xd8, 0xff, ..] => return Ok(Some(Self::Jpeg)),
            [0x89, b'P', b'N', b'G', ..] => return Ok(Some(Self::Png)),
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "WebP",
            [b'I', b'I', b'*', 0, ..] | [b'M', b'M', 0, b'*', ..] => "TIFF",
            [0, 0, 0, 12, b'j', b'P', ..] | [0xff, 0x4f, 0xff, 0x51, ..] => "JPEG 2000",
            [0, 0, 0, 12, b'J', b'X', b'L', ..] | [0xff, 0x0a, ..] => "JPEG XL",
            [b'P', b'1'..=b'7', blank, ..] if blank.is_ascii_whitespace() => "PNM",
            _ => return Ok(None),
        };
        let message = format_args!("{other} files are not supported, only JPEG, PNG, GIF and BMP");
        Err(Fault::of_kind(ErrorKind::Unsupported, message))
    }

    fn name(self) -> String {
        format!("{self:?}").to_uppercase()
    }

    fn damaged(self, why: impl Display) -> Fault {
        let why = why.to_string();
        Fault::new(format_args!("the {} file cannot be decoded: {}", self.name(), why.trim()))
    }

    /// Refuses a large image whose file could not hold it, as a decoder may make up what is missing.
    fn check_density(self, file: &[u8], pixels: usize, most_in_a_byte: usize) -> OpResult<()> {
        const ALWAYS_QUICK: usize = 1 << 24;
        if pixels > file.len().saturating_mul(most_in_a_byte).max(ALWAYS_QUICK) {
            return Err(self.damaged(format_args!("it is too short for {pixels} pixels")));
        }
        Ok(())
    }
}

/// What becomes of an animation's frames.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Frames {
    /// There must be just one.
    Only,
    First,
    /// They make a first axis, which other formats get too.
    All,
    /// They make a first axis, which other formats lack.
    AllOfGif,
}

/// From one string to `[height, width, channels]`, with TensorFlow's pixels. A second operand is the
/// top, left, height and width of the part of a JPEG file to decode.
#[derive(Debug)]
pub struct DecodeImage {
    pub formats: &'static [Format],
    /// 1, 3 or 4, or 0 for as many as the file has.
    pub channels: usize,
    /// u8, u16 or f32.
    pub dtype: DType,
    pub frames: Frames,
    pub jpeg: JpegSettings,
}

impl Op for DecodeImage {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let file = one_file(args)?;
        let Some(format) = Format::of(&file)? else {
            bail!("the {} bytes are no JPEG, PNG, GIF or BMP file", file.len())
        };
        ensure!(self.formats.contains(&format), "this op does not decode {}", format.name());
        let mut pixels = match format {
            Format::Bmp => bmp::decode(cx, &file, self.channels)?,
            Format::Gif => gif::decode(cx, &file, self.channels, self.frames)?,
            Format::Jpeg => {
                let window = args.has(1).then(|| args.dims(1)).transpose()?;
                jpeg::decode(cx, &file, self.channels, self.jpeg, window.as_deref())?
            }
            Format::Png => png::decode(cx, &file, self.channels)?,
        };
        if self.frames == Frames::All && format != Format::Gif {
            pixels = pixels.insert_axis(0)?;
        }
        Ok(channels::with_depth(cx, pixels, self.dtype, format == Format::Png)?.into())
    }
}

fn one_file(args: &Args) -> OpResult<ByteString> {
    let shape = args.tensor(0)?.shape();
    ensure!(shape.is_empty(), "it takes one file as a scalar, not the shape {shape:?}");
    Ok(args.tensor(0)?.to_scalar()?)
}

/// From a vector of u8 to `[height, width, channels]`, with the pixels of ONNX's reference. What is
/// damaged or no image gives no pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DecodeBytes {
    Rgb,
    Bgr,
    Gray,
}

impl Op for DecodeBytes {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let file = args.tensor(0)?.as_slice::<u8>()?;
        let decoded = Format::of(file)?.map(|format| match format {
            Format::Bmp => bmp::decode(cx, file, 3),
            Format::Gif => gif::decode(cx, file, 3, Frames::First),
            Format::Jpeg => jpeg::decode(cx, file, 3, JpegSettings::ACCURATE, None),
            Format::Png => png::decode(cx, file, 3),
        });
        let pixels = match decoded {
            Some(Err(fault)) if fault.kind() != ErrorKind::InvalidRequest => return Err(fault),
            Some(Ok(pixels)) => pixels,
            _ => cx.alloc(DType::U8, &[0, 0, 3])?,
        };
        let mut pixels = channels::with_depth(cx, pixels, DType::U8, true)?;
        match self {
            Self::Rgb => {}
            Self::Bgr => pixels.as_mut_slice::<u8>()?.chunks_exact_mut(3).for_each(<[_]>::reverse),
            Self::Gray => pixels = channels::with_count(cx, pixels, 1, 0, &channels::luma)?,
        }
        Ok(pixels.into())
    }
}
