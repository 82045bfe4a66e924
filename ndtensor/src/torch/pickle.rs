//! Reads a pickle as data. A call is recorded as a value, and never made.

use std::collections::HashMap;

use super::TORCH;
use crate::Result;

/// An index into the list of values, so that a deep or cyclic pickle needs no recursion.
pub(super) type Id = usize;

pub(super) enum Value<'a> {
    Integer(i64),
    Text(&'a str),
    /// A tuple or a list.
    Items(Vec<Id>),
    /// Keys and values by turns.
    Dict(Vec<Id>),
    Global {
        module: &'a str,
        name: &'a str,
    },
    Call {
        function: Id,
        arguments: Id,
    },
    /// A reference to data outside the pickle.
    Persistent(Id),
    /// A float, bytes, a boolean or `None`.
    Other,
}

struct Reader<'a> {
    rest: &'a [u8],
    values: Vec<Value<'a>>,
    stack: Vec<Id>,
    marks: Vec<usize>,
    memo: HashMap<u64, Id>,
}

/// All values, and which is the whole. `allow` sees each class and function that is named.
pub(super) fn read<'a>(
    bytes: &'a [u8],
    allow: fn(&str, &str) -> Result<()>,
) -> Result<(Vec<Value<'a>>, Id)> {
    let mut reader =
        Reader { rest: bytes, values: vec![], stack: vec![], marks: vec![], memo: HashMap::new() };
    loop {
        let value = match reader.take(1)?[0] {
            b'.' => return reader.pop().map(|whole| (reader.values, whole)),
            opcode => reader.step(opcode)?,
        };
        if let Some(Value::Global { module, name }) = value {
            allow(module, name)?;
        }
        reader.stack.extend(value.is_some().then_some(reader.values.len()));
        reader.values.extend(value);
    }
}

fn broken() -> crate::Error {
    TORCH.malformed("the pickle is broken")
}

impl<'a> Reader<'a> {
    /// Follows an opcode of `pickletools`, and gives the value that it makes.
    fn step(&mut self, opcode: u8) -> Result<Option<Value<'a>>> {
        Ok(Some(match opcode {
            b'K' => Value::Integer(self.number(1)? as i64),
            b'M' => Value::Integer(self.number(2)? as i64),
            b'J' => Value::Integer((self.number(4)? as i32).into()),
            // LONG1
            0x8a => match self.counted(1)? {
                digits if digits.len() <= 8 => Value::Integer(digits.iter().rev().fold(
                    digits.last().map_or(0, |&top| i64::from(top as i8 >> 7)),
                    |number, &digit| number << 8 | i64::from(digit),
                )),
                _ => Value::Other,
            },
            b'X' => Value::Text(text(self.counted(4)?)?),
            // SHORT_BINUNICODE
            0x8c => Value::Text(text(self.counted(1)?)?),
            // NONE, NEWTRUE, NEWFALSE
            b'N' | 0x88 | 0x89 => Value::Other,
            b'G' => self.take(8).map(|_| Value::Other)?,
            b'C' => self.counted(1).map(|_| Value::Other)?,
            b'B' => self.counted(4).map(|_| Value::Other)?,
            b')' | b']' => Value::Items(Vec::new()),
            b't' => Value::Items(self.pop_to_mark()?),
            // TUPLE1 to TUPLE3
            0x85..=0x87 => Value::Items(self.pop_last(usize::from(opcode - 0x84))?),
            b'}' => Value::Dict(Vec::new()),
            b'c' => Value::Global { module: self.line()?, name: self.line()? },
            // STACK_GLOBAL
            0x93 => match [self.pop()?, self.pop()?].map(|id| &self.values[id]) {
                [&Value::Text(name), &Value::Text(module)] => Value::Global { module, name },
                _ => return Err(broken()),
            },
            b'R' => match (self.pop()?, self.pop()?) {
                (_, class)
                    if matches!(self.values[class], Value::Global { name: "OrderedDict", .. }) =>
                {
                    Value::Dict(Vec::new())
                }
                (arguments, function) => Value::Call { function, arguments },
            },
            b'Q' => Value::Persistent(self.pop()?),
            _ => return self.rearrange(opcode).map(|()| None),
        }))
    }

    /// The opcodes that make no value.
    fn rearrange(&mut self, opcode: u8) -> Result<()> {
        match opcode {
            // PROTO and FRAME
            0x80 => drop(self.take(1)?),
            0x95 => drop(self.take(8)?),
            b'(' => self.marks.push(self.stack.len()),
            // BINPUT, LONG_BINPUT, MEMOIZE
            b'q' | b'r' | 0x94 => {
                let key = if opcode == 0x94 {
                    self.memo.len() as u64
                } else {
                    self.number(if opcode == b'q' { 1 } else { 4 })?
                };
                self.memo.insert(key, *self.stack.last().ok_or_else(broken)?);
            }
            b'h' | b'j' => {
                let key = self.number(if opcode == b'h' { 1 } else { 4 })?;
                self.stack.push(*self.memo.get(&key).ok_or_else(broken)?);
            }
            // APPEND, SETITEM, APPENDS, SETITEMS
            b'a' | b's' | b'e' | b'u' => {
                let more = match opcode {
                    b'a' => self.pop_last(1)?,
                    b's' => self.pop_last(2)?,
                    _ => self.pop_to_mark()?,
                };
                match &mut self.values[*self.stack.last().ok_or_else(broken)?] {
                    Value::Items(items) | Value::Dict(items) => items.extend(more),
                    _ => return Err(broken()),
                }
            }
            // BUILD sets attributes. A state dict's only one has its modules' versions.
            b'b' => drop(self.pop()?),
            _ => return Err(TORCH.unsupported(format!("the pickle opcode {opcode:#04x}"))),
        }
        Ok(())
    }

    fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..count).ok_or_else(broken)
    }

    fn number(&mut self, bytes: usize) -> Result<u64> {
        Ok(self.take(bytes)?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    fn counted(&mut self, count_bytes: usize) -> Result<&'a [u8]> {
        self.number(count_bytes)
            .and_then(|count| self.take(count.try_into().map_err(|_| broken())?))
    }

    fn line(&mut self) -> Result<&'a str> {
        let len = self.rest.iter().position(|&byte| byte == b'\n').ok_or_else(broken)?;
        text(&self.take(len + 1)?[..len])
    }

    fn pop(&mut self) -> Result<Id> {
        self.stack.pop().ok_or_else(broken)
    }

    fn pop_last(&mut self, count: usize) -> Result<Vec<Id>> {
        Ok(self.stack.split_off(self.stack.len().checked_sub(count).ok_or_else(broken)?))
    }

    fn pop_to_mark(&mut self) -> Result<Vec<Id>> {
        let count = self.marks.pop().and_then(|mark| self.stack.len().checked_sub(mark));
        self.pop_last(count.ok_or_else(broken)?)
    }
}

fn text(bytes: &[u8]) -> Result<&str> {
    std::str::from_utf8(bytes).map_err(|_| broken())
}
