//! Joins the three convolutions of a block that widens, filters each channel, and narrows again.

use graphpass::{NodeId, Port};
use ops::nn::conv::FilterShape;

use crate::Editor;
use crate::fused::{Bottleneck, Fused, PackedGemm, Product};

/// The weights must stay in the second-level cache from one band to the next.
const MAX_WEIGHTS: usize = 32 * 1024;

pub fn join(editor: &mut Editor, node: NodeId) -> Option<()> {
    let filtered = editor.input(node, 0)?;
    let widened = editor.input(filtered.node, 0)?;
    let ports = [widened, filtered, node.into()];
    let [Some(first), Some(middle), Some(last)] = ports.map(|port| filter_at(editor, port)) else {
        return None;
    };
    let is_pointwise = |filter: &FilterShape| filter.taps[..] == [1, 1];
    let is_depthwise = middle.group_inputs == 1 && middle.outputs == first.outputs;
    let is_inner =
        |port: &Port| editor.only_reader(*port).is_some() && editor.input(port.node, 1).is_none();
    (is_pointwise(&first)
        && is_depthwise
        && is_pointwise(&last)
        && ports[..2].iter().all(is_inner))
    .then_some(())?;
    let weights = first.outputs * (first.group_inputs + last.outputs);
    editor.require(weights <= MAX_WEIGHTS, node, "its weights would not stay in the cache")?;

    let steps = ports.iter().map(|port| editor.computation(port.node).cloned());
    let step = Bottleneck { steps: steps.collect::<Option<Vec<_>>>()?.try_into().ok()? };
    let inputs = vec![editor.input(widened.node, 0), editor.input(node, 1)];
    editor.fuse(filtered.node, node, inputs, step);
    Some(())
}

/// The filter of the packed convolution over two axes that gives this port.
fn filter_at(editor: &Editor, port: Port) -> Option<FilterShape> {
    let step: &PackedGemm = editor.op::<Fused>(port)?.fast_path()?;
    let (Product::Conv(conv), None, ..=4) = (&step.product, &step.view, step.min_rank) else {
        return None;
    };
    FilterShape::of(conv.layout, step.source.shape()).ok().filter(|filter| filter.taps.len() == 2)
}
