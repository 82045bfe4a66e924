//! The graph convolution of Kipf and Welling, and its normalised sum.

use ndtensor::Tensor;

use super::{Dialect, Found, Layer, Looped, setters, spread_and_map, width_of};
use crate::grad::{Init, Tape, Var, spmm};
use crate::nn::hop::{Hop, View, as_weights, once};
use crate::{Error, Graph, NodeId, Reduction, Result, WEIGHT, memory};

/// A linear map of the sum over in-edges `u -> v`, each scaled by `1 / sqrt(d[u] d[v])` and by its
/// [`WEIGHT`].
///
/// | | PyTorch Geometric's `GCNConv` | DGL's `GraphConv` |
/// |---|---|---|
/// | self loops | one at each node | those of the graph |
/// | `d` | the weights of the in-edges | the number of `u`'s out-edges, and of `v`'s in-edges |
/// | weights | `lin.weight`, `bias` | `weight`, `bias` |
///
/// On a sampled block the degrees are the whole graph's, and kept edges stand for dropped ones too.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Gcn {
    width: usize,
    dialect: Dialect,
}

impl Gcn {
    /// With this many outputs.
    pub fn new(width: usize) -> Self {
        Self { width, dialect: Dialect::Pyg }
    }

    setters! {
        /// Whose layer it is.
        dialect: Dialect,
    }

    pub(crate) fn recognise(tape: &Tape) -> Result<Found<Self>> {
        let dialect = Dialect::of(tape, &["weight"]);
        let [rows, columns] = tape.shape_of(dialect.pick("lin.weight", "weight"))?;
        let widths = dialect.pick([columns, rows], [rows, columns]);
        Ok((Self { width: widths[1], dialect }, widths))
    }
}

impl Layer for Gcn {
    fn forward(&self, tape: &Tape, hop: &Hop, x: &Var) -> Result<Var> {
        let (Self { width, dialect }, inputs) = (*self, width_of(x)?);
        let (name, shape) =
            dialect.pick(("lin.weight", [width, inputs]), ("weight", [inputs, width]));
        let weight = tape.parameter(name, &shape, Init::Glorot)?;
        let bias = tape.optional_parameter("bias", &[width], Init::Constant(0.0))?;
        spread_and_map(x, |x| normalised_sum(tape, hop, x, dialect), (&weight, dialect), bias)
    }
}

pub(super) fn normalised_sum(tape: &Tape, hop: &Hop, x: &Var, dialect: Dialect) -> Result<Var> {
    let (relation, make): (_, fn(&Hop) -> _) = match dialect {
        Dialect::Pyg => (&Looped::of(hop)?.relation, pyg_factors),
        Dialect::Dgl => (hop.relation(), dgl_factors),
    };
    let factors = once(&hop.derived.factors[dialect as usize], || make(hop).map(Tensor::vector))?;
    spmm(relation, x.src() * tape.constant(factors)?.edge(), Reduction::Sum)
}

fn pyg_factors(hop: &Hop) -> Result<Vec<f32>> {
    let (View::Whole(graph) | View::Sampled(graph, _)) = hop.view else {
        return Err(Error::argument("PyTorch Geometric's GCN", "needs one set of nodes"));
    };
    let all = graph.edge_data().get(WEIGHT).ok().map(as_weights).transpose()?;
    let all = all.as_ref().map(Tensor::as_slice).transpose()?;
    let (ids, looped) = (hop.source_ids(), Looped::of(hop)?);
    let mut nodes = memory::with_capacity(ids.len())?;
    for &id in ids.iter() {
        nodes.push(scale_and_loop(graph, all, id)?);
    }
    let (shares, weights) =
        (shares(hop)?, hop.weights()?.map(Tensor::as_slice::<f32>).transpose()?);
    memory::collect(looped.relation.edges().zip(looped.origins()).map(|((u, v), origin)| {
        let ((from, _), (to, own)) = (nodes[u as usize], nodes[v as usize]);
        let of_edge =
            |edge| weights.map_or(1.0, |weights| weights[edge as usize]) * shares[v as usize];
        from * origin.map_or(own, of_edge) * to
    }))
}

/// One over the root of a node's degree, and the weight of its added loop: that of its last own one.
fn scale_and_loop(graph: &Graph, weights: Option<&[f32]>, node: NodeId) -> Result<(f32, f32)> {
    let incoming = graph.incoming()?;
    let (sources, mut own) = (incoming.neighbours_of(node), 1.0);
    let others = match weights {
        None => sources.iter().filter(|&&source| source != node).count() as f64,
        Some(weights) => {
            let entries = sources.iter().zip(incoming.edges_of(node));
            entries.fold(0.0, |sum, (&source, &edge)| match weights[edge as usize] {
                weight if source != node => sum + f64::from(weight),
                weight => {
                    own = weight;
                    sum
                }
            })
        }
    };
    match (others + f64::from(own)) as f32 {
        0.0 => Ok((0.0, own)),
        degree @ 0.0..=f32::MAX => Ok((degree.sqrt().recip(), own)),
        degree => Err(Error::WeightedDegree { node, degree }),
    }
}

fn dgl_factors(hop: &Hop) -> Result<Vec<f32>> {
    let whole =
        if let View::Sampled(graph, _) = hop.view { graph.relation() } else { hop.relation() };
    let (leaving, entering, ids) = (whole.outgoing()?, whole.incoming()?, hop.source_ids());
    let id =
        |node: NodeId| if let View::Sampled(..) = hop.view { ids[node as usize] } else { node };
    let (shares, weights) =
        (shares(hop)?, hop.weights()?.map(Tensor::as_slice::<f32>).transpose()?);
    memory::collect(hop.relation().edges().enumerate().map(|(edge, (u, v))| {
        let degrees = leaving.span(id(u)).len() as f32 * entering.span(id(v)).len() as f32;
        weights.map_or(1.0, |weights| weights[edge]) * shares[v as usize] / degrees.sqrt()
    }))
}

/// For each destination, how many of its edges a kept one stands for.
fn shares(hop: &Hop) -> Result<Vec<f32>> {
    let View::Sampled(graph, block) = hop.view else {
        return memory::collect(std::iter::repeat_n(1.0, hop.relation().destination_count()));
    };
    let (incoming, kept) = (graph.incoming()?, block.relation.in_degrees()?);
    let pairs = block.destinations().iter().zip(kept);
    memory::collect(pairs.map(|(&node, kept)| incoming.span(node).len() as f32 / kept as f32))
}
