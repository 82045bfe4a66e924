//! Turns the caller's values into the session's, and back.

use crate::containers;
use crate::status::{Result, Status};
use crate::tensor::CTensor;
use crate::types::Type;
use crate::value::Value;

/// The result reads the caller's memory, as [`CTensor::lend`] says.
pub fn lend(value: &Value) -> Result<session::Value> {
    Ok(match value {
        Value::Tensor(tensor) => tensor.lend()?.into(),
        Value::Sequence(items, _) => items.iter().map(lend).collect::<Result<_>>()?,
        Value::Map { keys, values } => {
            session::Value::Map { keys: keys.clone(), values: values.clone() }
        }
        Value::Nothing => session::Value::Nothing,
    })
}

/// The result shares no memory that the caller can write.
pub fn adopt(value: session::Value, declared: &Type) -> Result<Value> {
    let item_type = match declared {
        Type::Optional(declared) => return adopt(value, declared),
        Type::Sequence(item) => item,
        _ => &Type::Unknown,
    };
    let items: Vec<_> = match value {
        session::Value::Tensor(tensor) => return Ok(CTensor::adopt(tensor)?.into()),
        session::Value::Map { keys, values } => return containers::map(&keys, &values),
        session::Value::Nothing => return Ok(Value::Nothing),
        session::Value::Sequence(items) => {
            items.into_iter().map(|item| adopt(item, item_type)).collect::<Result<_>>()?
        }
        session::Value::Maps { keys, values } => {
            let row = |row| containers::map(&keys, &values.rows(row..=row)?.reshape(keys.shape())?);
            (0..values.len_of(0)?).map(row).collect::<Result<_>>()?
        }
        _ => return Err(Status::lacking(format!("outputs of the type {declared}"))),
    };
    let item_type = items.first().map_or_else(|| Ok(item_type.clone()), containers::item_type)?;
    Ok(Value::Sequence(items.into(), item_type))
}
