//! The types of values that hold tensors.

use std::fmt;

use ndtensor::DType;

use crate::Fact;

/// What a model's input or output is declared to be.
///
/// ```
/// use graphpass::{DType, ValueType};
///
/// let scores = ValueType::Map { key: DType::String, value: DType::F32 };
/// assert_eq!(ValueType::Sequence(scores.into()).to_string(), "sequence(map(string, float32))");
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ValueType {
    /// A tensor.
    Tensor(Fact),
    /// Any number of values of one type.
    Sequence(Box<ValueType>),
    /// A single element for each of any number of keys.
    Map {
        /// Strings or integers.
        key: DType,
        /// The elements' dtype.
        value: DType,
    },
    /// A value that may be left out.
    Optional(Box<ValueType>),
}

impl fmt::Display for ValueType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tensor(fact) => fact.fmt(f),
            Self::Sequence(item) => write!(f, "sequence({item})"),
            Self::Map { key, value } => write!(f, "map({key}, {value})"),
            Self::Optional(value) => write!(f, "optional({value})"),
        }
    }
}
