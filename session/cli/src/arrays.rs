//! Sequences and maps as the arrays of an archive.
//!
//! The items of a sequence `s` are `s.0`, `s.1` and so on. The values of a map `m`, or of a sequence
//! of maps with the same keys, are `m`, and their keys are `m.keys`. An empty optional has no array.

use anyhow::{Context, Result};
use graphpass::ValueType;
use ndtensor::Tensor;
use session::Value;
use tensorill_table::Output;

/// The tensors that a value is made of.
pub fn parts(name: &str, value: &Value) -> Vec<Output> {
    let part =
        |values: &Tensor, keys| vec![Output { name: name.into(), values: values.clone(), keys }];
    match value {
        Value::Tensor(values) => part(values, None),
        Value::Map { keys, values } | Value::Maps { keys, values } => {
            part(values, Some(keys.clone()))
        }
        Value::Sequence(items) => items
            .iter()
            .enumerate()
            .flat_map(|(at, item)| parts(&format!("{name}.{at}"), item))
            .collect(),
        _ => Vec::new(),
    }
}

pub fn of_parts(parts: Vec<Output>) -> Vec<(String, Tensor)> {
    let arrays = |Output { name, values, keys }| {
        let keys = keys.map(|keys| (format!("{name}.keys"), keys));
        [(name, values)].into_iter().chain(keys)
    };
    parts.into_iter().flat_map(arrays).collect()
}

/// Takes a value's arrays out of an archive, if it has them.
pub fn take(
    archive: &mut Vec<(String, Tensor)>,
    name: &str,
    kind: &ValueType,
) -> Result<Option<Value>> {
    let mut array = |name: &str| {
        let place = archive.iter().position(|(known, _)| known == name)?;
        Some(archive.remove(place).1)
    };
    Ok(match kind {
        ValueType::Optional(inner) => take(archive, name, inner)?,
        ValueType::Map { .. } => {
            let Some(values) = array(name) else { return Ok(None) };
            let keys = array(&format!("{name}.keys")).with_context(|| {
                format!("'{name}' is a {kind}, so it needs an array '{name}.keys'")
            })?;
            Some(if values.rank() > 1 {
                Value::Maps { keys, values }
            } else {
                Value::Map { keys, values }
            })
        }
        ValueType::Sequence(inner) => {
            let mut items = Vec::new();
            while let Some(item) = take(archive, &format!("{name}.{}", items.len()), inner)? {
                items.push(item);
            }
            match **inner {
                _ if !items.is_empty() => Some(Value::Sequence(items)),
                ValueType::Map { .. } => take(archive, name, inner)?,
                _ => None,
            }
        }
        _ => array(name).map(Value::Tensor),
    })
}
