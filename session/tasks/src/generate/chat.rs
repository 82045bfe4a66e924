//! A conversation that keeps its cache from one message to the next.

use std::ops::ControlFlow;

use super::{GenerateOptions, Generation, Generator, Message, OnText, Prompt};
use crate::Result;
use crate::decode::Sequences;

/// A conversation with a [`Generator`]. The model reads only what is new since its last answer.
///
/// ```no_run
/// use tensorill_tasks::{Folder, GenerateOptions, Generator, Message};
///
/// let generator = Generator::load(&Folder::open("smollm2")?)?;
/// let (mut chat, options) = (generator.chat()?, GenerateOptions::new());
/// chat.messages_mut().push(Message::system("Answer in one sentence."));
/// println!("{}", chat.say("I keep 12 bees.", &options)?.text);
/// println!("{}", chat.say("What do they make?", &options)?.text);
/// # Ok::<(), tensorill_tasks::Error>(())
/// ```
pub struct Chat<'a> {
    generator: &'a Generator,
    messages: Vec<Message>,
    kept: Option<Sequences<'a>>,
}

impl<'a> Chat<'a> {
    pub(super) fn new(generator: &'a Generator) -> Self {
        Self { generator, messages: Vec::new(), kept: None }
    }

    /// The conversation so far.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// The conversation, to be changed at will. The cache serves up to the first change.
    pub fn messages_mut(&mut self) -> &mut Vec<Message> {
        &mut self.messages
    }

    /// Adds the user's message and the model's answer. If it fails, it adds neither.
    pub fn say(&mut self, text: &str, options: &GenerateOptions) -> Result<Generation> {
        self.stream(text, options, |_| ControlFlow::Continue(()))
    }

    /// As [`say`](Self::say), and hands over the text as [`Generator::stream`] does.
    pub fn stream(
        &mut self,
        text: &str,
        options: &GenerateOptions,
        mut on_text: impl FnMut(&str) -> ControlFlow<()>,
    ) -> Result<Generation> {
        self.answer(text, options, &mut on_text)
    }

    fn answer(
        &mut self,
        text: &str,
        options: &GenerateOptions,
        on_text: OnText,
    ) -> Result<Generation> {
        self.messages.push(Message::user(text));
        let prompt = Prompt::Messages(&self.messages);
        let answer = self.generator.answer(prompt, options, on_text, &mut self.kept);
        match &answer {
            Ok(answer) => self.messages.push(Message::assistant(&answer.text)),
            Err(_) => drop(self.messages.pop()),
        }
        answer
    }
}
