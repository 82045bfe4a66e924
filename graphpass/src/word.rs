//! Names in the text form, which are quoted unless they are plain.

use std::fmt;

pub(crate) struct Word<'a>(pub(crate) &'a str);

pub(crate) fn is_plain(letter: char) -> bool {
    letter.is_alphanumeric() || "_/.-+".contains(letter)
}

impl fmt::Display for Word<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            // A lone `_` is an unconnected input.
            name if !matches!(name, "" | "_") && name.chars().all(is_plain) => f.write_str(name),
            name => write!(f, "{name:?}"),
        }
    }
}
