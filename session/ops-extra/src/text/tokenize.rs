//! Cutting texts into tokens by regular expressions in RE2's syntax.

use std::ops::Range;

use ndtensor::{ByteString, DType};
use regex_automata::meta::Regex;
use regex_automata::util::syntax;
use regex_automata::{Anchored, Input, MatchKind};
use runtime::{Args, Context, Fault, Op, OpResult, Outputs, bail, ensure};

use super::re2::from_re2;
use super::strings;

/// A pattern of which the leftmost match counts, and of several there the longest.
#[derive(Debug)]
pub struct LongestMatch {
    leftmost: Regex,
    longest: Regex,
}

impl LongestMatch {
    pub fn new(pattern: &[u8]) -> OpResult<Self> {
        let invalid = |why: &dyn std::fmt::Display| {
            let pattern = ByteString::from(pattern);
            Fault::new(format_args!("the pattern {pattern:?} is not valid: {why}"))
        };
        let text = from_re2(str::from_utf8(pattern).map_err(|why| invalid(&why))?);
        let parsed = syntax::parse_with(&text, &syntax::Config::new().octal(true));
        let parsed = parsed.map_err(|why| invalid(&why))?;
        let build = |kind| {
            let config = Regex::config().match_kind(kind);
            Regex::builder().configure(config).build_from_hir(&parsed).map_err(|why| invalid(&why))
        };
        Ok(Self { leftmost: build(MatchKind::LeftmostFirst)?, longest: build(MatchKind::All)? })
    }

    fn find(&self, text: &str, from: usize) -> Option<Range<usize>> {
        let rest = |from| Input::new(text).range(from..);
        let first = self.leftmost.search(&(from <= text.len()).then(|| rest(from))?)?;
        let longest = self.longest.search_half(&rest(first.start()).anchored(Anchored::Yes));
        Some(first.start()..longest.map_or(first.end(), |end| end.offset()))
    }
}

#[derive(Debug)]
pub enum Tokens {
    Characters,
    Matching(LongestMatch),
    /// Each pattern cuts the pieces that those before it left.
    Between(Vec<LongestMatch>),
}

/// Adds a last axis, which holds each text's tokens and then padding.
#[derive(Debug)]
pub struct Tokenize {
    pub tokens: Tokens,
    /// Shorter tokens are dropped. It is at least 1.
    pub least_characters: usize,
    /// Whether ASCII's "start of text" and "end of text" stand around the tokens.
    pub has_marks: bool,
    pub padding: ByteString,
}

impl Op for Tokenize {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let texts = args.tensor(0)?;
        ensure!(matches!(texts.rank(), 1 | 2), "the texts must be a vector or a matrix");
        let mut rows = Vec::new();
        for (index, text) in strings(texts)?.iter().enumerate() {
            cx.check_interrupt()?;
            let Ok(text) = str::from_utf8(text) else { bail!("text {index} is not UTF-8") };
            cx.check_headroom(text.len().saturating_mul(size_of::<&str>()))?;
            let row = self.cut(cx, text)?;
            cx.count(DType::U8, &[row.len(), size_of::<&str>()])?;
            rows.push(row);
        }
        let longest = rows.iter().map(Vec::len).max().unwrap_or(0);
        let (start, end) = (self.has_marks && longest > 0).then_some(("\x02", "\x03")).unzip();
        let width = longest + 2 * usize::from(start.is_some());
        // No texts give no tokens, and the axis of the texts stands for both.
        let leading = &texts.shape()[..texts.rank() - usize::from(texts.is_empty())];
        let padded = rows.into_iter().flat_map(|row| {
            let tokens = start.into_iter().chain(row).chain(end).map(ByteString::from);
            tokens.chain(std::iter::repeat(self.padding.clone())).take(width)
        });
        Ok(cx.collect(&[leading, &[width]].concat(), padded)?.into())
    }
}

impl Tokenize {
    fn cut<'a>(&self, cx: &Context, text: &'a str) -> OpResult<Vec<&'a str>> {
        let is_long = |token: &&str| token.chars().nth(self.least_characters - 1).is_some();
        let after =
            |text: &str, at: usize| at + text[at..].chars().next().map_or(1, char::len_utf8);
        let mut tokens = Vec::new();
        match &self.tokens {
            Tokens::Characters => tokens.extend(text.split_inclusive(|_| true)),
            Tokens::Matching(pattern) => {
                let mut from = 0;
                while let Some(found) = pattern.find(text, from) {
                    cx.check_interrupt()?;
                    let token = Some(&text[found.clone()]).filter(is_long);
                    from = if token.is_some() { found.end } else { after(text, found.start) };
                    tokens.extend(token);
                }
            }
            Tokens::Between(separators) => {
                tokens.push(text);
                for separator in separators {
                    for piece in std::mem::take(&mut tokens) {
                        let mut from = 0;
                        while let Some(found) = separator.find(piece, from) {
                            cx.check_interrupt()?;
                            tokens.extend(Some(&piece[from..found.start]).filter(is_long));
                            from =
                                if found.is_empty() { after(piece, found.end) } else { found.end };
                        }
                        tokens.extend(piece.get(from..).filter(is_long));
                    }
                }
            }
        }
        Ok(tokens)
    }
}
