//! Ragged tensors as single values, which is how a loop over their rows carries them.
//!
//! One ragged tensor is a list of its row splits and then its values.

use std::sync::Arc;

use ndtensor::{DType, Tensor};
use ops::movement::concat;
use ops::state::list::List;
use ops::util::index_tensor;
use runtime::{Args, Context, Object, Op, OpResult, Outputs, Value, bail, ensure};

use super::ragged::row_splits;

/// A vector of such values.
#[derive(Debug)]
struct Boxes(Arc<List>);

impl Object for Boxes {
    fn kind(&self) -> &'static str {
        "a vector of ragged tensors"
    }

    fn byte_len(&self) -> usize {
        self.0.byte_len()
    }
}

#[derive(Debug)]
pub enum OnBoxes {
    FromList,
    ToList,
    Shape(DType),
}

impl Op for OnBoxes {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        Ok(match self {
            Self::FromList => Arc::new(Boxes(args.take_value(0).into_object()?)).into(),
            Self::ToList => Arc::clone(&args.object::<Boxes>(0)?.0).into(),
            Self::Shape(dtype) => {
                let len = args.object::<Boxes>(0)?.0.items().len();
                index_tensor(cx, *dtype, &[1], [len as i64])?.into()
            }
        })
    }
}

/// Operands: row splits, then values. Gives a vector with a box for each row.
#[derive(Debug)]
pub struct BoxRows;

impl Op for BoxRows {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let operands = args.rest(0)?;
        let Some((values, splits)) = operands.split_last() else { bail!("it has no values") };
        let (mut levels, mut rows) = (Vec::new(), leading_size(values)?);
        for splits in splits.iter().rev() {
            levels.insert(0, row_splits(splits, rows)?);
            rows = levels[0].len() - 1;
        }
        cx.reserve(DType::U8, &[rows, operands.len(), size_of::<Value>()])?;
        let mut boxes = List::default();
        for row in 0..rows {
            let (mut parts, mut span) = (List::default(), row..row + 1);
            for (level, bounds) in levels.iter().enumerate() {
                let bounds = &bounds[span.start..=span.end];
                if level > 0 {
                    let own = bounds.iter().map(|bound| (bound - bounds[0]) as i64);
                    parts.push(
                        index_tensor(cx, splits[level].dtype(), &[bounds.len()], own)?.into(),
                    )?;
                }
                span = bounds[0]..bounds[bounds.len() - 1];
            }
            let own = values.rows(span)?;
            parts.push(
                if levels.is_empty() { own.into_shape(&values.shape()[1..])? } else { own }.into(),
            )?;
            boxes.push(Arc::new(parts).into())?;
        }
        Ok(Arc::new(Boxes(Arc::new(boxes))).into())
    }
}

/// Opens one box, or stacks a vector of them. Results: `levels` row splits, then values.
#[derive(Debug)]
pub struct Unbox {
    pub levels: usize,
    pub splits: DType,
    pub values: DType,
}

impl Op for Unbox {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let Ok(Boxes(boxes)) = args.object::<Boxes>(0) else {
            let parts = args.object::<List>(0)?.items();
            ensure!(parts.len() == self.levels + 1, "the box has another ragged rank");
            return Ok(parts.iter().cloned().collect());
        };
        ensure!(self.levels > 0, "a vector of boxes needs a ragged axis");
        let (mut levels, mut values) = (vec![vec![0]; self.levels], Vec::new());
        for item in boxes.items() {
            let parts = item.object::<List>()?.items();
            ensure!(parts.len() == self.levels, "a box has another ragged rank");
            let own = parts[self.levels - 1].tensor()?;
            let mut rows = leading_size(own)?;
            for (level, ends) in levels.iter_mut().enumerate().rev() {
                let bounds = match level {
                    0 => vec![0, rows],
                    _ => row_splits(parts[level - 1].tensor()?, rows)?,
                };
                let start = ends[ends.len() - 1];
                ends.extend(bounds[1..].iter().map(|&bound| start + bound as i64));
                rows = bounds.len() - 1;
            }
            values.push(own);
        }
        let splits =
            levels.into_iter().map(|ends| index_tensor(cx, self.splits, &[ends.len()], ends));
        let mut outputs: Outputs = splits.collect::<OpResult<_>>()?;
        outputs.push(if values.is_empty() {
            cx.zeros(self.values, &[0])?
        } else {
            concat(cx, &values, 0)?
        });
        Ok(outputs)
    }
}

fn leading_size(values: &Tensor) -> OpResult<usize> {
    ensure!(values.rank() > 0, "the values of a ragged tensor cannot be a scalar");
    Ok(values.shape()[0])
}
