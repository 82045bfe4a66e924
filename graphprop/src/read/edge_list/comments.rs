//! Lines that hold no edge, and those that only seem to be comments.

use super::header::Ends;
use super::layout::{Layout, SEPARATORS};
use super::record::{Record, Separator, is_number};
use crate::read::ReadError;
use crate::read::lines::{Line, quote};

/// A spreadsheet leaves these in place of a value.
const FAILED_CELLS: [&str; 7] =
    ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"];

/// The marks that begin a comment, if the user has said.
#[derive(Clone, Copy)]
pub(super) struct Comments<'a>(pub Option<&'a [String]>);

impl Comments<'_> {
    pub fn include(self, line: &Line) -> bool {
        let text = line.text.trim_ascii_start();
        match self.0 {
            Some(marks) => {
                marks.iter().any(|mark| !mark.is_empty() && text.starts_with(mark.as_bytes()))
            }
            None => {
                is_marked(text)
                    && !FAILED_CELLS.iter().any(|cell| text.starts_with(cell.as_bytes()))
            }
        }
    }

    /// Refuses a comment that is as likely an edge, such as `//app:main,//lib:io` or `%1 %2`.
    pub fn check(self, comment: &Line, layout: &Layout) -> Result<(), ReadError> {
        if self.0.is_none() && may_be_edge(comment, layout) {
            let (line, text) = (comment.number, quote(&comment.text));
            return Err(ReadError::UnclearComment { line, text });
        }
        Ok(())
    }
}

/// Whether the line only draws a table: `|---|:-:|`, `+----+` or `=====`.
pub(super) fn is_rule(line: &Line) -> bool {
    let has = |part: &[u8]| line.text.windows(part.len()).any(|run| run == part);
    line.text.iter().all(|byte| b"-=+|: \t".contains(byte))
        && (has(b"---") || has(b"===") || (has(b"-") && has(b"|")))
}

fn is_marked(text: &[u8]) -> bool {
    matches!(text, [b'#' | b'%', ..] | [b'/', b'/', ..])
}

fn may_be_edge(comment: &Line, layout: &Layout) -> bool {
    let text = comment.text.trim_ascii_start();
    if text.iter().find(|&&byte| byte != text[0]).is_none_or(|&next| next == b' ') {
        return false;
    }
    let fits = |separator| {
        let mut record = Record::default();
        record.split(text, separator);
        let [source, destination] = layout.columns.map(|column| record.get(column));
        // Any sentence splits at blanks.
        let has_columns = separator != Separator::Blanks
            || layout.column_count == 0
            || record.len() == layout.column_count;
        // Among numbers, `#7,8` is an edge that someone has turned off.
        let may_be_ids = !layout.numeric_ids
            || !layout.has_edges
            || (layout.header.is_some() && (text[0] != b'#' || is_marked(destination)))
            || (is_marked(destination) && is_number(&destination[1..]));
        let is_header = Ends::of(&record) != Ends::Unnamed
            && source.iter().any(u8::is_ascii_alphabetic)
            && layout.opening_comment.as_ref() == Some(&comment.text);
        !source.is_empty() && !destination.is_empty() && has_columns && may_be_ids && !is_header
    };
    match layout.column_count {
        0 => SEPARATORS.into_iter().any(fits),
        _ => fits(layout.separator),
    }
}
