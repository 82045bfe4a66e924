//! Decision trees, as a model states them.

use runtime::{OpResult, bail, ensure};

/// What a feature is asked.
#[derive(Clone, Debug)]
pub enum Question {
    IsBelow(f64),
    IsAtMost(f64),
    IsAtLeast(f64),
    IsAbove(f64),
    IsNot(f64),
    IsAmong(Vec<f64>),
}

#[derive(Clone, Debug)]
pub struct Fork {
    pub feature: usize,
    pub question: Question,
    /// Whether NaN says yes. It does to `IsNot` in any case.
    pub if_missing: bool,
    /// The nodes that no and yes lead to. Several forks may lead to the same one.
    pub next: [usize; 2],
}

/// What a leaf gives to one target.
#[derive(Clone, Copy, Debug)]
pub struct Vote {
    pub target: usize,
    pub weight: f64,
}

#[derive(Clone, Debug)]
pub enum TreeNode {
    Fork(Fork),
    Leaf(Vec<Vote>),
}

/// How the votes for a target make its score.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Aggregate {
    Mean,
    Sum,
    Min,
    Max,
}

pub struct Trees {
    pub nodes: Vec<TreeNode>,
    pub roots: Vec<usize>,
    pub targets: usize,
    pub aggregate: Aggregate,
    /// What is added to each target's score. It may be empty.
    pub base: Vec<f64>,
    /// Whether its numbers are f64, which makes the scores so whatever the features are.
    pub is_double: bool,
}

impl Question {
    pub(super) fn thresholds(&self) -> &[f64] {
        match self {
            Self::IsAmong(members) => members,
            Self::IsBelow(threshold)
            | Self::IsAtMost(threshold)
            | Self::IsAtLeast(threshold)
            | Self::IsAbove(threshold)
            | Self::IsNot(threshold) => std::slice::from_ref(threshold),
        }
    }
}

impl Trees {
    pub(super) fn forks(&self) -> impl Iterator<Item = &Fork> {
        self.nodes.iter().filter_map(|node| match node {
            TreeNode::Fork(fork) => Some(fork),
            TreeNode::Leaf(_) => None,
        })
    }

    /// The nodes that a root leads to, each after all that it leads to. It checks them on the way.
    pub(super) fn bottom_up(&self) -> OpResult<Vec<usize>> {
        #[derive(Clone, Copy, PartialEq)]
        enum Visit {
            Never,
            Open,
            Done,
        }
        let (mut visits, mut order) = (vec![Visit::Never; self.nodes.len()], Vec::new());
        let mut pending: Vec<_> = self.roots.iter().rev().map(|&root| (root, false)).collect();
        while let Some((id, is_leaving)) = pending.pop() {
            let Some(visit) = visits.get_mut(id) else { bail!("there is no node {id}") };
            if is_leaving {
                *visit = Visit::Done;
                order.push(id);
            } else if *visit != Visit::Done {
                ensure!(*visit == Visit::Never, "a path through a tree goes round in a circle");
                *visit = Visit::Open;
                pending.push((id, true));
                match &self.nodes[id] {
                    TreeNode::Fork(fork) => pending.extend(fork.next.map(|next| (next, false))),
                    TreeNode::Leaf(votes) => {
                        for &Vote { target, .. } in votes {
                            ensure!(target < self.targets, "there is no target {target}");
                        }
                    }
                }
            }
        }
        Ok(order)
    }
}
