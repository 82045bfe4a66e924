//! `tensorill transcribe`.

use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;
use clap::ValueEnum;
use serde_json::json;
use tensorill_tasks::{Audio, Segment, TranscribeOptions, Transcriber, Transcript};

use super::{Source, deliver, json_line, progress, protect};
use crate::bench::peak_rss_mb;
use crate::output;
use crate::profile::milliseconds;

const EXAMPLES: &str = "\
Examples:
  tensorill transcribe whisper/ memo.wav
  tensorill transcribe whisper/ talk.mp3 --language de --output talk.srt
  ffmpeg -i film.mkv -f wav - | tensorill transcribe whisper/ - --translate --srt";

const BENCH_RUNS: usize = 5;

/// Write down speech, with a Whisper model
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    source: Source,

    /// A WAV, FLAC, MP3 or Ogg Vorbis file, or - for standard input
    #[arg(required_unless_present = "list_variants", help_heading = None)]
    audio: Option<PathBuf>,

    /// The language that is spoken, such as en [default: detected]
    #[arg(long, short, value_name = "CODE", help_heading = None)]
    language: Option<String>,

    /// Write English, whatever is spoken
    #[arg(long, help_heading = None)]
    translate: bool,

    /// Search with this many beams
    #[arg(long, value_name = "N", help_heading = None)]
    beams: Option<usize>,

    /// Divide the text into segments, each with its times
    #[arg(long, help_heading = "Output")]
    timestamps: bool,

    /// Print one JSON object, with the text, the language and the segments
    #[arg(long, group = "format", help_heading = "Output")]
    json: bool,

    /// Print SubRip subtitles
    #[arg(long, group = "format", help_heading = "Output")]
    srt: bool,

    /// Print WebVTT subtitles
    #[arg(long, group = "format", help_heading = "Output")]
    vtt: bool,

    /// Save the result. A name that ends in .json, .srt or .vtt chooses that format
    #[arg(long, short, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,

    /// Time the work from samples to text, after a warm-up, and print the figures as JSON
    #[arg(long, conflicts_with_all = ["output", "srt", "vtt"], help_heading = "Output")]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Txt,
    Json,
    Srt,
    Vtt,
}

pub fn run(args: &Args) -> Result<()> {
    args.source.with(|folder| {
        protect(folder, args.audio.as_ref(), &args.output)?;
        let whisper = Transcriber::load(folder)?;
        let audio = match args.audio.as_deref().filter(|&path| path != "-") {
            Some(path) => Audio::open(path)?,
            None => Audio::read(io::stdin())?,
        };
        if args.bench {
            return bench(&whisper, &audio, &args.options());
        }
        let mut report =
            progress(audio.duration().as_secs(), "{pos}/{len} s {wide_bar} {eta} left");
        let transcript = whisper.stream(&audio, &args.options(), move |_, done| {
            report(done.as_secs());
            ControlFlow::Continue(())
        })?;
        deliver(&args.output, &args.describe(&transcript))
    })
}

impl Args {
    fn format(&self) -> Format {
        let flags = [(self.json, Format::Json), (self.srt, Format::Srt), (self.vtt, Format::Vtt)];
        let ending = self.output.as_deref().and_then(Path::extension).and_then(|it| it.to_str());
        let named = ending.and_then(|ending| Format::from_str(ending, true).ok());
        flags.iter().find(|flag| flag.0).map(|flag| flag.1).or(named).unwrap_or(Format::Txt)
    }

    fn options(&self) -> TranscribeOptions {
        let options = TranscribeOptions::new().translate(self.translate);
        let options = self.language.iter().fold(options, TranscribeOptions::language);
        let options = self.beams.into_iter().fold(options, TranscribeOptions::beams);
        let is_timed = self.timestamps || matches!(self.format(), Format::Srt | Format::Vtt);
        if is_timed { options.timestamps(true) } else { options }
    }

    fn describe(&self, transcript: &Transcript) -> String {
        let Transcript { text, language, segments, .. } = transcript;
        let times = |it: &Segment| [it.start, it.end].map(|time| time.as_millis() as f64 / 1000.0);
        match self.format() {
            Format::Srt => transcript.to_srt(),
            Format::Vtt => transcript.to_vtt(),
            Format::Json => {
                let object = |it: &Segment| {
                    let [start, end] = times(it);
                    json!({"start": start, "end": end, "text": it.text, "tokens": it.tokens})
                };
                let segments: Vec<_> = segments.iter().map(object).collect();
                json_line(&json!({"text": text, "language": language, "segments": segments}))
            }
            Format::Txt if self.timestamps => {
                let line = |it| format!("{:.2}\t{:.2}\t{}\n", times(it)[0], times(it)[1], it.text);
                segments.iter().map(line).collect()
            }
            Format::Txt => format!("{text}\n"),
        }
    }
}

fn bench(whisper: &Transcriber, audio: &Audio, options: &TranscribeOptions) -> Result<()> {
    let (text, mut times) = (whisper.transcribe(audio, options)?.text, Vec::new());
    for _ in 0..BENCH_RUNS {
        let start = Instant::now();
        whisper.transcribe(audio, options)?;
        times.push(start.elapsed());
    }
    times.sort_unstable();
    let median_ms = milliseconds(times[BENCH_RUNS / 2]);
    output::print(&json_line(
        &json!({"median_ms": median_ms, "peak_rss_mb": peak_rss_mb(), "text": text}),
    ))
}
