//! The child-sum Tree-LSTM as a layer that trains.

use ndtensor::{DType, Tensor};

use super::lstm::gate;
use super::{Dialect, Layer, Linear, plus, setters};
use crate::grad::{Activation, Init, Tape, Var, propagate, sddmm, spmm};
use crate::nn::hop::{Hop, once};
use crate::{Direction, Reduction, Result, memory};

/// The cell of [`TreeLstm`](crate::nn::TreeLstm), which has the formulas and loads what this trains.
/// It gives each node's `h`, and needs a whole graph with no cycle.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct TreeLstmLayer {
    width: usize,
    dialect: Dialect,
}

impl TreeLstmLayer {
    /// With this many values in `h`.
    pub fn new(width: usize) -> Self {
        Self { width, dialect: Dialect::Pyg }
    }

    setters! {
        /// [`Dialect::Dgl`] is the cell of DGL's example, and the default that of the paper.
        dialect: Dialect,
    }

    /// What the inputs add to `i`, `o` and `u`, and to the forget gates.
    fn input_terms(&self, tape: &Tape, hop: &Hop, x: &Var) -> Result<(Var, Option<Var>)> {
        let (is_dgl, gates) = (self.dialect == Dialect::Dgl, self.width.saturating_mul(3));
        let iou = Linear::new(gates).bias(!is_dgl).apply(&tape.scope("W_iou"), x)?;
        if !is_dgl {
            return Ok((iou, Some(Linear::new(self.width).apply(&tape.scope("W_f"), x)?)));
        }
        let is_leaf =
            memory::collect(hop.relation().in_degrees()?.iter().map(|&degree| degree == 0))?;
        let is_leaf = tape.constant(Tensor::from_vec(&[is_leaf.len(), 1], is_leaf)?)?;
        Ok((
            iou.mul(&is_leaf)?.into_sum(&tape.parameter(
                "b_iou",
                &[1, gates],
                Init::Constant(0.0),
            )?)?,
            None,
        ))
    }
}

impl Layer for TreeLstmLayer {
    fn forward(&self, tape: &Tape, hop: &Hop, x: &Var) -> Result<Var> {
        hop.refuse_weights("Tree-LSTM")?;
        let (graph, width) = (hop.whole_graph("a Tree-LSTM")?, self.width);
        let levels = once(&hop.derived.levels, || {
            graph.frontier_blocks(&graph.topological_nodes(Direction::Forward)?)
        })?;
        let (iou, forget) = self.input_terms(tape, hop, &hop.own(x)?)?;
        let u_iou = Linear::new(3 * width).bias(false).weights(&tape.scope("U_iou"), width)?;
        let u_f = Linear::new(width).bias(forget.is_none()).weights(&tape.scope("U_f"), width)?;

        let states = tape.constant(Tensor::zeros(DType::F32, &[graph.node_count(), 2 * width])?)?;
        let states = propagate(levels, states, |level, states| {
            let (edges, nodes) = (&level.relation, level.destinations());
            let (h, c) = (states.slice_axis(1, 0..width)?, states.slice_axis(1, width..2 * width)?);
            let of_child = h.linear(&u_f.0, u_f.1.as_ref())?;
            let f = match &forget {
                Some(forget) => sddmm(edges, of_child.src() + forget.rows(nodes)?.dst())?,
                None => sddmm(edges, of_child.src())?,
            };
            let kept = spmm(
                edges,
                c.src() * f.into_activated(Activation::Sigmoid)?.edge(),
                Reduction::Sum,
            )?;
            let children =
                spmm(edges, h.src(), Reduction::Sum)?.linear(&u_iou.0, u_iou.1.as_ref())?;
            let gates = plus(children, Some(iou.rows(nodes)?))?;
            let gate = |index, activation| gate(&gates, index, 3, activation);
            let c =
                gate(0, Activation::Sigmoid)?.mul(&gate(2, Activation::Tanh)?)?.into_sum(&kept)?;
            Var::concat(&[gate(1, Activation::Sigmoid)?.mul(&c.activate(Activation::Tanh)?)?, c], 1)
        })?;
        states.slice_axis(1, 0..width)
    }

    fn is_local(&self) -> bool {
        false
    }
}
