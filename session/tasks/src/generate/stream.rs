//! Text that grows a token at a time, and is given out only when no later token can change it.

use crate::Result;
use crate::tokenizer::Tokenizer;

pub(super) struct TextStream<'a> {
    tokenizer: &'a Tokenizer,
    stops: &'a [String],
    /// The tokens that have no text yet, after some that have. A token's text depends on whether it
    /// is the first, so it is what decoding it after the others adds.
    window: Vec<u32>,
    decoded: usize,
    text: String,
    /// How many bytes of the text have been given out.
    given: usize,
    is_stopped: bool,
}

impl<'a> TextStream<'a> {
    /// The text is to continue that of `before`.
    pub fn new(tokenizer: &'a Tokenizer, stops: &'a [String], before: &[u32]) -> Self {
        let (window, decoded, text) = (before.into(), before.len(), String::new());
        Self { tokenizer, stops, window, decoded, text, given: 0, is_stopped: false }
    }

    /// Whether a stop string has come. The text ends before it.
    pub fn is_stopped(&self) -> bool {
        self.is_stopped
    }

    /// Returns the text that is now certain, which may be none.
    pub fn push(&mut self, token: u32) -> Result<&str> {
        self.window.push(token);
        let added = self.added()?;
        // The decoder writes this for a character whose last bytes are still to come.
        if !added.is_empty() && !added.ends_with(char::REPLACEMENT_CHARACTER) {
            self.window.drain(..self.decoded);
            self.decoded = self.window.len();
            self.append(&added);
        }
        let unsent = &self.text[self.given..];
        let may_stop = |&at: &usize| self.stops.iter().any(|stop| stop.starts_with(&unsent[at..]));
        let held = unsent.char_indices().map(|(at, _)| at).find(may_stop);
        let sure = held.filter(|_| !self.is_stopped).unwrap_or(unsent.len());
        self.given += sure;
        Ok(&unsent[..sure])
    }

    /// Returns the whole text, and where the part that was held back starts.
    pub fn finish(mut self) -> Result<(String, usize)> {
        let added = self.added()?;
        self.append(&added);
        Ok((self.text, self.given))
    }

    fn added(&self) -> Result<String> {
        let before = self.tokenizer.text(&self.window[..self.decoded])?;
        let after = self.tokenizer.text(&self.window)?;
        match after.strip_prefix(&before) {
            Some(added) => Ok(added.into()),
            // A stray byte makes some decoders give up on the good ones before it too.
            None => self.tokenizer.text(&self.window[self.decoded..]),
        }
    }

    fn append(&mut self, added: &str) {
        if self.is_stopped {
            return;
        }
        self.text.push_str(added);
        let unsent = &self.text[self.given..];
        if let Some(place) = self.stops.iter().filter_map(|stop| unsent.find(stop)).min() {
            self.text.truncate(self.given + place);
            self.is_stopped = true;
        }
    }
}
