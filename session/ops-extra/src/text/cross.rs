//! Feature crosses: for each row, every way to take one value from each of several tensors.

use ndtensor::{ByteString, DType, Tensor};
use ops::util::{expect_rank, index_tensor};
use runtime::{Args, Context, Op, OpResult, Outputs, bail, ensure};

use super::hash::{Hash, chain};
use super::join::join;
use super::{build_strings, strings};
use crate::sparse::ragged::row_splits;
use crate::sparse::{Sparse, sizes};

/// How one of the crossed tensors is given.
#[derive(Clone, Copy, Debug)]
pub enum Form {
    /// A matrix.
    Dense,
    /// Coordinates, values and a shape.
    Sparse,
    /// Values and row splits.
    Ragged,
}

/// Operands: a separator for strings, then the tensors. The result is ragged if `splits` gives the
/// dtype of its row splits, and else sparse.
#[derive(Debug)]
pub struct Cross {
    pub forms: Vec<Form>,
    /// The hash that each cross starts from, and the number of buckets. If none, strings are joined.
    pub hashing: Option<(u64, u64)>,
    pub splits: Option<DType>,
}

impl Op for Cross {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let columns = self.columns(args, cx)?;
        let rows = columns.first().map_or(0, |column| column.splits.len() - 1);
        let fits = columns.iter().all(|column| column.splits.len() == rows + 1);
        ensure!(fits, "the batch sizes differ");
        let range = |column: &Column, row: usize| column.splits[row]..column.splits[row + 1];
        let count = |row| {
            columns
                .iter()
                .fold(1usize, |count, column| count.saturating_mul(range(column, row).len()))
        };
        let counts: Vec<usize> = (0..rows).map(count).collect();
        let total = counts.iter().fold(0usize, |total, &count| total.saturating_add(count));
        cx.reserve(DType::I64, &[total, columns.len()])?;

        // For each cross, the entry that it takes from each column. The last column varies fastest.
        let mut entries = vec![0; total * columns.len()];
        let crosses = || {
            counts.iter().enumerate().flat_map(|(row, &count)| (0..count).map(move |at| (row, at)))
        };
        for ((row, mut number), cross) in
            crosses().zip(entries.chunks_exact_mut(columns.len().max(1)))
        {
            for (entry, column) in cross.iter_mut().zip(&columns).rev() {
                let range = range(column, row);
                (*entry, number) = (range.start + number % range.len(), number / range.len());
            }
        }
        let cross = |index: usize| &entries[index * columns.len()..][..columns.len()];
        let values = if let Some((key, buckets)) = self.hashing {
            let hashes = columns.iter().map(|column| column.values.as_slice::<i64>());
            let hashes = hashes.collect::<Result<Vec<_>, _>>()?;
            let parts = |index| {
                cross(index).iter().zip(&hashes).map(|(&entry, hashes)| hashes[entry] as u64)
            };
            cx.collect(
                &[total],
                (0..total).map(|index| (parts(index).fold(key, chain) % buckets) as i64),
            )?
        } else {
            let separator = args.tensor(0)?.to_scalar::<ByteString>()?;
            let texts = columns.iter().map(|column| strings(&column.values));
            let texts = texts.collect::<OpResult<Vec<_>>>()?;
            build_strings(cx, &[total], |cx, index, text| {
                let parts = cross(index).iter().zip(&texts).map(|(&entry, texts)| &texts[entry]);
                join(cx, text, parts, &separator)
            })?
        };
        if let Some(dtype) = self.splits {
            let ends = counts.iter().scan(0, |end, &count| {
                *end += count as i64;
                Some(*end)
            });
            return Ok([
                values,
                index_tensor(cx, dtype, &[rows + 1], [0].into_iter().chain(ends))?,
            ]
            .into());
        }
        let coordinates =
            cx.collect(&[total, 2], crosses().flat_map(|(row, at)| [row as i64, at as i64]))?;
        Ok([coordinates, values, sizes(cx, &[rows, counts.iter().copied().max().unwrap_or(0)])?]
            .into())
    }
}

struct Column {
    values: Tensor,
    splits: Vec<usize>,
}

impl Cross {
    fn columns(&self, args: &Args, cx: &mut Context) -> OpResult<Vec<Column>> {
        let (mut columns, mut first) = (Vec::new(), 1);
        for form in &self.forms {
            let (values, splits, operands) = match form {
                Form::Dense => {
                    let values = args.tensor(first)?;
                    expect_rank(values, 2, "a dense feature")?;
                    cx.reserve(DType::I64, &values.shape()[..1])?;
                    (
                        values,
                        (0..=values.shape()[0]).map(|row| row * values.shape()[1]).collect(),
                        1,
                    )
                }
                Form::Ragged => {
                    let values = args.tensor(first)?;
                    (values, row_splits(args.tensor(first + 1)?, values.len())?, 2)
                }
                Form::Sparse => {
                    let sparse = Sparse::operands(args, first)?;
                    let [count, _] = sparse.shape[..] else {
                        bail!("a sparse feature must be a matrix")
                    };
                    cx.reserve(DType::I64, &[count])?;
                    let rows: Vec<i64> = sparse.coordinates.iter().copied().step_by(2).collect();
                    ensure!(rows.is_sorted(), "the rows of a sparse feature are out of order");
                    let start = |row| rows.partition_point(|&other| other < row);
                    (sparse.values, (0..=count as i64).map(start).collect(), 3)
                }
            };
            columns.push(Column { values: self.comparable(cx, values)?, splits });
            first += operands;
        }
        Ok(columns)
    }

    /// Values as what is hashed, or as what is joined.
    fn comparable(&self, cx: &mut Context, values: &Tensor) -> OpResult<Tensor> {
        match (values.dtype(), self.hashing) {
            (DType::String, Some(_)) => cx.collect(
                &[values.len()],
                strings(values)?.iter().map(|text| Hash::Farm.of(text) as i64),
            ),
            (DType::String, None) | (DType::I64, Some(_)) => Ok(values.clone()),
            _ => {
                let numbers = values.as_slice::<i64>()?.iter();
                cx.collect(
                    &[values.len()],
                    numbers.map(|number| ByteString::from(number.to_string())),
                )
            }
        }
    }
}
