//! The weight that interpolation gives to an input at some distance.

use std::f64::consts::PI;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Filter {
    Box,
    /// Linear interpolation.
    Triangle,
    /// Keys' cubic, with this slope at distance 1.
    Cubic(f32),
    /// The same, at distances that are rounded to 1/1024, as TensorFlow's table has them.
    TabledCubic(f32),
    Mitchell,
    Gaussian,
    /// With this many lobes.
    Lanczos(u8),
}

impl Filter {
    /// The distance past which the weight is zero.
    pub fn radius(self) -> f64 {
        match self {
            Self::Box | Self::Triangle => 1.0,
            Self::Gaussian => 1.5,
            Self::Cubic(_) | Self::TabledCubic(_) | Self::Mitchell => 2.0,
            Self::Lanczos(lobes) => lobes.into(),
        }
    }

    pub fn weight(self, distance: f64) -> f64 {
        let (x, radius) = (distance.abs(), self.radius());
        match self {
            _ if x >= radius => 0.0,
            Self::Box if x == 0.5 => 0.5,
            Self::Box => f64::from(x < 0.5),
            Self::Triangle => 1.0 - x,
            Self::TabledCubic(slope) => {
                Self::Cubic(slope).weight((x * 1024.0).round_ties_even() / 1024.0)
            }
            Self::Cubic(slope) if x <= 1.0 => {
                (x - 1.0) * ((f64::from(slope) + 2.0) * x * x - x - 1.0)
            }
            Self::Cubic(slope) => f64::from(slope) * (x - 1.0) * (x - 2.0).powi(2),
            Self::Mitchell if x < 1.0 => (21.0 * x.powi(3) - 36.0 * x * x + 16.0) / 18.0,
            Self::Mitchell => (2.0 - x).powi(2) * (8.0 - 7.0 * x) / 18.0,
            Self::Gaussian => (-2.0 * x * x).exp(),
            Self::Lanczos(_) if x <= 1e-3 => 1.0,
            Self::Lanczos(_) => {
                radius * (PI * x).sin() * (PI * x / radius).sin() / (PI * x).powi(2)
            }
        }
    }
}
