//! Functions of each element that change the dtype: the parts of complex numbers, tests on floats
//! and counts of bits.

use ndtensor::{Complex32, Complex64, DType, Tensor};
use runtime::{Args, Context, Op, OpResult, Outputs, dispatch, halves_via_f32};

use super::binary::LIBRARY_CALL_COST;
use super::broadcast::{zip, zip_loop};
use super::unary::{map, map_loop};
use crate::util::expect_same_dtype;

/// A real number from each complex one.
#[derive(Clone, Copy, Debug)]
pub enum ComplexPart {
    Real,
    Imaginary,
    Magnitude,
    Angle,
}

impl Op for ComplexPart {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let x = args.tensor(0)?;
        let part = dispatch!(x.dtype(), [C64: Complex32, C128: Complex64], T => match self {
            Self::Real => map(cx, x, 1, map_loop!(|z: T| z.re)),
            Self::Imaginary => map(cx, x, 1, map_loop!(|z: T| z.im)),
            // Squares of f32 cannot overflow in f64, and a root is much quicker than `hypot`.
            Self::Magnitude if x.dtype() == DType::C64 => {
                let square = |part: f32| f64::from(part) * f64::from(part);
                map(cx, x, 8, map_loop!(|z: Complex32| (square(z.re) + square(z.im)).sqrt() as f32))
            }
            Self::Magnitude => map(cx, x, LIBRARY_CALL_COST, map_loop!(T::norm)),
            Self::Angle => map(cx, x, LIBRARY_CALL_COST, map_loop!(T::arg)),
        });
        Ok(part?.into())
    }
}

/// Operands: the real parts and the imaginary ones, which broadcast.
#[derive(Clone, Copy, Debug)]
pub struct MakeComplex;

impl Op for MakeComplex {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let parts @ [re, im] = args.tensors()?;
        dispatch!(expect_same_dtype(re, im)?, [F32: Complex32, F64: Complex64], T => {
            Ok(zip(cx, parts, 1, zip_loop!(T::new))?.into())
        })
    }
}

/// Tells for each float whether it is of one of the chosen kinds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Classify {
    pub finite: bool,
    pub nan: bool,
    pub positive_infinity: bool,
    pub negative_infinity: bool,
}

impl Classify {
    pub const FINITE: Self = Self { finite: true, ..Self::infinite(false, false) };
    pub const NAN: Self = Self { nan: true, ..Self::infinite(false, false) };

    pub const fn infinite(positive_infinity: bool, negative_infinity: bool) -> Self {
        Self { finite: false, nan: false, positive_infinity, negative_infinity }
    }
}

impl Op for Classify {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (x, kinds) = (args.tensor(0)?, *self);
        halves_via_f32!(self, args, cx, x.dtype());
        let flags: Tensor = dispatch!(x.dtype(), float, T => {
            let test = |x: T| {
                (kinds.finite & x.is_finite())
                    | (kinds.nan & x.is_nan())
                    | (kinds.positive_infinity & (x == T::INFINITY))
                    | (kinds.negative_infinity & (x == T::NEG_INFINITY))
            };
            map(cx, x, 1, map_loop!(test))?
        });
        Ok(flags.into())
    }
}

/// The number of set bits in each integer, as u8.
#[derive(Clone, Copy, Debug)]
pub struct CountOnes;

impl Op for CountOnes {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let x = args.tensor(0)?;
        dispatch!(x.dtype(), [I8 | U8: u8, I16 | U16: u16, I32 | U32: u32, I64 | U64: u64], T => {
            let counts = x.as_bits::<T>()?.iter().map(|bits| bits.count_ones() as u8);
            Ok(cx.collect(x.shape(), counts)?.into())
        })
    }
}
