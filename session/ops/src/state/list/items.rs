//! Making lists, and working on one item at a time. Operand 0 is the list, if there is one.

use std::sync::Arc;

use ndtensor::DType;
use runtime::{Args, Context, Op, OpResult, Outputs, Value, bail, ensure};

use super::{List, Pattern};
use crate::util::{from_either_end, index_tensor};

/// Operands, all optional: the items' shape, their number, and the most that there may be.
#[derive(Debug)]
pub struct NewList(pub Option<DType>);

impl Op for NewList {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let mut list = List::new(self.0, Pattern::operand(args, 0)?);
        if args.has(1) {
            list.resize(cx, args.int(1)?)?;
        }
        if args.has(2) {
            list.max_items = usize::try_from(args.int(2)?).ok();
        }
        Ok(Arc::new(list).into())
    }
}

/// A list of its operands.
#[derive(Debug)]
pub struct ListOf;

impl Op for ListOf {
    fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        Ok(Arc::new(List::of((0..args.len()).map(|index| args.take_value(index)))?).into())
    }
}

#[derive(Debug)]
pub struct ListLength(pub DType);

impl Op for ListLength {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let len = args.object::<List>(0)?.items.len();
        Ok(index_tensor(cx, self.0, &[], [len as i64])?.into())
    }
}

/// What is known of the items' shape.
#[derive(Debug)]
pub struct ItemShape(pub DType);

impl Op for ItemShape {
    fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        Ok(args.object::<List>(0)?.pattern.to_tensor().cast(self.0)?.into())
    }
}

/// Operands: the list, an index, and optionally the item's shape.
#[derive(Debug)]
pub struct GetItem {
    /// Whether a negative index counts from the end.
    pub wraps: bool,
}

impl Op for GetItem {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (list, index) = (args.object::<List>(0)?, args.int(1)?);
        let index = if self.wraps { list.wrapped_index(index) } else { list.index(index) }?;
        Ok(match &list.items[index] {
            Value::Dead => list.zeros(cx, &Pattern::operand(args, 2)?)?.into(),
            item => item.clone().into(),
        })
    }
}

/// Operands: the list, an index and the item.
#[derive(Debug)]
pub struct SetItem {
    pub grows: bool,
}

impl Op for SetItem {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let index = args.int(1)?;
        List::edit(args, |list, args| {
            if self.grows {
                list.grow_to(cx, index)?;
            }
            cx.discard(list.set(list.index(index)?, args.take_value(2))?);
            Ok(())
        })
    }

    fn updates(&self) -> Option<usize> {
        Some(0)
    }
}

/// Operands: the list, an item, and optionally its place, which may count from the end.
#[derive(Debug)]
pub struct InsertItem;

impl Op for InsertItem {
    fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        List::edit(args, |list, args| {
            let len = list.items.len();
            let place = if args.has(2) { args.int(2)? } else { len as i64 };
            let index = if place == len as i64 { len } else { list.wrapped_index(place)? };
            list.insert(index, args.take_value(1))
        })
    }

    fn updates(&self) -> Option<usize> {
        Some(0)
    }
}

/// Operands: the list, then optionally the item's shape, and its place if it is not the last.
/// Results: the shorter list and the item.
#[derive(Debug)]
pub struct RemoveItem;

impl Op for RemoveItem {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let mut item = Value::Dead;
        let list = List::edit(args, |list, args| {
            ensure!(!list.items.is_empty(), "the list is empty");
            item = list.remove(list.wrapped_index(if args.has(2) { args.int(2)? } else { -1 })?);
            if item.is_dead() {
                item = list.zeros(cx, &Pattern::operand(args, 1)?)?.into();
            }
            Ok(())
        })?;
        Ok(list.0.into_iter().chain([item]).collect())
    }

    fn updates(&self) -> Option<usize> {
        Some(0)
    }
}

/// Operands: the list and its new length.
#[derive(Debug)]
pub struct ResizeList;

impl Op for ResizeList {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        List::edit(args, |list, args| list.resize(cx, args.int(1)?))
    }

    fn updates(&self) -> Option<usize> {
        Some(0)
    }
}

/// One list after the other.
#[derive(Debug)]
pub struct JoinLists;

impl Op for JoinLists {
    fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        List::edit(args, |list, args| {
            let other = args.object::<List>(1)?;
            if let (Some(ours), Some(theirs)) = (list.dtype, other.dtype)
                && ours != theirs
            {
                bail!("one list holds {ours}, and the other {theirs}");
            }
            other.items.iter().try_for_each(|item| list.push(item.clone()))
        })
    }
}

impl List {
    #[inline]
    pub(super) fn wrapped_index(&self, index: i64) -> OpResult<usize> {
        from_either_end(index, self.items.len()).map_or_else(|| self.index(index), Ok)
    }
}
