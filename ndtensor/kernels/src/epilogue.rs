//! What happens to a product or a convolution on its way to memory.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ptr;

use crate::simd::{LINE, prefetch};
use crate::unary::Rows;
use crate::{Activation, Cpu, MatrixMut};

/// Turns a sum of products into `activation(sum + bias + residual)`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Epilogue<'a> {
    /// One value for each column, or output channel.
    pub bias: Option<&'a [f32]>,
    /// One value for each output.
    pub residual: Residual<'a>,
    /// Applied last.
    pub activation: Activation,
}

/// An addend with the shape of the output.
#[derive(Clone, Copy, Debug, Default)]
pub enum Residual<'a> {
    /// Nothing is added.
    #[default]
    None,
    /// Contiguous and row-major, even where the output's rows are spaced out.
    Slice(&'a [f32]),
    /// What the output holds on entry. This saves memory traffic when the addend is dead afterwards.
    Output,
}

impl Epilogue<'_> {
    /// Leaves the sum as it is.
    pub const NONE: Self =
        Self { bias: None, residual: Residual::None, activation: Activation::None };
}

/// An output and its epilogue as raw pointers, seen from some row and column on.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub output: *mut f32,
    pub stride: usize,
    /// Null if there is none.
    pub bias: *const f32,
    /// Null if there is none.
    pub residual: *const f32,
    pub residual_stride: usize,
    /// Whether what the output holds is added too.
    pub accumulate: bool,
    pub activation: Activation,
    pub borrow: PhantomData<&'a mut [f32]>,
}

// SAFETY: writing through it is unsafe, and tasks promise to keep to their own outputs.
unsafe impl Sync for Target<'_> {}

impl<'a> Target<'a> {
    /// Checks the epilogue's lengths.
    #[inline]
    pub fn new(output: MatrixMut<'a>, epilogue: &Epilogue<'a>) -> Self {
        let bias = epilogue.bias.map_or(ptr::null(), |bias| {
            assert_eq!(bias.len(), output.columns, "the bias needs one value for each column");
            bias.as_ptr()
        });
        let residual = if let Residual::Slice(residual) = epilogue.residual {
            let len = output.rows * output.columns;
            assert_eq!(residual.len(), len, "the residual needs one value for each output");
            residual.as_ptr()
        } else {
            ptr::null()
        };
        Self {
            bias,
            residual,
            residual_stride: output.columns,
            accumulate: matches!(epilogue.residual, Residual::Output),
            activation: epilogue.activation,
            ..Self::plain(output.data.as_mut_ptr(), output.row_stride)
        }
    }

    /// Like [`Self::new`] for a channels-last array, which must have channels.
    pub fn of_pixels(output: &'a mut [f32], channels: usize, epilogue: &Epilogue<'a>) -> Self {
        let pixels = output.len() / channels;
        Self::new(MatrixMut::new(output, pixels, channels), epilogue)
    }

    /// Leaves out all rows but the first of every `step`.
    pub fn every_nth_row(self, step: usize) -> Self {
        Self { stride: self.stride * step, residual_stride: self.residual_stride * step, ..self }
    }

    /// An output with no epilogue.
    #[inline(always)]
    pub fn plain(output: *mut f32, stride: usize) -> Self {
        Self {
            output,
            stride,
            bias: ptr::null(),
            residual: ptr::null(),
            residual_stride: 0,
            accumulate: false,
            activation: Activation::None,
            borrow: PhantomData,
        }
    }

    /// The part that starts at a row and a column.
    #[inline(always)]
    pub fn at(&self, row: usize, column: usize) -> Self {
        let advance = |p: *const f32, by| if p.is_null() { p } else { p.wrapping_add(by) };
        Self {
            output: self.output.wrapping_add(row * self.stride + column),
            bias: advance(self.bias, column),
            residual: advance(self.residual, row * self.residual_stride + column),
            ..*self
        }
    }

    /// The target for one of several passes that each add some of the products.
    #[inline(always)]
    pub fn for_pass(&self, first: bool, last: bool) -> Self {
        let target = if last { *self } else { Self::plain(self.output, self.stride) };
        Self { accumulate: self.accumulate || !first, ..target }
    }

    /// Fetches what finishing some outputs will touch.
    #[inline(always)]
    pub fn prefetch(&self, rows: usize, columns: usize) {
        for (start, stride) in
            [(self.output.cast_const(), self.stride), (self.residual, self.residual_stride)]
        {
            if !start.is_null() {
                for row in 0..rows {
                    for line in 0..columns.div_ceil(LINE) {
                        prefetch(start.wrapping_add(row * stride + line * LINE));
                    }
                }
            }
        }
    }

    /// Applies the activation to stored results.
    ///
    /// # Safety
    /// That many rows and columns must be the caller's to write.
    #[inline(always)]
    pub unsafe fn activate(&self, cpu: &Cpu, rows: usize, columns: usize) {
        if self.activation != Activation::None {
            let block = Rows::in_place(self.output, rows, columns, self.stride);
            // SAFETY: passed on to the caller.
            unsafe { block.map(cpu, self.activation.into()) }
        }
    }
}
