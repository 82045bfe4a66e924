//! The Python dictionary literal in an npy header. Its values nest no deeper than a tuple of
//! integers, so nothing here recurses.

use super::NPY;
use crate::{Error, Result};

/// The three entries of the dictionary.
pub(super) struct Fields<'a> {
    pub(super) descr: &'a str,
    pub(super) fortran_order: bool,
    pub(super) shape: Vec<usize>,
}

pub(super) fn parse(text: &str) -> Result<Fields<'_>> {
    let mut parser = Parser { rest: text };
    let (mut descr, mut fortran_order, mut shape) = (None, None, None);
    parser.sequence("{", "}", |parser| {
        let key = parser.string()?;
        parser.expect(":")?;
        match key {
            "descr" if parser.eat("[") || parser.eat("(") => {
                return Err(NPY.unsupported("a structured dtype"));
            }
            "descr" => descr = Some(parser.string()?),
            "fortran_order" => fortran_order = Some(parser.boolean()?),
            "shape" => shape = Some(parser.dimensions()?),
            _ => return Err(NPY.malformed(format!("the header has the unknown key {key:?}"))),
        }
        Ok(())
    })?;
    if !parser.rest.trim().is_empty() {
        return Err(parser.expected("nothing more"));
    }
    let missing = |key| NPY.malformed(format!("the header has no {key:?}"));
    Ok(Fields {
        descr: descr.ok_or_else(|| missing("descr"))?,
        fortran_order: fortran_order.ok_or_else(|| missing("fortran_order"))?,
        shape: shape.ok_or_else(|| missing("shape"))?,
    })
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    /// Items between brackets, separated by commas and perhaps followed by one.
    fn sequence(
        &mut self,
        open: &str,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.expect(open)?;
        while !self.eat(close) {
            item(self)?;
            if !self.eat(",") {
                return self.expect(close);
            }
        }
        Ok(())
    }

    fn dimensions(&mut self) -> Result<Vec<usize>> {
        let mut shape = Vec::new();
        self.sequence("(", ")", |parser| {
            let text = parser.rest.trim_start();
            let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
            let digits = &text[..text.len() - rest.len()];
            shape.push(digits.parse().map_err(|_| parser.expected("a dimension"))?);
            // Python 2 marked long integers.
            parser.rest = rest.strip_prefix('L').unwrap_or(rest);
            Ok(())
        })?;
        Ok(shape)
    }

    fn string(&mut self) -> Result<&'a str> {
        let quote = ["'", "\""].into_iter().find(|quote| self.eat(quote));
        let quoted = quote.and_then(|quote| self.rest.split_once(quote));
        let (string, rest) = quoted.ok_or_else(|| self.expected("a string"))?;
        self.rest = rest;
        Ok(string)
    }

    fn boolean(&mut self) -> Result<bool> {
        if self.eat("True") {
            Ok(true)
        } else if self.eat("False") {
            Ok(false)
        } else {
            Err(self.expected("True or False"))
        }
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("'{token}'"))) }
    }

    fn expected(&self, what: &str) -> Error {
        let found: String = self.rest.trim().chars().take(24).collect();
        NPY.malformed(format!("expected {what} in the header, found {found:?}"))
    }
}
