//! Moves channels-first stretches of a graph to channels-last, which the kernels are written for.
//!
//! A convolution or a pooling gets a channels-last twin, and becomes a transpose of it. So does any
//! op that reads such a transpose and can work in either layout. In the end only the transposes at
//! the borders of a stretch are still read, and the rest are pruned.

use std::sync::Arc;

use graphpass::{NodeId, Port};
use ndtensor::Tensor;
use rustc_hash::FxHashMap;

use super::Editor;
use crate::exec::{Dims, Op};
use crate::ops::axes::{resolve_axes, resolve_axis};
use crate::ops::batch_norm::ScaleShift;
use crate::ops::binary::Binary;
use crate::ops::cast::Cast;
use crate::ops::compare::{Compare, Select};
use crate::ops::concat::{Concat, Split};
use crate::ops::conv::{Conv, ConvTranspose, ResultSize};
use crate::ops::gather::Gather;
use crate::ops::normalize::LocalResponse;
use crate::ops::pad::Pad;
use crate::ops::pool::{GlobalPool, Pool};
use crate::ops::quantize::FitBytes;
use crate::ops::quantize::product::IntegerProduct;
use crate::ops::reduce::Reduce;
use crate::ops::resize::Resize;
use crate::ops::shape::{Shape, Squeeze, Unsqueeze};
use crate::ops::slice::Slice;
use crate::ops::softmax::Softmax;
use crate::ops::sums::BiasAdd;
use crate::ops::transpose::Transpose;
use crate::ops::unary::{Clip, Unary};
use crate::ops::window::{Window, to_channels_first, to_channels_last};

#[derive(Default)]
pub(super) struct Layout {
    /// For a channels-first value, the same with its channels last, and its rank.
    twins: FxHashMap<Port, (Port, usize)>,
}

/// A channels-last version of a node.
struct Twin {
    kernel: Arc<dyn Op>,
    inputs: Vec<Option<Port>>,
    rank: usize,
}

impl Layout {
    pub(super) fn move_channels_last(
        &mut self,
        editor: &mut Editor<'_>,
        node: NodeId,
    ) -> Option<()> {
        if editor.op::<Shape>(node).is_some() {
            return self.read_shape_of_twin(editor, node);
        }
        if editor.graph.op(node).op::<FitBytes>().is_some() {
            // A range does not depend on the order of the elements.
            let &(images, _) = self.twins.get(&editor.input(node, 0)?)?;
            editor.graph.set_input(node, 0, images);
            return Some(());
        }
        let Twin { kernel, inputs, rank } = self
            .window_twin(editor, node)
            .or_else(|| self.elementwise_twin(editor, node))
            .or_else(|| self.concat_twin(editor, node))
            .or_else(|| self.axis_twin(editor, node))
            .or_else(|| self.reranked_twin(editor, node))?;
        let twin = editor.add(node, kernel, inputs);
        let outputs = editor.graph.op(node).outputs;
        editor.graph.op_mut(twin).outputs = outputs;
        let order = editor.add_order(node, &to_channels_first(rank));
        for index in 1..outputs {
            let back =
                editor.add(node, Arc::new(Transpose), vec![Some(twin.port(index)), Some(order)]);
            editor.graph.move_uses(node.port(index), back.into());
            self.twins.insert(back.into(), (twin.port(index), rank));
        }
        editor.graph.op_mut(node).outputs = 1;
        editor.replace(node, Arc::new(Transpose), vec![Some(twin.into()), Some(order)]);
        self.twins.insert(node.into(), (twin.into(), rank));
        Some(())
    }

    /// The ops that start a stretch.
    fn window_twin(&self, editor: &mut Editor<'_>, node: NodeId) -> Option<Twin> {
        let flipped = |window: &Window| {
            window.channels_first.then(|| Window { channels_first: false, ..window.clone() })
        };
        let flipped_conv =
            |conv: &Conv| Some(Conv { window: flipped(&conv.window)?, ..conv.clone() });
        let filter_rank = || Some(editor.constant(editor.input(node, 1)?)?.rank());
        let (kernel, rank): (Arc<dyn Op>, _) = if let Some(conv) = editor.op(node) {
            (Arc::new(flipped_conv(conv)?), filter_rank()?)
        } else if let Some(IntegerProduct { conv: Some(conv), .. }) = editor.op(node) {
            (Arc::new(IntegerProduct::new(Some(flipped_conv(conv)?))), filter_rank()?)
        } else if let Some(ConvTranspose { forward, size: size @ ResultSize::Derived { .. } }) =
            editor.op(node)
        {
            (
                Arc::new(ConvTranspose { forward: flipped_conv(forward)?, size: size.clone() }),
                filter_rank()?,
            )
        } else {
            let pool: &Pool = editor.op(node)?;
            (Arc::new(Pool { window: flipped(&pool.window)?, ..pool.clone() }), pool.taps.len() + 2)
        };
        let images = editor.input(node, 0).filter(|_| rank >= 3)?;
        let images = self.twin_of_rank(images, rank).unwrap_or_else(|| {
            let order = editor.add_order(node, &to_channels_last(rank));
            editor.add(node, Arc::new(Transpose), vec![Some(images), Some(order)]).into()
        });
        Some(Twin { kernel, inputs: with_input(editor, node, 0, images), rank })
    }

    fn elementwise_twin(&self, editor: &mut Editor<'_>, node: NodeId) -> Option<Twin> {
        let is_elementwise = editor.op::<Unary>(node).is_some()
            || editor.op::<Binary>(node).is_some()
            || editor.op::<Cast>(node).is_some()
            || editor.op::<Compare>(node).is_some()
            || editor.op::<Select>(node).is_some()
            || editor.op::<Clip>(node).is_some();
        let kernel = editor.shared_op(node).filter(|_| is_elementwise)?;
        let (inputs, rank) = self.twin_inputs(editor, node, 0)?;
        Some(Twin { kernel, inputs, rank })
    }

    fn concat_twin(&self, editor: &mut Editor<'_>, node: NodeId) -> Option<Twin> {
        editor.op::<Concat>(node)?;
        let (mut inputs, rank) = self.twin_inputs(editor, node, 1)?;
        inputs.insert(0, Some(moved_axes(editor, node, 0, rank)?));
        Some(Twin { kernel: Arc::new(Concat), inputs, rank })
    }

    /// The ops on one tensor that name axes, and only need them renamed.
    fn axis_twin(&self, editor: &mut Editor<'_>, node: NodeId) -> Option<Twin> {
        let &(images, rank) = self.twins.get(&editor.input(node, 0)?)?;
        let mut inputs = with_input(editor, node, 0, images);
        let mut kernel = editor.shared_op(node)?;
        let is_vector = |slot| {
            editor
                .input(node, slot)
                .and_then(|port| editor.constant(port))
                .is_some_and(|x| x.rank() == 1)
        };
        if let Some(BiasAdd { channels_first: true }) = editor.op(node) {
            kernel = Arc::new(BiasAdd { channels_first: false });
        } else if let Some(ScaleShift { channels_first: true }) = editor.op(node) {
            kernel = (is_vector(1) && is_vector(2))
                .then(|| Arc::new(ScaleShift { channels_first: false }))?;
        } else if let Some(&norm @ LocalResponse { channels_first: true, .. }) = editor.op(node) {
            kernel = Arc::new(LocalResponse { channels_first: false, ..norm });
        } else if let Some(&Softmax { axis, log }) = editor.op(node) {
            kernel = Arc::new(Softmax {
                axis: to_channels_first(rank)[resolve_axis(axis, rank).ok()?] as i64,
                log,
            });
        } else if let Some(pool) = editor.op::<GlobalPool>(node) {
            kernel = Arc::new(pool.as_reduce()?);
            inputs.push(Some(editor.add_ints(node, 1..rank as i64 - 1)));
        } else if editor.op(node).is_some_and(|reduce: &Reduce| reduce.keep_dims)
            || editor.op::<Split>(node).is_some()
        {
            *inputs.get_mut(1)? = Some(moved_axes(editor, node, 1, rank)?);
        } else if let Some(resize @ Resize { order: None, .. }) = editor.op(node) {
            kernel = Arc::new(Resize { order: Some(to_channels_last(rank)), ..resize.clone() });
        } else if editor.op::<Slice>(node).is_some() {
            *inputs.get_mut(3)? = Some(moved_axes(editor, node, 3, rank)?);
        } else if editor.op::<Pad>(node).is_some() {
            let amounts = editor.ints(node, 1).filter(|amounts| amounts.len() == 2 * rank)?;
            let moved = to_channels_last(rank)
                .into_iter()
                .flat_map(|axis| [amounts[2 * axis], amounts[2 * axis + 1]]);
            inputs[1] = Some(
                editor.add_constant(node, Tensor::from_vec(&[rank, 2], moved.collect()).ok()?),
            );
        } else if !editor.converts_uniformly(node) {
            return None;
        }
        Some(Twin { kernel, inputs, rank })
    }

    /// The ops that add or drop spatial axes.
    fn reranked_twin(&self, editor: &mut Editor<'_>, node: NodeId) -> Option<Twin> {
        let &(images, old_rank) = self.twins.get(&editor.input(node, 0)?)?;
        let axes = editor.ints(node, 1).filter(|axes| !axes.is_empty())?;
        let drops = editor.op::<Squeeze>(node).is_some()
            || editor.op(node).is_some_and(|reduce: &Reduce| !reduce.keep_dims);
        let rank = match editor.op::<Unsqueeze>(node) {
            Some(_) => old_rank + axes.len(),
            None => old_rank.checked_sub(axes.len()).filter(|_| drops)?,
        };
        let axes = resolve_axes(&axes, rank.max(old_rank)).ok()?;
        let moved: Option<Dims> = axes.iter().map(|&axis| (axis >= 2).then(|| axis - 1)).collect();
        let inputs = vec![Some(images), Some(editor.add_order(node, &moved?))];
        Some(Twin { kernel: editor.shared_op(node)?, inputs, rank })
    }

    /// Asking for a shape must not keep a transpose alive.
    fn read_shape_of_twin(&self, editor: &mut Editor<'_>, node: NodeId) -> Option<()> {
        let &(images, rank) = self.twins.get(&editor.input(node, 0)?)?;
        let &Shape { dtype, start: 0, end: None } = editor.op(node)? else { return None };
        let shape =
            editor.add(node, Arc::new(Shape { dtype, start: 0, end: None }), vec![Some(images)]);
        let order = editor.add_order(node, &to_channels_first(rank));
        editor.replace(node, Arc::new(Gather::STRICT), vec![Some(shape.into()), Some(order)]);
        Some(())
    }

    /// The inputs from `first` on with their channels last, if each has a twin or is a constant.
    fn twin_inputs(
        &self,
        editor: &mut Editor<'_>,
        node: NodeId,
        first: usize,
    ) -> Option<(Vec<Option<Port>>, usize)> {
        let inputs = editor.graph.inputs(node).get(first..)?.to_vec();
        let &(_, rank) = inputs.iter().flatten().find_map(|input| self.twins.get(input))?;
        let mut twin = |port| {
            self.twin_of_rank(port, rank).or_else(|| {
                let constant = moved_constant(editor, editor.constant(port)?, rank)?;
                Some(editor.add_constant(node, constant))
            })
        };
        let twins =
            inputs.iter().map(|input| input.map_or(Some(None), |port| twin(port).map(Some)));
        Some((twins.collect::<Option<_>>()?, rank))
    }

    fn twin_of_rank(&self, port: Port, rank: usize) -> Option<Port> {
        self.twins.get(&port).filter(|twin| twin.1 == rank).map(|twin| twin.0)
    }
}

fn with_input(editor: &Editor<'_>, node: NodeId, slot: usize, input: Port) -> Vec<Option<Port>> {
    let mut inputs = editor.graph.inputs(node).to_vec();
    inputs[slot] = Some(input);
    inputs
}

/// The constant axes at `slot`, as they are called once the channels are last.
fn moved_axes(editor: &mut Editor<'_>, node: NodeId, slot: usize, rank: usize) -> Option<Port> {
    let axes = resolve_axes(&editor.ints(node, slot)?, rank).ok()?;
    let moved: Dims = axes.iter().map(|&axis| to_channels_first(rank)[axis]).collect();
    Some(editor.add_order(node, &moved))
}

/// A constant that broadcasts against channels-first images, for channels-last ones.
fn moved_constant(editor: &Editor<'_>, constant: &Tensor, rank: usize) -> Option<Tensor> {
    let missing = rank.checked_sub(constant.rank())?;
    if constant.len() == 1 {
        return Some(constant.clone());
    }
    let shape: Dims =
        std::iter::repeat_n(1, missing).chain(constant.shape().iter().copied()).collect();
    let order = Tensor::vector(to_channels_last(rank).iter().map(|&axis| axis as i64).collect());
    editor.environment.fold(&Transpose, vec![constant.reshape(&shape).ok(), Some(order)])?.pop()
}
