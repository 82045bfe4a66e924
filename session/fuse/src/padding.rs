//! Lets a convolution or a pooling do the zero padding that comes before it, with no copy.

use std::sync::Arc;

use graphpass::{NodeId, Port};
use ops::movement::{Pad, PadMode};
use ops::nn::conv::Conv;
use ops::nn::{Padding, Pool, Pooling, Window};
use runtime::Op;
use tensorill_kernels::Activation;

use crate::Editor;

pub fn pad_in_window(editor: &mut Editor, node: NodeId) -> Option<()> {
    let pad = editor.input(node, 0)?;
    let amounts = zero_padding(editor, pad)?;
    let images = editor.input(pad.node, 0)?;
    let op: Arc<dyn Op> = if let Some(conv) = editor.op::<Conv>(node) {
        editor
            .constant(editor.input(node, 1)?)
            .filter(|filter| filter.rank() == amounts.len() + 2)?;
        Arc::new(Conv { window: padded(&conv.window, &amounts)?, ..conv.clone() })
    } else {
        let pool = editor.op::<Pool>(node)?;
        // A maximum skips its own padding. That is the same as zeros, if no value is below zero and
        // each window has one.
        let is_rectified = matches!(editor.activation(images.node), Some(Activation::Clamp { min: 0.0, max }) if max >= 0.0);
        let reaches_input = amounts.len() == pool.taps.len()
            && amounts
                .iter()
                .zip(&pool.taps)
                .all(|(&(before, after), &taps)| before.max(after) < taps);
        let is_plain = Window { strides: Vec::new(), ..pool.window.clone() } == Window::default();
        (pool.pooling == Pooling::Max && is_rectified && reaches_input && is_plain).then_some(())?;
        Arc::new(Pool { window: padded(&pool.window, &amounts)?, ..pool.clone() })
    };
    editor.inherit_controls(pad.node, node);
    let mut inputs = editor.graph.inputs(node).to_vec();
    inputs[0] = Some(images);
    editor.replace(node, op, inputs);
    Some(())
}

/// The amounts for each spatial axis, if the port is channels-last images padded with zeros.
fn zero_padding(editor: &Editor, port: Port) -> Option<Vec<(usize, usize)>> {
    editor.op(port).filter(|pad: &&Pad| pad.mode == PadMode::Constant)?;
    if editor.input(port.node, 2).is_some_and(|value| editor.scalar(value) != Some(0.0)) {
        return None;
    }
    let amounts = editor.ints(port.node, 1)?;
    let ([[0, 0], spatial @ .., [0, 0]], []) = amounts.as_chunks() else { return None };
    let size = |amount: i64| u32::try_from(amount).ok().map(|amount| amount as usize);
    spatial.iter().map(|&[before, after]| size(before).zip(size(after))).collect()
}

fn padded(window: &Window, amounts: &[(usize, usize)]) -> Option<Window> {
    window.check_rank(amounts.len()).ok().filter(|()| !window.channels_first)?;
    let Padding::Explicit(own) = &window.padding else { return None };
    let sums = amounts.iter().enumerate().map(|(axis, (before, after))| {
        let own = own.get(axis).copied().unwrap_or_default();
        (own.0.saturating_add(*before), own.1.saturating_add(*after))
    });
    Some(Window { padding: Padding::Explicit(sums.collect()), ..window.clone() })
}
