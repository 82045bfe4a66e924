//! ONNX's ops. A rule reads each by the version of the op set that the model declares.

mod attention;
mod classical;
mod control;
mod elementwise;
mod experimental;
mod image;
mod indexing;
mod layers;
mod loss;
mod microsoft;
mod narrow;
mod operands;
mod quantize;
mod random;
mod rearrange;
mod recurrent;
mod reduce;
mod sequences;
mod shape;
mod signal;
mod strings;
mod window;

use std::sync::LazyLock;

use ndtensor::DType;
use runtime::{Fault, OpResult};

use crate::halves::OnF16::{self, Follow, Keep, Read, Widen, WidenByScale};
use crate::node::{Node, Ports};
use crate::rules::{Rule, RuleSet};

type Table = &'static [(&'static str, OnF16, Rule)];

pub static RULES: LazyLock<RuleSet> = LazyLock::new(|| {
    FAMILIES
        .iter()
        .fold(RuleSet::default(), |rules, (family, table)| rules.with(family, table.to_vec()))
});

const FAMILIES: &[(&str, Table)] = &[
    ("Structure and control flow", control::RULES),
    ("Element-wise maths", elementwise::RULES),
    ("Reductions", reduce::RULES),
    ("Matrix products, softmax and normalisation", layers::RULES),
    ("Convolution and pooling", window::RULES),
    ("Images", image::RULES),
    ("Recurrent layers", recurrent::RULES),
    ("Quantisation", quantize::RULES),
    ("Attention", attention::RULES),
    ("Shapes", shape::RULES),
    ("Joining, cutting and reordering", rearrange::RULES),
    ("Indexing", indexing::RULES),
    ("Signals", signal::RULES),
    ("Random numbers", random::RULES),
    ("Losses", loss::RULES),
    ("Sequences and optionals", sequences::RULES),
    ("Strings", strings::RULES),
    ("Classical machine learning", classical::RULES),
    ("Experimental ops of early opsets", experimental::RULES),
    ("ONNX Runtime's fused layers", microsoft::layers::RULES),
    ("ONNX Runtime's attention", microsoft::attention::RULES),
    ("ONNX Runtime's quantised ops", microsoft::quantized::RULES),
    ("ONNX Runtime's ops on packed weights", narrow::RULES),
];

impl Node<'_> {
    /// An attribute that holds the code of an element type. 0 is ONNX's "undefined".
    fn element_type(&self, name: &str) -> OpResult<Option<DType>> {
        let code = self.optional_attr::<i64>(name)?.filter(|&code| code != 0);
        code.map(tensorill_onnx::dtype_of).transpose().map_err(Fault::new)
    }
}
