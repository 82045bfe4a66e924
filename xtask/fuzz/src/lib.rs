//! What the fuzz targets share. Any error is a fine outcome; a panic, an abort or a hang is not.

mod chain;
mod schema;
mod values;

use std::time::Duration;

use graphpass::{Operator, Role};
use ndtensor::{DType, Tensor};
use session::{Limits, Model, Request, RunOptions, Session};

pub use chain::run_random_ops;

/// The limit for one tensor: low, so that the heaviest op allowed is still quick.
pub const MAX_BYTES: usize = 1 << 18;

/// Feeds zeros to a model's inputs, and fetches all that nothing consumes.
pub fn run_on_zeros(model: Model) {
    let graph = model.graph();
    let mut feeds = Vec::new();
    for node in graph.nodes().filter(|&node| matches!(graph.op(node).role(), Role::Parameter)) {
        let declared = graph.op(node).output_fact(0);
        let sizes = declared.shape().unwrap_or_default().iter().take(5);
        let shape: Vec<_> =
            sizes.map(|dim| dim.known().unwrap_or(2).clamp(0, 12) as usize).collect();
        if let Ok(zeros) = Tensor::zeros(declared.dtype().unwrap_or(DType::F32), &shape) {
            feeds.push((graph.port_name(node.port(0)), zeros));
        }
    }
    run(model, feeds);
}

/// Runs a model with and without optimisation.
fn run(model: Model, feeds: Vec<(String, Tensor)>) {
    let graph = model.graph();
    let (names, values): (Vec<_>, Vec<_>) = feeds.into_iter().unzip();
    let mut request = names.into_iter().fold(Request::new(), Request::feed);
    for node in graph.nodes().filter(|&node| graph.successors(node).next().is_none()) {
        request = request.target(graph.name(node));
        for output in 0..graph.op(node).output_count().min(8) {
            request = request.fetch(graph.port_name(node.port(output)));
        }
    }
    let limits = Limits::default().tensor_bytes(MAX_BYTES).run_bytes(64 * MAX_BYTES);
    let options = RunOptions::new().timeout(Duration::from_millis(100));
    for optimize in [false, true] {
        let builder = Session::builder().threads(1).seed(0).limits(limits).optimize(optimize);
        let prepared = builder.build(model.clone()).and_then(|session| session.prepare(&request));
        _ = prepared.and_then(|prepared| prepared.run_with(&values, &options));
    }
}
