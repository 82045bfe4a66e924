//! The activations that a product or a convolution can apply to its own output.

/// A function applied to each output. NaN stays NaN in all of them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Activation {
    /// `x`.
    #[default]
    None,
    /// `min(max(x, min), max)`.
    Clamp {
        /// The lower bound.
        min: f32,
        /// The upper bound, which wins if the two cross.
        max: f32,
    },
    /// `alpha * x` below zero, and `x` elsewhere.
    LeakyRelu {
        /// The slope below zero.
        alpha: f32,
    },
    /// `1 / (1 + e^-x)`, within 2e-7, and within a relative 1e-5 down to 1e-37.
    Sigmoid,
    /// The hyperbolic tangent, within a relative 4e-7.
    Tanh,
    /// `x * sigmoid(x)`, also called swish.
    Silu,
    /// `clamp(alpha * x + beta, 0, 1)`.
    HardSigmoid {
        /// The slope.
        alpha: f32,
        /// The value at zero.
        beta: f32,
    },
    /// `x * clamp(x / 6 + 1 / 2, 0, 1)`.
    HardSwish,
    /// `x * (1 + erf(x / sqrt 2)) / 2`, within `3e-7 * max(1, x)`.
    Gelu,
    /// `x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 x^3))) / 2`.
    GeluTanh,
}

impl Activation {
    /// `max(x, 0)`.
    pub const RELU: Self = Self::Clamp { min: 0.0, max: f32::INFINITY };
    /// `min(max(x, 0), 6)`.
    pub const RELU6: Self = Self::Clamp { min: 0.0, max: 6.0 };

    /// Whether it takes a pass over stored results, because it does not run in registers.
    #[inline(always)]
    pub(crate) fn needs_pass(self) -> bool {
        !matches!(self, Self::None | Self::Clamp { .. })
    }
}
