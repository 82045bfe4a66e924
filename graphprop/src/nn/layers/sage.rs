//! GraphSAGE, by Hamilton, Ying and Leskovec.

use ndtensor::{DType, Tensor};

use super::lstm::Lstm;
use super::{Dialect, Found, Layer, Linear, aggregate, plus, setters, spread_and_map, width_of};
use crate::grad::{Activation, Init, Tape, Var, spmm};
use crate::nn::Hop;
use crate::{Reduction, Result, memory};

/// How a [`Sage`] layer joins a node's in-neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Aggregator {
    /// Reduces their rows.
    Reduce(Reduction),
    /// The same, after a linear map and a ReLU: DGL's `pool` with `Max`, and PyTorch Geometric's `project`.
    Pool(Reduction),
    /// The mean of them and the node itself, which gets no map of its own. Its weights have DGL's names.
    Gcn,
    /// An LSTM over them, in the order of their edges. PyTorch Geometric's pads them with zeros to
    /// the graph's highest degree.
    Lstm,
}

/// `SAGEConv`: a linear map of the in-neighbours' aggregate, plus another of the node's own row.
///
/// Those are `lin_l` and `lin_r` for PyTorch Geometric, and `fc_neigh` and `fc_self` for DGL.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Sage {
    width: usize,
    pub(crate) aggregator: Aggregator,
    pub(crate) dialect: Dialect,
}

impl Sage {
    /// With this many outputs, and the mean.
    pub fn new(width: usize) -> Self {
        Self { width, aggregator: Aggregator::Reduce(Reduction::Mean), dialect: Dialect::Pyg }
    }

    setters! {
        /// How it joins the in-neighbours.
        aggregator: Aggregator,
        /// Whose layer it is.
        dialect: Dialect,
    }

    /// The weights tell all of the aggregator but its reduction.
    pub(crate) fn recognise(tape: &Tape, reduction: Option<Reduction>) -> Result<Found<Self>> {
        let dialect = Dialect::of(tape, &["fc_neigh.weight"]);
        let [width, inputs] = tape.shape_of(dialect.pick("lin_l.weight", "fc_neigh.weight"))?;
        let aggregator = if tape.has(dialect.pick("lin.weight", "fc_pool.weight")) {
            Aggregator::Pool(reduction.unwrap_or(dialect.pick(Reduction::Mean, Reduction::Max)))
        } else if tape.scope(dialect.pick("aggr_module.lstm", "lstm")).has("weight_ih_l0") {
            Aggregator::Lstm
        } else if dialect == Dialect::Dgl && !tape.has("fc_self.weight") {
            Aggregator::Gcn
        } else {
            Aggregator::Reduce(reduction.unwrap_or(Reduction::Mean))
        };
        Ok((Self { width, aggregator, dialect }, [inputs, width]))
    }

    fn with_gcn(&self, tape: &Tape, hop: &Hop, x: &Var) -> Result<Var> {
        let weight =
            tape.parameter("fc_neigh.weight", &[self.width, width_of(x)?], Init::Glorot)?;
        let bias = tape.optional_parameter("bias", &[self.width], Init::Constant(0.0))?;
        let counts = memory::collect(hop.relation().in_degrees()?.iter().map(|&n| n as f32 + 1.0))?;
        let counts = tape.constant(Tensor::from_vec(&[counts.len(), 1], counts)?)?;
        let mean = |x: &Var| {
            spmm(hop.relation(), x.src(), Reduction::Sum)?.into_sum(&hop.own(x)?)?.div(&counts)
        };
        match hop.has_own_rows() {
            true => mean(x)?.linear(&weight, bias.as_ref()),
            false => spread_and_map(x, mean, (&weight, Dialect::Pyg), bias),
        }
    }

    fn last_state(&self, tape: &Tape, hop: &Hop, x: &Var) -> Result<Var> {
        let (incoming, count) = (hop.relation().incoming()?, hop.relation().destination_count());
        let width = width_of(x)?;
        let lstm = Lstm::new(
            &tape.scope(self.dialect.pick("aggr_module.lstm", "lstm")),
            "",
            width,
            width,
        )?;
        let zeros = |rows| tape.constant(Tensor::zeros(DType::F32, &[rows, width])?);
        let (padded, padding) = (Var::concat(&[x.clone(), zeros(1)?], 0)?, x.shape()[0] as u32);
        let (mut state, mut nodes) = ([zeros(count)?, zeros(count)?], memory::count_up(count)?);
        for step in 0..nodes.iter().map(|&node| incoming.span(node).len()).max().unwrap_or(0) {
            let next = |node| incoming.neighbours_of(node).get(step).copied();
            nodes.retain(|&node| self.dialect == Dialect::Pyg || next(node).is_some());
            let inputs = memory::collect(nodes.iter().map(|&node| next(node).unwrap_or(padding)))?;
            let [h, c] = state;
            let [new_h, new_c] =
                lstm.step(&padded.rows(&inputs)?, Some(&[h.rows(&nodes)?, c.rows(&nodes)?]))?;
            state = [h.with_rows(&nodes, &new_h)?, c.with_rows(&nodes, &new_c)?];
        }
        Ok(state[0].clone())
    }
}

impl Layer for Sage {
    fn forward(&self, tape: &Tape, hop: &Hop, x: &Var) -> Result<Var> {
        hop.refuse_weights("GraphSAGE")?;
        let (Self { width, aggregator, dialect }, inputs, own) = (*self, width_of(x)?, hop.own(x)?);
        if aggregator == Aggregator::Gcn {
            return self.with_gcn(tape, hop, x);
        }
        let init = |inputs: usize| dialect.pick(Init::for_inputs(inputs), Init::Glorot);
        let (of_others, of_own) =
            dialect.pick(("lin_l.weight", "lin_r.weight"), ("fc_neigh.weight", "fc_self.weight"));
        let of_others = tape.parameter(of_others, &[width, inputs], init(inputs))?;
        let of_own =
            tape.optional_parameter(of_own, &[width, width_of(&own)?], init(width_of(&own)?))?;
        // DGL moved its bias in version 1.0.
        let bias =
            dialect.pick("lin_l.bias", if tape.has("bias") { "bias" } else { "fc_self.bias" });
        let bias = tape.optional_parameter(bias, &[width], Init::for_inputs(inputs))?;

        let joined = match aggregator {
            // Narrowing first pays only if few more rows are mapped for it.
            Aggregator::Reduce(how)
                if how.is_linear() && width < inputs && x.shape()[0] <= 2 * own.shape()[0] =>
            {
                let others = spmm(hop.relation(), x.linear(&of_others, None)?.src(), how)?;
                let own = of_own.map(|weight| own.linear(&weight, bias.as_ref())).transpose()?;
                return plus(others, own.or(bias));
            }
            Aggregator::Reduce(how) => aggregate(hop, x, how, dialect)?,
            Aggregator::Pool(how) => {
                let mapped =
                    Linear::new(inputs).apply(&tape.scope(dialect.pick("lin", "fc_pool")), x)?;
                aggregate(hop, &mapped.into_activated(Activation::Relu)?, how, dialect)?
            }
            _ => self.last_state(tape, hop, x)?,
        };
        let mut terms = vec![(&joined, &of_others)];
        terms.extend(of_own.as_ref().map(|weight| (&own, weight)));
        Var::sum_of_products(&terms, true, bias.as_ref())
    }

    fn is_local(&self) -> bool {
        (self.aggregator, self.dialect) != (Aggregator::Lstm, Dialect::Pyg)
    }
}
