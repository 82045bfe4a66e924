//! Functions of one value: activations, powers and dropout.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use ndtensor::DType;
use tensorill_kernels::{Activation as Fused, unary, unary_in_place};

use super::Var;
use super::data::{Data, Float};
use crate::passing::with_float;
use crate::random::Random;
use crate::{Error, Result};

const LEAKY_SLOPE: f32 = 0.01;

/// An activation function, with PyTorch's defaults.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Activation {
    /// `ReLU`
    Relu,
    /// `LeakyReLU`, with a negative slope of 0.01.
    LeakyRelu,
    /// `ELU`, with an alpha of 1.
    Elu,
    /// `GELU`, not approximated.
    Gelu,
    /// `SiLU`
    Silu,
    /// `Tanh`
    Tanh,
    /// `Sigmoid`
    Sigmoid,
    /// No function at all.
    Identity,
}

impl Activation {
    /// The part that the kernels apply as they write. [`complete`](Self::complete) does the rest.
    pub(crate) fn fused(self) -> Fused {
        match self {
            Self::Relu => Fused::RELU,
            Self::LeakyRelu => Fused::LeakyRelu { alpha: LEAKY_SLOPE },
            Self::Gelu => Fused::Gelu,
            Self::Silu => Fused::Silu,
            Self::Tanh => Fused::Tanh,
            Self::Sigmoid => Fused::Sigmoid,
            Self::Elu | Self::Identity => Fused::None,
        }
    }

    pub(crate) fn complete(self, values: &mut [f32]) {
        if self == Self::Elu {
            values.iter_mut().filter(|x| **x < 0.0).for_each(|x| *x = x.exp_m1());
        }
    }
}

fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

fn normal_below(x: f64) -> f64 {
    0.5 * libm::erfc(-x * FRAC_1_SQRT_2)
}

/// Applies the kernel to `f32`, and `exact` to `f64`.
fn apply(x: Data, kernel: Fused, exact: fn(f64) -> f64) -> Result<Data> {
    let cpu = &x.cpu().serial();
    match x.dtype() {
        DType::F32 => x.update(|_, old, new| match old {
            Some(old) => unary(cpu, kernel.into(), old, new),
            None => unary_in_place(cpu, kernel.into(), new),
        }),
        _ => x.map(exact),
    }
}

impl Var {
    /// Applies an activation function.
    pub fn activate(&self, activation: Activation) -> Result<Var> {
        self.clone().into_activated(activation)
    }

    /// `max(x, 0)`
    pub fn relu(&self) -> Result<Var> {
        self.activate(Activation::Relu)
    }

    /// Multiplies what is not positive by `slope`.
    pub fn leaky_relu(&self, slope: f64) -> Result<Var> {
        with_float!(self.data.dtype(), T => {
            let scale = move |x: T| if x > 0.0 { 1.0 } else { T::of(slope) };
            self.by_input(self.data.clone().map(|x| x * scale(x))?, move |gradient, x| gradient * scale(x))
        })
    }

    /// Each value to the power of `exponent`.
    pub fn pow(&self, exponent: f64) -> Result<Var> {
        with_float!(self.data.dtype(), T => {
            let n = T::of(exponent);
            self.by_input(self.data.clone().map(|x: T| x.powf(n))?, move |gradient, x: T| gradient * n * x.powf(n - 1.0))
        })
    }

    /// In training, zeroes each value with this probability, and scales the others up to make up for it.
    ///
    /// # Errors
    /// Unless the probability is at least 0 and below 1.
    pub fn dropout(&self, probability: f64) -> Result<Var> {
        self.clone().into_dropped(probability)
    }

    /// Works in place where nothing else holds the value.
    pub(crate) fn into_dropped(mut self, probability: f64) -> Result<Var> {
        if !(0.0..1.0).contains(&probability) {
            return Err(Error::argument(
                "dropout",
                format!("must be from 0 up to 1, not {probability}"),
            ));
        }
        if probability == 0.0 || !self.tape.is_training() {
            return Ok(self);
        }
        // The same numbers are drawn again for the gradient, so no mask is kept.
        let random = self.tape.random();
        let mask = move |data: Data| with_float!(data.dtype(), T => drop_out::<T>(data, &random, probability));
        let data = mask(self.take_data())?;
        Var::record(&[&self], data, move |gradient, sink| sink.add(0, || mask(gradient)))
    }

    /// Works in place where nothing else holds the value.
    pub(crate) fn into_activated(mut self, activation: Activation) -> Result<Var> {
        let (kernel, dtype) = (activation.fused(), self.data.dtype());
        macro_rules! by_output {
            ($data:expr, |$gradient:ident, $y:ident| $rule:expr) => {{
                let data: Data = $data?;
                let output = data.clone();
                Var::record(&[&self], data, move |gradient, sink| {
                    sink.add(0, || with_float!(dtype, T => gradient.zip(&output, |$gradient: T, $y| $rule)))
                })
            }};
        }
        let by_input = |x: &Var, exact, slope: fn(f64) -> f64| {
            let data = apply(x.data.clone(), kernel, exact)?;
            with_float!(dtype, T => x.by_input(data, move |gradient: T, x| gradient * T::of(slope(x.as_f64()))))
        };
        match activation {
            Activation::Identity => Ok(self),
            Activation::LeakyRelu => self.leaky_relu(0.01),
            Activation::Relu => by_output!(
                apply(self.take_data(), kernel, |x| if x < 0.0 { 0.0 } else { x }),
                |gradient, y| if y > 0.0 { gradient } else { 0.0 }
            ),
            Activation::Elu => by_output!(
                with_float!(dtype, T => self.take_data().map(|x: T| if x < 0.0 { x.exp_m1() } else { x })),
                |gradient, y| if y > 0.0 { gradient } else { gradient * (y + 1.0) }
            ),
            Activation::Tanh => {
                by_output!(apply(self.take_data(), kernel, f64::tanh), |gradient, y| gradient
                    * (1.0 - y * y))
            }
            Activation::Sigmoid => {
                by_output!(apply(self.take_data(), kernel, sigmoid), |gradient, y| gradient
                    * y
                    * (1.0 - y))
            }
            Activation::Gelu => by_input(
                &self,
                |x| x * normal_below(x),
                |x| normal_below(x) + x * (-0.5 * x * x).exp() / TAU.sqrt(),
            ),
            Activation::Silu => {
                by_input(&self, |x| x * sigmoid(x), |x| sigmoid(x) * (1.0 + x * (1.0 - sigmoid(x))))
            }
        }
    }

    /// Records a result whose gradient follows, value by value, from this input.
    fn by_input<T: Float>(
        &self,
        data: Data,
        rule: impl Fn(T, T) -> T + Send + Sync + 'static,
    ) -> Result<Var> {
        let input = self.data.clone();
        Var::record(&[self], data, move |gradient, sink| sink.add(0, || gradient.zip(&input, rule)))
    }
}

fn drop_out<T: Float>(data: Data, random: &Random, probability: f64) -> Result<Data> {
    // One draw decides four values, with 16 bits for each.
    let dropped = ((probability * 65536.0).round() as u32).min(65535);
    let scale = T::of(65536.0 / f64::from(65536 - dropped));
    data.update(|start, old, new: &mut [T]| {
        old.into_iter().for_each(|old| new.copy_from_slice(old));
        let mut random = random.skipping(start / 4);
        for values in new.chunks_mut(4) {
            let bits = random.next();
            for (lane, value) in values.iter_mut().enumerate() {
                let is_kept = u32::from((bits >> (16 * lane)) as u16) >= dropped;
                *value = *value * [T::zero(), scale][usize::from(is_kept)];
            }
        }
    })
}
