//! Strings that hold binary data: base 64, and raw numbers.

use base64::Engine;
use base64::alphabet::URL_SAFE;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use ndtensor::DType;
use runtime::{Args, Context, Fault, Op, OpResult, Outputs, ensure};

use super::{map_strings, strings};

/// In the alphabet that is safe in URLs.
#[derive(Debug)]
pub enum Base64 {
    Encode { pads: bool },
    Decode,
}

impl Op for Base64 {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let config = GeneralPurposeConfig::new()
            .with_encode_padding(matches!(self, Self::Encode { pads: true }))
            .with_decode_padding_mode(DecodePaddingMode::Indifferent)
            .with_decode_allow_trailing_bits(true);
        let engine = GeneralPurpose::new(&URL_SAFE, config);
        let converted = map_strings(cx, args.tensor(0)?, |text, result| match self {
            Self::Encode { .. } => {
                *result = engine.encode(text).into_bytes();
                Ok(())
            }
            Self::Decode => (engine.decode_vec(text, result))
                .map_err(|why| Fault::new(format_args!("a string is not base 64: {why}"))),
        })?;
        Ok(converted.into())
    }
}

/// The numbers in each string, along a new last axis. The strings are of one length, or else
/// operand 1 gives the length to cut or pad them to.
#[derive(Debug)]
pub struct DecodeRaw {
    pub dtype: DType,
    pub is_little_endian: bool,
}

impl Op for DecodeRaw {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (tensor, size) = (args.tensor(0)?, self.dtype.size());
        let texts = strings(tensor)?;
        let mut len = texts.first().map_or(0, |text| text.len());
        if args.has(1) {
            len =
                usize::try_from(args.int(1)?).map_err(|_| Fault::new("the length is negative"))?;
        } else {
            ensure!(texts.iter().all(|text| text.len() == len), "the strings differ in length");
        }
        ensure!(len.is_multiple_of(size), "{len} bytes are not a whole number of {}", self.dtype);
        let stored = if self.dtype == DType::Bool { DType::U8 } else { self.dtype };
        let mut numbers = cx.zeros(stored, &[tensor.shape(), &[len / size]].concat())?;
        let bytes = numbers.as_bytes_mut()?;
        for (row, text) in bytes.chunks_exact_mut(len.max(1)).zip(texts) {
            let shared = len.min(text.len());
            row[..shared].copy_from_slice(&text[..shared]);
        }
        if self.is_little_endian != cfg!(target_endian = "little") {
            let part = if self.dtype.is_complex() { size / 2 } else { size };
            bytes.chunks_exact_mut(part).for_each(<[u8]>::reverse);
        }
        Ok(cx.cast(&numbers, self.dtype)?.into())
    }
}
