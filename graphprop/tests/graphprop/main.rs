//! The library through its public interface.

mod graph;
#[cfg(any(feature = "petgraph", feature = "sprs"))]
mod interop;
mod memory;
mod network_options;
#[cfg(all(feature = "read", feature = "safetensors"))]
mod networks;
mod passing;
#[cfg(feature = "read")]
mod reading;
mod support;
mod sweeps;
mod traversal;
