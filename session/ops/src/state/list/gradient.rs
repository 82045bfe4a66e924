//! Cotangents of any value. A list's is a list like it, in which an item that was never set is zero.

use std::sync::Arc;

use ndtensor::{DType, Tensor};
use runtime::{Args, Context, Op, OpResult, Outputs, Value, bail};

use super::List;
use super::optional::Nothing;
use crate::elementwise::AddN;
use crate::state::variable::Variable;

/// Replaces each tensor, in lists too, with one of its shape and perhaps of another `dtype`.
pub fn map_tensors(
    value: &Value,
    dtype: Option<DType>,
    change: &mut dyn FnMut(&Tensor) -> OpResult<Tensor>,
) -> OpResult<Value> {
    let Ok(list) = value.object::<List>() else {
        return Ok(if let Value::Tensor(tensor) = value {
            change(tensor)?.into()
        } else {
            value.clone()
        });
    };
    let mut new = List::new(list.dtype.map(|own| dtype.unwrap_or(own)), list.pattern.clone());
    list.items.iter().try_for_each(|item| new.push(map_tensors(item, dtype, change)?))?;
    Ok(Arc::new(new).into())
}

/// Visits the tensors that stand at the same places of both.
pub fn pair_tensors(
    one: &Value,
    other: &Value,
    visit: &mut dyn FnMut(&Tensor, &Tensor) -> OpResult<()>,
) -> OpResult<()> {
    match (one, other, one.object::<List>(), other.object::<List>()) {
        (Value::Tensor(one), Value::Tensor(other), ..) => visit(one, other),
        (.., Ok(one), Ok(other)) => one
            .items
            .iter()
            .zip(&other.items)
            .try_for_each(|(one, other)| pair_tensors(one, other, visit)),
        _ => Ok(()),
    }
}

fn zeros(cx: &mut Context, like: &Value) -> OpResult<Value> {
    let value = like
        .object::<Variable>()
        .map_or_else(|_| Ok(like.clone()), |variable| variable.read().map(Value::from))?;
    map_tensors(&value, None, &mut |x| cx.zeros(x.dtype(), x.shape()))
}

fn sum(cx: &mut Context, total: Value, term: Value) -> OpResult<Value> {
    let is_zero = |value: &Value| value.is_dead() || value.object::<Nothing>().is_ok();
    if is_zero(&total) || is_zero(&term) {
        return Ok(if is_zero(&term) { total } else { term });
    }
    let Ok(other) = term.object::<List>() else {
        return Ok(cx.run(&AddN, [total, term])?.into_first()?.into());
    };
    let mut list = Arc::unwrap_or_clone(total.into_object::<List>()?);
    if list.items.len() != other.items.len() {
        bail!("lists of {} and {} items cannot be added", list.items.len(), other.items.len());
    }
    other
        .items
        .iter()
        .enumerate()
        .try_for_each(|(index, item)| list.add(cx, index, item.clone()))?;
    Ok(Arc::new(list).into())
}

impl List {
    fn add(&mut self, cx: &mut Context, index: usize, term: Value) -> OpResult<()> {
        let old = self.set(index, Value::Dead)?;
        self.set(index, sum(cx, old, term)?).map(drop)
    }
}

/// Zeros like a tensor, a list, an optional or a variable's value.
#[derive(Debug)]
pub struct ZerosOf;

impl Op for ZerosOf {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        Ok(zeros(cx, args.value(0))?.into())
    }
}

/// The sum of tensors, lists or optionals.
#[derive(Debug)]
pub struct SumOf;

impl Op for SumOf {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        Ok((1..args.len())
            .try_fold(args.take_value(0), |total, slot| sum(cx, total, args.take_value(slot)))?
            .into())
    }
}

/// Operands: a list, an index that may count from the end, and what to add to that item.
#[derive(Debug)]
pub struct AddToItem;

impl Op for AddToItem {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        List::edit(args, |list, args| {
            list.add(cx, list.wrapped_index(args.int(1)?)?, args.take_value(2))
        })
    }

    fn updates(&self) -> Option<usize> {
        Some(0)
    }
}

/// Takes a cotangent back to before an item was set. Operands: it, the index, and the list from before.
#[derive(Debug)]
pub struct UnsetItem;

impl Op for UnsetItem {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        List::edit(args, |list, args| {
            let (index, before) = (list.index(args.int(1)?)?, args.object::<List>(2)?);
            list.set(index, zeros(cx, before.items.get(index).unwrap_or(&Value::Dead))?)?;
            list.resize(cx, before.items.len() as i64)
        })
    }

    fn updates(&self) -> Option<usize> {
        Some(0)
    }
}
