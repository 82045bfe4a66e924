//! NumPy's broadcasting: the common shape, and a way to read an operand as if it had that shape.
//!
//! Element-wise loops only ever see long runs. Where an operand's own runs are short, its
//! [`Reader`] spells a block of it out first.

use std::ops::Range;

use ndtensor::{Element, Tensor};
use runtime::{Context, OpResult};
use smallvec::SmallVec;

use crate::util::broadcast_shapes;

/// How many elements are spelt out at a time: few enough to stay in the first cache.
const BLOCK: usize = 1024;
/// A run of this length repays a call of its own.
const LONG_RUN: usize = 96;

/// Sets `output[i]` from `x[i]` and `y[i]`. The three have one length.
pub type ZipLoop<'a, T, U> = &'a (dyn Fn(&[T], &[T], &mut [U]) + Sync);

/// The [`ZipLoop`] for a function of two elements.
macro_rules! zip_loop {
    ($function:expr) => {
        &|xs, ys, output| super::broadcast::zip_slices(xs, ys, output, $function)
    };
}
pub(crate) use zip_loop;

/// Not inlined, as a `dyn Fn` would hold the loop twice.
#[inline(never)]
pub(crate) fn zip_slices<T: Copy, U>(xs: &[T], ys: &[T], out: &mut [U], f: impl Fn(T, T) -> U) {
    let (xs, ys) = (&xs[..out.len()], &ys[..out.len()]);
    (0..out.len()).for_each(|at| out[at] = f(xs[at], ys[at]));
}

/// Runs `body` over two broadcast tensors. An element costs as much as `cost` additions.
pub fn zip<T: Element, U: Element>(
    cx: &mut Context,
    [x, y]: [&Tensor; 2],
    cost: usize,
    body: ZipLoop<'_, T, U>,
) -> OpResult<Tensor> {
    let (xs, ys) = (x.as_slice()?, y.as_slice()?);
    if xs.len() <= BLOCK && x.shape().iter().eq(y.shape()) {
        let mut output = cx.alloc(U::DTYPE, x.shape())?;
        body(xs, ys, output.as_mut_slice()?);
        return Ok(output);
    }
    let shape = broadcast_shapes(x.shape(), y.shape())?;
    let mut output = cx.alloc(U::DTYPE, &shape)?;
    cx.cpu.for_each_rows(output.as_mut_slice()?, 1, cost, |range, mut rest| {
        let mut x = Reader::new(xs, x.shape(), &shape, range.clone());
        let mut y = Reader::new(ys, y.shape(), &shape, range);
        while let Some(run) = next_run(&mut rest, x.limit().min(y.limit())) {
            body(x.slice(run.len()), y.slice(run.len()), run);
        }
    });
    Ok(output)
}

/// Takes up to `limit` elements off the front of `rest`, unless it is empty.
#[inline]
pub(crate) fn next_run<'a, U>(rest: &mut &'a mut [U], limit: usize) -> Option<&'a mut [U]> {
    rest.split_off_mut(..limit.min(rest.len())).filter(|run| !run.is_empty())
}

/// Reads an operand in the order of a range of the output, which must not be empty.
pub struct Reader<'a, T> {
    data: &'a [T],
    cursor: Cursor,
    way: Way,
    block: Vec<T>,
}

enum Way {
    /// Runs come straight from the operand.
    Direct,
    /// The operand repeats itself soon, so one block, spelt out once, serves throughout.
    Periodic { period: usize, phase: usize },
    /// Each run is spelt out.
    Gathered,
}

impl<'a, T: Clone> Reader<'a, T> {
    pub fn new(data: &'a [T], own_shape: &[usize], shape: &[usize], range: Range<usize>) -> Self {
        let cursor = Cursor::new(own_shape, shape, range.start);
        let is_long = cursor.outer.is_empty() || cursor.inner.size >= LONG_RUN;
        let is_direct = is_long && cursor.inner.stride == 1;
        let len = range.len();
        let mut reader = Self { data, cursor, way: Way::Direct, block: Vec::new() };
        match reader.cursor.period() {
            _ if is_direct => {}
            period @ ..=BLOCK => {
                let wanted = len.min(BLOCK + period);
                reader.block.reserve(wanted);
                reader.gather(period.min(len));
                while reader.block.len() < wanted {
                    let have = reader.block.len();
                    reader.block.extend_from_within(..have.min(wanted - have));
                }
                reader.way = Way::Periodic { period, phase: 0 };
            }
            _ => reader.way = Way::Gathered,
        }
        reader
    }

    /// The most elements that the next run may have.
    #[inline]
    pub fn limit(&self) -> usize {
        match self.way {
            Way::Direct => self.cursor.left_in_run(),
            _ => BLOCK,
        }
    }

    #[inline]
    pub fn slice(&mut self, len: usize) -> &[T] {
        match &mut self.way {
            Way::Direct => &self.data[self.cursor.advance(len)..][..len],
            Way::Periodic { period, phase } => {
                let start = std::mem::replace(phase, (*phase + len) % *period);
                &self.block[start..][..len]
            }
            Way::Gathered => {
                self.gather(len);
                &self.block
            }
        }
    }

    fn gather(&mut self, len: usize) {
        self.block.resize(len, self.data[0].clone());
        let mut rest = &mut self.block[..];
        while let Some(run) = next_run(&mut rest, self.cursor.left_in_run()) {
            let start = self.cursor.advance(run.len());
            if self.cursor.inner.stride == 0 {
                run.fill(self.data[start].clone());
            } else {
                run.clone_from_slice(&self.data[start..][..run.len()]);
            }
        }
    }
}

/// A place in an operand. Neighbouring axes that it has both, or lacks both, count as one.
struct Cursor {
    /// Its stride is 0 or 1.
    inner: Axis,
    /// From the inside out.
    outer: SmallVec<[Axis; 3]>,
    /// Where the current run starts in the operand.
    run_start: usize,
}

#[derive(Clone, Copy)]
struct Axis {
    size: usize,
    stride: usize,
    index: usize,
}

impl Cursor {
    fn new(own_shape: &[usize], shape: &[usize], start: usize) -> Self {
        let mut axes = SmallVec::<[Axis; 3]>::new();
        let (mut own_sizes, mut dense_stride) = (own_shape.iter().rev(), 1);
        for &size in shape.iter().rev() {
            let own_size = own_sizes.next().copied().unwrap_or(1);
            let stride = if own_size == 1 { 0 } else { dense_stride };
            dense_stride *= own_size;
            match axes.last_mut() {
                _ if size == 1 => {}
                Some(axis) if axis.stride * axis.size == stride => axis.size *= size,
                _ => axes.push(Axis { size, stride, index: 0 }),
            }
        }
        if start > 0 {
            let mut rest = start;
            for axis in &mut axes {
                (rest, axis.index) = (rest / axis.size, rest % axis.size);
            }
        }
        let inner =
            if axes.is_empty() { Axis { size: 1, stride: 1, index: 0 } } else { axes.remove(0) };
        let run_start = axes.iter().map(|axis| axis.index * axis.stride).sum();
        Self { inner, outer: axes, run_start }
    }

    /// After how many elements of the output the operand starts over.
    fn period(&self) -> usize {
        let axes = self.outer.iter().rev().chain([&self.inner]);
        axes.skip_while(|axis| axis.stride == 0).map(|axis| axis.size).product()
    }

    #[inline]
    fn left_in_run(&self) -> usize {
        self.inner.size - self.inner.index
    }

    /// Moves on within the run, or just past its end. Gives the offset that it was at.
    #[inline]
    fn advance(&mut self, len: usize) -> usize {
        let offset = self.run_start + self.inner.index * self.inner.stride;
        self.inner.index += len;
        if self.inner.index == self.inner.size {
            self.inner.index = 0;
            for axis in &mut self.outer {
                axis.index += 1;
                self.run_start += axis.stride;
                if axis.index < axis.size {
                    break;
                }
                axis.index = 0;
                self.run_start -= axis.stride * axis.size;
            }
        }
        offset
    }
}
