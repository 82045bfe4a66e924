//! Transcribing speech.

use std::path::PathBuf;

use pyo3::prelude::*;
use tensorill_tasks::{Audio, Segment, TranscribeOptions};

use super::folder::{Location, with_given};
use crate::arrays;
use crate::detach::detach;
use crate::error::Result;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Options {
    language: Option<String>,
    translate: Option<bool>,
    timestamps: Option<bool>,
    beams: Option<usize>,
}

#[derive(FromPyObject)]
pub enum Recording<'py> {
    /// An array of `f32` with a row for each moment and a column for each channel, and its rate.
    Samples(Bound<'py, PyAny>, u32),
    File(PathBuf),
}

/// The fields of `tensorill.Transcript`.
#[derive(IntoPyObject)]
pub struct Transcript {
    srt: String,
    vtt: String,
    text: String,
    language: String,
    segments: Vec<(f64, f64, String)>,
}

#[pyclass(frozen, module = "tensorill._native")]
pub struct Transcriber(tensorill_tasks::Transcriber);

#[pymethods]
impl Transcriber {
    #[new]
    fn new(py: Python<'_>, location: Location) -> Result<Self> {
        detach(py, || tensorill_tasks::Transcriber::load(&location.open()?)).map(Self)
    }

    fn transcribe(&self, py: Python<'_>, sound: Recording, given: Options) -> Result<Transcript> {
        let audio = match sound {
            Recording::File(path) => detach(py, || Audio::open(path))?,
            Recording::Samples(samples, rate) => {
                let samples = arrays::borrow("audio", &samples)?;
                let (channels, samples) = (samples.len_of(1)?, samples.as_slice()?);
                detach(py, || Audio::from_samples(samples, channels, rate))?
            }
        };
        let options =
            with_given!(TranscribeOptions::new(), given, language, translate, timestamps, beams);
        let heard = detach(py, || self.0.transcribe(&audio, &options))?;
        let segment = |it: Segment| (it.start.as_secs_f64(), it.end.as_secs_f64(), it.text);
        Ok(Transcript {
            srt: heard.to_srt(),
            vtt: heard.to_vtt(),
            text: heard.text,
            language: heard.language,
            segments: heard.segments.into_iter().map(segment).collect(),
        })
    }
}
