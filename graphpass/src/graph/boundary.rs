//! What goes into a graph, what comes out of it, and what must run.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Graph, NodeId, Port};

#[derive(Clone, Default)]
pub(super) struct Boundary {
    parameters: Vec<NodeId>,
    results: Vec<Port>,
    result_names: Vec<Option<Arc<str>>>,
    /// Each result's port and position, to find the results of a port or of a node.
    result_index: BTreeSet<(Port, usize)>,
    targets: Vec<NodeId>,
}

impl Boundary {
    pub(super) fn results_at(&self, port: Port) -> impl Iterator<Item = usize> {
        self.result_index.range((port, 0)..=(port, usize::MAX)).map(|&(_, position)| position)
    }

    pub(super) fn result_ports_of(&self, node: NodeId) -> impl Iterator<Item = Port> {
        let of_node = (node.port(0), 0)..=(node.port(usize::MAX), usize::MAX);
        self.result_index.range(of_node).map(|&(port, _)| port)
    }
}

impl<O> Graph<O> {
    /// The nodes whose values the caller gives, in order. Passes keep them, used or not.
    pub fn parameters(&self) -> &[NodeId] {
        &self.boundary.parameters
    }

    /// Whether the node is one of the [`parameters`](Self::parameters).
    pub fn is_parameter(&self, node: NodeId) -> bool {
        self.node(node).is_parameter
    }

    /// Appends a node to the parameters, unless it is one. Its role should be
    /// [`Parameter`](crate::Role::Parameter) or one with a default.
    pub fn add_parameter(&mut self, node: NodeId) {
        if !std::mem::replace(&mut self.node_mut(node).is_parameter, true) {
            self.boundary.parameters.push(node);
            self.touch(node);
        }
    }

    /// Takes a node off the parameters, so that the later ones move up. It stays in the graph.
    pub fn remove_parameter(&mut self, node: NodeId) {
        if std::mem::take(&mut self.node_mut(node).is_parameter) {
            self.boundary.parameters.retain(|&parameter| parameter != node);
            self.touch(node);
        }
    }

    /// Keeps only the parameters whose position `keep` accepts. The others stay in the graph.
    ///
    /// ```
    /// # use graphpass::{Graph, NamedOp};
    /// let mut graph: Graph<NamedOp> = "a = Input(); b = Input(); parameters: a, b".parse()?;
    /// graph.retain_parameters(|position| position == 1);
    /// assert!(graph.to_string().ends_with("parameters: b\n"));
    /// # Ok::<(), graphpass::Error>(())
    /// ```
    pub fn retain_parameters(&mut self, mut keep: impl FnMut(usize) -> bool) {
        for (index, node) in std::mem::take(&mut self.boundary.parameters).into_iter().enumerate() {
            self.node_mut(node).is_parameter = false;
            self.touch(node);
            if keep(index) {
                self.add_parameter(node);
            }
        }
    }

    /// The ports whose values the caller gets, in order. One port may stand there several times.
    pub fn results(&self) -> &[Port] {
        &self.boundary.results
    }

    /// The name under which the caller knows a result. It stays, whatever port comes to give it.
    pub fn result_name(&self, index: usize) -> Option<&str> {
        self.boundary.result_names.get(index)?.as_deref()
    }

    /// Whether any port of the node is a result.
    pub fn gives_result(&self, node: NodeId) -> bool {
        self.boundary.result_ports_of(node).next().is_some()
    }

    /// Whether the port is a result.
    pub fn is_result(&self, port: Port) -> bool {
        self.boundary.results_at(port).next().is_some()
    }

    /// Appends a result.
    pub fn add_result(&mut self, port: Port) {
        self.push_result(port, None);
    }

    /// Appends a result with the name under which the caller knows it.
    pub fn add_named_result(&mut self, name: impl AsRef<str>, port: Port) {
        self.push_result(port, Some(name.as_ref().into()));
    }

    /// Makes another port give the result at `index`.
    ///
    /// # Panics
    ///
    /// If there is no such result.
    pub fn set_result(&mut self, index: usize, port: Port) {
        let old = std::mem::replace(&mut self.boundary.results[index], port);
        self.boundary.result_index.remove(&(old, index));
        self.boundary.result_index.insert((port, index));
        self.touch(old.node);
        self.touch(port.node);
    }

    /// Keeps only the results whose position `keep` accepts.
    ///
    /// ```
    /// # use graphpass::{Graph, NamedOp};
    /// let mut graph: Graph<NamedOp> = "a = Op(); b = Op(); results: a, b, a".parse()?;
    /// graph.retain_results(|position| position != 1);
    /// assert!(graph.to_string().ends_with("results: a, a\n"));
    /// # Ok::<(), graphpass::Error>(())
    /// ```
    pub fn retain_results(&mut self, mut keep: impl FnMut(usize) -> bool) {
        let results = std::mem::take(&mut self.boundary.results);
        let names = std::mem::take(&mut self.boundary.result_names);
        self.boundary.result_index.clear();
        for (index, (port, name)) in results.into_iter().zip(names).enumerate() {
            self.touch(port.node);
            if keep(index) {
                self.push_result(port, name);
            }
        }
    }

    /// The nodes that must run though no result needs them, such as a function's side effects.
    pub fn targets(&self) -> &[NodeId] {
        &self.boundary.targets
    }

    /// Whether the node is one of the [`targets`](Self::targets).
    pub fn is_target(&self, node: NodeId) -> bool {
        self.node(node).is_target
    }

    /// Appends a node to the targets, unless it is one.
    pub fn add_target(&mut self, node: NodeId) {
        if !std::mem::replace(&mut self.node_mut(node).is_target, true) {
            self.boundary.targets.push(node);
            self.touch(node);
        }
    }

    /// Takes a node off the targets. It stays in the graph.
    pub fn remove_target(&mut self, node: NodeId) {
        if std::mem::take(&mut self.node_mut(node).is_target) {
            self.boundary.targets.retain(|&target| target != node);
            self.touch(node);
        }
    }

    fn push_result(&mut self, port: Port, name: Option<Arc<str>>) {
        self.boundary.result_index.insert((port, self.boundary.results.len()));
        self.boundary.results.push(port);
        self.boundary.result_names.push(name);
        self.touch(port.node);
    }
}
