//! Inputs and outputs that need not be tensors.

use std::sync::Arc;

use graphpass::ValueType;
use ndtensor::{Element, Tensor};
use ops::state::list::List;
use ops::state::list::optional::Nothing;
use ops_extra::classical::map::Map;
use runtime::Fault;

use crate::admit::Feed;
use crate::{Error, Result};

/// A tensor, or one of ONNX's sequences, maps and optionals.
///
/// [`Session::call_values`](crate::Session::call_values) takes and gives these, and
/// [`Model::value_type`](crate::Model::value_type) tells which a model wants.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// A tensor.
    Tensor(Tensor),
    /// A sequence.
    Sequence(Vec<Value>),
    /// A map.
    Map {
        /// A vector of strings or integers.
        keys: Tensor,
        /// A vector with an element for each key.
        values: Tensor,
    },
    /// A sequence of maps with the same keys, such as a classifier's probabilities. An input that
    /// takes one map also takes these, as a batch.
    Maps {
        /// A vector of strings or integers.
        keys: Tensor,
        /// A matrix with a row for each map, and a column for each key.
        values: Tensor,
    },
    /// An optional that holds no value. One that does is just that value.
    Nothing,
}

impl Value {
    /// A map of these entries.
    ///
    /// ```
    /// use session::{Tensor, Value, ndtensor::ByteString};
    ///
    /// let row = Value::map([("age", 41f32), ("town=Oban", 1.0)].map(|(k, v)| (ByteString::from(k), v)));
    /// assert!(matches!(row, Value::Map { values, .. } if values == Tensor::from([41f32, 1.0])));
    /// ```
    pub fn map<K: Element, V: Element>(entries: impl IntoIterator<Item = (K, V)>) -> Self {
        let (keys, values) = entries.into_iter().unzip();
        Self::Map { keys: Tensor::vector(keys), values: Tensor::vector(values) }
    }

    /// The tensor, if it is one.
    pub fn as_tensor(&self) -> Option<&Tensor> {
        match self {
            Self::Tensor(tensor) => Some(tensor),
            _ => None,
        }
    }

    fn kind(&self) -> &'static str {
        match self {
            Self::Tensor(_) => "a tensor",
            Self::Sequence(_) => "a sequence",
            Self::Map { .. } => "a map",
            Self::Maps { .. } => "a sequence of maps",
            Self::Nothing => "nothing",
        }
    }

    /// The value as the graph wants it. `declared` is `None` for a feed that is a tensor.
    pub(crate) fn admit(
        &self,
        feed: &Feed,
        declared: Option<&ValueType>,
    ) -> Result<runtime::Value> {
        let refuse = |fault: Fault| Error::feed(&feed.name, format!("is not valid: {fault}"));
        let cast = |tensor: &Tensor, dtype| feed.of_dtype(dtype).admit(tensor.clone());
        match (self, declared) {
            (Self::Tensor(tensor), None) => Ok(feed.admit(tensor.clone())?.into()),
            // As in ONNX Runtime, the tensors inside a value may have any shape.
            (Self::Tensor(tensor), Some(ValueType::Tensor(fact))) => {
                Ok(cast(tensor, fact.dtype())?.into())
            }
            (Self::Nothing, Some(ValueType::Optional(_))) => Ok(Arc::new(Nothing).into()),
            (_, Some(ValueType::Optional(inner))) => self.admit(feed, Some(inner)),
            (Self::Sequence(items), Some(ValueType::Sequence(inner))) => {
                let items = items.iter().map(|item| item.admit(feed, Some(inner)));
                Ok(Arc::new(List::of(items.collect::<Result<Vec<_>>>()?).map_err(refuse)?).into())
            }
            (Self::Maps { .. }, Some(ValueType::Sequence(inner))) => self.admit(feed, Some(inner)),
            (
                Self::Map { keys, values } | Self::Maps { keys, values },
                Some(&ValueType::Map { key, value }),
            ) => {
                let map = Map::new(cast(keys, Some(key))?, cast(values, Some(value))?);
                Ok(Arc::new(map.map_err(refuse)?).into())
            }
            (_, declared) => {
                let wanted = declared.map_or_else(|| "a tensor".into(), ValueType::to_string);
                Err(Error::feed(
                    &feed.name,
                    format!("holds {}, where {wanted} belongs", self.kind()),
                ))
            }
        }
    }

    pub(crate) fn fetched(name: &str, value: &runtime::Value) -> Result<Self> {
        if let Ok(tensor) = value.tensor() {
            Ok(Self::Tensor(tensor.clone()))
        } else if let Ok(list) = value.object::<List>() {
            let items = list.items().iter().map(|item| Self::fetched(name, item));
            items.collect::<Result<_>>().map(Self::Sequence)
        } else if let Ok(map) = value.object::<Map>() {
            let (keys, values) = (map.keys().clone(), map.values().clone());
            Ok(if values.rank() == 1 {
                Self::Map { keys, values }
            } else {
                Self::Maps { keys, values }
            })
        } else if value.object::<Nothing>().is_ok() {
            Ok(Self::Nothing)
        } else {
            Err(Error::fetch(name, format!("it is {value}")))
        }
    }
}

impl From<Tensor> for Value {
    fn from(tensor: Tensor) -> Self {
        Self::Tensor(tensor)
    }
}

/// A sequence.
impl<V: Into<Value>> FromIterator<V> for Value {
    fn from_iter<I: IntoIterator<Item = V>>(items: I) -> Self {
        Self::Sequence(items.into_iter().map(Into::into).collect())
    }
}
