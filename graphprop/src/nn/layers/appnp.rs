//! Personalised PageRank as a layer, by Gasteiger, Bojchevski and Günnemann.

use super::gcn::normalised_sum;
use super::{Dialect, Layer, setters};
use crate::grad::{Tape, Var};
use crate::nn::Hop;
use crate::{Error, Result};

/// `APPNP`: repeats a [`Gcn`](super::Gcn)'s normalised sum, each time going back to a share of the
/// input. It has no weights, and needs a whole graph.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Appnp {
    steps: usize,
    alpha: f64,
    dialect: Dialect,
}

impl Appnp {
    /// More steps than this are refused.
    pub const MAX_STEPS: usize = 10_000;

    /// The paper takes 10 steps, and an `alpha` of 0.1 for the input's share.
    pub fn new(steps: usize, alpha: f64) -> Self {
        Self { steps, alpha, dialect: Dialect::Pyg }
    }

    setters! {
        /// Whose layer it is. DGL's takes no edge weights.
        dialect: Dialect,
    }
}

impl Layer for Appnp {
    fn forward(&self, tape: &Tape, hop: &Hop, x: &Var) -> Result<Var> {
        hop.whole_graph("APPNP")?;
        if self.steps > Self::MAX_STEPS || !(0.0..=1.0).contains(&self.alpha) {
            let problem =
                format!("takes at most {} steps, and an alpha from 0 to 1", Self::MAX_STEPS);
            return Err(Error::argument("APPNP", problem));
        } else if self.dialect == Dialect::Dgl {
            hop.refuse_weights("DGL APPNP")?;
        }
        let start = x.scale(self.alpha)?;
        (0..self.steps).try_fold(x.clone(), |h, _| {
            normalised_sum(tape, hop, &h, self.dialect)?.scale(1.0 - self.alpha)?.into_sum(&start)
        })
    }

    fn is_local(&self) -> bool {
        false
    }
}
