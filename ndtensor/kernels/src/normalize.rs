//! Softmax and the norms that rescale each row by its own statistics.

#![allow(unsafe_code)]

use crate::reduce::{MaxOfNumbers, Sum, reduce_row};
use crate::simd::{ROUNDER, Vector, dispatch};
use crate::{Cpu, math};

/// What is done to each row `x`.
#[derive(Clone, Copy, Debug)]
pub enum Normalization<'a> {
    /// `e^x / sum(e^x)`. Results below 1e-38 may become zero.
    Softmax,
    /// `x - ln(sum(e^x))`.
    LogSoftmax,
    /// `(x - mean(x)) / sqrt(variance(x) + epsilon) * scale + bias`.
    Layer(Norm<'a>),
    /// `x / sqrt(mean(x^2) + epsilon) * scale + bias`.
    Rms(Norm<'a>),
}

/// The parameters of a layer norm or an RMS norm.
#[derive(Clone, Copy, Debug)]
pub struct Norm<'a> {
    /// Added under the square root.
    pub epsilon: f32,
    /// One factor for each element of a row.
    pub scale: Option<&'a [f32]>,
    /// One addend for each element of a row.
    pub bias: Option<&'a [f32]>,
}

/// Normalises each row of `row_len` elements.
///
/// # Panics
/// If the slices differ in length or are not whole rows, or a parameter is not one row.
pub fn normalize(
    cpu: &Cpu,
    kind: Normalization,
    row_len: usize,
    input: &[f32],
    output: &mut [f32],
) {
    assert_eq!(input.len(), output.len(), "the input and the output differ in length");
    normalize_rows(cpu, &kind, row_len, Some(input), output);
}

/// Like [`normalize`], with one slice as the input and the output.
pub fn normalize_in_place(cpu: &Cpu, kind: Normalization, row_len: usize, data: &mut [f32]) {
    normalize_rows(cpu, &kind, row_len, None, data);
}

fn normalize_rows(
    cpu: &Cpu,
    kind: &Normalization,
    len: usize,
    input: Option<&[f32]>,
    output: &mut [f32],
) {
    if let Normalization::Layer(norm) | Normalization::Rms(norm) = kind {
        let mut parameters = [norm.scale, norm.bias].into_iter().flatten();
        assert!(parameters.all(|values| values.len() == len), "a parameter is not one row long");
    }
    cpu.for_each_rows(output, len, len.saturating_add(32).saturating_mul(3), |rows, output| {
        dispatch!(cpu, V => for (index, output) in rows.zip(output.chunks_exact_mut(len)) {
            let row = Row { input: input.map(|input| &input[index * len..][..len]), output };
            match kind {
                Normalization::Softmax => row.softmax::<V>(),
                Normalization::LogSoftmax => row.log_softmax::<V>(),
                Normalization::Layer(norm) | Normalization::Rms(norm) => {
                    row.norm::<V>(norm, matches!(kind, Normalization::Layer(_)));
                }
            }
        });
    });
}

/// An output row, and the equally long input unless that is the same row.
struct Row<'a> {
    input: Option<&'a [f32]>,
    output: &'a mut [f32],
}

impl Row<'_> {
    #[inline(always)]
    fn values(&self) -> &[f32] {
        self.input.unwrap_or(self.output)
    }

    /// Writes what an `#[inline(always)]` function makes of each vector, its place and its lanes.
    #[inline(always)]
    fn map<V: Vector>(&mut self, mut function: impl FnMut(V, usize, Option<usize>) -> V) {
        let (len, target) = (self.output.len(), self.output.as_mut_ptr());
        let source = self.input.map_or(target.cast_const(), <[f32]>::as_ptr);
        let (whole, rest) = (len - len % V::LANES, len % V::LANES);
        // SAFETY: both rows have `len` elements.
        unsafe {
            for vector in 0..len / V::LANES {
                let at = vector * V::LANES;
                function(V::load(source.add(at)), at, None).store(target.add(at));
            }
            if rest > 0 {
                let last = function(V::load_first(source.add(whole), rest), whole, Some(rest));
                last.store_first(target.add(whole), rest);
            }
        }
        self.input = None;
    }

    #[inline(always)]
    fn largest<V: Vector>(&self) -> V {
        V::splat(reduce_row::<V, MaxOfNumbers>(
            self.values(),
            #[inline(always)]
            |x| x,
        ))
    }

    #[inline(always)]
    fn softmax<V: Vector>(mut self) {
        let largest = self.largest::<V>();
        self.map(
            #[inline(always)]
            |x: V, _, _| math::exp_of_negative(x - largest),
        );
        let factor = V::splat(
            1.0 / reduce_row::<V, Sum>(
                self.values(),
                #[inline(always)]
                |x| x,
            ),
        );
        self.map(
            #[inline(always)]
            |x: V, _, _| x * factor,
        );
    }

    #[inline(always)]
    fn log_softmax<V: Vector>(mut self) {
        let largest = self.largest::<V>();
        let sum = reduce_row::<V, Sum>(
            self.values(),
            #[inline(always)]
            |x| math::exp_of_negative(x - largest),
        );
        // Next to the largest term, which is 1, the others lose their digits. They are then added
        // up without it: it alone rounds to a whole number other than zero.
        let log_sum = if sum < 1.01 {
            let rounder = V::splat(ROUNDER);
            let rest = reduce_row::<V, Sum>(
                self.values(),
                #[inline(always)]
                |x| {
                    let term = math::exp_of_negative(x - largest);
                    term - ((term + rounder) - rounder)
                },
            );
            V::splat(rest.ln_1p())
        } else {
            V::splat(sum.ln())
        };
        self.map(
            #[inline(always)]
            |x: V, _, _| x - largest - log_sum,
        );
    }

    #[inline(always)]
    fn norm<V: Vector>(mut self, norm: &Norm, centred: bool) {
        let (values, len) = (self.values(), self.output.len() as f32);
        let mean = if centred {
            reduce_row::<V, Sum>(
                values,
                #[inline(always)]
                |x| x,
            ) / len
        } else {
            0.0
        };
        let mean = V::splat(mean);
        let squares = reduce_row::<V, Sum>(
            values,
            #[inline(always)]
            |x| (x - mean) * (x - mean),
        );
        let factor = V::splat(1.0 / (squares / len + norm.epsilon).sqrt());
        let Norm { scale, bias, .. } = *norm;
        self.map(
            #[inline(always)]
            // SAFETY: the parameters are as long as the row.
            |x: V, at, lanes| unsafe {
                let mut y = (x - mean) * factor;
                if let Some(scale) = scale {
                    y = y * V::load_some(scale.as_ptr().add(at), lanes);
                }
                if let Some(bias) = bias {
                    y = y + V::load_some(bias.as_ptr().add(at), lanes);
                }
                y
            },
        );
    }
}
