//! Reading the two readable forms.

use std::fmt;

use serde::Deserializer;
use serde::de::{DeserializeSeed, Error, MapAccess, SeqAccess, Visitor};

use super::MAX_RANK;
use super::value::{self, Value};
use crate::{Complex64, DType, Tensor};

const UNEVEN: &str = "a tensor's rows must have the same length and depth";
const KEYS: &[&str] = &["dtype", "shape", "data"];

pub(super) fn tensor<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Tensor, D::Error> {
    let mut found = Found::default();
    Level { found: &mut found, depth: 0, is_top: true }.deserialize(deserializer)?;
    found.into_tensor().map_err(D::Error::custom)
}

/// What has been read so far.
#[derive(Default)]
struct Found {
    values: Vec<Value>,
    /// The length of the arrays at each depth, once one of them has ended.
    lengths: Vec<Option<usize>>,
    dtype: Option<DType>,
    shape: Option<Vec<usize>>,
}

impl Found {
    fn into_tensor(self) -> Result<Tensor, String> {
        let nesting: Vec<usize> = self.lengths.into_iter().flatten().collect();
        let shape = self.shape.as_ref().unwrap_or(&nesting);
        if nesting.len() > 1 && !self.values.is_empty() && *shape != nesting {
            return Err(format!("the shape is given as {shape:?}, but the data has {nesting:?}"));
        }
        let dtype = self.dtype.unwrap_or_else(|| value::infer(&self.values));
        value::to_vector(&self.values, dtype)?.into_shape(shape).map_err(|error| error.to_string())
    }
}

/// Reads an element, or an array of what the next level reads.
struct Level<'a> {
    found: &'a mut Found,
    depth: usize,
    /// Whether a record of dtype, shape and data may stand here.
    is_top: bool,
}

impl Level<'_> {
    fn at(&mut self, depth: usize) -> Level<'_> {
        Level { found: self.found, depth, is_top: false }
    }

    fn element<E: Error>(self, value: Value) -> Result<(), E> {
        if self.depth != self.found.lengths.len() {
            return Err(E::custom(UNEVEN));
        }
        self.found.values.push(value);
        Ok(())
    }

    fn record<'de, A: MapAccess<'de>>(mut self, first: String, mut map: A) -> Result<(), A::Error> {
        let (mut key, mut has_data) = (Some(first), false);
        while let Some(name) = key {
            match &*name {
                "dtype" if self.found.dtype.is_none() => self.found.dtype = Some(map.next_value()?),
                "shape" if self.found.shape.is_none() => self.found.shape = Some(map.next_value()?),
                "data" if !has_data => has_data = map.next_value_seed(self.at(0)).map(|()| true)?,
                _ if KEYS.contains(&&*name) => {
                    return Err(Error::custom(format_args!("duplicate field `{name}`")));
                }
                _ => return Err(Error::unknown_field(&name, KEYS)),
            }
            key = map.next_key()?;
        }
        has_data.then_some(()).ok_or_else(|| Error::missing_field("data"))
    }
}

/// The element that a map stands for, once its first key has been read.
fn mapped_element<'de, A: MapAccess<'de>>(first: &str, mut map: A) -> Result<Value, A::Error> {
    let misfit = || Error::custom("an element in braces needs just `re` and `im`, or `bytes`");
    let part = |map: &mut A| {
        let mut found = Found::default();
        // No array is allowed at this depth, and no map, so that nothing nests without end.
        found.lengths.resize(MAX_RANK + 1, None);
        map.next_value_seed(Level { found: &mut found, depth: MAX_RANK + 1, is_top: false })?;
        found.values.first().and_then(Value::real).ok_or_else(misfit)
    };
    let value = match first {
        "bytes" => Value::Text(map.next_value::<Vec<u8>>()?.into()),
        _ => {
            let (one, second) = (part(&mut map)?, map.next_key::<String>()?);
            Value::Complex(match (first, second.as_deref()) {
                ("re", Some("im")) => Complex64::new(one, part(&mut map)?),
                ("im", Some("re")) => Complex64::new(part(&mut map)?, one),
                _ => return Err(misfit()),
            })
        }
    };
    map.next_key::<String>()?.map_or(Ok(value), |_| Err(misfit()))
}

impl<'de> DeserializeSeed<'de> for Level<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Level<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number, a truth value, a string or an array of them")
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<(), E> {
        self.element(Value::Bool(value))
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<(), E> {
        self.element(Value::Signed(value))
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<(), E> {
        self.element(value.try_into().map_or(Value::Unsigned(value), Value::Signed))
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<(), E> {
        self.element(Value::Float(value))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        self.element(Value::Text(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        let depth = self.depth;
        if depth >= MAX_RANK {
            return Err(Error::custom(format_args!("a tensor has more than {MAX_RANK} axes")));
        }
        if depth == self.found.lengths.len() {
            if !self.found.values.is_empty() {
                return Err(Error::custom(UNEVEN));
            }
            self.found.lengths.push(None);
        }
        let mut len = 0;
        while items.next_element_seed(self.at(depth + 1))?.is_some() {
            len += 1;
        }
        let is_even = *self.found.lengths[depth].get_or_insert(len) == len;
        is_even.then_some(()).ok_or_else(|| Error::custom(UNEVEN))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let first: String = map.next_key()?.ok_or_else(|| Error::missing_field("data"))?;
        match &*first {
            "re" | "im" | "bytes" if self.depth <= MAX_RANK => {
                self.element(mapped_element(&first, map)?)
            }
            _ if self.is_top => self.record(first, map),
            _ => Err(Error::invalid_type(serde::de::Unexpected::Map, &self)),
        }
    }
}
