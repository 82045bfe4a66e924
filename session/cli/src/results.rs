//! Where `run` puts its outputs: a table, an archive or the terminal.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ndtensor::{ByteString, Draft, Tensor, npz};
use session::Value;

use tensorill_table::{Output, Writer};

use crate::job::Job;
use crate::rows::{Batch, separator_of};
use crate::{arrays, output, preview};

/// `limit` is the size of the largest array. `beside` is another file that is being saved.
pub fn put(
    mut job: Job,
    path: Option<&Path>,
    limit: usize,
    beside: &Option<PathBuf>,
) -> Result<()> {
    match (path, path.and_then(separator_of)) {
        (Some(path), Some(separator)) => {
            let fill = |file: &mut BufWriter<&File>| {
                write_table(&mut job, separator, |text| {
                    file.write_all(text).with_context(|| format!("cannot write {}", path.display()))
                })
            };
            let named = |error: anyhow::Error| match error.chain().count() {
                1 if error.is::<io::Error>() => {
                    error.context(format!("cannot write {}", path.display()))
                }
                _ => error,
            };
            Draft::write(path, fill).and_then(|draft| Ok(draft.keep()?)).map_err(named)
        }
        (Some(path), None) if job.has_table() => save(path, join_batches(&mut job, limit)?, limit),
        (Some(path), None) => save(path, parts(&job.outputs), limit),
        (None, _) if job.has_table() => write_table(&mut job, b',', |text| {
            output::print_beside(beside, &String::from_utf8_lossy(text))
        }),
        (None, _) => job.outputs.iter().try_for_each(|(name, value)| {
            let arrays = arrays::of_parts(arrays::parts(name, value));
            if arrays.is_empty() {
                return output::print_beside(beside, &format!("{name}  (empty)\n"));
            }
            let show = |(name, tensor): &(String, _)| {
                output::print_beside(beside, &preview::of(name, tensor)?)
            };
            arrays.iter().try_for_each(show)
        }),
    }
}

fn parts(outputs: &[(String, Value)]) -> Vec<Output> {
    outputs.iter().flat_map(|(name, value)| arrays::parts(name, value)).collect()
}

/// The kept columns and the outputs, each with just the batch's rows.
fn rows_of(batch: &Batch, outputs: &[(String, Value)]) -> Result<Vec<Output>> {
    let kept =
        batch.kept.iter().cloned().map(|(name, values)| Ok(Output { name, values, keys: None }));
    let cut = |Output { name, mut values, keys }| {
        if values.shape().first() != Some(&batch.fed_rows) {
            let (shape, rows) = (values.shape(), batch.fed_rows);
            ensure!(
                rows == 1,
                "'{name}' has the shape {shape:?}, and so no row for each of {rows}: choose others with --fetch"
            );
            values = values.insert_axis(0)?;
        }
        Ok(Output { name, values: values.rows(..batch.rows)?, keys })
    };
    kept.chain(parts(outputs).into_iter().map(cut)).collect()
}

fn write_table(
    job: &mut Job,
    separator: u8,
    mut write: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let mut writer = Writer::new(separator);
    let mut write_batch = |batch: &Batch, outputs: &[(String, Value)]| {
        write(&writer.text(&rows_of(batch, outputs)?, batch.rows)?)
    };
    if job.has_table() {
        return job.for_each_batch(write_batch);
    }
    let first = parts(&job.outputs).into_iter().next();
    let rows = first.and_then(|first| first.values.shape().first().copied()).unwrap_or(1);
    write_batch(&Batch { rows, fed_rows: rows, feeds: Vec::new(), kept: Vec::new() }, &job.outputs)
}

fn join_batches(job: &mut Job, limit: usize) -> Result<Vec<Output>> {
    let mut columns: Vec<(Output, Vec<Tensor>, usize)> = Vec::new();
    job.for_each_batch(|batch, outputs| {
        for part in rows_of(batch, outputs)? {
            let values = part.values.clone();
            let place = columns.iter().position(|(known, ..)| known.name == part.name);
            let place = place.unwrap_or(columns.len());
            columns.extend((place == columns.len()).then(|| (part, Vec::new(), 0)));
            let (Output { name, .. }, pieces, bytes) = &mut columns[place];
            *bytes += values.byte_len();
            ensure!(
                *bytes <= limit,
                "'{name}' is past the limit of {limit} bytes for one tensor: save a .csv file"
            );
            pieces.push(values);
        }
        Ok(())
    })?;
    let join = |(first, pieces, _): (Output, Vec<Tensor>, _)| {
        let values =
            Tensor::concat(&pieces, 0).with_context(|| format!("the output '{}'", first.name))?;
        Ok(Output { values, ..first })
    };
    columns.into_iter().map(join).collect()
}

fn save(path: &Path, parts: Vec<Output>, limit: usize) -> Result<()> {
    let arrays = arrays::of_parts(parts);
    for (name, value) in &arrays {
        let bytes = padded_text_bytes(value);
        ensure!(
            bytes <= limit,
            "'{name}' as a NumPy array of {bytes} bytes is past the limit of {limit} bytes for one tensor"
        );
    }
    Ok(npz::save(path, arrays.iter().map(|(name, value)| (name, value)))?)
}

/// NumPy pads each string to the length of the longest.
fn padded_text_bytes(tensor: &Tensor) -> usize {
    let texts = tensor.as_slice::<ByteString>().unwrap_or_default();
    texts.iter().map(|text| text.len()).max().unwrap_or(0).saturating_mul(texts.len())
}
