//! PyTorch Geometric's models, made anew.

use super::config::Fraction;
use super::layers::setters;
use super::{
    Activation, Aggregator, Appnp, Architecture, Config, Gat, Gcn, Gin, Linear, Network, Rgcn, Sage,
};
use crate::{Error, Reduction, Result};

pub(super) const APPNP_STEPS: usize = 10;
pub(super) const APPNP_ALPHA: Fraction = Fraction(0.1);

/// The sizes of a new network, which PyTorch Geometric's models take as their first arguments. The
/// input's width follows from the features.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Sizes {
    hidden: usize,
    outputs: usize,
    layers: usize,
    heads: usize,
    edge_types: usize,
    bases: Option<usize>,
}

impl Sizes {
    /// More layers than this are refused.
    pub const MAX_LAYERS: usize = 1024;

    /// Two layers, with `hidden` values between them.
    pub fn new(hidden: usize, outputs: usize) -> Self {
        Self { hidden, outputs, layers: 2, heads: 1, edge_types: 1, bases: None }
    }

    setters! {
        /// The number of layers.
        layers: usize,
        /// A GAT's heads, which share the hidden values out. The last layer averages its own.
        heads: usize,
        /// The number of an R-GCN's types of edge.
        edge_types: usize,
        /// The number of an R-GCN's [bases](Rgcn::bases).
        bases: usize,
    }
}

impl Config {
    /// A network whose weights have the names and shapes of PyTorch Geometric's model. The module
    /// [`train`](crate::train) has an example.
    ///
    /// # Errors
    /// If a size is 0, or a size or an option does not suit the architecture.
    pub fn network(self, sizes: Sizes) -> Result<Network> {
        self.check()?;
        let Sizes { hidden, outputs, layers, heads, edge_types, bases } = sizes;
        let refusal =
            |problem| Err(Error::argument(format!("a {}", self.architecture.name()), problem));
        let attends = matches!(self.architecture, Architecture::Gat | Architecture::GatV2);
        if [hidden, outputs, layers, heads, edge_types].contains(&0)
            || bases == Some(0)
            || layers > Sizes::MAX_LAYERS
        {
            return refusal(format!(
                "needs sizes above 0, and at most {} layers",
                Sizes::MAX_LAYERS
            ));
        } else if (heads > 1 && !attends)
            || (bases.is_some() && self.architecture != Architecture::Rgcn)
        {
            return refusal(format!("has no {}", if bases.is_some() { "bases" } else { "heads" }));
        } else if hidden % heads != 0 {
            return refusal(format!("cannot share {hidden} hidden values among {heads} heads"));
        }

        let mut network = Network::new();
        for index in 0..layers {
            let is_output = index + 1 == layers && self.jump.is_none();
            let (name, width) =
                (&format!("convs.{index}"), if is_output { outputs } else { hidden });
            network = match self.architecture {
                Architecture::Gcn => network.layer(name, Gcn::new(width)),
                Architecture::Sage => {
                    let aggregator = self.aggregator.unwrap_or(Aggregator::Reduce(Reduction::Mean));
                    network.layer(name, Sage::new(width).aggregator(aggregator))
                }
                Architecture::Gat | Architecture::GatV2 => {
                    let layer = Gat::new(heads, if is_output { width } else { width / heads })
                        .concat(!is_output);
                    network
                        .layer(name, self.gat(layer.v2(self.architecture == Architecture::GatV2)))
                }
                Architecture::Gin => {
                    network.layer(name, self.gin(Gin::new(&[width, width], self.norm)))
                }
                Architecture::Appnp => {
                    network.layer(&format!("lin{}", index + 1), Linear::new(width))
                }
                Architecture::Rgcn => {
                    let layer = Rgcn::new(width, edge_types);
                    network.layer(name, self.rgcn(bases.map_or(layer, |bases| layer.bases(bases))))
                }
            };
        }
        Ok(self.complete(network, outputs))
    }

    pub(super) fn gat(self, layer: Gat) -> Gat {
        layer.with_residual(self.residual == Some(true)).dropout(self.dropout.0)
    }

    pub(super) fn gin(self, layer: Gin) -> Gin {
        let layer = layer.activation(self.activation.unwrap_or(Activation::Relu));
        layer.aggregation(self.reduction().unwrap_or(Reduction::Sum))
    }

    pub(super) fn rgcn(self, layer: Rgcn) -> Rgcn {
        self.reduction().map_or(layer, |reduction| layer.aggregation(reduction))
    }

    /// Adds all but the layers that have weights.
    pub(super) fn complete(self, mut network: Network, outputs: usize) -> Network {
        if self.architecture == Architecture::Appnp {
            let (steps, alpha) =
                (self.steps.unwrap_or(APPNP_STEPS), self.alpha.unwrap_or(APPNP_ALPHA));
            network = network.directly("", Appnp::new(steps, alpha.0));
        }
        if let Some(norm) = self.norm {
            network = network.norm(norm);
        }
        if let Some(jump) = self.jump {
            network = network.head(jump, outputs);
        }
        let attends = matches!(self.architecture, Architecture::Gat | Architecture::GatV2);
        network
            .activation(self.activation.unwrap_or(Activation::Relu))
            .dropout(self.dropout.0)
            .residual(self.residual == Some(true) && !attends)
            .normalize_features(self.normalize_features == Some(true))
    }
}
