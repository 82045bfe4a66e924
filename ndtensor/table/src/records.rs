//! The rows of a text, with their lines' numbers.

use std::io::{self, Read};

use csv::ByteRecord;

use crate::{Error, Result};

/// So that a quotation mark that is never closed does not fill the memory.
const MAX_ROW_BYTES: usize = 16 << 20;

#[derive(Clone, Default)]
pub struct Record {
    cells: ByteRecord,
    pub line: u64,
}

impl Record {
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// A cell without the blanks around it. It is empty past the row's end.
    #[inline]
    pub fn cell(&self, column: usize) -> &[u8] {
        let raw = self.cells.get(column).unwrap_or_default();
        match raw.trim_ascii() {
            // Quotation marks that follow a blank are still there.
            [b'"', inner @ .., b'"'] if raw[0] != b'"' => inner,
            cell => cell,
        }
    }

    pub fn cells(&self) -> impl DoubleEndedIterator<Item = &[u8]> + ExactSizeIterator {
        (0..self.len()).map(|column| self.cell(column))
    }

    pub fn is_blank(&self) -> bool {
        self.cells().all(<[u8]>::is_empty)
    }

    pub fn error(&self, problem: impl ToString) -> Error {
        Error::Line { line: self.line, problem: problem.to_string() }
    }
}

pub struct Records<'a>(csv::Reader<Lines<'a>>);

impl<'a> Records<'a> {
    pub fn new(text: impl Read + 'a, separator: u8) -> Self {
        let lines =
            Lines { text: Box::new(text), after_return: false, state: State::Open, row_bytes: 0 };
        let mut builder = csv::ReaderBuilder::new();
        Self(builder.delimiter(separator).has_headers(false).flexible(true).from_reader(lines))
    }

    /// Gives false at the end of the text.
    pub fn read(&mut self, record: &mut Record) -> Result<bool> {
        self.0.get_mut().row_bytes = 0;
        if !self.0.read_byte_record(&mut record.cells)? {
            return Ok(false);
        }
        // Only the row's end is known, as empty lines may come before it.
        let inner = record.cells.as_slice().iter().filter(|&&byte| byte == b'\n').count() as u64;
        let Lines { state, row_bytes, .. } = *self.0.get_ref();
        let is_cut = state == State::Ended || row_bytes > MAX_ROW_BYTES;
        record.line = self.0.position().line() - inner - u64::from(!is_cut);
        match is_cut {
            false => Ok(true),
            true if state == State::Ended => Err(record.error("has a \" that is never closed")),
            true => Err(record.error(format!("is past the limit of {MAX_ROW_BYTES} bytes a row"))),
        }
    }
}

/// A text in which every line ends in a line feed, the last one too.
struct Lines<'a> {
    text: Box<dyn Read + 'a>,
    after_return: bool,
    state: State,
    /// How much was read for the current row.
    row_bytes: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Open,
    AtLastLineFeed,
    Ended,
}

impl Read for Lines<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut kept = 0;
        while kept == 0 && !buffer.is_empty() && self.row_bytes <= MAX_ROW_BYTES {
            if self.state != State::Open {
                self.state = State::Ended;
                break;
            }
            let len = self.text.read(buffer)?;
            if len == 0 {
                (buffer[0], self.state) = (b'\n', State::AtLastLineFeed);
                return Ok(1);
            }
            for at in 0..len {
                let byte = buffer[at];
                buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                kept += usize::from(!(byte == b'\n' && self.after_return));
                self.after_return = byte == b'\r';
            }
            self.row_bytes += len;
        }
        Ok(kept)
    }
}
