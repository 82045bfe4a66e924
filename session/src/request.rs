//! What a run is asked for, by name.

use graphpass::{Cut, Graph, NamedOp, NodeId, Operator, Port};
use rustc_hash::FxHashSet;

use crate::{Error, Result};

/// The tensors that a run is given and asked for, and the nodes that it must run.
///
/// A TensorFlow tensor is called `node:k`, or just `node` for output 0. An ONNX tensor has a name
/// of its own. Any tensor can be fed or fetched, and only what is needed runs.
///
/// ```
/// # use session::{DType, Request};
/// # let g = session::build::GraphBuilder::new();
/// # let _ = (g.placeholder("x", DType::I32, &[]) + 1).named("y");
/// # let session = g.session()?;
/// let prepared = session.prepare(&Request::new().feed("x:0").fetch("y:0"))?;
/// assert_eq!(prepared.run(&[41.into()])?, [42.into()]);
/// # Ok::<(), session::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[must_use]
pub struct Request {
    pub(crate) signature: Option<String>,
    pub(crate) feeds: Vec<String>,
    pub(crate) fetches: Vec<String>,
    pub(crate) targets: Vec<String>,
    /// The feed and the fetch of each carried value.
    pub(crate) carried: Vec<[String; 2]>,
    /// The fetches that are cut to the last index of an axis: the place, and the axis.
    pub(crate) lasts: Vec<(usize, usize)>,
}

impl Request {
    /// A request for nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// A request that knows a signature's inputs and outputs by their own names, besides the
    /// graph's tensors. [`Signature::DEFAULT`](crate::Signature::DEFAULT) also stands for a model's only one.
    ///
    /// With no fetch and no target, it gives all the outputs. With no feed, it takes the inputs
    /// that those need and that have no default. [`Prepared::call`](crate::Prepared::call) has an example.
    pub fn signature(name: impl Into<String>) -> Self {
        Self { signature: Some(name.into()), ..Self::default() }
    }

    /// Adds a tensor whose value each run is given.
    pub fn feed(mut self, tensor: impl Into<String>) -> Self {
        self.feeds.push(tensor.into());
        self
    }

    /// Adds a tensor whose value each run returns.
    pub fn fetch(mut self, tensor: impl Into<String>) -> Self {
        self.fetches.push(tensor.into());
        self
    }

    /// As [`fetch`](Self::fetch), but only the last index of an axis, which stays with the size 1.
    ///
    /// For the axis before the last, as for the positions of a language model's logits, the last layers
    /// compute only that row, if the model declares the tensor's rank or that can be inferred.
    pub fn fetch_last(mut self, tensor: impl Into<String>, axis: usize) -> Self {
        self.lasts.push((self.fetches.len(), axis));
        self.fetch(tensor)
    }

    /// Makes what one step gives as `fetch` the next step's `feed`. The value lives in a
    /// [`State`](crate::State), which has an example, and is neither among a step's feeds nor its results.
    pub fn carry(mut self, feed: impl Into<String>, fetch: impl Into<String>) -> Self {
        self.carried.push([feed.into(), fetch.into()]);
        self
    }

    /// Adds a node that runs for its effect.
    pub fn target(mut self, node: impl Into<String>) -> Self {
        self.targets.push(node.into());
        self
    }

    /// Fetches the gradient for a tensor, as `tf.gradients` gives it: of the sum of all other fetches. Its
    /// name among the results is `gradient for` and the tensor's.
    ///
    /// The tensor may be an input, a constant, a variable or any between. If no fetch depends on it, its
    /// gradient is zeros. An op on the way that has no gradient is refused by name.
    ///
    /// ```
    /// # use session::{DType, Request};
    /// # let g = session::build::GraphBuilder::new();
    /// # let x = g.placeholder("x", DType::F32, &[2]);
    /// # let _ = (x * x).named("y");
    /// # let session = g.session()?;
    /// let request = Request::new().feed("x").fetch("y").gradient("x");
    /// assert_eq!(session.prepare(&request)?.run(&[[1f32, 3.0].into()])?[1], [2f32, 6.0].into());
    ///
    /// let weighted = session.prepare(&request.cotangent("y"))?;
    /// assert_eq!(weighted.run(&[[1f32, 3.0].into(), [10f32, 0.0].into()])?[1], [20f32, 0.0].into());
    /// # Ok::<(), session::Error>(())
    /// ```
    pub fn gradient(self, tensor: impl AsRef<str>) -> Self {
        self.fetch(format!("gradient for {}", tensor.as_ref()))
    }

    /// Feeds the weights of a fetch's elements in that sum, which are otherwise ones. They have its shape,
    /// and the name `cotangent of` and the fetch's.
    pub fn cotangent(self, fetch: impl AsRef<str>) -> Self {
        self.feed(format!("cotangent of {}", fetch.as_ref()))
    }

    /// The same with the carried values as its last feeds and fetches.
    pub(crate) fn with_carried(&self) -> Self {
        self.carried.iter().fold(self.clone(), |all, [feed, fetch]| all.feed(feed).fetch(fetch))
    }

    /// The request in terms of a graph's ports and nodes.
    pub(crate) fn resolve(&self, graph: &Graph<NamedOp>) -> Result<Cut> {
        let (mut cut, mut fed) = (Cut::new(), FxHashSet::default());
        for name in &self.feeds {
            let port = find_tensor(graph, name)?;
            if !fed.insert(port) {
                return Err(Error::feed(name, "is fed twice"));
            }
            cut = cut.feed(port);
        }
        for name in &self.fetches {
            cut = cut.fetch(name, find_tensor(graph, name)?);
        }
        self.targets.iter().try_fold(cut, |cut, name| Ok(cut.target(find_node(graph, name)?)))
    }
}

pub(crate) fn find_tensor(graph: &Graph<NamedOp>, name: &str) -> Result<Port> {
    let exists = |port: &Port| port.index < graph.op(port.node).output_count();
    graph.find_tensor(name).filter(exists).ok_or_else(|| {
        let ports = graph.nodes().flat_map(|node| {
            (0..graph.op(node).output_count()).map(move |index| graph.port_name(node.port(index)))
        });
        Error::unknown_name("tensor", name, ports.collect::<Vec<_>>().iter().map(String::as_str))
    })
}

pub(crate) fn find_node(graph: &Graph<NamedOp>, name: &str) -> Result<NodeId> {
    let found = graph.find(name.strip_prefix('^').unwrap_or(name));
    found.or_else(|| graph.find_tensor(name).map(|port| port.node)).ok_or_else(|| {
        Error::unknown_name("node", name, graph.nodes().map(|node| graph.name(node)))
    })
}

/// Those of `feeds` that the `wanted` ports are computed from.
pub(crate) fn feeds_behind(
    graph: &Graph<NamedOp>,
    wanted: impl IntoIterator<Item = Port>,
    feeds: &FxHashSet<Port>,
) -> FxHashSet<Port> {
    let (mut pending, mut seen) = (Vec::from_iter(wanted), FxHashSet::default());
    let mut reached = FxHashSet::default();
    while let Some(port) = pending.pop() {
        if feeds.contains(&port) {
            reached.insert(port);
        } else if seen.insert(port.node) {
            pending.extend(graph.inputs(port.node).iter().flatten());
            pending.extend(graph.control_inputs(port.node).iter().map(|&node| node.port(0)));
        }
    }
    reached
}
