//! Copying strided data, such as a column-major file or a foreign view, into row-major order.

/// Fills `target` with the items of a non-empty array of at least one axis. `item_at(offset, size)`
/// gives the bytes of the item that lies `offset` items from the first.
///
/// The caller has checked that no item's offset overflows.
pub(crate) fn gather<'a>(
    shape: &[usize],
    strides: &[isize],
    item_size: usize,
    item_at: impl Fn(isize, usize) -> &'a [u8],
    target: &mut [u8],
) {
    let (Some((&row_len, outer)), Some(&step)) = (shape.split_last(), strides.last()) else {
        unreachable!("a scalar has no strides to follow");
    };
    let mut position = vec![0; outer.len()];
    let mut start = 0;
    for row in target.chunks_exact_mut(row_len * item_size) {
        // With a constant size, each copy is one move and not a call.
        match item_size {
            1 => gather_row(start, step, 1, &item_at, row),
            2 => gather_row(start, step, 2, &item_at, row),
            4 => gather_row(start, step, 4, &item_at, row),
            8 => gather_row(start, step, 8, &item_at, row),
            size => gather_row(start, step, size, &item_at, row),
        }
        for axis in (0..outer.len()).rev() {
            if position[axis] + 1 < outer[axis] {
                position[axis] += 1;
                start += strides[axis];
                break;
            }
            start -= strides[axis] * position[axis] as isize;
            position[axis] = 0;
        }
    }
}

#[inline(always)]
fn gather_row<'a>(
    start: isize,
    step: isize,
    size: usize,
    item_at: impl Fn(isize, usize) -> &'a [u8],
    row: &mut [u8],
) {
    for (index, slot) in row.chunks_exact_mut(size).enumerate() {
        slot.copy_from_slice(item_at(start + index as isize * step, size));
    }
}

/// The strides, in items, of a compact array whose axes are given from the fastest to the slowest.
/// The shape must have passed `element_count`.
pub(crate) fn compact_strides<'a>(axes: impl Iterator<Item = &'a usize>) -> Vec<isize> {
    axes.scan(1, |stride, &dim| Some(std::mem::replace(stride, *stride * dim.max(1) as isize)))
        .collect()
}
