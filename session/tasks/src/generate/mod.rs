//! Text from text: continuing a prompt, answering a conversation, translating or summarising.

mod chat;
mod message;
mod model;
mod options;
mod stream;
mod template;
mod tojson;

use std::ops::ControlFlow;

pub use chat::Chat;
pub use message::Message;
pub use model::LanguageModel;
pub use options::GenerateOptions;

use crate::decode::{Answer, Finish, Guide, Sequences, Settings};
use crate::tokenizer::Tokenizer;
use crate::{Error, Folder, Result};
use stream::TextStream;
use template::Template;

/// Takes each piece of text as it comes, and may end the answer.
type OnText<'a> = &'a mut dyn FnMut(&str) -> ControlFlow<()>;

/// Generates text with a decoder, such as Llama or GPT-2, or an encoder and a decoder, such as T5.
///
/// ```no_run
/// use std::ops::ControlFlow;
/// use tensorill_tasks::{Folder, GenerateOptions, Generator, Message};
///
/// let generator = Generator::load(&Folder::open("smollm2")?)?;
/// let options = GenerateOptions::new().max_tokens(40);
/// println!("{}", generator.generate("The ferry was late because", &options)?.text);
///
/// generator.stream(&[Message::user("What do bees make?")], &options, |text| {
///     print!("{text}");
///     ControlFlow::Continue(())
/// })?;
/// # Ok::<(), tensorill_tasks::Error>(())
/// ```
pub struct Generator {
    model: LanguageModel,
    tokenizer: Tokenizer,
    template: Option<Template>,
}

/// What a [`Generator`] starts from. Strings and lists of messages convert to it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Prompt<'a> {
    /// Text to be taken as it is.
    Text(&'a str),
    /// A conversation, which goes through the model's chat template.
    Messages(&'a [Message]),
}

/// The answer to one prompt.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Generation {
    /// The new text, without special tokens and without a stop string.
    pub text: String,
    /// The new tokens, with the end token if one came.
    pub tokens: Vec<u32>,
    /// Why it ended.
    pub finish: Finish,
    /// How many tokens the prompt had.
    pub prompt_tokens: usize,
    /// How many of those a [`Chat`] did not have to read again.
    pub cached_tokens: usize,
}

impl Generator {
    /// Loads the model, its tokenizer and its chat template.
    pub fn load(folder: &Folder) -> Result<Self> {
        let (tokenizer, template) = (Tokenizer::load(folder)?, Template::read(folder)?);
        Ok(Self { model: LanguageModel::load(folder)?, tokenizer, template })
    }

    /// Answers a prompt.
    pub fn generate<'a>(
        &self,
        prompt: impl Into<Prompt<'a>>,
        options: &GenerateOptions,
    ) -> Result<Generation> {
        self.stream(prompt, options, |_| ControlFlow::Continue(()))
    }

    /// As [`generate`](Self::generate), and hands over the text as it comes. The pieces add up to
    /// the answer's text, and none splits a character. `on_text` may end the answer.
    pub fn stream<'a>(
        &self,
        prompt: impl Into<Prompt<'a>>,
        options: &GenerateOptions,
        mut on_text: impl FnMut(&str) -> ControlFlow<()>,
    ) -> Result<Generation> {
        self.answer(prompt.into(), options, &mut on_text, &mut None)
    }

    /// Answers several prompts in batches, which is faster than one by one and gives the same.
    pub fn generate_all(
        &self,
        prompts: &[Prompt],
        options: &GenerateOptions,
    ) -> Result<Vec<Generation>> {
        let settings = options.over(&self.model.defaults)?;
        let ids = prompts.iter().map(|&it| self.ids(it, options)).collect::<Result<Vec<_>>>()?;
        let on_text = &mut |_: &str| ControlFlow::Continue(());
        let mut writer = self.writer(prompts, &ids, &settings, on_text);
        let answers = self.model.answer_all(&ids, &settings, options.seed, &mut writer)?;
        writer.finish(answers, &ids)
    }

    /// Starts a conversation. It fails if the model has no chat template.
    pub fn chat(&self) -> Result<Chat<'_>> {
        self.template().map(|_| Chat::new(self))
    }

    /// The text that the chat template makes of a conversation, which is what the model reads.
    pub fn render(&self, messages: &[Message], options: &GenerateOptions) -> Result<String> {
        self.template()?.render(messages, &options.variables)
    }

    fn template(&self) -> Result<&Template> {
        let why = "the model has no chat template, so it takes a prompt and no messages";
        self.template.as_ref().ok_or_else(|| Error::Unsupported(why.into()))
    }

    fn ids(&self, prompt: Prompt, options: &GenerateOptions) -> Result<Vec<u32>> {
        match prompt {
            Prompt::Text(text) => self.tokenizer.ids(text, false),
            Prompt::Messages(messages) => {
                self.tokenizer.ids(&self.render(messages, options)?, true)
            }
        }
    }

    fn answer<'a>(
        &'a self,
        prompt: Prompt,
        options: &GenerateOptions,
        on_text: OnText,
        kept: &mut Option<Sequences<'a>>,
    ) -> Result<Generation> {
        let (settings, ids) = (options.over(&self.model.defaults)?, [self.ids(prompt, options)?]);
        let mut writer = self.writer(&[prompt], &ids, &settings, on_text);
        let (answer, cached_tokens) =
            self.model.answer(&ids[0], &settings, options.seed, &mut writer, kept)?;
        Ok(Generation { cached_tokens, ..writer.finish(vec![answer], &ids)?.remove(0) })
    }

    fn writer<'a>(
        &'a self,
        prompts: &[Prompt],
        ids: &[Vec<u32>],
        settings: &'a Settings,
        on_text: OnText<'a>,
    ) -> Writer<'a> {
        let (tokenizer, stops) = (&self.tokenizer, &settings.stops);
        let stream = |(prompt, ids): (&Prompt, &Vec<u32>)| {
            let continues = matches!(prompt, Prompt::Text(_)) && !self.model.has_encoder();
            TextStream::new(tokenizer, stops, if continues { ids } else { &[] })
        };
        Writer { streams: prompts.iter().zip(ids).map(stream).collect(), tokenizer, stops, on_text }
    }
}

/// Turns each prompt's new tokens into text, and watches it for stop strings.
struct Writer<'a> {
    streams: Vec<TextStream<'a>>,
    tokenizer: &'a Tokenizer,
    stops: &'a [String],
    on_text: OnText<'a>,
}

impl Writer<'_> {
    fn finish(self, answers: Vec<Answer>, prompts: &[Vec<u32>]) -> Result<Vec<Generation>> {
        let mut generations = Vec::new();
        for ((stream, Answer { tokens, finish }), prompt) in
            self.streams.into_iter().zip(answers).zip(prompts)
        {
            let (text, given) = stream.finish()?;
            if given < text.len() {
                let _ = (self.on_text)(&text[given..]);
            }
            let prompt_tokens = prompt.len();
            generations.push(Generation { text, tokens, finish, prompt_tokens, cached_tokens: 0 });
        }
        Ok(generations)
    }
}

impl Guide for Writer<'_> {
    fn accept(&mut self, prompt: usize, token: u32) -> Result<bool> {
        let stream = &mut self.streams[prompt];
        let text = stream.push(token)?;
        Ok((!text.is_empty() && (self.on_text)(text).is_break()) || stream.is_stopped())
    }

    fn stops(&self, tokens: &[u32]) -> Result<bool> {
        if self.stops.is_empty() {
            return Ok(false);
        }
        let text = self.tokenizer.text(tokens)?;
        Ok(self.stops.iter().any(|stop| text.contains(stop)))
    }
}

impl<'a> From<&'a str> for Prompt<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

impl<'a> From<&'a String> for Prompt<'a> {
    fn from(text: &'a String) -> Self {
        Self::Text(text)
    }
}

impl<'a> From<&'a [Message]> for Prompt<'a> {
    fn from(messages: &'a [Message]) -> Self {
        Self::Messages(messages)
    }
}

impl<'a> From<&'a Vec<Message>> for Prompt<'a> {
    fn from(messages: &'a Vec<Message>) -> Self {
        Self::Messages(messages)
    }
}

impl<'a, const N: usize> From<&'a [Message; N]> for Prompt<'a> {
    fn from(messages: &'a [Message; N]) -> Self {
        Self::Messages(messages)
    }
}
