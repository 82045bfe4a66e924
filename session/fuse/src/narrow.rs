//! Keeps weights narrow, where folding the ops that widen them would make floats of them all.

use std::sync::Arc;

use graphpass::{Effects, NodeId, Operator, Port};
use ndtensor::{DType, Tensor};
use ops::elementwise::{Cast, CastOnly};
use ops::index::{Bounds, Gather};
use ops::movement::Transpose;
use ops::nn::MatMul;
use ops::nn::conv::Conv;
use ops::quant::{Dequantize, Granularity, Unpack, as_narrow};
use ops::util::resolve_axis;
use runtime::is_half;
use tensorill_kernels::Narrow;

use crate::Editor;
use crate::fused::{Format, Fused, NarrowWeights};

/// How many ops may lie between a constant and its use.
const MAX_HOPS: usize = 6;

/// A product of halves computes in f32. Spelt out, its weights are packed like any others.
pub fn widen_product(editor: &mut Editor, node: NodeId) -> Option<()> {
    let &[Some(x), Some(weights)] = editor.graph.inputs(node) else { return None };
    let is_product = editor.op::<MatMul>(node).is_some() || editor.op::<Conv>(node).is_some();
    let half = editor.constant(weights).filter(|_| is_product)?.dtype();
    (is_half(half) && editor.graph.op(x.node).fact(x.index).dtype() == Some(half)).then_some(())?;
    let (op, wide) = (Arc::clone(editor.computation(node)?), Arc::new(Cast(DType::F32)));
    let x = editor.add(node, wide.clone(), vec![Some(x)]);
    let weights = editor.add(weights.node, wide, vec![Some(weights)]);
    let product = editor.add(node, op, vec![Some(x.into()), Some(weights.into())]);
    editor.replace(node, Arc::new(Cast(half)), vec![Some(product.into())]);
    Some(())
}

/// Leaves the right operand of a product as [`NarrowWeights`], which packing takes over.
pub fn keep_for_product(editor: &mut Editor, node: NodeId) -> Option<()> {
    let product = *editor.op::<MatMul>(node).filter(|product| !product.transpose_a)?;
    let (left, right) = (editor.input(node, 0), editor.input(node, 1)?);
    if editor.transposes_matrix(right)
        && let Some(floats) = editor.input(right.node, 0).filter(|_| editor.is_free(right.node))
        && editor.float_constant(floats).is_some_and(|floats| floats.rank() == 2)
    {
        let by_strides = MatMul { transpose_b: !product.transpose_b, ..product };
        editor.replace(node, Arc::new(by_strides), vec![left, Some(floats)]);
        return Some(());
    }
    let (weights, dtype) = editor.read_narrow(right, MAX_HOPS)?;
    let is_taken = |reader: &graphpass::Inlet| {
        let product =
            editor.op::<MatMul>(reader.node).filter(|x| reader.slot == 1 && !x.transpose_a);
        let format =
            |x: &MatMul| if x.transpose_b { weights.format.transposed() } else { weights.format };
        product.is_some_and(|product| format(product).has_kernel())
    };
    (dtype == DType::F32 && !editor.graph.is_result(right)).then_some(())?;
    let are_taken = editor.graph.consumers(right).iter().all(is_taken);
    editor.require(
        are_taken,
        node,
        "its weights have other readers, or blocks that no kernel takes",
    )?;
    editor.fuse(right.node, right.node, Vec::new(), weights);
    Some(())
}

/// Looks rows up in a narrow table, and widens only those.
pub fn gather_first(editor: &mut Editor, node: NodeId) -> Option<()> {
    let (gather, table) = (*editor.op::<Gather>(node)?, editor.input(node, 0)?);
    let is_by_rows = editor.input(node, 2).is_none() || editor.ints(node, 2)?[..] == [0];
    (gather.indexing == Gather::STRICT.indexing && is_by_rows && editor.constant(table).is_none())
        .then_some(())?;
    let (NarrowWeights { tensors, format }, dtype) = editor.read_narrow(table, MAX_HOPS)?;
    let [rows, columns] = format.shape;
    let has_row_scales = format.scale_strides[0] > 0;
    let skips = matches!(gather.bounds, Bounds::Skip | Bounds::FromEndOrSkip);
    let suits = format.strides[1] == 1
        && tensors[0].shape()[0] == rows
        && if has_row_scales { format.block[0] == 1 } else { !skips };
    editor.require(suits, node, "its table is not stored and scaled by rows")?;

    let indices = editor.input(node, 1);
    let mut operands = Vec::new();
    for (slot, tensor) in tensors.iter().enumerate() {
        let is_gathered = slot == 0 || has_row_scales;
        let shape = if is_gathered { vec![rows, tensor.len() / rows] } else { vec![tensor.len()] };
        let constant = Some(editor.add_constant(node, tensor.reshape(&shape).ok()?));
        let rows = is_gathered.then(|| editor.add(node, Arc::new(gather), vec![constant, indices]));
        operands.push(rows.map(Port::from).or(constant));
    }
    if as_narrow(tensors[0].dtype()) != Some(format.number) || tensors[0].shape()[1] != columns {
        let unpack = Arc::new(Unpack { number: format.number, len: Some(columns) });
        operands[0] = Some(editor.add(node, unpack, operands[..1].to_vec()).into());
    }
    let granularity =
        Granularity { axis: -1, block: if has_row_scales { format.block[1] } else { 0 } };
    match operands.len() {
        1 => editor.replace(node, Arc::new(Cast(dtype)), operands),
        _ => {
            editor.replace(node, Arc::new(Dequantize { granularity, dtype: Some(dtype) }), operands)
        }
    }
    Some(())
}

impl Editor<'_> {
    pub fn narrow_weights(&self, port: Port) -> Option<&NarrowWeights> {
        self.op::<Fused>(port)?.fast_path()
    }

    /// Whether the port is a transpose that swaps two axes, if it is given a matrix.
    fn transposes_matrix(&self, port: Port) -> bool {
        let reverses = self.op::<Transpose>(port).is_some() && self.input(port.node, 1).is_none();
        reverses || self.transpose_order(port).is_some_and(|order| order[..] == [1, 0])
    }

    /// The matrix at `port` and its dtype there, if ops widen it from a narrow constant.
    fn read_narrow(&self, port: Port, hops: usize) -> Option<(NarrowWeights, DType)> {
        let plain = |stored: &Tensor, number: Narrow, shape: &[usize]| {
            let shape: [usize; 2] = shape.try_into().ok().filter(|_| !shape.contains(&0))?;
            let strides = [stored.byte_len() / shape[0] * 8 / number.bits() as usize, 1];
            let format = Format {
                number,
                shape,
                strides,
                block: shape,
                scale_strides: [0; 2],
                may_round: false,
            };
            Some(NarrowWeights { tensors: vec![stored.clone()], format })
        };
        if let Some(stored) = self.constant(port) {
            return Some((
                plain(stored, as_narrow(stored.dtype())?, stored.shape())?,
                stored.dtype(),
            ));
        }
        let (source, hops) =
            (self.input(port.node, 0).filter(|_| self.is_free(port.node))?, hops.checked_sub(1)?);
        if let Some(unpack) = self.op::<Unpack>(port) {
            let stored = self.constant(source).filter(|stored| stored.dtype() == DType::U8)?;
            return Some((
                plain(stored, unpack.number, &unpack.shape(stored.shape()).ok()?)?,
                unpack.dtype(),
            ));
        }
        let is_cast = self.op::<Cast>(port).is_some() || self.op::<CastOnly>(port).is_some();
        (is_cast || self.op::<Dequantize>(port).is_some() || self.transposes_matrix(port))
            .then_some(())?;
        let (mut weights, mut dtype) = self.read_narrow(source, hops)?;
        match (self.op(port), self.op(port), self.op(port)) {
            (Some(Cast(DType::F32)), ..) if weights.tensors.len() == 1 => dtype = DType::F32,
            (_, Some(&CastOnly(from, DType::F32)), _) if from == dtype => dtype = DType::F32,
            (.., Some(&dequantize)) => {
                dtype = self.read_scales(port.node, dequantize, &mut weights, dtype)?
            }
            _ if self.transposes_matrix(port) => weights.format = weights.format.transposed(),
            _ => return None,
        }
        Some((weights, dtype))
    }

    /// Adds a [`Dequantize`]'s scales and zero points to `weights`, and gives its result's dtype.
    fn read_scales(
        &self,
        node: NodeId,
        op: Dequantize,
        weights: &mut NarrowWeights,
        dtype: DType,
    ) -> Option<DType> {
        let NarrowWeights { tensors, format } = weights;
        (tensors.len() == 1 && !is_half(tensors[0].dtype())).then_some(())?;
        let scales =
            self.evaluate(self.input(node, 1)?, MAX_HOPS).filter(|x| x.dtype().is_float())?;
        if scales.len() > 1 {
            let (axis, Granularity { block, .. }) =
                (resolve_axis(op.granularity.axis, 2).ok()?, op.granularity);
            let mut counts = format.shape;
            if block == 0 {
                (format.block[axis], format.scale_strides[axis]) = (1, 1);
            } else {
                counts[axis] = counts[axis].div_ceil(block);
                (format.block, format.scale_strides) = ([1, 1], [counts[1], 1]);
                format.block[axis] = block;
            }
            (scales.shape() == if block == 0 { &counts[axis..=axis] } else { &counts })
                .then_some(())?;
        }
        let (result, count) = (op.dtype.unwrap_or(scales.dtype()), scales.len());
        tensors.push(scales);
        if let Some(port) = self.input(node, 2) {
            let given = self.evaluate(port, MAX_HOPS).filter(|given| given.len() == count)?;
            (given.dtype() == dtype || given.dtype().is_float()).then_some(())?;
            match format.number {
                Narrow::Float(_) => {
                    given.as_slice().ok()?.iter().all(|&x: &f32| x == 0.0).then_some(())?
                }
                _ => tensors.push(given),
            }
        }
        // Only f16 may stay in f32 between two ops.
        (count > 0 && [DType::F32, DType::F16].contains(&result)).then_some(result)
    }

    /// The value at `port`, if it follows from constants.
    fn evaluate(&self, port: Port, hops: usize) -> Option<Tensor> {
        if let Some(constant) = self.constant(port) {
            return Some(constant.clone());
        }
        let (lowered, hops) = (self.graph.op(port.node), hops.checked_sub(1)?);
        (self.is_free(port.node)
            && lowered.effects() == Effects::Pure
            && lowered.bodies.is_empty())
        .then_some(())?;
        let operand = |input: &Option<Port>| {
            input.map_or(Some(None), |port| self.evaluate(port, hops).map(Some))
        };
        let operands = self.graph.inputs(port.node).iter().map(operand).collect::<Option<_>>()?;
        self.runtime.fold(&**lowered.computation()?, operands)?.into_iter().nth(port.index)
    }
}
