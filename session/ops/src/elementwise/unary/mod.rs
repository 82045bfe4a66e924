//! Functions of each element that keep the dtype.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, SQRT_2};
mod fast_f32;

use std::sync::Arc;

use ndtensor::{Complex64, DType, Element, Tensor};
use num_traits::PrimInt;
use runtime::{
    Args, Context, Fault, Op, OpResult, Outputs, Role, Site, Stage, Stages, dispatch, elementwise,
    is_half,
};
use tensorill_kernels::{self as kernels, Activation};

use super::binary::{Binary, LIBRARY_CALL_COST, complex_quotient};
use super::special;
use crate::util::{Number, Ordered};

pub const SELU_ALPHA: f32 = 1.673_263_2;
pub const SELU_SCALE: f32 = 1.050_701;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unary {
    Neg,
    Abs,
    Sign,
    Square,
    Reciprocal,
    Sqrt,
    Rsqrt,
    Exp,
    Expm1,
    Log,
    Log1p,
    Floor,
    Ceil,
    /// Halves go to the even neighbour.
    Round,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
    Erf,
    Erfc,
    Erfinv,
    /// The normal distribution's quantile function.
    Ndtri,
    Lgamma,
    Digamma,
    Special(special::Function),
    /// Logical on bools, and bitwise on integers.
    Not,
    Conj,
    Sigmoid,
    Relu,
    Relu6,
    LeakyRelu(f32),
    /// `x` above the threshold, and zero elsewhere.
    ThresholdedRelu(f32),
    HardSigmoid {
        alpha: f32,
        beta: f32,
    },
    HardSwish,
    Silu,
    Gelu,
    GeluTanh,
    /// `scale * x` above zero, and `scale * alpha * (e^x - 1)` elsewhere.
    Elu {
        alpha: f32,
        scale: f32,
    },
    Celu(f32),
    Softplus,
    Softsign,
    Mish,
    /// Zero within `limit` of zero, and `bias` nearer to it elsewhere.
    Shrink {
        limit: f32,
        bias: f32,
    },
}

impl Op for Unary {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let x = args.tensor(0)?;
        let output = match x.dtype() {
            DType::Bool if *self == Self::Not => map(cx, x, 1, map_loop!(|x: bool| !x)),
            dtype if dtype.is_float() && *self == Self::Not => Err(Fault::dtype(dtype)),
            half if is_half(half) => return cx.run_in_f32(self, args, half),
            DType::F32 => fast_f32::run(*self, args, cx),
            DType::F64 => map(cx, x, LIBRARY_CALL_COST, map_loop!(|x| self.at(x))),
            DType::C64 | DType::C128 => self.on_complex(cx, x),
            dtype => dispatch!(dtype, integer, T => self.on_integers::<T>(cx, x)),
        };
        Ok(output?.into())
    }

    fn name(&self) -> &'static str {
        if self.activation().is_some() { "Activation" } else { "Unary" }
    }

    fn role(&self) -> Role {
        elementwise(0)
    }

    fn stages(&self, _: &dyn Site) -> Option<Stages> {
        let map = || Stage::Map(Arc::new(*self));
        Stages::one(self.vectorized().map_or_else(map, Stage::Unary)).filter(|_| *self != Self::Not)
    }

    fn is_step_function(&self) -> bool {
        matches!(self, Self::Floor | Self::Ceil | Self::Round | Self::Sign)
    }
}

impl Unary {
    pub const SELU: Self = Self::Elu { alpha: SELU_ALPHA, scale: SELU_SCALE };

    /// The same function, if a product or a convolution can apply it to its own output.
    pub fn activation(self) -> Option<Activation> {
        Some(match self {
            Self::Relu => Activation::RELU,
            Self::Relu6 => Activation::RELU6,
            Self::LeakyRelu(alpha) => Activation::LeakyRelu { alpha },
            Self::Sigmoid => Activation::Sigmoid,
            Self::Tanh => Activation::Tanh,
            Self::Silu => Activation::Silu,
            Self::HardSigmoid { alpha, beta } => Activation::HardSigmoid { alpha, beta },
            Self::HardSwish => Activation::HardSwish,
            Self::Gelu => Activation::Gelu,
            Self::GeluTanh => Activation::GeluTanh,
            _ => return None,
        })
    }

    /// The same function in vector code for f32, if there is any.
    pub(crate) fn vectorized(self) -> Option<kernels::Unary> {
        match self {
            Self::Exp => Some(kernels::Unary::Exp),
            Self::Log => Some(kernels::Unary::Log),
            Self::Erf => Some(kernels::Unary::Erf),
            Self::Erfc => Some(kernels::Unary::Erfc),
            Self::Sin => Some(kernels::Unary::Sin),
            Self::Cos => Some(kernels::Unary::Cos),
            Self::Sqrt => Some(kernels::Unary::Sqrt),
            _ => self.activation().map(Into::into),
        }
    }

    /// The function's definition on real numbers.
    pub fn at(self, x: f64) -> f64 {
        let sigmoid = |x: f64| 1.0 / (1.0 + (-x).exp());
        match self {
            Self::Neg => -x,
            Self::Abs => x.abs(),
            Self::Sign => {
                if x == 0.0 {
                    0.0
                } else {
                    x.signum()
                }
            }
            Self::Square => x * x,
            Self::Reciprocal => x.recip(),
            Self::Sqrt => x.sqrt(),
            Self::Rsqrt => x.sqrt().recip(),
            Self::Exp => x.exp(),
            Self::Expm1 => x.exp_m1(),
            Self::Log => x.ln(),
            Self::Log1p => x.ln_1p(),
            Self::Floor => x.floor(),
            Self::Ceil => x.ceil(),
            Self::Round => x.round_ties_even(),
            Self::Sin => x.sin(),
            Self::Cos => x.cos(),
            Self::Tan => x.tan(),
            Self::Asin => x.asin(),
            Self::Acos => x.acos(),
            Self::Atan => x.atan(),
            Self::Sinh => x.sinh(),
            Self::Cosh => x.cosh(),
            Self::Tanh => x.tanh(),
            Self::Asinh => libm::asinh(x),
            Self::Acosh => {
                if x < 1.0 {
                    f64::NAN
                } else {
                    libm::acosh(x)
                }
            }
            Self::Atanh => libm::atanh(x),
            Self::Erf => libm::erf(x),
            Self::Erfc => libm::erfc(x),
            Self::Erfinv => special::erfinv(x),
            Self::Ndtri => special::ndtri(x),
            Self::Lgamma => libm::lgamma(x),
            Self::Digamma => special::digamma(x),
            Self::Special(function) => function.at(x),
            Self::Not => f64::NAN,
            Self::Conj => x,
            Self::Sigmoid => sigmoid(x),
            Self::Relu => x.larger(0.0),
            Self::Relu6 => x.clamp(0.0, 6.0),
            Self::LeakyRelu(alpha) => {
                if x < 0.0 {
                    x * f64::from(alpha)
                } else {
                    x
                }
            }
            Self::ThresholdedRelu(threshold) => {
                if x > threshold.into() {
                    x
                } else {
                    0.0
                }
            }
            Self::HardSigmoid { alpha, beta } => {
                (x * f64::from(alpha) + f64::from(beta)).clamp(0.0, 1.0)
            }
            Self::HardSwish => x * (x / 6.0 + 0.5).clamp(0.0, 1.0),
            Self::Silu => x * sigmoid(x),
            Self::Gelu => 0.5 * x * libm::erfc(-x * FRAC_1_SQRT_2),
            Self::GeluTanh => x * sigmoid(SQRT_2 * FRAC_2_SQRT_PI * (x + 0.044715 * x * x * x)),
            Self::Elu { alpha, scale } => {
                f64::from(scale) * if x < 0.0 { f64::from(alpha) * x.exp_m1() } else { x }
            }
            Self::Celu(alpha) => {
                x.larger(0.0) + (f64::from(alpha) * (x / f64::from(alpha)).exp_m1()).smaller(0.0)
            }
            Self::Softplus => x.larger(0.0) + (-x.abs()).exp().ln_1p(),
            Self::Softsign => x / (1.0 + x.abs()),
            Self::Mish => x * Self::Softplus.at(x).tanh(),
            Self::Shrink { limit, bias } if x < -f64::from(limit) => x + f64::from(bias),
            Self::Shrink { limit, bias } if x > f64::from(limit) => x - f64::from(bias),
            Self::Shrink { .. } => 0.0,
        }
    }

    fn on_integers<T>(self, cx: &mut Context, x: &Tensor) -> OpResult<Tensor>
    where
        T: Number + PrimInt,
    {
        let body: MapLoop<'_, T, T> = match self {
            Self::Floor | Self::Ceil | Self::Round | Self::Conj => return Ok(x.clone()),
            Self::Neg => map_loop!(|x| T::ZERO.minus(x)),
            Self::Abs => map_loop!(|x| if x < T::ZERO { T::ZERO.minus(x) } else { x }),
            Self::Sign => map_loop!(|x: T| x.clamp(T::ZERO.saturating_sub(T::ONE), T::ONE)),
            Self::Square => map_loop!(|x: T| x.times(x)),
            Self::Not => map_loop!(|x: T| !x),
            Self::Relu => map_loop!(|x: T| x.max(T::ZERO)),
            Self::Relu6 | Self::Erf | Self::Shrink { .. } => {
                let wide = cx.cast(x, DType::F64)?;
                let wide = cx.apply(&self, &[&wide])?;
                return cx.cast(&wide, T::DTYPE);
            }
            _ => return Err(Fault::dtype(T::DTYPE)),
        };
        map(cx, x, 1, body)
    }

    fn on_complex(self, cx: &mut Context, x: &Tensor) -> OpResult<Tensor> {
        const ONE: Complex64 = Complex64::new(1.0, 0.0);
        let function: fn(Complex64) -> Complex64 = match self {
            Self::Neg => |z| -z,
            Self::Conj => |z| z.conj(),
            Self::Abs => |z| z.norm().into(),
            Self::Sign => |z| if z.norm() == 0.0 { z } else { z / z.norm() },
            Self::Square => |z| z * z,
            Self::Reciprocal => |z| complex_quotient(ONE, z),
            Self::Sqrt => Complex64::sqrt,
            Self::Rsqrt => |z| complex_quotient(ONE, z.sqrt()),
            Self::Exp => Complex64::exp,
            Self::Expm1 => |z| z.exp() - 1.0,
            Self::Log => Complex64::ln,
            Self::Log1p => |z| (z + 1.0).ln(),
            Self::Sin => Complex64::sin,
            Self::Cos => Complex64::cos,
            // Far out, the textbook formulas of both tangents are infinity over infinity.
            Self::Tan => {
                |z| if z.im.abs() > 300.0 { Complex64::I * z.im.signum() } else { z.tan() }
            }
            Self::Asin => Complex64::asin,
            Self::Acos => Complex64::acos,
            Self::Atan => Complex64::atan,
            Self::Sinh => Complex64::sinh,
            Self::Cosh => Complex64::cosh,
            Self::Tanh => |z| if z.re.abs() > 300.0 { z.re.signum().into() } else { z.tanh() },
            Self::Asinh => Complex64::asinh,
            Self::Acosh => Complex64::acosh,
            Self::Atanh => Complex64::atanh,
            Self::Sigmoid => |z| complex_quotient(ONE, (-z).exp() + 1.0),
            _ => return Err(Fault::dtype(x.dtype())),
        };
        let wide = cx.cast(x, DType::C128)?;
        let wide = map(cx, &wide, LIBRARY_CALL_COST, map_loop!(function))?;
        cx.cast(&wide, x.dtype())
    }
}

/// `min(max(x, low), high)`. Operands: the data, and the two bounds, either of which is optional.
#[derive(Clone, Copy, Debug)]
pub struct Clip;

impl Op for Clip {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let x = args.tensor(0)?;
        let bound = |index, default: f32| match args.optional(index) {
            Ok(None) => Some(default),
            Ok(Some(bound)) if bound.rank() <= x.rank() && bound.len() == 1 => {
                bound.as_slice::<f32>().ok().map(|bound| bound[0]).filter(|bound| !bound.is_nan())
            }
            _ => None,
        };
        if x.dtype() == DType::F32
            && let (Some(min), Some(max)) = (bound(1, f32::NEG_INFINITY), bound(2, f32::INFINITY))
        {
            let clamp = kernels::Unary::from(Activation::Clamp { min, max });
            return Ok(fast_f32::run_vector_code(clamp, args, cx)?.into());
        }
        let mut clipped = args.take(0)?;
        for (index, limit) in [(1, Binary::Max), (2, Binary::Min)] {
            if args.has(index) {
                clipped = cx.run(&limit, [clipped.into(), args.take_value(index)])?.into_first()?;
            }
        }
        Ok(clipped.into())
    }

    fn role(&self) -> Role {
        elementwise(0)
    }

    fn stages(&self, at: &dyn Site) -> Option<Stages> {
        let bound = |slot, default: f32| match at.fact(slot) {
            None => Some(default),
            Some(_) => at
                .constant(slot)?
                .to_scalar()
                .ok()
                .filter(|bound: &f32| at.is_one_number(slot) && !bound.is_nan()),
        };
        let (min, max) = (bound(1, f32::NEG_INFINITY)?, bound(2, f32::INFINITY)?);
        Stages::one(Stage::Unary(Activation::Clamp { min, max }.into()))
    }
}

/// Sets `output[i]` from `x[i]`. The two have one length.
pub type MapLoop<'a, T, U> = &'a (dyn Fn(&[T], &mut [U]) + Sync);

/// The [`MapLoop`] for a function of one element.
macro_rules! map_loop {
    ($function:expr) => {
        &|xs, output| super::unary::map_slice(xs, output, $function)
    };
}
pub(crate) use map_loop;

#[inline(never)]
pub(crate) fn map_slice<T: Copy, U>(xs: &[T], output: &mut [U], function: impl Fn(T) -> U) {
    for (place, &x) in output.iter_mut().zip(xs) {
        *place = function(x);
    }
}

/// Runs `body` over a tensor. An element costs as much as `cost` additions.
pub fn map<T: Element, U: Element>(
    cx: &mut Context,
    x: &Tensor,
    cost: usize,
    body: MapLoop<'_, T, U>,
) -> OpResult<Tensor> {
    let xs = x.as_slice()?;
    let mut output = cx.alloc(U::DTYPE, x.shape())?;
    cx.cpu.for_each_rows(output.as_mut_slice()?, 1, cost, |range, part| body(&xs[range], part));
    Ok(output)
}
