//! Writes tensors as the rows of a table.

use std::fmt::Debug;
use std::io::Write;

use ndtensor::{ByteString, DType, Tensor};

use crate::{Error, Result};

/// A tensor whose first axis is the table's rows. All its other elements are columns.
pub struct Output {
    /// What the columns' names start with.
    pub name: String,
    /// The elements.
    pub values: Tensor,
    /// What the names end with, in place of numbers.
    pub keys: Option<Tensor>,
}

/// Turns one batch after another into text.
pub struct Writer {
    separator: u8,
    header: Option<Vec<Vec<u8>>>,
}

impl Writer {
    /// A writer that puts this between cells.
    pub fn new(separator: u8) -> Self {
        Self { separator, header: None }
    }

    /// The first `rows` of the outputs, after the header if they are the table's first.
    pub fn text(&mut self, outputs: &[Output], rows: usize) -> Result<Vec<u8>> {
        let mut text = csv::WriterBuilder::new().delimiter(self.separator).from_writer(Vec::new());
        let names = outputs.iter().map(Output::names).collect::<Result<Vec<_>>>()?;
        let header = names.concat();
        match &self.header {
            None => text.write_record(&header)?,
            Some(earlier) if *earlier == header => {}
            Some(_) => {
                return Err(Error::Columns("the outputs' widths differ from row to row".into()));
            }
        }
        self.header = Some(header);
        let values = outputs.iter().map(|output| widened(&output.values));
        let (values, mut cell) = (values.collect::<Result<Vec<_>>>()?, Vec::new());
        for row in 0..rows {
            for (values, width) in values.iter().zip(names.iter().map(Vec::len)) {
                for at in row * width..(row + 1) * width {
                    cell.clear();
                    write_element(values, at, &mut cell)?;
                    text.write_field(&cell)?;
                }
            }
            text.write_record(None::<&[u8]>)?;
        }
        Ok(text.into_inner().map_err(csv::IntoInnerError::into_error)?)
    }
}

impl Output {
    fn names(&self) -> Result<Vec<Vec<u8>>> {
        let width: usize = self.values.shape().iter().skip(1).product();
        let keys = match &self.keys {
            Some(keys) => widened(keys)?,
            None if width == 1 => return Ok(vec![as_text(self.name.as_bytes())]),
            None => Tensor::vector((0..width as i64).collect()),
        };
        let name = |at: usize| {
            let mut name = as_text(format!("{}.", self.name).as_bytes());
            match keys.as_slice::<ByteString>() {
                Ok(texts) => name.extend_from_slice(&texts[at]),
                Err(_) => write_element(&keys, at, &mut name)?,
            }
            Ok(name)
        };
        (0..keys.len()).map(name).collect()
    }
}

/// In one of the dtypes that [`write_element`] knows.
fn widened(tensor: &Tensor) -> Result<Tensor> {
    Ok(tensor.cast(match tensor.dtype() {
        DType::F16 | DType::BF16 => DType::F32,
        dtype if dtype.is_complex() => {
            return Err(Error::Columns(format!("a table cannot hold {dtype}")));
        }
        dtype if dtype.is_integer() && dtype != DType::U64 => DType::I64,
        dtype => dtype,
    })?)
}

fn write_element(tensor: &Tensor, at: usize, cell: &mut Vec<u8>) -> Result<()> {
    let element: &dyn Debug = match tensor.dtype() {
        DType::F32 => &tensor.as_slice::<f32>()?[at],
        DType::F64 => &tensor.as_slice::<f64>()?[at],
        DType::I64 => &tensor.as_slice::<i64>()?[at],
        DType::U64 => &tensor.as_slice::<u64>()?[at],
        DType::Bool => &tensor.as_slice::<bool>()?[at],
        _ => return Ok(cell.write_all(&as_text(&tensor.as_slice::<ByteString>()?[at]))?),
    };
    Ok(write!(cell, "{element:?}")?)
}

/// A spreadsheet would run a text that looks like a formula, unless an apostrophe comes first.
fn as_text(text: &[u8]) -> Vec<u8> {
    let is_number = || str::from_utf8(text).is_ok_and(|text| text.parse::<f64>().is_ok());
    match text {
        [b'=' | b'+' | b'-' | b'@' | b'\t' | b'\r', _, ..] if !is_number() => [b"'", text].concat(),
        _ => text.to_vec(),
    }
}
