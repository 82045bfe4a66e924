//! Other ways to write a graph as rows, whose first two columns would pass for an edge list.

use std::collections::HashSet;

use super::layout::Row;
use super::record::{Id, Record, is_number};
use crate::read::ReadError;
use crate::read::lines::{Line, quote};

const MATRIX: &str = "a row of an adjacency matrix";
const ADJACENCY_LIST: &str = "a node and its neighbours";
/// A source, a destination, a weight and a time.
const USUAL_WIDTH: usize = 4;

/// What may follow an edge's ends on its line, without casting doubt on them.
#[derive(Clone, Copy, Debug)]
pub(super) enum Further {
    Anything,
    /// No more fields than the header has; more are likely a name that holds the separator.
    UpTo(usize),
    /// No word in this column: in `ann knows bo`, that is the destination.
    ValueAt(usize),
    /// As many ids as on the first line. Only in an adjacency list does their number vary.
    EvenIds(usize),
}

impl Further {
    /// For names under a header that says which columns hold them.
    pub fn under(header: Option<&Row>, body: &[Row]) -> Self {
        let narrowest = body.iter().map(|row| row.record.width()).min().unwrap_or(0);
        header.map_or(Self::Anything, |row| Self::UpTo(row.record.len().max(narrowest)))
    }

    pub fn check(self, line: &Line, record: &Record) -> Result<(), ReadError> {
        let alternative = match self {
            Self::UpTo(limit) if record.len() > limit && record.width() > limit => {
                "a name that holds the separator and lacks quotes"
            }
            Self::ValueAt(column) if record.width() > column && !is_value(record.get(column)) => {
                "a triple, or a node and its neighbours"
            }
            Self::EvenIds(width)
                if record.width() != width
                    && record.width() >= 2
                    && record.iter().take(record.width()).all(is_id) =>
            {
                ADJACENCY_LIST
            }
            _ => return Ok(()),
        };
        Err(unclear(line, alternative))
    }
}

/// Refuses rows that have the shape of something else, though their `ends` are only assumed.
/// Returns what the rest of the file must keep to.
pub(super) fn refuse(
    header: Option<&Row>,
    body: &[Row],
    ends: [usize; 2],
    numeric_ids: bool,
) -> Result<Further, ReadError> {
    let Some(first) = body.first() else { return Ok(Further::Anything) };
    let width = first.record.width();
    let table = Table::of(body, ends[0]);
    // A title above the rows says nothing about them.
    let header = header.filter(|row| row.record.width() + 1 >= width);
    let alternative = if table.is_matrix() || header.is_some_and(|row| table.is_labelled_by(row)) {
        Some(MATRIX)
    } else if table.is_edge_index(header.is_some()) {
        Some("a row of a [2, E] array, or a node and its neighbours")
    } else if header.is_none() && table.has_numbered_rows(first.line) {
        Some("a row's number and an edge, or a node and its neighbours")
    } else if !numeric_ids && table.has_name_between_numbers() {
        Some("a triple")
    } else if !numeric_ids && table.has_lists() {
        Some(ADJACENCY_LIST)
    } else {
        None
    };
    if let Some(alternative) = alternative {
        return Err(unclear(first.line, alternative));
    }

    let is_labelled = header.is_some_and(|row| row.record.width() > ends[1] + 1);
    let further = match numeric_ids {
        false => Further::ValueAt(ends[1] + 1),
        true if !is_labelled && are_distinct(table.column(0)) => Further::EvenIds(width),
        true => Further::Anything,
    };
    body.iter().try_for_each(|row| further.check(row.line, &row.record))?;
    Ok(further)
}

/// Refuses a matrix whose nodes are named like the columns of an edge list, such as `a` and `b`.
pub(super) fn refuse_labelled_matrix(header: &Row, body: &[Row]) -> Result<(), ReadError> {
    match body.first().filter(|_| Table::of(body, 0).is_labelled_by(header)) {
        Some(first) => Err(unclear(first.line, MATRIX)),
        None => Ok(()),
    }
}

/// The fields of the sample's rows, from the supposed source on.
struct Table<'a>(Vec<Vec<&'a [u8]>>);

impl<'a> Table<'a> {
    fn of(body: &'a [Row], first: usize) -> Self {
        let fields =
            |row: &'a Row| row.record.iter().take(row.record.width()).skip(first).collect();
        Self(body.iter().map(fields).collect())
    }

    fn column(&self, index: usize) -> impl Iterator<Item = &'a [u8]> {
        self.0.iter().map(move |row| row.get(index).copied().unwrap_or_default())
    }

    /// The width of all rows, if they have the same and it is more than an edge needs.
    fn width(&self) -> Option<usize> {
        let width = self.0.first()?.len();
        (width > 2 && self.0.iter().all(|row| row.len() == width)).then_some(width)
    }

    fn is_matrix(&self) -> bool {
        let Some(width) = self.width().filter(|_| self.0.len() > 1) else { return false };
        let rows = &self.0;
        let is_bit = |field: &&[u8]| matches!(Id::of(field), Id::Index(0 | 1));
        let is_zero = |field: &[u8]| Id::of(field) == Id::Index(0);
        if rows.len() > 2 && rows.iter().flatten().all(is_bit) {
            return true;
        }
        if rows.len() != width || !rows.iter().flatten().all(|field| is_number(field)) {
            return false;
        }
        let zeros = rows.iter().flatten().filter(|field| is_zero(field)).count();
        width > USUAL_WIDTH
            || 2 * zeros >= width * width
            || (0..width).all(|i| is_zero(rows[i][i]))
            || (0..width).all(|i| (0..i).all(|j| rows[i][j] == rows[j][i]))
    }

    /// Whether the columns have the names that the rows begin with.
    fn is_labelled_by(&self, header: &Row) -> bool {
        let names: Vec<&[u8]> = header.record.filled().collect();
        let starts = |names: &[&[u8]]| self.column(0).zip(names).all(|(row, name)| row == *name);
        self.0.len() > 1 && names.len() > 1 && (starts(&names) || starts(&names[1..]))
    }

    /// Whether two long rows of ids may hold all sources and all destinations.
    fn is_edge_index(&self, has_header: bool) -> bool {
        let Some(width) = self.width() else { return false };
        let is_wide = width > USUAL_WIDTH && width >= self.0.len();
        (is_wide || (self.0.len() == 2 && !has_header))
            && self.0.iter().take(2).flatten().all(|field| is_id(field))
    }

    /// Whether the first column counts the rows, and the third could be nodes like the second.
    fn has_numbered_rows(&self, first: &Line) -> bool {
        let ids = |column| self.column(column).map(|field| Id::of(field).index());
        let counts_from = |start| ids(0).zip(start..).all(|(id, number)| id == Some(number));
        if self.width().is_none() || self.0.len() < 2 || !(counts_from(0) || counts_from(1)) {
            return false;
        }
        // R quotes the numbers of its rows, and no others.
        if first.text.starts_with(b"\"") && !first.text.ends_with(b"\"") {
            return true;
        }
        let [Some(first), Some(second), Some(third)] =
            [0, 1, 2].map(|column| ids(column).collect::<Option<Vec<u64>>>())
        else {
            return false;
        };
        let highest = first.iter().chain(&second).max().copied().unwrap_or(0);
        let is_path = second.iter().zip(&first[1..]).all(|(end, next)| end == next);
        third.iter().all(|&id| id <= highest.saturating_add(highest / 4))
            && third.iter().any(|&id| id != third[0])
            && (!is_path || self.0.iter().all(|row| are_distinct(row.iter().copied())))
    }

    /// As in `0 knows 1`.
    fn has_name_between_numbers(&self) -> bool {
        let is_triple = |row: &Vec<&[u8]>| matches!(row[..], [a, b, c, ..] if is_id(a) && !is_id(b) && is_id(c));
        self.0.iter().all(is_triple)
    }

    /// Whether a destination is several nodes: `0<TAB>1,2` or `ann;[bo, cy]`.
    fn has_lists(&self) -> bool {
        let parts = |field: &'a [u8], marks: &'static [u8]| {
            let parts = field.split(move |byte| marks.contains(byte)).map(<[u8]>::trim_ascii);
            parts.filter(|part| !part.is_empty()).collect::<Vec<_>>()
        };
        let sources: HashSet<&[u8]> = self.column(0).collect();
        let is_list = |field: &'a [u8]| {
            let (numbers, names) = (parts(field, b",;|[]{} "), parts(field, b",;|[]{}'"));
            let has_source = names.iter().any(|name| sources.contains(name));
            !sources.contains(field)
                && ((names.len() > 1 && has_source)
                    || (numbers.len() > 1
                        && numbers.iter().all(|number| is_id(number))
                        && sources.iter().all(|source| is_id(source))))
        };
        self.column(1).any(is_list)
    }
}

fn are_distinct<'a>(mut fields: impl Iterator<Item = &'a [u8]>) -> bool {
    let mut seen = HashSet::new();
    fields.all(|field| seen.insert(field))
}

fn is_id(field: &[u8]) -> bool {
    Id::of(field).index().is_some()
}

/// A number, a date or a time in any spelling, or the lack of one.
fn is_value(field: &[u8]) -> bool {
    let is_numeral = |byte: &u8| byte.is_ascii_digit() || b".,:/+-% TZ".contains(byte);
    matches!(field, b"" | b"NA" | b"NaN" | b"nan" | b"inf")
        || is_number(field)
        || (field.iter().all(is_numeral) && !field[0].is_ascii_alphabetic())
}

fn unclear(line: &Line, alternative: &'static str) -> ReadError {
    ReadError::UnclearRows { line: line.number, text: quote(&line.text), alternative }
}
