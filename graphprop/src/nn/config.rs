//! What a state dict does not record about its model.

use super::layers::setters;
use super::{Activation, Aggregator, Jump, Norm};
use crate::{Error, Reduction, Result};

/// A kind of model. Its layers may be PyTorch Geometric's or DGL's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Architecture {
    /// `GCN`, of [`Gcn`](super::Gcn) layers.
    Gcn,
    /// `GraphSAGE`, of [`Sage`](super::Sage) layers, which do not normalise their output.
    Sage,
    /// `GAT`, of [`Gat`](super::Gat) layers with a negative slope of 0.2 and any number of heads,
    /// concatenated or averaged. It loads either version.
    Gat,
    /// `GAT(v2=True)`.
    GatV2,
    /// `GIN`, of [`Gin`](super::Gin) layers.
    Gin,
    /// Linear layers `lin1`, `lin2` and so on, and then an [`Appnp`](super::Appnp).
    Appnp,
    /// [`Rgcn`](super::Rgcn) layers.
    Rgcn,
}

impl Architecture {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Gcn => "GCN",
            Self::Sage => "GraphSAGE",
            Self::Gat => "GAT",
            Self::GatV2 => "GATv2",
            Self::Gin => "GIN",
            Self::Appnp => "APPNP",
            Self::Rgcn => "R-GCN",
        }
    }
}

/// An [`Architecture`] with its options. One that is not set comes from what a weight file records,
/// else from the weights, and else is the default of the library that they are from.
///
/// ```
/// use graphprop::Reduction;
/// use graphprop::nn::{Activation, Architecture, Config};
///
/// // GraphSAGE(..., act="elu", aggr="max")
/// let config = Config::new(Architecture::Sage).activation(Activation::Elu).aggregation(Reduction::Max);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Config {
    pub(super) architecture: Architecture,
    pub(super) activation: Option<Activation>,
    pub(super) aggregator: Option<Aggregator>,
    pub(super) norm: Option<Norm>,
    pub(super) jump: Option<Jump>,
    pub(super) residual: Option<bool>,
    pub(super) normalize_features: Option<bool>,
    pub(super) readout: Option<Reduction>,
    pub(super) steps: Option<usize>,
    pub(super) alpha: Option<Fraction>,
    pub(super) dropout: Fraction,
}

/// Equal where its bits are.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fraction(pub f64);

impl PartialEq for Fraction {
    fn eq(&self, other: &Self) -> bool {
        self.0.to_bits() == other.0.to_bits()
    }
}

impl Eq for Fraction {}

impl Config {
    /// With no option set.
    pub fn new(architecture: Architecture) -> Self {
        Self {
            architecture,
            activation: None,
            aggregator: None,
            norm: None,
            jump: None,
            residual: None,
            normalize_features: None,
            readout: None,
            steps: None,
            alpha: None,
            dropout: Fraction(0.0),
        }
    }

    setters! {
        /// Sets what PyTorch Geometric calls `act`, by default ReLU.
        activation: Activation,
        /// Sets any of GraphSAGE's aggregators.
        aggregator: Aggregator,
        /// Sets `norm`. Weights tell all but [`Norm::Node`] from [`Norm::Layer`].
        norm: Norm,
        /// Sets `jk`. Weights tell all but [`Jump::Max`] from [`Jump::Last`], so those must be set.
        jump: Jump,
        /// Sets [`Gat::residual`](super::Gat::residual), or for the others
        /// [`Network::residual`](super::Network::residual), which PyTorch Geometric's models lack.
        residual: bool,
        /// Sets [`Network::normalize_features`](super::Network::normalize_features).
        normalize_features: bool,
        /// Marks a classifier of graphs, and sets how it pools its nodes' outputs.
        readout: Reduction,
        /// Sets APPNP's `K`, by default 10.
        steps: usize,
    }

    /// Sets what PyTorch Geometric calls `aggr`: by default the mean for GraphSAGE and R-GCN, and the
    /// sum for GIN. The others take only the sum.
    pub fn aggregation(self, aggregation: Reduction) -> Self {
        self.aggregator(Aggregator::Reduce(aggregation))
    }

    /// Sets APPNP's `alpha`, by default 0.1.
    pub fn alpha(self, alpha: f64) -> Self {
        Self { alpha: Some(Fraction(alpha)), ..self }
    }

    /// Sets the dropout, in training, of each layer's input and of a GAT's attention.
    pub fn dropout(self, probability: f64) -> Self {
        Self { dropout: Fraction(probability), ..self }
    }

    /// The architecture.
    pub fn architecture(&self) -> Architecture {
        self.architecture
    }

    pub(super) fn reduction(self) -> Option<Reduction> {
        match self.aggregator? {
            Aggregator::Reduce(reduction) | Aggregator::Pool(reduction) => Some(reduction),
            Aggregator::Gcn | Aggregator::Lstm => None,
        }
    }

    pub(super) fn check(self) -> Result<()> {
        use Architecture::{Appnp, Gin, Rgcn, Sage};
        let name = self.architecture.name();
        let problem = match (self.architecture, self.aggregator) {
            (Appnp, _) if self.jump.is_some() => "APPNP takes no jumping knowledge".into(),
            (other, _) if other != Appnp && (self.steps.is_some() || self.alpha.is_some()) => {
                format!("steps and alpha are for APPNP, and not for a {name}")
            }
            (Sage, _) | (Gin | Rgcn, Some(Aggregator::Reduce(_))) => return Ok(()),
            (_, None | Some(Aggregator::Reduce(Reduction::Sum))) => return Ok(()),
            (_, Some(other)) => format!(
                "the {} is not supported as a {name}'s aggregation",
                super::options::name(other)
            ),
        };
        Err(Error::Weights(problem))
    }
}

impl From<Architecture> for Config {
    fn from(architecture: Architecture) -> Self {
        Self::new(architecture)
    }
}
