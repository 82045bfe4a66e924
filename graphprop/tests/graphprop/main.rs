//! The library through its public interface.

#[cfg(feature = "read")]
mod columns;
mod gradients;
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
mod relations;
mod support;
mod sweeps;
mod training;
mod traversal;
#[cfg(all(feature = "read", feature = "torch"))]
mod weight_files;
