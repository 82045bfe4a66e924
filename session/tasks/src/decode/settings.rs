//! How a model wants to be decoded, as `generation_config.json` and its older forms say.

use serde_json::{Value, json};

use super::sampling::Sampling;
use crate::config::Config;
use crate::error::ensure;
use crate::{Folder, Result};

const MAX_BEAMS: usize = 256;
/// What transformers writes for `max_length` when nobody has chosen one.
const UNSET_LENGTH: usize = 20;

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub begin: Option<u32>,
    /// What an encoder-decoder's answer starts from.
    pub decoder_start: Option<u32>,
    pub ends: Vec<u32>,
    pub max_new_tokens: Option<usize>,
    /// This and `min_length` count the prompt too.
    pub max_length: Option<usize>,
    pub min_new_tokens: Option<usize>,
    pub min_length: usize,
    pub samples: bool,
    pub sampling: Sampling,
    pub beams: usize,
    pub length_penalty: f32,
    pub early_stopping: EarlyStopping,
    pub renormalizes: bool,
    pub repetition_penalty: f32,
    pub no_repeat_ngram: usize,
    pub bad_words: Vec<Vec<u32>>,
    pub forced_first: Option<u32>,
    pub forced_last: Vec<u32>,
    pub suppressed: Vec<u32>,
    pub suppressed_first: Vec<u32>,
    pub stops: Vec<String>,
}

/// When a beam search that has as many finished sequences as beams gives up on the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EarlyStopping {
    AtOnce,
    /// When none would be better if it ended now.
    IfUnlikely,
    IfImpossible,
}

/// The first of the files that can hold the settings.
pub(crate) fn generation_config(folder: &Folder) -> Result<Config> {
    let own = folder.config("generation_config.json")?;
    let genai = folder.config("genai_config.json")?.section("search");
    [own, genai].into_iter().find(Config::exists).map_or_else(|| folder.config("config.json"), Ok)
}

impl Settings {
    pub fn read(folder: &Folder) -> Result<Self> {
        let config = generation_config(folder)?;
        refuse_unsupported(&config)?;
        let genai = folder.config("genai_config.json")?.section("model");
        let with_ids = [&config, &genai, &folder.config("config.json")?];
        let ids = |key: &str| {
            let config = with_ids.iter().find(|config| !config.value()[key].is_null());
            config.map_or(Ok(Vec::new()), |config| one_or_many(config, key))
        };
        Ok(Self {
            begin: ids("bos_token_id")?.first().copied(),
            decoder_start: ids("decoder_start_token_id")?.first().copied(),
            ends: ids("eos_token_id")?,
            max_new_tokens: config.get("max_new_tokens")?,
            max_length: config.get("max_length")?.filter(|&length| length != UNSET_LENGTH),
            min_new_tokens: config.get("min_new_tokens")?,
            min_length: config.get("min_length")?.unwrap_or(0),
            samples: config.get("do_sample")?.unwrap_or(false),
            sampling: Sampling {
                temperature: config.get("temperature")?.unwrap_or(1.0),
                top_k: config.get::<i64>("top_k")?.unwrap_or(50).try_into().unwrap_or(0),
                top_p: config.get("top_p")?.unwrap_or(1.0),
                min_p: config.get("min_p")?.unwrap_or(0.0),
            },
            beams: config.get("num_beams")?.unwrap_or(1),
            length_penalty: config.get("length_penalty")?.unwrap_or(1.0),
            early_stopping: match &config.value()["early_stopping"] {
                never if never == "never" => EarlyStopping::IfImpossible,
                _ if config.get("early_stopping")? == Some(true) => EarlyStopping::AtOnce,
                _ => EarlyStopping::IfUnlikely,
            },
            renormalizes: config.get("renormalize_logits")?.unwrap_or(false),
            repetition_penalty: config.get("repetition_penalty")?.unwrap_or(1.0),
            no_repeat_ngram: config.get("no_repeat_ngram_size")?.unwrap_or(0),
            bad_words: config.get("bad_words_ids")?.unwrap_or_default(),
            forced_first: config.get("forced_bos_token_id")?,
            forced_last: one_or_many(&config, "forced_eos_token_id")?,
            suppressed: one_or_many(&config, "suppress_tokens")?,
            suppressed_first: one_or_many(&config, "begin_suppress_tokens")?,
            stops: one_or_many(&config, "stop_strings")?,
        })
    }

    /// How tokens are drawn, unless the best is taken.
    pub(super) fn chance(&self) -> Option<&Sampling> {
        Some(&self.sampling).filter(|sampling| self.samples && sampling.temperature > 0.0)
    }

    pub fn check(&self) -> Result<()> {
        let Sampling { temperature, top_p, min_p, .. } = self.sampling;
        let (penalty, beams) = (self.repetition_penalty, self.beams);
        for (name, value, is_valid, range) in [
            ("temperature", temperature, temperature >= 0.0, "0 or more"),
            ("top-p", top_p, (0.0..=1.0).contains(&top_p), "from 0 to 1"),
            ("min-p", min_p, (0.0..=1.0).contains(&min_p), "from 0 to 1"),
            ("repetition penalty", penalty, penalty > 0.0, "more than 0"),
            ("length penalty", self.length_penalty, true, "a finite number"),
        ] {
            ensure!(
                is_valid && value.is_finite(),
                Invalid,
                "the {name} must be {range}, not {value}"
            );
        }
        ensure!(
            (1..=MAX_BEAMS).contains(&beams),
            Invalid,
            "there can be 1 to {MAX_BEAMS} beams, not {beams}"
        );
        ensure!(!self.stops.contains(&String::new()), Invalid, "a stop string cannot be empty");
        Ok(())
    }
}

fn one_or_many<T: serde::de::DeserializeOwned>(config: &Config, key: &str) -> Result<Vec<T>> {
    match config.value()[key].is_array() {
        true => config.require(key),
        false => config.get(key).map(Vec::from_iter),
    }
}

/// These would change the answer, unless they have the value beside them.
fn refuse_unsupported(config: &Config) -> Result<()> {
    let neutral = json!({
        "typical_p": 1, "epsilon_cutoff": 0, "eta_cutoff": 0, "top_h": null, "penalty_alpha": 0,
        "guidance_scale": 1, "num_beam_groups": 1, "diversity_penalty": 0, "dola_layers": null,
        "encoder_repetition_penalty": 1, "encoder_no_repeat_ngram_size": 0, "sequence_bias": null,
        "exponential_decay_length_penalty": null, "force_words_ids": null, "token_healing": false,
        "watermarking_config": null, "condition_on_prev_tokens": false, "logprob_threshold": null,
        "no_speech_threshold": null, "compression_ratio_threshold": null,
    });
    for (key, neutral) in neutral.as_object().into_iter().flatten() {
        let value: &Value = &config.value()[key];
        let is_same_number = value.is_number() && value.as_f64() == neutral.as_f64();
        if !(value.is_null() || value == neutral || is_same_number) {
            return Err(
                config.fault(key, &"this setting is not supported; remove it to do without")
            );
        }
    }
    Ok(())
}
