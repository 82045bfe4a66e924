//! The names of nodes and, apart from them, the names of tensors.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Graph, NodeId, Port};
use crate::{Error, Result};

/// Names come from files, so their maps use the standard hasher, which resists collisions.
#[derive(Clone, Default)]
pub(super) struct Names {
    nodes: HashMap<Arc<str>, NodeId>,
    /// The last suffix given to each name that was asked for twice.
    suffixes: HashMap<Arc<str>, u64>,
    /// Entries for removed nodes stay in both tensor maps, and are skipped on look-up.
    tensors: HashMap<Arc<str>, Port>,
    ports: FxHashMap<Port, Arc<str>>,
    /// Nodes of which a rewrite has changed an output's value.
    changed: BTreeSet<NodeId>,
}

impl Names {
    pub(super) fn with_capacity(nodes: usize) -> Self {
        Names { nodes: HashMap::with_capacity(nodes), ..Names::default() }
    }

    /// Gives `node` the wanted name, or the nearest free one.
    pub(super) fn claim(&mut self, wanted: &str, node: NodeId) -> Arc<str> {
        let mut name: Arc<str> = wanted.into();
        loop {
            if let Entry::Vacant(free) = self.nodes.entry(name.clone()) {
                free.insert(node);
                return name;
            }
            let suffix = self.suffixes.entry(wanted.into()).or_default();
            *suffix += 1;
            name = format!("{wanted}_{suffix}").into();
        }
    }

    pub(super) fn release(&mut self, name: &str) {
        self.nodes.remove(name);
    }
}

impl<O> Graph<O> {
    /// The node's name.
    pub fn name(&self, node: NodeId) -> &str {
        &self.node(node).name
    }

    /// The node of this name.
    pub fn find(&self, name: &str) -> Option<NodeId> {
        self.names.nodes.get(name).copied()
    }

    /// Renames a node. If `name` is another's, a suffix makes it unique.
    pub fn rename(&mut self, node: NodeId, name: impl AsRef<str>) {
        let old = self.node(node).name.clone();
        self.names.release(&old);
        self.node_mut(node).name = self.names.claim(name.as_ref(), node);
    }

    /// Names a port's tensor, as ONNX does. A port may have several names.
    ///
    /// ```
    /// # use graphpass::{Graph, NamedOp};
    /// let mut graph = Graph::new();
    /// let top = graph.add("top", NamedOp::new("TopK").with_output_count(2), &[]);
    /// graph.name_tensor("classes", top.port(1))?;
    /// assert_eq!(graph.find_tensor("classes"), graph.find_tensor("top:1"));
    /// assert_eq!([0, 1].map(|index| graph.port_name(top.port(index))), ["top:0", "classes"]);
    /// # Ok::<(), graphpass::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If another tensor has the name.
    pub fn name_tensor(&mut self, name: impl AsRef<str>, port: Port) -> Result<()> {
        let name = name.as_ref();
        if self.find_named_tensor(name).is_some_and(|named| named != port) {
            return Err(Error::DuplicateTensor { name: name.to_owned() });
        }
        let name: Arc<str> = name.into();
        self.names.ports.entry(port).or_insert_with(|| name.clone());
        self.names.tensors.insert(name, port);
        Ok(())
    }

    /// Takes its name from a port whose value a rewrite has changed.
    pub(crate) fn forget_tensor_name(&mut self, port: Port) {
        self.names.changed.insert(port.node);
        if let Some(name) = self.names.ports.remove(&port) {
            self.names.tensors.remove(&name);
        }
    }

    /// Adds `/changed` to the name of each node whose outputs the passes gave other values, such as
    /// a convolution that took in a batch norm. Call it before saving, so that nobody fetches them
    /// for the old ones. Targets keep their names.
    ///
    #[doc = include_str!("../passes/doc_ops.md")]
    /// let mut graph = parse("x = Input(); w = Const{value: float32[2, 1] [0.3, 0.7]}()
    ///     two = Const{value: float32[] 2}(); a = MatMul(x, w); y = Mul(a, two); results: y");
    /// PassManager::new().with_dialect(&Ops).pass(FoldBatchNorm).run(&mut graph)?;
    /// graph.rename_changed_nodes();
    /// assert!(graph.find("a").is_none() && graph.find("a/changed").is_some());
    /// # Ok::<(), graphpass::Error>(())
    /// ```
    pub fn rename_changed_nodes(&mut self) {
        for node in std::mem::take(&mut self.names.changed) {
            if self.contains(node) && !self.is_target(node) {
                self.rename(node, format!("{}/changed", self.name(node)));
            }
        }
    }

    /// The first name that [`name_tensor`](Self::name_tensor) gave the port.
    pub fn tensor_name(&self, port: Port) -> Option<&str> {
        self.names.ports.get(&port).map(|name| &**name)
    }

    /// Every name that [`name_tensor`](Self::name_tensor) gave, in no particular order.
    pub fn tensor_names(&self) -> impl Iterator<Item = (&str, Port)> {
        let all = self.names.tensors.iter().map(|(name, &port)| (&**name, port));
        all.filter(|(_, port)| self.contains(port.node))
    }

    /// The port that [`name_tensor`](Self::name_tensor) gave this name.
    pub fn find_named_tensor(&self, name: &str) -> Option<Port> {
        self.names.tensors.get(name).copied().filter(|port| self.contains(port.node))
    }

    /// The port of this name: a tensor's own name, or else `node` or `node:k` as in TensorFlow.
    /// Whether the node has an output `k` is not checked.
    pub fn find_tensor(&self, name: &str) -> Option<Port> {
        self.find_named_tensor(name).or_else(|| self.find(name).map(Port::from)).or_else(|| {
            let (node, index) = name.rsplit_once(':')?;
            Some(self.find(node)?.port(index.parse().ok()?))
        })
    }

    /// A name for messages: the tensor's own name, or else `node:k`.
    pub fn port_name(&self, port: Port) -> String {
        match self.tensor_name(port) {
            Some(name) => name.to_owned(),
            None => format!("{}:{}", self.name(port.node), port.index),
        }
    }
}
