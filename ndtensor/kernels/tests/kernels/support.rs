//! Seeded inputs, and the comparison that every test makes.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use tensorill_kernels::{Activation, Cpu, Epilogue, Level, Residual};

use crate::unary::naive_activation;

/// What outputs hold on entry, so that a kernel that skips or reads one is found out.
pub const STALE: f32 = -7777.0;

pub fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// A source of test data, which in some cases holds a few NaNs and infinities.
#[derive(Clone, Debug)]
pub struct Data {
    state: u64,
    /// The chance, in halves, that an array holds each of the three special values.
    wildness: usize,
}

pub fn data() -> impl Strategy<Value = Data> {
    (any::<u64>(), prop::bool::weighted(0.25))
        .prop_map(|(state, wild)| Data { state, wildness: wild.into() })
}

impl Data {
    pub fn tame(seed: u64) -> Self {
        Self { state: seed, wildness: 0 }
    }

    pub fn wild(seed: u64) -> Self {
        Self { state: seed, wildness: 2 }
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.state = self.state.wrapping_mul(6364136223846793005).wrapping_add(1);
        (self.state >> 33) as usize % bound
    }

    /// Values from -1 to 1.
    pub fn finite(&mut self, len: usize) -> Vec<f32> {
        (0..len).map(|_| self.below(1 << 20) as f32 / (1 << 19) as f32 - 1.0).collect()
    }

    pub fn floats(&mut self, len: usize) -> Vec<f32> {
        let mut values = self.finite(len);
        for special in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
            if len > 0 && self.below(2) < self.wildness {
                values[self.below(len)] = special;
            }
        }
        values
    }
}

pub fn is_close(actual: f32, expected: f64, tolerance: f64) -> bool {
    actual == expected as f32
        || (actual.is_nan() && expected.is_nan())
        || (expected.is_finite() && (f64::from(actual) - expected).abs() <= tolerance)
}

/// One thread and three threads, at each level.
pub fn cpus() -> &'static [[Cpu; 2]] {
    static CPUS: LazyLock<Vec<[Cpu; 2]>> = LazyLock::new(|| {
        Level::available().map(|level| [1, 3].map(|n| Cpu::new(n).with_level(level))).collect()
    });
    &CPUS
}

/// Checks a kernel at each level, and that more threads give the very same bits.
#[track_caller]
pub fn check(expected: &[f64], tolerance: f64, kernel: impl Fn(&Cpu) -> Vec<f32>) {
    for [one, several] in cpus() {
        let (actual, shared) = (kernel(one), kernel(several));
        assert_eq!(actual.len(), expected.len());
        for (i, (&actual, &expected)) in actual.iter().zip(expected).enumerate() {
            let close = is_close(actual, expected, tolerance * (1.0 + expected.abs()));
            assert!(close, "{one:?}: element {i} is {actual}, not {expected}");
            let same =
                actual.to_bits() == shared[i].to_bits() || (actual.is_nan() && shared[i].is_nan());
            assert!(same, "{several:?}: element {i} is {}, but {actual} on one thread", shared[i]);
        }
    }
}

pub const ACTIVATIONS: [Activation; 11] = [
    Activation::None,
    Activation::RELU,
    Activation::Clamp { min: -0.5, max: 0.25 },
    Activation::LeakyRelu { alpha: 0.1 },
    Activation::Sigmoid,
    Activation::Tanh,
    Activation::Silu,
    Activation::HardSigmoid { alpha: 0.2, beta: 0.5 },
    Activation::HardSwish,
    Activation::Gelu,
    Activation::GeluTanh,
];

/// A random epilogue that owns its operands.
pub struct TestEpilogue {
    bias: Option<Vec<f32>>,
    residual: Option<Vec<f32>>,
    in_place: bool,
    activation: Activation,
    len: usize,
}

impl TestEpilogue {
    pub fn new(data: &mut Data, rows: usize, columns: usize) -> Self {
        Self {
            bias: (data.below(2) == 0).then(|| data.finite(columns)),
            residual: (data.below(2) == 0).then(|| data.floats(rows * columns)),
            in_place: data.below(2) == 0,
            activation: *ACTIVATIONS.get(data.below(16)).unwrap_or(&Activation::None),
            len: rows * columns,
        }
    }

    pub fn get(&self) -> Epilogue<'_> {
        let residual = match &self.residual {
            None => Residual::None,
            Some(_) if self.in_place => Residual::Output,
            Some(residual) => Residual::Slice(residual),
        };
        Epilogue { bias: self.bias.as_deref(), residual, activation: self.activation }
    }

    /// What the output holds on entry.
    pub fn output(&self) -> Vec<f32> {
        self.residual.clone().filter(|_| self.in_place).unwrap_or_else(|| vec![STALE; self.len])
    }

    pub fn apply(&self, sums: &[f64]) -> Vec<f64> {
        let addend = |values: &Option<Vec<f32>>, i: usize| {
            values.as_ref().map_or(0.0, |values| f64::from(values[i % values.len()]))
        };
        let total = |i| sums[i] + addend(&self.bias, i) + addend(&self.residual, i);
        (0..sums.len()).map(|i| naive_activation(self.activation, total(i))).collect()
    }
}

/// The larger of two numbers; NaN if either is.
pub fn maximum(a: f64, b: f64) -> f64 {
    if a.is_nan() || a > b { a } else { b }
}

pub fn widen(values: &[f32]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}
