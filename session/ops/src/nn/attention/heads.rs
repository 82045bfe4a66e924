//! The heads of queries, keys or values, as strided matrices in either layout.

use ndtensor::{DType, Tensor};
use runtime::{Context, OpResult, Value, bail};
use tensorill_kernels::Matrix;

/// Keys or values as f32, and how many places of a KV cache they fill.
pub(super) struct Stored(Tensor, Option<usize>);

impl Stored {
    pub(super) fn of(cx: &mut Context, value: &Value) -> OpResult<Self> {
        if let Some(cache) = value.cache()
            && let (Some(data), &[batch, count, len, size]) = (cache.floats(), cache.shape())
            && matches!(*data.shape(), [b, c, _, s] if (b, c, s) == (batch, count, size))
        {
            return Ok(Self(data, Some(len)));
        }
        let copy = cx.without_cache(value.clone())?;
        Ok(Self(cx.cast(copy.tensor()?, DType::F32)?, None))
    }

    pub(super) fn heads(&self, count: Option<usize>) -> OpResult<Heads<'_>> {
        Heads::of(&self.0, count).map(|all| Heads { len: self.1.unwrap_or(all.len), ..all })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Heads<'a> {
    data: &'a [f32],
    pub(super) batch: usize,
    pub(super) count: usize,
    pub(super) len: usize,
    pub(super) size: usize,
    /// The places of a head, of which a KV cache uses only the first `len`.
    room: usize,
    /// Whether the heads of one place stand side by side.
    pub(super) is_joined: bool,
}

impl<'a> Heads<'a> {
    /// `count` is needed for `[batch, length, heads * size]`, and not for four axes.
    pub(super) fn of(tensor: &'a Tensor, count: Option<usize>) -> OpResult<Self> {
        let (batch, count, len, size) = match (tensor.shape(), count) {
            (&[batch, count, len, size], _) => (batch, count, len, size),
            (&[batch, len, width], Some(count))
                if (1..=width).contains(&count) && width.is_multiple_of(count) =>
            {
                (batch, count, len, width / count)
            }
            (shape, Some(count)) => bail!("the shape {shape:?} is not that of {count} heads"),
            (shape, None) => bail!("the shape {shape:?} needs the number of heads, or four axes"),
        };
        let (data, is_joined) = (tensor.as_slice()?, tensor.rank() == 3);
        Ok(Self { data, batch, count, len, size, room: len, is_joined })
    }

    pub(super) fn strided(&self) -> tensorill_kernels::Heads<'a> {
        let strides = [self.start(1, 0, 0), self.start(0, 1, 0), self.start(0, 0, 1), 1];
        tensorill_kernels::Heads { data: self.data, strides }
    }

    fn start(&self, entry: usize, head: usize, place: usize) -> usize {
        let within =
            if self.is_joined { place * self.count + head } else { head * self.room + place };
        (entry * self.count * self.room + within) * self.size
    }

    pub(super) fn vector(&self, entry: usize, head: usize, place: usize) -> &'a [f32] {
        &self.data[self.start(entry, head, place)..][..self.size]
    }

    /// One row for each place.
    pub(super) fn matrix(&self, entry: usize, head: usize) -> Matrix<'a> {
        let data = self.data.get(self.start(entry, head, 0)..).unwrap_or_default();
        Matrix::strided(data, self.len, self.size, self.start(0, 0, 1), 1)
    }
}
