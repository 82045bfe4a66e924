//! Points that are interpolated from a plane, worked out once and then read from every channel.

use ndtensor::Element;
use num_traits::Float;
use ops::nn::resize::Filter;
use runtime::{Context, OpResult};
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interpolation {
    Nearest,
    Linear,
    Cubic,
}

/// What lies beyond the edges of a plane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Beyond {
    Zeros,
    /// The nearest pixel on the edge.
    Edge,
    /// The mirror image in the outer edge of the last pixel.
    MirrorInEdge,
    /// The mirror image in the last pixel's centre.
    MirrorInCentre,
}

impl Beyond {
    fn index(self, index: f64, size: usize) -> Option<usize> {
        let last = size.checked_sub(1)? as f64;
        let mirrored = |period: f64, turn: f64| {
            let place = index.rem_euclid(period.max(1.0));
            if place > last { turn - place } else { place }
        };
        Some(match self {
            _ if (0.0..=last).contains(&index) => index,
            Self::Zeros => return None,
            Self::Edge => index.clamp(0.0, last),
            Self::MirrorInEdge => mirrored(2.0 * last + 2.0, 2.0 * last + 1.0),
            Self::MirrorInCentre => mirrored(2.0 * last, 2.0 * last),
        } as usize)
    }
}

/// A sparse matrix with a row for each sample, and a column for each place in a plane.
pub(super) struct Samples<T> {
    terms: Vec<(usize, T)>,
    /// Where each sample's terms end.
    ends: Vec<usize>,
}

impl<T: Element + Float> Samples<T> {
    /// With room for `count` samples of `terms_each` terms.
    pub(super) fn new(cx: &mut Context, count: usize, terms_each: usize) -> OpResult<Self> {
        let held = cx.step_bytes;
        cx.reserve(ndtensor::DType::C128, &[count, terms_each.saturating_add(1)])?;
        cx.step_bytes = held;
        let (mut terms, mut ends) = (Vec::new(), Vec::new());
        terms.try_reserve_exact(count * terms_each)?;
        ends.try_reserve_exact(count)?;
        Ok(Self { terms, ends })
    }

    /// Adds `weight` times the value at a point to the current sample. `point` has a position and
    /// the plane's size for each axis.
    pub(super) fn add(
        &mut self,
        point: impl Iterator<Item = (f64, usize)>,
        how: (Interpolation, Beyond),
        weight: f64,
    ) {
        let mut corners: SmallVec<[(usize, f64); 16]> = smallvec::smallvec![(0, weight)];
        for (position, size) in point {
            let (first, count, filter) = match how.0 {
                Interpolation::Nearest => (position.round_ties_even(), 1, None),
                Interpolation::Linear => (position.floor(), 2, Some(Filter::Triangle)),
                Interpolation::Cubic => (position.floor() - 1.0, 4, Some(Filter::Cubic(-0.75))),
            };
            let outer = std::mem::take(&mut corners);
            for index in (0..count).map(|tap| first + f64::from(tap)) {
                let Some(place) = how.1.index(index, size) else { continue };
                let share = filter.map_or(1.0, |filter| filter.weight(index - position));
                corners
                    .extend(outer.iter().map(|&(at, weight)| (at * size + place, weight * share)));
            }
        }
        let narrow = |weight| T::from(weight).unwrap_or_else(T::nan);
        self.terms.extend(corners.into_iter().map(|(at, weight)| (at, narrow(weight))));
    }

    pub(super) fn end_sample(&mut self) {
        self.ends.push(self.terms.len());
    }

    /// For each plane in `planes`, writes what `combine` makes of each sample's terms.
    pub(super) fn read(
        &self,
        cx: &Context,
        planes: &[T],
        combine: impl Fn(T, T) -> T + Sync,
        output: &mut [T],
    ) {
        let count = self.ends.len();
        let plane_len = planes.len().checked_div(output.len() / count.max(1)).unwrap_or(0);
        cx.cpu.for_each_rows(output, count, self.terms.len(), |channels, part| {
            for (channel, values) in channels.zip(part.chunks_exact_mut(count)) {
                let plane = &planes[channel * plane_len..][..plane_len];
                let mut start = 0;
                for (value, &end) in values.iter_mut().zip(&self.ends) {
                    let terms =
                        self.terms[start..end].iter().map(|&(at, weight)| weight * plane[at]);
                    (*value, start) = (terms.reduce(&combine).unwrap_or_else(T::zero), end);
                }
            }
        });
    }
}

impl Interpolation {
    /// The most terms that one point has.
    pub(super) fn terms(self, axes: usize) -> usize {
        let each: usize = match self {
            Self::Nearest => 1,
            Self::Linear => 2,
            Self::Cubic => 4,
        };
        each.saturating_pow(axes.try_into().unwrap_or(u32::MAX))
    }
}

/// The coordinates of a row-major index.
pub(super) fn coordinates(mut index: usize, sizes: &[usize]) -> SmallVec<[usize; 4]> {
    let mut coordinates = SmallVec::from_elem(0, sizes.len());
    for (coordinate, &size) in coordinates.iter_mut().zip(sizes).rev() {
        (*coordinate, index) = (index % size, index / size);
    }
    coordinates
}
