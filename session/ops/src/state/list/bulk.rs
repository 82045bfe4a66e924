//! Cutting a tensor into the items of a list, and joining items into a tensor.

use std::sync::Arc;

use ndtensor::Tensor;
use runtime::{Args, Context, Dims, Op, OpResult, Outputs, Value, bail, ensure};

use super::{List, Pattern};
use crate::movement::{concat, stack};

/// Sets items to the rows of a tensor, and lengthens the list as needed. Operands: the list, the
/// tensor, and optionally the items' indices, which otherwise count from 0.
#[derive(Debug)]
pub struct ScatterItems;

impl Op for ScatterItems {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        List::edit(args, |list, args| {
            let tensor = args.tensor(1)?;
            let rows = row_count(tensor)?;
            if args.has(2) {
                let indices = args.ints(2)?;
                list.grow_to(cx, indices.iter().copied().max().unwrap_or(-1))?;
                return for_each_row(tensor, indices.into_iter(), |index, row| {
                    list.set(list.index(index)?, row.into()).map(drop)
                });
            }
            list.pattern.merge(&Pattern::exactly(&tensor.shape()[1..]))?;
            list.grow_to(cx, rows as i64 - 1)?;
            for_each_row(tensor, (0..rows).map(|row| row as i64), |index, row| {
                list.set(index as usize, row.into()).map(drop)
            })
        })
    }

    fn updates(&self) -> Option<usize> {
        Some(0)
    }
}

/// Appends stretches of a tensor's rows. Operands: the list, the tensor, the stretches' lengths.
#[derive(Debug)]
pub struct SplitIntoItems;

impl Op for SplitIntoItems {
    fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        List::edit(args, |list, args| {
            let parts = stretches(args.tensor(1)?, &args.dims(2)?)?;
            parts.into_iter().try_for_each(|part| list.push(part.into()))
        })
    }
}

/// Stacks items. Operands: the list, then optionally their shape, and their indices.
#[derive(Debug)]
pub struct StackItems {
    /// The length that the list must have.
    pub len: Option<usize>,
}

impl Op for StackItems {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (list, hint) = (args.object::<List>(0)?, Pattern::operand(args, 1)?);
        if let Some(len) = self.len {
            ensure!(list.items.len() == len, "the list has {} items, not {len}", list.items.len());
        }
        let stacked = if args.has(2) {
            let indices = args.ints(2)?.into_iter().map(|index| list.index(index));
            let indices = indices.collect::<OpResult<Vec<_>>>()?;
            list.stack(cx, indices.iter().map(|&index| &list.items[index]), &hint)?
        } else {
            list.stack(cx, list.items.iter(), &hint)?
        };
        // The next run of the loop that filled the list finds these buffers ready.
        if let Some(list) = Arc::into_inner(args.take_value(0).into_object::<List>()?) {
            list.items.into_iter().for_each(|item| cx.discard(item));
        }
        Ok(stacked.into())
    }
}

/// Joins all items along their first axis. Operands: the list, then optionally the items' shape,
/// and the number of rows in each. Results: the tensor, and the number of rows from each item.
#[derive(Debug)]
pub struct ConcatItems;

impl Op for ConcatItems {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let row_counts = if args.has(2) { args.dims(2)? } else { Dims::new() };
        Ok(args.object::<List>(0)?.concat(cx, &Pattern::operand(args, 1)?, &row_counts)?.into())
    }
}

pub(super) fn row_count(tensor: &Tensor) -> OpResult<usize> {
    ensure!(tensor.rank() > 0, "a scalar has no rows");
    Ok(tensor.shape()[0])
}

/// Calls `take` with each of `indices` and the row that goes with it. No row is copied.
pub(super) fn for_each_row(
    tensor: &Tensor,
    indices: impl ExactSizeIterator<Item = i64>,
    mut take: impl FnMut(i64, Tensor) -> OpResult<()>,
) -> OpResult<()> {
    let (rows, count) = (row_count(tensor)?, indices.len());
    ensure!(rows == count, "there are {rows} rows for {count} indices");
    indices.enumerate().try_for_each(|(row, index)| {
        take(index, tensor.rows(row..row + 1)?.into_shape(&tensor.shape()[1..])?)
    })
}

pub(super) fn stretches(tensor: &Tensor, lengths: &[usize]) -> OpResult<Vec<Tensor>> {
    let (rows, sum) =
        (row_count(tensor)?, lengths.iter().fold(0, |sum, len| len.saturating_add(sum)));
    ensure!(sum == rows, "the lengths add up to {sum}, but there are {rows} rows");
    let mut end = 0;
    let stretch = |&len: &usize| {
        end += len;
        Ok(tensor.rows(end - len..end)?)
    };
    lengths.iter().map(stretch).collect()
}

impl List {
    pub(super) fn stack<'a>(
        &'a self,
        cx: &mut Context,
        items: impl Iterator<Item = &'a Value> + Clone,
        hint: &Pattern,
    ) -> OpResult<Tensor> {
        let pattern = self.pattern.merge(hint)?;
        let has_gaps = items.clone().any(Value::is_dead);
        let zeros = has_gaps.then(|| self.zeros(cx, hint)).transpose()?;
        let part = |item: &'a Value| match &zeros {
            Some(zeros) if item.is_dead() => Ok(zeros),
            _ => item.tensor(),
        };
        let parts = items.map(part).collect::<OpResult<Vec<_>>>()?;
        let Some(first) = parts.first() else { return self.without_rows(&pattern) };
        ensure!(pattern.allows(first.shape()), "the items are {:?}, not {pattern}", first.shape());
        stack(cx, &parts, 0)
    }

    pub(super) fn concat(
        &self,
        cx: &mut Context,
        hint: &Pattern,
        row_counts: &[usize],
    ) -> OpResult<[Tensor; 2]> {
        let (own_rows, own) = self.pattern.split_first()?;
        let (hinted_rows, hinted) = hint.split_first()?;
        let mut row = own.merge(&hinted)?;
        let set = || self.items.iter().filter_map(|item| item.tensor().ok());
        for item in set() {
            row = row.merge(&Pattern::exactly(item.shape()).split_first()?.1)?;
        }
        let mut counts = set().map(|item| item.shape()[0]);
        let common = counts.next().filter(|&first| counts.all(|count| count == first));
        let usual_rows = own_rows.or(hinted_rows).or(common.filter(|_| row_counts.is_empty()));

        let mut parts = Vec::with_capacity(self.items.len());
        for (index, item) in self.items.iter().enumerate() {
            let rows = usual_rows.or(row_counts.get(index).copied());
            parts.push(match (item, self.dtype, rows, row.sizes()) {
                (Value::Dead, Some(dtype), Some(rows), Some(row)) => {
                    cx.zeros(dtype, &[&[rows], &row[..]].concat())?
                }
                (Value::Dead, ..) => bail!("item {index} was never set, and has no known shape"),
                _ => item.tensor()?.clone(),
            });
        }
        let lengths = Tensor::vector(parts.iter().map(|part| part.shape()[0] as i64).collect());
        let whole = match parts.is_empty() {
            true => self.without_rows(&row)?,
            false => concat(cx, &parts.iter().collect::<Vec<_>>(), 0)?,
        };
        Ok([whole, lengths])
    }

    fn without_rows(&self, row: &Pattern) -> OpResult<Tensor> {
        let (Some(dtype), Some(sizes)) = (self.dtype, row.sizes()) else {
            bail!("there are no items, and their shape is only known as {row}");
        };
        Ok(Tensor::zeros(dtype, &[0].into_iter().chain(sizes).collect::<Dims>())?)
    }
}
