//! Copying the part of a graph that one request needs.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Graph, NodeId, Port};
use crate::{Error, Operator, Result, Role};

/// What a run gives, what it wants back, and what else it must run. See [`Graph::cut`].
///
/// ```
/// # use graphpass::{Cut, Graph, NamedOp};
/// let graph: Graph<NamedOp> = "x = Input(); a = Sin(x); b = Cos(a); c = Exp(b)".parse()?;
/// let port = |name| graph.find_tensor(name).unwrap();
/// let middle = graph.cut(&Cut::new().feed(port("a")).fetch("y", port("b")))?;
/// assert_eq!((middle.len(), middle.parameters().len(), middle.result_name(0)), (2, 1, Some("y")));
/// # Ok::<(), graphpass::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Cut {
    feeds: Vec<Port>,
    fetches: Vec<(String, Port)>,
    targets: Vec<NodeId>,
    keeps_defaults_open: bool,
}

impl Cut {
    /// A request for nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives a tensor from outside, whatever computes it in the graph.
    #[must_use]
    pub fn feed(mut self, port: Port) -> Self {
        self.feeds.push(port);
        self
    }

    /// Asks for a tensor, which becomes a result of this name.
    #[must_use]
    pub fn fetch(mut self, name: impl Into<String>, port: Port) -> Self {
        self.fetches.push((name.into(), port));
        self
    }

    /// Asks for a node to run.
    #[must_use]
    pub fn target(mut self, node: NodeId) -> Self {
        self.targets.push(node);
        self
    }

    /// Lets a parameter with a default stay a parameter though it is not fed, as a graph that is
    /// written back to a file needs. Otherwise passes take it for its default.
    ///
    /// ```
    /// # use graphpass::{Cut, Graph, NamedOp, Role};
    /// let mut graph = Graph::new();
    /// let half = graph.add("half", NamedOp::new("Const").with_role(Role::Constant(0.5.into())), &[]);
    /// let rate = graph.add("rate", NamedOp::new("Input").with_role(Role::ParameterWithDefault), &[half.into()]);
    /// graph.add_parameter(rate);
    ///
    /// let cut = Cut::new().fetch("rate", rate.into());
    /// assert_eq!(graph.cut(&cut)?.parameters().len(), 0);
    /// assert_eq!(graph.cut(&cut.keep_defaults_open())?.parameters().len(), 1);
    /// # Ok::<(), graphpass::Error>(())
    /// ```
    #[must_use]
    pub fn keep_defaults_open(mut self) -> Self {
        self.keeps_defaults_open = true;
        self
    }
}

/// Outputs past this many keep their tensor names only if they are used.
const NAMED_OUTPUTS: usize = 16;

impl<O: Operator> Graph<O> {
    /// A copy of what the fetches and targets reach without passing a feed. It costs what it
    /// copies, however large the rest of the graph.
    ///
    /// The copy's parameters are the feeds, in order, and then the other parameters that were
    /// reached, which a run would lack. Its results are the fetches. Nodes keep their names.
    /// The producer of a fed tensor still runs if another port or a control edge needs it.
    ///
    /// # Errors
    ///
    /// If a port does not exist, is fed twice, or has no [stand-in](Operator::stand_in).
    pub fn cut(&self, cut: &Cut) -> Result<Graph<O>> {
        let mut fed = FxHashSet::default();
        for &port in &cut.feeds {
            self.check_port(port)?;
            if !fed.insert(port) {
                return Err(Error::FedTwice { name: self.port_name(port) });
            }
        }
        cut.fetches.iter().try_for_each(|(_, port)| self.check_port(*port))?;

        let reached = self.reached_by(cut, &fed);
        let mut copy = Graph::with_capacity(reached.len() + fed.len());
        let mut nodes = FxHashMap::with_capacity_and_hasher(reached.len(), Default::default());
        for &node in &reached {
            nodes.insert(node, copy.add(self.name(node), self.op(node).clone(), &[]));
        }
        let mut feeds = FxHashMap::default();
        for &port in &cut.feeds {
            let parameter = copy.add(self.name(port.node), self.parameter_for(port)?, &[]);
            copy.add_parameter(parameter);
            feeds.insert(port, Port::from(parameter));
            if self.is_placeholder(port.node) {
                nodes.insert(port.node, parameter);
            }
        }
        let copied = |port: Port| match feeds.get(&port) {
            Some(&parameter) => parameter,
            None => nodes[&port.node].port(port.index),
        };
        for &node in &reached {
            let twin = nodes[&node];
            copy.set_inputs(twin, self.inputs(node).iter().map(|input| input.map(copied)));
            for source in self.control_inputs(node) {
                copy.add_control(nodes[source], twin);
            }
            match self.op(node).role() {
                Role::Parameter => copy.add_parameter(twin),
                Role::ParameterWithDefault if cut.keeps_defaults_open => copy.add_parameter(twin),
                _ => {}
            }
        }
        cut.fetches.iter().for_each(|(name, port)| copy.add_named_result(name, copied(*port)));
        cut.targets.iter().for_each(|target| copy.add_target(nodes[target]));

        if self.tensor_names().next().is_some() {
            let outputs = reached.iter().flat_map(|&node| {
                let first = 0..self.op(node).output_count().min(NAMED_OUTPUTS);
                let later = copy.used_ports(nodes[&node]).map(|port| port.index);
                let indices = first.chain(later.filter(|&index| index >= NAMED_OUTPUTS));
                indices.map(move |index| node.port(index))
            });
            for port in cut.feeds.iter().copied().chain(outputs).collect::<Vec<_>>() {
                if let Some(name) = self.tensor_name(port) {
                    copy.name_tensor(name, copied(port))?;
                }
            }
        }
        Ok(copy)
    }

    /// The nodes that must run, in the order in which they were added.
    fn reached_by(&self, cut: &Cut, fed: &FxHashSet<Port>) -> Vec<NodeId> {
        let producer = |port: &Port| (!fed.contains(port)).then_some(port.node);
        let mut pending = cut.targets.clone();
        pending.extend(cut.fetches.iter().filter_map(|(_, port)| producer(port)));
        let mut reached = FxHashSet::default();
        while let Some(node) = pending.pop() {
            let is_replaced = fed.contains(&node.into()) && self.is_placeholder(node);
            if !is_replaced && reached.insert(node) {
                pending.extend(self.inputs(node).iter().flatten().filter_map(producer));
                pending.extend(self.control_inputs(node));
            }
        }
        let mut reached: Vec<NodeId> = reached.into_iter().collect();
        reached.sort_unstable();
        reached
    }

    fn is_placeholder(&self, node: NodeId) -> bool {
        matches!(self.op(node).role(), Role::Parameter)
    }

    fn parameter_for(&self, port: Port) -> Result<O> {
        let op = self.op(port.node);
        if self.is_placeholder(port.node) {
            return Ok(op.clone());
        }
        op.stand_in(port.index).ok_or_else(|| Error::Malformed {
            node: self.name(port.node).to_owned(),
            op: op.name().to_owned(),
            problem: "cannot be fed".to_owned(),
        })
    }
}
