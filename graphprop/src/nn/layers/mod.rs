//! The layers, each written once over the ops of [`grad`](crate::grad).

mod appnp;
mod dense;
mod gat;
mod gcn;
mod gin;
mod jump;
mod loops;
mod lstm;
mod norm;
mod rgcn;
mod sage;
mod tree;

pub use appnp::Appnp;
pub use dense::{Embedding, Linear};
pub use gat::Gat;
pub use gcn::Gcn;
pub use gin::Gin;
pub use jump::Jump;
pub(super) use loops::Looped;
pub use norm::Norm;
pub use rgcn::Rgcn;
pub(super) use rgcn::TypedEdges;
pub use sage::{Aggregator, Sage};
pub use tree::TreeLstmLayer;

use ndtensor::{DType, Tensor};

use super::Hop;
use crate::grad::{Tape, Var, spmm};
use crate::{Reduction, Relation, Result, memory};

/// A step from a row for each source of a [`Hop`] to a row for each destination.
///
/// A layer holds its options, and asks the tape for its weights. A function with the arguments of
/// [`forward`](Self::forward) is one:
///
/// ```
/// use graphprop::grad::{Tape, Var, spmm};
/// use graphprop::nn::{Hop, Layer, Linear, Network};
/// use graphprop::{Graph, Reduction, Result};
///
/// /// Sees the most that a neighbour has over the node itself.
/// fn contrast(tape: &Tape, hop: &Hop, x: &Var) -> Result<Var> {
///     let own = hop.own(x)?;
///     let most = spmm(hop.relation(), x.src() - own.dst(), Reduction::Max)?;
///     Linear::new(16).apply(tape, &Var::concat(&[own, most], 1)?)
/// }
///
/// let network = Network::new().layer("first", contrast).layer("last", Linear::new(3));
/// let graph = Graph::from_edges(2, [(0, 1)])?;
/// assert_eq!(network.infer(&Tape::new(0), &graph, &[[1f32], [2.0]].into())?.shape(), [2, 3]);
/// # Ok::<(), graphprop::Error>(())
/// ```
pub trait Layer: Send + Sync {
    /// Computes the destinations' rows.
    fn forward(&self, tape: &Tape, hop: &Hop, x: &Var) -> Result<Var>;

    /// Whether a node's result depends on it and its in-neighbours alone.
    fn is_local(&self) -> bool {
        true
    }
}

impl<F: Fn(&Tape, &Hop, &Var) -> Result<Var> + Send + Sync> Layer for F {
    fn forward(&self, tape: &Tape, hop: &Hop, x: &Var) -> Result<Var> {
        self(tape, hop, x)
    }
}

/// Whose formula and whose names for the weights a layer follows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// `torch_geometric.nn`
    #[default]
    Pyg,
    /// `dgl.nn`
    Dgl,
}

impl Dialect {
    /// DGL's, if there is a weight that only DGL's layer has.
    fn of(tape: &Tape, dgl_names: &[&str]) -> Self {
        if dgl_names.iter().any(|name| tape.has(name)) { Self::Dgl } else { Self::Pyg }
    }

    fn pick<T>(self, pyg: T, dgl: T) -> T {
        if self == Self::Pyg { pyg } else { dgl }
    }
}

/// A layer that was recognised in a state dict, and the widths that it takes and gives.
pub(super) type Found<L> = (L, [usize; 2]);

/// Writes a builder's methods, each of which sets the field of its name.
macro_rules! setters {
    ($($(#[$doc:meta])+ $name:ident: $kind:ty),+ $(,)?) => {$(
        $(#[$doc])+
        pub fn $name(self, $name: $kind) -> Self {
            Self { $name: $name.into(), ..self }
        }
    )+};
}
pub(crate) use setters;

fn width_of(x: &Var) -> Result<usize> {
    match x.shape() {
        &[_, width] => Ok(width),
        _ => Err(Var::misfit("a layer", &[x])),
    }
}

fn plus(x: Var, term: Option<Var>) -> Result<Var> {
    match term {
        Some(term) => x.into_sum(&term),
        None => Ok(x),
    }
}

/// Reduces the in-neighbours' rows. DGL's `max` and `min` pass over NaN, and PyTorch Geometric's keep it.
fn aggregate(hop: &Hop, x: &Var, how: Reduction, dialect: Dialect) -> Result<Var> {
    match dialect {
        Dialect::Pyg => reduce_keeping_nan(hop.relation(), x, how),
        Dialect::Dgl => spmm(hop.relation(), x.src(), how),
    }
}

fn reduce_keeping_nan(edges: &Relation, x: &Var, how: Reduction) -> Result<Var> {
    let reduced = spmm(edges, x.src(), how)?;
    if how.is_linear() {
        return Ok(reduced);
    }
    let values = x.tensor().cast(DType::F32)?;
    let values = values.as_slice::<f32>()?;
    if !values.iter().any(|value| value.is_nan()) {
        return Ok(reduced);
    }
    let marks =
        memory::collect(values.iter().map(|&value| if value.is_nan() { value } else { 0.0 }))?;
    let marks = x.tape().constant(Tensor::from_vec(x.shape(), marks)?)?;
    reduced.into_sum(&spmm(edges, marks.src(), Reduction::Sum)?)
}

/// The sum or mean of `spread`, and `x` times a weight, plus a bias. Those commute, so the edges
/// carry whichever rows are narrower.
fn spread_and_map(
    x: &Var,
    spread: impl Fn(&Var) -> Result<Var>,
    (weight, dialect): (&Var, Dialect),
    bias: Option<Var>,
) -> Result<Var> {
    let map = |x: &Var, bias| Var::sum_of_products(&[(x, weight)], dialect == Dialect::Pyg, bias);
    match weight.shape()[dialect.pick(0, 1)] < width_of(x)? {
        true => plus(spread(&map(x, None)?)?, bias),
        false => map(&spread(x)?, bias.as_ref()),
    }
}
