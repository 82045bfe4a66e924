//! Sorting rows into groups by number, and merging such groups again.

use ndtensor::{DType, Tensor};
use runtime::{Args, Context, Dims, Op, OpResult, Outputs, bail, ensure};

use super::gather::Gather;
use super::scatter::{Combine, Scatter};
use crate::util::volume;

/// Operands: data, and the number of the result that each of its rows goes to.
#[derive(Debug)]
pub struct Partition {
    pub parts: usize,
}

impl Op for Partition {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [data, numbers] = args.tensors()?;
        let rows = data.reshape(&with_rows(volume(numbers.shape()), row_shape(data, numbers)?))?;
        let mut members = vec![Vec::new(); self.parts];
        cx.reserve(DType::I64, numbers.shape())?;
        for (row, &number) in numbers.as_slice::<i32>()?.iter().enumerate() {
            match usize::try_from(number).ok().and_then(|number| members.get_mut(number)) {
                Some(members) => members.push(row as i64),
                None => bail!("the partition {number} is not in 0..{}", self.parts),
            }
        }
        let part = |members| Gather::STRICT.gather(cx, &rows, &Tensor::vector(members), 0);
        members.into_iter().map(part).collect()
    }
}

/// Operands: some tensors of row numbers, then as many tensors of those rows. Of two rows with one
/// number, the later stands.
#[derive(Debug)]
pub struct Stitch;

impl Op for Stitch {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let operands = args.rest(0)?;
        let (numbers, parts) = operands.split_at(operands.len() / 2);
        ensure!(!parts.is_empty() && numbers.len() == parts.len(), "each part needs its indices");
        let row = row_shape(parts[0], numbers[0])?;
        let mut count = 0;
        for (numbers, part) in numbers.iter().zip(parts) {
            ensure!(row_shape(part, numbers)? == row, "the parts' rows differ in shape");
            let last = numbers.as_slice::<i32>()?.iter().max();
            count = count.max(last.map_or(0, |&last| i64::from(last) + 1));
        }
        let mut whole = cx.zeros(parts[0].dtype(), &with_rows(count as usize, row))?;
        for (numbers, part) in numbers.iter().zip(parts) {
            Scatter::rows(Combine::Replace).scatter(cx, &mut whole, numbers, part, 0)?;
        }
        Ok(whole.into())
    }
}

/// The shape of what one of `numbers` stands for in `data`.
fn row_shape<'a>(data: &'a Tensor, numbers: &Tensor) -> OpResult<&'a [usize]> {
    match data.shape().strip_prefix(numbers.shape()) {
        Some(row) => Ok(row),
        None => bail!("the shape {:?} does not start with {:?}", data.shape(), numbers.shape()),
    }
}

fn with_rows(count: usize, row: &[usize]) -> Dims {
    [count].iter().chain(row).copied().collect()
}
