//! The function that a gate of a recurrent cell applies.

use tensorill_kernels::{Activation, Cpu, unary_in_place};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gate {
    /// One that has vector code.
    Common(Activation),
    /// `alpha * x + beta`.
    Affine(f32, f32),
    /// `alpha * tanh(beta * x)`.
    ScaledTanh(f32, f32),
    ThresholdedRelu(f32),
    Elu(f32),
    Softsign,
    Softplus,
}

impl Gate {
    pub const SIGMOID: Self = Self::Common(Activation::Sigmoid);
    pub const TANH: Self = Self::Common(Activation::Tanh);

    /// The values are first limited to `±clip`, if there is one.
    pub(super) fn apply(self, cpu: &Cpu, clip: Option<f32>, values: &mut [f32]) {
        limit(values, clip);
        if let Self::Common(activation) = self {
            return unary_in_place(cpu, activation.into(), values);
        }
        for x in values {
            *x = match self {
                Self::Affine(alpha, beta) => alpha * *x + beta,
                Self::ScaledTanh(alpha, beta) => alpha * (beta * *x).tanh(),
                Self::ThresholdedRelu(alpha) if *x <= alpha => 0.0,
                Self::Elu(alpha) if *x < 0.0 => alpha * x.exp_m1(),
                Self::Softsign => *x / (1.0 + x.abs()),
                Self::Softplus => x.max(0.0) + (-x.abs()).exp().ln_1p(),
                Self::ThresholdedRelu(_) | Self::Elu(_) | Self::Common(_) => *x,
            };
        }
    }
}

/// Limits the values to `±bound`, which must be positive.
pub(super) fn limit(values: &mut [f32], bound: Option<f32>) {
    if let Some(bound) = bound {
        values.iter_mut().for_each(|x| *x = x.clamp(-bound, bound));
    }
}

/// `sums += a * b`, element by element.
pub(super) fn add_products(sums: &mut [f32], a: &[f32], b: &[f32]) {
    sums.iter_mut().zip(a.iter().zip(b)).for_each(|(sum, (a, b))| *sum += a * b);
}
