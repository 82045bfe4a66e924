//! A stack of graph convolutions of one architecture.

use std::fmt;

use ndtensor::{DType, Tensor};
use tensorill_kernels::{Activation as Fused, Cpu};

use super::block::{Block, Buffer, Scratch, for_each_block};
use super::gat::Gat;
use super::gcn::Gcn;
use super::gin::Gin;
use super::sage::Sage;
use super::scope::Scope;
use super::weights::Weights;
use super::{Activation, Architecture, Config, Layer, check_input, to_f32};
use crate::numbering::Numbering;
use crate::{Domain, Error, Graph, NodeId, Reduction, Result, memory, rows};

/// A trained graph network: layers of one [`Architecture`], with an activation between them.
///
/// Weights do not tell the activation or the aggregation. Where a method takes a [`Config`], an
/// architecture alone means PyTorch Geometric's defaults.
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
    config: Config,
    /// At least one.
    layers: Vec<Box<dyn Layer>>,
}

impl Model {
    /// Reads a state dict from a safetensors file; see [`from_state_dict`](Self::from_state_dict).
    #[cfg(feature = "safetensors")]
    pub fn load(config: impl Into<Config>, path: impl AsRef<std::path::Path>) -> Result<Self> {
        Self::from_state_dict(config, ndtensor::safetensors::load(path)?)
    }

    /// Builds the model whose layers are `convs.0`, `convs.1` and so on. Sizes come from the
    /// weights' shapes.
    ///
    /// # Errors
    /// If a weight is missing, has the wrong shape, or is left over.
    pub fn from_state_dict(
        config: impl Into<Config>,
        state_dict: impl IntoIterator<Item = (String, Tensor)>,
    ) -> Result<Self> {
        let weights = Weights::new(state_dict);
        let later = (1..).map(|layer| format!("convs.{layer}"));
        let later = later.take_while(|module| weights.has(&format!("{module}.")));
        let modules: Vec<String> = ["convs.0".into()].into_iter().chain(later).collect();
        Self::stack(config.into(), weights, &modules)
    }

    /// Builds a model whose layers have other names, such as `["conv1", "conv2"]`. The last has no
    /// activation after it. To run a part of a network, pass that part's weights alone.
    ///
    /// # Errors
    /// If a weight is missing, has the wrong shape, or is left over.
    pub fn from_layers(
        config: impl Into<Config>,
        state_dict: impl IntoIterator<Item = (String, Tensor)>,
        layers: &[&str],
    ) -> Result<Self> {
        Self::stack(config.into(), Weights::new(state_dict), layers)
    }

    /// The kind of its layers.
    pub fn architecture(&self) -> Architecture {
        self.config.architecture
    }

    /// The function between its layers.
    pub fn activation(&self) -> Activation {
        self.config.activation
    }

    /// How its layers join what a node's neighbours send.
    pub fn aggregation(&self) -> Reduction {
        self.config.aggregation
    }

    /// The number of layers, which is how many hops a node's result depends on.
    pub fn layer_count(&self) -> usize {
        self.layers.len()
    }

    /// The number of features that it takes for each node.
    pub fn input_width(&self) -> usize {
        self.layers[0].input_width()
    }

    /// The number of values that it gives for each node.
    pub fn output_width(&self) -> usize {
        self.layers[self.layers.len() - 1].output_width()
    }

    /// The output for every node, on the graph's threads.
    ///
    /// # Errors
    /// Unless `features` has a row of [`input_width`](Self::input_width) numbers for each node,
    /// and the model can use whatever [`WEIGHT`](crate::WEIGHT) the edges have.
    pub fn infer(&self, graph: &Graph, features: &Tensor) -> Result<Tensor> {
        check_input(graph, features, self.input_width())?;
        self.run(
            graph.cpu(),
            &Scope::whole(graph, self.architecture(), self.layers.len())?,
            features,
        )
    }

    /// The rows that [`infer`](Self::infer) gives for `nodes`. Once the graph has its index, this
    /// touches only the nodes within [`layer_count`](Self::layer_count) hops of them, and the edge
    /// weights if there are any.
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
    /// As `infer_nodes`, and unless there is one fanout for each layer.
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
        let mut numbering = Numbering::default();
        let mut output_rows = memory::with_capacity(nodes.len())?;
        for &node in nodes {
            output_rows.push(numbering.number(node)?);
        }
        let scope = Scope::around(graph, self.architecture(), &mut numbering, fanouts, seed)?;
        let output = self.run(graph.cpu(), &scope, &rows::gather(features, numbering.nodes())?)?;
        rows::gather(&output, &output_rows)
    }

    fn stack(config: Config, mut weights: Weights, modules: &[impl AsRef<str>]) -> Result<Self> {
        config.check()?;
        let mut layers: Vec<Box<dyn Layer>> = Vec::new();
        for module in modules.iter().map(AsRef::as_ref) {
            weights.enter(module);
            let layer: Box<dyn Layer> = match config.architecture {
                Architecture::Gcn => Box::new(Gcn::load(&mut weights)?),
                Architecture::Sage => Box::new(Sage::load(&mut weights, config)?),
                Architecture::Gat => Box::new(Gat::load(&mut weights)?),
                Architecture::Gin => Box::new(Gin::load(&mut weights, config)?),
            };
            weights.finish(config.architecture.name())?;
            let (takes, gets) =
                (layer.input_width(), layers.last().map(|last| last.output_width()));
            if let Some(gets) = gets.filter(|&gets| gets != takes) {
                return Err(Error::Weights(format!(
                    "{module:?} takes {takes} features, but the layer before it gives {gets}"
                )));
            }
            layers.push(layer);
        }
        if layers.is_empty() {
            return Err(Error::Weights("a model needs at least one layer".into()));
        }
        weights.enter("");
        weights.finish(config.architecture.name())?;
        Ok(Self { config, layers })
    }

    fn run(&self, cpu: &Cpu, scope: &Scope, features: &Tensor) -> Result<Tensor> {
        let mut table = to_f32("features", features)?;
        if let Some(projection) = self.layers[0].projection() {
            let mut projected =
                rows::zeros(DType::F32, table.shape()[0], &[projection.output_width()])?;
            projection.apply(cpu, table.as_slice()?, Fused::None, projected.as_mut_slice()?);
            table = projected;
        }
        for index in 0..self.layers.len() {
            table = self.run_layer(cpu, scope, index, &table)?;
        }
        Ok(table)
    }

    /// Finishes a layer and, while each block is in cache, begins the next. Returns the table that
    /// the next layer gathers from, or the output.
    fn run_layer(&self, cpu: &Cpu, scope: &Scope, index: usize, table: &Tensor) -> Result<Tensor> {
        let (layer, next) = (&self.layers[index], self.layers.get(index + 1));
        let activation = if next.is_some() { self.activation() } else { Activation::Identity };
        let projection = next.and_then(|next| next.projection());
        let width = projection.map_or(layer.output_width(), |projection| projection.output_width());

        let (row_count, stride) = (scope.row_counts[index], rows::width(table));
        let Scope { adjacency, scales, .. } = scope;
        let (serial, table) = (&cpu.serial(), table.as_slice()?);
        // The kernels' `max` and `min` pass over NaN as DGL's do, but PyTorch Geometric's keep it.
        let hides_nan =
            !self.config.aggregates_linearly() && table.iter().copied().any(f32::is_nan);
        let mut output = rows::zeros(DType::F32, row_count, &[width])?;
        let work = |rows, (scratch, hidden): &mut (Scratch, Buffer), out: &mut [f32]| {
            let block = Block { cpu: serial, rows, adjacency, table, stride, scales };
            let mut finish = |out: &mut [f32]| {
                layer.finish(&block, activation.fused(), scratch, out)?;
                activation.complete(out);
                if hides_nan {
                    block.spread_nan(out);
                }
                Ok(())
            };
            let Some(projection) = projection else { return finish(out) };
            let hidden = hidden.take(block.rows.len() * layer.output_width())?;
            finish(hidden)?;
            projection.apply(serial, hidden, Fused::None, out);
            Ok(())
        };
        for_each_block(cpu, &adjacency.offsets[..=row_count], width, output.as_mut_slice()?, work)?;
        Ok(output)
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let outputs = self.layers.iter().map(|layer| layer.output_width());
        let widths: Vec<usize> = [self.input_width()].into_iter().chain(outputs).collect();
        f.debug_struct("Model").field("config", &self.config).field("widths", &widths).finish()
    }
}
