//! Finds the separator and the header among a file's first rows.

use std::collections::BTreeMap;

use crate::columns::is_named;
use crate::records::{Record, Records};
use crate::{Error, Field, Options, Result};

/// Of two that fit equally well the first counts, as cells hold the later ones more often.
const SEPARATORS: [u8; 4] = *b"\t;|,";
/// For a file of one column, whose lines are whole cells: ASCII's "unit separator".
const NO_SEPARATOR: u8 = 0x1f;
const ROWS_LOOKED_AT: usize = 50;

pub struct Header {
    pub separator: u8,
    /// Those of columns that have none are empty.
    pub names: Vec<String>,
    /// The first line that may hold data.
    pub first_line: u64,
}

impl Header {
    pub fn find(start: &[u8], fields: &[Field], options: &Options) -> Result<Self> {
        // Excel reads this line, so some programs write it.
        let stated = start.strip_prefix(b"sep=").and_then(|rest| rest.first().copied());
        let separators = options.separator.or(stated).map_or(SEPARATORS.to_vec(), |one| vec![one]);
        let skipped = usize::from(stated.is_some());
        let mut readings: Vec<_> =
            separators.into_iter().map(|one| (one, first_rows(start, one, skipped))).collect();
        readings.sort_by_key(|(_, rows)| std::cmp::Reverse(rows_of_common_width(rows)));

        let is_header = |row: &&Record| {
            let names = names_of(row);
            let has = |field: &Field| names.iter().any(|name| is_named(name, &field.name));
            fields.iter().all(|field| field.width == Some(1) && has(field)) && !is_data(row)
        };
        let by_name = readings.iter().filter(|_| options.has_header != Some(false));
        let by_name = by_name.filter_map(|(one, rows)| Some((*one, rows.iter().find(is_header)?)));
        if let Some((separator, row)) = by_name.min_by_key(|(_, row)| row.len() == 1) {
            return Ok(Self::of(row, if row.len() == 1 { NO_SEPARATOR } else { separator }));
        }

        // What fills no more than half of the columns is a title.
        let (separator, rows) = readings.swap_remove(0);
        let width = rows.iter().map(Record::len).max().unwrap_or(0);
        let row = rows.iter().find(|row| 2 * filled(row) > width || is_data(row));
        let Some(row) = row.or(rows.first()) else {
            return Err(Error::Columns("it has no rows".into()));
        };
        match options.has_header {
            Some(false) => {
                let names = (1..=rows[0].len()).map(|number| number.to_string()).collect();
                Ok(Self { separator, names, first_line: rows[0].line })
            }
            None if is_data(row) => Err(row.error(
                "holds numbers where the columns' names belong: add --header no if it is data, \
                 or --header yes if not",
            )),
            _ => Ok(Self::of(row, if width == 1 { NO_SEPARATOR } else { separator })),
        }
    }

    fn of(row: &Record, separator: u8) -> Self {
        Self { separator, names: names_of(row), first_line: row.line + 1 }
    }
}

/// What cannot be read here is reported when its turn comes.
fn first_rows(start: &[u8], separator: u8, skipped: usize) -> Vec<Record> {
    let (mut records, mut record) = (Records::new(start, separator), Record::default());
    let rows = std::iter::from_fn(|| records.read(&mut record).ok()?.then(|| record.clone()));
    rows.skip(skipped).filter(|row| !row.is_blank()).take(ROWS_LOOKED_AT).collect()
}

fn rows_of_common_width(rows: &[Record]) -> usize {
    let mut counts = BTreeMap::new();
    rows.iter()
        .filter(|row| row.len() > 1)
        .for_each(|row| *counts.entry(row.len()).or_insert(0) += 1);
    counts.into_values().max().unwrap_or(0)
}

fn names_of(row: &Record) -> Vec<String> {
    row.cells().map(|cell| String::from_utf8_lossy(cell).into_owned()).collect()
}

/// pandas gives the column of its index no name.
fn filled(row: &Record) -> usize {
    let has_index = row.cell(0).is_empty() && !row.cell(row.len() - 1).is_empty();
    row.cells().filter(|cell| !cell.is_empty()).count() + usize::from(has_index)
}

/// Whether the row has a number that is neither part of a title nor a name that pandas gave.
fn is_data(row: &Record) -> bool {
    let is_number = |cell: &&[u8]| {
        cell.iter().any(u8::is_ascii_digit)
            && cell.iter().all(|byte| b"0123456789+-.,eE".contains(byte))
    };
    let numbers: Vec<_> = row.cells().filter(is_number).collect();
    let counts_up = numbers.iter().enumerate().all(|(at, cell)| *cell == at.to_string().as_bytes());
    let is_title = row.len() > 2 && numbers.len() < filled(row) && 2 * filled(row) <= row.len();
    let is_date = |cell: &&[u8]| cell[1..].iter().filter(|&&byte| byte == b'-').count() > 1;
    !(is_title || numbers.iter().all(is_date) || counts_up && numbers.len() > 2)
}
