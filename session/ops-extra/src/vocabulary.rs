//! Filling a table from the lines of a text file.

use ndtensor::{ByteString, DType, Tensor};
use runtime::{Args, Context, Effects, Fault, Op, OpResult, Outputs, bail, ensure};

use crate::table::Table;
use crate::text::numbers::parse_numbers;

/// What a line gives as its key or its value.
#[derive(Clone, Copy, Debug)]
pub enum Column {
    LineNumber { first: i64 },
    WholeLine,
    Field(usize),
}

/// Operands: the table and the file's contents.
#[derive(Debug)]
pub struct FillFromText {
    pub key: Column,
    pub value: Column,
    pub delimiter: u8,
    /// How many lines to take, if not all.
    pub line_count: Option<usize>,
}

impl Op for FillFromText {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (table, text) = (args.object::<Table>(0)?, args.tensor(1)?.to_scalar::<ByteString>()?);
        let lines = self.lines(cx, &text)?;
        let keys = self.column(&lines, self.key, table.layout.key)?;
        table.fill(cx, &keys, &self.column(&lines, self.value, table.layout.value)?)?;
        Ok(Outputs::none())
    }

    fn effects(&self) -> Effects {
        Effects::Writes
    }
}

impl FillFromText {
    fn lines<'a>(&self, cx: &mut Context, text: &'a [u8]) -> OpResult<Vec<&'a [u8]>> {
        let mut lines = Vec::new();
        let wanted = self.line_count.unwrap_or(usize::MAX);
        for line in text.split_inclusive(|&byte| byte == b'\n').take(wanted) {
            let line = line.strip_suffix(b"\n").unwrap_or(line);
            let line = line.strip_suffix(b"\r").unwrap_or(line);
            ensure!(!line.is_empty(), "line {} of the file is empty", lines.len() + 1);
            cx.reserve(DType::String, &[3])?;
            lines.push(line);
        }
        let count = lines.len();
        let is_valid = self.line_count.is_none() || count == wanted;
        ensure!(is_valid, "the file has {count} lines, not {wanted}");
        Ok(lines)
    }

    fn column(&self, lines: &[&[u8]], column: Column, dtype: DType) -> OpResult<Tensor> {
        let texts: Vec<ByteString> = match column {
            Column::LineNumber { first } => {
                if !dtype.is_integer() {
                    bail!("a line's number cannot be {dtype}");
                }
                let numbers = (0..lines.len() as i64).map(|line| line.wrapping_add(first));
                return Ok(Tensor::vector(numbers.collect()).cast(dtype)?);
            }
            Column::WholeLine => lines.iter().map(|&line| line.into()).collect(),
            Column::Field(index) => {
                let field = |(number, line): (usize, &&[u8])| {
                    let field = line.split(|&byte| byte == self.delimiter).nth(index);
                    field.map(ByteString::from).ok_or_else(|| {
                        Fault::new(format_args!("line {number} of the file has no column {index}"))
                    })
                };
                (1..).zip(lines).map(field).collect::<OpResult<_>>()?
            }
        };
        parse_numbers(Tensor::vector(texts), dtype)
    }
}
