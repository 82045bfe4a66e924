//! The caller's choices, which go before those of the model's folder.

use crate::Result;
use crate::decode::Settings;

/// How to generate. Whatever is not set here is as `generation_config.json` says.
///
/// A temperature, top-k, top-p or min-p turns sampling on, and asking for beams without one of them
/// turns it off.
///
/// ```
/// let options = tensorill_tasks::GenerateOptions::new().temperature(0.7).seed(1).stop("\n\n");
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct GenerateOptions {
    max_tokens: Option<usize>,
    min_tokens: Option<usize>,
    is_greedy: bool,
    temperature: Option<f32>,
    top_k: Option<usize>,
    top_p: Option<f32>,
    min_p: Option<f32>,
    repetition_penalty: Option<f32>,
    no_repeat_ngram: Option<usize>,
    beams: Option<usize>,
    length_penalty: Option<f32>,
    stops: Vec<String>,
    ignores_end: bool,
    pub(super) seed: Option<u64>,
    pub(super) variables: Vec<(String, String)>,
}

impl GenerateOptions {
    /// All as the folder says.
    pub fn new() -> Self {
        Self::default()
    }

    /// The most new tokens. If the folder does not say either, it is 1,024.
    pub fn max_tokens(self, count: usize) -> Self {
        Self { max_tokens: Some(count), ..self }
    }

    /// Bans the end token until there are this many new ones.
    pub fn min_tokens(self, count: usize) -> Self {
        Self { min_tokens: Some(count), ..self }
    }

    /// Takes the likeliest token each time, with no sampling and no beams. Penalties still apply.
    pub fn greedy(self) -> Self {
        Self { is_greedy: true, ..self }
    }

    /// Divides the logits by this before sampling. 0 turns sampling off.
    pub fn temperature(self, temperature: f32) -> Self {
        Self { temperature: Some(temperature), ..self }
    }

    /// Samples among this many of the likeliest tokens, or all for 0. As in transformers, it is 50
    /// if the folder does not say.
    pub fn top_k(self, count: usize) -> Self {
        Self { top_k: Some(count), ..self }
    }

    /// Samples among the fewest tokens whose probabilities add up to this.
    pub fn top_p(self, share: f32) -> Self {
        Self { top_p: Some(share), ..self }
    }

    /// Samples among the tokens that have at least this share of the likeliest one's probability.
    pub fn min_p(self, share: f32) -> Self {
        Self { min_p: Some(share), ..self }
    }

    /// Above 1, makes the tokens of the prompt and of the answer so far less likely.
    pub fn repetition_penalty(self, penalty: f32) -> Self {
        Self { repetition_penalty: Some(penalty), ..self }
    }

    /// Lets no run of this many tokens come twice. 0 allows any.
    pub fn no_repeat_ngram(self, size: usize) -> Self {
        Self { no_repeat_ngram: Some(size), ..self }
    }

    /// Searches with this many beams. The text then comes all at the end.
    pub fn beams(self, count: usize) -> Self {
        Self { beams: Some(count), ..self }
    }

    /// Divides a beam's log probability by its length to this power, so more favours long answers.
    pub fn length_penalty(self, power: f32) -> Self {
        Self { length_penalty: Some(power), ..self }
    }

    /// Adds a string before which the text ends.
    pub fn stop(mut self, text: impl Into<String>) -> Self {
        self.stops.push(text.into());
        self
    }

    /// Goes on past the model's end token.
    pub fn ignore_end(self) -> Self {
        Self { ignores_end: true, ..self }
    }

    /// Makes sampling repeatable. The prompts of a batch take this seed, the next, and so on.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// Gives the chat template a variable, such as `tools` or `enable_thinking`, written in JSON.
    pub fn template_variable(mut self, name: impl Into<String>, json: impl Into<String>) -> Self {
        self.variables.push((name.into(), json.into()));
        self
    }

    pub(super) fn over(&self, defaults: &Settings) -> Result<Settings> {
        let mut all = defaults.clone();
        all.max_new_tokens = self.max_tokens.or(all.max_new_tokens);
        all.min_new_tokens = self.min_tokens.or(all.min_new_tokens);
        all.sampling.temperature = self.temperature.unwrap_or(all.sampling.temperature);
        all.sampling.top_k = self.top_k.unwrap_or(all.sampling.top_k);
        all.sampling.top_p = self.top_p.unwrap_or(all.sampling.top_p);
        all.sampling.min_p = self.min_p.unwrap_or(all.sampling.min_p);
        all.repetition_penalty = self.repetition_penalty.unwrap_or(all.repetition_penalty);
        all.no_repeat_ngram = self.no_repeat_ngram.unwrap_or(all.no_repeat_ngram);
        all.length_penalty = self.length_penalty.unwrap_or(all.length_penalty);
        all.beams = if self.is_greedy { 1 } else { self.beams.unwrap_or(all.beams) };
        let is_asked =
            self.temperature.or(self.top_p).or(self.min_p).is_some() || self.top_k.is_some();
        let is_usual = all.samples && self.beams.is_none_or(|beams| beams == 1);
        all.samples = !self.is_greedy && (is_asked || is_usual);
        all.stops.extend_from_slice(&self.stops);
        if self.ignores_end {
            all.ends.clear();
        }
        all.check()?;
        Ok(all)
    }
}
