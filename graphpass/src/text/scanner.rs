//! The marks, words and quoted strings of the text form.

use crate::word::is_plain;
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub(super) struct Scanner<'a> {
    text: &'a str,
    rest: &'a str,
}

impl<'a> Scanner<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, rest: text }
    }

    pub(super) fn error(&self, problem: impl ToString) -> Error {
        let line = 1 + self.text[..self.text.len() - self.rest.len()].matches('\n').count();
        Error::Syntax { line, problem: problem.to_string() }
    }

    pub(super) fn expected(&self, what: &str) -> Error {
        let found: String = self.rest.lines().next().unwrap_or("").chars().take(30).collect();
        match found.trim() {
            "" => self.error(format_args!("expected {what} at the end")),
            found => self.error(format_args!("expected {what} at `{}`", found.escape_debug())),
        }
    }

    /// The next character that is no space or comment. The end of a line counts.
    pub(super) fn peek(&mut self) -> Option<char> {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\r']);
        if self.rest.starts_with('#') {
            self.rest = self.rest.trim_start_matches(|letter| letter != '\n');
        }
        self.rest.chars().next()
    }

    pub(super) fn eat(&mut self, mark: &str) -> bool {
        self.peek();
        self.rest.strip_prefix(mark).inspect(|rest| self.rest = rest).is_some()
    }

    pub(super) fn expect(&mut self, mark: &str) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.expected(&format!("`{mark}`"))) }
    }

    /// Passes one character, or a whole quoted string.
    pub(super) fn skip(&mut self) -> Result<()> {
        match self.peek() {
            Some('"') => drop(self.bytes()?),
            next => self.rest = &self.rest[next.map_or(0, char::len_utf8)..],
        }
        Ok(())
    }

    /// What lies between an earlier state and this one.
    pub(super) fn since(&self, earlier: Self) -> &'a str {
        earlier.rest[..earlier.rest.len() - self.rest.len()].trim()
    }

    /// A plain word, which may be empty.
    pub(super) fn plain(&mut self) -> &'a str {
        self.peek();
        let start = *self;
        self.rest = self.rest.trim_start_matches(is_plain);
        self.since(start)
    }

    pub(super) fn parsed<T: std::str::FromStr>(&mut self, what: &str) -> Result<T> {
        let start = *self;
        self.plain().parse().map_err(|_| start.expected(what))
    }

    /// A plain or a quoted name.
    pub(super) fn name(&mut self) -> Result<String> {
        match self.peek() {
            Some('"') => String::from_utf8(self.bytes()?).map_err(|error| self.error(error)),
            Some(letter) if is_plain(letter) => Ok(self.plain().to_owned()),
            _ => Err(self.expected("a name")),
        }
    }

    /// A quoted string with Rust's escapes.
    pub(super) fn bytes(&mut self) -> Result<Vec<u8>> {
        self.expect("\"")?;
        let mut bytes = Vec::new();
        loop {
            let end = self.rest.find(['"', '\\', '\n']).unwrap_or(self.rest.len());
            bytes.extend(self.rest[..end].bytes());
            self.rest = &self.rest[end..];
            let Some(escape) = self.rest.strip_prefix('\\') else {
                return self.expect("\"").map(|()| bytes);
            };
            self.rest = unescape(escape, &mut bytes).ok_or_else(|| self.expected("an escape"))?;
        }
    }

    /// Items with commas between them, up to `close`. They may take several lines.
    pub(super) fn list<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        let mut may_go_on = true;
        loop {
            while self.eat("\n") {}
            if self.eat(close) {
                return Ok(items);
            } else if !may_go_on {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
            items.push(item(self)?);
            may_go_on = self.eat(",");
        }
    }
}

/// Appends what the text after a backslash stands for, and gives the rest.
fn unescape<'a>(text: &'a str, bytes: &mut Vec<u8>) -> Option<&'a str> {
    let (kind, rest) = text.split_at_checked(1)?;
    let (letter, rest) = match kind {
        "x" => {
            let (digits, rest) = rest.split_at_checked(2)?;
            bytes.push(u8::from_str_radix(digits, 16).ok()?);
            return Some(rest);
        }
        "u" => {
            let (digits, rest) = rest.strip_prefix('{')?.split_once('}')?;
            (char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, rest)
        }
        "n" => ('\n', rest),
        "r" => ('\r', rest),
        "t" => ('\t', rest),
        "0" => ('\0', rest),
        "\\" | "\"" | "'" => (kind.chars().next()?, rest),
        _ => return None,
    };
    bytes.extend(letter.encode_utf8(&mut [0; 4]).bytes());
    Some(rest)
}
