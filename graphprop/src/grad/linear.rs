//! Matrix products.

use ndtensor::{DType, Tensor};
use tensorill_kernels::{
    Cpu, Epilogue, Matrix, MatrixMut, PackedMatrix, Residual, add_f64_product, matmul,
    matmul_unpacked,
};

use super::Var;
use super::data::Data;
use crate::{Error, Result};

/// With fewer rows, packing the weights costs more than it saves.
const PACKED_ROWS: usize = 64;
/// A weight's gradient is summed in at most this many parts, whatever the number of threads.
const MAX_PARTS: usize = 32;
const PART_ROWS: usize = 512;
const MAX_PARTIAL_VALUES: usize = 4 << 20;

impl Var {
    /// `x` times the transpose of `weight`, plus `bias`: PyTorch's `Linear`, whose weight has a row
    /// for each output.
    pub fn linear(&self, weight: &Var, bias: Option<&Var>) -> Result<Var> {
        Var::sum_of_products(&[(self, weight)], true, bias)
    }

    /// The product of two matrices.
    pub fn matmul(&self, right: &Var) -> Result<Var> {
        Var::sum_of_products(&[(self, right)], false, None)
    }

    /// At least one product, all added into one result, whose weights may be `transposed`.
    pub(crate) fn sum_of_products(
        terms: &[(&Var, &Var)],
        transposed: bool,
        bias: Option<&Var>,
    ) -> Result<Var> {
        let operands: Vec<&Var> =
            terms.iter().flat_map(|&(x, weight)| [x, weight]).chain(bias).collect();
        let shape_of = |(x, weight): &(&Var, &Var)| match (x.shape(), weight.shape(), transposed) {
            (&[rows, inner], &[columns, depth], true)
            | (&[rows, inner], &[depth, columns], false) => {
                (inner == depth).then_some([rows, columns])
            }
            _ => None,
        };
        let fits = |shape: &[usize; 2]| {
            terms.iter().all(|term| shape_of(term) == Some(*shape))
                && bias.is_none_or(|bias| bias.shape() == &shape[1..])
        };
        let shape = shape_of(&terms[0])
            .filter(fits)
            .ok_or_else(|| Var::misfit("a matrix product", &operands))?;

        let mut out = terms[0].0.data.alloc(&shape)?;
        for (index, (x, weight)) in terms.iter().enumerate() {
            let bias = bias.filter(|_| index == 0).map(Var::tensor);
            product(&x.data, &weight.data, transposed, bias, index > 0, &mut out.tensor)?;
        }
        let kept: Vec<_> =
            terms.iter().map(|(x, weight)| (x.data.clone(), weight.data.clone())).collect();
        let has_bias = bias.is_some();
        Var::record(&operands, out, move |gradient, sink| {
            if has_bias {
                sink.add(2 * kept.len(), || gradient.clone().sum_to(&shape[1..]))?;
            }
            for (index, (x, weight)) in kept.into_iter().enumerate() {
                let (left, right) = if transposed { (&gradient, &x) } else { (&x, &gradient) };
                sink.add(2 * index + 1, || product_over_rows(left, right))?;
                if sink.wants(2 * index) {
                    let (mut total, adds) = sink.take(2 * index).map_or_else(
                        || x.alloc(x.shape()).map(|new| (new, false)),
                        |old| Ok((old, true)),
                    )?;
                    product(&gradient, &weight, !transposed, None, adds, &mut total.tensor)?;
                    sink.add(2 * index, || Ok(total))?;
                }
            }
            Ok(())
        })
    }
}

fn matrix(tensor: &Tensor) -> Result<Matrix<'_>> {
    Ok(Matrix::new(tensor.as_slice()?, tensor.shape()[0], tensor.shape()[1]))
}

/// Writes `x * weight + bias` to `out`, or `adds` it.
fn product(
    x: &Data,
    weight: &Tensor,
    transposed: bool,
    bias: Option<&Tensor>,
    adds: bool,
    out: &mut Tensor,
) -> Result<()> {
    let (cpu, rows, columns) = (x.cpu(), out.shape()[0], out.shape()[1]);
    if x.dtype() == DType::F64 {
        let (right, out) =
            (if transposed { &weight.transpose()? } else { weight }, out.as_mut_slice()?);
        match bias.map(Tensor::as_slice).transpose()? {
            Some(bias) => {
                out.iter_mut().zip(bias.iter().cycle()).for_each(|(out, &bias)| *out = bias)
            }
            None if adds => {}
            None => out.fill(0.0),
        }
        add_f64_product(cpu, x.as_slice()?, right.as_slice()?, columns, out);
        return Ok(());
    }
    let right = if transposed { matrix(weight)?.transposed() } else { matrix(weight)? };
    let residual = if adds { Residual::Output } else { Residual::None };
    let epilogue =
        Epilogue { bias: bias.map(Tensor::as_slice).transpose()?, residual, ..Epilogue::NONE };
    let out = MatrixMut::new(out.as_mut_slice()?, rows, columns);
    if rows < PACKED_ROWS {
        matmul_unpacked(cpu, matrix(x)?, right, &epilogue, out);
    } else {
        let packed = PackedMatrix::new(cpu, right, None)
            .map_err(|error| Error::OutOfMemory { bytes: error.bytes })?;
        matmul(cpu, matrix(x)?, &packed, &epilogue, out);
    }
    Ok(())
}

/// The transpose of `left` times `right`, which have a row for each node. The result is small and
/// the sum is long, so threads share the rows.
fn product_over_rows(left: &Data, right: &Data) -> Result<Data> {
    let (rows, shape) = (left.shape()[0], [left.shape()[1], right.shape()[1]]);
    let size = shape[0] * shape[1];
    if left.dtype() == DType::F64 || rows * size == 0 {
        let mut out = left.alloc(&shape)?;
        return product(&left.with(left.transpose()?), right, false, None, false, &mut out.tensor)
            .map(|()| out);
    }
    let parts = (rows / PART_ROWS).min(MAX_PARTIAL_VALUES / size).clamp(1, MAX_PARTS);
    let (mut partials, a, b) =
        (left.alloc(&[parts, shape[0], shape[1]])?, left.as_slice()?, right.as_slice()?);
    let inner: &Cpu = if parts == 1 { left.cpu() } else { &left.cpu().serial() };
    left.cpu().for_each_chunk(partials.tensor.as_mut_slice()?, size, |part, out| {
        let (start, end) = (rows * part / parts, rows * (part + 1) / parts);
        let [a, b] = [(a, shape[0]), (b, shape[1])].map(|(values, width): (&[f32], _)| {
            Matrix::new(&values[start * width..end * width], end - start, width)
        });
        matmul_unpacked(
            inner,
            a.transposed(),
            b,
            &Epilogue::NONE,
            MatrixMut::new(out, shape[0], shape[1]),
        );
    });
    partials.sum_to(&shape)
}
