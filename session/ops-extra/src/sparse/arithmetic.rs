//! Sums, maxima and products of sparse tensors.

use ndtensor::{DType, Tensor};
use ops::index::{Combine, Scatter};
use ops::movement::concat;
use ops::util::{Number, expect_same_dtype, resolve_axis};
use runtime::{Args, Context, Dims, Op, OpResult, Outputs, bail, dispatch, ensure, halves_via_f32};

use super::{Sparse, check_point, pick, sizes};

/// Operands: a sparse tensor and axes. The result is sparse.
#[derive(Debug)]
pub struct SparseReduce {
    pub combine: Combine,
    pub keeps_dims: bool,
}

impl Op for SparseReduce {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let sparse = Sparse::operands(args, 0)?;
        sparse.check_bounds()?;
        let rank = sparse.shape.len();
        let axes = args.ints(3)?.into_iter().map(|axis| resolve_axis(axis, rank));
        let reduced = axes.collect::<OpResult<Dims>>()?;
        let kept = |axis: &usize| self.keeps_dims || !reduced.contains(axis);
        let axes =
            (0..rank).filter(kept).map(|axis| Some(axis).filter(|axis| !reduced.contains(axis)));
        let shape = axes.clone().map(|axis| axis.map_or(1, |axis| sparse.shape[axis])).collect();
        let project = |point: &[i64]| {
            axes.clone().map(|axis| axis.map_or(0, |axis| point[axis])).collect::<Vec<_>>()
        };
        let coordinates: Vec<i64> =
            (0..sparse.len()).flat_map(|entry| project(sparse.point(entry))).collect();
        let projected = Sparse { coordinates: &coordinates, values: sparse.values, shape };
        let Groups { leaders, of_entry } = projected.groups();
        let mut values = match self.combine {
            Combine::Add => cx.zeros(sparse.values.dtype(), &[leaders.len()])?,
            _ => pick(cx, sparse.values, &leaders)?,
        };
        let groups = sizes(cx, &of_entry)?;
        Scatter::rows(self.combine).scatter(cx, &mut values, &groups, sparse.values, 0)?;
        Ok([projected.points(cx, &leaders)?, values, sizes(cx, &projected.shape)?].into())
    }
}

/// Operands: two sparse tensors of one shape. Results: the coordinates that either has, in order,
/// and the values of each there.
#[derive(Debug)]
pub struct Align;

impl Op for Align {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (left, right) = (Sparse::operands(args, 0)?, Sparse::operands(args, 3)?);
        let fits = left.shape == right.shape;
        ensure!(fits, "the shapes {:?} and {:?} differ", left.shape, right.shape);
        let both = Sparse {
            coordinates: &[left.coordinates, right.coordinates].concat(),
            values: &concat(cx, &[left.values, right.values], 0)?,
            shape: left.shape.clone(),
        };
        let Groups { leaders, of_entry } = both.groups();
        let mut outputs = Outputs::from(both.points(cx, &leaders)?);
        let (of_left, of_right) = of_entry.split_at(left.len());
        for (values, groups) in [(left.values, of_left), (right.values, of_right)] {
            let zeros = cx.zeros(values.dtype(), &[leaders.len()])?;
            outputs.push(super::place(cx, zeros, groups, values)?);
        }
        Ok(outputs)
    }
}

/// Operands: a sparse matrix and a dense one.
#[derive(Debug)]
pub struct SparseProduct {
    pub transposes: [bool; 2],
}

impl Op for SparseProduct {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [coordinates, values, _, dense] = args.tensors()?;
        expect_same_dtype(values, dense)?;
        halves_via_f32!(self, args, cx, values.dtype());
        let (shape, coordinates) = (args.dims(2)?, cx.cast(coordinates, DType::I64)?);
        let is_matrix = shape.len() == 2 && coordinates.shape() == [values.len(), 2];
        ensure!(is_matrix && dense.rank() == 2, "the operands must be matrices");
        let [a, b] = self.transposes.map(usize::from);
        let (depth, width) = (dense.shape()[b], dense.shape()[1 - b]);
        if shape[1 - a] != depth {
            bail!("the shapes {shape:?} and {:?} cannot be multiplied", dense.shape());
        }
        let (row_stride, stride) = if b == 0 { (width, 1) } else { (1, depth) };
        let mut product = cx.zeros(values.dtype(), &[shape[a], width])?;
        dispatch!(values.dtype(), [F32: f32, F64: f64, I32: i32, C64: ndtensor::Complex32, C128: ndtensor::Complex64], T => {
            let (sums, dense) = (product.as_mut_slice::<T>()?, dense.as_slice::<T>()?);
            for (point, &value) in coordinates.as_slice::<i64>()?.chunks_exact(2).zip(values.as_slice::<T>()?) {
                check_point(point, &shape)?;
                let row = dense.iter().skip(point[1 - a] as usize * row_stride).step_by(stride);
                for (sum, &other) in sums[point[a] as usize * width..][..width].iter_mut().zip(row) {
                    *sum = sum.plus(value.times(other));
                }
            }
        });
        Ok(product.into())
    }
}

/// Entries, gathered by their coordinates.
struct Groups {
    /// The first entry of each group. The groups are in the order of their coordinates.
    leaders: Vec<usize>,
    /// The group of each entry.
    of_entry: Vec<usize>,
}

impl Sparse<'_> {
    fn groups(&self) -> Groups {
        let mut groups = Groups { leaders: Vec::new(), of_entry: vec![0; self.len()] };
        for entry in self.order() {
            if groups.leaders.last().is_none_or(|&leader| self.point(leader) != self.point(entry)) {
                groups.leaders.push(entry);
            }
            groups.of_entry[entry] = groups.leaders.len() - 1;
        }
        groups
    }

    fn points(&self, cx: &mut Context, entries: &[usize]) -> OpResult<Tensor> {
        let points = entries.iter().flat_map(|&entry| self.point(entry));
        cx.collect(&[entries.len(), self.shape.len()], points.copied())
    }
}
