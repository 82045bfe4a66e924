//! Tensors seen as tables: the first axis counts the rows, and each row is contiguous.

use ndtensor::{ByteString, DType, Tensor};

use crate::{Domain, Error, Result};

/// Makes sure that `tensor` is a table of `rows` rows.
pub(crate) fn check_count(domain: Domain, name: &str, tensor: &Tensor, rows: usize) -> Result<()> {
    if tensor.shape().first() == Some(&rows) {
        return Ok(());
    }
    Err(Error::RowCount { domain, name: name.into(), shape: tensor.shape().to_vec(), rows })
}

pub(crate) fn shape(table: &Tensor) -> &[usize] {
    &table.shape()[1..]
}

/// The values in one row.
pub(crate) fn width(table: &Tensor) -> usize {
    shape(table).iter().fold(1, |width, &size| width.saturating_mul(size))
}

pub(crate) fn zeros(dtype: DType, count: usize, row_shape: &[usize]) -> Result<Tensor> {
    Ok(Tensor::zeros(dtype, &[&[count], row_shape].concat())?)
}

/// A table of the given rows, which exist.
pub(crate) fn gather(table: &Tensor, ids: &[u32]) -> Result<Tensor> {
    let mut gathered = zeros(table.dtype(), ids.len(), shape(table))?;
    copy(table, &mut gathered, ids.iter().enumerate().map(|(to, &from)| (from as usize, to)))?;
    Ok(gathered)
}

/// Copies rows by (from, to) pairs between tables of one dtype and width.
pub(crate) fn copy(
    from: &Tensor,
    to: &mut Tensor,
    pairs: impl Iterator<Item = (usize, usize)>,
) -> Result<()> {
    fn copy_as<T: Clone>(
        from: &[T],
        to: &mut [T],
        width: usize,
        pairs: impl Iterator<Item = (usize, usize)>,
    ) {
        for (source, target) in pairs {
            to[target * width..][..width].clone_from_slice(&from[source * width..][..width]);
        }
    }
    let width = width(from);
    match from.dtype() {
        DType::Bool => copy_as::<bool>(from.as_slice()?, to.as_mut_slice()?, width, pairs),
        DType::String => copy_as::<ByteString>(from.as_slice()?, to.as_mut_slice()?, width, pairs),
        dtype => {
            copy_as(from.as_bytes()?, to.as_bytes_mut()?, width.saturating_mul(dtype.size()), pairs)
        }
    }
    Ok(())
}

/// Real numbers of any type, as floats.
pub(crate) fn as_floats(name: &str, tensor: &Tensor, dtype: DType) -> Result<Tensor> {
    match tensor.dtype() {
        found @ (DType::C64 | DType::C128 | DType::String) => {
            Err(Error::NotFloat { name: name.into(), found })
        }
        _ => Ok(tensor.cast(dtype)?),
    }
}

/// One integer for each row.
pub(crate) fn integers(name: &str, tensor: &Tensor) -> Result<Vec<i64>> {
    let (dtype, shape) = (tensor.dtype(), tensor.shape());
    if !dtype.is_integer() || shape.first() != Some(&tensor.len()) {
        return Err(Error::argument(
            format!("{name:?}"),
            format!("is {dtype} {shape:?}, but must be one integer for each row"),
        ));
    }
    Ok(tensor.cast(DType::I64)?.to_vec()?)
}

/// One number from 0 for each row.
pub(crate) fn ids(name: &str, tensor: &Tensor) -> Result<Vec<u32>> {
    let no_id = |id| Error::argument(format!("{name:?}"), format!("holds {id}, which is no id"));
    integers(name, tensor)?.into_iter().map(|id| id.try_into().map_err(|_| no_id(id))).collect()
}
