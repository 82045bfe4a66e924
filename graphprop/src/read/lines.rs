//! Numbered lines of text, whichever way they end.

use std::io::{BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::ReadError;

/// The longest line, so that a file that is not text is refused before it fills memory.
pub(super) const MAX_LINE_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, Default)]
pub(super) struct Line {
    /// Counted from 1.
    pub number: u64,
    /// Without the line end.
    pub text: Vec<u8>,
}

impl Line {
    pub fn error(&self, problem: impl Into<String>) -> ReadError {
        ReadError::Line { line: self.number, problem: problem.into() }
    }
}

pub(super) struct Lines<'a> {
    input: Box<dyn BufRead + 'a>,
    count: u64,
    /// The last line ended in a carriage return, so a line feed now would belong to it.
    after_return: bool,
    /// Lines that were looked at and handed back, the next one last.
    returned: Vec<Line>,
}

impl<'a> Lines<'a> {
    pub fn new(input: impl Read + 'a) -> Self {
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
        let input = Box::new(BufReader::with_capacity(1 << 16, text));
        Self { input, count: 0, after_return: false, returned: Vec::new() }
    }

    /// Reads the next line that is not blank. Returns false at the end of the input.
    pub fn read(&mut self, line: &mut Line) -> Result<bool, ReadError> {
        if let Some(returned) = self.returned.pop() {
            *line = returned;
            return Ok(true);
        }
        while self.read_any(line)? {
            if !line.text.trim_ascii_start().is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Hands a line back, to be the next one read.
    pub fn unread(&mut self, line: Line) {
        self.returned.push(line);
    }

    fn read_any(&mut self, line: &mut Line) -> Result<bool, ReadError> {
        self.count += 1;
        line.number = self.count;
        line.text.clear();
        loop {
            let buffer = self.input.fill_buf()?;
            let Some(&first) = buffer.first() else { return Ok(!line.text.is_empty()) };
            if std::mem::take(&mut self.after_return) && first == b'\n' {
                self.input.consume(1);
                continue;
            }
            let end = buffer.iter().position(|byte| matches!(byte, b'\n' | b'\r' | 0));
            let length = end.unwrap_or(buffer.len());
            let terminator = buffer.get(length).copied();
            line.text.extend_from_slice(&buffer[..length]);
            self.input.consume(length + usize::from(end.is_some()));
            if terminator == Some(0) {
                return Err(line.error(
                    "this is not text; expected an edge list, a Matrix Market file or an npy array",
                ));
            }
            if line.text.len() > MAX_LINE_BYTES {
                return Err(line.error(format!("the line is longer than {MAX_LINE_BYTES} bytes")));
            }
            if end.is_some() {
                self.after_return = terminator == Some(b'\r');
                return Ok(true);
            }
        }
    }
}

/// The start of some of the file's text, quoted for a message.
pub(super) fn quote(text: &[u8]) -> String {
    const SHOWN: usize = 60;
    let more = if text.len() > SHOWN { "..." } else { "" };
    format!("{:?}{more}", String::from_utf8_lossy(&text[..text.len().min(SHOWN)]))
}
