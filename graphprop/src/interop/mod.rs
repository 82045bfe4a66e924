//! Conversions with other crates' graphs and matrices, each behind a feature of the crate's name.

#[cfg(feature = "petgraph")]
mod petgraph;
#[cfg(feature = "sprs")]
mod sprs;
