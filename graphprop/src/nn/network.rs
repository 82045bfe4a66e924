//! Layers one after another, and what lies between them.

use std::fmt;
use std::sync::Arc;

use ndtensor::Tensor;

use super::layers::setters;
use super::{Activation, Hop, Jump, Layer, Linear, Norm};
use crate::grad::{Tape, Var};
use crate::{Domain, Error, Graph, Result, rows};

/// Named layers in a row, with a norm and an activation between them. Its weights are on a [`Tape`].
///
/// [`Config::network`](super::Config::network) builds PyTorch Geometric's models, and the module
/// [`train`](crate::train) fits any.
///
/// ```
/// use graphprop::nn::{Activation, Gat, Network, Sage};
/// use graphprop::{Graph, grad::Tape};
///
/// let network = Network::new()
///     .layer("attend", Gat::new(4, 8).v2(true))
///     .layer("gather", Sage::new(3))
///     .activation(Activation::Elu);
/// let (tape, graph) = (Tape::new(0), Graph::from_edges(2, [(0, 1)])?);
/// assert_eq!(network.infer(&tape, &graph, &[[1f32], [2.0]].into())?.shape(), [2, 3]);
/// assert_eq!(tape.state_dict()[0].0, "attend.att");
/// # Ok::<(), graphprop::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Network {
    stages: Vec<Stage>,
    activation: Activation,
    dropout: f64,
    norm: Option<Norm>,
    residual: bool,
    normalize_features: bool,
    head: Option<(Jump, usize)>,
}

#[derive(Clone)]
struct Stage {
    name: String,
    layer: Arc<dyn Layer>,
    /// Whether it takes the last layer's output as it is.
    is_direct: bool,
}

impl Network {
    /// No layers yet, and ReLU.
    pub fn new() -> Self {
        Self {
            stages: Vec::new(),
            activation: Activation::Relu,
            dropout: 0.0,
            norm: None,
            residual: false,
            normalize_features: false,
            head: None,
        }
    }

    /// Appends a layer, whose weights' names begin with `name` and a dot.
    pub fn layer(mut self, name: &str, layer: impl Layer + 'static) -> Self {
        self.stages.push(Stage { name: name.into(), layer: Arc::new(layer), is_direct: false });
        self
    }

    /// As [`layer`](Self::layer), with no norm, activation or dropout before it, as an
    /// [`Appnp`](super::Appnp) wants.
    pub fn directly(mut self, name: &str, layer: impl Layer + 'static) -> Self {
        self.stages.push(Stage { name: name.into(), layer: Arc::new(layer), is_direct: true });
        self
    }

    /// Activates the last layer too, joins the layers' outputs, and maps them to `width` values with
    /// the weights `lin`.
    pub fn head(self, jump: Jump, width: usize) -> Self {
        Self { head: Some((jump, width)), ..self }
    }

    setters! {
        /// The function between the layers.
        activation: Activation,
        /// The dropout of each layer's input, and of the head's.
        dropout: f64,
        /// What comes before each activation, with the weights `norms.0` and so on.
        norm: Norm,
        /// Whether a layer's input is added to its activated output, where their widths are equal.
        residual: bool,
        /// Whether each row of features is first divided by the sum of its magnitudes.
        normalize_features: bool,
    }

    /// The number of layers, each of which takes a hop.
    pub fn layer_count(&self) -> usize {
        self.stages.len()
    }

    /// Whether a node's result depends only on the nodes within a hop for each layer.
    pub fn is_local(&self) -> bool {
        self.stages.iter().all(|stage| stage.layer.is_local())
            && self.norm.is_none_or(|norm| norm.is_local())
    }

    /// The rows of the last hop's destinations, from those of the first one's sources. There is a hop
    /// for each layer, or one for all.
    pub fn forward(&self, tape: &Tape, hops: &[Hop], x: &Var) -> Result<Var> {
        self.after_features(tape, hops, self.features(x)?)
    }

    /// The output for every node, with no dropout and nothing recorded.
    pub fn infer(&self, tape: &Tape, graph: &Graph, features: &Tensor) -> Result<Tensor> {
        let x = tape.constant(table(graph, features)?)?;
        Ok(tape.evaluating(|| self.forward(tape, &[Hop::whole(graph)], &x))?.tensor().clone())
    }

    /// The part of [`Self::forward`] that is the same in every epoch.
    pub(crate) fn features(&self, x: &Var) -> Result<Var> {
        if !self.normalize_features {
            return Ok(x.clone());
        }
        let sums = x.leaky_relu(-1.0)?.sum_axis(1)?;
        let is_empty = sums.tensor().cast(ndtensor::DType::F64)?;
        let is_empty: Vec<bool> =
            is_empty.as_slice::<f64>()?.iter().map(|&sum| sum == 0.0).collect();
        x.div(&sums.add(&x.tape().constant(Tensor::from_vec(sums.shape(), is_empty)?)?)?)
    }

    pub(crate) fn after_features(&self, tape: &Tape, hops: &[Hop], mut x: Var) -> Result<Var> {
        let layers = self.stages.len();
        if layers == 0 {
            return Err(Error::argument("a network", "needs at least one layer"));
        } else if hops.len() != 1 && hops.len() != layers {
            return Err(Error::FanoutCount { fanouts: hops.len(), layers });
        }
        let mut outputs = Vec::new();
        for (index, (stage, hop)) in self.stages.iter().zip(hops.iter().cycle()).enumerate() {
            let next = self.stages.get(index + 1);
            let is_activated = next.map_or(self.head.is_some(), |next| !next.is_direct);
            let skip = (self.residual && is_activated).then(|| hop.own(&x)).transpose()?;
            let input = x.into_dropped(if stage.is_direct { 0.0 } else { self.dropout })?;
            x = stage.layer.forward(&tape.scope(&stage.name), hop, &input)?;
            drop(input);
            if !is_activated {
                continue;
            } else if let Some(norm) = self.norm {
                x = norm.over(&tape.scope(&format!("norms.{index}")), &x, hop.members)?;
            }
            x = x.into_activated(self.activation)?;
            if let Some(skip) = skip.filter(|skip| skip.shape() == x.shape()) {
                x = x.into_sum(&skip)?;
            }
            outputs.extend(self.head.map(|_| x.clone()));
        }
        let Some((jump, width)) = self.head else { return Ok(x) };
        let count = x.tensor().len_of(0)?;
        let outputs = outputs
            .iter()
            .map(|output| output.slice_axis(0, 0..count))
            .collect::<Result<Vec<_>>>()?;
        let joined = jump.join(&tape.scope("jk"), &outputs)?.into_dropped(self.dropout)?;
        Linear::new(width).apply(&tape.scope("lin"), &joined)
    }
}

/// `features` as a matrix with a row for each node.
pub(crate) fn table(graph: &Graph, features: &Tensor) -> Result<Tensor> {
    rows::check_count(Domain::Node, "features", features, graph.node_count())?;
    match features.rank() {
        1 => Ok(features.reshape(&[features.len(), 1])?),
        2 => Ok(features.clone()),
        _ => Err(Error::argument(
            "the features",
            format!("have shape {:?}, but must be a matrix", features.shape()),
        )),
    }
}

impl Default for Network {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.stages.iter().map(|stage| &stage.name).collect();
        f.debug_struct("Network").field("layers", &names).finish_non_exhaustive()
    }
}
