#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]
#![allow(missing_docs, reason = "the crate is internal")]

mod activation;
mod attention;
mod bottleneck;
mod carry;
mod chain;
mod constants;
mod editor;
mod fused;
mod last;
mod layout;
mod narrow;
mod norm;
mod padding;
mod polynomial;
mod product;
mod quantized;
mod rotary;
mod rounding;
mod transposes;

use graphpass::{Graph, NodeId};
use runtime::{LoweredOp, Runtime, prune, rewrite_with_bodies};

pub use carry::carry_state;
use editor::Editor;
pub use last::keep_last;

/// A named rewrite of one node, which gives `None` where it does not apply.
pub struct Rewrite(pub &'static str, fn(&mut Editor, NodeId) -> Option<()>);

/// These find what a model spells out, and suit any device.
pub const RECOGNIZE: &[Rewrite] = &[
    Rewrite("read-constants", constants::read_directly),
    Rewrite("skip-clamps", quantized::bytes::skip_clamp),
    Rewrite("move-bytes", quantized::bytes::move_bytes),
    Rewrite("integer-products", quantized::product::multiply_integers),
    Rewrite("scale-sums", quantized::product::scale_sums),
    Rewrite("widen-products", narrow::widen_product),
    Rewrite("narrow-gathers", narrow::gather_first),
    Rewrite("narrow-products", narrow::keep_for_product),
    Rewrite("fold-weights", constants::fold),
    Rewrite("join-transposes", transposes::join),
    Rewrite("activations", activation::recognize),
    Rewrite("rotary", rotary::recognize),
    Rewrite("attention", attention::recognize),
];

/// These choose layouts, epilogues and chains for the CPU.
pub const FUSE: &[Rewrite] = &[
    Rewrite("channels-last", layout::move_channels_last),
    Rewrite("cancel-transposes", transposes::join),
    Rewrite("pad-in-window", padding::pad_in_window),
    Rewrite("add-bytes", quantized::bytes::add_bytes),
    Rewrite("tabulate-bytes", quantized::bytes::tabulate),
    // A norm over the channels of an image is one over rows only once they are last.
    Rewrite("norms", norm::recognize),
    Rewrite("read-by-strides", transposes::read_by_strides),
    Rewrite("share-constants", constants::share),
    Rewrite("hoist-products", product::hoist),
    Rewrite("pack-products", product::pack),
    Rewrite("bottlenecks", bottleneck::join),
    Rewrite("integer-epilogues", quantized::product::absorb_epilogue),
    Rewrite("chains", chain::join),
];

impl Rewrite {
    /// Tries it on each node, producers first, in the graph and in its bodies. Gives the places
    /// that it matched and still declined, each with the reason.
    pub fn apply(&self, graph: &mut Graph<LoweredOp>, runtime: &Runtime) -> Vec<String> {
        let mut declined = Vec::new();
        rewrite_with_bodies(graph, &mut |graph| {
            let mut editor = Editor::new(graph, runtime);
            for node in editor.graph.topological_order().unwrap_or_default() {
                if editor.graph.contains(node) {
                    self.1(&mut editor, node);
                }
            }
            let reasons = editor.declined.into_inner().into_iter();
            declined.extend(reasons.map(|(node, why)| format!("{} at {node:?}: {why}", self.0)));
            prune(graph, graph.nodes().collect());
        });
        declined
    }
}
