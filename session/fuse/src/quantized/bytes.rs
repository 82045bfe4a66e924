//! Ops between a dequantisation and a quantisation that can work on the bytes themselves.

use graphpass::{NodeId, Port};
use ndtensor::{DType, Tensor};
use ops::elementwise::Binary;
use ops::movement::{Pad, PadMode, Transpose};
use ops::nn::{Pool, Pooling};
use ops::quant::byte_dtype;
use tensorill_kernels::{Activation, Quantization};

use crate::Editor;
use crate::fused::{ByteSum, ByteTable, Fused};

/// The most ops that one table stands for.
const MAX_TABLE_OPS: usize = 8;

/// Skips a clamp whose bounds the quantisation after it keeps to anyway.
pub fn skip_clamp(editor: &mut Editor, node: NodeId) -> Option<()> {
    let (clamped, Quantization { scale, zero_point, signed }) = editor.quantized(node)?;
    let Activation::Clamp { min, max } = editor.activation(clamped.node)? else { return None };
    let lowest = -f32::from(zero_point ^ if signed { 0x80 } else { 0 });
    let steps = |bound: f32| (bound / scale).round_ties_even();
    if steps(min) <= lowest && steps(max) >= lowest + 255.0 && editor.is_free(clamped.node) {
        editor.graph.set_input(node, 0, editor.input(clamped.node, 0)?);
    }
    Some(())
}

/// Lets an op that only picks or moves elements do so with bytes, if their meaning stays.
pub fn move_bytes(editor: &mut Editor, node: NodeId) -> Option<()> {
    let (Port { node: mover, .. }, meaning) = editor.quantized(node)?;
    let (bytes, _) = editor.dequantized(editor.input(mover, 0)?).filter(|x| x.1 == meaning)?;
    let pads_zeros = editor.op(mover).is_some_and(|pad: &Pad| pad.mode == PadMode::Constant)
        && editor.input(mover, 2).is_none();
    let only_moves = pads_zeros
        || editor.op(mover).is_some_and(|pool: &Pool| pool.pooling == Pooling::Max)
        || editor.op::<Transpose>(mover).is_some()
        || editor.is_view(mover);
    let op = editor.computation(mover).cloned().filter(|_| only_moves && editor.is_free(mover))?;
    let mut inputs = editor.graph.inputs(mover).to_vec();
    inputs[0] = Some(bytes);
    if pads_zeros {
        inputs.resize(3, None);
        inputs[2] = editor.input(node, 2);
    }
    editor.replace(node, op, inputs);
    Some(())
}

pub fn add_bytes(editor: &mut Editor, node: NodeId) -> Option<()> {
    let (sum, result) = editor.quantized(node).filter(|&(sum, _)| editor.is(sum, Binary::Add))?;
    let [a, b] = [0, 1].map(|slot| editor.dequantized(editor.input(sum.node, slot)?));
    let (a, b) = (a?, b?);
    editor.only_reader(sum)?;
    let fused = ByteSum { addends: [a.1, b.1], result };
    editor.fuse(sum.node, node, vec![Some(a.0), Some(b.0)], fused);
    Some(())
}

/// Replaces any function of one byte by its values for all 256.
pub fn tabulate(editor: &mut Editor, node: NodeId) -> Option<()> {
    let (mut port, _) = editor.quantized(node)?;
    let mut way = vec![node];
    while editor.dequantized(port).is_none() {
        way.push(port.node);
        port = argument(editor, port).filter(|_| way.len() <= MAX_TABLE_OPS)?;
    }
    way.push(port.node);
    let (bytes, meaning) = editor.dequantized(port)?;
    let dtype = byte_dtype(meaning);
    let every_byte = match dtype {
        DType::I8 => Tensor::vector((0..=u8::MAX).map(u8::cast_signed).collect()),
        _ => Tensor::vector((0..=u8::MAX).collect()),
    };
    let mut input = (bytes, every_byte);
    for &step in way.iter().rev() {
        let value = |port| if port == input.0 { Some(&input.1) } else { editor.constant(port) };
        let operands = editor.graph.inputs(step).iter().map(|&port| value(port?).cloned());
        let op = editor.computation(step).cloned()?;
        input = (step.into(), editor.runtime.fold(&*op, operands.collect())?.pop()?);
    }
    let values = input.1.as_bits::<u8>().ok()?.try_into().ok()?;
    let table = ByteTable { from: dtype, to: input.1.dtype(), values };
    editor.fuse(way[1], node, vec![Some(bytes)], table);
    Some(())
}

/// What the value at `port` is an element-wise function of, if that is one tensor.
fn argument(editor: &Editor, port: Port) -> Option<Port> {
    let is_elementwise = editor.is_elementwise(port.node) && editor.op::<Fused>(port).is_none();
    let inputs = editor.graph.inputs(port.node).iter().flatten();
    let mut varying = inputs.filter(|&&input| editor.constant(input).is_none_or(|x| x.rank() > 0));
    let first = varying.next().copied();
    first.filter(|_| is_elementwise && varying.next().is_none())
}
