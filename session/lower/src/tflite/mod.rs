//! TensorFlow Lite's built-in ops. The reader has put those on quantised tensors between
//! `DEQUANTIZE` and `QUANTIZE`, so every other rule is about plain numbers.

mod elementwise;
mod indexing;
mod layers;
mod quantize;
mod rearrange;
mod recurrent;
mod reduce;
mod state;
mod window;

use std::sync::LazyLock;

use crate::halves::OnF16;
use crate::node::{Node, Ports};
use crate::rules::{Rule, RuleSet};
pub use state::variable_of;

type Table = &'static [(&'static str, Rule)];

pub static RULES: LazyLock<RuleSet> = LazyLock::new(|| {
    FAMILIES.iter().fold(RuleSet::default(), |rules, (family, table)| {
        rules.with(family, table.iter().map(|&(name, rule)| (name, OnF16::Keep, rule)).collect())
    })
});

const FAMILIES: &[(&str, Table)] = &[
    ("Control flow, variables, tables and random numbers", state::RULES),
    ("Element-wise maths", elementwise::RULES),
    ("Reductions and ranking", reduce::RULES),
    ("Matrix products, softmax, normalisation and signals", layers::RULES),
    ("Convolution, pooling and images", window::RULES),
    ("Recurrent layers", recurrent::RULES),
    ("Quantisation", quantize::RULES),
    ("Shapes, joining, cutting and reordering", rearrange::RULES),
    ("Indexing", indexing::RULES),
];
