//! Rectangular parts of a tensor: what a restore asks for, and what a partitioned variable saved.

use std::ops::Range;

use ndtensor::{ByteString, DType, Tensor};

use crate::error::Fault;

/// A range of indices for each axis.
#[derive(PartialEq)]
pub(super) struct Region(Vec<Range<usize>>);

impl Region {
    pub(super) fn whole(shape: &[usize]) -> Self {
        Region(shape.iter().map(|&size| 0..size).collect())
    }

    /// `extents` holds a start and a length for each axis; a length of -1 means the whole axis.
    pub(super) fn new(extents: &[(i64, i64)], shape: &[usize]) -> Result<Self, Fault> {
        let range = |(&(start, length), &size): (&(i64, i64), &usize)| {
            let start = usize::try_from(start).ok()?;
            let end =
                start.checked_add(if length == -1 { size } else { length.try_into().ok()? })?;
            (end <= size).then_some(start..end)
        };
        match extents.iter().zip(shape).map(range).collect() {
            Some(ranges) if extents.len() == shape.len() => Ok(Region(ranges)),
            _ => Err(format!("the slice {extents:?} does not fit its shape, {shape:?}").into()),
        }
    }

    /// Reads a text such as `10 4 5,5:-`, whose leading numbers must be `shape`.
    pub(super) fn parse(text: &str, shape: &[usize]) -> Result<Self, Fault> {
        let Some((sizes, extents)) = text.rsplit_once(' ') else {
            return if text.is_empty() { Ok(Self::whole(shape)) } else { Err(malformed(text)) };
        };
        if !sizes.split(' ').map(|size| size.parse().ok()).eq(shape.iter().copied().map(Some)) {
            return Err(format!("it has the shape {shape:?}, but `{text}` is asked for").into());
        }
        Self::new(&parse_extents(extents).ok_or_else(|| malformed(text))?, shape)
    }

    pub(super) fn overlaps(&self, other: &Region) -> bool {
        self.intersection(other).len() > 0
    }

    /// The contents of this region, from stored parts that don't overlap each other.
    pub(super) fn gather(
        &self,
        dtype: DType,
        parts: Vec<(Region, Tensor)>,
    ) -> Result<Tensor, Fault> {
        if parts
            .iter()
            .any(|(region, part)| part.dtype() != dtype || part.shape() != region.shape())
        {
            return Err("a slice has the wrong type or shape".into());
        }
        if let [(region, part)] = &parts[..]
            && region == self
        {
            return Ok(part.clone());
        }
        // Checked first, so that no more is allocated than the files hold.
        let covered: usize = parts.iter().map(|(region, _)| self.intersection(region).len()).sum();
        if covered != self.len() {
            return Err("its saved slices don't cover what is asked for".into());
        }
        let mut whole = Tensor::zeros(dtype, &self.shape())?;
        for (region, part) in &parts {
            match dtype {
                DType::String => {
                    self.copy::<ByteString>(whole.as_mut_slice()?, region, part.as_slice()?, 1)
                }
                DType::Bool => {
                    self.copy::<bool>(whole.as_mut_slice()?, region, part.as_slice()?, 1)
                }
                _ => self.copy(whole.as_bytes_mut()?, region, part.as_bytes()?, dtype.size()),
            }
        }
        Ok(whole)
    }

    /// Copies what the two regions share, row by row. An element is `width` items of the slices.
    fn copy<T: Clone>(&self, to: &mut [T], source: &Region, from: &[T], width: usize) {
        let shared = self.intersection(source);
        let row = shared.0.last().map_or(1, Range::len);
        for first in (0..shared.len()).step_by(row.max(1)) {
            let (target, origin) = (self.place(&shared, first), source.place(&shared, first));
            to[target * width..][..row * width]
                .clone_from_slice(&from[origin * width..][..row * width]);
        }
    }

    /// Where the element at `position` of `inner`, which lies within this region, is in this one.
    fn place(&self, inner: &Region, mut position: usize) -> usize {
        let (mut place, mut stride) = (0, 1);
        for (outer, inner) in self.0.iter().zip(&inner.0).rev() {
            place += (inner.start + position % inner.len() - outer.start) * stride;
            position /= inner.len();
            stride *= outer.len();
        }
        place
    }

    fn intersection(&self, other: &Region) -> Region {
        let axes = self.0.iter().zip(&other.0);
        Region(axes.map(|(a, b)| a.start.max(b.start)..a.end.min(b.end)).collect())
    }

    pub(super) fn shape(&self) -> Vec<usize> {
        self.0.iter().map(Range::len).collect()
    }

    fn len(&self) -> usize {
        self.0.iter().fold(1, |len, range| len.saturating_mul(range.len()))
    }
}

/// Where a tensor that is being saved lies in a whole one.
pub(super) struct Layout {
    /// That of the whole.
    pub(super) shape: Vec<usize>,
    pub(super) extents: Vec<(i64, i64)>,
    region: Region,
}

impl Layout {
    pub(super) fn whole(shape: &[usize]) -> Self {
        let extents = vec![(0, -1); shape.len()];
        Layout { shape: shape.to_vec(), extents, region: Region::whole(shape) }
    }

    /// `part` is the shape of the tensor that is being saved.
    pub(super) fn new(
        shape: Vec<usize>,
        extents: Vec<(i64, i64)>,
        part: &[usize],
    ) -> Result<Self, Fault> {
        let region = Region::new(&extents, &shape)?;
        match region.shape() {
            wanted if wanted == part => Ok(Layout { shape, extents, region }),
            wanted => {
                Err(format!("it has the shape {part:?}, but its slice has {wanted:?}").into())
            }
        }
    }

    /// Reads the same text as [`Region::parse`].
    pub(super) fn parse(text: &str, part: &[usize]) -> Result<Self, Fault> {
        if text.is_empty() {
            return Ok(Self::whole(part));
        }
        let parsed = text.rsplit_once(' ').and_then(|(sizes, extents)| {
            let shape: Option<_> = sizes.split(' ').map(|size| size.parse().ok()).collect();
            shape.zip(parse_extents(extents))
        });
        let (shape, extents) = parsed.ok_or_else(|| malformed(text))?;
        Self::new(shape, extents, part)
    }

    pub(super) fn is_whole(&self) -> bool {
        self.region == Region::whole(&self.shape)
    }

    pub(super) fn overlaps(&self, extents: &[(i64, i64)]) -> bool {
        Region::new(extents, &self.shape).is_ok_and(|other| self.region.overlaps(&other))
    }
}

fn parse_extents(text: &str) -> Option<Vec<(i64, i64)>> {
    let extent = |text: &str| match text.split_once(',') {
        Some((start, length)) => Some((start.parse().ok()?, length.parse().ok()?)),
        None => (text == "-").then_some((0, -1)),
    };
    text.split(':').map(extent).collect()
}

fn malformed(text: &str) -> Fault {
    format!("`{text}` is not a shape followed by a slice").into()
}
