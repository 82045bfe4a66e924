//! Joining strings: across tensors, along axes, by segment, and into n-grams.

use ndtensor::{ByteString, DType, Tensor};
use ops::movement::Strided;
use ops::util::{expect_rank, narrow_indices, resolve_axes, volume};
use runtime::{Args, Context, Dims, Op, OpResult, Outputs, bail, ensure};

use super::{append, build_strings, strings};
use crate::sparse::ragged::row_splits;

pub fn join<'a>(
    cx: &mut Context,
    text: &mut Vec<u8>,
    parts: impl Iterator<Item = &'a ByteString>,
    separator: &[u8],
) -> OpResult<()> {
    for (index, part) in parts.enumerate() {
        if index > 0 {
            text.extend_from_slice(separator);
        }
        append(cx, text, part)?;
    }
    Ok(())
}

/// Joins operands of one shape element by element, with this separator. Scalars go with anything.
#[derive(Debug)]
pub struct JoinStrings(pub ByteString);

impl Op for JoinStrings {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let tensors = args.rest(0)?;
        let mut shapes = tensors.iter().map(|part| part.shape()).filter(|shape| !shape.is_empty());
        let shape = shapes.next().unwrap_or_default();
        ensure!(shapes.all(|other| other == shape), "the operands differ in shape");
        let parts = tensors.iter().map(|part| strings(part)).collect::<OpResult<Vec<_>>>()?;
        let joined = build_strings(cx, shape, |cx, index, text| {
            join(cx, text, parts.iter().map(|part| &part[index.min(part.len() - 1)]), &self.0)
        })?;
        Ok(joined.into())
    }
}

/// Operands: strings and axes, of which the first varies fastest.
#[derive(Debug)]
pub struct ReduceJoin {
    pub separator: ByteString,
    pub keeps_dims: bool,
}

impl Op for ReduceJoin {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let texts = args.tensor(0)?;
        let (sizes, joined) = (texts.shape(), resolve_axes(&args.ints(1)?, texts.rank())?);
        let kept = (0..sizes.len()).filter(|axis| !joined.contains(axis));
        let whole = Strided::whole(sizes);
        let axes = kept.chain(joined.iter().rev().copied()).map(|axis| whole.axes[axis]);
        let in_order = Strided { offset: 0, axes: axes.collect() }.read(cx, texts)?;
        let size = |axis| {
            if joined.contains(&axis) { self.keeps_dims.then_some(1) } else { Some(sizes[axis]) }
        };
        let shape: Dims = (0..sizes.len()).filter_map(size).collect();
        let (parts, len) = (strings(&in_order)?, texts.len() / volume(&shape).max(1));
        let joined = build_strings(cx, &shape, |cx, index, text| {
            join(cx, text, parts[index * len..][..len].iter(), &self.separator)
        })?;
        Ok(joined.into())
    }
}

/// Operands: strings, the segment of each leading index, and the number of segments.
#[derive(Debug)]
pub struct SegmentJoin(pub ByteString);

impl Op for SegmentJoin {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let ([texts, ids], count) = (args.tensors()?, args.int(2)?);
        let (Some(inner), Ok(count)) =
            (texts.shape().strip_prefix(ids.shape()), usize::try_from(count))
        else {
            bail!("the ids do not divide the strings into {count} segments");
        };
        let ids = args.dims(1)?;
        ensure!(ids.iter().all(|&id| id < count), "an id is not below {count}");
        let mut order: Vec<usize> = (0..ids.len()).collect();
        order.sort_by_key(|&row| ids[row]);
        let (parts, width) = (strings(texts)?, volume(inner));
        let joined = build_strings(cx, &[&[count], inner].concat(), |cx, index, text| {
            let (id, column) = (index / width, index % width);
            let rows = order[order.partition_point(|&row| ids[row] < id)..].iter();
            let rows = rows.take_while(|&&row| ids[row] == id);
            // TensorFlow writes no separator until there is some text.
            let parts = rows.map(|row| &parts[row * width + column]);
            join(cx, text, parts.skip_while(|part| part.is_empty()), &self.0)
        })?;
        Ok(joined.into())
    }
}

/// Operands and results: strings, and where each row of them starts.
#[derive(Debug)]
pub struct NGrams {
    pub separator: ByteString,
    pub widths: Vec<usize>,
    /// What stands before a row, and after it.
    pub pads: [ByteString; 2],
    /// How many pads at most, if fewer than an n-gram has room for.
    pub max_pads: Option<usize>,
    /// Whether a row that is too short for any n-gram makes one of all its strings.
    pub keeps_short: bool,
}

impl Op for NGrams {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [texts, splits] = args.tensors()?;
        expect_rank(texts, 1, "the strings")?;
        if texts.is_empty() {
            return Ok([texts.clone(), cx.zeros(splits.dtype(), splits.shape())?].into());
        }
        let (mut grams, mut ends, mut text) = (Vec::new(), vec![0], Vec::new());
        for bounds in row_splits(splits, texts.len())?.windows(2) {
            let (row, before) = (&strings(texts)?[bounds[0]..bounds[1]], grams.len());
            for &width in &self.widths {
                self.push(cx, row, width, &mut grams, &mut text)?;
            }
            if self.keeps_short && grams.len() == before && !row.is_empty() {
                let width = row.len() + 2 * self.max_pads.unwrap_or(0);
                self.push(cx, row, width, &mut grams, &mut text)?;
            }
            ends.push(grams.len() as i64);
        }
        Ok([Tensor::vector(grams), narrow_indices(cx, Tensor::vector(ends), splits.dtype())?]
            .into())
    }
}

impl NGrams {
    fn pad_count(&self, width: usize) -> usize {
        self.max_pads.unwrap_or(usize::MAX).min(width - 1)
    }

    fn count(&self, len: usize, width: usize) -> usize {
        (len + 2 * self.pad_count(width) + 1).saturating_sub(width)
    }

    fn push(
        &self,
        cx: &mut Context,
        row: &[ByteString],
        width: usize,
        grams: &mut Vec<ByteString>,
        text: &mut Vec<u8>,
    ) -> OpResult<()> {
        let (pads, count) = (self.pad_count(width), self.count(row.len(), width));
        cx.reserve(DType::String, &[count])?;
        grams.try_reserve(count)?;
        let padded = |at: usize| match at.checked_sub(pads) {
            Some(at) => row.get(at).unwrap_or(&self.pads[1]),
            None => &self.pads[0],
        };
        for start in 0..count {
            text.clear();
            join(cx, text, (start..start + width).map(padded), &self.separator)?;
            grams.push(text[..].into());
            cx.check_interrupt()?;
        }
        Ok(())
    }
}
