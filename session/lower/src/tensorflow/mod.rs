//! TensorFlow's ops.

mod backprop;
mod checkpoints;
mod control;
mod diagonal;
mod elementwise;
mod examples;
mod fused;
mod gradients;
mod image;
#[cfg(feature = "image-files")]
mod image_files;
mod indexing;
mod layers;
mod linalg;
mod lists;
mod loss;
mod optimizers;
mod own_ops;
mod passing;
mod quantize;
mod random;
mod rearrange;
mod recurrent;
mod reduce;
mod search;
mod shape;
mod signal;
mod sparse;
mod strings;
mod tables;
mod variables;
mod window;

use std::sync::LazyLock;

use graphpass::Attr;

use crate::halves::OnF16;
use crate::node::{Node, Ports};
use crate::rules::{Rule, RuleSet};
pub use variables::variable_of;

type Table = &'static [(&'static str, Rule)];

pub static RULES: LazyLock<RuleSet> = LazyLock::new(|| {
    let none = RuleSet { is_incidental: Some(is_incidental), ..RuleSet::default() };
    FAMILIES.iter().fold(none, |rules, (family, table)| {
        rules.with(family, table.iter().map(|&(name, rule)| (name, OnF16::Keep, rule)).collect())
    })
});

const FAMILIES: &[(&str, Table)] = &[
    ("Structure and control flow", control::RULES),
    ("Element-wise maths", elementwise::RULES),
    ("Element-wise gradients", gradients::RULES),
    ("Gradients of layers", backprop::RULES),
    ("Reductions", reduce::RULES),
    ("Matrix products, softmax and normalisation", layers::RULES),
    ("Linear algebra", linalg::RULES),
    ("Convolution and pooling", window::RULES),
    ("Layers that TensorFlow's optimisers fuse", fused::RULES),
    ("Images", image::RULES),
    ("Image files, with the feature `image-files`", image::FILE_RULES),
    ("Recurrent layers", recurrent::RULES),
    ("Quantisation", quantize::RULES),
    ("Shapes", shape::RULES),
    ("Joining, cutting and reordering", rearrange::RULES),
    ("Indexing", indexing::RULES),
    ("Signals", signal::RULES),
    ("Random numbers", random::RULES),
    ("Losses", loss::RULES),
    ("Diagonals", diagonal::RULES),
    ("Ranking, sets and histograms", search::RULES),
    ("Variables and files", variables::RULES),
    ("Checkpoints", checkpoints::RULES),
    ("Optimisers", optimizers::RULES),
    ("Lists, tensor arrays, stacks and optionals", lists::RULES),
    ("Lookup tables", tables::RULES),
    ("Strings", strings::RULES),
    ("Sparse and ragged tensors", sparse::RULES),
    ("Parsing examples", examples::RULES),
    ("Passing values on", passing::RULES),
];

/// By TensorFlow's conventions, an attribute that starts with an underscore is a note of its own
/// runtime, `N` counts operands, and `T`, `Tidx` and the like repeat operands' dtypes.
fn is_incidental(name: &str, value: &Attr) -> bool {
    let repeats_dtypes = name.starts_with('T')
        && !name.starts_with("Tout")
        && (matches!(value, Attr::DType(_) | Attr::DTypes(_)) || value.as_ints() == Some(&[]));
    name.starts_with('_') || name == "N" || repeats_dtypes
}
