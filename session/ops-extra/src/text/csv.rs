//! Records of comma-separated values, one to a string, read as strictly as TensorFlow reads them.

use ndtensor::{ByteString, Tensor};
use ops::index::{Combine, Scatter};
use ops::movement::fill;
use runtime::{Args, Context, Op, OpResult, Outputs, bail, ensure};

use super::numbers::parse_numbers;
use super::strings;

/// Operands: the records, then each column's default, which is empty if the column is required.
#[derive(Debug)]
pub struct DecodeCsv {
    pub delimiter: u8,
    pub has_quotes: bool,
    /// What stands for a missing value, as an empty field does.
    pub missing: ByteString,
    /// The fields to take, in rising order; all if there are none.
    pub selected: Vec<usize>,
}

impl Op for DecodeCsv {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (records, defaults) = (args.tensor(0)?, args.rest(1)?);
        // For each column, the records that have a value, and those values.
        let mut columns = vec![(Vec::new(), Vec::new()); defaults.len()];
        for (number, record) in (0i64..).zip(strings(records)?) {
            let (fields, wanted) = (self.fields(record)?, defaults.len());
            let fits = fields.len() == wanted;
            ensure!(fits, "record {number} has {} fields, not {wanted}", fields.len());
            for (index, (field, (rows, values))) in fields.into_iter().zip(&mut columns).enumerate()
            {
                if field.is_empty() || field == self.missing {
                    let is_valid = !defaults[index].is_empty();
                    ensure!(is_valid, "record {number} lacks the required field {index}");
                } else {
                    rows.push(number);
                    values.push(field);
                }
            }
        }
        let column = |((rows, values), default): (_, &Tensor)| {
            let values = parse_numbers(Tensor::vector(values), default.dtype())?;
            if default.is_empty() {
                return Ok(values.into_shape(records.shape())?);
            }
            let mut column = fill(cx, &[records.len()], &default.reshape(&[])?)?;
            let rows = Tensor::vector(rows);
            Scatter::rows(Combine::Replace).scatter(cx, &mut column, &rows, &values, 0)?;
            Ok(column.into_shape(records.shape())?)
        };
        columns.into_iter().zip(defaults).map(column).collect()
    }
}

impl DecodeCsv {
    fn fields(&self, record: &[u8]) -> OpResult<Vec<ByteString>> {
        let (mut fields, mut rest) = (Vec::new(), Some(record).filter(|record| !record.is_empty()));
        let wanted = self.selected.last().map_or(usize::MAX, |last| last + 1);
        while let Some(text) = rest.filter(|_| fields.len() < wanted) {
            let breaks = text.iter().take_while(|byte| matches!(byte, b'\n' | b'\r')).count();
            if breaks > 0 && breaks == text.len() {
                break;
            }
            let (field, after) = self.field(&text[breaks..])?;
            fields.push(field);
            rest = after.get(1..);
        }
        if self.selected.is_empty() {
            return Ok(fields);
        }
        Ok(self.selected.iter().filter_map(|&index| fields.get(index).cloned()).collect())
    }

    /// The first field, and the rest from its delimiter on.
    fn field<'a>(&self, text: &'a [u8]) -> OpResult<(ByteString, &'a [u8])> {
        let Some(mut rest) = text.strip_prefix(b"\"").filter(|_| self.has_quotes) else {
            let end = text.iter().position(|&byte| byte == self.delimiter).unwrap_or(text.len());
            let is_stray =
                |&byte: &u8| matches!(byte, b'\n' | b'\r') || self.has_quotes && byte == b'"';
            let is_valid = !text[..end].iter().any(is_stray);
            ensure!(is_valid, "an unquoted field holds a quote or a line break");
            return Ok((text[..end].into(), &text[end..]));
        };
        let mut field = Vec::new();
        loop {
            match rest {
                [b'"', b'"', after @ ..] => {
                    field.push(b'"');
                    rest = after;
                }
                [b'"', after @ ..] if after.first().is_none_or(|&next| next == self.delimiter) => {
                    return Ok((field.into(), after));
                }
                [] | [b'"', ..] => {
                    bail!("a quoted field must end in a quote, and double those inside")
                }
                [byte, after @ ..] => {
                    field.push(*byte);
                    rest = after;
                }
            }
        }
    }
}
