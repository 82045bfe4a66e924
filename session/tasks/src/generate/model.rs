//! A model that continues token ids, and knows no text.

use std::ops::ControlFlow;
use std::slice;

use fastrand::Rng;
use session::Tensor;

use super::GenerateOptions;
use crate::decode::{Answer, Decoder, Finish, Guide, Search, Sequences, Settings, Source};
use crate::encode::Encoder;
use crate::error::ensure;
use crate::folder::Part;
use crate::inputs::find_output;
use crate::{Error, Folder, Result};

const DEFAULT_NEW_TOKENS: usize = 1024;
const BATCH_ROWS: usize = 16;
/// A batch's prompts have at most this many tokens together, which bounds its cache.
const BATCH_TOKENS: usize = 4096;
/// How much longer than its shortest a batch's prompts may be. Each such token costs a step.
const BATCH_SPREAD: usize = 32;

/// A decoder, or an encoder and a decoder, without the tokenizer. [`Generator`](crate::Generator)
/// has one too.
///
/// ```no_run
/// use std::ops::ControlFlow;
/// use tensorill_tasks::{Folder, GenerateOptions, LanguageModel};
///
/// let model = LanguageModel::load(&Folder::open("smollm2")?)?;
/// let options = GenerateOptions::new().greedy().max_tokens(8);
/// let new = model.generate(&[504, 3575, 282], &options, |_| ControlFlow::Continue(()))?;
/// # Ok::<(), tensorill_tasks::Error>(())
/// ```
pub struct LanguageModel {
    decoder: Decoder,
    encoder: Option<Encoder>,
    pub(super) defaults: Settings,
    context: Option<usize>,
}

impl LanguageModel {
    /// Loads the graphs, and the settings for generating.
    pub fn load(folder: &Folder) -> Result<Self> {
        let (defaults, decoder) = (Settings::read(folder)?, Decoder::load(folder)?);
        let encoder = decoder.needs_encoder.then(|| {
            let path = folder.graph(Part::Encoder)?;
            let session =
                folder.session(path.ok_or_else(|| folder.missing_file("encoder_model.onnx"))?)?;
            Encoder::new(folder, &session, &find_output(&session, &["last_hidden_state"])?.name)
        });
        Ok(Self { decoder, encoder: encoder.transpose()?, defaults, context: context(folder)? })
    }

    /// The most tokens that it can attend to, if there is a limit.
    pub fn context(&self) -> Option<usize> {
        self.context
    }

    /// How many tokens it gives logits for, if its graph says.
    pub fn vocabulary(&self) -> Option<usize> {
        self.decoder.vocabulary
    }

    /// The new tokens, with the end token if one came. `on_token` sees each as it is chosen, and
    /// may end the answer. Stop strings need a tokenizer, and are refused.
    pub fn generate(
        &self,
        prompt: &[u32],
        options: &GenerateOptions,
        mut on_token: impl FnMut(u32) -> ControlFlow<()>,
    ) -> Result<Vec<u32>> {
        self.generate_to(prompt, options, &mut on_token)
    }

    fn generate_to(
        &self,
        prompt: &[u32],
        options: &GenerateOptions,
        on_token: &mut dyn FnMut(u32) -> ControlFlow<()>,
    ) -> Result<Vec<u32>> {
        struct Tokens<'a>(&'a mut dyn FnMut(u32) -> ControlFlow<()>);
        impl Guide for Tokens<'_> {
            fn accept(&mut self, _: usize, token: u32) -> Result<bool> {
                Ok(self.0(token).is_break())
            }
        }
        let settings = options.over(&Settings { stops: Vec::new(), ..self.defaults.clone() })?;
        ensure!(settings.stops.is_empty(), Invalid, "stop strings need a Generator");
        let guide = &mut Tokens(on_token);
        Ok(self.answer(prompt, &settings, options.seed, guide, &mut None)?.0.tokens)
    }

    pub(super) fn has_encoder(&self) -> bool {
        self.encoder.is_some()
    }

    /// Answers one prompt. `kept` has what an earlier one left, and gets what this one leaves. Also
    /// returns how many of the prompt's tokens were in there.
    pub(super) fn answer<'a>(
        &'a self,
        prompt: &[u32],
        settings: &Settings,
        seed: Option<u64>,
        guide: &mut dyn Guide,
        kept: &mut Option<Sequences<'a>>,
    ) -> Result<(Answer, usize)> {
        let Some(search) = self.search(0, prompt, settings, seed)? else {
            return Ok((nothing(), 0));
        };
        let (mut sequences, cached) = match kept.take().filter(|_| !self.has_encoder()) {
            Some(mut sequences) => {
                sequences.select(&[0])?;
                let cached = sequences.replace(search.prompt.into())?;
                (sequences, cached)
            }
            None => (self.start(&[prompt], slice::from_ref(&search))?, 0),
        };
        let answer = Search::run(&mut [search], &mut sequences, guide)?.remove(0);
        *kept = Some(sequences);
        Ok((answer, cached))
    }

    /// Answers prompts in batches of like lengths.
    pub(super) fn answer_all(
        &self,
        prompts: &[Vec<u32>],
        settings: &Settings,
        seed: Option<u64>,
        guide: &mut dyn Guide,
    ) -> Result<Vec<Answer>> {
        let mut searches = Vec::new();
        for (number, prompt) in prompts.iter().enumerate() {
            searches.extend(self.search(number, prompt, settings, seed)?);
        }
        let length = |search: &Search| prompts[search.number].len();
        searches.sort_by_key(length);
        let pads = self.encoder.as_ref().is_none_or(Encoder::has_mask);
        let (mut answers, mut rest) = (vec![nothing(); prompts.len()], &mut searches[..]);
        while let Some(shortest) = rest.first().map(length) {
            let most = if settings.beams > 1 { 1 } else { BATCH_ROWS };
            let room = (BATCH_TOKENS / shortest.max(1)).clamp(1, most);
            let longest = shortest + if pads { BATCH_SPREAD } else { 0 };
            let count = rest.iter().take(room).take_while(|it| length(it) <= longest).count();
            let batch;
            (batch, rest) = rest.split_at_mut(count);
            let given: Vec<_> = batch.iter().map(|search| &*prompts[search.number]).collect();
            let mut sequences = self.start(&given, batch)?;
            for (answer, search) in
                Search::run(batch, &mut sequences, guide)?.into_iter().zip(&*batch)
            {
                answers[search.number] = answer;
            }
        }
        Ok(answers)
    }

    /// The search for a prompt's answer, unless no token is wanted.
    fn search<'a>(
        &self,
        number: usize,
        prompt: &'a [u32],
        settings: &'a Settings,
        seed: Option<u64>,
    ) -> Result<Option<Search<'a>>> {
        let context = self.context.unwrap_or(usize::MAX);
        if prompt.len() + usize::from(!self.has_encoder()) > context {
            return Err(Error::TooLong { tokens: prompt.len(), context });
        }
        let begin = |token: Option<&'a u32>, why: &str| {
            token.map(slice::from_ref).ok_or_else(|| Error::Invalid(why.into()))
        };
        let prompt = match prompt {
            _ if self.has_encoder() => begin(
                settings.decoder_start.as_ref().or(settings.begin.as_ref()),
                "the model's configuration has no 'decoder_start_token_id'",
            )?,
            [] => begin(settings.begin.as_ref(), "the prompt is empty")?,
            _ => prompt,
        };
        let room = settings.max_length.map(|most| most.saturating_sub(prompt.len()));
        let usual = room.filter(|&room| room > 0).unwrap_or(DEFAULT_NEW_TOKENS);
        let end =
            prompt.len().saturating_add(settings.max_new_tokens.unwrap_or(usual)).min(context);
        let random =
            seed.map_or_else(Rng::new, |it| Rng::with_seed(it.wrapping_add(number as u64)));
        Ok((end > prompt.len()).then_some(Search { settings, number, prompt, end, random }))
    }

    /// Runs the encoder, if there is one, on what was `given`, and starts the decoder's rows.
    fn start(&self, given: &[&[u32]], searches: &[Search]) -> Result<Sequences<'_>> {
        let source = self.encoder.as_ref().map(|encoder| -> Result<_> {
            let states = encoder.run(&Vec::from_iter(given.iter().map(|&ids| (ids, None))))?;
            let width = states.len_of(1)?;
            let mask = given.iter().flat_map(|ids| (0..width).map(|at| i64::from(at < ids.len())));
            Ok(Source { states, mask: Tensor::from_vec(&[given.len(), width], mask.collect())? })
        });
        let shortest = searches.iter().map(|search| search.prompt.len()).min().unwrap_or(0);
        let rows = searches.iter().map(|search| search.prompt[..shortest].into()).collect();
        Ok(Sequences::new(&self.decoder, rows, source.transpose()?))
    }
}

fn nothing() -> Answer {
    Answer { tokens: Vec::new(), finish: Finish::Length }
}

fn context(folder: &Folder) -> Result<Option<usize>> {
    const KEYS: [&str; 4] =
        ["max_position_embeddings", "n_positions", "max_seq_len", "context_length"];
    let (config, genai) = (folder.config("config.json")?, folder.config("genai_config.json")?);
    // T5's positions are relative, and its `n_positions` is only what it was trained on.
    if config.get::<usize>("relative_attention_num_buckets")?.is_some() {
        return Ok(None);
    }
    let configs = [genai.section("model"), config.section("text_config"), config];
    configs.iter().find_map(|config| config.any(&KEYS).transpose()).transpose()
}
