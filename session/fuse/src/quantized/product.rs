//! Turns products of dequantised operands into products of integers, and folds in what follows.

use std::sync::Arc;

use graphpass::{NodeId, Port};
use ndtensor::{DType, Tensor};
use ops::elementwise::{BiasAdd, Binary, Cast};
use ops::movement::Transpose;
use ops::nn::MatMul;
use ops::nn::conv::{Conv, FilterShape};
use ops::quant::Dequantize;
use ops::quant::product::{IntegerProduct, slot};
use ops::util::{is_byte, resolve_axis};

use crate::Editor;
use crate::fused::IntegerGemm;
use crate::product::EpilogueOps;

/// Longer sums of products of bytes could leave the range of i32.
const MAX_SUM_LEN: usize = i32::MAX as usize / (255 * 255);

/// `product(dequantize(x), dequantize(weights))`, with any bias and any quantisation after it.
pub fn multiply_integers(editor: &mut Editor, node: NodeId) -> Option<()> {
    let (floats, weight_floats) = (editor.input(node, 0)?, editor.input(node, 1)?);
    let (x, meaning) = editor.dequantized(floats).filter(|_| editor.is_free(node))?;
    let weights =
        editor.constant_input(weight_floats.node, 0).filter(|bytes| is_byte(bytes.dtype()))?;
    let (conv, output_axis) = match (editor.op(node), editor.op(node), weights.rank()) {
        (Some(conv @ Conv { layout, .. }), _, rank @ 3..=5) => {
            (Some(conv.clone()), layout.output_axis(rank)?)
        }
        (_, Some(&MatMul { transpose_a: false, transpose_b, broadcasts_depth: false, .. }), 2) => {
            (None, usize::from(!transpose_b))
        }
        _ => return None,
    };
    let outputs = weights.shape()[output_axis];
    let fits = weights.len().checked_div(outputs)? <= MAX_SUM_LEN;
    editor.require(fits, node, "its sums could overflow 32 bits")?;
    let mut scales = scales_along(editor, weight_floats, output_axis)?;
    scales.iter_mut().for_each(|scale| *scale *= meaning.scale);

    let mut inputs = vec![None; slot::COUNT];
    inputs[slot::INPUT] = Some(x);
    inputs[slot::INPUT_ZERO] = editor.input(floats.node, 2);
    inputs[slot::WEIGHTS_ZERO] = editor.input(weight_floats.node, 2);
    inputs[slot::WEIGHTS] = if conv.is_none() && output_axis == 0 {
        let by_columns = editor.runtime.fold(&Transpose, vec![Some(weights.clone())])?.pop()?;
        Some(editor.add_constant(node, by_columns))
    } else {
        editor.input(weight_floats.node, 0)
    };

    let mut last = node;
    if let Some((sum, bias)) = integer_bias(editor, node, &scales) {
        (last, inputs[slot::BIAS]) = (sum, Some(bias));
    }
    if let Some(reader) = editor.only_reader(last.into())
        && let Some((_, result)) = editor.quantized(reader)
    {
        scales.iter_mut().for_each(|scale| *scale /= result.scale);
        (last, inputs[slot::OUTPUT_ZERO]) = (reader, editor.input(reader, 2));
    }
    inputs[slot::SCALES] = Some(editor.add_constant(node, Tensor::vector(scales)));
    take_over(editor, node, last, conv, inputs);
    Some(())
}

/// The scale of each index of `axis`, if `port` is a constant that is dequantised along no other.
fn scales_along(editor: &Editor, port: Port, axis: usize) -> Option<Vec<f32>> {
    let &Dequantize { granularity, dtype: None | Some(DType::F32) } = editor.op(port)? else {
        return None;
    };
    let shape = editor.constant_input(port.node, 0).filter(|_| editor.is_free(port.node))?.shape();
    let scales = editor.float_constant(editor.input(port.node, 1)?)?;
    let is_along = granularity.block == 0
        && (shape.len() == 1 || resolve_axis(granularity.axis, shape.len()).ok() == Some(axis))
        && scales.shape() == [shape[axis]];
    let each = scales.as_slice().ok()?.iter().copied().cycle().take(shape[axis]);
    (is_along || scales.len() == 1).then(|| each.collect())
}

/// The node that adds a bias to `product`, and the bias, if it counts in the steps of the sums.
fn integer_bias(editor: &Editor, product: NodeId, scales: &[f32]) -> Option<(NodeId, Port)> {
    let sum = editor.only_reader(product.into())?;
    let (bias, _) = editor.other_operand(sum, product.into())?;
    let adds_by_channel = match editor.op::<Conv>(product) {
        Some(conv) => editor
            .op(sum)
            .is_some_and(|add: &BiasAdd| add.channels_first == conv.window.channels_first),
        None => editor.is(sum, Binary::Add),
    };
    let integers = editor.constant_input(bias.node, 0)?;
    if !adds_by_channel || integers.dtype() != DType::I32 || integers.shape() != [scales.len()] {
        return None;
    }
    let is_zero =
        |zero| editor.ints(bias.node, zero).is_some_and(|all| all.iter().all(|&x| x == 0));
    let is_close = |(a, b): (&f32, &f32)| (a - b).abs() <= 4.0 * f32::EPSILON * b.abs();
    let fits = (editor.input(bias.node, 2).is_none() || is_zero(2))
        && scales_along(editor, bias, 0)?.iter().zip(scales).all(is_close);
    fits.then_some((sum, editor.input(bias.node, 0)?))
}

/// `cast(integer product) * scales`, which is how a model that quantises as it runs gets its floats.
pub fn scale_sums(editor: &mut Editor, node: NodeId) -> Option<()> {
    let conv = editor.op::<IntegerProduct>(node)?.conv.clone();
    let mut inputs = editor.graph.inputs(node).to_vec();
    inputs.resize(slot::COUNT, None);
    let cast = editor
        .only_reader(node.into())
        .filter(|&cast| matches!(editor.op(cast), Some(Cast(DType::F32))))?;
    let last = editor.only_reader(cast.into()).filter(|&last| editor.is(last, Binary::Mul))?;
    let (scales, _) = editor.other_operand(last, cast.into())?;

    let weights =
        editor.constant_input(node, slot::WEIGHTS).filter(|weights| weights.rank() >= 2)?;
    let columns = weights.shape().last().filter(|_| conv.is_none());
    let is_for_columns = |port| {
        editor.is_one_scale(port)
            || editor
                .float_constant(port)
                .zip(columns)
                .is_some_and(|(row, &len)| row.shape() == [len])
    };
    let factors = match editor.graph.inputs(scales.node) {
        &[Some(a), Some(b)] if editor.is(scales, Binary::Mul) => [a, b],
        _ => [scales; 2],
    };
    let was_unscaled = inputs[slot::SCALES].replace(scales).is_none();
    if was_unscaled && factors.into_iter().all(is_for_columns) && editor.is_free(cast) {
        take_over(editor, node, last, conv, inputs);
    }
    Some(())
}

/// Makes `last` an integer product, which is named after `product`.
fn take_over(
    editor: &mut Editor,
    product: NodeId,
    last: NodeId,
    conv: Option<Conv>,
    inputs: Vec<Option<Port>>,
) {
    editor.inherit_controls(product, last);
    editor.graph.op_mut(last).origin = Arc::clone(&editor.graph.op(product).origin);
    editor.replace(last, Arc::new(IntegerProduct::new(conv)), inputs);
}

/// Folds a bias, a residual and an activation into an integer product that gives floats.
pub fn absorb_epilogue(editor: &mut Editor, node: NodeId) -> Option<()> {
    let conv = editor.op::<IntegerProduct>(node)?.conv.clone();
    editor.input(node, slot::SCALES).filter(|_| editor.input(node, slot::OUTPUT_ZERO).is_none())?;
    let outputs = match (&conv, editor.constant_input(node, slot::WEIGHTS)?.shape()) {
        (Some(conv), shape) if !conv.window.channels_first => {
            FilterShape::of(conv.layout, shape).ok()?.outputs
        }
        (None, &[_, columns]) => columns,
        _ => return None,
    };
    let (tail, last) = EpilogueOps::unscaled(editor, node, outputs)?;
    let mut inputs = editor.graph.inputs(node).to_vec();
    inputs.resize(slot::COUNT, None);
    inputs.push(tail.residual);
    let EpilogueOps { bias, activation, min_rank, .. } = tail;
    let step = IntegerGemm { product: IntegerProduct::new(conv), bias, activation, min_rank };
    editor.fuse(node, last, inputs, step);
    Some(())
}
