//! The relational graph convolution of Schlichtkrull and others.

use std::ops::Range;

use super::{Dialect, Found, Layer, Norm, plus, setters, width_of};
use crate::grad::{Init, Tape, Var, spmm};
use crate::nn::hop::{Hop, once};
use crate::{Error, Reduction, Relation, Result, memory};

/// `RGCNConv`, or DGL's `RelGraphConv`: for each type of edge, its own linear map of what those
/// in-edges bring, and another of the node's own row.
///
/// The types are the edge feature [`EDGE_TYPE`](crate::EDGE_TYPE), of integers from 0.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Rgcn {
    width: usize,
    types: usize,
    bases: Option<usize>,
    blocks: Option<usize>,
    aggregation: Option<Reduction>,
    pub(crate) dialect: Dialect,
}

impl Rgcn {
    /// With this many outputs, for this many types of edge.
    pub fn new(width: usize, types: usize) -> Self {
        Self { width, types, bases: None, blocks: None, aggregation: None, dialect: Dialect::Pyg }
    }

    setters! {
        /// Makes each type's map a combination of this many that all types share.
        bases: usize,
        /// Makes each type's map a diagonal of this many blocks instead.
        blocks: usize,
        /// How it joins a node's edges of one type. PyTorch Geometric's default is the mean. DGL's is
        /// the sum, and its examples pass a `norm` that makes it the mean.
        aggregation: Reduction,
        /// Whose layer it is.
        dialect: Dialect,
    }

    pub(crate) fn recognise(tape: &Tape) -> Result<Found<Self>> {
        let dialect = Dialect::of(tape, &["linear_r.W"]);
        let [name, mixture] = names(dialect);
        let new = |width, types| Self::new(width, types).dialect(dialect);
        if let Ok([types, blocks, inputs, width]) = tape.shape_of(name) {
            return Ok((
                new(blocks * width, types).blocks(blocks),
                [blocks * inputs, blocks * width],
            ));
        } else if let (Ok([types, size]), Dialect::Dgl) = (tape.shape_of(name), dialect) {
            let [inputs, width] = tape.shape_of("loop_weight")?;
            return Ok((new(width, types).blocks(inputs * width / size), [inputs, width]));
        }
        let layer = match tape.shape_of(name)? {
            [bases, inputs, width] if tape.has(mixture) => {
                (new(width, tape.shape_of::<2>(mixture)?[0]).bases(bases), [inputs, width])
            }
            [types, inputs, width] => (new(width, types), [inputs, width]),
        };
        Ok(layer)
    }

    pub(crate) fn reduction(&self) -> Reduction {
        self.aggregation.unwrap_or(self.dialect.pick(Reduction::Mean, Reduction::Sum))
    }

    /// Each type's map, in the shape `[types, blocks, inputs of a block, outputs of a block]`.
    fn maps(&self, tape: &Tape, inputs: usize) -> Result<Var> {
        let (Self { width, types, .. }, [name, mixture]) = (*self, names(self.dialect));
        let maps = match (self.bases, self.blocks) {
            (None, None) => tape.parameter(name, &[types, inputs, width], Init::Glorot)?,
            (Some(bases), None) => {
                let shared = tape.parameter(name, &[bases, inputs, width], Init::Glorot)?;
                let mixture = tape.parameter(mixture, &[types, bases], Init::Glorot)?;
                mixture.matmul(&shared.reshape(&[bases, inputs.saturating_mul(width)])?)?
            }
            (None, Some(blocks @ 1..)) if inputs.is_multiple_of(blocks) && width % blocks == 0 => {
                let shape = [types, blocks, inputs / blocks, width / blocks];
                let flat = [types, inputs.saturating_mul(width / blocks)];
                let stored = self.dialect.pick(&shape[..], &flat[..]);
                return tape
                    .parameter(name, stored, Init::for_inputs(inputs / blocks))?
                    .reshape(&shape);
            }
            _ => {
                return Err(Error::argument(
                    "an R-GCN",
                    "takes bases, or else blocks that divide both its widths",
                ));
            }
        };
        maps.reshape(&[types, 1, inputs, width])
    }
}

fn names(dialect: Dialect) -> [&'static str; 2] {
    dialect.pick(["weight", "comp"], ["linear_r.W", "linear_r.coeff"])
}

impl Layer for Rgcn {
    fn forward(&self, tape: &Tape, hop: &Hop, x: &Var) -> Result<Var> {
        hop.refuse_weights("R-GCN")?;
        let (Self { width, types, dialect, .. }, own) = (*self, hop.own(x)?);
        let edges = once(&hop.derived.typed, || TypedEdges::new(hop))?;
        if let Some((last, _)) = edges.runs.last().filter(|(last, _)| *last as usize >= types) {
            return Err(Error::argument(
                format!("the edge type {last}"),
                format!("is not among the layer's {types}"),
            ));
        }
        let maps = self.maps(tape, width_of(x)?)?;
        let joined = super::reduce_keeping_nan(&edges.to_pairs, x, self.reduction())?;
        let mut mapped = Vec::new();
        for (number, run) in &edges.runs {
            let (rows, map) = (joined.slice_axis(0, run.clone())?, maps.rows(&[*number])?);
            mapped.push(match *map.shape() {
                [_, blocks, inputs, _] if blocks > 1 => {
                    let products = rows.reshape(&[run.len(), blocks, inputs, 1])?.mul(&map)?;
                    products.sum_axis(2)?.reshape(&[run.len(), width])?
                }
                _ => rows.matmul(&map.reshape(&map.shape()[2..])?)?,
            });
        }
        mapped.push(tape.constant(ndtensor::Tensor::zeros(ndtensor::DType::F32, &[0, width])?)?);
        let mut sums = spmm(&edges.to_nodes, Var::concat(&mapped, 0)?.src(), Reduction::Sum)?;
        if tape.has("layer_norm_weight.weight") {
            sums = Norm::Node.over(&tape.scope("layer_norm_weight"), &sums, None)?;
        }
        let root = tape.optional_parameter(
            dialect.pick("root", "loop_weight"),
            &[width_of(&own)?, width],
            Init::Glorot,
        )?;
        let bias =
            tape.optional_parameter(dialect.pick("bias", "h_bias"), &[width], Init::Constant(0.0))?;
        plus(plus(sums, root.map(|root| own.matmul(&root)).transpose()?)?, bias)
    }
}

/// The edges, by way of each pair of a type and a destination that has any. A map then costs one row
/// for each pair, and not for each edge or for each node and type.
#[derive(Debug)]
pub(crate) struct TypedEdges {
    to_pairs: Relation,
    to_nodes: Relation,
    /// Each type that occurs, ascending, and its pairs.
    runs: Vec<(u32, Range<usize>)>,
}

impl TypedEdges {
    fn new(hop: &Hop) -> Result<Self> {
        let (relation, types) = (hop.relation(), hop.edge_types()?);
        let keys = types.iter().zip(relation.destinations()).zip(relation.sources());
        let mut edges = memory::collect(keys.map(|((&number, &to), &from)| (number, to, from)))?;
        edges.sort_unstable();
        let (mut pairs, mut nodes) = (memory::with_capacity(edges.len())?, Vec::new());
        let mut runs = Vec::new();
        for of_type in edges.chunk_by(|a, b| a.0 == b.0) {
            let start = nodes.len();
            for of_pair in of_type.chunk_by(|a, b| a.1 == b.1) {
                pairs.extend(of_pair.iter().map(|&(_, _, from)| (from, nodes.len() as u32)));
                memory::push(&mut nodes, of_pair[0].1)?;
            }
            memory::push(&mut runs, (of_type[0].0, start..nodes.len()))?;
        }
        Ok(Self {
            to_pairs: Relation::from_edges(relation.source_count(), nodes.len(), pairs)?,
            to_nodes: Relation::from_edges(
                nodes.len(),
                relation.destination_count(),
                (0..).zip(nodes),
            )?,
            runs,
        })
    }
}
