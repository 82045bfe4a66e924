//! Control edges, which order two nodes and carry deadness but no value.

use smallvec::SmallVec;

use super::{Graph, NodeId};

/// The control edges that enter a node, and those that leave it.
pub(super) type Controls = [Ends; 2];
const IN: usize = 0;
const OUT: usize = 1;

#[derive(Clone, Default)]
pub(super) struct Ends {
    neighbours: SmallVec<[NodeId; 4]>,
    /// Where each edge stands in its neighbour's list, so that it can leave at once.
    places: SmallVec<[u32; 4]>,
}

impl<O> Graph<O> {
    /// The nodes that must have run before this one, in no particular order.
    pub fn control_inputs(&self, node: NodeId) -> &[NodeId] {
        self.node(node).controls.as_ref().map_or(&[], |ends| &ends[IN].neighbours)
    }

    /// The nodes that must wait for this one, in no particular order.
    pub fn control_outputs(&self, node: NodeId) -> &[NodeId] {
        self.node(node).controls.as_ref().map_or(&[], |ends| &ends[OUT].neighbours)
    }

    /// Whether a control edge leads from `from` to `to`.
    pub fn has_control(&self, from: NodeId, to: NodeId) -> bool {
        self.find_control(from, to).is_some()
    }

    /// Makes `to` wait for `from`, unless a control edge already says so.
    pub fn add_control(&mut self, from: NodeId, to: NodeId) {
        if self.has_control(from, to) {
            return;
        }
        let out_place = self.control_outputs(from).len() as u32;
        let in_place = self.control_inputs(to).len() as u32;
        for (node, side, neighbour, place) in [(from, OUT, to, in_place), (to, IN, from, out_place)]
        {
            let ends = self.ends_mut(node, side);
            ends.neighbours.push(neighbour);
            ends.places.push(place);
            self.touch(node);
        }
    }

    /// Removes a control edge, and tells whether it was there.
    pub fn remove_control(&mut self, from: NodeId, to: NodeId) -> bool {
        let found = self.find_control(from, to);
        if let Some(in_place) = found {
            self.unlink(to, IN, in_place);
        }
        found.is_some()
    }

    /// Removes the control edges that enter the node, and returns their sources.
    ///
    /// ```
    /// # use graphpass::{Graph, NamedOp};
    /// let mut graph: Graph<NamedOp> = "check = Assert(); y = Op(^check)".parse()?;
    /// let [check, y] = ["check", "y"].map(|name| graph.find(name).unwrap());
    /// assert_eq!(graph.take_control_inputs(y), [check]);
    /// assert!(!graph.has_control(check, y));
    /// # Ok::<(), graphpass::Error>(())
    /// ```
    pub fn take_control_inputs(&mut self, node: NodeId) -> Vec<NodeId> {
        let sources = self.control_inputs(node).to_vec();
        (0..sources.len()).rev().for_each(|place| self.unlink(node, IN, place));
        sources
    }

    /// Removes the control edges that leave the node, and returns their destinations.
    pub fn take_control_outputs(&mut self, node: NodeId) -> Vec<NodeId> {
        let destinations = self.control_outputs(node).to_vec();
        (0..destinations.len()).rev().for_each(|place| self.unlink(node, OUT, place));
        destinations
    }

    pub(super) fn clear_controls(&mut self, node: NodeId) {
        self.take_control_inputs(node);
        self.take_control_outputs(node);
    }

    /// The edge's place among the control inputs of `to`. Only the shorter list is searched.
    fn find_control(&self, from: NodeId, to: NodeId) -> Option<usize> {
        let (leaving, entering) = (self.control_outputs(from), self.control_inputs(to));
        if entering.len() <= leaving.len() {
            return entering.iter().position(|&source| source == from);
        }
        let out_place = leaving.iter().position(|&destination| destination == to)?;
        Some(self.node(from).controls.as_ref()?[OUT].places[out_place] as usize)
    }

    fn unlink(&mut self, node: NodeId, side: usize, place: usize) {
        let ends = self.ends_mut(node, side);
        let (neighbour, far_place) = (ends.neighbours[place], ends.places[place]);
        self.drop_end(node, side, place);
        self.drop_end(neighbour, 1 - side, far_place as usize);
    }

    fn drop_end(&mut self, node: NodeId, side: usize, place: usize) {
        let ends = self.ends_mut(node, side);
        ends.neighbours.swap_remove(place);
        ends.places.swap_remove(place);
        if let Some(&moved) = ends.neighbours.get(place) {
            let far_place = ends.places[place] as usize;
            self.ends_mut(moved, 1 - side).places[far_place] = place as u32;
        }
        self.touch(node);
    }

    fn ends_mut(&mut self, node: NodeId, side: usize) -> &mut Ends {
        &mut self.node_mut(node).controls.get_or_insert_default()[side]
    }
}
