//! Expands the constants of pruned models.
//!
//! Such a tensor is a tree with a level for each axis, and then one for each axis of its blocks.
//! A level has either all its indices, or lists those that each node above it has.

use ndtensor::{DType, Tensor};

use super::tensor::Declared;
use crate::Result;
use crate::flatbuffer::Table;
use crate::schema::field::{level, sparsity};

/// Bounds the recursion.
const MAX_LEVELS: usize = 16;

struct Level {
    size: usize,
    /// How many elements of the dense tensor lie between two of its indices.
    stride: usize,
    /// Where each node's list starts in `indices`, and the lists.
    lists: Option<(Vec<usize>, Vec<usize>)>,
}

pub fn densify(tensor: &Declared, table: Table, dtype: DType, values: &[u8]) -> Result<Tensor> {
    let shape = tensor.fixed_shape()?.0;
    let mut levels = table.tables(sparsity::LEVELS, |level| {
        let is_sparse = level.flag(level::IS_SPARSE)?;
        let lists = (indices(level, level::SEGMENTS)?, indices(level, level::INDICES)?);
        let size = level.number(level::DENSE_SIZE, 0u32)? as usize;
        Ok(Level { size, stride: 0, lists: is_sparse.then_some(lists) })
    })?;
    let order = table.numbers(sparsity::TRAVERSAL_ORDER)?;
    let blocked = table.numbers(sparsity::BLOCK_MAP)?;
    let mut dense = Tensor::zeros(dtype, &shape)?;
    let mut filler =
        Filler { dense: dense.as_bytes_mut()?, values: values.chunks_exact(dtype.size()) };
    lay_out(&mut levels, &shape, &order, &blocked)
        .and_then(|()| filler.fill(&levels, 0, 0))
        .ok_or_else(|| tensor.invalid("its sparse indices do not fit its shape and its values"))?;
    Ok(dense)
}

/// A union of vectors of three widths.
fn indices(level: Table, field: usize) -> Result<Vec<usize>> {
    let vector = level.table(field + 1)?.unwrap_or(level.empty());
    Ok(match level.number(field, 0u8)? {
        1 => vector.numbers::<u32>(0)?.into_iter().map(|index| index as usize).collect(),
        2 => vector.numbers::<u16>(0)?.into_iter().map(usize::from).collect(),
        _ => vector.numbers::<u8>(0)?.into_iter().map(usize::from).collect(),
    })
}

/// Gives each level its size and its stride. `order` has the axis of each level, where those past
/// the tensor's own are the axes of a block, which `blocked` maps to the tensor's.
fn lay_out(levels: &mut [Level], shape: &[usize], order: &[u32], blocked: &[u32]) -> Option<()> {
    let count = shape.len() + blocked.len();
    (count <= MAX_LEVELS && levels.len() == count && order.len() == count).then_some(())?;
    let level_of = |axis: usize| order.iter().position(|&own| own as usize == axis);
    for (axis, &size) in shape.iter().enumerate() {
        let level = &mut levels[level_of(axis)?];
        (level.size, level.stride) = (size, shape[axis + 1..].iter().product());
    }
    for (index, &axis) in blocked.iter().enumerate() {
        let places = [level_of(axis as usize)?, level_of(shape.len() + index)?];
        let [outer, inner] = levels.get_disjoint_mut(places).ok()?;
        (outer.size > 0 && outer.size.is_multiple_of(inner.size)).then_some(())?;
        inner.stride = outer.stride;
        (outer.size, outer.stride) = (outer.size / inner.size, outer.stride * inner.size);
    }
    Some(())
}

struct Filler<'a> {
    dense: &'a mut [u8],
    values: std::slice::ChunksExact<'a, u8>,
}

impl Filler<'_> {
    /// Copies the values below one node, whose first element is at `start`.
    fn fill(&mut self, levels: &[Level], node: usize, start: usize) -> Option<()> {
        let Some((Level { size, stride, lists }, below)) = levels.split_first() else {
            let value = self.values.next()?;
            let place = self.dense.chunks_exact_mut(value.len()).nth(start)?;
            place.copy_from_slice(value);
            return Some(());
        };
        match lists {
            None => (0..*size).try_for_each(|index| {
                self.fill(below, node.checked_mul(*size)? + index, start + index * stride)
            }),
            Some((starts, indices)) => {
                let (first, end) = (*starts.get(node)?, *starts.get(node + 1)?);
                let own = indices.get(first..end).filter(|own| own.is_sorted_by(|a, b| a < b))?;
                own.iter().zip(first..).try_for_each(|(index, child)| {
                    (index < size).then(|| self.fill(below, child, start + index * stride))?
                })
            }
        }
    }
}
