//! From a dtype known at run time to code generic over the element.

/// Evaluates `$body` with `$T` set to the element type of `$dtype`. A dtype outside the group
/// returns a fault that names it.
///
/// Each type costs compile time, so take the smallest group that will do. No arithmetic group
/// has the halves: they go through [`halves_via_f32!`](crate::halves_via_f32).
///
/// | group | types |
/// |---|---|
/// | `float` | f32, f64 |
/// | `inexact` | those, and the two complex types |
/// | `integer` | the eight integers |
/// | `real` | `float` and `integer` |
/// | `number` | `inexact` and `integer` |
/// | `any` | every dtype |
/// | `width` | every dtype, but integers and floats as the unsigned type of their width; for code that only moves elements, through `as_bits` |
/// | `[F32: f32, I32: i32]` | just these |
#[macro_export]
macro_rules! dispatch {
    ($dtype:expr, [$($($variant:ident)|+: $element:ty),+ $(,)?], $T:ident => $body:expr) => {
        match $dtype {
            $($(ndtensor::DType::$variant)|+ => {
                type $T = $element;
                $body
            })+
            #[allow(unreachable_patterns)]
            other => return Err($crate::Fault::dtype(other)),
        }
    };
    ($dtype:expr, float, $($rest:tt)+) => {
        $crate::dispatch!($dtype, [F32: f32, F64: f64], $($rest)+)
    };
    ($dtype:expr, inexact, $($rest:tt)+) => {
        $crate::dispatch!($dtype, [
            F32: f32, F64: f64, C64: ndtensor::Complex32, C128: ndtensor::Complex64,
        ], $($rest)+)
    };
    ($dtype:expr, integer, $($rest:tt)+) => {
        $crate::dispatch!($dtype, [
            I8: i8, I16: i16, I32: i32, I64: i64, U8: u8, U16: u16, U32: u32, U64: u64,
        ], $($rest)+)
    };
    ($dtype:expr, real, $($rest:tt)+) => {
        $crate::dispatch!($dtype, [
            F32: f32, F64: f64,
            I8: i8, I16: i16, I32: i32, I64: i64, U8: u8, U16: u16, U32: u32, U64: u64,
        ], $($rest)+)
    };
    ($dtype:expr, number, $($rest:tt)+) => {
        $crate::dispatch!($dtype, [
            F32: f32, F64: f64, C64: ndtensor::Complex32, C128: ndtensor::Complex64,
            I8: i8, I16: i16, I32: i32, I64: i64, U8: u8, U16: u16, U32: u32, U64: u64,
        ], $($rest)+)
    };
    ($dtype:expr, any, $($rest:tt)+) => {
        $crate::dispatch!($dtype, [
            F16: ndtensor::f16, BF16: ndtensor::bf16,
            F32: f32, F64: f64, C64: ndtensor::Complex32, C128: ndtensor::Complex64,
            I8: i8, I16: i16, I32: i32, I64: i64, U8: u8, U16: u16, U32: u32, U64: u64,
            Bool: bool, String: ndtensor::ByteString,
        ], $($rest)+)
    };
    ($dtype:expr, width, $($rest:tt)+) => {
        $crate::dispatch!($dtype, [
            U8 | I8: u8, U16 | I16 | F16 | BF16: u16, U32 | I32 | F32: u32, U64 | I64 | F64: u64,
            C64: ndtensor::Complex32, C128: ndtensor::Complex64,
            Bool: bool, String: ndtensor::ByteString,
        ], $($rest)+)
    };
}

/// Returns from an op's `run` with its results by way of f32, if `$dtype` is f16 or bf16.
#[macro_export]
macro_rules! halves_via_f32 {
    ($op:expr, $args:expr, $cx:expr, $dtype:expr) => {
        if $crate::is_half($dtype) {
            return $cx.run_in_f32($op, $args, $dtype);
        }
    };
}

/// Whether a dtype computes through f32.
#[inline]
pub fn is_half(dtype: ndtensor::DType) -> bool {
    matches!(dtype, ndtensor::DType::F16 | ndtensor::DType::BF16)
}
