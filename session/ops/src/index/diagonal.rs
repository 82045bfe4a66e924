//! Reading and writing the diagonals of matrices.
//!
//! Diagonals are numbered by column minus row. Several are packed as the rows of a matrix, the
//! highest first, and the shorter ones are padded.

use ndtensor::Tensor;
use runtime::{Args, Context, Dims, Op, OpResult, Outputs, bail, dispatch, ensure, to_size};

use super::triangle::matrices;
use crate::movement::{Axis, Strided, fill};
use crate::util::{expect_same_dtype, make_writable, volume};

/// Which short diagonals are padded at the front, and not at the back.
#[derive(Clone, Copy, Debug)]
pub struct Alignment {
    pub upper_right: bool,
    pub lower_right: bool,
}

/// The lowest and the highest diagonal, from an operand that holds one or two numbers.
fn diagonal_range(args: &Args, index: usize) -> OpResult<(i64, i64)> {
    if !args.has(index) {
        return Ok((0, 0));
    }
    let numbers = args.tensor(index)?.as_slice::<i32>()?;
    match *numbers {
        [only] => Ok((only.into(), only.into())),
        [lowest, highest] if lowest <= highest => Ok((lowest.into(), highest.into())),
        _ => bail!("{numbers:?} is neither a diagonal nor a range of diagonals"),
    }
}

/// A range of diagonals in matrices of one size.
struct Packing {
    rows: i64,
    columns: i64,
    lowest: i64,
    highest: i64,
    alignment: Alignment,
}

impl Packing {
    fn new(rows: usize, columns: usize, range: (i64, i64), alignment: Alignment) -> OpResult<Self> {
        let (rows, columns, (lowest, highest)) = (rows as i64, columns as i64, range);
        for diagonal in [lowest, highest] {
            let exists = diagonal == 0 || (-rows < diagonal && diagonal < columns);
            ensure!(exists, "a matrix of {rows} by {columns} has no diagonal {diagonal}");
        }
        Ok(Self { rows, columns, lowest, highest, alignment })
    }

    fn longest(&self) -> i64 {
        (self.rows + self.highest.min(0)).min(self.columns - self.lowest.max(0))
    }

    fn packed_shape(&self, batch: &[usize]) -> Dims {
        let count = (self.highest - self.lowest + 1) as usize;
        let count = (count > 1).then_some(count);
        batch.iter().copied().chain(count).chain([self.longest() as usize]).collect()
    }

    /// For each element on the diagonals, its place in a matrix and its place when packed.
    fn cells(&self) -> impl Iterator<Item = (usize, usize)> {
        (self.lowest..=self.highest).flat_map(move |diagonal| {
            let (row, column) = ((-diagonal).max(0), diagonal.max(0));
            let len = (self.rows - row).min(self.columns - column);
            let Alignment { upper_right, lower_right } = self.alignment;
            let is_left = (diagonal >= 0 && !upper_right) || (diagonal <= 0 && !lower_right);
            let padding = if is_left { 0 } else { self.longest() - len };
            let packed = (self.highest - diagonal) * self.longest() + padding;
            (0..len).map(move |at| {
                (((row + at) * self.columns + column + at) as usize, (packed + at) as usize)
            })
        })
    }

    fn write(&self, matrices: &mut Tensor, packed: &Tensor, batch: &[usize]) -> OpResult<()> {
        let (given, wanted) = (packed.shape(), self.packed_shape(batch));
        ensure!(given == &wanted[..], "the diagonals have the shape {given:?}, not {wanted:?}");
        copy_cells(matrices, packed, volume(batch), &mut self.cells())
    }
}

/// Copies the same pairs of places, the target's first, in each of `count` equal parts.
fn copy_cells(
    target: &mut Tensor,
    source: &Tensor,
    count: usize,
    cells: &mut dyn Iterator<Item = (usize, usize)>,
) -> OpResult<()> {
    expect_same_dtype(target, source)?;
    if target.is_empty() || source.is_empty() {
        return Ok(());
    }
    let (target_len, source_len) = (target.len() / count, source.len() / count);
    dispatch!(source.dtype(), width, T => {
        let (target, source) = (target.as_bits_mut::<T>()?, source.as_bits::<T>()?);
        for (to, from) in cells {
            for part in 0..count {
                target[part * target_len + to].clone_from(&source[part * source_len + from]);
            }
        }
    });
    Ok(())
}

/// A tensor of the value that an operand holds, or of zeros without it.
fn padding(cx: &mut Context, args: &Args, index: usize, shape: &[usize]) -> OpResult<Tensor> {
    match args.optional(index)? {
        Some(value) => fill(cx, shape, value),
        None => cx.zeros(args.tensor(0)?.dtype(), shape),
    }
}

/// Operands: matrices, and optionally the diagonals' numbers and a value to pad with.
#[derive(Debug)]
pub struct GetDiagonals(pub Alignment);

impl Op for GetDiagonals {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let data = args.tensor(0)?;
        let (batch, rows, columns) = matrices(data)?;
        let packing = Packing::new(rows, columns, diagonal_range(args, 1)?, self.0)?;
        let mut packed = padding(cx, args, 2, &packing.packed_shape(batch))?;
        let mut cells = packing.cells().map(|(in_matrix, packed)| (packed, in_matrix));
        copy_cells(&mut packed, data, volume(batch), &mut cells)?;
        Ok(packed.into())
    }
}

/// Operands: matrices, new diagonals, and optionally their numbers.
#[derive(Debug)]
pub struct SetDiagonals(pub Alignment);

impl Op for SetDiagonals {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (batch, rows, columns) = matrices(args.tensor(0)?)?;
        let packing = Packing::new(rows, columns, diagonal_range(args, 2)?, self.0)?;
        let (batch, mut data) = (Dims::from_slice(batch), args.take(0)?);
        make_writable(cx, &mut data)?;
        packing.write(&mut data, args.tensor(1)?, &batch)?;
        Ok(data.into())
    }
}

/// Operands: diagonals, and optionally their numbers, the rows, the columns and the value
/// elsewhere. Rows or columns of -1 are as few as can be; if both are, the matrices are square.
#[derive(Debug)]
pub struct FromDiagonals(pub Alignment);

impl Op for FromDiagonals {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (packed, (lowest, highest)) = (args.tensor(0)?, diagonal_range(args, 1)?);
        let (batch, longest) = match (packed.shape(), lowest == highest) {
            ([batch @ .., len], true) | ([batch @ .., _, len], false) => (batch, *len),
            (shape, _) => bail!("the shape {shape:?} has too few axes for these diagonals"),
        };
        let min_rows = longest + highest.min(0).unsigned_abs() as usize;
        let min_columns = longest + lowest.max(0) as usize;
        let size = |index| match if args.has(index) { args.int(index)? } else { -1 } {
            -1 => Ok(None),
            size @ 0.. => to_size(size).map(Some),
            size => bail!("a matrix cannot have the size {size}"),
        };
        let (rows, columns) = match (size(2)?, size(3)?) {
            (None, None) => (min_rows.max(min_columns), min_rows.max(min_columns)),
            (rows, columns) => (rows.unwrap_or(min_rows), columns.unwrap_or(min_columns)),
        };
        let shape: Dims = batch.iter().copied().chain([rows, columns]).collect();
        let mut result = padding(cx, args, 4, &shape)?;
        let packing = Packing::new(rows, columns, (lowest, highest), self.0)?;
        packing.write(&mut result, packed, batch)?;
        Ok(result.into())
    }
}

/// The diagonal of a tensor whose shape is one shape twice over.
fn main_diagonal(half: &[usize]) -> Strided {
    let len = volume(half);
    Strided { offset: 0, axes: smallvec::smallvec![Axis { len, stride: len as isize + 1 }] }
}

/// Makes a tensor of its operand's shape twice over, with the operand as its diagonal.
#[derive(Debug)]
pub struct FromTensorDiagonal;

impl Op for FromTensorDiagonal {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let diagonal = args.tensor(0)?;
        ensure!(diagonal.rank() > 0, "the diagonal must have at least one axis");
        let mut result = cx.zeros(diagonal.dtype(), &diagonal.shape().repeat(2))?;
        main_diagonal(diagonal.shape()).write(&mut result, diagonal)?;
        Ok(result.into())
    }
}

/// The inverse of [`FromTensorDiagonal`].
#[derive(Debug)]
pub struct TensorDiagonal;

impl Op for TensorDiagonal {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let data = args.tensor(0)?;
        let (front, back) = data.shape().split_at(data.rank() / 2);
        ensure!(front == back, "the shape {:?} is not one shape twice over", data.shape());
        Ok(main_diagonal(front).read_as(cx, data, front)?.into())
    }
}
