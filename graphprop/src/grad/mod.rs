//! Message passing and the dense ops around it, with gradients.
//!
//! A [`Tape`] holds named weights, and records what is computed from them as [`Var`]s. A layer is a
//! function of those, which asks for its weights by name and so makes them on its first call.
//!
//! ```
//! use graphprop::grad::{Init, Optimizer, Tape, Var, edge_softmax, sddmm, spmm};
//! use graphprop::{Graph, Reduction, Relation, Result};
//!
//! /// Attention by the dot product of an edge's two ends.
//! fn attend(tape: &Tape, edges: &Relation, x: &Var, width: usize) -> Result<Var> {
//!     let h = x.linear(&tape.parameter("weight", &[width, x.shape()[1]], Init::Glorot)?, None)?;
//!     let shares = edge_softmax(edges, &sddmm(edges, h.src().dot(h.dst()))?)?;
//!     spmm(edges, h.src() * shares.edge(), Reduction::Sum)
//! }
//!
//! let graph = Graph::from_edges(3, [(0, 1), (1, 2), (2, 0), (0, 0)])?;
//! let (tape, mut adam) = (Tape::new(7), Optimizer::adam(0.1));
//! let x = tape.constant([[1.0, 0.0], [0.0, 1.0], [1.0, 1.0]])?;
//! let loss = || attend(&tape.scope("layer"), graph.relation(), &x, 2)?.cross_entropy(&[0, 0, 1]);
//! for _ in 0..100 {
//!     adam.step(&loss()?.backward()?)?;
//! }
//! assert!(loss()?.item()? < 0.05);
//! assert_eq!(tape.state_dict()[0].0, "layer.weight");
//! # Ok::<(), graphprop::Error>(())
//! ```
//!
//! Values are `f32`, or `f64` on a tape that is made for it. A seed gives the same bits at any
//! number of threads. Operands whose shapes do not suit an op are an error that shows them.

mod activation;
mod arithmetic;
mod data;
mod linear;
mod losses;
mod messages;
mod movement;
mod optimizer;
mod product;
mod sweep;
mod tape;
mod var;
mod winners;

pub use activation::Activation;
pub use messages::{Term, edge_softmax, sddmm, segment_reduce, spmm};
pub use optimizer::Optimizer;
pub use sweep::propagate;
pub use tape::{Gradients, Init, Tape};
pub use var::Var;
