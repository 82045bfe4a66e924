//! Writing consecutive rows to chosen rows of a table.

#![allow(unsafe_code)]

use super::Real;
use crate::Cpu;
use crate::memory::SharedMut;
use crate::simd::prefetch;

/// What becomes of a row that is written to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Write {
    /// It takes the new values.
    Replace,
    /// The new values are added to it.
    Add,
}

/// Writes row `i` of `values` to row `rows[i]` of `table`. The rows must strictly ascend.
pub fn scatter<T: Real>(
    cpu: &Cpu,
    values: &[T],
    width: usize,
    rows: &[u32],
    write: Write,
    table: &mut [T],
) {
    const LOOK_AHEAD: usize = 4;
    /// A longer row sets the processor's own prefetcher going.
    const MAX_PREFETCHED: usize = 256;
    assert_eq!(values.len(), rows.len() * width, "each row needs its values");
    assert!(rows.is_sorted_by(|row, next| row < next), "the rows do not strictly ascend");
    let table = SharedMut::new(table);
    cpu.for_each_range(rows.len(), width, |part| {
        for index in part {
            if let Some(&soon) = rows.get(index + LOOK_AHEAD) {
                for column in (0..width.min(MAX_PREFETCHED)).step_by(64 / size_of::<T>()) {
                    prefetch(table.at(soon as usize * width + column).cast());
                }
            }
            let start = rows[index] as usize * width;
            // SAFETY: the rows are distinct, and each belongs to one task.
            let row = unsafe { table.slice(start..start + width) };
            let values = &values[index * width..][..width];
            match write {
                Write::Replace => row.copy_from_slice(values),
                Write::Add => row.iter_mut().zip(values).for_each(|(old, &new)| *old = *old + new),
            }
        }
    });
}
