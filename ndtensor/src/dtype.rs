//! Element types as run-time values, and their names.

use std::fmt;
use std::str::FromStr;

use crate::{ByteString, Error};

/// The type of a tensor's elements. It prints as NumPy's name for it, and parses from that or from
/// the variant's, in which numbers count bits.
///
/// ```
/// # use ndtensor::DType;
/// assert_eq!("float32".parse::<DType>()?, DType::F32);
/// assert_eq!("i8".parse::<DType>()?, DType::I8);
/// assert_eq!(DType::BF16.to_string(), "bfloat16");
/// # Ok::<(), ndtensor::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum DType {
    /// `bool`: one byte, 0 or 1.
    Bool,
    /// `int8`
    I8,
    /// `int16`
    I16,
    /// `int32`
    I32,
    /// `int64`
    I64,
    /// `uint8`
    U8,
    /// `uint16`
    U16,
    /// `uint32`
    U32,
    /// `uint64`
    U64,
    /// `float16`: IEEE half precision.
    F16,
    /// `bfloat16`: the upper half of a `float32`.
    BF16,
    /// `float32`
    F32,
    /// `float64`
    F64,
    /// `complex64`: two `float32`, held as [`Complex32`](crate::Complex32).
    C64,
    /// `complex128`: two `float64`, held as [`Complex64`](crate::Complex64).
    C128,
    /// `string`: any bytes, held as [`ByteString`].
    String,
}

impl DType {
    /// Every dtype.
    pub const ALL: &[DType] = {
        use DType::*;
        &[Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64, C64, C128, String]
    };

    /// Bytes per element. For strings, the size of a [`ByteString`] handle.
    #[inline]
    pub const fn size(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 | Self::BF16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 | Self::C64 => 8,
            Self::C128 => 16,
            Self::String => size_of::<ByteString>(),
        }
    }

    /// Whether this is a real floating-point type.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::BF16 | Self::F32 | Self::F64)
    }

    /// Whether this is one of the eight integer types.
    #[inline]
    pub const fn is_integer(self) -> bool {
        use DType::*;
        matches!(self, I8 | I16 | I32 | I64 | U8 | U16 | U32 | U64)
    }

    /// Whether values can be negative: signed integers, floats and complex numbers.
    #[inline]
    pub const fn is_signed(self) -> bool {
        use DType::*;
        !matches!(self, Bool | U8 | U16 | U32 | U64 | String)
    }

    /// Whether this is a complex type.
    #[inline]
    pub const fn is_complex(self) -> bool {
        matches!(self, Self::C64 | Self::C128)
    }

    /// The usual name, such as `"float32"`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::I8 => "int8",
            Self::I16 => "int16",
            Self::I32 => "int32",
            Self::I64 => "int64",
            Self::U8 => "uint8",
            Self::U16 => "uint16",
            Self::U32 => "uint32",
            Self::U64 => "uint64",
            Self::F16 => "float16",
            Self::BF16 => "bfloat16",
            Self::F32 => "float32",
            Self::F64 => "float64",
            Self::C64 => "complex64",
            Self::C128 => "complex128",
            Self::String => "string",
        }
    }

    /// The size of one number, a complex value being two. It is always enough alignment.
    pub(crate) const fn component_size(self) -> usize {
        if self.is_complex() { self.size() / 2 } else { self.size() }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for DType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let known = Self::ALL.iter().find(|dtype| {
            dtype.name().eq_ignore_ascii_case(name)
                || format!("{dtype:?}").eq_ignore_ascii_case(name)
        });
        known.copied().ok_or_else(|| Error::UnknownDType(name.to_owned()))
    }
}
