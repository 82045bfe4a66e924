//! Ops that move values and compute nothing.

use std::ops::Range;

use ndtensor::Tensor;

use super::Var;
use super::data::{Data, add_to};
use crate::passing::with_float;
use crate::relation::check_ids;
use crate::{Domain, Error, Result, memory, rows};

impl Var {
    /// The same values under another shape.
    pub fn reshape(&self, shape: &[usize]) -> Result<Var> {
        let old = self.shape().to_vec();
        let data = self.data.clone().into_shape(shape)?;
        Var::record(&[self], data, move |gradient, sink| sink.add(0, || gradient.into_shape(&old)))
    }

    /// A range of one axis.
    pub fn slice_axis(&self, axis: usize, range: Range<usize>) -> Result<Var> {
        if range == (0..self.data.len_of(axis)?) {
            return Ok(self.clone());
        }
        let (shape, part) = (self.shape().to_vec(), self.data.slice_axis(axis, range.clone())?);
        Var::record(&[self], self.data.with(part), move |gradient, sink| {
            let inner: usize = shape[axis + 1..].iter().product();
            sink.add_in_place(0, (&gradient, &shape), |total| with_float!(total.dtype(), T => {
                let rounds = total.as_mut_slice::<T>()?.chunks_exact_mut((shape[axis] * inner).max(1));
                let runs = gradient.as_slice()?.chunks_exact((range.len() * inner).max(1));
                rounds.zip(runs).for_each(|(round, run)| add_to(&mut round[range.start * inner..], run));
                Ok(())
            }))
        })
    }

    /// Joins values along an axis.
    pub fn concat(parts: &[Var], axis: usize) -> Result<Var> {
        let whole = Tensor::concat(&Vec::from_iter(parts.iter().map(Var::tensor)), axis)?;
        let lens: Vec<usize> = parts.iter().map(|part| part.shape()[axis]).collect();
        Var::record(&Vec::from_iter(parts), parts[0].data.with(whole), move |gradient, sink| {
            let mut start = 0;
            lens.into_iter().enumerate().try_for_each(|(index, len)| {
                start += len;
                sink.add(
                    index,
                    || Ok(gradient.with(gradient.slice_axis(axis, start - len..start)?)),
                )
            })
        })
    }

    /// The given rows, in the given order: a look-up of embeddings, or the nodes of a block. Both
    /// ways it costs what those rows cost.
    pub fn rows(&self, ids: &[u32]) -> Result<Var> {
        check_ids(Domain::Node, self.data.len_of(0)?, ids)?;
        let (shape, data) = (self.shape().to_vec(), gather(&self.data, ids)?);
        let ids = memory::collect(ids.iter().copied().filter(|_| self.id.is_some()))?;
        Var::record(&[self], data, move |gradient, sink| {
            sink.add_in_place(0, (&gradient, &shape), |total| {
                with_float!(total.dtype(), T => {
                    let (width, total) = (rows::width(total).max(1), total.as_mut_slice::<T>()?);
                    let pairs = ids.iter().zip(gradient.as_slice()?.chunks_exact(width));
                    pairs.for_each(|(&id, row)| add_to(&mut total[id as usize * width..], row));
                    Ok(())
                })
            })
        })
    }

    /// Puts row `k` of `values` in the place of row `ids[k]`. If nothing else holds this table, both
    /// ways cost only what those rows cost.
    ///
    /// # Errors
    /// Unless the ids strictly ascend, and `values` has a row of the table's shape for each.
    pub fn with_rows(mut self, ids: &[u32], values: &Var) -> Result<Var> {
        check_ids(Domain::Node, self.data.len_of(0)?, ids)?;
        if values.shape() != [&[ids.len()], &self.shape()[1..]].concat() {
            return Err(Var::misfit(&format!("setting {} rows", ids.len()), &[&self, values]));
        } else if !ids.is_sorted_by(|id, next| id < next) {
            return Err(Error::argument("the rows to set", "must strictly ascend"));
        }
        let (ids, mut table) = (memory::collect(ids.iter().copied())?, self.take_data());
        let places = |ids: &[u32]| Vec::from_iter(ids.iter().map(|&id| id as usize).enumerate());
        rows::copy(&values.data, &mut table.tensor, places(&ids).into_iter())?;
        Var::record(&[&self, values], table, move |mut gradient, sink| {
            let of_values = gather(&gradient, &ids)?;
            rows::copy(
                &of_values.zeros(of_values.shape())?.tensor,
                &mut gradient.tensor,
                places(&ids).into_iter(),
            )?;
            sink.add(1, || Ok(of_values))?;
            sink.add(0, || Ok(gradient))
        })
    }
}

fn gather(table: &Data, ids: &[u32]) -> Result<Data> {
    let mut out = table.alloc(&[&[ids.len()], rows::shape(table)].concat())?;
    let (bytes, width) = (table.as_bytes()?, rows::width(table) * table.dtype().size());
    table.cpu().for_each_rows(out.tensor.as_bytes_mut()?, width, width, |places, out| {
        for (&id, row) in ids[places].iter().zip(out.chunks_exact_mut(width)) {
            row.copy_from_slice(&bytes[id as usize * width..][..width]);
        }
    });
    Ok(out)
}
