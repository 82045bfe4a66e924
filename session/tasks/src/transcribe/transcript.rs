//! What was said, and when.

use std::time::Duration;

/// The result of [`Transcriber::transcribe`](crate::Transcriber::transcribe).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transcript {
    /// All that was said.
    pub text: String,
    /// The code of the language, as given or detected.
    pub language: String,
    /// The text in pieces. Without timestamps, a recording is one.
    pub segments: Vec<Segment>,
}

/// A sentence or so.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Segment {
    /// When it starts, from the start of the recording.
    pub start: Duration,
    /// When it ends.
    pub end: Duration,
    /// What is said.
    pub text: String,
    /// The tokens of the text.
    pub tokens: Vec<u32>,
}

impl Transcript {
    /// Subtitles in the SubRip format.
    pub fn to_srt(&self) -> String {
        let cue = |(number, (times, text))| format!("{number}\n{times}\n{text}\n\n");
        (1..).zip(self.cues(',')).map(cue).collect()
    }

    /// Subtitles in the WebVTT format.
    pub fn to_vtt(&self) -> String {
        let cues = self.cues('.').map(|(times, text)| {
            format!("{times}\n{}\n\n", text.replace('&', "&amp;").replace('<', "&lt;"))
        });
        format!("WEBVTT\n\n{}", cues.collect::<String>())
    }

    fn cues(&self, point: char) -> impl Iterator<Item = (String, String)> {
        let clock = move |time: Duration| {
            let (seconds, millis) = (time.as_secs(), time.subsec_millis());
            let (hours, minutes) = (seconds / 3600, seconds / 60 % 60);
            format!("{hours:02}:{minutes:02}:{:02}{point}{millis:03}", seconds % 60)
        };
        self.segments.iter().filter(|segment| !segment.text.is_empty()).map(move |segment| {
            // An empty line would end the cue, and an arrow would start another.
            let text = Vec::from_iter(segment.text.split_whitespace()).join(" ");
            let times = format!("{} --> {}", clock(segment.start), clock(segment.end));
            (times, text.replace("-->", "→"))
        })
    }
}
