//! A network with its weights, for inference.

use std::fmt;

use ndtensor::{DType, Tensor};

use super::blockwise::Plan;
use super::recognise::{Recognised, layer_names, recognise};
use super::{Activation, Architecture, Config, Hop, Network, check_input, refuse_unused, table};
use crate::grad::{Tape, segment_reduce};
use crate::numbering::Numbering;
use crate::{Domain, EDGE_TYPE, Error, Graph, NodeId, Reduction, Result, Threads, memory, rows};

/// A trained graph network: layers of one [`Architecture`], from PyTorch Geometric, DGL or
/// [`train`](crate::train).
///
/// The weights' names tell whose layers they are, and which variant. They do not tell the activation
/// or the aggregation: where a method takes a [`Config`], an architecture alone means the defaults.
///
/// ```
/// use graphprop::nn::{Architecture, Model};
/// use graphprop::{Graph, Tensor};
///
/// let weight = |value: f32| Tensor::full(&[1, 1], value);
/// let state_dict = [
///     ("convs.0.lin_l.weight".to_owned(), weight(10.0)?),
///     ("convs.0.lin_r.weight".to_owned(), weight(1.0)?),
/// ];
/// let model = Model::from_state_dict(Architecture::Sage, state_dict)?;
///
/// let graph = Graph::from_edges(3, [(0, 2), (1, 2)])?;
/// let x = Tensor::from_vec(&[3, 1], vec![1.0f32, 3.0, 5.0])?;
/// assert_eq!(model.infer(&graph, &x)?.as_slice::<f32>()?, [1.0, 3.0, 25.0]);
/// assert_eq!(model.infer_nodes(&graph, &x, &[2])?.as_slice::<f32>()?, [25.0]);
/// # Ok::<(), graphprop::Error>(())
/// ```
pub struct Model {
    found: Recognised,
    layers: Vec<String>,
    weights: Vec<(String, Tensor)>,
    plan: Option<Plan>,
}

impl Model {
    /// Builds the model whose layers count up, as `convs.0`, `convs.1` or `conv1`, `conv2` do. Sizes
    /// come from the weights' shapes. Beside `convs`, it takes the norms and the jumping knowledge of
    /// PyTorch Geometric's models.
    ///
    /// # Errors
    /// If a weight is missing, has the wrong shape, or is left over.
    pub fn from_state_dict(
        config: impl Into<Config>,
        state_dict: impl IntoIterator<Item = (String, Tensor)>,
    ) -> Result<Self> {
        let weights = Vec::from_iter(state_dict);
        Self::new(
            config.into(),
            layer_names(weights.iter().map(|(name, _)| name.as_str())),
            &weights,
        )
    }

    /// Builds a model whose layers have other names, such as `["encode", "classify"]`. The last has no
    /// activation after it. To run a part of a network, pass that part's weights alone.
    ///
    /// # Errors
    /// If a weight is missing, has the wrong shape, or is left over.
    pub fn from_layers(
        config: impl Into<Config>,
        state_dict: impl IntoIterator<Item = (String, Tensor)>,
        layers: &[&str],
    ) -> Result<Self> {
        Self::new(
            config.into(),
            layers.iter().map(|&name| name.into()).collect(),
            &Vec::from_iter(state_dict),
        )
    }

    /// The kind of its layers.
    pub fn architecture(&self) -> Architecture {
        self.config().architecture
    }

    /// The function between its layers.
    pub fn activation(&self) -> Activation {
        self.config().activation.unwrap_or(Activation::Relu)
    }

    /// How its layers join what a node's neighbours send. Those that have another
    /// [`Aggregator`](super::Aggregator) give the mean.
    pub fn aggregation(&self) -> Reduction {
        self.config().reduction().unwrap_or(Reduction::Mean)
    }

    /// How it pools a graph's nodes, if it is a classifier of graphs.
    pub fn readout(&self) -> Option<Reduction> {
        self.config().readout
    }

    /// All its options.
    pub fn config(&self) -> Config {
        self.found.config
    }

    /// The [options](Config::options) that neither the caller, the file nor the weights told.
    pub fn assumptions(&self) -> Vec<(&'static str, String)> {
        self.found.assumed.options().split_off(1)
    }

    /// Its layers. To train on, [load](Tape::load) the state dict into a tape, and [seal](Tape::seal) it.
    pub fn network(&self) -> &Network {
        &self.found.network
    }

    /// Its weights, with the floats as `f32`.
    pub fn state_dict(&self) -> &[(String, Tensor)] {
        &self.weights
    }

    /// The names of its layers in the state dict.
    pub fn layer_names(&self) -> &[String] {
        &self.layers
    }

    /// The number of layers, which for most models is how many hops a node's result depends on.
    pub fn layer_count(&self) -> usize {
        self.layers.len()
    }

    /// The number of features that it takes for each node.
    pub fn input_width(&self) -> usize {
        self.found.widths[0]
    }

    /// The number of values that it gives for each node.
    pub fn output_width(&self) -> usize {
        self.found.widths[self.found.widths.len() - 1]
    }

    /// The output for every node, on the graph's threads.
    ///
    /// # Errors
    /// Unless `features` has a row of [`input_width`](Self::input_width) numbers for each node,
    /// and the model can use whatever [`WEIGHT`](crate::WEIGHT) the edges have.
    pub fn infer(&self, graph: &Graph, features: &Tensor) -> Result<Tensor> {
        check_input(graph, features, self.input_width())?;
        match &self.plan {
            Some(plan) if Hop::whole(graph).weights().is_ok_and(|weights| weights.is_none()) => {
                plan.run(graph, rows::as_floats("features", features, DType::F32)?)
            }
            _ => self.network().infer(&self.tape(graph), graph, features),
        }
    }

    /// A row for each graph of a union, in which node `k` belongs to `graph_ids[k]`: its nodes' outputs,
    /// pooled by the [`readout`](Self::readout). The ids count from 0.
    ///
    /// # Errors
    /// As `infer`, if no readout is set, or if an edge joins two graphs.
    pub fn infer_graphs(
        &self,
        union: &Graph,
        features: &Tensor,
        graph_ids: &[u32],
    ) -> Result<Tensor> {
        check_input(union, features, self.input_width())?;
        let readout = self
            .readout()
            .ok_or_else(|| Error::argument("the model", "has no readout to pool a graph with"))?;
        let (tape, count) = (self.tape(union), union.count_graphs(graph_ids)?);
        let x = tape.constant(table(union, features)?)?;
        let nodes =
            self.network().forward(&tape, &[Hop::of_graphs(union, graph_ids, count)], &x)?;
        Ok(segment_reduce(&nodes, graph_ids, count, readout)?.tensor().clone())
    }

    /// The rows that [`infer`](Self::infer) gives for `nodes`. Once the graph has its index, this
    /// touches only the nodes within [`layer_count`](Self::layer_count) hops of them, and the edge
    /// weights if there are any. A network that is not [local](Network::is_local) computes all nodes.
    ///
    /// # Errors
    /// As `infer`, and if a node does not exist.
    pub fn infer_nodes(
        &self,
        graph: &Graph,
        features: &Tensor,
        nodes: &[NodeId],
    ) -> Result<Tensor> {
        self.infer_sampled(graph, features, nodes, &vec![usize::MAX; self.layers.len()], 0)
    }

    /// Estimates [`infer_nodes`](Self::infer_nodes) from the edges that
    /// [`Graph::sample_neighbors`] keeps, which bounds the work on a graph with hubs. Fanouts that
    /// drop no edge give the exact rows.
    ///
    /// A GCN normalises by the degrees in the whole graph, and scales the kept edges up to stand
    /// for the dropped ones. The other models aggregate the kept edges as they are.
    ///
    /// # Errors
    /// As `infer_nodes`, and unless there is one fanout for each layer and the network is local.
    pub fn infer_sampled(
        &self,
        graph: &Graph,
        features: &Tensor,
        nodes: &[NodeId],
        fanouts: &[usize],
        seed: u64,
    ) -> Result<Tensor> {
        if fanouts.len() != self.layers.len() {
            return Err(Error::FanoutCount { fanouts: fanouts.len(), layers: self.layers.len() });
        }
        check_input(graph, features, self.input_width())?;
        graph.check_ids(Domain::Node, nodes)?;
        if !self.network().is_local() {
            if fanouts.iter().any(|&fanout| fanout < graph.edge_count()) {
                return Err(Error::argument(
                    "the model",
                    "looks at the whole graph, so it cannot run on a sample",
                ));
            }
            return rows::gather(&self.infer(graph, features)?, nodes);
        }
        let (mut numbering, mut output_rows) =
            (Numbering::default(), memory::with_capacity(nodes.len())?);
        for &node in nodes {
            output_rows.push(numbering.number(node)?);
        }
        let (tape, blocks) = (self.tape(graph), graph.nested_blocks(numbering, fanouts, seed)?);
        let hops =
            blocks.iter().map(|block| Hop::sampled(graph, block)).collect::<Result<Vec<_>>>()?;
        let x = tape.constant(rows::gather(&table(graph, features)?, &blocks[0].sources)?)?;
        rows::gather(self.network().forward(&tape, &hops, &x)?.tensor(), &output_rows)
    }

    fn new(config: Config, layers: Vec<String>, weights: &[(String, Tensor)]) -> Result<Self> {
        let sealed = |weights| Tape::sealed(&Threads::new(1), weights);
        let tape = sealed(weights);
        let found = recognise(config, &tape, &layers)?;
        // A run on one node asks for every weight, in its shape.
        let mut node = Graph::from_edges(1, [(0, 0)])?;
        node.edge_data_mut().insert(EDGE_TYPE, [0u32].into())?;
        found.network.infer(&tape, &node, &Tensor::zeros(DType::F32, &[1, found.widths[0]])?)?;
        refuse_unused(&tape, config.architecture.name())?;
        let weights = tape.state_dict();
        let plan = Plan::new(found.config, &sealed(&weights), &layers);
        Ok(Self { found, layers, weights, plan })
    }

    fn tape(&self, graph: &Graph) -> Tape {
        Tape::sealed(graph.threads(), &self.weights)
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model")
            .field("config", &self.config())
            .field("widths", &self.found.widths)
            .finish()
    }
}
