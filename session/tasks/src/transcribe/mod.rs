//! Text from speech, with Whisper.

mod audio;
mod mel;
mod prompt;
mod resample;
mod timestamps;
mod transcript;

use std::ops::ControlFlow;
use std::time::Duration;

use session::{Prepared, Request, Tensor};

pub use audio::Audio;
pub use transcript::{Segment, Transcript};

use crate::decode::{
    Decoder, Guide, Search, Sequences, Settings, Source, argmax, generation_config,
};
use crate::error::ensure;
use crate::folder::Part;
use crate::inputs::{Input, Role, find_output};
use crate::tokenizer::Tokenizer;
use crate::{Error, Folder, Result};
use mel::{FRAME, HOP, Mel};
use prompt::Prompts;
use resample::RATE;
use timestamps::Timestamps;

/// Writes down speech with a Whisper model.
///
/// ```no_run
/// use tensorill_tasks::{Audio, Folder, TranscribeOptions, Transcriber};
///
/// let whisper = Transcriber::load(&Folder::open("whisper-tiny")?)?;
/// let options = TranscribeOptions::new().timestamps(true);
/// print!("{}", whisper.transcribe(&Audio::open("talk.mp3")?, &options)?.to_srt());
/// # Ok::<(), tensorill_tasks::Error>(())
/// ```
pub struct Transcriber {
    mel: Mel,
    encoder: Prepared,
    features: Input,
    /// How many frames the encoder hears at once.
    window: usize,
    decoder: Decoder,
    /// The most tokens for a window, prompt included.
    context: usize,
    settings: Settings,
    prompts: Prompts,
    timestamps: Timestamps,
    prefers_timestamps: bool,
    tokenizer: Tokenizer,
}

/// How to transcribe.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TranscribeOptions {
    language: Option<String>,
    translates: bool,
    timestamps: Option<bool>,
    beams: Option<usize>,
}

impl TranscribeOptions {
    /// All as the folder says.
    pub fn new() -> Self {
        Self::default()
    }

    /// The code of the language that is spoken, such as `en`. Without it, the first 30 seconds tell.
    pub fn language(self, code: impl Into<String>) -> Self {
        Self { language: Some(code.into()), ..self }
    }

    /// Whether to write English, whatever is spoken.
    pub fn translate(self, translates: bool) -> Self {
        Self { translates, ..self }
    }

    /// Whether the model divides the text into timed segments. Past 30 seconds it always does.
    pub fn timestamps(self, timestamps: bool) -> Self {
        Self { timestamps: Some(timestamps), ..self }
    }

    /// Searches with this many beams.
    pub fn beams(self, count: usize) -> Self {
        Self { beams: Some(count), ..self }
    }
}

impl Transcriber {
    /// Loads the model and its tokenizer.
    pub fn load(folder: &Folder) -> Result<Self> {
        let path = folder.graph(Part::Encoder)?;
        let why = "the model is not Whisper: it has no encoder_model.onnx";
        let session = folder.session(path.ok_or_else(|| Error::Unsupported(why.into()))?)?;
        let mut inputs = Input::all(&session)?;
        if let Some(other) = inputs.iter().find(|input| input.role != Role::Features) {
            return Err(other.refuse());
        }
        let features = inputs.pop().ok_or_else(|| Error::Unsupported(why.into()))?;
        let states = &find_output(&session, &["last_hidden_state"])?.name;
        let (bands, window) = feature_shape(folder, &features)?;
        let (tokenizer, config) = (Tokenizer::load(folder)?, generation_config(folder)?);
        Ok(Self {
            mel: Mel::new(bands),
            encoder: session.prepare(&Request::new().feed(&features.spec.name).fetch(states))?,
            decoder: Decoder::load(folder)?,
            context: folder.config("config.json")?.get("max_target_positions")?.unwrap_or(448),
            settings: Settings { samples: false, ..Settings::read(folder)? },
            prompts: Prompts::read(&config)?,
            timestamps: Timestamps {
                none: folder
                    .required_config("generation_config.json")?
                    .require("no_timestamps_token_id")?,
                end: config.require("eos_token_id")?,
                max_initial: config.get("max_initial_timestamp_index")?,
            },
            prefers_timestamps: config.get("return_timestamps")?.unwrap_or(false),
            features,
            window,
            tokenizer,
        })
    }

    /// Transcribes a recording of any length, 30 seconds at a time.
    pub fn transcribe(&self, audio: &Audio, options: &TranscribeOptions) -> Result<Transcript> {
        self.stream(audio, options, |_, _| ControlFlow::Continue(()))
    }

    /// As [`transcribe`](Self::transcribe). After each window, `on_window` is given its segments and
    /// how much of the recording is done, and may end the transcript there.
    pub fn stream(
        &self,
        audio: &Audio,
        options: &TranscribeOptions,
        mut on_window: impl FnMut(&[Segment], Duration) -> ControlFlow<()>,
    ) -> Result<Transcript> {
        self.listen(audio, options, &mut on_window)
    }

    fn listen(
        &self,
        audio: &Audio,
        options: &TranscribeOptions,
        on_window: &mut dyn FnMut(&[Segment], Duration) -> ControlFlow<()>,
    ) -> Result<Transcript> {
        let beams = options.beams.unwrap_or(self.settings.beams);
        let settings = Settings { beams, ..self.settings.clone() };
        settings.check()?;
        let given = self.prompts.language(options.language.as_deref())?;
        let features = self.mel.features(audio.samples(), self.window);
        let frames = audio.samples().len() / HOP;
        let is_timed =
            frames > self.window || options.timestamps.unwrap_or(self.prefers_timestamps);
        let first = self.encode(&features, 0)?;
        let language = given.map_or_else(|| self.detect(&first), Ok)?;
        let mut prompt = self.prompts.tokens(&language, options.translates)?;
        prompt.extend((!is_timed).then_some(self.timestamps.none));

        let time = |frame: usize| Duration::from_secs((frame.min(frames) * HOP) as u64) / RATE;
        let (mut segments, mut done) = (Vec::new(), 0);
        while done < frames {
            let source = if done == 0 { first.clone() } else { self.encode(&features, done)? };
            let tokens = self.decode(source, &prompt, &settings, is_timed)?;
            let (spans, heard) = self.timestamps.divide(&tokens, self.window.min(frames - done));
            let known = segments.len();
            for (span, tokens) in spans {
                let tokens: Vec<_> =
                    tokens.iter().copied().filter(|&it| it < self.timestamps.end).collect();
                let text = self.tokenizer.text(&tokens)?.trim().into();
                let (start, end) = (time(done + span.start), time(done + span.end.max(span.start)));
                segments.push(Segment { start, end, text, tokens });
            }
            done += heard;
            if on_window(&segments[known..], time(done)).is_break() {
                break;
            }
        }
        let tokens: Vec<_> = segments.iter().flat_map(|it| it.tokens.iter().copied()).collect();
        Ok(Transcript { text: self.tokenizer.text(&tokens)?.trim().into(), language, segments })
    }

    /// Runs the encoder on the window that starts at a frame. Past the end, features are zero.
    fn encode(&self, features: &[f32], start: usize) -> Result<Source> {
        let bands = self.mel.bands();
        let mut window = vec![0f32; bands * self.window];
        for (frame, row) in features.chunks_exact(bands).skip(start).take(self.window).enumerate() {
            row.iter().enumerate().for_each(|(band, &x)| window[band * self.window + frame] = x);
        }
        let window = self.features.cast(Tensor::from_vec(&[1, bands, self.window], window)?)?;
        let states = self.encoder.run(&[window])?.remove(0);
        Ok(Source { mask: Tensor::full(&[1, states.len_of(1)?], 1i64)?, states })
    }

    /// The language whose token is the likeliest to come first.
    fn detect(&self, source: &Source) -> Result<String> {
        let rows = vec![vec![self.prompts.start]];
        let logits = Sequences::new(&self.decoder, rows, Some(source.clone())).logits()?;
        let (logits, languages) = (logits.as_slice::<f32>()?, &self.prompts.languages);
        let score =
            |(_, token): &(_, u32)| logits.get(*token as usize).copied().unwrap_or(f32::NAN);
        Ok(languages[argmax(&Vec::from_iter(languages.iter().map(score)))? as usize].0.clone())
    }

    /// A window's tokens, without the end token.
    fn decode(
        &self,
        source: Source,
        prompt: &[u32],
        settings: &Settings,
        is_timed: bool,
    ) -> Result<Vec<u32>> {
        struct Untimed;
        impl Guide for Untimed {}
        let (mut untimed, mut timed) = (Untimed, self.timestamps);
        let guide: &mut dyn Guide = if is_timed { &mut timed } else { &mut untimed };
        let new =
            settings.max_new_tokens.or(settings.max_length.map(|most| most.saturating_sub(1)));
        let end = prompt.len().saturating_add(new.unwrap_or(usize::MAX)).min(self.context);
        let search =
            Search { settings, number: 0, prompt, end, random: fastrand::Rng::with_seed(0) };
        let mut sequences = Sequences::new(&self.decoder, vec![prompt.into()], Some(source));
        let mut tokens = Search::run(&mut [search], &mut sequences, guide)?.remove(0).tokens;
        tokens.pop_if(|last| *last == self.timestamps.end);
        Ok(tokens)
    }
}

/// The bands and the frames of a window. The graph's own sizes go first.
fn feature_shape(folder: &Folder, features: &Input) -> Result<(usize, usize)> {
    let config = folder.config("preprocessor_config.json")?;
    for (key, usual) in [("sampling_rate", RATE as usize), ("n_fft", FRAME), ("hop_length", HOP)] {
        if config.get(key)?.is_some_and(|value: usize| value != usual) {
            return Err(config.fault(key, &format!("only Whisper's {usual} is supported")));
        }
    }
    let bands = features.size(1).or(config.get("feature_size")?).unwrap_or(80);
    let frames = features.size(2).or(config.get("nb_max_frames")?).unwrap_or(3000);
    ensure!(
        (1..=FRAME).contains(&bands) && (2..=60_000).contains(&frames),
        Unsupported,
        "the model is not Whisper: it takes {frames} frames of {bands} bands"
    );
    Ok((bands, frames))
}
