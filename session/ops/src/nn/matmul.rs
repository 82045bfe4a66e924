//! The matrix product of two operands, neither of which need be constant.

use ndtensor::{DType, Tensor};
use runtime::{Args, Context, Dims, Op, OpResult, Outputs, Role, dispatch, ensure, halves_via_f32};
use tensorill_kernels::{Matrix, add_f64_product, matmul_batched};

use crate::movement::{broadcast_to, transpose};
use crate::util::{Number, broadcast_shapes, expect_same_dtype};

/// NumPy's `matmul`: leading axes broadcast, and a vector counts as one row or one column.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MatMul {
    pub transpose_a: bool,
    pub transpose_b: bool,
    /// Whether the summed axis broadcasts too, as in an Einstein sum.
    pub broadcasts_depth: bool,
    /// Whether the model allows the left operand to be rounded to 8 bits, block by block.
    pub may_round: bool,
}

impl Op for MatMul {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [a, b] = args.tensors()?;
        let dtype = expect_same_dtype(a, b)?;
        halves_via_f32!(self, args, cx, dtype);
        let sizes = match self.sizes(a.shape(), b.shape()) {
            Err(_) if self.broadcasts_depth => return self.broadcast_depth(cx, a, b),
            sizes => sizes?,
        };
        if a.is_empty() || b.is_empty() {
            return Ok(cx.zeros(a.dtype(), &sizes.result)?.into());
        }
        let result = match a.dtype() {
            DType::F32 => self.gemm(cx, &sizes, a, b)?,
            DType::F64 if sizes.rows >= 4 => self.gemm_f64(cx, &sizes, a, b)?,
            dtype => dispatch!(dtype, number, T => self.multiply::<T>(cx, &sizes, a, b)?),
        };
        Ok(result.into())
    }

    fn flops(&self, operands: &[&[usize]], result: &[usize]) -> u64 {
        let depth = self.sizes(operands[0], operands[1]).map_or(0, |sizes| sizes.depth);
        2 * depth as u64 * result.iter().product::<usize>() as u64
    }

    fn role(&self) -> Role {
        match *self {
            Self { broadcasts_depth: true, .. } => Role::Opaque,
            Self { transpose_a, transpose_b, .. } => Role::MatMul { transpose_a, transpose_b },
        }
    }
}

pub struct Sizes<'a> {
    pub rows: usize,
    pub depth: usize,
    pub columns: usize,
    pub a_batch: &'a [usize],
    pub b_batch: &'a [usize],
    pub batch: Dims,
    pub result: Dims,
}

impl MatMul {
    pub fn new(transpose_a: bool, transpose_b: bool) -> Self {
        Self { transpose_a, transpose_b, ..Self::default() }
    }

    fn broadcast_depth(&self, cx: &mut Context, a: &Tensor, b: &Tensor) -> OpResult<Outputs> {
        ensure!(a.rank() > 0 && b.rank() > 0, "a scalar is no matrix");
        let a_axis = a.rank().saturating_sub(1 + usize::from(self.transpose_a));
        let b_axis = b.rank().saturating_sub(2 - usize::from(self.transpose_b));
        let depth = broadcast_shapes(&[a.shape()[a_axis]], &[b.shape()[b_axis]])?[0];
        let [a, b] = [(a, a_axis), (b, b_axis)].map(|(x, axis)| {
            let mut shape = Dims::from_slice(x.shape());
            shape[axis] = depth;
            broadcast_to(cx, x, &shape)
        });
        cx.run(&Self::new(self.transpose_a, self.transpose_b), [a?.into(), b?.into()])
    }

    pub fn sizes<'a>(&self, a: &'a [usize], b: &'a [usize]) -> OpResult<Sizes<'a>> {
        ensure!(!a.is_empty() && !b.is_empty(), "a scalar is no matrix");
        let (a_batch, rows, depth) = match *a {
            [ref batch @ .., depth, rows] if self.transpose_a => (batch, Some(rows), depth),
            [ref batch @ .., rows, depth] => (batch, Some(rows), depth),
            _ => (&[][..], None, a[0]),
        };
        let (b_batch, b_depth, columns) = match *b {
            [ref batch @ .., columns, depth] if self.transpose_b => (batch, depth, Some(columns)),
            [ref batch @ .., depth, columns] => (batch, depth, Some(columns)),
            _ => (&[][..], b[0], None),
        };
        ensure!(depth == b_depth, "rows of {depth} cannot be multiplied by columns of {b_depth}");
        let batch = broadcast_shapes(a_batch, b_batch)?;
        let result = batch.iter().copied().chain(rows).chain(columns).collect();
        let (rows, columns) = (rows.unwrap_or(1), columns.unwrap_or(1));
        Ok(Sizes { rows, depth, columns, a_batch, b_batch, batch, result })
    }

    fn gemm(&self, cx: &mut Context, sizes: &Sizes, a: &Tensor, b: &Tensor) -> OpResult<Tensor> {
        let (a, b) = (a.as_slice::<f32>()?, b.as_slice::<f32>()?);
        let Sizes { mut rows, depth, columns, .. } = *sizes;
        let mut result = cx.alloc(DType::F32, &sizes.result)?;
        let mut count = sizes.batch.iter().product();
        // Matrices that share their right operand are one tall matrix.
        if b.len() == depth * columns && !self.transpose_a {
            (count, rows) = (1, rows * count);
        }
        let operands = |index| {
            let a = &a[source_index(index, &sizes.batch, sizes.a_batch) * rows * depth..];
            let b = &b[source_index(index, &sizes.batch, sizes.b_batch) * depth * columns..];
            (matrix(a, rows, depth, self.transpose_a), matrix(b, depth, columns, self.transpose_b))
        };
        matmul_batched(cx.cpu, count, &operands, result.as_mut_slice()?);
        Ok(result)
    }

    fn gemm_f64(
        &self,
        cx: &mut Context,
        sizes: &Sizes,
        a: &Tensor,
        b: &Tensor,
    ) -> OpResult<Tensor> {
        let (a, b) =
            (untransposed(cx, a, self.transpose_a)?, untransposed(cx, b, self.transpose_b)?);
        let (a, b) = (a.as_slice::<f64>()?, b.as_slice::<f64>()?);
        let (a_len, b_len) = (sizes.rows * sizes.depth, sizes.depth * sizes.columns);
        let mut result = cx.zeros(DType::F64, &sizes.result)?;
        for (index, sums) in
            result.as_mut_slice()?.chunks_mut(sizes.rows * sizes.columns).enumerate()
        {
            let a = &a[source_index(index, &sizes.batch, sizes.a_batch) * a_len..][..a_len];
            let b = &b[source_index(index, &sizes.batch, sizes.b_batch) * b_len..][..b_len];
            add_f64_product(cx.cpu, a, b, sizes.columns, sums);
        }
        Ok(result)
    }

    fn multiply<T: Number>(
        &self,
        cx: &mut Context,
        sizes: &Sizes,
        a: &Tensor,
        b: &Tensor,
    ) -> OpResult<Tensor> {
        let (a, b) =
            (untransposed(cx, a, self.transpose_a)?, untransposed(cx, b, self.transpose_b)?);
        let (a, b) = (a.as_slice::<T>()?, b.as_slice::<T>()?);
        let Sizes { rows, depth, columns, .. } = *sizes;
        let mut result = cx.zeros(T::DTYPE, &sizes.result)?;
        let output = result.as_mut_slice::<T>()?;
        cx.cpu.for_each_rows(output, columns, depth * columns, |range, block| {
            for (row, sums) in range.zip(block.chunks_exact_mut(columns)) {
                let source = |batch| source_index(row / rows, &sizes.batch, batch);
                let a_row = &a[(source(sizes.a_batch) * rows + row % rows) * depth..][..depth];
                let b_rows = b[source(sizes.b_batch) * depth * columns..].chunks_exact(columns);
                for (&factor, b_row) in a_row.iter().zip(b_rows) {
                    sums.iter_mut().zip(b_row).for_each(|(y, &x)| *y = y.plus(factor.times(x)));
                }
            }
        });
        Ok(result)
    }
}

/// A view of `rows` by `columns`, of data that is stored that way or transposed.
pub fn matrix(data: &[f32], rows: usize, columns: usize, transposed: bool) -> Matrix<'_> {
    match transposed {
        true => Matrix::new(data, columns, rows).transposed(),
        false => Matrix::new(data, rows, columns),
    }
}

fn untransposed(cx: &mut Context, x: &Tensor, is_transposed: bool) -> OpResult<Tensor> {
    let mut order: Dims = (0..x.rank()).collect();
    if let (true, [.., rows, columns]) = (is_transposed, &mut order[..]) {
        std::mem::swap(rows, columns);
    }
    transpose(cx, x, &order)
}

/// The row-major index in `source` of what broadcasts to `index` in `target`.
pub fn source_index(mut index: usize, target: &[usize], source: &[usize]) -> usize {
    let (mut found, mut stride) = (0, 1);
    for (&target_size, &source_size) in target.iter().rev().zip(source.iter().rev()) {
        found += index % target_size % source_size * stride;
        index /= target_size;
        stride *= source_size;
    }
    found
}
