//! Sharing work among threads by entries, and making sure that tasks write different rows.

use crate::Cpu;

/// A segment's own work (its branches, and storing its result), as a number of entries.
const SEGMENT_COST: usize = 2;
/// Rows that miss the cache make a task's time hard to foresee, so tasks are cut this much finer.
const FINER: usize = 8;

/// Cuts the segments into runs of about equal work. Returns the cuts, both ends included, or
/// nothing if the work is best left on this thread.
pub(super) fn balance(cpu: &Cpu, offsets: &[u32], entry_cost: usize) -> Option<Vec<usize>> {
    let segments = offsets.len() - 1;
    let work_before =
        |segment: usize| (offsets[segment] - offsets[0]) as usize + SEGMENT_COST * segment;
    let work = work_before(segments);
    let cost = work.saturating_mul(entry_cost);
    if cpu.tasks_for(cost) == 1 {
        return None;
    }
    let tasks = cpu.tasks_for(cost).max(FINER * cpu.tasks_for(cost / (8 * FINER)));
    let cut = |task: usize| {
        let (mut low, mut high) = (0, segments);
        while low < high {
            let middle = low.midpoint(high);
            if work_before(middle) < work.div_ceil(tasks) * task {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        low
    };
    Some((0..=tasks).map(cut).collect())
}

/// Panics unless `rows` are all different and below `row_count`.
pub(super) fn assert_distinct(rows: &[u32], row_count: usize) {
    let mut taken = vec![0u64; row_count.div_ceil(64)];
    for &row in rows {
        assert!((row as usize) < row_count, "row {row} does not exist");
        let (word, bit) = (&mut taken[row as usize / 64], 1 << (row % 64));
        assert!(*word & bit == 0, "row {row} would be written twice");
        *word |= bit;
    }
}
