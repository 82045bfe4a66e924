//! Learning rates that change with the step, by the formulas of Keras's schedules.

use std::f64::consts::PI;

use ndtensor::DType;

use super::Output;

/// A learning rate for each step.
///
/// ```
/// use session::build::{GraphBuilder, Schedule, Trainer};
///
/// let g = GraphBuilder::new();
/// let schedule = Schedule::cosine(0.5, 1000, 0.0).warm_up(100);
/// let trainer = Trainer::adam(schedule.at(g.global_step()));
///
/// let halfway_up = schedule.at(g.constant(50));
/// assert_eq!(halfway_up.eval(&g.session()?)?, 0.25f32.into());
/// # Ok::<(), session::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Schedule {
    curve: Curve,
    warm_up: u64,
}

#[derive(Clone, Debug, PartialEq)]
enum Curve {
    Exponential { initial: f64, steps: u64, factor: f64, is_stepped: bool },
    Cosine { initial: f64, steps: u64, last: f64 },
    Piecewise { initial: f64, changes: Vec<(u64, f64)> },
}

impl Schedule {
    /// The same rate throughout, which is of use after a [warm-up](Self::warm_up).
    pub fn constant(rate: f64) -> Self {
        Self::piecewise(rate, &[])
    }

    /// A rate that shrinks smoothly, by `factor` in every `steps` steps.
    pub fn exponential(initial: f64, steps: u64, factor: f64) -> Self {
        Self { curve: Curve::Exponential { initial, steps, factor, is_stepped: false }, warm_up: 0 }
    }

    /// A rate that is multiplied by `factor` after every `steps` steps.
    pub fn staircase(initial: f64, steps: u64, factor: f64) -> Self {
        Self { curve: Curve::Exponential { initial, steps, factor, is_stepped: true }, warm_up: 0 }
    }

    /// A rate that follows half a cosine wave down to `last` in `steps` steps, and stays there.
    pub fn cosine(initial: f64, steps: u64, last: f64) -> Self {
        Self { curve: Curve::Cosine { initial, steps, last }, warm_up: 0 }
    }

    /// A rate that jumps. Each of `changes` is a step, in rising order, and the rate after that step.
    pub fn piecewise(initial: f64, changes: &[(u64, f64)]) -> Self {
        Self { curve: Curve::Piecewise { initial, changes: changes.to_vec() }, warm_up: 0 }
    }

    /// First climbs from 0 in a straight line for this many steps, by which the rest is delayed.
    pub fn warm_up(self, steps: u64) -> Self {
        Self { warm_up: steps, ..self }
    }

    /// The `float32` rate at a step, counted from 0.
    #[track_caller]
    pub fn at<'g>(&self, step: impl Into<Output<'g>>) -> Output<'g> {
        let (step, warm_up) = (step.into().cast(DType::F64), self.warm_up as f64);
        let rate = match self.warm_up {
            0 => self.curve.at(step),
            _ => self.curve.at((step - warm_up).maximum(0)) * (step / warm_up).minimum(1),
        };
        rate.cast(DType::F32)
    }
}

impl Curve {
    fn at<'g>(&self, step: Output<'g>) -> Output<'g> {
        let g = step.builder;
        match *self {
            Curve::Exponential { steps: 0, .. } | Curve::Cosine { steps: 0, .. } => {
                g.fail("a schedule cannot decay in 0 steps".into())
            }
            Curve::Exponential { initial, steps, factor, is_stepped } => {
                let periods = step / steps as f64;
                g.constant(factor).pow(if is_stepped { periods.floor() } else { periods }) * initial
            }
            Curve::Cosine { initial, steps, last } => {
                let wave = ((step / steps as f64).minimum(1) * PI).cos();
                (wave + 1) * ((initial - last) / 2.0) + last
            }
            Curve::Piecewise { ref changes, .. } if !changes.is_sorted_by(|a, b| a.0 < b.0) => {
                g.fail("the steps of a piecewise schedule must rise".into())
            }
            Curve::Piecewise { initial, ref changes } => {
                let change = |rate, &(after, next): &(u64, f64)| {
                    step.greater(after as f64).select(next, rate)
                };
                changes.iter().fold(step.zeros_like() + initial, change)
            }
        }
    }
}
