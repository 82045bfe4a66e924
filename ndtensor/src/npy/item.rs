//! NumPy's type strings, such as `<f4` and `|S12`.

use std::fmt;

use super::NPY;
use crate::{DType, Result};

const NUMBER_CODES: [(&str, DType); 15] = [
    ("b1", DType::Bool),
    ("i1", DType::I8),
    ("i2", DType::I16),
    ("i4", DType::I32),
    ("i8", DType::I64),
    ("u1", DType::U8),
    ("u2", DType::U16),
    ("u4", DType::U32),
    ("u8", DType::U64),
    ("f2", DType::F16),
    ("V2", DType::BF16),
    ("f4", DType::F32),
    ("f8", DType::F64),
    ("c8", DType::C64),
    ("c16", DType::C128),
];

/// How one element is laid out in a file.
#[derive(Clone, Copy)]
pub(super) struct Item {
    pub(super) kind: Kind,
    pub(super) size: usize,
    pub(super) big_endian: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Number(DType),
    /// Bytes, padded with zeros.
    Bytes,
    /// UTF-32, padded with zeros.
    Text,
}

impl Item {
    pub(super) fn parse(descr: &str) -> Result<Self> {
        let code = descr.strip_prefix(['<', '>', '|', '=']).unwrap_or(descr);
        let unsupported = |what| NPY.unsupported(format!("{what} {descr:?}"));
        let width = |digits: &str, unit: usize| {
            let size = digits.parse::<usize>().ok().and_then(|count| count.checked_mul(unit));
            size.ok_or_else(|| unsupported("the string width of"))
        };
        let (kind, size) = match code.split_at_checked(1) {
            Some(("S", digits)) => (Kind::Bytes, width(digits, 1)?),
            Some(("U", digits)) => (Kind::Text, width(digits, 4)?),
            Some(("O", _)) => return Err(unsupported("a pickled array of Python objects, dtype")),
            Some(("M" | "m", _)) => return Err(unsupported("the datetime or timedelta dtype")),
            // Plain untyped bytes have no byte order, which tells them from bfloat16.
            Some(("V", _)) if descr.starts_with('|') => return Err(unsupported("the void dtype")),
            _ => {
                let number = NUMBER_CODES.iter().find(|(known, _)| *known == code);
                let &(_, dtype) = number.ok_or_else(|| unsupported("the dtype"))?;
                (Kind::Number(dtype), dtype.size())
            }
        };
        let big_endian =
            descr.starts_with('>') || (cfg!(target_endian = "big") && !descr.starts_with('<'));
        Ok(Self { kind, size, big_endian })
    }

    pub(super) fn dtype(self) -> DType {
        match self.kind {
            Kind::Number(dtype) => dtype,
            Kind::Bytes | Kind::Text => DType::String,
        }
    }

    /// The size of the units whose bytes have to be reversed on this machine, if any have.
    pub(super) fn swap_size(self) -> Option<usize> {
        let unit = match self.kind {
            Kind::Number(dtype) => dtype.component_size(),
            Kind::Bytes => 1,
            Kind::Text => 4,
        };
        (unit > 1 && self.big_endian != cfg!(target_endian = "big")).then_some(unit)
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let order = if self.big_endian { '>' } else { '<' };
        match self.kind {
            Kind::Bytes => write!(f, "|S{}", self.size),
            Kind::Text => write!(f, "{order}U{}", self.size / 4),
            Kind::Number(dtype) => {
                let number = NUMBER_CODES.iter().find(|(_, known)| *known == dtype);
                let order = if self.size == 1 { '|' } else { order };
                write!(f, "{order}{}", number.ok_or(fmt::Error)?.0)
            }
        }
    }
}
