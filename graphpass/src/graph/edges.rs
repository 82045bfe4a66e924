//! Data edges. Each is stored at both ends, so that either end can be read and cut at once.

use smallvec::SmallVec;

use super::{Graph, Inlet, NodeId, Port};
use crate::{Error, Operator, Result};

#[derive(Clone)]
pub(super) struct Output {
    index: usize,
    consumers: SmallVec<[Inlet; 1]>,
}

impl<O> Graph<O> {
    /// What feeds each input slot of the node.
    pub fn inputs(&self, node: NodeId) -> &[Option<Port>] {
        &self.node(node).inputs
    }

    /// What feeds this input, or `None` if it is unconnected or past the last slot.
    pub fn input(&self, node: NodeId, slot: usize) -> Option<Port> {
        self.inputs(node).get(slot).copied().flatten()
    }

    /// The inputs that a port feeds, in no particular order. The graph's results are not among
    /// them: see [`use_count`](Self::use_count).
    pub fn consumers(&self, port: Port) -> &[Inlet] {
        let outputs = &self.node(port.node).outputs;
        match outputs.binary_search_by_key(&port.index, |output| output.index) {
            Ok(found) => &outputs[found].consumers,
            Err(_) => &[],
        }
    }

    /// Every data edge that leaves the node, by port.
    ///
    /// ```
    /// # use graphpass::{Graph, NamedOp};
    /// let graph: Graph<NamedOp> = "x = Split(); y = Op(x:1, x:0)".parse()?;
    /// let edges = graph.data_outputs(graph.find("x").unwrap());
    /// assert!(edges.map(|(port, inlet)| (port.index, inlet.slot)).eq([(0, 1), (1, 0)]));
    /// # Ok::<(), graphpass::Error>(())
    /// ```
    pub fn data_outputs(&self, node: NodeId) -> impl Iterator<Item = (Port, Inlet)> {
        self.node(node).outputs.iter().flat_map(move |output| {
            output.consumers.iter().map(move |&inlet| (node.port(output.index), inlet))
        })
    }

    /// The number of inputs and results that a port feeds.
    pub fn use_count(&self, port: Port) -> usize {
        self.consumers(port).len() + self.boundary.results_at(port).count()
    }

    /// The node's ports that feed an input or a result, in order.
    pub fn used_ports(&self, node: NodeId) -> impl Iterator<Item = Port> + use<O> {
        let outputs = self.node(node).outputs.iter().filter(|output| !output.consumers.is_empty());
        let mut ports: SmallVec<[Port; 2]> = outputs.map(|out| node.port(out.index)).collect();
        ports.extend(self.boundary.result_ports_of(node));
        ports.sort_unstable();
        ports.dedup();
        ports.into_iter()
    }

    /// Whether anything needs the node: a consumer, a control edge, a result, or being a target.
    pub fn is_used(&self, node: NodeId) -> bool {
        self.successors(node).next().is_some() || self.is_target(node) || self.gives_result(node)
    }

    /// Connects a free input, adding slots if the node has too few.
    ///
    /// ```
    /// # use graphpass::{Graph, NamedOp};
    /// let mut graph: Graph<NamedOp> = "x = Input(); y = Op()".parse()?;
    /// let [x, y] = ["x", "y"].map(|name| graph.find(name).unwrap());
    /// graph.connect(x.into(), y, 1)?;
    /// assert_eq!(graph.inputs(y), [None, Some(x.into())]);
    /// assert!(graph.connect(x.into(), y, 1).is_err());
    /// # Ok::<(), graphpass::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the input already has a producer, which then stays.
    pub fn connect(&mut self, from: Port, node: NodeId, slot: usize) -> Result<()> {
        if let Some(producer) = self.input(node, slot) {
            let (node, producer) = (self.name(node).to_owned(), self.port_name(producer));
            return Err(Error::InputTaken { node, slot, producer });
        }
        self.set_input(node, slot, from);
        Ok(())
    }

    /// Connects, reconnects or (given `None`) disconnects an input, adding slots if the node has
    /// too few.
    pub fn set_input(&mut self, node: NodeId, slot: usize, from: impl Into<Option<Port>>) {
        let from = from.into();
        let consumer = self.node_mut(node);
        if slot >= consumer.inputs.len() {
            consumer.inputs.resize(slot + 1, None);
            consumer.places.resize(slot + 1, 0);
        }
        let old = std::mem::replace(&mut consumer.inputs[slot], from);
        if old == from {
            return;
        }
        let old_place = consumer.places[slot];
        self.touch(node);
        if let Some(old) = old {
            let consumers = self.consumers_mut(old);
            consumers.swap_remove(old_place as usize);
            if let Some(&moved) = consumers.get(old_place as usize) {
                self.node_mut(moved.node).places[moved.slot] = old_place;
            }
            self.touch(old.node);
        }
        if let Some(from) = from {
            let consumers = self.consumers_mut(from);
            let place = consumers.len() as u32;
            consumers.push(Inlet { node, slot });
            self.node_mut(node).places[slot] = place;
            self.touch(from.node);
        }
    }

    /// Replaces all input slots of the node, which then has as many as are given.
    pub fn set_inputs(&mut self, node: NodeId, inputs: impl IntoIterator<Item = Option<Port>>) {
        let mut count = 0;
        for input in inputs {
            self.set_input(node, count, input);
            count += 1;
        }
        for slot in count..self.inputs(node).len() {
            self.set_input(node, slot, None);
        }
        let consumer = self.node_mut(node);
        consumer.inputs.truncate(count);
        consumer.places.truncate(count);
    }

    /// Makes the inputs and results that `old` feeds come from `new`, and still wait for the
    /// control inputs of `old`'s node. For a result, those become targets.
    ///
    /// Two kinds of input stay: those of `new`'s own node, so that a node that was added on top of
    /// `old` can take its place, and those of a `Merge` if there are control inputs, whose deadness
    /// it would ignore. Tensor names stay too.
    ///
    /// ```
    /// # use graphpass::{Graph, NamedOp};
    /// let mut graph: Graph<NamedOp> = "x = Input(); c = Check(); a = Copy(x, ^c); y = Sin(a)".parse()?;
    /// graph.replace_uses(graph.find_tensor("a").unwrap(), graph.find_tensor("x").unwrap());
    /// assert!(graph.to_string().contains("y = Sin(x, ^c)"));
    /// # Ok::<(), graphpass::Error>(())
    /// ```
    pub fn replace_uses(&mut self, old: Port, new: Port)
    where
        O: Operator,
    {
        let mut sources = self.control_inputs(old.node).to_vec();
        sources.retain(|&source| !self.has_control(source, new.node));
        if sources.is_empty() || self.predecessors(new.node).any(|node| node == old.node) {
            return self.move_uses(old, new);
        }
        for inlet in self.consumers(old).to_vec() {
            if !self.is_merge(inlet.node) {
                self.set_input(inlet.node, inlet.slot, new);
                self.add_controls(&sources, inlet.node);
            }
        }
        if self.is_result(old) {
            sources.into_iter().for_each(|source| self.add_target(source));
            self.move_results(old, new);
        }
    }

    /// As [`replace_uses`](Self::replace_uses), but moves only data edges, for a rewrite that sees
    /// to the control edges itself.
    ///
    /// ```
    /// # use graphpass::{Graph, NamedOp};
    /// let mut graph: Graph<NamedOp> = "x = Input(); y = Op(x); results: x".parse()?;
    /// let x = graph.find_tensor("x").unwrap();
    /// let probe = graph.add("probe", NamedOp::new("Log"), &[x]);
    /// graph.move_uses(x, probe.into());
    /// assert_eq!(graph, "x = Input(); probe = Log(x); y = Op(probe); results: probe".parse()?);
    /// # Ok::<(), graphpass::Error>(())
    /// ```
    pub fn move_uses(&mut self, old: Port, new: Port) {
        if old == new {
            return;
        }
        let consumers: SmallVec<[Inlet; 4]> = self.consumers(old).into();
        for inlet in consumers.into_iter().filter(|inlet| inlet.node != new.node) {
            self.set_input(inlet.node, inlet.slot, new);
        }
        self.move_results(old, new);
    }

    fn move_results(&mut self, old: Port, new: Port) {
        let results: SmallVec<[usize; 2]> = self.boundary.results_at(old).collect();
        for index in results {
            self.set_result(index, new);
        }
    }

    pub(super) fn disconnect_consumers(&mut self, node: NodeId) {
        let inlets: SmallVec<[Inlet; 4]> = self.data_outputs(node).map(|edge| edge.1).collect();
        for inlet in inlets {
            self.set_input(inlet.node, inlet.slot, None);
        }
    }

    fn consumers_mut(&mut self, port: Port) -> &mut SmallVec<[Inlet; 1]> {
        let outputs = &mut self.node_mut(port.node).outputs;
        let found = outputs.binary_search_by_key(&port.index, |output| output.index);
        let place = found.unwrap_or_else(|gap| {
            outputs.insert(gap, Output { index: port.index, consumers: SmallVec::new() });
            gap
        });
        &mut outputs[place].consumers
    }
}
