//! How a product is cut: into tasks for threads, and into blocks that fit the caches.

use std::ops::Range;

use super::Fetch;
use super::table::MAX_BLOCK_ROWS;
use super::tile::TILE_ROWS;
use crate::Cpu;
use crate::cpu::even_part;

/// Multiply-adds that take as long as one element-wise operation on data in memory.
const PRODUCTS_PER_COST: usize = 6;
/// Floats of the left operand that stay in the second-level cache while the weights pass by.
const BLOCK_FLOATS: usize = 96 * 1024;
/// Weights of up to this many floats stay in the second-level cache while the rows pass by.
const RESIDENT_WEIGHTS: usize = 48 * 1024;
/// Fewer rows than this do not hide the time that weights take to arrive from memory.
const STREAMING_ROWS: usize = 48;
/// Smaller weights are not worth fetching ahead.
const MIN_FETCHED_WEIGHTS: usize = 8 * 1024;
/// A left operand of fewer floats is likely to be in the second-level cache.
const MIN_FETCHED_ROWS: usize = 128 * 1024;

/// A grid of tasks over the rows of a product and its panels of columns.
#[derive(Clone, Copy)]
pub(crate) struct Split {
    rows: usize,
    panels: usize,
    row_parts: usize,
    panel_parts: usize,
    /// How many rows to take through all the panels at a time.
    pub block_rows: usize,
    pub fetch: Fetch,
}

impl Split {
    /// Plans a product of `rows` by `depth` by `columns`, none of them zero but the depth.
    #[inline]
    pub fn new(cpu: &Cpu, rows: usize, depth: usize, columns: usize, panels: usize) -> Self {
        let weights = depth.saturating_mul(columns);
        let resident = weights <= RESIDENT_WEIGHTS;
        // Reading a weight costs about as much as using it for three rows.
        let products = (rows + 2).saturating_mul(weights.saturating_add(4 * columns));
        let tasks = cpu.tasks_for(products / PRODUCTS_PER_COST);
        let (row_parts, panel_parts) = if tasks == 1 {
            (1, 1)
        } else {
            Self::grid(cpu.threads(), tasks, rows, panels, resident)
        };
        let block_rows = if rows <= STREAMING_ROWS {
            rows
        } else if resident {
            // Short rows come in longer blocks, over which the cost of starting one is spread.
            STREAMING_ROWS * (128 / depth.max(1)).clamp(1, 5)
        } else {
            let part = rows.div_ceil(row_parts);
            let most = (BLOCK_FLOATS / depth).clamp(2 * STREAMING_ROWS, MAX_BLOCK_ROWS - TILE_ROWS);
            part.div_ceil(part.div_ceil(most)).next_multiple_of(TILE_ROWS)
        };
        let fetch = if resident && rows.saturating_mul(depth) >= MIN_FETCHED_ROWS {
            Fetch::Rows
        } else if weights >= MIN_FETCHED_WEIGHTS {
            Fetch::Weights
        } else {
            Fetch::Nothing
        };
        Self { rows, panels, row_parts, panel_parts, block_rows, fetch }
    }

    /// As [`Self::new`], for weights that cost something to prepare for each block of rows.
    pub fn by_panels(cpu: &Cpu, rows: usize, depth: usize, columns: usize, panels: usize) -> Self {
        let mut split = Self::new(cpu, rows, depth, columns, panels);
        if panels >= 2 * split.tasks() {
            let whole = Self::new(&cpu.serial(), rows, depth, columns, panels);
            split = Self { panel_parts: split.tasks(), ..whole };
        }
        split
    }

    /// Threads that share rows keep their outputs in their own caches for the next layer, but each
    /// reads all the weights. So rows are cut as long as every part has enough of them.
    fn grid(
        threads: usize,
        tasks: usize,
        rows: usize,
        panels: usize,
        resident: bool,
    ) -> (usize, usize) {
        let least_rows = if resident { 2 * TILE_ROWS } else { STREAMING_ROWS };
        let mut row_parts = (rows / least_rows).clamp(1, tasks);
        if row_parts > threads {
            let plenty = if resident { row_parts } else { rows / (4 * least_rows) };
            row_parts = plenty.clamp(threads, row_parts) / threads * threads;
        }
        let panel_parts = (tasks / row_parts).min(panels);
        if row_parts * panel_parts < threads {
            row_parts = (threads / panel_parts).min(rows.div_ceil(TILE_ROWS));
        }
        (row_parts, panel_parts)
    }

    #[inline]
    pub fn tasks(&self) -> usize {
        self.row_parts * self.panel_parts
    }

    /// The rows and the panels of a task.
    #[inline]
    pub fn task(&self, index: usize) -> (Range<usize>, Range<usize>) {
        if self.tasks() == 1 {
            return (0..self.rows, 0..self.panels);
        }
        let tiles =
            even_part(self.rows.div_ceil(TILE_ROWS), self.row_parts, index / self.panel_parts);
        let rows = tiles.start * TILE_ROWS..self.rows.min(tiles.end * TILE_ROWS);
        (rows, even_part(self.panels, self.panel_parts, index % self.panel_parts))
    }
}
