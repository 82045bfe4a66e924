//! A run of element-wise ops, applied to one block after another while it is in the first cache.

use std::ops::Range;

use ndtensor::{DType, Tensor};
use smallvec::SmallVec;
use tensorill_kernels::{Binary, Cpu, Operand, Unary, binary, unary, unary_in_place};

use super::{FastPath, floats};
use crate::exec::{Args, Context, OpResult};

const BLOCK_LEN: usize = 2048;

/// Operand 0 goes through the stages. The other operands are expected to broadcast to its shape.
#[derive(Clone, Debug)]
pub(crate) struct Chain {
    pub(crate) stages: Vec<Stage>,
    /// The constants that were folded in would broadcast an input of lower rank.
    pub(crate) least_rank: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stage {
    Unary(Unary),
    /// With the operand at `other`, which is on the left if `is_reversed`.
    Binary {
        op: Binary,
        other: usize,
        is_reversed: bool,
    },
}

/// How an operand covers the result.
#[derive(Clone, Copy)]
enum Side<'a> {
    Scalar(&'a [f32]),
    Whole(&'a [f32]),
    /// The same for each row.
    Row(&'a [f32]),
    PerRow(&'a [f32]),
    /// A row of its own for each image of a batch, which has this many elements.
    RowPerImage(&'a [f32], usize),
}

impl FastPath for Chain {
    fn try_run(&self, args: &mut Args<'_>, cx: &mut Context<'_>) -> OpResult<Option<Tensor>> {
        let Some((x, _)) = floats(args, 0) else { return Ok(None) };
        if x.rank() < self.least_rank || sides(args, x.shape()).is_none() {
            return Ok(None);
        }
        let mut result =
            if args.is_spare(0) { args.take(0)? } else { cx.alloc(DType::F32, x.shape())? };
        let input = floats(args, 0).map(|(_, values)| values);
        let Some(sides) = sides(args, result.shape()) else { unreachable!("checked above") };

        let has_rows = sides.iter().any(|side| !matches!(side, Side::Scalar(_) | Side::Whole(_)));
        let row_len = if has_rows { result.shape()[result.rank() - 1] } else { 1 };
        let image_len = sides.iter().find_map(|side| match side {
            Side::RowPerImage(_, image_len) => Some(*image_len),
            _ => None,
        });
        let block_len = BLOCK_LEN.next_multiple_of(row_len);
        let serial = cx.cpu.serial();
        let cost = row_len * self.stages.len();
        cx.cpu.for_each_rows(result.as_mut_slice::<f32>()?, row_len, cost, |rows, part| {
            let (first, mut done) = (rows.start * row_len, 0);
            while done < part.len() {
                let start = first + done;
                let in_image = image_len.map_or(usize::MAX, |len| len - start % len);
                let len = block_len.min(part.len() - done).min(in_image);
                let block = Block { cpu: &serial, range: start..start + len, row_len };
                block.run(&self.stages, input, &sides, &mut part[done..done + len]);
                done += len;
            }
        });
        Ok(Some(result))
    }

    fn name(&self) -> &'static str {
        "ElementwiseChain"
    }
}

/// How operands 1 and up cover `shape`, if each does so in one of the simple ways.
fn sides<'a>(args: &'a Args<'_>, shape: &[usize]) -> Option<SmallVec<[Side<'a>; 4]>> {
    let side = |index| {
        let (tensor, values) = floats(args, index)?;
        let missing = shape.len().checked_sub(tensor.rank())?;
        // Whether it has the result's size on the axes that `is_kept` picks, and 1 on the others.
        let spans = |is_kept: &dyn Fn(usize) -> bool| {
            (0..shape.len()).all(|axis| {
                let size = axis.checked_sub(missing).map_or(1, |axis| tensor.shape()[axis]);
                size == if is_kept(axis) { shape[axis] } else { 1 }
            })
        };
        let is_last = |axis| axis + 1 == shape.len();
        match values.len() {
            1 => Some(Side::Scalar(values)),
            _ if spans(&|_| true) => Some(Side::Whole(values)),
            _ if spans(&is_last) => Some(Side::Row(values)),
            _ if spans(&|axis| !is_last(axis)) => Some(Side::PerRow(values)),
            _ if spans(&|axis| axis == 0 || is_last(axis)) => {
                Some(Side::RowPerImage(values, shape[1..].iter().product()))
            }
            _ => None,
        }
    };
    (1..args.len()).map(side).collect()
}

/// Whole rows of one image.
struct Block<'a> {
    cpu: &'a Cpu,
    range: Range<usize>,
    row_len: usize,
}

impl Block<'_> {
    /// With no `input`, the output holds it.
    fn run(&self, stages: &[Stage], input: Option<&[f32]>, sides: &[Side<'_>], output: &mut [f32]) {
        let mut input = input.map(|input| &input[self.range.clone()]);
        for &stage in stages {
            match (stage, input.take()) {
                (Stage::Unary(function), Some(input)) => unary(self.cpu, function, input, output),
                (Stage::Unary(function), None) => unary_in_place(self.cpu, function, output),
                (Stage::Binary { op, other, is_reversed }, input) => {
                    let own = input.map_or(Operand::Output, Operand::Slice);
                    let other = self.operand(sides[other - 1]);
                    let (left, right) = if is_reversed { (other, own) } else { (own, other) };
                    binary(self.cpu, op, left, right, output);
                }
            }
        }
    }

    fn operand<'s>(&self, side: Side<'s>) -> Operand<'s> {
        let (Range { start, end }, row_len) = (self.range.clone(), self.row_len);
        match side {
            Side::Scalar(values) | Side::Row(values) => Operand::Slice(values),
            Side::Whole(values) => Operand::Slice(&values[start..end]),
            Side::PerRow(values) => Operand::PerRow(&values[start / row_len..end / row_len]),
            Side::RowPerImage(rows, image_len) => {
                Operand::Slice(&rows[start / image_len * row_len..][..row_len])
            }
        }
    }
}
