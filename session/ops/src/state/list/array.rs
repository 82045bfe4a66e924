//! Lists that are shared and changed through a handle: tensor arrays and stacks.

use std::sync::{Arc, Mutex};

use ndtensor::{DType, Tensor};
use runtime::{Args, Context, Effects, Object, Op, OpResult, Outputs, Value, bail, ensure, lock};

use super::bulk::{for_each_row, stretches};
use super::{List, Pattern};
use crate::util::index_tensor;

#[derive(Clone, Copy, Debug, Default)]
pub struct Habits {
    pub grows: bool,
    /// Whether reading an item gives its memory up, so that it can be read only once.
    pub clears: bool,
    /// Whether the first item fixes the shape of all.
    pub has_one_shape: bool,
}

/// Each item is written once. One that was read and cleared is [`Value::Done`].
#[derive(Debug)]
struct Array {
    habits: Habits,
    list: Mutex<List>,
}

impl Object for Array {
    fn kind(&self) -> &'static str {
        "a tensor array"
    }
}

impl Habits {
    #[inline]
    fn write(self, cx: &mut Context, list: &mut List, index: i64, item: Tensor) -> OpResult<()> {
        if self.grows {
            list.grow_to(cx, index)?;
        }
        let index = list.index(index)?;
        ensure!(list.items[index].is_dead(), "item {index} has been written already");
        if self.has_one_shape && list.pattern.sizes().is_none() {
            list.pattern = list.pattern.merge(&Pattern::exactly(item.shape()))?;
        }
        list.set(index, item.into()).map(drop)
    }

    #[inline]
    fn read(self, list: &mut List, index: i64) -> OpResult<Value> {
        let index = list.index(index)?;
        match &list.items[index] {
            Value::Done => bail!("item {index} was cleared when it was first read"),
            _ if self.clears => list.set(index, Value::Done),
            item => Ok(item.clone()),
        }
    }
}

/// Operands, both optional: the number of items, and the most that there may be. Results: the
/// handle, and a number that orders the ops on it.
#[derive(Debug)]
pub struct NewArray {
    pub dtype: DType,
    pub pattern: Pattern,
    pub habits: Habits,
}

impl Op for NewArray {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let mut list = List::new(Some(self.dtype), self.pattern.clone());
        if args.has(0) {
            list.resize(cx, args.int(0)?)?;
        }
        if args.has(1) {
            list.max_items = usize::try_from(args.int(1)?).ok();
        }
        let array = Arc::new(Array { habits: self.habits, list: Mutex::new(list) });
        Ok([Value::from(array), Tensor::scalar(0f32).into()].into())
    }

    fn effects(&self) -> Effects {
        Effects::Writes
    }
}

/// Operand 0 is the handle. An op that writes ends with the ordering number, and gives it back.
#[derive(Debug)]
pub enum OnArray {
    /// Takes an index.
    Read,
    /// Takes an index and an item.
    Write,
    /// Takes indices.
    Gather(Pattern),
    /// Takes indices, and a tensor with a row for each.
    Scatter,
    /// Holds the pattern of an item.
    Concat(Pattern),
    /// Takes a tensor, and the number of its rows for each item.
    Split,
    Size,
    /// Takes an item, and gives it back.
    Push,
    Pop,
    Close,
}

impl Op for OnArray {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let array = args.object::<Array>(0)?;
        self.apply(array.habits, &mut lock(&array.list), args, cx)
    }

    fn effects(&self) -> Effects {
        Effects::Writes
    }
}

impl OnArray {
    fn apply(
        &self,
        habits: Habits,
        list: &mut List,
        args: &Args,
        cx: &mut Context,
    ) -> OpResult<Outputs> {
        match self {
            Self::Read => {
                return Ok(match habits.read(list, args.int(1)?)? {
                    Value::Dead => list.zeros(cx, &Pattern::default())?.into(),
                    item => item.into(),
                });
            }
            Self::Gather(hint) => {
                let items = args.ints(1)?.into_iter().map(|index| habits.read(list, index));
                let items = items.collect::<OpResult<Vec<_>>>()?;
                if let Some(item) = items.iter().find_map(|item| item.tensor().ok()) {
                    let hint = hint.merge(&Pattern::exactly(item.shape()))?;
                    let stacked = list.stack(cx, items.iter(), &hint)?;
                    items.into_iter().for_each(|item| cx.discard(item));
                    return Ok(stacked.into());
                }
                return Ok(list.stack(cx, items.iter(), hint)?.into());
            }
            Self::Concat(hint) => {
                let mut read = List::new(list.dtype, list.pattern.clone());
                (0..list.items.len())
                    .try_for_each(|at| read.push(habits.read(list, at as i64)?))?;
                return Ok(read.concat(cx, hint, &[])?.into());
            }
            Self::Size => {
                return Ok(index_tensor(cx, DType::I32, &[], [list.items.len() as i64])?.into());
            }
            Self::Pop => {
                ensure!(!list.items.is_empty(), "the stack is empty");
                return Ok(list.remove(list.items.len() - 1).into());
            }
            Self::Write => habits.write(cx, list, args.int(1)?, args.tensor(2)?.clone())?,
            Self::Scatter => {
                for_each_row(args.tensor(2)?, args.ints(1)?.into_iter(), |at, row| {
                    habits.write(cx, list, at, row)
                })?
            }
            Self::Split => {
                let parts = stretches(args.tensor(1)?, &args.dims(2)?)?;
                let (count, len) = (parts.len(), list.items.len());
                let fits = count == len || habits.grows && count > len;
                ensure!(fits, "there are {count} lengths for {len} items");
                (0..).zip(parts).try_for_each(|(at, part)| habits.write(cx, list, at, part))?;
            }
            Self::Push => list.push(args.tensor(1)?.clone().into())?,
            Self::Close => list.resize(cx, 0)?,
        }
        // No slot holds the items, so the run's limit would not see them.
        cx.step_bytes = list.byte_len();
        cx.check_run_memory()?;
        Ok(args.value(args.len() - 1).clone().into())
    }
}
