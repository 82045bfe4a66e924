//! Trees as one flat table, which is walked without a branch.
//!
//! A processor cannot predict a fork, and each step waits for the loads of the one before. So a step
//! works out where the next is, and several walks go side by side.

use std::ops::Range;

use super::keys::{Answer, Columns};
use super::trees::{TreeNode, Trees, Vote};

/// How many walks go side by side.
pub const LANES: usize = 8;

/// Leads to the step after `next` if the column's key is one of the `len` from `start`, and else to
/// `next`. A leaf takes no key, leads to itself, and has its number in `start`.
#[derive(Clone, Copy, Default)]
struct Step {
    column: u32,
    start: u32,
    len: u32,
    next: u32,
}

/// A step that has no place in the table yet.
#[derive(Clone, Copy, Default)]
struct Subtree {
    top: Step,
    depth: u32,
}

#[derive(Clone, Copy)]
pub struct Root {
    pub step: u32,
    /// The most steps to a leaf.
    pub depth: u32,
}

pub struct Layout {
    pub columns: Columns,
    pub roots: Vec<Root>,
    steps: Vec<Step>,
    /// Where each leaf's votes are. It is empty if each has exactly one.
    pub leaves: Vec<Range<usize>>,
    pub votes: Vec<Vote>,
}

impl Layout {
    pub fn new(trees: &Trees, bottom_up: &[usize], is_double: bool) -> Self {
        let (columns, (roots, steps, leaves, votes)) =
            (Columns::new(trees, is_double), Default::default());
        let mut layout = Self { columns, roots, steps, leaves, votes };
        let mut subtrees = vec![Subtree::default(); trees.nodes.len()];
        for &id in bottom_up {
            subtrees[id] = match &trees.nodes[id] {
                TreeNode::Leaf(votes) => layout.leaf(votes),
                TreeNode::Fork(fork) => {
                    let Answer { is_yes, keys } = layout.columns.answer(fork);
                    let [no, yes] = fork.next.map(|next| subtrees[next]);
                    let sides = if is_yes { [no, yes] } else { [yes, no] };
                    layout.search(layout.columns.of(fork) as u32, &keys, sides)
                }
            };
        }
        for &root in &trees.roots {
            let root = Root { step: layout.place(subtrees[root]), depth: subtrees[root].depth };
            layout.roots.push(root);
        }
        if layout.leaves.iter().all(|votes| votes.len() == 1) {
            layout.leaves = Vec::new();
        }
        layout
    }

    /// The leaves that these steps lead to, within `depth` steps. `key` gets a lane and a column.
    #[inline(always)]
    pub fn descend(
        &self,
        mut at: [u32; LANES],
        depth: u32,
        key: impl Fn(usize, usize) -> u32,
    ) -> [usize; LANES] {
        const STEPS_BETWEEN_CHECKS: u32 = 6;
        let steps = &self.steps[..];
        for done in 1..depth + 1 {
            for (lane, at) in at.iter_mut().enumerate() {
                let Step { column, start, len, next } = steps[*at as usize];
                *at = next + u32::from(key(lane, column as usize).wrapping_sub(start) < len);
            }
            if done % STEPS_BETWEEN_CHECKS == 0
                && at.iter().fold(0, |lens, &at| lens | steps[at as usize].len) == 0
            {
                break;
            }
        }
        std::array::from_fn(|lane| steps[at[lane] as usize].start as usize)
    }

    fn leaf(&mut self, votes: &[Vote]) -> Subtree {
        let (number, first) = (self.leaves.len() as u32, self.votes.len());
        // The sum turns -0 into 0, as a score of -0 means that nothing voted.
        self.votes.extend(votes.iter().map(|&vote| Vote { weight: vote.weight + 0.0, ..vote }));
        self.leaves.push(first..self.votes.len());
        Subtree { top: Step { start: number, ..Step::default() }, depth: 0 }
    }

    /// A binary search, which leads to the second side for a key in any of the ranges.
    fn search(&mut self, column: u32, ranges: &[Range<u32>], sides: [Subtree; 2]) -> Subtree {
        let (keys, [outside, inside]) = match ranges {
            [] => return sides[0],
            [only] => (only.clone(), sides),
            _ => {
                let (low, high) = ranges.split_at(ranges.len() / 2);
                (0..high[0].start, [high, low].map(|half| self.search(column, half, sides)))
            }
        };
        let next = self.place(outside);
        self.place(inside);
        let top = Step { column, start: keys.start, len: keys.end - keys.start, next };
        Subtree { top, depth: 1 + outside.depth.max(inside.depth) }
    }

    fn place(&mut self, Subtree { top, depth }: Subtree) -> u32 {
        let at = self.steps.len() as u32;
        self.steps.push(if depth == 0 { Step { next: at, ..top } } else { top });
        at
    }
}
