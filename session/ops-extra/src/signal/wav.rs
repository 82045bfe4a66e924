//! WAV files of 16-bit samples, which are `[time, channels]` between -1 and 1 as a tensor.

use ndtensor::{ByteString, Tensor};
use runtime::{Args, Context, Op, OpResult, Outputs, bail, ensure};

const FULL_SCALE: f32 = 32768.0;
const PCM: u16 = 1;
const SAMPLE_BITS: u16 = 16;
/// The fields that every format chunk has.
const FORMAT_LEN: usize = 16;

/// Gives the audio and the sample rate. Silence fills it up to a wanted length, and the last channel
/// repeats up to a wanted number.
#[derive(Debug)]
pub struct DecodeWav {
    pub channels: Option<usize>,
    pub samples: Option<usize>,
}

impl Op for DecodeWav {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [file] = args.tensor(0)?.as_slice::<ByteString>()? else {
            bail!("the contents must be one string");
        };
        let Some(format) = chunk(file, b"fmt ")?.first_chunk::<FORMAT_LEN>() else {
            bail!("the WAV file's format is cut short");
        };
        let field = |at: usize| u16::from_le_bytes([format[at], format[at + 1]]);
        let (coding, channels, bits) = (field(0), usize::from(field(2)), field(14));
        let fits = (coding, bits) == (PCM, SAMPLE_BITS);
        ensure!(fits, "only 16-bit PCM is supported, not {bits} bits in the WAV format {coding}");
        ensure!(channels > 0, "the WAV file has no channels");
        let rate = i32::from_le_bytes([format[4], format[5], format[6], format[7]]);

        let frames = chunk(file, b"data")?.as_chunks::<2>().0.chunks_exact(channels);
        let shape = [self.samples.unwrap_or(frames.len()), self.channels.unwrap_or(channels)];
        let samples = frames.flat_map(|frame| {
            let sample = |channel: usize| i16::from_le_bytes(frame[channel.min(channels - 1)]);
            (0..shape[1]).map(move |channel| f32::from(sample(channel)) / FULL_SCALE)
        });
        let audio = cx.collect(&shape, samples.chain(std::iter::repeat(0.0)))?;
        Ok([audio, Tensor::scalar(rate)].into())
    }
}

/// The contents of the first chunk of that name.
fn chunk<'a>(file: &'a [u8], name: &[u8; 4]) -> OpResult<&'a [u8]> {
    let [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'A', b'V', b'E', chunks @ ..] = file else {
        bail!("the contents are not a WAV file");
    };
    let mut rest = chunks;
    while let Some((&[ref found @ .., a, b, c, d], body)) = rest.split_first_chunk::<8>() {
        let len = u32::from_le_bytes([a, b, c, d]) as usize;
        ensure!(len <= body.len(), "the WAV file is cut short");
        if found == name {
            return Ok(&body[..len]);
        }
        rest = body.get(len.next_multiple_of(2)..).unwrap_or_default();
    }
    bail!("the WAV file has no '{}' chunk", name.escape_ascii())
}

/// Operands: the audio, and the sample rate.
#[derive(Debug)]
pub struct EncodeWav;

impl Op for EncodeWav {
    fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        const HEADER_LEN: usize = 20 + FORMAT_LEN;
        let (audio, rate) = (args.tensor(0)?, args.int(1)?);
        let &[_, channels @ 1..0x8000] = audio.shape() else {
            bail!("the audio must be a matrix of 1 to 32767 channels");
        };
        let byte_rate = u32::try_from(rate.saturating_mul(2 * channels as i64));
        let (Ok(byte_rate @ 1..), Ok(len)) =
            (byte_rate, u32::try_from(HEADER_LEN + 2 * audio.len()))
        else {
            bail!("a WAV file cannot hold this audio at the sample rate {rate}");
        };
        let mut file = [
            &b"RIFF"[..],
            &len.to_le_bytes(),
            b"WAVEfmt ",
            &(FORMAT_LEN as u32).to_le_bytes(),
            &PCM.to_le_bytes(),
            &(channels as u16).to_le_bytes(),
            &(rate as u32).to_le_bytes(),
            &byte_rate.to_le_bytes(),
            &(2 * channels as u16).to_le_bytes(),
            &SAMPLE_BITS.to_le_bytes(),
            b"data",
            &(len - HEADER_LEN as u32).to_le_bytes(),
        ]
        .concat();
        file.try_reserve_exact(2 * audio.len())?;
        let encode = |sample: &f32| ((sample * FULL_SCALE).round() as i16).to_le_bytes();
        file.extend(audio.as_slice()?.iter().flat_map(encode));
        Ok(Tensor::scalar(ByteString::from(file)).into())
    }
}
