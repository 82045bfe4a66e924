//! Arithmetic on two broadcast tensors of one dtype.

use std::sync::Arc;

use ndtensor::{ByteString, Complex32, Complex64, DType, Tensor};
use num_traits::{AsPrimitive, Float, PrimInt};
use runtime::{
    Args, Context, Fault, Map, Op, OpResult, Outputs, Role, ScalarOp, Site, Stage, Stages,
    dispatch, elementwise, ensure, is_half,
};
use tensorill_kernels as kernels;

use super::broadcast::{ZipLoop, zip, zip_loop};
use super::special;
use super::stages::run_stages;
use crate::util::{Number, Ordered, expect_same_dtype};

/// Integers wrap around, and dividing one by zero is a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    /// It also joins strings.
    Add,
    Sub,
    Mul,
    /// Integers round toward zero, and floats not at all.
    Div,
    /// NaN if either is.
    Max,
    /// NaN if either is.
    Min,
    /// The exponent may have a dtype of its own.
    Pow,
    SquaredDifference,
    FloorDiv,
    /// The remainder that has the divisor's sign.
    FloorMod,
    TruncateDiv,
    /// The remainder that has the dividend's sign.
    TruncateMod,
    /// `x * y` where `x` is negative, and `x` elsewhere.
    PRelu,
    /// Zero where `y` is.
    DivNoNan,
    /// Zero where `y` is.
    MulNoNan,
    /// `x / y`, but zero where `x` is.
    Xdivy,
    /// `x ln y`, but zero where `x` is.
    Xlogy,
    /// `x ln(1 + y)`, but zero where `x` is.
    Xlog1py,
    Atan2,
    NextAfter,
    /// The regularised incomplete gamma function `P(x, y)`.
    Igamma,
    Igammac,
    /// Hurwitz's.
    Zeta,
    Polygamma,
    /// Logical on bools and bitwise on integers, as are the next two.
    And,
    Or,
    Xor,
    /// A count outside the type's width shifts every bit out.
    ShiftLeft,
    ShiftRight,
    /// The count is first clamped into the type's width.
    ClampedShiftLeft,
    ClampedShiftRight,
}

/// Fewer elements do not repay the setting up of vector code.
const MIN_FOR_VECTOR_CODE: usize = 128;

/// What a call into the maths library costs, in additions.
pub const LIBRARY_CALL_COST: usize = 64;

impl Op for Binary {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        if let Some(op) = self.vectorized()
            && args.len() == 2
            && args.tensors::<2>()?.iter().any(|x| x.len() >= MIN_FOR_VECTOR_CODE)
            && let stage = (Stage::Binary { op, other: 1, is_reversed: false })
            && let Some(output) = run_stages(&[stage], args, cx)?
        {
            return Ok(output.into());
        }
        let operands @ [x, y] = args.tensors()?;
        if *self == Self::Pow && x.dtype() != y.dtype() {
            return Ok(mixed_power(cx, x, y)?.into());
        }
        let output = match expect_same_dtype(x, y)? {
            half if is_half(half) && *self != Self::NextAfter => {
                return cx.run_in_f32(self, args, half);
            }
            DType::F32 => self.on_floats::<f32>(cx, operands),
            DType::F64 => self.on_floats::<f64>(cx, operands),
            DType::C64 | DType::C128 => self.on_complex(cx, operands),
            DType::Bool => self.on_bools(cx, operands),
            DType::String if *self == Self::Add => join_strings(cx, operands),
            dtype => dispatch!(dtype, integer, T => self.on_integers::<T>(cx, operands)),
        };
        Ok(output?.into())
    }

    fn name(&self) -> &'static str {
        match self {
            Self::Add => "Add",
            Self::Sub => "Sub",
            Self::Mul => "Mul",
            Self::Div => "Div",
            Self::Pow => "Pow",
            _ => "Binary",
        }
    }

    fn role(&self) -> Role {
        match self {
            Self::Add => Role::Add,
            Self::Sub => Role::Sub,
            Self::Mul => Role::Mul,
            _ => elementwise(0),
        }
    }

    fn stages(&self, at: &dyn Site) -> Option<Stages> {
        if *self == Self::Pow
            && at.constant(1)?.rank() == 0
            && at.constant(1)?.as_slice::<f32>().ok()? == [2.0]
        {
            return Stages::one(Stage::Map(Arc::new(Squares)));
        }
        Stages::one(Stage::Binary { op: self.vectorized()?, other: 1, is_reversed: false })
    }

    fn is_step_function(&self) -> bool {
        matches!(self, Self::FloorDiv | Self::FloorMod | Self::TruncateDiv | Self::TruncateMod)
    }

    fn on_scalars(&self) -> Option<ScalarOp> {
        match self {
            Self::Add => Some(ScalarOp::Add),
            Self::Sub => Some(ScalarOp::Sub),
            Self::Mul => Some(ScalarOp::Mul),
            Self::And => Some(ScalarOp::And),
            _ => None,
        }
    }
}

/// `Pow` with the exponent 2, as a stage.
#[derive(Debug)]
struct Squares;

impl Map for Squares {
    fn apply(&self, _: &kernels::Cpu, values: &mut [f32]) {
        values.iter_mut().for_each(|x| *x *= *x);
    }
}

impl Binary {
    /// The same op in vector code for f32, if there is any.
    pub(crate) fn vectorized(self) -> Option<kernels::Binary> {
        Some(match self {
            Self::Add => kernels::Binary::Add,
            Self::Sub => kernels::Binary::Sub,
            Self::Mul => kernels::Binary::Mul,
            Self::Div => kernels::Binary::Div,
            Self::Max => kernels::Binary::Max,
            Self::Min => kernels::Binary::Min,
            _ => return None,
        })
    }

    /// The loop of an op that means the same for every kind of number.
    fn ring_loop<T: Number>(self) -> Option<ZipLoop<'static, T, T>> {
        Some(match self {
            Self::Add => zip_loop!(T::plus),
            Self::Sub => zip_loop!(T::minus),
            Self::Mul => zip_loop!(T::times),
            _ => return None,
        })
    }

    /// The loop of an op that means the same for integers and floats.
    fn real_loop<T: Number + Ordered>(self) -> Option<ZipLoop<'static, T, T>> {
        Some(match self {
            Self::Max => zip_loop!(T::larger),
            Self::Min => zip_loop!(T::smaller),
            Self::SquaredDifference => zip_loop!(|x: T, y| x.minus(y).times(x.minus(y))),
            Self::PRelu => zip_loop!(|x: T, y| if x < T::ZERO { x.times(y) } else { x }),
            _ => return self.ring_loop(),
        })
    }

    fn on_floats<T>(self, cx: &mut Context, operands: [&Tensor; 2]) -> OpResult<Tensor>
    where
        T: Number + Ordered + Float + Into<f64>,
        f64: AsPrimitive<T>,
    {
        if let Some(body) = self.real_loop::<T>() {
            return zip(cx, operands, 1, body);
        }
        let (cost, body): (_, ZipLoop<'_, T, T>) = match self {
            Self::Div => (1, zip_loop!(|x, y| x / y)),
            Self::DivNoNan => (1, zip_loop!(|x, y| unless_zero(y, x / y))),
            Self::MulNoNan => (1, zip_loop!(|x, y| unless_zero(y, x * y))),
            Self::Xdivy => (1, zip_loop!(|x, y| unless_zero(x, x / y))),
            Self::FloorDiv => (8, zip_loop!(|x: T, y| (x / y).floor())),
            Self::TruncateDiv => (8, zip_loop!(|x: T, y| (x / y).trunc())),
            Self::Pow => match *operands[1].as_slice::<T>()? {
                [power] if power.into() == 2.0 => (1, zip_loop!(|x, _| x * x)),
                [power] if power.into() == 3.0 => (1, zip_loop!(|x, _| x * x * x)),
                [power] if power.into() == 0.5 => (2, zip_loop!(|x, _| power_of_one_half(x))),
                _ => (LIBRARY_CALL_COST, zip_loop!(T::powf)),
            },
            Self::NextAfter if T::DTYPE == DType::F32 => {
                return zip(cx, operands, 8, zip_loop!(libm::nextafterf));
            }
            _ => {
                let function = self.in_f64().ok_or_else(|| Fault::dtype(T::DTYPE))?;
                let widened = |x: T, y: T| function(x.into(), y.into()).as_();
                return zip(cx, operands, LIBRARY_CALL_COST, zip_loop!(widened));
            }
        };
        zip(cx, operands, cost, body)
    }

    /// The ops that are too slow to gain from a loop of their own.
    fn in_f64(self) -> Option<fn(f64, f64) -> f64> {
        Some(match self {
            Self::TruncateMod => |x, y| x % y,
            Self::FloorMod => |x, y| floored(x % y, y),
            Self::Xlogy => |x, y| unless_zero(x, x * y.ln()),
            Self::Xlog1py => |x, y| unless_zero(x, x * y.ln_1p()),
            Self::Atan2 => f64::atan2,
            Self::NextAfter => libm::nextafter,
            Self::Igamma => |a, x| special::incomplete_gamma(a, x).0,
            Self::Igammac => |a, x| special::incomplete_gamma(a, x).1,
            Self::Zeta => special::zeta,
            Self::Polygamma => special::polygamma,
            _ => return None,
        })
    }

    fn on_integers<T>(self, cx: &mut Context, operands: [&Tensor; 2]) -> OpResult<Tensor>
    where
        T: Number + Ordered + PrimInt,
    {
        if let Some(body) = self.real_loop::<T>() {
            return zip(cx, operands, 1, body);
        }
        let seconds = if operands[0].is_empty() { &[] } else { operands[1].as_slice::<T>()? };
        match self {
            Self::Div | Self::TruncateDiv | Self::FloorDiv | Self::TruncateMod | Self::FloorMod => {
                ensure!(!seconds.contains(&T::ZERO), "integer division by zero");
            }
            Self::Pow => ensure!(
                seconds.iter().all(|&exponent| exponent >= T::ZERO),
                "integers to negative integer powers are not allowed"
            ),
            _ => {}
        }
        let body: ZipLoop<'_, T, T> = match self {
            Self::Div | Self::TruncateDiv => zip_loop!(|x, y| divide(x, y).0),
            Self::TruncateMod => zip_loop!(|x, y| divide(x, y).1),
            Self::FloorDiv => zip_loop!(|x, y| match divide(x, y) {
                (quotient, remainder) if floored(remainder, y) == remainder => quotient,
                (quotient, _) => T::minus(quotient, T::ONE),
            }),
            Self::FloorMod => zip_loop!(|x, y| floored(divide(x, y).1, y)),
            Self::Pow => zip_loop!(integer_power),
            Self::And => zip_loop!(|x, y| x & y),
            Self::Or => zip_loop!(|x, y| x | y),
            Self::Xor => zip_loop!(|x, y| x ^ y),
            Self::ShiftLeft => zip_loop!(|x, y| shift_count(y).map_or(T::ZERO, |by| x << by)),
            Self::ShiftRight => {
                zip_loop!(|x, y| { shift_count(y).map_or(x >> last_bit::<T>() >> 1, |by| x >> by) })
            }
            Self::ClampedShiftLeft => zip_loop!(|x, y| x << clamped_shift_count(y)),
            Self::ClampedShiftRight => zip_loop!(|x, y| x >> clamped_shift_count(y)),
            _ => return Err(Fault::dtype(T::DTYPE)),
        };
        zip(cx, operands, 4, body)
    }

    fn on_complex(self, cx: &mut Context, operands: [&Tensor; 2]) -> OpResult<Tensor> {
        let dtype = operands[0].dtype();
        dispatch!(dtype, [C64: Complex32, C128: Complex64], T => {
            if let Some(body) = self.ring_loop::<T>() {
                return zip(cx, operands, 4, body);
            }
        });
        let function: fn(Complex64, Complex64) -> Complex64 = match self {
            Self::Div => complex_quotient,
            Self::DivNoNan => |x, y| unless_zero(y, complex_quotient(x, y)),
            Self::Xdivy => |x, y| unless_zero(x, complex_quotient(x, y)),
            Self::MulNoNan => |x, y| unless_zero(y, x * y),
            Self::Xlogy => |x, y| unless_zero(x, x * y.ln()),
            Self::Xlog1py => |x, y| unless_zero(x, x * (y + 1.0).ln()),
            Self::SquaredDifference => |x, y| (x - y).norm_sqr().into(),
            Self::Pow => Complex64::powc,
            _ => return Err(Fault::dtype(dtype)),
        };
        let (x, y) = (cx.cast(operands[0], DType::C128)?, cx.cast(operands[1], DType::C128)?);
        let wide = zip(cx, [&x, &y], LIBRARY_CALL_COST, zip_loop!(function))?;
        cx.cast(&wide, dtype)
    }

    fn on_bools(self, cx: &mut Context, operands: [&Tensor; 2]) -> OpResult<Tensor> {
        let body: ZipLoop<'_, bool, bool> = match self {
            Self::And | Self::Min => zip_loop!(|x, y| x & y),
            Self::Or | Self::Max => zip_loop!(|x, y| x | y),
            Self::Xor => zip_loop!(|x, y| x ^ y),
            _ => return Err(Fault::dtype(DType::Bool)),
        };
        zip(cx, operands, 1, body)
    }
}

/// Scales by the divisor's larger part first, so that its square cannot overflow.
pub(crate) fn complex_quotient(x: Complex64, y: Complex64) -> Complex64 {
    let scale = y.re.abs().max(y.im.abs());
    if scale == 0.0 || scale == f64::INFINITY { x / scale } else { x / scale / (y / scale) }
}

/// It differs from the square root at -0 and at minus infinity.
#[inline]
fn power_of_one_half<T: Float>(x: T) -> T {
    if x == T::neg_infinity() { -x } else { x.sqrt().abs() }
}

#[inline]
fn unless_zero<T: Number>(guard: T, value: T) -> T {
    if guard == T::ZERO { T::ZERO } else { value }
}

/// The quotient, rounded toward zero, and the remainder. The divisor is not zero.
#[inline]
fn divide<T: Number + PrimInt>(x: T, y: T) -> (T, T) {
    // Only the lowest value over -1 overflows, and it wraps around to itself.
    let quotient = x.checked_div(&y).unwrap_or(x);
    (quotient, x.minus(quotient.times(y)))
}

/// Gives a remainder the sign of its divisor.
#[inline]
fn floored<T: Number + PartialOrd>(remainder: T, divisor: T) -> T {
    let is_opposed = remainder != T::ZERO && (remainder < T::ZERO) != (divisor < T::ZERO);
    if is_opposed { remainder.plus(divisor) } else { remainder }
}

fn integer_power<T: Number + PrimInt>(mut base: T, mut exponent: T) -> T {
    let mut power = T::ONE;
    while exponent > T::ZERO {
        if exponent & T::ONE == T::ONE {
            power = power.times(base);
        }
        (base, exponent) = (base.times(base), exponent >> 1);
    }
    power
}

/// A power whose exponent has another dtype. The result has the base's.
fn mixed_power(cx: &mut Context, base: &Tensor, exponent: &Tensor) -> OpResult<Tensor> {
    let common = match base.dtype() {
        dtype if !dtype.is_integer() => {
            if is_half(dtype) {
                DType::F32
            } else {
                dtype
            }
        }
        _ if exponent.dtype().is_integer() => DType::I64,
        _ => DType::F64,
    };
    let operands = [cx.cast(base, common)?, cx.cast(exponent, common)?];
    let power = cx.apply(&Binary::Pow, &operands.each_ref())?;
    cx.cast(&power, base.dtype())
}

fn last_bit<T>() -> usize {
    8 * size_of::<T>() - 1
}

fn shift_count<T: PrimInt>(count: T) -> Option<usize> {
    count.to_usize().filter(|&count| count <= last_bit::<T>())
}

fn clamped_shift_count<T: PrimInt>(count: T) -> usize {
    shift_count(count.max(T::zero())).unwrap_or(last_bit::<T>())
}

fn join_strings(cx: &mut Context, operands: [&Tensor; 2]) -> OpResult<Tensor> {
    let lengths = zip(cx, operands, 1, &|xs: &[ByteString], ys, lengths: &mut [u64]| {
        for ((length, x), y) in lengths.iter_mut().zip(xs).zip(ys) {
            *length = (x.len() + y.len()) as u64;
        }
    })?;
    let bytes = lengths.as_slice::<u64>()?.iter().fold(0, |sum, &len| len.saturating_add(sum));
    cx.reserve(DType::U8, &[usize::try_from(bytes).unwrap_or(usize::MAX)])?;
    zip(cx, operands, LIBRARY_CALL_COST, &|xs: &[ByteString], ys, joined: &mut [ByteString]| {
        for ((place, x), y) in joined.iter_mut().zip(xs).zip(ys) {
            *place = [&x[..], &y[..]].concat().into();
        }
    })
}
