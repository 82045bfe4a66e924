//! A layered layout: boxes in rows, with edges that bend once in each row that they cross.
//!
//! Rows come from longest paths, the order within a row from the neighbours' mean places, and the
//! positions from a least-squares fit that keeps that order. Each step takes near-linear time.

use rustc_hash::FxHashMap;

use super::Arrow;

const GAP: f64 = 18.0;
const SWEEPS: usize = 12;
/// The width of a picture over that of its fullest row. Unbounded, a deep model drifts sideways.
const SLACK: f64 = 1.2;
/// Up to this many control edges enter a box one by one.
const FEW_CONTROLS: usize = 4;

/// A box, or a bend of an edge.
#[derive(Default)]
pub(super) struct Spot {
    pub(super) row: usize,
    /// Of its centre.
    pub(super) x: f64,
    pub(super) width: f64,
    above: Vec<usize>,
    below: Vec<usize>,
}

pub(super) struct Layout {
    /// The boxes first, in their own order.
    pub(super) spots: Vec<Spot>,
    /// For each arrow, the spots from its upper end to its lower, leaving out those that it shares
    /// with an earlier arrow but for the one where they part.
    pub(super) routes: Vec<Vec<usize>>,
    pub(super) rows: usize,
    pub(super) width: f64,
}

impl Layout {
    /// Lays out boxes of these widths, unless that takes more than `limit` spots.
    pub(super) fn new(widths: &[f64], arrows: &[Arrow], limit: usize) -> Option<Self> {
        let rows = assign_rows(widths.len(), arrows);
        let spot = |(&width, row)| Spot { row, width, ..Spot::default() };
        let mut spots: Vec<Spot> = widths.iter().zip(rows).map(spot).collect();
        let routes = route(&mut spots, arrows, limit)?;
        let mut rows = vec![Vec::new(); spots.iter().map(|spot| spot.row + 1).max().unwrap_or(0)];
        // The first order is that in which the arrows arrive, so that inputs tend to stay in order.
        let mut is_placed = vec![false; spots.len()];
        for spot in routes.iter().flatten().copied().chain(0..widths.len()) {
            if !std::mem::replace(&mut is_placed[spot], true) {
                rows[spots[spot].row].push(spot);
            }
        }
        arrange(&mut spots, &mut rows);
        let left = spots.iter().map(|spot| spot.x - spot.width / 2.0).fold(f64::MAX, f64::min);
        spots.iter_mut().for_each(|spot| spot.x -= left);
        let width = spots.iter().map(|spot| spot.x + spot.width / 2.0).fold(0.0, f64::max);
        Some(Layout { spots, routes, rows: rows.len(), width })
    }
}

/// An arrow's upper and lower box. Only a loop's back edge points upward.
fn ends(arrow: &Arrow) -> (usize, usize) {
    (arrow.from.min(arrow.to), arrow.from.max(arrow.to))
}

fn assign_rows(count: usize, arrows: &[Arrow]) -> Vec<usize> {
    let mut lower = vec![Vec::new(); count];
    for (top, bottom) in arrows.iter().map(ends).filter(|(top, bottom)| top != bottom) {
        lower[top].push(bottom);
    }
    let mut rows = vec![0; count];
    for top in 0..count {
        lower[top].iter().for_each(|&bottom| rows[bottom] = rows[bottom].max(rows[top] + 1));
    }
    // Each box moves down to where it is used, or all of a model's weights would share a few rows.
    for top in (0..count).rev() {
        if let Some(nearest) = lower[top].iter().map(|&bottom| rows[bottom]).min() {
            rows[top] = nearest - 1;
        }
    }
    rows
}

/// Edges that share their bends, as branches of one trunk.
#[derive(PartialEq, Eq, Hash)]
enum Trunk {
    /// Those that leave one output of a box.
    Leaving(usize, Option<usize>),
    /// The control edges that enter a box that gathers many.
    Entering(usize),
    /// A back edge, which is on its own.
    Back(usize, usize),
}

/// Adds the bends.
fn route(spots: &mut Vec<Spot>, arrows: &[Arrow], limit: usize) -> Option<Vec<Vec<usize>>> {
    let mut controls = vec![0; spots.len()];
    arrows.iter().filter(|arrow| arrow.output.is_none()).for_each(|arrow| controls[arrow.to] += 1);
    let mut trunks: FxHashMap<Trunk, Vec<usize>> = FxHashMap::default();
    let mut routes = Vec::with_capacity(arrows.len());
    for arrow in arrows {
        let (top, bottom) = ends(arrow);
        let (key, root, tip) = match arrow.output {
            _ if arrow.from >= arrow.to => (Trunk::Back(top, bottom), top, bottom),
            None if controls[bottom] > FEW_CONTROLS => (Trunk::Entering(bottom), bottom, top),
            output => (Trunk::Leaving(top, output), top, bottom),
        };
        let trunk = trunks.entry(key).or_insert_with(|| vec![root]);
        let (root_row, is_upward) = (spots[root].row, root > tip);
        let length = root_row.abs_diff(spots[tip].row).max(1);
        let fork = length.min(trunk.len()) - 1;
        for step in trunk.len()..length {
            trunk.push(spots.len());
            let row = if is_upward { root_row - step } else { root_row + step };
            spots.push(Spot { row, ..Spot::default() });
        }
        let mut route = [&trunk[fork..length], &[tip]].concat();
        if is_upward {
            route.reverse();
        }
        for pair in route.windows(2).filter(|_| top != bottom) {
            spots[pair[0]].below.push(pair[1]);
            spots[pair[1]].above.push(pair[0]);
        }
        routes.push(route);
        if spots.len() > limit {
            return None;
        }
    }
    (spots.len() <= limit).then_some(routes)
}

/// Sweeps down and up, pulling each row toward the one before. The last sweeps keep the order and
/// heed both neighbouring rows, which straightens the edges.
fn arrange(spots: &mut [Spot], rows: &mut [Vec<usize>]) {
    let packed = |row: &Vec<usize>| row.iter().map(|&spot| spots[spot].width + GAP).sum();
    let width = rows.iter().map(packed).fold(0.0, f64::max) * SLACK;
    for row in rows.iter() {
        place(spots, &row.iter().map(|&spot| (spot, width / 2.0)).collect::<Vec<_>>(), width);
    }
    for sweep in 0..2 * SWEEPS {
        let (is_downward, is_sorting) = (sweep % 2 == 0, sweep < SWEEPS);
        for step in 0..rows.len() {
            let index = if is_downward { step } else { rows.len() - 1 - step };
            let wish = |&spot: &usize| {
                let Spot { above, below, x, .. } = &spots[spot];
                let (near, far) = if is_downward { (above, below) } else { (below, above) };
                let far = if is_sorting && !near.is_empty() { &[][..] } else { far };
                let total: f64 = near.iter().chain(far).map(|&other| spots[other].x).sum();
                let count = near.len() + far.len();
                (spot, if count == 0 { *x } else { total / count as f64 })
            };
            let mut wishes: Vec<(usize, f64)> = rows[index].iter().map(wish).collect();
            if is_sorting {
                wishes.sort_by(|a, b| a.1.total_cmp(&b.1));
                rows[index] = wishes.iter().map(|&(spot, _)| spot).collect();
            }
            place(spots, &wishes, width);
        }
    }
}

/// Puts a row's spots within `width`, in this order and without overlap, as near to their wishes as
/// can be.
fn place(spots: &mut [Spot], wishes: &[(usize, f64)], width: f64) {
    /// Neighbours that touch, and so move as one.
    struct Block {
        count: usize,
        weight: f64,
        shift: f64,
    }
    let mut blocks: Vec<Block> = Vec::new();
    let mut packed = 0.0;
    for &(spot, wish) in wishes {
        let spot = &mut spots[spot];
        spot.x = packed + spot.width / 2.0;
        packed += spot.width + GAP;
        // A box that hangs on one edge gives way to those that a path runs through.
        let weight = if spot.above.is_empty() || spot.below.is_empty() { 0.1 } else { 1.0 };
        let mut block = Block { count: 1, weight, shift: wish - spot.x };
        while let Some(left) = blocks.pop_if(|left| left.shift > block.shift) {
            let weight = left.weight + block.weight;
            let shift = (left.shift * left.weight + block.shift * block.weight) / weight;
            block = Block { count: left.count + block.count, weight, shift };
        }
        blocks.push(block);
    }
    let shifts = blocks.iter().flat_map(|block| std::iter::repeat_n(block.shift, block.count));
    let shifts = shifts.map(|shift| shift.min(width - packed).max(0.0));
    wishes.iter().zip(shifts).for_each(|(&(spot, _), shift)| spots[spot].x += shift);
}
