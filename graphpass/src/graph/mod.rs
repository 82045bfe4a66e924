//! The graph: an arena of named nodes. Its edges, boundary and checks are in the submodules.

mod boundary;
mod control;
mod cut;
mod edges;
mod names;
mod nested;
mod order;
mod validate;

use std::sync::Arc;

use smallvec::SmallVec;

use crate::{Error, Result};
use boundary::Boundary;
use control::Controls;
pub use cut::Cut;
use edges::Output;
use names::Names;

/// A node of one graph. It stays valid until that node is removed, and is never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(u32);

impl NodeId {
    /// A number below [`Graph::id_bound`], for keeping data about nodes in a vector.
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// The node's output at `index`.
    pub fn port(self, index: usize) -> Port {
        Port { node: self, index }
    }
}

/// An output of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Port {
    /// The producer.
    pub node: NodeId,
    /// Which of its outputs.
    pub index: usize,
}

/// The node's first output.
impl From<NodeId> for Port {
    fn from(node: NodeId) -> Self {
        node.port(0)
    }
}

/// An input of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Inlet {
    /// The consumer.
    pub node: NodeId,
    /// Which of its inputs.
    pub slot: usize,
}

/// A dataflow graph over the op set `O`.
///
/// Nodes have unique names. Data edges lead from a [`Port`] to an [`Inlet`], which may also be
/// unconnected. Control edges lead from node to node. The graph's boundary is its
/// [`parameters`](Self::parameters), [`results`](Self::results) and [`targets`](Self::targets).
/// An edit costs what it touches, however large the graph and however many consumers a port has.
///
/// ```
/// # use graphpass::{Graph, Inlet, NamedOp};
/// let mut graph = Graph::new();
/// let parts = graph.add("parts", NamedOp::new("Read").with_output_count(2), &[]);
/// let log = graph.add_with_slots("log", NamedOp::new("Log"), [None, Some(parts.port(1))]);
/// graph.add_result(parts.port(1));
/// graph.add_target(log);
///
/// assert_eq!(graph.consumers(parts.port(1)), [Inlet { node: log, slot: 1 }]);
/// assert_eq!(graph.use_count(parts.port(1)), 2);
/// assert!(graph.used_ports(parts).eq([parts.port(1)]));
/// assert_eq!(graph.to_string(), "parts = Read()\nlog = Log(_, parts:1)\nresults: parts:1\ntargets: log\n");
/// ```
///
/// # Panics
///
/// Like indexing, a method panics if given the id of a removed node, or one of another graph.
#[derive(Clone)]
pub struct Graph<O> {
    nodes: Vec<Option<Node<O>>>,
    len: usize,
    names: Names,
    boundary: Boundary,
    /// Counts edits, so that the pass manager can tell whether a pass did anything.
    revision: u64,
    /// The nodes that edits have touched, while the pass manager listens.
    journal: Option<Vec<NodeId>>,
}

#[derive(Clone)]
struct Node<O> {
    name: Arc<str>,
    op: O,
    inputs: SmallVec<[Option<Port>; 2]>,
    /// Where each input stands among its producer's consumers, so that it can leave at once.
    places: SmallVec<[u32; 4]>,
    /// The outputs that have had a consumer, sorted by index.
    outputs: SmallVec<[Output; 1]>,
    controls: Option<Box<Controls>>,
    is_parameter: bool,
    is_target: bool,
}

impl<O> Default for Graph<O> {
    fn default() -> Self {
        Self::new()
    }
}

impl<O> Graph<O> {
    /// An empty graph.
    pub fn new() -> Self {
        Self::with_capacity(0)
    }

    /// An empty graph with room for this many nodes.
    pub fn with_capacity(nodes: usize) -> Self {
        Graph {
            nodes: Vec::with_capacity(nodes),
            len: 0,
            names: Names::with_capacity(nodes),
            boundary: Boundary::default(),
            revision: 0,
            journal: None,
        }
    }

    /// The number of nodes, not counting those in bodies.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no nodes.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// A number above the [`index`](NodeId::index) of every node so far.
    ///
    /// ```
    /// # use graphpass::{Graph, NamedOp};
    /// let mut graph: Graph<NamedOp> = "a = Op(); b = Op()".parse()?;
    /// graph.remove(graph.find("a").unwrap());
    /// let mut is_seen = vec![false; graph.id_bound()];
    /// graph.nodes().for_each(|node| is_seen[node.index()] = true);
    /// assert_eq!(is_seen, [false, true]);
    /// # Ok::<(), graphpass::Error>(())
    /// ```
    pub fn id_bound(&self) -> usize {
        self.nodes.len()
    }

    /// All nodes, in the order in which they were added.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = NodeId> + Clone {
        self.nodes_from(0)
    }

    /// The nodes that were added since [`id_bound`](Self::id_bound) was `first`.
    pub(crate) fn nodes_from(
        &self,
        first: usize,
    ) -> impl DoubleEndedIterator<Item = NodeId> + Clone {
        (first as u32..self.nodes.len() as u32).map(NodeId).filter(|&node| self.contains(node))
    }

    /// Whether the node is still in the graph.
    pub fn contains(&self, node: NodeId) -> bool {
        matches!(self.nodes.get(node.index()), Some(Some(_)))
    }

    /// Adds a node. If `name` is taken, a suffix such as `_1` makes it unique.
    pub fn add(&mut self, name: impl AsRef<str>, op: O, inputs: &[Port]) -> NodeId {
        self.add_with_slots(name, op, inputs.iter().copied().map(Some))
    }

    /// Like [`add`](Self::add), for a node some of whose inputs are unconnected.
    pub fn add_with_slots(
        &mut self,
        name: impl AsRef<str>,
        op: O,
        inputs: impl IntoIterator<Item = Option<Port>>,
    ) -> NodeId {
        let node = NodeId(u32::try_from(self.nodes.len()).expect("fewer than 2^32 nodes"));
        let name = self.names.claim(name.as_ref(), node);
        self.nodes.push(Some(Node {
            name,
            op,
            inputs: SmallVec::new(),
            places: SmallVec::new(),
            outputs: SmallVec::new(),
            controls: None,
            is_parameter: false,
            is_target: false,
        }));
        self.len += 1;
        self.touch(node);
        self.set_inputs(node, inputs);
        node
    }

    /// Adds a node under exactly this name.
    ///
    /// # Errors
    ///
    /// If the name is taken.
    pub fn try_add(&mut self, name: impl AsRef<str>, op: O, inputs: &[Port]) -> Result<NodeId> {
        let name = name.as_ref();
        match self.find(name) {
            Some(_) => Err(Error::DuplicateNode { name: name.to_owned() }),
            None => Ok(self.add(name, op, inputs)),
        }
    }

    /// Removes a node with all its edges, and returns its op.
    ///
    /// Its consumers are left with unconnected inputs, and it stops being a parameter or a target.
    /// A result that it gave must be set anew before the graph is valid again.
    pub fn remove(&mut self, node: NodeId) -> O {
        self.set_inputs(node, []);
        self.disconnect_consumers(node);
        self.clear_controls(node);
        self.remove_parameter(node);
        self.remove_target(node);
        self.touch(node);
        let removed = self.nodes[node.index()].take().expect("the node was just read");
        self.names.release(&removed.name);
        self.len -= 1;
        removed.op
    }

    /// The node's op.
    pub fn op(&self, node: NodeId) -> &O {
        &self.node(node).op
    }

    /// The node's op, to change it. This counts as an edit.
    pub fn op_mut(&mut self, node: NodeId) -> &mut O {
        self.touch_with_consumers(node);
        &mut self.node_mut(node).op
    }

    /// Gives the node another op, keeping its name and edges, and returns the old one.
    pub fn replace_op(&mut self, node: NodeId, op: O) -> O {
        std::mem::replace(self.op_mut(node), op)
    }

    /// The nodes that `node` waits for, once for each edge: data by slot, then control.
    pub fn predecessors(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let producers = self.inputs(node).iter().flatten().map(|port| port.node);
        producers.chain(self.control_inputs(node).iter().copied())
    }

    /// The nodes that wait for `node`, once for each edge: data by port, then control.
    pub fn successors(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let consumers = self.data_outputs(node).map(|(_, inlet)| inlet.node);
        consumers.chain(self.control_outputs(node).iter().copied())
    }

    /// A number that grows with every edit.
    pub(crate) fn revision(&self) -> u64 {
        self.revision
    }

    /// Runs `edit`, and appends to `touched` the nodes whose op or edges it changed.
    pub(crate) fn record<T>(
        &mut self,
        touched: &mut Vec<NodeId>,
        edit: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.journal = Some(std::mem::take(touched));
        let outcome = edit(self);
        *touched = self.journal.take().unwrap_or_default();
        outcome
    }

    #[track_caller]
    fn node(&self, node: NodeId) -> &Node<O> {
        self.nodes[node.index()].as_ref().expect("the node was removed")
    }

    #[track_caller]
    fn node_mut(&mut self, node: NodeId) -> &mut Node<O> {
        self.nodes[node.index()].as_mut().expect("the node was removed")
    }

    fn touch(&mut self, node: NodeId) {
        self.revision += 1;
        if let Some(journal) = &mut self.journal {
            journal.push(node);
        }
    }

    fn touch_with_consumers(&mut self, node: NodeId) {
        self.touch(node);
        if let Some(mut journal) = self.journal.take() {
            journal.extend(self.successors(node));
            self.journal = Some(journal);
        }
    }
}
