#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]
#![allow(missing_docs, reason = "the crate is internal")]

mod activity;
mod backward;
mod control;
mod deferred;
mod expand;
mod loops;
mod rules;
mod shapes;
mod sweep;
mod term;
mod unmove;
mod wiring;

#[cfg(test)]
mod tests;

pub use expand::differentiate;
