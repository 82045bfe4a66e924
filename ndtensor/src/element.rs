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

/// Evaluates `$body` with `$T` naming the element type of `$dtype`. A final `String => ...` arm
/// takes the place of the body for strings.
macro_rules! with_element {
    ($dtype:expr, $T:ident => $body:expr) => {
        with_element!($dtype, $T => $body, String => { type $T = $crate::ByteString; $body })
    };
    ($dtype:expr, $T:ident => $body:expr, String => $strings:expr) => {
        match $dtype {
            $crate::DType::Bool => { type $T = bool; $body }
            $crate::DType::I8 => { type $T = i8; $body }
            $crate::DType::I16 => { type $T = i16; $body }
            $crate::DType::I32 => { type $T = i32; $body }
            $crate::DType::I64 => { type $T = i64; $body }
            $crate::DType::U8 => { type $T = u8; $body }
            $crate::DType::U16 => { type $T = u16; $body }
            $crate::DType::U32 => { type $T = u32; $body }
            $crate::DType::U64 => { type $T = u64; $body }
            $crate::DType::F16 => { type $T = $crate::f16; $body }
            $crate::DType::BF16 => { type $T = $crate::bf16; $body }
            $crate::DType::F32 => { type $T = f32; $body }
            $crate::DType::F64 => { type $T = f64; $body }
            $crate::DType::C64 => { type $T = $crate::Complex32; $body }
            $crate::DType::C128 => { type $T = $crate::Complex64; $body }
            $crate::DType::String => $strings,
        }
    };
}
pub(crate) use with_element;
