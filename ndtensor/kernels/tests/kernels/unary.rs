//! Element-wise functions against double precision.

use std::f64::consts::{FRAC_2_PI, SQRT_2};

use proptest::prelude::*;
use tensorill_kernels::{Activation, Unary, unary, unary_in_place};

use crate::support::{ACTIVATIONS, STALE, check, config, cpus, data, is_close};

pub fn naive_activation(activation: Activation, x: f64) -> f64 {
    let sigmoid = |x: f64| 1.0 / (1.0 + (-x).exp());
    match activation {
        Activation::None => x,
        Activation::Clamp { min, max } => x.clamp(min.into(), max.into()),
        Activation::LeakyRelu { alpha } if x < 0.0 => f64::from(alpha) * x,
        Activation::LeakyRelu { .. } => x,
        Activation::Sigmoid => sigmoid(x),
        Activation::Tanh => x.tanh(),
        Activation::Silu => x * sigmoid(x),
        Activation::HardSigmoid { alpha, beta } => {
            (f64::from(alpha) * x + f64::from(beta)).clamp(0.0, 1.0)
        }
        Activation::HardSwish => x * (x / 6.0 + 0.5).clamp(0.0, 1.0),
        Activation::Gelu => x * libm::erfc(-x / SQRT_2) / 2.0,
        Activation::GeluTanh => {
            x * (1.0 + (FRAC_2_PI.sqrt() * (x + 0.044715 * x.powi(3))).tanh()) / 2.0
        }
    }
}

fn naive(function: Unary, x: f32) -> f64 {
    let x = f64::from(x);
    match function {
        Unary::Activation(activation) => naive_activation(activation, x),
        Unary::Exp => x.exp(),
        Unary::Log => x.ln(),
        Unary::Erf => libm::erf(x),
        Unary::Erfc => libm::erfc(x),
        Unary::Sin => x.sin(),
        Unary::Cos => x.cos(),
        Unary::Sqrt => x.sqrt(),
    }
}

fn functions() -> Vec<Unary> {
    let others =
        [Unary::Exp, Unary::Log, Unary::Erf, Unary::Erfc, Unary::Sin, Unary::Cos, Unary::Sqrt];
    ACTIVATIONS.map(Unary::from).into_iter().chain(others).collect()
}

/// The error that the documentation allows around an exact result.
fn stated_bound(function: Unary, exact: f64) -> f64 {
    let relative = |bound: f64| bound * exact.abs() + 3e-45;
    match function {
        Unary::Exp | Unary::Log => relative(2e-7),
        Unary::Erf => relative(3e-7),
        Unary::Sin | Unary::Cos => relative(3e-7) + 1e-12,
        Unary::Erfc => relative(7e-7),
        Unary::Sqrt => 0.0,
        Unary::Activation(Activation::Tanh) => relative(4e-7),
        Unary::Activation(Activation::Sigmoid) => (1e-5 * exact.max(1e-32)).min(2e-7),
        Unary::Activation(_) => 3e-7 * exact.abs().max(1.0),
    }
}

#[test]
fn errors_stay_within_the_stated_bounds_over_the_whole_range() {
    let every_magnitude = (0..=u32::MAX).step_by(65_521).map(f32::from_bits);
    let near_zero = (-40_000..40_000).map(|i| i as f32 * 2.7e-4);
    let edges =
        [0.0, -0.0, 1.0, 88.7, 88.8, -103.9, 1e-45, f32::MAX, f32::INFINITY, -f32::INFINITY];
    let input: Vec<f32> = every_magnitude.chain(near_zero).chain(edges).collect();
    for function in functions() {
        let expected: Vec<f64> = input.iter().map(|&x| naive(function, x)).collect();
        for [cpu, _] in cpus() {
            let mut output = input.clone();
            unary_in_place(cpu, function, &mut output);
            for ((x, actual), &exact) in input.iter().zip(output).zip(&expected) {
                let close = is_close(actual, exact, stated_bound(function, exact));
                assert!(close, "{cpu:?}: {function:?} of {x:e} is {actual:e}, not {exact:e}");
            }
        }
    }
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn slices_of_any_length(
        function in prop::sample::select(functions()),
        len in prop_oneof![9 => 0..70usize, 1 => 33_000..33_100usize],
        mut data in data(),
    ) {
        let input = data.floats(len);
        let expected: Vec<f64> = input.iter().map(|&x| naive(function, x)).collect();
        check(&expected, 1e-6, |cpu| {
            let mut output = vec![STALE; len];
            unary(cpu, function, &input, &mut output);
            output
        });
    }
}
