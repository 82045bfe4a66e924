//! The innermost loops of data movement: copying runs of neighbouring elements.

use ndtensor::Tensor;
use runtime::{Context, OpResult, dispatch};

/// How many elements are copied in the time of one element-wise operation.
const BULK_SPEED: usize = 2;

/// The cost of copying one run, in the units of `Cpu::tasks_for`.
#[inline]
pub(crate) fn copy_cost(len: usize) -> usize {
    1 + len / BULK_SPEED
}

/// Evaluates `$body` with `$len` as a constant where it is small, so that a short copy becomes a
/// few moves and not a call.
macro_rules! with_short_len {
    ($len:ident => $body:expr) => {
        with_short_len!($len, [1, 2, 3, 4, 8] => $body)
    };
    ($len:ident, [$($short:literal),+] => $body:expr) => {
        match $len {
            $($short => {
                let $len = $short;
                $body
            })+
            _ => $body,
        }
    };
}
pub(crate) use with_short_len;

/// Copies `count` runs of `len` elements, which lie at regular distances on either side.
pub(crate) fn copy_runs<T: Clone>(
    (target, target_stride): (&mut [T], usize),
    (source, source_stride): (&[T], usize),
    count: usize,
    len: usize,
) {
    with_short_len!(len => for run in 0..count {
        target[run * target_stride..][..len].clone_from_slice(&source[run * source_stride..][..len]);
    });
}

/// If `tensor` is shared, replaces it with a copy in the run's own memory.
pub(crate) fn make_writable(cx: &mut Context, tensor: &mut Tensor) -> OpResult<()> {
    if !tensor.is_unique() {
        let mut copy = cx.alloc(tensor.dtype(), tensor.shape())?;
        dispatch!(tensor.dtype(), width, T => {
            let source = tensor.as_bits::<T>()?;
            cx.cpu.for_each_rows(copy.as_bits_mut()?, 1, 1, |places, part| {
                part.clone_from_slice(&source[places]);
            });
        });
        *tensor = copy;
    }
    Ok(())
}
