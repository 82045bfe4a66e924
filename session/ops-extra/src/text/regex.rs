//! Regular expressions in RE2's syntax.

use std::sync::{Arc, Mutex};

use ndtensor::ByteString;
use regex::bytes::{Captures, Regex, RegexBuilder};
use runtime::{Args, Context, Fault, Op, OpResult, Outputs, bail, lock};

use super::re2::from_re2;
use super::{append, build_strings, is_continuation, strings};

/// The pattern that an op was given last, which is nearly always the only one.
#[derive(Debug, Default)]
pub struct LastPattern(Mutex<Option<(ByteString, Arc<Regex>)>>);

impl LastPattern {
    fn compile(&self, args: &Args, is_anchored: bool) -> OpResult<Arc<Regex>> {
        let (pattern, mut last) = (args.tensor(1)?.to_scalar::<ByteString>()?, lock(&self.0));
        if let Some((_, regex)) = last.as_ref().filter(|(known, _)| *known == pattern) {
            return Ok(Arc::clone(regex));
        }
        let invalid = |why: &dyn std::fmt::Display| {
            Fault::new(format_args!("the pattern {pattern:?} is not valid: {why}"))
        };
        let build =
            |text: &str| RegexBuilder::new(text).octal(true).build().map_err(|why| invalid(&why));
        let text = from_re2(str::from_utf8(&pattern).map_err(|why| invalid(&why))?);
        // Built bare first, so that a stray bracket cannot pair up with those of the anchors.
        let bare = build(&text)?;
        let regex = Arc::new(if is_anchored { build(&format!(r"\A(?:{text})\z"))? } else { bare });
        *last = Some((pattern, Arc::clone(&regex)));
        Ok(regex)
    }
}

/// Operands: strings and a pattern.
#[derive(Debug, Default)]
pub struct FullMatch(LastPattern);

impl Op for FullMatch {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (texts, regex) = (args.tensor(0)?, self.0.compile(args, true)?);
        Ok(cx
            .collect(texts.shape(), strings(texts)?.iter().map(|text| regex.is_match(text)))?
            .into())
    }
}

/// Operands: strings, a pattern, and the replacement, in which `\1` is the first group.
#[derive(Debug)]
pub struct Replace {
    /// If not, only the first match is replaced.
    pub replaces_all: bool,
    pub pattern: LastPattern,
}

impl Op for Replace {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (texts, regex) = (args.tensor(0)?, self.pattern.compile(args, false)?);
        let rewrite = args.tensor(2)?.to_scalar::<ByteString>()?;
        let most = if self.replaces_all { usize::MAX } else { 1 };
        let replaced = build_strings(cx, texts.shape(), |cx, index, result| {
            let (text, mut done) = (&strings(texts)?[index][..], 0);
            let splits_a_character =
                |at| at > 0 && text.get(at).is_some_and(|&byte| is_continuation(byte));
            let matches = regex.find_iter(text);
            let matches =
                matches.filter(|found| !(found.is_empty() && splits_a_character(found.start())));
            for found in matches.take(most) {
                append(cx, result, &text[done..found.start()])?;
                // Finding the groups costs far more than finding the match.
                match rewrite.contains(&b'\\').then(|| regex.captures_at(text, found.start())) {
                    Some(Some(groups)) => expand(cx, &rewrite, &groups, result)?,
                    _ => append(cx, result, &rewrite)?,
                }
                done = found.end();
            }
            append(cx, result, &text[done..])
        })?;
        Ok(replaced.into())
    }
}

fn expand(
    cx: &mut Context,
    mut rewrite: &[u8],
    groups: &Captures,
    result: &mut Vec<u8>,
) -> OpResult<()> {
    loop {
        let (part, rest) = match rewrite {
            [] => return Ok(()),
            [b'\\', b'\\', rest @ ..] => (&rewrite[..1], rest),
            [b'\\', digit @ b'0'..=b'9', rest @ ..] if usize::from(digit - b'0') < groups.len() => {
                (
                    groups.get(usize::from(digit - b'0')).map_or(&[][..], |group| group.as_bytes()),
                    rest,
                )
            }
            [b'\\', ..] => bail!("a backslash in the replacement names no group"),
            _ => rewrite.split_at(1),
        };
        append(cx, result, part)?;
        rewrite = rest;
    }
}
