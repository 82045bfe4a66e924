//! The largest or smallest elements along an axis.

use ndtensor::{DType, Tensor};
use runtime::{Args, Context, Dims, Op, OpResult, Outputs, bail, ensure};

use super::sort_key::{SortKey, dispatch_sortable};
use crate::index::{Bounds, Gather, Indexing};
use crate::movement::{pick, transpose};
use crate::util::{expect_rank, narrow_indices, resolve_axis};

/// Operands: data, and how many to keep. Gives the values, the best first, and their indices.
/// Of equal values the earlier comes first, and NaN is the largest.
#[derive(Debug)]
pub struct TopK {
    pub axis: i64,
    pub largest: bool,
    pub index_dtype: DType,
}

impl Op for TopK {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let data = args.tensor(0)?;
        let axis = resolve_axis(self.axis, data.rank())?;
        let indices = best(cx, data, axis, args.int(1)?, self.largest)?;
        let values = ELEMENTS.gather(cx, data, &indices, self.axis)?;
        Ok([values, narrow_indices(cx, indices, self.index_dtype)?].into())
    }
}

const ELEMENTS: Gather = Gather { indexing: Indexing::Elements, bounds: Bounds::Strict };

fn best(cx: &mut Context, data: &Tensor, axis: usize, k: i64, largest: bool) -> OpResult<Tensor> {
    let (size, last) = (data.shape()[axis], data.rank() - 1);
    let Some(k) = usize::try_from(k).ok().filter(|&k| k <= size) else {
        bail!("cannot take {k} values from an axis of size {size}");
    };
    let mut swap: Dims = (0..data.rank()).collect();
    swap.swap(axis, last);
    let rows = transpose(cx, data, &swap)?;
    let mut shape = Dims::from_slice(rows.shape());
    shape[last] = k;
    let mut best = cx.alloc(DType::I64, &shape)?;
    if !best.is_empty() {
        cx.reserve(DType::U64, &[Shortlist::capacity(k).min(size), 2])?;
    }
    let places = best.as_mut_slice::<i64>()?;
    dispatch_sortable!(data.dtype(), T => {
        let values = rows.as_slice::<T>()?;
        cx.cpu.for_each_rows(places, k, size, |rows, places| {
            let mut shortlist = Shortlist { k, entries: Vec::new() };
            for (row, places) in rows.zip(places.chunks_exact_mut(k)) {
                shortlist.scan(&values[row * size..][..size], largest);
                shortlist.finish(places);
            }
        });
    });
    cx.recycle(rows);
    transpose(cx, &best, &swap)
}

/// The candidates for the best `k` of a row, each as its rank (lower is better) and its index.
struct Shortlist {
    k: usize,
    entries: Vec<(u64, usize)>,
}

impl Shortlist {
    fn capacity(k: usize) -> usize {
        2 * k + 16
    }

    /// Once the list has been full, most values fail one comparison and cost nothing more.
    fn scan<T: SortKey + PartialOrd>(&mut self, row: &[T], largest: bool) {
        const CHUNK: usize = 16;
        let flip = if largest { u64::MAX } else { 0 };
        let mut worst: Option<T> = None;
        for (number, chunk) in row.chunks(CHUNK).enumerate() {
            let loses = |value: T| match worst {
                Some(worst) if largest => value <= worst,
                Some(worst) => value >= worst,
                None => false,
            };
            if chunk.iter().fold(true, |all, &value| all & loses(value)) {
                continue;
            }
            for (at, &value) in chunk.iter().enumerate().filter(|(_, value)| !loses(**value)) {
                self.entries.push((value.key() ^ flip, number * CHUNK + at));
            }
            if self.entries.len() >= Self::capacity(self.k) {
                worst = Some(row[self.cut()]);
            }
        }
    }

    /// Keeps the best `k`, and gives the index of the worst of those.
    fn cut(&mut self) -> usize {
        let worst = self.entries.select_nth_unstable(self.k - 1).1.1;
        self.entries.truncate(self.k);
        worst
    }

    fn finish(&mut self, places: &mut [i64]) {
        self.cut();
        self.entries.sort_unstable();
        for (place, (_, index)) in places.iter_mut().zip(self.entries.drain(..)) {
            *place = index as i64;
        }
    }
}

/// Operands: data, and a place in its last axis once that is sorted. Gives the value there.
#[derive(Debug)]
pub struct NthElement {
    pub descending: bool,
}

impl Op for NthElement {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (data, place) = (args.tensor(0)?, args.int(1)?);
        ensure!(place >= 0, "the place {place} is negative");
        let last = resolve_axis(-1, data.rank())?;
        let indices = best(cx, data, last, place.saturating_add(1), self.descending)?;
        let best = ELEMENTS.gather(cx, data, &indices, -1)?;
        Ok(pick(cx, &best, last, place as usize)?.into())
    }
}

/// Operands: rows of scores, a class for each, and `k`. Tells whether fewer than `k` scores are
/// above that class's; never so for a class out of range, or a row that is not all finite.
#[derive(Debug)]
pub struct InTopK;

impl Op for InTopK {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (scores, classes, k) = (args.tensor(0)?, args.ints(1)?, args.int(2)?);
        expect_rank(scores, 2, "the predictions")?;
        let (rows, width) = (scores.shape()[0], scores.shape()[1]);
        ensure!(args.tensor(1)?.shape() == [rows], "it needs a target for each of {rows} rows");
        let scores = scores.as_slice::<f32>()?;
        let answers = classes.iter().enumerate().map(|(row, &class)| {
            let row = &scores[row * width..][..width];
            usize::try_from(class).ok().and_then(|class| row.get(class)).is_some_and(|own| {
                let better = row.iter().filter(|&score| score > own).count();
                row.iter().all(|score| score.is_finite()) && (better as i64) < k
            })
        });
        Ok(cx.collect(&[rows], answers)?.into())
    }
}
