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
                Activation::Sigmoid => each!(x => math::sigmoid(x)),
                Activation::Tanh => in_fours!(x => math::tanh(x)),
                Activation::Silu => each!(x => math::times_sigmoid(x, x)),
                Activation::HardSigmoid { alpha, beta } => each!(x => hard_sigmoid(x, alpha, beta)),
                Activation::HardSwish => each!(x => x * hard_sigmoid(x, 1.0 / 6.0, 0.5)),
                Activation::Gelu => in_fours!(x => math::gelu(x)),
                Activation::GeluTanh => in_fours!(x => math::gelu_tanh(x)),
            },
        }
    }

    /// Four vectors at a time: from two rows if they are as short as a narrow panel's.
    #[inline(always)]
    unsafe fn in_fours<V: Vector>(self, function: impl Fn(Several<V>) -> Several<V>) {
        let (rows, stride, half) = match self.len == 2 * V::LANES {
            true => (self.rows.div_ceil(2), 2 * self.stride, self.stride),
            false => (self.rows, self.stride, 2 * V::LANES),
        };
        let places = [0, V::LANES, half, half + V::LANES];
        for row in 0..rows {
            let is_pair = self.len == 2 * V::LANES && 2 * row + 1 < self.rows;
            let len = if is_pair { 2 * self.len } else { self.len };
            for column in (0..len).step_by(4 * V::LANES) {
                let first = row * stride + column;
                let (source, target) =
                    (self.source.wrapping_add(first), self.target.wrapping_add(first));
                let count = |at: usize| (len - column).saturating_sub(at * V::LANES).min(V::LANES);
                let (are_whole, mut vectors) = (column + 4 * V::LANES <= len, [V::zero(); 4]);
                // SAFETY: every access lies in the first `self.len` elements of a row.
                unsafe {
                    for at in 0..4 {
                        if are_whole {
                            vectors[at] = V::load(source.add(places[at]));
                        } else if count(at) > 0 {
                            vectors[at] = V::load_first(source.add(places[at]), count(at));
                        }
                    }
                    let Several(results) = function(Several(vectors));
                    for at in 0..4 {
                        if are_whole {
                            results[at].store(target.add(places[at]));
                        } else if count(at) > 0 {
                            results[at].store_first(target.add(places[at]), count(at));
                        }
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
