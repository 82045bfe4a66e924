//! Tests of the graph and its passes, through the public API.

mod soundness;
mod support;
mod switch_logic;
