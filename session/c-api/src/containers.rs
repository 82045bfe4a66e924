//! The entries for sequences and maps.

use std::collections::BTreeMap;
use std::ffi::c_int;

use session::ndtensor::{ByteString, Element};
use session::{DType, Tensor};

use crate::border::{ArrayOf, Unused};
use crate::status::{Result, Status};
use crate::tensor::CTensor;
use crate::types::{TensorType, Type, kind};
use crate::value::Value;

pub fn create(parts: ArrayOf<&Value>, count: usize, kind: c_int) -> Result<Box<Value>> {
    Ok(Box::new(match (kind, &parts.items::<&Value>(count)?[..]) {
        (kind::SEQUENCE, items @ [first, ..]) => sequence(items, item_type(first)?)?,
        (kind::SEQUENCE, []) => return Err(Status::invalid("a sequence needs an item")),
        (kind::MAP, [keys, values]) => map(&keys.tensor()?.lend()?, &values.tensor()?.lend()?)?,
        (kind::MAP, _) => return Err(Status::invalid("a map is made of its keys and its values")),
        _ => return Err(Status::invalid(format!("the type {kind} is no sequence or map"))),
    }))
}

/// A map has two parts: its keys and its values.
pub fn count(value: &Value) -> Result<usize> {
    match value {
        Value::Sequence(items, _) => Ok(items.len()),
        Value::Map { .. } => Ok(2),
        _ => Err(Status::invalid(format!("{} is no sequence or map", value.own_type()))),
    }
}

pub fn part(value: &Value, index: c_int, _allocator: Unused) -> Result<Box<Value>> {
    let count = count(value)?;
    Ok(Box::new(match (value, usize::try_from(index)) {
        (Value::Sequence(items, _), Ok(index)) if index < count => copy(&items[index])?,
        (Value::Map { keys, .. }, Ok(0)) => CTensor::adopt(keys.clone())?.into(),
        (Value::Map { values, .. }, Ok(1)) => CTensor::adopt(values.clone())?.into(),
        _ => return Err(Status::invalid(format!("there is no part {index} among {count}"))),
    }))
}

/// As ONNX Runtime's maps, this one is sorted, and keeps the first value of a repeated key.
pub fn map(keys: &Tensor, values: &Tensor) -> Result<Value> {
    if keys.rank() != 1 || keys.shape() != values.shape() {
        let shapes = format!("{:?} and {:?}", keys.shape(), values.shape());
        return Err(Status::invalid(format!(
            "a map needs two vectors of one length, not {shapes}"
        )));
    }
    let order = match keys.dtype() {
        DType::I64 => sorted::<i64>(keys)?,
        DType::String => sorted::<ByteString>(keys)?,
        other => return Err(Status::invalid(format!("a map's keys cannot be {other}"))),
    };
    Ok(Value::Map { keys: pick(keys, &order)?, values: pick(values, &order)? })
}

fn sorted<T: Element + Ord>(keys: &Tensor) -> Result<Vec<usize>> {
    let mut places = BTreeMap::new();
    for (place, key) in keys.as_slice::<T>()?.iter().enumerate() {
        places.entry(key).or_insert(place);
    }
    Ok(places.into_values().collect())
}

fn pick(vector: &Tensor, places: &[usize]) -> Result<Tensor> {
    fn of<T: Element>(vector: &Tensor, places: &[usize]) -> Result<Tensor> {
        let elements = vector.as_slice::<T>()?;
        Ok(Tensor::vector(places.iter().map(|&place| elements[place].clone()).collect()))
    }
    match vector.dtype() {
        DType::I64 => of::<i64>(vector, places),
        DType::F32 => of::<f32>(vector, places),
        DType::F64 => of::<f64>(vector, places),
        DType::String => of::<ByteString>(vector, places),
        other => Err(Status::lacking(format!("maps of {other}"))),
    }
}

fn sequence(items: &[&Value], wanted: Type) -> Result<Value> {
    let admit = |item: &&Value| match item_type(item)? {
        own if own == wanted => copy(item),
        own => Err(Status::invalid(format!("one sequence cannot hold {wanted} and {own}"))),
    };
    Ok(Value::Sequence(items.iter().map(admit).collect::<Result<_>>()?, wanted))
}

/// The tensors of one sequence may differ in shape.
pub fn item_type(item: &Value) -> Result<Type> {
    match item {
        Value::Tensor(tensor) => Ok(Type::Tensor(TensorType::of_any_shape(tensor.dtype))),
        Value::Map { .. } => Ok(item.own_type()),
        _ => Err(Status::invalid(format!("a sequence cannot hold {}", item.own_type()))),
    }
}

fn copy(value: &Value) -> Result<Value> {
    match value {
        Value::Tensor(tensor) => Ok(CTensor::adopt(tensor.lend()?)?.into()),
        _ => Ok(value.clone()),
    }
}
