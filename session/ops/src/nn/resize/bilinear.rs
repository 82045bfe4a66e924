//! Linear resizing of two neighbouring axes in one pass, which is what images need in any layout.

use ndtensor::{DType, Tensor};
use runtime::{Context, Dims, OpResult};

use super::position::Stretch;

pub(super) struct Plane<'a> {
    axes: &'a [Stretch],
    rows: Stretch,
    columns: Stretch,
    /// The elements of one pixel.
    channels: usize,
}

/// The two inputs around a position, and how far it is from the first to the second.
#[derive(Clone, Copy)]
pub struct Between {
    pub low: usize,
    pub high: usize,
    pub fraction: f32,
}

impl Between {
    pub fn new(position: f32, size: usize) -> Self {
        let inside = |index: f32| (index as usize).min(size - 1);
        let (low, high) = (inside(position.floor()), inside(position.ceil()));
        Self { low, high, fraction: position - position.floor() }
    }

    /// In this form equal neighbours give exactly their value.
    #[inline]
    pub fn blend(&self, low: f32, high: f32) -> f32 {
        low + (high - low) * self.fraction
    }
}

impl<'a> Plane<'a> {
    /// `None` unless all that changes is such a pair of axes.
    pub(super) fn of(axes: &'a [Stretch]) -> Option<Self> {
        let last = axes.iter().rposition(Stretch::changes)?;
        let (outer, &[rows, columns]) = axes[..=last].split_last_chunk()?;
        let channels = axes[last + 1..].iter().map(|axis| axis.input).product();
        let fits = !outer.iter().any(Stretch::changes) && !rows.may_miss() && !columns.may_miss();
        fits.then_some(Self { axes, rows, columns, channels })
    }

    pub(super) fn resize(&self, cx: &mut Context, x: &Tensor) -> OpResult<Tensor> {
        let shape: Dims = self.axes.iter().map(|axis| axis.output).collect();
        let mut result = cx.alloc(DType::F32, &shape)?;
        let neighbours = |axis: &Stretch| -> Vec<Between> {
            let positions = (0..axis.output).filter_map(|index| axis.position(index));
            positions.map(|position| Between::new(position, axis.input)).collect()
        };
        let (rows, columns) = (neighbours(&self.rows), neighbours(&self.columns));
        let input = x.as_slice::<f32>()?;
        let source_len = self.columns.input * self.channels;
        let row_len = columns.len() * self.channels;
        cx.reserve(DType::F32, &[2 * cx.cpu.threads(), row_len])?;

        cx.cpu.for_each_rows(result.as_mut_slice::<f32>()?, row_len, 2 * row_len, |range, part| {
            // Two input rows at the new width, by their numbers. Most outputs find theirs here.
            let [mut top, mut bottom] = [(); 2].map(|()| (usize::MAX, vec![0.0; row_len]));
            for (row, target) in range.zip(part.chunks_exact_mut(row_len)) {
                let (first, between) = (row / rows.len() * self.rows.input, rows[row % rows.len()]);
                if bottom.0 == first + between.low {
                    std::mem::swap(&mut top, &mut bottom);
                }
                for (held, wanted) in [(&mut top, between.low), (&mut bottom, between.high)] {
                    if std::mem::replace(&mut held.0, first + wanted) != held.0 {
                        let source = &input[held.0 * source_len..][..source_len];
                        resize_row(source, &columns, self.channels, &mut held.1);
                    }
                }
                for ((place, &low), &high) in target.iter_mut().zip(&top.1).zip(&bottom.1) {
                    *place = between.blend(low, high);
                }
            }
        });
        Ok(result)
    }
}

fn resize_row(source: &[f32], columns: &[Between], channels: usize, target: &mut [f32]) {
    #[inline(always)]
    fn pixels(source: &[f32], columns: &[Between], channels: usize, target: &mut [f32]) {
        for (pixel, between) in target.chunks_exact_mut(channels).zip(columns) {
            let low = &source[between.low * channels..][..channels];
            let high = &source[between.high * channels..][..channels];
            for ((place, &low), &high) in pixel.iter_mut().zip(low).zip(high) {
                *place = between.blend(low, high);
            }
        }
    }
    // With a constant count, the compiler unrolls the loop over a pixel.
    match channels {
        1 => pixels(source, columns, 1, target),
        3 => pixels(source, columns, 3, target),
        _ => pixels(source, columns, channels, target),
    }
}
