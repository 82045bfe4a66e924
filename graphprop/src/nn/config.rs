//! What a state dict does not record about its model.

use tensorill_kernels::Activation as Fused;

use crate::{Error, Reduction, Result};

/// One of PyTorch Geometric's models.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Architecture {
    /// `GCN`, of `GCNConv` layers, which add self loops and normalise by both ends' degrees.
    Gcn,
    /// `GraphSAGE`, of `SAGEConv` layers, which do not normalise their output.
    Sage,
    /// `GAT`, of `GATConv` layers with self loops, a negative slope of 0.2 and any number of heads,
    /// concatenated or averaged.
    Gat,
    /// `GIN`, of `GINConv` layers.
    Gin,
}

impl Architecture {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Gcn => "GCN",
            Self::Sage => "GraphSAGE",
            Self::Gat => "GAT",
            Self::Gin => "GIN",
        }
    }

    pub(super) fn adds_self_loops(self) -> bool {
        matches!(self, Self::Gcn | Self::Gat)
    }
}

/// The function between two layers, and within a GIN's perceptrons, with PyTorch's defaults.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Activation {
    /// `ReLU`
    Relu,
    /// `LeakyReLU`, with a negative slope of 0.01.
    LeakyRelu,
    /// `ELU`, with an alpha of 1.
    Elu,
    /// `GELU`, not approximated.
    Gelu,
    /// `SiLU`
    Silu,
    /// `Tanh`
    Tanh,
    /// `Sigmoid`
    Sigmoid,
    /// No function at all.
    Identity,
}

impl Activation {
    /// The part that the kernels apply as they write. [`complete`](Self::complete) does the rest.
    pub(super) fn fused(self) -> Fused {
        match self {
            Self::Relu => Fused::RELU,
            Self::LeakyRelu => Fused::LeakyRelu { alpha: 0.01 },
            Self::Gelu => Fused::Gelu,
            Self::Silu => Fused::Silu,
            Self::Tanh => Fused::Tanh,
            Self::Sigmoid => Fused::Sigmoid,
            Self::Elu | Self::Identity => Fused::None,
        }
    }

    pub(super) fn complete(self, values: &mut [f32]) {
        if self == Self::Elu {
            values.iter_mut().filter(|x| **x < 0.0).for_each(|x| *x = x.exp_m1());
        }
    }
}

/// An [`Architecture`] with the options that leave no trace in the weights. An architecture alone
/// converts to one with PyTorch Geometric's defaults.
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
    pub(super) activation: Activation,
    pub(super) aggregation: Reduction,
}

impl Config {
    /// ReLU, with the mean for GraphSAGE and the sum for the others.
    pub fn new(architecture: Architecture) -> Self {
        let aggregation = match architecture {
            Architecture::Sage => Reduction::Mean,
            _ => Reduction::Sum,
        };
        Self { architecture, activation: Activation::Relu, aggregation }
    }

    /// Sets what PyTorch Geometric calls `act`.
    pub fn activation(self, activation: Activation) -> Self {
        Self { activation, ..self }
    }

    /// Sets what PyTorch Geometric calls `aggr`. A GCN or a GAT loads only with the sum.
    pub fn aggregation(self, aggregation: Reduction) -> Self {
        Self { aggregation, ..self }
    }

    pub(super) fn check(self) -> Result<()> {
        match (self.architecture, self.aggregation) {
            (Architecture::Sage | Architecture::Gin, _) | (_, Reduction::Sum) => Ok(()),
            (architecture, other) => Err(Error::Weights(format!(
                "a {} aggregates by the sum; the {} is not supported",
                architecture.name(),
                format!("{other:?}").to_lowercase()
            ))),
        }
    }

    /// Whether a linear map gives the same before the aggregation as after it.
    pub(super) fn aggregates_linearly(self) -> bool {
        matches!(self.aggregation, Reduction::Sum | Reduction::Mean)
    }
}

impl From<Architecture> for Config {
    fn from(architecture: Architecture) -> Self {
        Self::new(architecture)
    }
}
