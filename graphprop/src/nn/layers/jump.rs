//! Jumping knowledge, by Xu and others: the output draws on every layer.

use super::lstm::Lstm;
use super::{Linear, width_of};
use crate::grad::{Tape, Var, edge_softmax, spmm};
use crate::{Reduction, Relation, Result};

/// How a [`Network`](crate::nn::Network) joins its layers' outputs: PyTorch Geometric's `jk`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Jump {
    /// Takes the last alone.
    Last,
    /// Puts them side by side.
    Cat,
    /// Takes the largest of each value.
    Max,
    /// Weighs them by attention from a bidirectional LSTM.
    Lstm,
}

impl Jump {
    /// There is at least one output, and all have as many rows.
    pub(crate) fn join(self, tape: &Tape, outputs: &[Var]) -> Result<Var> {
        let count = outputs[0].shape()[0];
        // The outputs one below the other, each row with an edge to its node.
        let stacked = || {
            let edges = (0..).zip(outputs.iter().flat_map(|_| 0..count as u32));
            Ok::<_, crate::Error>((
                Relation::from_edges(outputs.len() * count, count, edges)?,
                Var::concat(outputs, 0)?,
            ))
        };
        match self {
            Self::Last => Ok(outputs[outputs.len() - 1].clone()),
            Self::Cat => Var::concat(outputs, 1),
            Self::Max => stacked()
                .and_then(|(edges, rows)| super::reduce_keeping_nan(&edges, &rows, Reduction::Max)),
            Self::Lstm => {
                let (edges, rows) = stacked()?;
                let scores = Linear::new(1)
                    .apply(&tape.scope("att"), &both_ways(&tape.scope("lstm"), outputs)?)?;
                spmm(&edges, rows.src() * edge_softmax(&edges, &scores)?.edge(), Reduction::Sum)
            }
        }
    }
}

/// The two directions' states side by side, step below step.
fn both_ways(tape: &Tape, steps: &[Var]) -> Result<Var> {
    let inputs = width_of(&steps[0])?;
    let run = |suffix, order: Vec<usize>| {
        let lstm = Lstm::new(tape, suffix, inputs, steps.len() * inputs / 2)?;
        let (mut state, mut outputs) = (None, steps.to_vec());
        for index in order {
            outputs[index] = state.insert(lstm.step(&steps[index], state.as_ref())?)[0].clone();
        }
        Var::concat(&outputs, 0)
    };
    Var::concat(
        &[run("", (0..steps.len()).collect())?, run("_reverse", (0..steps.len()).rev().collect())?],
        1,
    )
}
