//! Tensors as sets: distinct values, and differences.

use std::hash::Hash;

use ndtensor::{ByteString, DType, Tensor};
use runtime::{Args, Context, Dims, Op, OpResult, Outputs, bail};
use rustc_hash::{FxHashMap, FxHashSet};

use super::sort_key::{NAN_KEY, keys};
use crate::index::Gather;
use crate::movement::transpose;
use crate::util::{expect_rank, expect_same_dtype, index_tensor, narrow_indices, resolve_axis};

/// Words of scratch memory for each item of a hash table, at most.
const TABLE_WORDS: usize = 8;

/// Operands: a vector, or any tensor and an axis. Gives the distinct items along it, the place of
/// each item among those, how often each occurs, and where each occurs first.
#[derive(Debug)]
pub struct Unique {
    /// Whether the items are sorted, or else in the order that they first occur.
    pub sorted: bool,
    /// Whether NaN equals NaN.
    pub equal_nans: bool,
    pub index_dtype: DType,
}

#[derive(Default)]
struct Groups {
    of_item: Vec<i64>,
    counts: Vec<i64>,
    firsts: Vec<i64>,
}

impl Op for Unique {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let data = args.tensor(0)?;
        let axis = match args.optional(1)?.map(|_| args.ints(1)).transpose()?.as_deref() {
            None | Some([]) => expect_rank(data, 1, "the operand").map(|()| 0)?,
            Some(&[axis]) => resolve_axis(axis, data.rank())?,
            Some(axes) => bail!("it takes one axis, not {axes:?}"),
        };
        let count = data.shape()[axis];
        for _ in 0..TABLE_WORDS {
            cx.reserve(DType::U64, &[count])?;
        }
        let others = (0..data.rank()).filter(|&other| other != axis);
        let items = transpose(cx, data, &[axis].into_iter().chain(others).collect::<Dims>())?;
        let groups = match data.dtype() {
            DType::String => self.group::<ByteString>(items.as_slice()?, count, None)?,
            dtype => {
                let nan = (dtype.is_float() && !self.equal_nans).then_some(&NAN_KEY);
                self.group(keys(cx, &items)?.as_slice()?, count, nan)?
            }
        };
        let lists = [groups.of_item, groups.counts, groups.firsts].map(Tensor::vector);
        let mut outputs = Outputs::from(Gather::STRICT.gather(cx, data, &lists[2], axis as i64)?);
        for list in lists {
            outputs.push(narrow_indices(cx, list, self.index_dtype)?);
        }
        Ok(outputs)
    }
}

impl Unique {
    /// Groups `count` items of equal length. One that holds `nan` is a group of its own.
    fn group<K: Hash + Ord>(&self, keys: &[K], count: usize, nan: Option<&K>) -> OpResult<Groups> {
        let len = keys.len().checked_div(count).unwrap_or(0);
        let item = |index: usize| &keys[index * len..][..len];
        let mut numbers = FxHashMap::default();
        let mut groups = Groups::default();
        groups.of_item.try_reserve_exact(count)?;
        for index in 0..count {
            let fresh = groups.firsts.len();
            numbers.try_reserve(1)?;
            let number = match nan {
                Some(nan) if item(index).contains(nan) => fresh,
                _ => *numbers.entry(item(index)).or_insert(fresh),
            };
            if number == fresh {
                groups.firsts.push(index as i64);
                groups.counts.push(0);
            }
            groups.counts[number] += 1;
            groups.of_item.push(number as i64);
        }
        if self.sorted {
            let mut order: Vec<usize> = (0..groups.firsts.len()).collect();
            order.sort_by_key(|&number| item(groups.firsts[number] as usize));
            groups.reorder(&order);
        }
        Ok(groups)
    }
}

impl Groups {
    fn reorder(&mut self, order: &[usize]) {
        let mut renumbered = vec![0; order.len()];
        order.iter().enumerate().for_each(|(new, &old)| renumbered[old] = new as i64);
        self.of_item.iter_mut().for_each(|number| *number = renumbered[*number as usize]);
        for list in [&mut self.counts, &mut self.firsts] {
            *list = order.iter().map(|&old| list[old]).collect();
        }
    }
}

/// The elements of one vector that another lacks, and their indices.
#[derive(Debug)]
pub struct Difference {
    pub index_dtype: DType,
}

impl Op for Difference {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [data, removed] = args.tensors()?;
        expect_same_dtype(data, removed)?;
        [data, removed].iter().try_for_each(|operand| expect_rank(operand, 1, "each operand"))?;
        let kept = match data.dtype() {
            DType::String => missing::<ByteString>(data.as_slice()?, removed.as_slice()?, None)?,
            dtype => {
                let (data, removed) = (keys(cx, data)?, keys(cx, removed)?);
                let nan = dtype.is_float().then_some(&NAN_KEY);
                missing(data.as_slice()?, removed.as_slice()?, nan)?
            }
        };
        let indices = index_tensor(cx, self.index_dtype, &[kept.len()], kept)?;
        Ok([Gather::STRICT.gather(cx, data, &indices, 0)?, indices].into())
    }
}

fn missing<K: Hash + Eq>(keys: &[K], among: &[K], nan: Option<&K>) -> OpResult<Vec<i64>> {
    let mut set = FxHashSet::default();
    set.try_reserve(among.len())?;
    set.extend(among.iter().filter(|&key| Some(key) != nan));
    let mut indices = Vec::new();
    indices.try_reserve_exact(keys.len())?;
    indices.extend((0..).zip(keys).filter(|(_, key)| !set.contains(key)).map(|(index, _)| index));
    Ok(indices)
}
