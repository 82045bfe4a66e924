//! Tests of the graph and its passes, through the public API.

mod cutting;
mod drawing;
mod editing;
mod inference;
mod large_graphs;
mod manager;
mod passes;
mod patterns;
mod soundness;
mod support;
mod switch_logic;
mod text;
