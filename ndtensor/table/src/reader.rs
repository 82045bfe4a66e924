//! Reads a table a batch at a time.

use std::collections::VecDeque;
use std::io::{Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use ndtensor::{DType, Tensor};

use crate::cells::Cells;
use crate::columns::{Matching, list};
use crate::header::Header;
use crate::numbers::Notation;
use crate::records::{Record, Records};
use crate::{Error, Field, Options, Result};

/// How much of the text is searched for the header.
const START_BYTES: u64 = 4 << 20;
/// How many cells are read ahead, to learn how numbers are written.
const CELLS_AHEAD: usize = 1 << 16;

/// A table whose columns have been matched to fields.
pub struct Reader<'a> {
    records: Records<'a>,
    ahead: VecDeque<Record>,
    header: Header,
    fields: Vec<Field>,
    matching: Matching,
    notation: Notation,
    title_rows: u64,
    blank_rows: u64,
}

/// Some rows of a table.
pub struct Batch {
    /// How many.
    pub rows: usize,
    /// A matrix for each field.
    pub fields: Vec<Tensor>,
    /// The name and the texts of each column of [`Options::keep`].
    pub kept: Vec<(String, Tensor)>,
}

impl<'a> Reader<'a> {
    /// Reads up to the header. The text is UTF-8, or UTF-16 with a byte-order mark.
    pub fn new(input: impl Read + 'a, fields: Vec<Field>, options: &Options) -> Result<Self> {
        let mut text =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
        let mut start = Vec::new();
        text.by_ref().take(START_BYTES).read_to_end(&mut start)?;
        if start.iter().take(512).any(|&byte| byte == 0) {
            return Err(Error::Columns("it is not text: save it as CSV in UTF-8".into()));
        }
        let header = Header::find(&start, &fields, options)?;
        let mut reader = Self {
            matching: Matching::new(&header.names, &fields, options)?,
            records: Records::new(Cursor::new(start).chain(text), header.separator),
            notation: Notation::Unknown { doubts_points: header.separator == b';' },
            ahead: VecDeque::new(),
            title_rows: 0,
            blank_rows: 0,
            header,
            fields,
        };
        match options.decimal {
            Some(mark) => {
                reader.notation = if mark == b',' { Notation::Comma } else { Notation::Point };
            }
            None => reader.learn_notation()?,
        }
        Ok(reader)
    }

    /// The names of a field's columns.
    pub fn columns(&self, field: usize) -> impl ExactSizeIterator<Item = &String> {
        self.matching.fields[field].iter().map(|&column| &self.header.names[column])
    }

    /// What was taken for granted so far, in sentences for the user.
    pub fn assumptions(&self) -> Vec<String> {
        let by_position = self.matching.by_position.map(|field| {
            let (name, columns) = (&self.fields[field].name, list(self.columns(field)));
            format!("'{name}' took these columns, in the file's order: {columns}")
        });
        let passed_over =
            [(self.title_rows, "above the header"), (self.blank_rows, "of empty cells")];
        let passed_over = passed_over.into_iter().filter(|(count, _)| *count > 0);
        let sentence = |(count, which)| format!("{count} row(s) {which} were passed over");
        by_position.into_iter().chain(passed_over.map(sentence)).collect()
    }

    /// The next rows, of which there are none at the end. Their text stops soon after `max_bytes`.
    pub fn read(&mut self, max_rows: usize, max_bytes: usize) -> Result<Batch> {
        let mut fields: Vec<_> = self.fields.iter().map(Cells::new).collect();
        let mut kept: Vec<_> = self.matching.kept.iter().map(|_| Cells::texts()).collect();
        let (mut record, mut rows, mut bytes) = (Record::default(), 0, 0);
        while rows < max_rows && bytes <= max_bytes && self.next(&mut record)? {
            let Matching { fields: of_fields, kept: of_kept, .. } = &self.matching;
            let columns = of_fields.iter().map(Vec::as_slice).chain(of_kept.chunks(1));
            for (cells, columns) in fields.iter_mut().chain(&mut kept).zip(columns) {
                for &column in columns {
                    let cell = record.cell(column);
                    bytes += cell.len().max(size_of::<f64>());
                    cells.push(cell, self.notation).map_err(|problem| Error::Cell {
                        line: record.line,
                        column: self.header.names[column].clone(),
                        cell: format!("{:.60}", String::from_utf8_lossy(cell)),
                        problem,
                    })?;
                }
            }
            rows += 1;
        }
        let field = |(cells, columns): (Cells, &Vec<_>)| cells.into_tensor(&[rows, columns.len()]);
        let named = |(cells, &column): (Cells, &usize)| {
            Ok((self.header.names[column].clone(), cells.into_tensor(&[rows])?))
        };
        Ok(Batch {
            rows,
            fields: fields
                .into_iter()
                .zip(&self.matching.fields)
                .map(field)
                .collect::<Result<_>>()?,
            kept: kept.into_iter().zip(&self.matching.kept).map(named).collect::<Result<_>>()?,
        })
    }

    fn learn_notation(&mut self) -> Result<()> {
        let fields = self.fields.iter().zip(&self.matching.fields);
        let numeric = fields.filter(|(field, _)| field.dtype != DType::String);
        let columns: Vec<usize> = numeric.flat_map(|(_, columns)| columns).copied().collect();
        let mut record = Record::default();
        for _ in 0..CELLS_AHEAD.checked_div(columns.len()).map_or(0, |rows| rows.max(1)) {
            if !self.next_in_text(&mut record)? {
                break;
            }
            self.ahead.push_back(record.clone());
            let cells = columns.iter().filter_map(|&at| str::from_utf8(record.cell(at)).ok());
            if let Some(notation) = cells.filter_map(Notation::told_by).next() {
                self.notation = notation;
                break;
            }
        }
        Ok(())
    }

    fn next(&mut self, record: &mut Record) -> Result<bool> {
        let Some(known) = self.ahead.pop_front() else { return self.next_in_text(record) };
        *record = known;
        Ok(true)
    }

    fn next_in_text(&mut self, record: &mut Record) -> Result<bool> {
        let names = &self.header.names;
        let width = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        while self.records.read(record)? {
            let is_header = record.cells().eq(names.iter().map(String::as_bytes));
            if record.line < self.header.first_line {
                self.title_rows += u64::from(!is_header);
                continue;
            }
            // Files that were joined repeat their header. Numbers, or a lone text, may be data.
            if is_header && width > 1 && names.iter().any(|name| name.contains(char::is_alphabetic))
            {
                continue;
            }
            if record.is_blank() {
                self.blank_rows += 1;
                continue;
            }
            let len = record.len();
            if len < width || record.cells().skip(width).any(|cell| !cell.is_empty()) {
                return Err(
                    record.error(format!("has {len} cell(s), but there are {width} columns"))
                );
            }
            return Ok(true);
        }
        Ok(false)
    }
}
