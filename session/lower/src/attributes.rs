//! Reads a node's attributes, and notices those that its rule left unread.

use std::fmt::Display;

use graphpass::{Attr, Body, Dim};
use ndtensor::{ByteString, DType, Tensor};
use runtime::{Fault, OpResult, bail};

use crate::node::Node;

impl<'a> Node<'a> {
    /// An attribute that must be there. TensorFlow's defaults are filled in on import.
    pub fn attr<T: FromAttr<'a>>(&self, name: &str) -> OpResult<T> {
        self.optional_attr(name)?
            .ok_or_else(|| Fault::new(format_args!("the attribute '{name}' is missing")))
    }

    pub fn attr_or<T: FromAttr<'a>>(&self, name: &str, default: T) -> OpResult<T> {
        Ok(self.optional_attr(name)?.unwrap_or(default))
    }

    pub fn optional_attr<T: FromAttr<'a>>(&self, name: &str) -> OpResult<Option<T>> {
        let Some(value) = self.mark_read(name) else { return Ok(None) };
        T::from_attr(value).map(Some).ok_or_else(|| unsupported_value(name, value))
    }

    /// A string attribute that names one of `choices`. If it is missing, the first stands.
    pub fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> OpResult<T> {
        let given = self.optional_attr::<&str>(name)?;
        match choices.iter().find(|(text, _)| given.is_none_or(|given| given == *text)) {
            Some(&(_, choice)) => Ok(choice),
            None => bail!("the attribute '{name}' = {:?} is not supported", given.unwrap_or("")),
        }
    }

    /// Refuses the node unless the attribute is missing or has the one value that is supported.
    pub fn require<T>(&self, name: &str, supported: T) -> OpResult<()>
    where
        T: FromAttr<'a> + PartialEq,
    {
        match self.mark_read(name) {
            Some(value) if T::from_attr(value) != Some(supported) => {
                Err(unsupported_value(name, value))
            }
            _ => Ok(()),
        }
    }

    /// The five masks of a strided slice.
    #[cfg(any(feature = "tensorflow", feature = "tflite"))]
    pub fn slice_masks(&self) -> OpResult<graphpass::SliceMasks> {
        let mask = |name| self.attr::<i64>(name).map(|bits| bits as u32);
        Ok(graphpass::SliceMasks {
            begin: mask("begin_mask")?,
            end: mask("end_mask")?,
            ellipsis: mask("ellipsis_mask")?,
            new_axis: mask("new_axis_mask")?,
            shrink_axis: mask("shrink_axis_mask")?,
        })
    }

    /// Declares that these attributes cannot change a result: hints, or settings for gradients.
    pub fn ignore(&self, names: &[&str]) {
        names.iter().for_each(|name| _ = self.mark_read(name));
    }

    /// For an op that has no use for any attribute.
    pub fn ignore_all(&self) {
        self.attrs_read.borrow_mut().fill(true);
    }

    fn mark_read(&self, name: &str) -> Option<&'a Attr> {
        let (index, (_, value)) = self.op().attrs().enumerate().find(|(_, attr)| attr.0 == name)?;
        self.attrs_read.borrow_mut()[index] = true;
        Some(value)
    }

    pub fn refuse_unread_attrs(&self, is_incidental: impl Fn(&str, &Attr) -> bool) -> OpResult<()> {
        for ((name, value), &read) in self.op().attrs().zip(&*self.attrs_read.borrow()) {
            if !read && !is_incidental(name, value) {
                return Err(unsupported_value(name, value));
            }
        }
        Ok(())
    }
}

fn unsupported_value(name: &str, value: &Attr) -> Fault {
    let refuse = |value: &dyn Display| {
        Fault::new(format_args!("the attribute '{name}' = {value} is not supported"))
    };
    // The types that no tensor of ours has are opaque to the graph.
    #[cfg(feature = "tensorflow")]
    if let Some(data_type) = tensorill_tensorflow::DataType::of_attr(value) {
        return refuse(&data_type);
    }
    refuse(value)
}

/// A type that an attribute can be read as.
pub trait FromAttr<'a>: Sized {
    fn from_attr(attr: &'a Attr) -> Option<Self>;
}

macro_rules! from_attr {
    ($($type:ty { $($pattern:pat $(if $guard:expr)? => $value:expr),+ $(,)? })+) => {$(
        impl<'a> FromAttr<'a> for $type {
            fn from_attr(attr: &'a Attr) -> Option<Self> {
                match attr {
                    $($pattern $(if $guard)? => $value,)+
                    _ => None,
                }
            }
        }
    )+};
}

from_attr! {
    i64 { Attr::Int(value) => Some(*value) }
    usize { Attr::Int(value) => usize::try_from(*value).ok() }
    f32 { Attr::Float(value) => Some(*value) }
    bool { Attr::Bool(value) => Some(*value), Attr::Int(value) => Some(*value != 0) }
    DType { Attr::DType(dtype) => Some(*dtype) }
    &'a [u8] { Attr::Bytes(bytes) => Some(bytes) }
    ByteString { Attr::Bytes(bytes) => Some(bytes[..].into()) }
    &'a str { Attr::Bytes(bytes) => str::from_utf8(bytes).ok() }
    &'a Tensor { Attr::Tensor(tensor) => Some(tensor) }
    &'a Body { Attr::Body(body) => Some(body) }
    Option<&'a [Dim]> { Attr::Shape(shape) => Some(shape.as_deref()) }
    Vec<i64> { Attr::Ints(values) => Some(values.clone()) }
    Vec<usize> { Attr::Ints(values) => values.iter().map(|&x| usize::try_from(x).ok()).collect() }
}

/// An empty list does not tell its kind, and comes as one of integers.
macro_rules! list_from_attr {
    ($($variant:ident => $element:ty),+ $(,)?) => {
        from_attr! {$(
            Vec<$element> {
                Attr::$variant(values) => Some(values.clone()),
                Attr::Ints(values) if values.is_empty() => Some(Vec::new()),
            }
        )+}
    };
}

list_from_attr! {
    Floats => f32,
    Bools => bool,
    Strings => Vec<u8>,
    DTypes => DType,
    Shapes => Option<Vec<Dim>>,
    Bodies => Body,
}

impl<'a> FromAttr<'a> for &'a Attr {
    fn from_attr(attr: &'a Attr) -> Option<Self> {
        Some(attr)
    }
}
