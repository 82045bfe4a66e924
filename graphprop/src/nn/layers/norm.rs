//! Normalisation of a layer's output.

use super::{Layer, width_of};
use crate::grad::{Init, Tape, Var, segment_reduce};
use crate::nn::Hop;
use crate::{Error, Reduction, Result};

const EPSILON: f64 = 1e-5;
const MOMENTUM: f64 = 0.1;

/// A normalisation with a trained `weight` and `bias` for each column, and PyTorch's defaults.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Norm {
    /// `BatchNorm`: each column over all rows in training, and by its running mean and variance after.
    Batch,
    /// PyTorch Geometric's `LayerNorm`: over all values of a graph.
    Layer,
    /// PyTorch's `LayerNorm`: over each row.
    Node,
    /// `GraphNorm`: each column over a graph's rows, less a trained share of its mean.
    Graph,
}

impl Norm {
    /// The two layer norms have the same weights, so `wanted` decides between them.
    pub(crate) fn recognise(tape: &Tape, wanted: Option<Self>) -> Option<Self> {
        if tape.has("module.running_mean") || tape.has("running_mean") {
            Some(Self::Batch)
        } else if tape.has("mean_scale") {
            Some(Self::Graph)
        } else {
            tape.has("weight")
                .then(|| wanted.filter(|&norm| norm == Self::Node).unwrap_or(Self::Layer))
        }
    }

    /// `members` has each row's graph, and the number of graphs.
    pub(crate) fn over(
        self,
        tape: &Tape,
        x: &Var,
        members: Option<(&[u32], usize)>,
    ) -> Result<Var> {
        let shape = [width_of(x)?];
        // PyTorch Geometric wraps PyTorch's batch norm.
        let tape = &tape.scope(if self == Self::Batch && !tape.has("running_mean") {
            "module"
        } else {
            ""
        });
        let epsilon = tape.constant(EPSILON)?;
        let by_graph = |x: &Var| match members {
            Some((ids, count)) => segment_reduce(x, ids, count, Reduction::Mean)?.rows(ids),
            None => x.mean_axis(0),
        };
        let (centred, variance) = match self {
            Self::Batch => batch_moments(tape, x)?,
            Self::Node => moments(x, |x| x.mean_axis(1))?,
            Self::Layer => moments(x, |x| by_graph(&x.mean_axis(1)?))?,
            Self::Graph => {
                let share = tape.parameter("mean_scale", &shape, Init::Constant(1.0))?;
                let centred = x.sub(&by_graph(x)?.mul(&share)?)?;
                let variance = by_graph(&centred.mul(&centred)?)?;
                (centred, variance)
            }
        };
        let deviation = match (self, members) {
            (Self::Layer, None) => variance.pow(0.5)?.add(&epsilon)?,
            _ => variance.add(&epsilon)?.pow(0.5)?,
        };
        let weight = tape.parameter("weight", &shape, Init::Constant(1.0))?;
        centred.div(&deviation)?.mul(&weight)?.into_sum(&tape.parameter(
            "bias",
            &shape,
            Init::Constant(0.0),
        )?)
    }
}

/// `x` less its mean, and its variance.
fn moments(x: &Var, mean: impl Fn(&Var) -> Result<Var>) -> Result<(Var, Var)> {
    let centred = x.sub(&mean(x)?)?;
    let variance = mean(&centred.mul(&centred)?)?;
    Ok((centred, variance))
}

fn batch_moments(tape: &Tape, x: &Var) -> Result<(Var, Var)> {
    let (rows, shape) = (x.shape()[0] as f64, [x.shape()[1]]);
    let mean = tape.buffer("running_mean", &shape, Init::Constant(0.0))?;
    let variance = tape.buffer("running_var", &shape, Init::Constant(1.0))?;
    tape.count("num_batches_tracked")?;
    if !tape.is_training() {
        return Ok((x.sub(&mean)?, variance));
    } else if rows < 2.0 {
        return Err(Error::argument("a batch norm", "needs at least 2 rows to train on"));
    }
    let now = moments(x, |x| x.mean_axis(0))?;
    let unbiased = now.1.detach().scale(rows / (rows - 1.0))?;
    for (name, old, new) in
        [("running_mean", mean, x.detach().mean_axis(0)?), ("running_var", variance, unbiased)]
    {
        let moved = old.scale(1.0 - MOMENTUM)?.add(&new.reshape(&shape)?.scale(MOMENTUM)?)?;
        tape.load([(name, moved.tensor().clone())]);
    }
    Ok(now)
}

impl Layer for Norm {
    fn forward(&self, tape: &Tape, hop: &Hop, x: &Var) -> Result<Var> {
        self.over(tape, &hop.own(x)?, hop.members)
    }

    fn is_local(&self) -> bool {
        matches!(self, Self::Batch | Self::Node)
    }
}
