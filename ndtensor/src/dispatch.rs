//! From a dtype that is known at run time to code that is generic over the element.

/// Evaluates an expression with a name set to the [`Element`](crate::Element) type of a dtype.
///
/// The expression is compiled once for each type. Plain `T` stands for every type; `T in` a group
/// or a list stands for some, and needs a last arm for the others.
///
/// | group | types |
/// |---|---|
/// | `float` | `f16`, `bf16`, `f32`, `f64` |
/// | `integer` | the eight integers |
/// | `real` | both of those |
/// | `[f32, i64]` | just these |
///
/// ```
/// use ndtensor::{Result, Tensor, dispatch};
///
/// fn reversed(tensor: &Tensor) -> Result<Tensor> {
///     dispatch!(tensor.dtype(), T => Ok(tensor.as_slice::<T>()?.iter().rev().cloned().collect()))
/// }
/// assert_eq!(reversed(&["a", "b"].into())?, ["b", "a"].into());
///
/// fn count_nans(tensor: &Tensor) -> Result<usize> {
///     Ok(dispatch!(tensor.dtype(),
///         T in float => tensor.as_slice::<T>()?.iter().filter(|x| x.is_nan()).count(),
///         _ => 0,
///     ))
/// }
/// assert_eq!(count_nans(&[1.0, f64::NAN].into())?, 1);
/// assert_eq!(count_nans(&[1, 2].into())?, 0);
/// # Ok::<(), ndtensor::Error>(())
/// ```
#[macro_export]
macro_rules! dispatch {
    ($dtype:expr, $T:ident => $body:expr $(,)?) => {
        $crate::dispatch!($dtype, $T in [
            bool, i8, i16, i32, i64, u8, u16, u32, u64, $crate::f16, $crate::bf16, f32, f64,
            $crate::Complex32, $crate::Complex64, $crate::ByteString,
        ] => $body, _ => unreachable!("every dtype is listed"))
    };
    ($dtype:expr, $T:ident in float => $($arms:tt)+) => {
        $crate::dispatch!($dtype, $T in [$crate::f16, $crate::bf16, f32, f64] => $($arms)+)
    };
    ($dtype:expr, $T:ident in integer => $($arms:tt)+) => {
        $crate::dispatch!($dtype, $T in [i8, i16, i32, i64, u8, u16, u32, u64] => $($arms)+)
    };
    ($dtype:expr, $T:ident in real => $($arms:tt)+) => {
        $crate::dispatch!($dtype, $T in [
            i8, i16, i32, i64, u8, u16, u32, u64, $crate::f16, $crate::bf16, f32, f64,
        ] => $($arms)+)
    };
    (
        $dtype:expr, $T:ident in [$($element:ty),+ $(,)?] => $body:expr,
        $other:pat => $otherwise:expr $(,)?
    ) => {
        match $dtype {
            $(<$element as $crate::Element>::DTYPE => {
                type $T = $element;
                $body
            })+
            #[allow(unreachable_patterns)]
            $other => $otherwise,
        }
    };
}
