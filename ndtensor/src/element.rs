//! The Rust type behind each dtype.

use std::fmt::Debug;

use crate::{ByteString, Complex32, Complex64, DType, bf16, f16};

/// A type that a [`Tensor`](crate::Tensor) can hold. There is exactly one for each [`DType`], and
/// the trait is sealed.
pub trait Element:
    sealed::Sealed + Clone + Default + PartialEq + Debug + Send + Sync + 'static
{
    /// The dtype of tensors of this type.
    const DTYPE: DType;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! elements {
    ($($element:ty => $dtype:ident),*) => {$(
        impl sealed::Sealed for $element {}
        impl Element for $element {
            const DTYPE: DType = DType::$dtype;
        }
        const _: () = assert!(size_of::<$element>() == DType::$dtype.size());
    )*};
}

elements! {
    bool => Bool,
    i8 => I8, i16 => I16, i32 => I32, i64 => I64,
    u8 => U8, u16 => U16, u32 => U32, u64 => U64,
    f16 => F16, bf16 => BF16, f32 => F32, f64 => F64,
    Complex32 => C64, Complex64 => C128,
    ByteString => String
}
