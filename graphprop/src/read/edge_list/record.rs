//! One line of an edge list, split into fields, and what a field can be as an id.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Separator {
    Byte(u8),
    /// Any run of spaces and tabs.
    Blanks,
    /// Bars, which may also begin and end the line.
    Markdown,
}

impl Separator {
    fn matches(self, byte: u8) -> bool {
        match self {
            Self::Byte(separator) => byte == separator,
            Self::Blanks => is_blank(byte),
            Self::Markdown => byte == b'|',
        }
    }
}

fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

/// The fields of a line, trimmed and without their quotes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Record {
    text: Vec<u8>,
    fields: Vec<Range<usize>>,
    /// The line ended within a quoted field, which the next line continues.
    unfinished: bool,
}

impl Record {
    /// Splits `line`, as the rest of this record if that is unfinished and as a new one if not.
    pub fn split(&mut self, line: &[u8], separator: Separator) {
        let mut rest = match separator {
            Separator::Markdown => line.trim_ascii_start().strip_prefix(b"|").unwrap_or(line),
            _ => line,
        };
        let mut quoted = std::mem::take(&mut self.unfinished);
        let mut start = 0;
        if quoted {
            start = self.fields.pop().map_or(0, |field| field.start);
            self.text.push(b'\n');
        } else {
            self.text.clear();
            self.fields.clear();
        }
        loop {
            if !quoted {
                let is_padding = |&byte: &u8| is_blank(byte) && separator != Separator::Byte(byte);
                rest = &rest[rest.iter().take_while(|byte| is_padding(byte)).count()..];
                if rest.is_empty() && separator == Separator::Blanks {
                    return;
                }
                start = self.text.len();
                quoted = rest.first() == Some(&b'"');
                rest = &rest[usize::from(quoted)..];
            }
            if std::mem::take(&mut quoted) {
                rest = self.take_quoted(rest);
            }
            let end = rest.iter().position(|&byte| separator.matches(byte));
            self.text.extend_from_slice(rest[..end.unwrap_or(rest.len())].trim_ascii_end());
            self.fields.push(start..self.text.len());
            let Some(end) = end else { return };
            rest = &rest[end + 1..];
        }
    }

    /// Takes the text up to the closing quote, and returns what follows that.
    fn take_quoted<'a>(&mut self, mut rest: &'a [u8]) -> &'a [u8] {
        while let Some(at) = rest.iter().position(|&byte| byte == b'"') {
            self.text.extend_from_slice(&rest[..at]);
            if rest.get(at + 1) != Some(&b'"') {
                return &rest[at + 1..];
            }
            self.text.push(b'"');
            rest = &rest[at + 2..];
        }
        self.text.extend_from_slice(rest);
        self.unfinished = true;
        &[]
    }

    pub fn is_unfinished(&self) -> bool {
        self.unfinished
    }

    pub fn len(&self) -> usize {
        self.fields.len()
    }

    /// The number of fields, without empty ones at the end, a remark such as `# note`, and the
    /// attributes that networkx writes: `{'weight': 2}`.
    pub fn width(&self) -> usize {
        let is_trailer = |field: &[u8]| {
            matches!(field, b"#" | [b'#', b' ', ..] | b"{}" | [b'{', b'\'' | b'"', ..])
        };
        let end = (2..self.len()).find(|&at| is_trailer(self.get(at))).unwrap_or(self.len());
        (0..end).rfind(|&at| !self.get(at).is_empty()).map_or(0, |last| last + 1)
    }

    /// Moves every field a column to the right.
    pub fn indent(&mut self) {
        self.fields.insert(0, 0..0);
    }

    pub fn byte_count(&self) -> usize {
        self.text.len()
    }

    /// The field in `column`, which is empty if the line is shorter.
    pub fn get(&self, column: usize) -> &[u8] {
        self.fields.get(column).map_or(&[], |field| self.text[field.clone()].trim_ascii())
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len()).map(|column| self.get(column))
    }

    pub fn filled(&self) -> impl Iterator<Item = &[u8]> {
        self.iter().filter(|field| !field.is_empty())
    }
}

/// A field, seen as a node's id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Id {
    /// A whole number from 0, which saturates. NumPy's `1.000000000000000000e+00` is one.
    Index(u64),
    /// Negative, fractional, or like `1.000`, whose point may separate thousands.
    OtherNumber,
    Name,
}

impl Id {
    pub fn of(field: &[u8]) -> Self {
        let digit = |byte: &u8| byte.is_ascii_digit().then(|| u64::from(byte - b'0'));
        let append = |value: u64, byte| Some(value.saturating_mul(10).saturating_add(digit(byte)?));
        match field.iter().try_fold(0, append) {
            Some(value) if !field.is_empty() => Self::Index(value),
            _ => Self::of_decorated(field),
        }
    }

    pub fn index(self) -> Option<u64> {
        match self {
            Self::Index(index) => Some(index),
            _ => None,
        }
    }

    fn of_decorated(field: &[u8]) -> Self {
        let uncommented = field.split(|&byte| byte == b'#').next().unwrap_or(field);
        let Ok(text) = str::from_utf8(uncommented) else { return Self::Name };
        // The `#` of a remark stands apart; in `12#3` it is part of a name.
        if uncommented.len() < field.len() && !text.ends_with([' ', '\t']) {
            return Self::Name;
        }
        let text = text.trim();
        let may_be_thousands = text.split_once('.').is_some_and(|(_, decimals)| decimals == "000");
        match text.parse::<f64>() {
            Ok(value) if !value.is_finite() => Self::Name,
            Ok(value) if value >= 0.0 && value.fract() == 0.0 && !may_be_thousands => {
                Self::Index(value as u64)
            }
            Ok(_) => Self::OtherNumber,
            Err(_) => Self::Name,
        }
    }
}

pub(super) fn is_number(field: &[u8]) -> bool {
    Id::of(field) != Id::Name
}
