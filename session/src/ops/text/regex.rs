//! Regular expressions in RE2's syntax.

use std::sync::{Arc, Mutex};

use ndtensor::ByteString;
use regex::bytes::{Captures, Regex, RegexBuilder};

use super::{append, build_strings, is_continuation, strings};
use crate::exec::{Args, Context, Fault, Kernel, OpResult, Outputs, bail};
use crate::session::lock;

/// The pattern that an op was given last, which is nearly always the only one.
#[derive(Debug, Default)]
pub(crate) struct LastPattern(Mutex<Option<(ByteString, Arc<Regex>)>>);

impl LastPattern {
    fn compile(&self, args: &Args<'_>, is_anchored: bool) -> OpResult<Arc<Regex>> {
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
pub(crate) struct FullMatch(LastPattern);

impl Kernel for FullMatch {
    fn run(&self, args: &mut Args<'_>, cx: &mut Context<'_>) -> OpResult<Outputs> {
        let (texts, regex) = (args.tensor(0)?, self.0.compile(args, true)?);
        Ok(cx
            .collect(texts.shape(), strings(texts)?.iter().map(|text| regex.is_match(text)))?
            .into())
    }
}

/// Operands: strings, a pattern, and the replacement, in which `\1` is the first group.
#[derive(Debug)]
pub(crate) struct Replace {
    /// If not, only the first match is replaced.
    pub(crate) replaces_all: bool,
    pub(crate) pattern: LastPattern,
}

impl Kernel for Replace {
    fn run(&self, args: &mut Args<'_>, cx: &mut Context<'_>) -> OpResult<Outputs> {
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
    cx: &mut Context<'_>,
    mut rewrite: &[u8],
    groups: &Captures<'_>,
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

/// RE2's shorthand classes are ASCII, and it takes literally some signs that mean more to `regex`.
fn from_re2(pattern: &str) -> String {
    let (mut result, mut rest) = (String::new(), pattern);
    // Where the members of the open class start in `result`.
    let mut class: Option<usize> = None;
    while let Some(next) = rest.chars().next() {
        let mut len = next.len_utf8();
        let up_to = |end: &str| rest.find(end).map_or(rest.len(), |at| at + end.len());
        match (next, class) {
            ('\\', _) => {
                let escaped = rest[1..].chars().next();
                len += escaped.map_or(0, char::len_utf8);
                match escaped {
                    Some('Q') => {
                        len = up_to(r"\E");
                        let quoted = &rest[2..len];
                        result += &regex::escape(quoted.strip_suffix(r"\E").unwrap_or(quoted));
                    }
                    Some('p' | 'P' | 'x') if rest[2..].starts_with('{') => {
                        len = up_to("}");
                        result += &rest[..len].replace(r"\p{^", r"\P{");
                    }
                    _ => result += shorthand(&rest[..len]),
                }
            }
            ('[', None) => {
                len += usize::from(rest.starts_with("[^"));
                result += &rest[..len];
                class = Some(result.len());
            }
            ('[', Some(_)) if rest.starts_with("[:") && rest.contains(":]") => {
                len = up_to(":]");
                result += &rest[..len];
            }
            (']', Some(start)) if start < result.len() => {
                result.push(']');
                class = None;
            }
            ('[' | ']' | '&' | '~', Some(_)) => result.extend(['\\', next]),
            ('-', Some(_)) if result.ends_with('-') || result.ends_with(']') => result += r"\-",
            ('{', None) if !is_repetition(&rest[1..up_to("}")]) => result += r"\{",
            _ => result.push(next),
        }
        rest = &rest[len..];
    }
    result
}

fn shorthand(escape: &str) -> &str {
    match escape {
        r"\d" => "[0-9]",
        r"\D" => "[^0-9]",
        r"\s" => r"[\t\n\f\r ]",
        r"\S" => r"[^\t\n\f\r ]",
        r"\w" => "[0-9A-Za-z_]",
        r"\W" => "[^0-9A-Za-z_]",
        r"\b" => r"(?-u:\b)",
        r"\B" => r"(?-u:\B)",
        r"\C" => "(?s-u:.)",
        r"\<" => "<",
        r"\>" => ">",
        other => other,
    }
}

/// Whether what follows a brace is `2}`, `2,}` or `2,5}`.
fn is_repetition(text: &str) -> bool {
    let Some(bounds) = text.strip_suffix('}') else { return false };
    let (least, most) = bounds.split_once(',').unwrap_or((bounds, ""));
    !least.is_empty() && least.chars().chain(most.chars()).all(|digit| digit.is_ascii_digit())
}
