//! A CSV file as a model's inputs, a batch of rows at a time.

use std::fs::File;
use std::num::NonZero;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use graphpass::{Dim, Fact, ValueType};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use ndtensor::{ByteString, DType, Tensor};
use session::Value;
use tensorill_table::{Field, Options, Reader};

use crate::output;

/// A batch ends at whichever comes first.
const BATCH_ROWS: usize = 4096;
const BATCH_BYTES: usize = 16 << 20;
/// A smaller file takes no time to speak of.
const LONG_FILE_BYTES: u64 = 4 << 20;

#[derive(clap::Args)]
#[group(id = "rows", multiple = true, requires = "inputs")]
#[command(next_help_heading = "Tables")]
pub struct Args {
    /// In order, the columns of the input that is not found by its name [default: all that are left]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    columns: Vec<String>,

    /// Columns to copy to the output, such as an id
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    keep: Vec<String>,

    /// Columns that are not among those left, such as the true label
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    skip: Vec<String>,

    /// Whether a row names the columns. If none does, they are called 1, 2 and so on
    #[arg(long, value_parser = ["yes", "no"])]
    header: Option<String>,

    /// What stands between cells [default: a comma, semicolon, tab or bar, as the file has it]
    #[arg(long, value_name = "CHARACTER", value_parser = parse_separator)]
    separator: Option<u8>,

    /// What stands before a fraction [default: as the file has it]
    #[arg(long, value_parser = ["point", "comma"])]
    decimal: Option<String>,

    /// How many rows a run takes, unless the model says [default: up to 4096]
    #[arg(long, value_name = "N")]
    batch_rows: Option<NonZero<usize>>,
}

/// The separator that a table of this name is written with, if the name is a table's.
pub fn separator_of(path: &Path) -> Option<u8> {
    match &*path.extension()?.to_str()?.to_lowercase() {
        "csv" => Some(b','),
        "tsv" | "tab" | "txt" => Some(b'\t'),
        _ => None,
    }
}

pub struct Rows {
    path: PathBuf,
    reader: Reader<'static>,
    inputs: Vec<(String, ValueType)>,
    /// How many rows each run must have, if the model says.
    fixed_rows: Option<usize>,
    /// The rows and the bytes at which a batch ends.
    limits: (usize, usize),
    progress: ProgressBar,
}

pub struct Batch {
    pub rows: usize,
    /// The rows of the feeds, which repeat the last one to reach a size that the model fixes.
    pub fed_rows: usize,
    pub feeds: Vec<Value>,
    pub kept: Vec<(String, Tensor)>,
}

impl Args {
    pub fn is_empty(&self) -> bool {
        let Self { columns, keep, skip, header, separator, decimal, batch_rows } = self;
        [columns, keep, skip].iter().all(|names| names.is_empty())
            && (header, separator, decimal, batch_rows) == (&None, &None, &None, &None)
    }

    /// With `whole`, a batch is all of the rows, up to that many bytes.
    pub fn open(
        &self,
        path: &Path,
        inputs: Vec<(String, ValueType)>,
        whole: Option<usize>,
    ) -> Result<Rows> {
        ensure!(!inputs.is_empty(), "no input is left for {}", path.display());
        let options = Options {
            separator: self.separator,
            decimal: self.decimal.as_ref().map(|mark| if mark == "comma" { b',' } else { b'.' }),
            has_header: self.header.as_ref().map(|answer| answer == "yes"),
            columns: self.columns.clone(),
            keep: self.keep.clone(),
            skip: self.skip.clone(),
        };
        let fields = inputs.iter().map(|(name, kind)| field(name, kind)).collect::<Result<_>>()?;
        let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        let progress = progress(file.metadata()?.len());
        let reader = Reader::new(progress.wrap_read(file), fields, &options);
        let reader = reader.with_context(|| path.display().to_string())?;
        let fixed_rows = inputs.iter().find_map(|(_, kind)| match kind {
            ValueType::Tensor(fact) => fact.shape()?.first().map_or(Some(1), size),
            _ => None,
        });
        let limits = match (fixed_rows.or(self.batch_rows.map(NonZero::get)), whole) {
            (Some(rows), _) => (rows, usize::MAX),
            (None, Some(bytes)) => (usize::MAX, bytes),
            (None, None) => (BATCH_ROWS, BATCH_BYTES),
        };
        Ok(Rows { path: path.into(), reader, inputs, fixed_rows, limits, progress })
    }
}

impl Rows {
    pub fn next(&mut self) -> Result<Option<Batch>> {
        let batch = self.reader.read(self.limits.0, self.limits.1);
        let batch = batch.with_context(|| self.path.display().to_string())?;
        let (rows, fed_rows) = (batch.rows, self.fixed_rows.unwrap_or(batch.rows));
        if rows == 0 {
            return Ok(None);
        }
        let feed = |(index, mut matrix): (usize, Tensor)| {
            if fed_rows > rows {
                // This fails, and does not abort, if the model asks for too many.
                matrix.resize_rows(fed_rows)?;
                matrix = matrix
                    .select(0, &Vec::from_iter((0..fed_rows).map(|row| row.min(rows - 1))))?;
            }
            self.feed(index, matrix)
        };
        let feeds = batch.fields.into_iter().enumerate().map(feed).collect::<Result<_>>()?;
        Ok(Some(Batch { rows, fed_rows, feeds, kept: batch.kept }))
    }

    /// Says what was taken for granted.
    pub fn finish(&self) {
        self.progress.finish_and_clear();
        self.reader.assumptions().iter().for_each(|note| output::note(&format!("note: {note}\n")));
    }

    fn feed(&self, index: usize, matrix: Tensor) -> Result<Value> {
        let (name, kind) = &self.inputs[index];
        let (rows, width) = (matrix.shape()[0], matrix.shape()[1]);
        let shape = match kind {
            ValueType::Tensor(fact) => match fact.shape() {
                None if width == 1 => vec![rows],
                None | Some([_, _]) => vec![rows, width],
                Some([]) => Vec::new(),
                Some([_, inner @ ..]) => {
                    [rows].into_iter().chain(inner.iter().filter_map(size)).collect()
                }
            },
            ValueType::Map { key: DType::String, .. } => {
                let keys = self.reader.columns(index).map(|key| ByteString::from(key.as_str()));
                return Ok(Value::Maps { keys: Tensor::vector(keys.collect()), values: matrix });
            }
            _ => {
                let key = |key: &String| {
                    key.parse().with_context(|| format!("'{key}' is no key of '{name}', a {kind}"))
                };
                let keys = self.reader.columns(index).map(key).collect::<Result<Vec<i64>>>()?;
                return Ok(Value::Maps { keys: Tensor::vector(keys), values: matrix });
            }
        };
        Ok(matrix.into_shape(&shape)?.into())
    }
}

fn size(dim: &Dim) -> Option<usize> {
    dim.known()?.try_into().ok()
}

fn field(name: &str, kind: &ValueType) -> Result<Field> {
    let (dtype, width, missing) = match kind {
        ValueType::Tensor(fact) if let Some(width) = width_of(fact) => {
            (fact.dtype().unwrap_or(DType::F32), width, f64::NAN)
        }
        // A key that a map lacks counts as zero.
        ValueType::Map { value, .. } => (*value, None, 0.0),
        _ => bail!("the input '{name}' is {kind}, which a table's rows cannot fill"),
    };
    Ok(Field { name: name.strip_suffix(":0").unwrap_or(name).into(), dtype, width, missing })
}

/// How many columns a row has, or `Some(None)` if the file may say.
fn width_of(fact: &Fact) -> Option<Option<usize>> {
    match fact.shape() {
        None => Some(None),
        Some([_, last]) => Some(size(last)),
        Some(dims) => {
            dims.iter().skip(1).try_fold(1usize, |all, dim| all.checked_mul(size(dim)?)).map(Some)
        }
    }
}

/// It is drawn only on a terminal.
fn progress(bytes: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}, {eta} left");
    match style {
        Ok(style) if bytes >= LONG_FILE_BYTES => {
            ProgressBar::new(bytes).with_style(style).with_finish(ProgressFinish::AndClear)
        }
        _ => ProgressBar::hidden(),
    }
}

fn parse_separator(text: &str) -> Result<u8, String> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err("expected one ASCII character, or `tab`".into()),
    }
}
