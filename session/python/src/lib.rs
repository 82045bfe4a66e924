//! `tensorill._native`: as much of the Python package as has to be Rust.
//!
//! Defaults, documentation and pickling are in `python/tensorill`, whose `_native.pyi` declares all this.

mod arrays;
mod detach;
mod error;
mod graphs;
mod model;
mod prepared;
mod specs;
mod tasks;
mod values;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::graphs::{Graph, Network, train};
    #[pymodule_export]
    use crate::model::Session;
    #[pymodule_export]
    use crate::prepared::{Cancellation, Prepared, State};
    #[pymodule_export]
    use crate::tasks::{Chat, Embedder, Generator, Reranker, Transcriber};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
