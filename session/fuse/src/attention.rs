//! Recognises attention: a softmax between two matrix products.

use graphpass::{NodeId, Port};
use ops::elementwise::Binary;
use ops::nn::{MatMul, Softmax, TrailingSoftmax};
use tensorill_kernels::HeadOrder;

use crate::Editor;
use crate::fused::{FusedAttention, HeadView};

/// How many factors and transposes are looked through on one path.
const MAX_HOPS: usize = 4;

pub fn recognize(editor: &mut Editor, softmax: NodeId) -> Option<()> {
    let softmax_axis = match (editor.op(softmax), editor.op(softmax)) {
        (Some(&Softmax { axis, log: false }), _)
        | (_, Some(&TrailingSoftmax { axis, log: false })) => axis,
        _ => return None,
    };
    let mixing = editor
        .only_reader(softmax.into())
        .filter(|&node| editor.input(node, 0) == Some(softmax.into()))?;
    let &MatMul { transpose_a: false, transpose_b: value_is_transposed, .. } = editor.op(mixing)?
    else {
        return None;
    };

    let logits = editor.input(softmax, 0)?;
    let readings = match (editor.is(logits, Binary::Add), editor.graph.inputs(logits.node)) {
        (true, &[Some(a), Some(b)]) => vec![(a, Some(b)), (b, Some(a))],
        _ => vec![(logits, None)],
    };
    let (mut factor, scoring, mask) = readings.into_iter().find_map(|(scores, mask)| {
        let mut factor = Factor::ONE;
        let product = factor.take_all(editor, scores);
        editor.op::<MatMul>(product).and(editor.only_reader(product))?;
        Some((factor, product.node, mask))
    })?;
    let is_private = editor.only_reader(logits).is_some();
    editor.require(is_private, softmax, "its scores have other readers")?;

    let &MatMul { transpose_a, transpose_b, .. } = editor.op(scoring)?;
    let query = operand(editor, editor.input(scoring, 0)?, transpose_a, Some(&mut factor));
    let key = operand(editor, editor.input(scoring, 1)?, !transpose_b, Some(&mut factor));
    let value = operand(editor, editor.input(mixing, 1)?, value_is_transposed, None);
    let has_constant = editor.constant(key.0).or(editor.constant(value.0)).is_some();
    editor.require(!has_constant, softmax, "constant keys or values are better packed once")?;
    let is_positive = factor.value.is_normal() && factor.value > 0.0;
    editor.require(is_positive, softmax, "its scale is not a positive number")?;

    let joins_heads = |&node: &NodeId| {
        editor.transpose_order(node.into()).is_some_and(|order| order[..] == [0, 2, 1, 3])
    };
    let (last, order) = match editor.only_reader(mixing.into()).filter(joins_heads) {
        Some(transpose) => (transpose, HeadOrder::QueriesFirst),
        None => (mixing, HeadOrder::HeadsFirst),
    };
    let inputs = vec![Some(query.0), Some(key.0), Some(value.0), mask];
    let views = [query.1, key.1, value.1];
    let step =
        FusedAttention { views, scale: factor.value, softmax_axis, order, min_rank: factor.rank };
    editor.require_smooth(last)?;
    editor.fuse(softmax, last, inputs, step);
    Some(())
}

/// The tensor behind an operand's transpose and, if there is a `factor` to take them, its scalings.
fn operand(
    editor: &Editor,
    port: Port,
    is_transposed: bool,
    mut factor: Option<&mut Factor>,
) -> (Port, HeadView) {
    let mut unscaled = |port| factor.as_mut().map_or(port, |factor| factor.take_all(editor, port));
    let port = unscaled(port);
    match editor.transpose_order(port).zip(editor.input(port.node, 0)) {
        Some((order, source)) => (unscaled(source), HeadView { order: Some(order), is_transposed }),
        None => (port, HeadView { order: None, is_transposed }),
    }
}

/// The product of some one-element constants, and their highest rank.
struct Factor {
    value: f32,
    rank: usize,
}

impl Factor {
    const ONE: Self = Self { value: 1.0, rank: 0 };

    /// Takes in the constants that `port` is scaled by, and gives what they scale.
    fn take_all(&mut self, editor: &Editor, port: Port) -> Port {
        (0..MAX_HOPS).fold(port, |port, _| self.take(editor, port).unwrap_or(port))
    }

    fn take(&mut self, editor: &Editor, port: Port) -> Option<Port> {
        let (a, b) = (editor.input(port.node, 0)?, editor.input(port.node, 1)?);
        let (scaled, constant, value) = match (editor.op(port)?, editor.scalar(a), editor.scalar(b))
        {
            (Binary::Mul, _, Some(value)) => (a, b, value),
            (Binary::Mul, Some(value), _) => (b, a, value),
            (Binary::Div, _, Some(value)) => (a, b, value.recip()),
            _ => return None,
        };
        self.rank = self.rank.max(editor.constant(constant)?.rank());
        self.value *= value;
        Some(scaled)
    }
}
