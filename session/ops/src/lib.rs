#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]
#![allow(missing_docs, reason = "the crate is internal")]

pub mod control;
pub mod elementwise;
pub mod index;
pub mod movement;
pub mod nn;
pub mod quant;
pub mod reduce;
pub mod state;
pub mod util;

#[cfg(test)]
mod tests;
