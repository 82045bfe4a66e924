//! Generating text.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use pyo3::prelude::*;
use tensorill_tasks::{GenerateOptions, Generation, Message, Prompt};

use super::folder::{Location, with_given};
use crate::detach::{call_back, detach, should_stop};
use crate::error::Result;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Options {
    max_tokens: Option<usize>,
    min_tokens: Option<usize>,
    greedy: Option<bool>,
    temperature: Option<f32>,
    top_k: Option<usize>,
    top_p: Option<f32>,
    min_p: Option<f32>,
    repetition_penalty: Option<f32>,
    no_repeat_ngram: Option<usize>,
    beams: Option<usize>,
    length_penalty: Option<f32>,
    stop: Vec<String>,
    ignore_end: Option<bool>,
    seed: Option<u64>,
    /// Each in JSON.
    template_variables: BTreeMap<String, String>,
}

impl From<Options> for GenerateOptions {
    fn from(given: Options) -> Self {
        let all = with_given!(Self::new(), given, max_tokens, min_tokens, beams, length_penalty);
        let all = with_given!(all, given, temperature, top_k, top_p, min_p, seed);
        let all = with_given!(all, given, repetition_penalty, no_repeat_ngram);
        let all = if given.greedy == Some(true) { all.greedy() } else { all };
        let all = if given.ignore_end == Some(true) { all.ignore_end() } else { all };
        let all = given.stop.into_iter().fold(all, Self::stop);
        let variables = given.template_variables.into_iter();
        variables.fold(all, |all, (name, json)| all.template_variable(name, json))
    }
}

/// A prompt's text, and whether that is a conversation in JSON.
#[derive(FromPyObject)]
pub struct Text(String, bool);

impl Text {
    fn messages(&self) -> Result<Option<Vec<Message>>> {
        Ok(self.1.then(|| Message::from_json(&self.0)).transpose()?)
    }

    fn prompt<'a>(&'a self, messages: Option<&'a [Message]>) -> Prompt<'a> {
        messages.map_or(Prompt::Text(&self.0), Prompt::Messages)
    }
}

/// The fields of `tensorill.Generation`.
#[derive(IntoPyObject)]
pub struct Answer {
    text: String,
    tokens: Vec<u32>,
    finish: String,
    prompt_tokens: usize,
}

impl From<Generation> for Answer {
    fn from(Generation { text, tokens, finish, prompt_tokens, .. }: Generation) -> Self {
        Self { text, tokens, finish: format!("{finish:?}").to_lowercase(), prompt_tokens }
    }
}

pub fn handing_to(on_text: Option<Py<PyAny>>) -> impl FnMut(&str) -> ControlFlow<()> {
    move |piece| {
        if let Some(on_text) = &on_text {
            call_back(|py| on_text.call1(py, (piece,)).map(drop));
        }
        if should_stop() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

#[pyclass(frozen, module = "tensorill._native")]
pub struct Generator(pub(super) tensorill_tasks::Generator);

#[pymethods]
impl Generator {
    #[new]
    fn new(py: Python<'_>, location: Location) -> Result<Self> {
        detach(py, || tensorill_tasks::Generator::load(&location.open()?)).map(Self)
    }

    fn generate(
        &self,
        py: Python<'_>,
        text: Text,
        options: Options,
        on_text: Option<Py<PyAny>>,
    ) -> Result<Answer> {
        let (messages, options) = (text.messages()?, options.into());
        let prompt = text.prompt(messages.as_deref());
        detach(py, || self.0.stream(prompt, &options, handing_to(on_text))).map(Answer::from)
    }

    fn generate_all(
        &self,
        py: Python<'_>,
        texts: Vec<Text>,
        options: Options,
    ) -> Result<Vec<Answer>> {
        let messages = texts.iter().map(Text::messages).collect::<Result<Vec<_>>>()?;
        let prompts = texts.iter().zip(&messages).map(|(text, it)| text.prompt(it.as_deref()));
        let (prompts, options): (Vec<_>, _) = (prompts.collect(), options.into());
        let answers = detach(py, || self.0.generate_all(&prompts, &options))?;
        Ok(answers.into_iter().map(Answer::from).collect())
    }
}
