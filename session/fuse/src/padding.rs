//! Lets a convolution or a pooling do the zero padding that comes before it, with no copy.

use std::sync::Arc;

use graphpass::{NodeId, Port};
use ndtensor::Tensor;
use ops::movement::{Pad, PadMode};
use ops::nn::conv::Conv;
use ops::nn::{Padding, Pool, Pooling, Window};
use ops::quant::product::{IntegerProduct, slot};
use runtime::Op;
use tensorill_kernels::Activation;

use crate::Editor;

/// Before and after each spatial axis.
type Amounts = Vec<(usize, usize)>;

pub fn pad_in_window(editor: &mut Editor, node: NodeId) -> Option<()> {
    let pad = editor.input(node, 0)?;
    let (amounts, value) = constant_padding(editor, pad)?;
    let images = editor.input(pad.node, 0)?;
    let is_zero =
        value.is_none_or(|value| value.to_scalar::<f32>().is_ok_and(|value| value == 0.0));
    let padded_conv = |conv: &Conv| {
        let filter = editor.constant(editor.input(node, 1)?);
        filter.filter(|filter| filter.rank() == amounts.len() + 2)?;
        Some(Conv { window: padded(&conv.window, &amounts)?, ..conv.clone() })
    };
    let op: Arc<dyn Op> = if let Some(conv) = editor.op::<Conv>(node) {
        Arc::new(padded_conv(conv).filter(|_| is_zero)?)
    } else if let Some(product) = editor.op::<IntegerProduct>(node) {
        let zero_point = editor.constant(editor.input(node, slot::INPUT_ZERO)?);
        let conv =
            padded_conv(product.conv.as_ref().filter(|_| value.is_some() && value == zero_point)?);
        Arc::new(IntegerProduct::new(Some(conv?)))
    } else {
        let pool = editor.op::<Pool>(node)?;
        // A maximum skips its own padding. That is the same, if no value is below the padding and
        // each window has one.
        let is_rectified = matches!(editor.activation(images.node), Some(Activation::Clamp { min: 0.0, max }) if max >= 0.0);
        let is_lowest =
            [Tensor::scalar(i8::MIN), Tensor::scalar(u8::MIN)].iter().any(|x| Some(x) == value);
        let reaches_input = amounts.len() == pool.taps.len()
            && amounts
                .iter()
                .zip(&pool.taps)
                .all(|(&(before, after), &taps)| before.max(after) < taps);
        let is_plain = Window { strides: Vec::new(), ..pool.window.clone() } == Window::default();
        (pool.pooling == Pooling::Max
            && (is_zero && is_rectified || is_lowest)
            && reaches_input
            && is_plain)
            .then_some(())?;
        Arc::new(Pool { window: padded(&pool.window, &amounts)?, ..pool.clone() })
    };
    editor.inherit_controls(pad.node, node);
    let mut inputs = editor.graph.inputs(node).to_vec();
    inputs[0] = Some(images);
    editor.replace(node, op, inputs);
    Some(())
}

/// The amounts for each spatial axis and any value, if the port is channels-last images padded
/// with a constant.
fn constant_padding<'a>(editor: &'a Editor, port: Port) -> Option<(Amounts, Option<&'a Tensor>)> {
    editor.op(port).filter(|pad: &&Pad| pad.mode == PadMode::Constant)?;
    let value =
        editor.input(port.node, 2).map_or(Some(None), |at| editor.constant(at).map(Some))?;
    let amounts = editor.ints(port.node, 1)?;
    let ([[0, 0], spatial @ .., [0, 0]], []) = amounts.as_chunks() else { return None };
    let size = |amount: i64| u32::try_from(amount).ok().map(|amount| amount as usize);
    let amounts = spatial.iter().map(|&[before, after]| size(before).zip(size(after)));
    Some((amounts.collect::<Option<_>>()?, value))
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
