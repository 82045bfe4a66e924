//! Functions of one argument over slices.

#![allow(unsafe_code)]

use crate::memory::SharedMut;
use crate::simd::{Integers, MAX_LANES, Several, Vector, dispatch};
use crate::{Activation, Cpu, math};

/// A function applied to each element. Infinities and NaN give what IEEE 754 recommends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unary {
    /// Any activation.
    Activation(Activation),
    /// `e^x`, within a relative 2e-7.
    Exp,
    /// The natural logarithm, within a relative 2e-7.
    Log,
    /// The error function, within a relative 3e-7.
    Erf,
    /// `1 - erf(x)`, within a relative 7e-7.
    Erfc,
    /// The sine, within a relative 3e-7 and 1e-12 besides.
    Sin,
    /// The cosine, within a relative 3e-7 and 1e-12 besides.
    Cos,
    /// The square root, correctly rounded.
    Sqrt,
}

impl From<Activation> for Unary {
    #[inline]
    fn from(activation: Activation) -> Self {
        Self::Activation(activation)
    }
}

/// Sets `output[i] = function(input[i])`.
pub fn unary(cpu: &Cpu, function: Unary, input: &[f32], output: &mut [f32]) {
    assert_eq!(input.len(), output.len(), "the input and the output differ in length");
    map_in_parallel(cpu, function, Some(input), output);
}

/// Sets `data[i] = function(data[i])`.
pub fn unary_in_place(cpu: &Cpu, function: Unary, data: &mut [f32]) {
    map_in_parallel(cpu, function, None, data);
}

fn map_in_parallel(cpu: &Cpu, function: Unary, input: Option<&[f32]>, output: &mut [f32]) {
    let cost = match function {
        Unary::Activation(activation) if !activation.needs_pass() => 1,
        _ => 4,
    };
    let len = output.len();
    let output = SharedMut::new(output);
    cpu.for_each_range(len.div_ceil(MAX_LANES), cost * MAX_LANES, |vectors| {
        let (start, end) = (vectors.start * MAX_LANES, len.min(vectors.end * MAX_LANES));
        let target = output.at(start);
        let source = input.map_or(target.cast_const(), |input| input[start..].as_ptr());
        // SAFETY: the ranges are disjoint and lie inside both slices.
        unsafe { Rows { source, target, rows: 1, len: end - start, stride: 0 }.map(cpu, function) }
    });
}

/// Equally spaced rows to read, and as many to write, which may be the same.
#[derive(Clone, Copy)]
pub(crate) struct Rows {
    source: *const f32,
    target: *mut f32,
    rows: usize,
    len: usize,
    stride: usize,
}

impl Rows {
    #[inline(always)]
    pub fn in_place(data: *mut f32, rows: usize, len: usize, stride: usize) -> Self {
        let (rows, len) = if len == stride { (1, rows * len) } else { (rows, len) };
        Self { source: data, target: data, rows, len, stride }
    }

    /// # Safety
    /// The source rows must be readable, and the target rows writable.
    pub unsafe fn map(&self, cpu: &Cpu, function: Unary) {
        // SAFETY: passed on to the caller.
        dispatch!(cpu, V => unsafe { self.map_with::<V>(function) })
    }

    #[inline(always)]
    unsafe fn map_with<V: Integers>(self, function: Unary) {
        macro_rules! each {
            ($x:ident => $value:expr) => {
                // SAFETY: passed on to the caller.
                unsafe {
                    self.each(
                        #[inline(always)]
                        |$x: V| $value,
                    )
                }
            };
        }
        macro_rules! in_fours {
            ($x:ident => $value:expr) => {
                // SAFETY: passed on to the caller.
                unsafe {
                    self.in_fours(
                        #[inline(always)]
                        |$x: Several<V>| $value,
                    )
                }
            };
        }
        match function {
            Unary::Exp => in_fours!(x => math::exp(x)),
            Unary::Log => in_fours!(x => math::log(x)),
            Unary::Erf => in_fours!(x => math::erf(x)),
            Unary::Erfc => in_fours!(x => math::erfc(x)),
            Unary::Sin => each!(x => math::sine::<V, 0>(x)),
            Unary::Cos => each!(x => math::sine::<V, 1>(x)),
            Unary::Sqrt => each!(x => x.sqrt()),
            Unary::Activation(activation) => match activation {
                Activation::None => each!(x => x),
                Activation::Clamp { min, max } => each!(x => math::clamp(x, min, max)),
                Activation::LeakyRelu { alpha } => {
                    each!(x => x.if_less(V::zero(), x * V::splat(alpha), x));
                }
                Activation::Sigmoid => in_fours!(x => math::sigmoid(x)),
                Activation::Tanh => in_fours!(x => math::tanh(x)),
                Activation::Silu => in_fours!(x => math::times_sigmoid(x, x)),
                Activation::HardSigmoid { alpha, beta } => each!(x => hard_sigmoid(x, alpha, beta)),
                Activation::HardSwish => each!(x => x * hard_sigmoid(x, 1.0 / 6.0, 0.5)),
                Activation::Gelu => in_fours!(x => math::gelu(x)),
                Activation::GeluTanh => in_fours!(x => math::gelu_tanh(x)),
            },
        }
    }

    /// Four vectors at a time, from several rows if need be.
    #[inline(always)]
    unsafe fn in_fours<V: Vector>(self, function: impl Fn(Several<V>) -> Several<V>) {
        let (mut row, mut column) = (if self.len == 0 { self.rows } else { 0 }, 0);
        while row < self.rows {
            let first = row * self.stride + column;
            let (mut places, mut counts) =
                ([0, 1, 2, 3].map(|at| first + at * V::LANES), [V::LANES; 4]);
            let are_whole = if column + 4 * V::LANES <= self.len {
                column += 4 * V::LANES;
                true
            } else {
                for at in 0..4 {
                    if column >= self.len {
                        (row, column) = (row + 1, 0);
                    }
                    let count = if row < self.rows { V::LANES.min(self.len - column) } else { 0 };
                    (places[at], counts[at]) = (row * self.stride + column, count);
                    column += V::LANES;
                }
                counts[0] & counts[1] & counts[2] & counts[3] == V::LANES
            };
            if column >= self.len {
                (row, column) = (row + 1, 0);
            }
            let mut vectors = [V::zero(); 4];
            // SAFETY: every access lies in the first `len` elements of a row.
            unsafe {
                for at in 0..4 {
                    if are_whole {
                        vectors[at] = V::load(self.source.add(places[at]));
                    } else if counts[at] > 0 {
                        vectors[at] = V::load_first(self.source.add(places[at]), counts[at]);
                    }
                }
                let Several(results) = function(Several(vectors));
                for at in 0..4 {
                    if are_whole {
                        results[at].store(self.target.add(places[at]));
                    } else if counts[at] > 0 {
                        results[at].store_first(self.target.add(places[at]), counts[at]);
                    }
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn each<V: Vector>(self, function: impl Fn(V) -> V) {
        let (whole, rest) = (self.len - self.len % V::LANES, self.len % V::LANES);
        for row in 0..self.rows {
            // SAFETY: every access lies in the first `len` elements of a row.
            unsafe {
                let source = self.source.add(row * self.stride);
                let target = self.target.add(row * self.stride);
                for vector in 0..self.len / V::LANES {
                    let at = vector * V::LANES;
                    function(V::load(source.add(at))).store(target.add(at));
                }
                if rest > 0 {
                    let last = function(V::load_first(source.add(whole), rest));
                    last.store_first(target.add(whole), rest);
                }
            }
        }
    }
}

#[inline(always)]
fn hard_sigmoid<V: Vector>(x: V, alpha: f32, beta: f32) -> V {
    math::clamp(x.mul_add(V::splat(alpha), V::splat(beta)), 0.0, 1.0)
}
