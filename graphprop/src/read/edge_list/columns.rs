//! Which columns hold the source and the destination.

use std::collections::HashSet;

use super::header::{Ends, find_column, is_no_end};
use super::layout::Row;
use crate::read::lines::quote;
use crate::read::{ReadError, ReadOptions};

pub(super) struct Columns {
    pub ends: [usize; 2],
    /// They are merely the first two, as nothing says otherwise.
    pub are_assumed: bool,
}

pub(super) fn choose(
    header: Option<&Row>,
    body: &[Row],
    options: &ReadOptions,
) -> Result<Columns, ReadError> {
    let stated = |ends| Ok(Columns { ends, are_assumed: false });
    let by_number = |name: &String| name.parse::<usize>().ok()?.checked_sub(1);
    if let Some([Some(source), Some(destination)]) =
        options.columns.as_ref().map(|names| names.each_ref().map(by_number))
    {
        return stated([source, destination]);
    }

    let header = header.map(|header| align(header, body)).transpose()?;
    let header = header.as_ref();
    if let Some([source, destination]) = &options.columns {
        let locate = |name: &String| {
            let by_name = header.and_then(|row| find_column(&row.record, name));
            by_name.or(by_number(name)).ok_or_else(|| {
                let found = header.map_or("none".into(), |row| quote(&row.line.text));
                ReadError::Format(format!("there is no column {name:?}; the header is {found}"))
            })
        };
        return stated([locate(source)?, locate(destination)?]);
    }

    // A spreadsheet's table may begin some columns in, and pandas puts an unnamed index first.
    let unused = |row: &Row| row.record.iter().take_while(|field| field.is_empty()).count();
    let mut first = body.iter().map(unused).min().unwrap_or(0);
    if let Some(header) = header.filter(|row| row.record.filled().count() >= 2) {
        let widest = body.iter().map(|row| row.record.len()).max().unwrap_or(usize::MAX);
        match Ends::of(&header.record) {
            // Names of several words, split at blanks, do not stand above their columns.
            Ends::Named(ends) if header.record.width() > widest && ends[0].max(ends[1]) > 1 => {
                return Err(unclear(header));
            }
            Ends::Named(ends) => return stated(ends),
            Ends::Contested(_) => return Err(unclear(header)),
            Ends::Unnamed => first = first.max(unused(header)),
        }
        let is_amiss = |column| is_no_end(header.record.get(column));
        if header.record.filled().count() > 2 && (is_amiss(first) || is_amiss(first + 1)) {
            return Err(unclear(header));
        }
    }
    let has_arrow = |row: &Row| matches!(row.record.get(first + 1), b"->" | b"-->" | b"=>");
    let gap = usize::from(body.iter().any(has_arrow));
    Ok(Columns { ends: [first, first + 1 + gap], are_assumed: true })
}

/// Puts the names above their columns. R's `write.table` begins each row with a name of its own,
/// which the header has no field for; other programs leave their last column without a name.
pub(super) fn align<'a>(header: &Row<'a>, body: &[Row]) -> Result<Row<'a>, ReadError> {
    let mut aligned = header.clone();
    let is_short = |row: &Row| row.record.width() == header.record.width() + 1;
    let mut row_names = HashSet::new();
    let is_new = |row: &Row| row_names.insert(row.record.get(0).to_vec());
    if body.is_empty() || !body.iter().all(is_short) || !body.iter().all(is_new) {
        return Ok(aligned);
    }
    let is_quoted = |row: &Row| row.line.text.starts_with(b"\"");
    let counts_from_1 = body
        .iter()
        .zip(1..)
        .all(|(row, at): (_, u32)| row.record.get(0) == at.to_string().as_bytes());
    let is_quoted_alone =
        |row: &Row| row.line.text.iter().filter(|&&byte| byte == b'"').count() == 2;
    let is_from_r = is_quoted(header)
        && body.iter().all(is_quoted)
        && (counts_from_1 || body.iter().all(is_quoted_alone));
    if !is_from_r {
        return Err(unclear(header));
    }
    aligned.record.indent();
    Ok(aligned)
}

fn unclear(header: &Row) -> ReadError {
    ReadError::UnclearColumns { line: header.line.number, header: quote(&header.line.text) }
}
