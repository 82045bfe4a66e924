//! ONNX's sequences, maps and optionals as lists, dicts and `None`.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};
use session::graphpass::ValueType;
use session::{DType, ErrorKind, Tensor, Value};

use crate::arrays::{self, Import};
use crate::error::{Error, Result};

/// `declared` is `None` for a tensor.
pub fn import(
    value: &Bound<'_, PyAny>,
    declared: Option<&ValueType>,
    how: Import,
) -> Result<Value> {
    let typed = |value: &Bound<'_, PyAny>, dtype| Import { dtype, ..how }.tensor(value);
    let refuse = |wanted| Error::invalid(format!("input '{}' must be {wanted}", how.name));
    Ok(match declared {
        None => how.tensor(value)?.into(),
        Some(ValueType::Tensor(fact)) => typed(value, fact.dtype())?.into(),
        Some(ValueType::Optional(_)) if value.is_none() => Value::Nothing,
        Some(ValueType::Optional(inner)) => import(value, Some(inner), how)?,
        Some(ValueType::Sequence(inner)) => {
            let items = value.try_iter().map_err(|_| refuse("a list"))?;
            Value::Sequence(items.map(|x| import(&x?, Some(inner), how)).collect::<Result<_>>()?)
        }
        Some(&ValueType::Map { key, value: element }) => {
            // ONNX Runtime also takes a list of one map.
            let only = value.cast::<PyList>().ok().filter(|list| list.len() == 1);
            let value = only.map_or_else(|| Ok(value.clone()), |list| list.get_item(0))?;
            let map = value.cast::<PyDict>().map_err(|_| refuse("a dict"))?;
            let keys = typed(map.keys().as_any(), Some(key))?;
            Value::Map { keys, values: typed(map.values().as_any(), Some(element))? }
        }
        #[allow(unreachable_patterns)]
        Some(other) => return Err(Error::new(ErrorKind::Unsupported, format!("the type {other}"))),
    })
}

/// `is_text` says that strings are UTF-8, as ONNX's are.
pub fn export(py: Python<'_>, value: Value, is_text: bool) -> Result<Bound<'_, PyAny>> {
    let list = |tensor: Tensor| -> Result<_> {
        Ok(export(py, tensor.into(), is_text)?.call_method0("tolist")?)
    };
    Ok(match value {
        Value::Tensor(tensor) if tensor.dtype() == DType::String => {
            arrays::export_strings(py, &tensor, is_text)?
        }
        Value::Tensor(tensor) => arrays::export(py, tensor)?,
        Value::Sequence(items) => {
            let items = items.into_iter().map(|item| export(py, item, is_text));
            PyList::new(py, items.collect::<Result<Vec<_>>>()?)?.into_any()
        }
        Value::Map { keys, values } => zip(&list(keys)?, &list(values)?)?.into_any(),
        Value::Maps { keys, values } => {
            let keys = list(keys)?;
            let maps = list(values)?.try_iter()?.map(|row| zip(&keys, &row?));
            PyList::new(py, maps.collect::<PyResult<Vec<_>>>()?)?.into_any()
        }
        Value::Nothing => py.None().into_bound(py),
        _ => return Err(Error::new(ErrorKind::Unsupported, "a result has no form in Python")),
    })
}

fn zip<'py>(keys: &Bound<'py, PyAny>, values: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyDict>> {
    let map = PyDict::new(keys.py());
    for (key, value) in keys.try_iter()?.zip(values.try_iter()?) {
        map.set_item(key?, value?)?;
    }
    Ok(map)
}
