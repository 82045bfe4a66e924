//! Recordings, as one channel at Whisper's rate.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;
use std::time::Duration;

use symphonia::core::codecs::audio::well_known::CODEC_ID_OPUS;
use symphonia::core::codecs::audio::{AudioDecoder, AudioDecoderOptions};
use symphonia::core::errors::Error as Fault;
use symphonia::core::formats::{FormatReader, TrackType};
use symphonia::core::io::{MediaSource, MediaSourceStream, ReadOnlySource};

use super::resample::{Mixer, RATE};
use crate::{Error, Result};

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// A recording, mixed to one channel and resampled to 16 kHz. An hour takes 230 MB.
#[derive(Clone, Debug, PartialEq)]
pub struct Audio(Vec<f32>);

impl Audio {
    /// Reads a WAV, FLAC, MP3 or Ogg Vorbis file, whatever its name, of up to 24 hours.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let file = File::open(path).map_err(|why| Error::file(path, why))?;
        Self::decode(Box::new(file), path)
    }

    /// As [`open`](Self::open), from a pipe or from memory.
    pub fn read(reader: impl Read + Send + Sync + 'static) -> Result<Self> {
        Self::decode(Box::new(ReadOnlySource::new(reader)), Path::new("the recording"))
    }

    /// From samples between -1 and 1, with the channels interleaved, at a rate of 1 to 768 kHz.
    ///
    /// ```
    /// let audio = tensorill_tasks::Audio::from_samples(&[0.0; 88_200], 2, 44_100)?;
    /// assert_eq!(audio.samples().len(), 16_000);
    /// # Ok::<(), tensorill_tasks::Error>(())
    /// ```
    pub fn from_samples(samples: &[f32], channels: usize, rate: u32) -> Result<Self> {
        let mut mixer = Mixer::default();
        mixer.push(samples, channels, rate)?;
        Ok(Self(mixer.finish()?))
    }

    /// Its samples, at 16 kHz.
    pub fn samples(&self) -> &[f32] {
        &self.0
    }

    /// How long it lasts.
    pub fn duration(&self) -> Duration {
        Duration::from_secs(self.0.len() as u64) / RATE
    }

    fn decode(source: Box<dyn MediaSource>, path: &Path) -> Result<Self> {
        samples_of(source).map(Self).map_err(|why| Error::file(path, why))
    }
}

fn samples_of(source: Box<dyn MediaSource>) -> Result<Vec<f32>, Cause> {
    let stream = MediaSourceStream::new(source, Default::default());
    let probe = symphonia::default::get_probe();
    let mut format =
        (probe.probe(&Default::default(), stream, Default::default(), Default::default()))
            .map_err(|why| format!("it is not a WAV, FLAC, MP3 or Ogg Vorbis file ({why})"))?;
    let (mut track, mut decoder) = decoder_for(&*format)?;
    let (mut mixer, mut samples, mut damage) = (Mixer::default(), Vec::new(), None);
    loop {
        let packet = match format.next_packet() {
            Ok(Some(packet)) if packet.track_id == track => packet,
            Ok(Some(_)) => continue,
            Ok(None) => break,
            // A recorder that writes to a pipe, or is cut off, leaves a wrong length in the header.
            Err(Fault::IoError(why)) if why.kind() == ErrorKind::UnexpectedEof => break,
            // Ogg files may be chained.
            Err(Fault::ResetRequired) => {
                (track, decoder) = decoder_for(&*format)?;
                continue;
            }
            Err(why) => return Err(why.into()),
        };
        match decoder.decode(&packet) {
            Ok(sound) => {
                sound.copy_to_vec_interleaved(&mut samples);
                mixer.push(&samples, sound.spec().channels().count(), sound.spec().rate())?;
            }
            // Players skip a bad packet too: an MP3 that was cut from a longer one starts with some.
            Err(why @ (Fault::DecodeError(_) | Fault::IoError(_))) => damage = Some(why),
            Err(why) => return Err(why.into()),
        }
    }
    let samples = mixer.finish()?;
    damage.filter(|_| samples.is_empty()).map_or(Ok(samples), |why| Err(why.into()))
}

fn decoder_for(format: &dyn FormatReader) -> Result<(u32, Box<dyn AudioDecoder>), Cause> {
    let track = format.default_track(TrackType::Audio).ok_or("it has no sound")?;
    let codec =
        track.codec_params.as_ref().and_then(|it| it.audio()).ok_or("its codec is unknown")?;
    if codec.codec == CODEC_ID_OPUS {
        return Err("Opus is not supported; convert it to WAV, FLAC, MP3 or Ogg Vorbis".into());
    }
    let codecs = symphonia::default::get_codecs();
    Ok((track.id, codecs.make_audio_decoder(codec, &AudioDecoderOptions::default())?))
}
