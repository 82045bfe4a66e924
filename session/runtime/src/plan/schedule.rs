//! Finds a graph's Enter … Exit frames, and puts the work of each frame in order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use graphpass::{Graph, NodeId};
use rustc_hash::FxHashMap;

use crate::lowered::{Kind, LoweredOp};
use crate::{Error, Result};

/// The executor recurses once for each level.
const MAX_FRAME_DEPTH: usize = 64;

/// An index into [`Schedule::frames`].
pub(super) type FrameId = usize;
pub(super) const ROOT: FrameId = 0;

/// A unit of work. To the frame around it, a whole loop is one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Item {
    Node(NodeId),
    Loop(FrameId),
}

pub(super) struct Frame {
    pub(super) parent: FrameId,
    depth: usize,
    /// One of its Enter nodes, which stands for the loop in messages. The root has none.
    pub(super) entry: Option<NodeId>,
    pub(super) items: Vec<Item>,
}

#[derive(Clone, Copy)]
pub(super) struct Placement {
    /// The frame in whose iterations the node runs.
    pub(super) runs_in: FrameId,
    /// The frame that sees its outputs. It differs for Enter and Exit.
    pub(super) feeds: FrameId,
}

pub(super) struct Schedule {
    pub(super) frames: Vec<Frame>,
    pub(super) placements: FxHashMap<NodeId, Placement>,
}

impl Schedule {
    /// `order` is topological but for the back edges of loops.
    pub(super) fn new(graph: &Graph<LoweredOp>, order: &[NodeId]) -> Result<Self> {
        let root = Frame { parent: ROOT, depth: 0, entry: None, items: Vec::new() };
        let mut schedule = Self { frames: vec![root], placements: FxHashMap::default() };
        schedule.place(graph, order)?;
        if let [root] = &mut schedule.frames[..] {
            root.items = order.iter().map(|&node| Item::Node(node)).collect();
        } else {
            schedule.sort(graph, order)?;
        }
        Ok(schedule)
    }

    /// The item of `frame` that is, or holds, `node`; none if the node runs outside the frame.
    pub(super) fn item_in(&self, frame: FrameId, node: NodeId) -> Option<Item> {
        let (mut item, mut around) = (Item::Node(node), self.placements[&node].runs_in);
        while around != frame {
            if around == ROOT {
                return None;
            }
            (item, around) = (Item::Loop(around), self.frames[around].parent);
        }
        Some(item)
    }

    fn place(&mut self, graph: &Graph<LoweredOp>, order: &[NodeId]) -> Result<()> {
        let mut by_name = FxHashMap::default();
        for &node in order {
            let frames =
                forward_predecessors(graph, node).map(|source| self.placements[&source].feeds);
            let runs_in = frames.max_by_key(|&frame| self.frames[frame].depth).unwrap_or(ROOT);
            let Frame { parent, depth, .. } = self.frames[runs_in];
            let feeds = match &graph.op(node).kind {
                Kind::Enter { .. } if depth == MAX_FRAME_DEPTH => {
                    let fault = format!("nests loops more than {MAX_FRAME_DEPTH} deep");
                    return Err(misplaced(graph, node, &fault));
                }
                Kind::Enter { frame, .. } => {
                    *by_name.entry((runs_in, frame)).or_insert_with(|| {
                        let (entry, items) = (Some(node), Vec::new());
                        self.frames.push(Frame { parent: runs_in, depth: depth + 1, entry, items });
                        self.frames.len() - 1
                    })
                }
                Kind::Exit | Kind::NextIteration if runs_in == ROOT => {
                    return Err(misplaced(graph, node, "is not inside a loop"));
                }
                Kind::Exit => parent,
                _ => runs_in,
            };
            self.placements.insert(node, Placement { runs_in, feeds });
        }
        order.iter().try_for_each(|&node| self.check_edges(graph, node))
    }

    fn check_edges(&self, graph: &Graph<LoweredOp>, node: NodeId) -> Result<()> {
        for source in graph.predecessors(node) {
            let from = self.placements[&source].feeds;
            let allowed = match graph.op(source).kind {
                Kind::NextIteration => {
                    matches!(graph.op(node).kind, Kind::Merge)
                        && from == self.placements[&node].runs_in
                }
                _ => self.item_in(from, node).is_some(),
            };
            if !allowed {
                let source = &graph.op(source).origin.node;
                let fault =
                    format!("reads '{source}' across the border of a loop or of its iterations");
                return Err(misplaced(graph, node, &fault));
            }
        }
        Ok(())
    }

    /// Sorts the items of all frames at once, keeping to `order` where the edges leave a choice.
    fn sort(&mut self, graph: &Graph<LoweredOp>, order: &[NodeId]) -> Result<()> {
        #[derive(Default)]
        struct Entry {
            rank: usize,
            waits_for: usize,
            followers: Vec<Item>,
        }
        let mut entries: FxHashMap<Item, Entry> = FxHashMap::default();
        for (rank, &node) in order.iter().enumerate() {
            entries.entry(Item::Node(node)).or_default().rank = rank;
            if let Kind::Enter { .. } = graph.op(node).kind {
                entries.entry(Item::Loop(self.placements[&node].feeds)).or_default().rank = rank;
            }
            for source in forward_predecessors(graph, node) {
                let (before, after) = self.siblings(source, node);
                entries.entry(before).or_default().followers.push(after);
                entries.entry(after).or_default().waits_for += 1;
            }
        }

        let starts = entries.iter().filter(|(_, entry)| entry.waits_for == 0);
        let mut ready: BinaryHeap<_> =
            starts.map(|(&item, entry)| Reverse((entry.rank, item))).collect();
        while let Some(Reverse((_, item))) = ready.pop() {
            let frame = match item {
                Item::Node(node) => self.placements[&node].runs_in,
                Item::Loop(frame) => self.frames[frame].parent,
            };
            self.frames[frame].items.push(item);
            for follower in entries.remove(&item).unwrap_or_default().followers {
                let entry = entries.entry(follower).or_default();
                entry.waits_for -= 1;
                if entry.waits_for == 0 {
                    ready.push(Reverse((entry.rank, follower)));
                }
            }
        }
        if !entries.is_empty() {
            return Err(Error::InvalidGraph("a loop's input depends on its own result".into()));
        }

        // A value for the next iteration is written once this iteration's Merge has taken the old one.
        let is_back_edge = |item: &Item| matches!(item, &Item::Node(node) if matches!(graph.op(node).kind, Kind::NextIteration));
        self.frames.iter_mut().for_each(|frame| frame.items.sort_by_key(is_back_edge));
        Ok(())
    }

    /// The two items, of the innermost frame that holds both nodes, that an edge joins.
    fn siblings(&self, source: NodeId, node: NodeId) -> (Item, Item) {
        let mut frame = self.placements[&source].runs_in;
        loop {
            match (self.item_in(frame, source), self.item_in(frame, node)) {
                (Some(before), Some(after)) => return (before, after),
                _ => frame = self.frames[frame].parent,
            }
        }
    }
}

fn forward_predecessors(graph: &Graph<LoweredOp>, node: NodeId) -> impl Iterator<Item = NodeId> {
    graph.predecessors(node).filter(|&source| !matches!(graph.op(source).kind, Kind::NextIteration))
}

pub(super) fn misplaced(graph: &Graph<LoweredOp>, node: NodeId, fault: &str) -> Error {
    let origin = &graph.op(node).origin;
    Error::InvalidGraph(format!("node '{}' ({}) {fault}", origin.node, origin.op))
}
