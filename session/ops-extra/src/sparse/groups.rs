//! Ops on *groups*: the entries of a sparse tensor whose coordinates differ only in the last.

use std::collections::BTreeMap;

use ndtensor::{ByteString, DType, Tensor};
use ops::movement::concat;
use ops::util::volume;
use runtime::{Args, Context, Dims, Op, OpResult, Outputs, dispatch, ensure, halves_via_f32};

use super::{Sparse, pick, sizes};

/// An element of any dtype. Integers and strings are in their own order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Key<'a> {
    Integer(i64),
    Bytes(&'a [u8]),
}

struct Groups<'a> {
    /// The shape without its last axis.
    shape: Dims,
    /// The entries of each group that has any, by the group's place in that shape.
    entries: BTreeMap<usize, Vec<usize>>,
    values: &'a Tensor,
    keys: Vec<Key<'a>>,
}

impl<'a> Groups<'a> {
    /// `checks_order` refuses entries that are out of order or come twice.
    fn of_sparse(cx: &mut Context, sparse: &Sparse<'a>, checks_order: bool) -> OpResult<Self> {
        sparse.check_bounds()?;
        let is_sorted = || (1..sparse.len()).all(|at| sparse.point(at - 1) < sparse.point(at));
        ensure!(!checks_order || is_sorted(), "the indices are out of order, or come twice");
        let mut groups = Self::empty(cx, &sparse.shape, sparse.values)?;
        for entry in sparse.order() {
            let leading = sparse.point(entry).iter().zip(&groups.shape);
            let place = leading.fold(0, |place, (&at, size)| place * size + at as usize);
            groups.entries.entry(place).or_default().push(entry);
        }
        Ok(groups)
    }

    fn of_dense(cx: &mut Context, dense: &'a Tensor) -> OpResult<Self> {
        let mut groups = Self::empty(cx, dense.shape(), dense)?;
        let width = dense.shape()[dense.rank() - 1];
        let starts = (0..dense.len()).step_by(width.max(1));
        groups.entries = starts.map(|start| (start..start + width).collect()).enumerate().collect();
        Ok(groups)
    }

    fn empty(cx: &mut Context, shape: &[usize], values: &'a Tensor) -> OpResult<Self> {
        ensure!(shape.len() > 1, "it needs at least two axes, not the shape {shape:?}");
        let leading = Dims::from_slice(&shape[..shape.len() - 1]);
        let count = leading.iter().try_fold(1usize, |count, &size| count.checked_mul(size.max(1)));
        ensure!(count.is_some(), "the shape {shape:?} is too large");
        cx.reserve(DType::U8, &[values.len(), 4 * size_of::<Key>()])?;
        let keys = match values.dtype() {
            DType::String => {
                values.as_slice::<ByteString>()?.iter().map(|x| Key::Bytes(x)).collect()
            }
            dtype if dtype.is_integer() => {
                cx.cast(values, DType::I64)?.as_slice()?.iter().map(|&x| Key::Integer(x)).collect()
            }
            dtype => values.as_bytes()?.chunks_exact(dtype.size()).map(Key::Bytes).collect(),
        };
        Ok(Self { shape: leading, entries: BTreeMap::new(), values, keys })
    }

    fn of(&self, place: usize) -> impl Iterator<Item = (Key<'a>, usize)> {
        self.entries.get(&place).into_iter().flatten().map(|&entry| (self.keys[entry], entry))
    }

    /// The places of the groups that either has, in order.
    fn places(&self, other: &Self) -> OpResult<Vec<usize>> {
        let dtypes = [self, other].map(|groups| groups.values.dtype());
        ensure!(dtypes[0] == dtypes[1], "{} cannot be compared with {}", dtypes[0], dtypes[1]);
        let mut places: Vec<_> = self.entries.keys().chain(other.entries.keys()).copied().collect();
        places.sort_unstable();
        places.dedup();
        Ok(places)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum SetOperation {
    FirstOnly,
    SecondOnly,
    Intersection,
    Union,
}

/// Combines the groups of two tensors as sets, and gives a sparse tensor of ascending groups.
#[derive(Debug)]
pub struct CombineSets {
    pub operation: SetOperation,
    /// For each of the two, whether it is three operands and not one.
    pub are_sparse: [bool; 2],
    pub checks_order: bool,
}

impl Op for CombineSets {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let mut operand = |first, is_sparse| match is_sparse {
            true => Groups::of_sparse(cx, &Sparse::operands(args, first)?, self.checks_order),
            false => Groups::of_dense(cx, args.tensor(first)?),
        };
        let a = operand(0, self.are_sparse[0])?;
        let b = operand(if self.are_sparse[0] { 3 } else { 1 }, self.are_sparse[1])?;
        ensure!(a.shape == b.shape, "sets of {:?} and of {:?} do not pair up", a.shape, b.shape);
        let (mut chosen, mut coordinates, mut widest) = (Vec::new(), Vec::new(), 0);
        for place in a.places(&b)? {
            let mut members = BTreeMap::<_, [Option<usize>; 2]>::new();
            a.of(place).for_each(|(key, entry)| members.entry(key).or_default()[0] = Some(entry));
            b.of(place).for_each(|(key, entry)| members.entry(key).or_default()[1] = Some(entry));
            let kept = members.into_values().filter_map(|[first, second]| {
                let second = second.map(|entry| a.keys.len() + entry);
                match self.operation {
                    SetOperation::FirstOnly => first.filter(|_| second.is_none()),
                    SetOperation::SecondOnly => second.filter(|_| first.is_none()),
                    SetOperation::Intersection => first.and(second),
                    SetOperation::Union => first.or(second),
                }
            });
            let along = |axis: usize| place / volume(&a.shape[axis + 1..]) % a.shape[axis];
            for (rank, entry) in kept.enumerate() {
                coordinates.extend((0..a.shape.len()).map(along).chain([rank]).map(|at| at as i64));
                chosen.push(entry);
                widest = widest.max(rank + 1);
            }
        }
        let (first, second) =
            (a.values.reshape(&[a.keys.len()])?, b.values.reshape(&[b.keys.len()])?);
        let values = concat(cx, &[&first, &second], 0)?;
        let coordinates = Tensor::from_vec(&[chosen.len(), a.shape.len() + 1], coordinates)?;
        let shape = sizes(cx, &[&a.shape[..], &[widest]].concat())?;
        Ok([coordinates, pick(cx, &values, &chosen)?, shape].into())
    }
}

/// How many different values each group has, as i32.
#[derive(Debug)]
pub struct SetSizes {
    pub checks_order: bool,
}

impl Op for SetSizes {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let groups = Groups::of_sparse(cx, &Sparse::operands(args, 0)?, self.checks_order)?;
        let mut counts = cx.zeros(DType::I32, &groups.shape)?;
        let places = counts.as_mut_slice::<i32>()?;
        for &place in groups.entries.keys() {
            places[place] = groups.of(place).collect::<BTreeMap<_, _>>().len() as i32;
        }
        Ok(counts.into())
    }
}

/// The Levenshtein distance from each group of one sparse tensor to that of another, as f32.
#[derive(Debug)]
pub struct EditDistance {
    /// Whether it is divided by the length of the second.
    pub is_relative: bool,
}

impl Op for EditDistance {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (mut a, mut b) = (Sparse::operands(args, 0)?, Sparse::operands(args, 3)?);
        ensure!(a.shape.len() == b.shape.len(), "the two tensors differ in rank");
        a.shape = a.shape.iter().zip(&b.shape).map(|(a, b)| *a.max(b)).collect();
        b.shape.clone_from(&a.shape);
        let (a, b) = (Groups::of_sparse(cx, &a, false)?, Groups::of_sparse(cx, &b, false)?);
        let mut distances = cx.zeros(DType::F32, &a.shape)?;
        for place in a.places(&b)? {
            let truth: Vec<_> = b.of(place).map(|(key, _)| key).collect();
            // The distances from what has been seen of the first to each start of the second.
            let mut row: Vec<usize> = (0..=truth.len()).collect();
            for (key, _) in a.of(place) {
                cx.check_interrupt()?;
                let mut diagonal = row[0];
                row[0] += 1;
                for (at, &other) in truth.iter().enumerate() {
                    let replaced = diagonal + usize::from(key != other);
                    diagonal = row[at + 1];
                    row[at + 1] = replaced.min(row[at].min(diagonal) + 1);
                }
            }
            let divisor = if self.is_relative { truth.len() } else { 1 };
            distances.as_mut_slice()?[place] = row[truth.len()] as f32 / divisor as f32;
        }
        Ok(distances.into())
    }
}

/// A softmax within each group. The values come in the order of their coordinates.
#[derive(Debug)]
pub struct SparseSoftmax;

impl Op for SparseSoftmax {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        halves_via_f32!(self, args, cx, args.tensor(1)?.dtype());
        let sparse = Sparse::operands(args, 0)?;
        ensure!(sparse.shape.len() > 1, "it needs at least two axes");
        let (order, group) =
            (sparse.order(), |entry| &sparse.point(entry)[..sparse.shape.len() - 1]);
        let mut values = pick(cx, sparse.values, &order)?;
        dispatch!(values.dtype(), float, T => {
            let mut rest = values.as_mut_slice::<T>()?;
            for entries in order.chunk_by(|&a, &b| group(a) == group(b)) {
                let values;
                (values, rest) = rest.split_at_mut(entries.len());
                let top = values.iter().copied().fold(T::NEG_INFINITY, T::max);
                values.iter_mut().for_each(|x| *x = (*x - top).exp());
                let sum: T = values.iter().sum();
                values.iter_mut().for_each(|x| *x /= sum);
            }
        });
        Ok(values.into())
    }
}
