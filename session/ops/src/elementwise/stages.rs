//! Element-wise ops on f32 in vector code, applied to one block after another while it is in the
//! first cache. It serves operands that broadcast in simple ways, and writes in place where it can.

use std::ops::Range;

use ndtensor::{DType, Tensor};
use runtime::{Args, Context, Dims, OpResult, Stage};
use smallvec::SmallVec;
use tensorill_kernels::{Cpu, Operand, binary, unary, unary_in_place};

const BLOCK_LEN: usize = 2048;

/// Takes operand 0 through the stages. Gives nothing, and takes no operand, unless all of them are
/// f32 and broadcast simply.
pub fn run_stages(stages: &[Stage], args: &mut Args, cx: &mut Context) -> OpResult<Option<Tensor>> {
    let len = |index| args.floats(index).map_or(0, |(_, values)| values.len());
    let merit = |index| (len(index), args.is_spare(index));
    let mut stages = SmallVec::<[Stage; 4]>::from(stages);
    let mut main = 0;
    // The first stage can start from either side, and the larger or the spare one is the better.
    if let Some(Stage::Binary { other, is_reversed, .. }) = stages.first_mut()
        && merit(*other) > merit(main)
    {
        (main, *other, *is_reversed) = (*other, main, !*is_reversed);
    }
    let Some((x, _)) = args.floats(main) else { return Ok(None) };
    let shape = Dims::from_slice(x.shape());
    let others = (0..args.len()).filter(|&index| index != main);
    let covers: Option<SmallVec<[Cover; 4]>> =
        (0..args.len()).map(|index| Cover::of(args.floats(index)?.0.shape(), &shape)).collect();
    let Some(covers) = covers else { return Ok(None) };

    let has_rows = others.clone().any(|index| covers[index] > Cover::Whole);
    let row_len = if has_rows { shape[shape.len() - 1] } else { 1 };
    let by_image = others.clone().any(|index| covers[index] == Cover::RowPerImage);
    let image_len = if by_image { shape[1..].iter().product() } else { usize::MAX };
    let mut result =
        if args.is_spare(main) { args.take(main)? } else { cx.alloc(DType::F32, &shape)? };
    let operands: SmallVec<[&[f32]; 4]> =
        (0..args.len()).map(|index| args.floats(index).map_or(&[][..], |(_, x)| x)).collect();

    let (cpu, stages) = (&cx.cpu.serial(), &stages[..]);
    let work = Work { cpu, stages, main, operands: &operands, covers: &covers, row_len, image_len };
    let block_len = if stages.len() > 1 { BLOCK_LEN.next_multiple_of(row_len) } else { usize::MAX };
    let cost = row_len * stages.len();
    cx.cpu.for_each_rows(result.as_mut_slice::<f32>()?, row_len, cost, |rows, mut rest| {
        let mut start = rows.start * row_len;
        while !rest.is_empty() {
            let len = block_len.min(rest.len()).min(image_len - start % image_len);
            let (block, later) = rest.split_at_mut(len);
            work.run(start..start + len, block);
            (start, rest) = (start + len, later);
        }
    });
    Ok(Some(result))
}

/// How an operand covers the result.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Cover {
    Scalar,
    Whole,
    /// The same for each row.
    Row,
    PerRow,
    /// A row of its own for each image of a batch.
    RowPerImage,
}

impl Cover {
    fn of(own: &[usize], shape: &[usize]) -> Option<Self> {
        let missing = shape.len().checked_sub(own.len())?;
        // Whether it has the result's size on the axes that `is_kept` picks, and 1 on the others.
        let spans = |is_kept: &dyn Fn(usize) -> bool| {
            (0..shape.len()).all(|axis| {
                let size = axis.checked_sub(missing).map_or(1, |axis| own[axis]);
                size == if is_kept(axis) { shape[axis] } else { 1 }
            })
        };
        let is_last = |axis| axis + 1 == shape.len();
        match () {
            () if own.iter().all(|&size| size == 1) => Some(Self::Scalar),
            () if spans(&|_| true) => Some(Self::Whole),
            () if spans(&is_last) => Some(Self::Row),
            () if spans(&|axis| !is_last(axis)) => Some(Self::PerRow),
            () if spans(&|axis| axis == 0 || is_last(axis)) => Some(Self::RowPerImage),
            () => None,
        }
    }
}

struct Work<'a> {
    cpu: &'a Cpu,
    stages: &'a [Stage],
    /// The operand that goes through the stages. If it is empty, the output holds it.
    main: usize,
    operands: &'a [&'a [f32]],
    covers: &'a [Cover],
    row_len: usize,
    image_len: usize,
}

impl Work<'_> {
    /// Computes whole rows of one image.
    fn run(&self, range: Range<usize>, output: &mut [f32]) {
        let mut input = self.operands[self.main].get(range.clone());
        for stage in self.stages {
            match (stage, input.take()) {
                (&Stage::Unary(function), Some(input)) => unary(self.cpu, function, input, output),
                (&Stage::Unary(function), None) => unary_in_place(self.cpu, function, output),
                (Stage::Map(function), input) => {
                    input.into_iter().for_each(|input| output.copy_from_slice(input));
                    function.apply(self.cpu, output);
                }
                (&Stage::Binary { op, other, is_reversed }, input) => {
                    let own = input.map_or(Operand::Output, Operand::Slice);
                    let other = self.operand(other, range.clone());
                    let (left, right) = if is_reversed { (other, own) } else { (own, other) };
                    binary(self.cpu, op, left, right, output);
                }
            }
        }
    }

    fn operand(&self, index: usize, Range { start, end }: Range<usize>) -> Operand<'_> {
        let (values, row_len) = (self.operands[index], self.row_len);
        match self.covers[index] {
            Cover::Scalar | Cover::Row => Operand::Slice(values),
            Cover::Whole => Operand::Slice(&values[start..end]),
            Cover::PerRow => Operand::PerRow(&values[start / row_len..end / row_len]),
            Cover::RowPerImage => {
                Operand::Slice(&values[start / self.image_len * row_len..][..row_len])
            }
        }
    }
}
