//! Moves channels-first stretches of a graph to channels-last, which the kernels are written for.
//!
//! A convolution or a pooling gets a channels-last twin, and becomes a transpose of it. So does any
//! op that reads such a transpose and can work in either layout. In the end only the transposes at
//! the borders of a stretch are still read, and the rest are pruned.

use std::sync::Arc;

use graphpass::{NodeId, Operator, Port};
use ndtensor::Tensor;
use ops::index::Gather;
use ops::movement::{Shape, Transpose};
use ops::nn::{to_channels_first, to_channels_last};
use ops::quant::FitBytes;
use ops::util::resolve_axes;
use runtime::{Dims, Input, Op, Role};

use crate::Editor;
use crate::editor::At;

type Inputs = Vec<Option<Port>>;

pub fn move_channels_last(editor: &mut Editor, node: NodeId) -> Option<()> {
    let op = Arc::clone(editor.computation(node)?);
    let images = editor.input(node, 0).and_then(|port| editor.twins.get(&port).copied());
    // Asking for a shape or a range of values must not keep a transpose alive.
    if let Some(&Shape { dtype, start: 0, end: None }) = editor.op(node) {
        let shape = editor.add(node, Arc::new(Shape::whole(dtype)), vec![Some(images?.0)]);
        let order = editor.add_order(node, &to_channels_first(images?.1));
        editor.replace(node, Arc::new(Gather::STRICT), vec![Some(shape.into()), Some(order)]);
    } else if let Some(order) = editor.transpose_order(node.into()) {
        // The model's own way back to channels-first starts a stretch too.
        let is_way_back =
            order.len() >= 3 && order == to_channels_first(order.len()) && editor.is_free(node);
        let source = editor.input(node, 0).filter(|_| is_way_back && images.is_none())?;
        editor.twins.insert(node.into(), (source, order.len()));
    } else if editor.op::<FitBytes>(node).is_some() {
        editor.graph.set_input(node, 0, images?.0);
    } else if let Some((op, inputs, rank)) = own_twin(editor, node, images) {
        move_last(editor, node, op, inputs, rank);
    } else if let Some((inputs, rank)) = inputs_by_role(editor, node, images) {
        move_last(editor, node, op, inputs, rank);
    } else {
        let is_reached =
            editor.graph.inputs(node).iter().flatten().any(|x| editor.twins.contains_key(x));
        editor.require(!is_reached, node, "it has no channels-last form for these operands")?;
    }
    Some(())
}

fn move_last(editor: &mut Editor, node: NodeId, op: Arc<dyn Op>, inputs: Inputs, rank: usize) {
    let (twin, old) = (editor.add(node, op, inputs), editor.graph.op(node).clone());
    let dtype_only = |index| graphpass::Fact::UNKNOWN.with_dtype(old.fact(index).dtype());
    let new = editor.graph.op_mut(twin);
    (new.outputs, new.facts) = (old.outputs, (0..old.facts.len()).map(dtype_only).collect());
    let order = editor.add_order(node, &to_channels_first(rank));
    for index in 1..old.outputs {
        let back = editor.add(node, Arc::new(Transpose), vec![Some(twin.port(index)), Some(order)]);
        editor.graph.move_uses(node.port(index), back.into());
        editor.twins.insert(back.into(), (twin.port(index), rank));
    }
    editor.graph.op_mut(node).outputs = 1;
    editor.replace(node, Arc::new(Transpose), vec![Some(twin.into()), Some(order)]);
    editor.twins.insert(node.into(), (twin.into(), rank));
}

/// The twin that the op itself gives. A convolution's or a pooling's starts a stretch.
fn own_twin(
    editor: &mut Editor,
    node: NodeId,
    images: Option<(Port, usize)>,
) -> Option<(Arc<dyn Op>, Inputs, usize)> {
    let twin =
        editor.computation(node)?.channels_last(&At(editor.graph, node), images.map(|x| x.1));
    let (twin, mut inputs) =
        (twin.filter(|twin| twin.rank >= 3)?, editor.graph.inputs(node).to_vec());
    let old = editor.input(node, 0)?;
    inputs[0] = Some(images.filter(|x| x.1 == twin.rank).map(|x| x.0).unwrap_or_else(|| {
        let order = editor.add_order(node, &to_channels_last(twin.rank));
        editor.add(node, Arc::new(Transpose), vec![Some(old), Some(order)]).into()
    }));
    inputs.extend(twin.extra_operand.map(|constant| Some(editor.add_constant(node, constant))));
    Some((twin.op, inputs, twin.rank))
}

/// The inputs with which the same op works channels last, and the rank of its results.
fn inputs_by_role(
    editor: &mut Editor,
    node: NodeId,
    images: Option<(Port, usize)>,
) -> Option<(Inputs, usize)> {
    let (role, mut inputs) = (editor.graph.op(node).role(), editor.graph.inputs(node).to_vec());
    if editor.is_elementwise(node) {
        let min_rank = editor.stages(node).map_or(0, |stages| stages.min_rank);
        return twin_inputs(editor, node, 0).filter(|&(_, rank)| rank >= min_rank);
    } else if let Role::Concat { axis: Input(0) } = role {
        let (parts, rank) = twin_inputs(editor, node, 1)?;
        return Some(([vec![Some(moved_axes(editor, node, 0, rank)?)], parts].concat(), rank));
    }
    let (images, mut rank) = images?;
    let (slot, operand) = match role {
        Role::Reduce { axes: Input(slot), keep_dims: true, .. }
        | Role::Split { data: 0, axis: Input(slot), .. }
        | Role::Slice { axes: Input(slot), .. } => (slot, moved_axes(editor, node, slot, rank)?),
        Role::Pad { pads: Input(slot), paired: true } => {
            let amounts = editor.ints(node, slot).filter(|amounts| amounts.len() == 2 * rank)?;
            let moved = to_channels_last(rank)
                .into_iter()
                .flat_map(|axis| [amounts[2 * axis], amounts[2 * axis + 1]]);
            (slot, editor.add_constant(node, Tensor::from_vec(&[rank, 2], moved.collect()).ok()?))
        }
        // These add or drop spatial axes.
        Role::Reduce { axes: Input(slot), .. }
        | Role::Squeeze { axes: Input(slot) }
        | Role::Unsqueeze { axes: Input(slot) } => {
            let (axes, old) = (editor.ints(node, slot).filter(|axes| !axes.is_empty())?, rank);
            let adds = matches!(role, Role::Unsqueeze { .. });
            rank = if adds { old + axes.len() } else { old.checked_sub(axes.len())? };
            let axes = resolve_axes(&axes, rank.max(old)).ok()?.into_iter();
            let moved: Option<Dims> = axes.map(|axis| (axis >= 2).then(|| axis - 1)).collect();
            (slot, editor.add_order(node, &moved?))
        }
        _ => return None,
    };
    (inputs[0], inputs[slot]) = (Some(images), Some(operand));
    Some((inputs, rank))
}

/// The inputs from `first` on with their channels last, if each has a twin or is cheap to move.
fn twin_inputs(editor: &mut Editor, node: NodeId, first: usize) -> Option<(Inputs, usize)> {
    let inputs = editor.graph.inputs(node).get(first..)?.to_vec();
    let &(_, rank) = inputs.iter().flatten().find_map(|input| editor.twins.get(input))?;
    let mut twin = |port| {
        editor.twins.get(&port).filter(|twin| twin.1 == rank).map(|twin| twin.0).or_else(|| {
            if let Some(constant) = editor.constant(port) {
                let constant = moved_constant(editor, constant, rank)?;
                return Some(editor.add_constant(node, constant));
            }
            // Transposing one value for each channel moves nothing.
            let fact = editor.graph.op(port.node).fact(port.index);
            let spatial = fact.shape().filter(|dims| dims.len() == rank)?.get(2..)?;
            spatial.iter().all(|dim| dim.known() == Some(1)).then_some(())?;
            let order = editor.add_order(node, &to_channels_last(rank));
            Some(editor.add(node, Arc::new(Transpose), vec![Some(port), Some(order)]).into())
        })
    };
    let twins = inputs.iter().map(|input| input.map_or(Some(None), |port| twin(port).map(Some)));
    Some((twins.collect::<Option<_>>()?, rank))
}

/// The constant axes at `slot`, as they are called once the channels are last.
fn moved_axes(editor: &mut Editor, node: NodeId, slot: usize, rank: usize) -> Option<Port> {
    let axes = resolve_axes(&editor.ints(node, slot)?, rank).ok()?;
    let moved: Dims = axes.iter().map(|&axis| to_channels_first(rank)[axis]).collect();
    Some(editor.add_order(node, &moved))
}

/// A constant that broadcasts against channels-first images, for channels-last ones.
fn moved_constant(editor: &Editor, constant: &Tensor, rank: usize) -> Option<Tensor> {
    let missing = rank.checked_sub(constant.rank())?;
    if constant.len() == 1 {
        return Some(constant.clone());
    }
    let shape: Dims =
        std::iter::repeat_n(1, missing).chain(constant.shape().iter().copied()).collect();
    let order = Tensor::vector(to_channels_last(rank).iter().map(|&axis| axis as i64).collect());
    editor.runtime.fold(&Transpose, vec![constant.reshape(&shape).ok(), Some(order)])?.pop()
}
