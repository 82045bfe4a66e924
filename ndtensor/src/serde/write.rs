//! Writing the two readable forms.

use std::borrow::Borrow;

use serde::ser::{Error as _, SerializeMap};
use serde::{Serialize, Serializer};

use super::MAX_RANK;
use super::value::NON_FINITE;
use crate::{ByteString, Complex32, Complex64, Tensor, bf16, dispatch, f16};

/// Writes a tensor, or a reference to one, as arrays within arrays. That leaves out its dtype, and
/// the axes after an empty one.
///
/// ```
/// use ndtensor::{Tensor, serde::Nested};
///
/// let scores = Tensor::from([[0.25f32, f32::NAN]]);
/// let reply = serde_json::json!({ "scores": Nested(scores) });
/// assert_eq!(reply.to_string(), r#"{"scores":[[0.25,"NaN"]]}"#);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Nested<T = Tensor>(pub T);

impl<T: Borrow<Tensor>> Serialize for Nested<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let tensor = self.0.borrow();
        if tensor.rank() > MAX_RANK {
            return Err(S::Error::custom(format_args!("a tensor has more than {MAX_RANK} axes")));
        }
        Part { tensor, shape: tensor.shape(), start: 0 }.serialize(serializer)
    }
}

pub(super) fn record<S: Serializer>(tensor: &Tensor, serializer: S) -> Result<S::Ok, S::Error> {
    let mut record = serializer.serialize_map(Some(3))?;
    record.serialize_entry("dtype", &tensor.dtype())?;
    record.serialize_entry("shape", tensor.shape())?;
    record.serialize_entry("data", &Part { tensor, shape: &[tensor.len()], start: 0 })?;
    record.end()
}

/// The elements from `start` on that fill `shape`.
struct Part<'a> {
    tensor: &'a Tensor,
    shape: &'a [usize],
    start: usize,
}

impl Serialize for Part<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { tensor, start, .. } = *self;
        let Some((&len, shape)) = self.shape.split_first() else {
            return dispatch!(tensor.dtype(), T => {
                tensor.as_slice::<T>().map_err(S::Error::custom)?[start].write(serializer)
            });
        };
        let stride: usize = shape.iter().product();
        serializer.collect_seq((0..len).map(|at| Part {
            tensor,
            shape,
            start: start + at * stride,
        }))
    }
}

trait Write {
    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error>;
}

macro_rules! write_as {
    ($($element:ty),+ => |$value:ident, $serializer:ident| $body:expr) => {$(
        impl Write for $element {
            fn write<S: Serializer>(&self, $serializer: S) -> Result<S::Ok, S::Error> {
                let $value = self;
                $body
            }
        }
    )+};
}

write_as!(bool, i8, i16, i32, i64, u8, u16, u32, u64 => |value, to| value.serialize(to));
write_as!(f16, bf16 => |value, to| Float(value.to_f32()).serialize(to));
write_as!(f32, f64 => |value, to| Float(*value).serialize(to));
write_as!(Complex32, Complex64 => |z, to| to.collect_map([("re", Float(z.re)), ("im", Float(z.im))]));
write_as!(ByteString => |bytes, to| match str::from_utf8(bytes) {
    Ok(text) => to.serialize_str(text),
    Err(_) => to.collect_map([("bytes", &**bytes)]),
});

/// Left to itself, JSON would turn NaN and both infinities into `null`.
struct Float<T>(T);

impl<T: Copy + Into<f64> + Serialize> Serialize for Float<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let value: f64 = self.0.into();
        let is_it = |known: f64| known == value || known.is_nan() && value.is_nan();
        match NON_FINITE.iter().find(|&&(_, known)| is_it(known)) {
            Some((name, _)) => serializer.serialize_str(name),
            None => self.0.serialize(serializer),
        }
    }
}
