//! Recognises attention: a softmax between two matrix products.

use graphpass::{NodeId, Port};
use ops::elementwise::{Binary, Cast, CastOnly, Classify, Select};
use ops::movement::{Expand, Reshape, Shape};
use ops::nn::{MatMul, Softmax, TrailingSoftmax};
use tensorill_kernels::{HeadOrder, ZeroedRows};

use crate::Editor;
use crate::fused::attention::{FusedAttention, HeadView, Repeat, RepeatedShape, Where, slot};

/// How many factors and transposes are looked through on one path.
const MAX_HOPS: usize = 4;

pub fn recognize(editor: &mut Editor, softmax: NodeId) -> Option<()> {
    let softmax_axis = match (editor.op(softmax), editor.op(softmax)) {
        (Some(&Softmax { axis, log: false }), _)
        | (_, Some(&TrailingSoftmax { axis, log: false })) => axis,
        _ => return None,
    };
    let (weights, zeroed) = match without_nan(editor, softmax.into()) {
        Some(guarded) => (guarded, ZeroedRows::All),
        None => (softmax.into(), ZeroedRows::None),
    };
    let mixing =
        editor.only_reader(weights).filter(|&node| editor.input(node, 0) == Some(weights))?;
    let &MatMul { transpose_a: false, transpose_b: value_is_transposed, .. } = editor.op(mixing)?
    else {
        return None;
    };
    let logits = editor.input(softmax, 0)?;
    let Scores { product, mut factor, mut inputs, selection } = Scores::read(editor, logits, 2)?;
    let is_private = editor.only_reader(logits).is_some();
    editor.require(is_private, softmax, "its scores have other readers")?;

    let &MatMul { transpose_a, transpose_b, .. } = editor.op(product)?;
    let query = operand(editor, editor.input(product, 0)?, transpose_a, Some(&mut factor));
    let key = operand(editor, editor.input(product, 1)?, !transpose_b, Some(&mut factor));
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
    editor.require_smooth(last)?;

    let mut views = [query.1, key.1, value.1];
    inputs[..3].copy_from_slice(&[query.0, key.0, value.0].map(Some));
    for (index, port) in [(1, key.0), (2, value.0)] {
        if let Some((repeat, [heads, shapes @ ..])) = repeated_heads(editor, port) {
            read_shapes_without_data(editor, port, repeat, [heads, shapes[0], shapes[1]]);
            (views[index].repeat, inputs[index]) = (Some(repeat), heads);
            inputs[slot::shapes(index)..][..2].copy_from_slice(&shapes);
        }
    }
    let (scale, min_rank) = (factor.value, factor.rank);
    let step = FusedAttention { views, scale, selection, softmax_axis, zeroed, order, min_rank };
    editor.fuse(softmax, last, inputs, step);
    Some(())
}

/// `where(is_nan(weights), 0, weights)`, which PyTorch exports for queries that see no key.
fn without_nan(editor: &Editor, weights: Port) -> Option<Port> {
    let readers = editor.graph.consumers(weights);
    let select = readers.iter().find(|reader| editor.op::<Select>(reader.node).is_some())?.node;
    let &[Some(test), Some(zero), Some(kept)] = editor.graph.inputs(select) else { return None };
    let is_zero = editor.scalar(zero) == Some(0.0) && editor.constant(zero)?.rank() <= 2;
    // A model of halves rounds them for the test, which keeps a NaN and makes none.
    let rounds = |port: &Port| {
        let to = editor.op(*port).map(|&Cast(to)| to);
        to.or(editor.op(*port).map(|&CastOnly(_, to)| to)).is_some_and(|to| to.is_float())
    };
    let tested = editor.input(test.node, 0).filter(|_| editor.is(test, Classify::NAN))?;
    let rounded = Some(tested).filter(|port| rounds(port) && editor.only_reader(*port).is_some());
    let tests_them =
        rounded.map_or(Some(tested), |port| editor.input(port.node, 0)) == Some(weights);
    let are_private = readers.len() == 2
        && editor.only_reader(test).is_some()
        && !editor.graph.is_result(weights);
    (is_zero && tests_them && kept == weights && are_private).then(|| select.into())
}

/// A scaled product, with at most one addend and one `Where` after it.
struct Scores {
    product: NodeId,
    factor: Factor,
    inputs: Vec<Option<Port>>,
    selection: Option<Where>,
}

impl Scores {
    fn read(editor: &Editor, port: Port, masks: usize) -> Option<Self> {
        let mut factor = Factor::ONE;
        let product = factor.take_all(editor, port);
        if editor.op::<MatMul>(product).and(editor.only_reader(product)).is_some() {
            let inputs = vec![None; slot::COUNT];
            return Some(Self { product: product.node, factor, inputs, selection: None });
        }
        let (operands, masks) = (editor.graph.inputs(port.node), masks.checked_sub(1)?);
        let is_sum = editor.is(port, Binary::Add);
        let &[Some(first), Some(second)] = operands.get(usize::from(!is_sum)..)? else {
            return None;
        };
        (is_sum || editor.op::<Select>(port).is_some()).then_some(())?;
        [(first, second, true), (second, first, false)].into_iter().find_map(
            |(own, other, keeps)| {
                let mut scores = Self::read(editor, own, masks)?;
                let place = if is_sum { slot::MASK } else { slot::FILL };
                scores.inputs[place].replace(other).is_none().then_some(())?;
                if !is_sum {
                    scores.inputs[slot::FLAGS] = operands[0];
                    scores.selection =
                        Some(Where { keeps, follows_mask: scores.inputs[slot::MASK].is_some() });
                }
                Some(scores)
            },
        )
    }
}

/// `reshape(expand(heads))`, by which exporters repeat the heads of a grouped-query attention. Gives
/// the heads and the two shapes.
fn repeated_heads(editor: &Editor, port: Port) -> Option<(Repeat, [Option<Port>; 3])> {
    let (&Reshape { zero_copies }, expanded) = (editor.op(port)?, editor.input(port.node, 0)?);
    let &Expand { mutual } = editor.op(expanded)?;
    let inputs = [
        editor.input(expanded.node, 0),
        editor.input(expanded.node, 1),
        editor.input(port.node, 1),
    ];
    editor.is_free(port.node).then_some((Repeat { mutual, zero_copies }, inputs))
}

/// Asking for the shape of repeated heads must not make them be repeated.
fn read_shapes_without_data(
    editor: &mut Editor,
    port: Port,
    repeat: Repeat,
    inputs: [Option<Port>; 3],
) {
    for reader in editor.graph.consumers(port).to_vec() {
        if let Some(&Shape { dtype, start: 0, end: None }) = editor.op(reader.node) {
            editor.fuse(reader.node, reader.node, inputs.to_vec(), RepeatedShape { repeat, dtype });
        }
    }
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
        Some((order, source)) => {
            (unscaled(source), HeadView { order: Some(order), is_transposed, repeat: None })
        }
        None => (port, HeadView { order: None, is_transposed, repeat: None }),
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
