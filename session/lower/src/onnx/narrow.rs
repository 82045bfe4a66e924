//! Weights that are packed into bytes. Each rule spells out the floats that they stand for, and
//! fusion keeps them narrow.

use graphpass::{NamedOp, Operator, Port};
use ndtensor::DType;
use ops::elementwise::CastLike;
use ops::index::{Bounds, Gather};
use ops::movement::{Reshape, Shape, Slice};
use ops::nn::MatMul;
use ops::quant::{Dequantize, Granularity, Unpack};
use runtime::{Fault, OpResult, bail, ensure};
use tensorill_kernels::Narrow;
use tensorill_onnx::{PackedConstant, packed_constant, unsupported_constant};

use super::microsoft::layers::plus_input;
use super::microsoft::refuse_inputs;
use super::{Keep, Node, Ports, Table, Widen};
use crate::structure::structural;

pub const RULES: Table = &[
    ("com.microsoft.GatherBlockQuantized", Keep, gather),
    ("com.microsoft.MatMulNBits", Widen, matmul),
];

const FORMATS: [(&str, Narrow); 9] = [
    ("float4e2m1", Narrow::F4_E2M1),
    ("float8e4m3fn", Narrow::F8_E4M3FN),
    ("float8e4m3fnuz", Narrow::F8_E4M3FNUZ),
    ("float8e5m2", Narrow::F8_E5M2),
    ("float8e5m2fnuz", Narrow::F8_E5M2FNUZ),
    ("int2", Narrow::Signed(2)),
    ("int4", Narrow::Signed(4)),
    ("uint2", Narrow::Unsigned(2)),
    ("uint4", Narrow::Unsigned(4)),
];

/// Only a constant that has no tensor comes here. It becomes one of a wider dtype, which is right
/// only for readers that want its values and not its type.
pub fn constant(n: &Node) -> OpResult<Ports> {
    let Some(why) = unsupported_constant(n.op()) else { return structural(n) };
    let takes_values = |op: &NamedOp, slot| match op.name() {
        "Cast" => true,
        "DequantizeLinear" => slot != 1,
        "GatherBlockQuantized" => [0, 3].contains(&slot),
        _ => false,
    };
    let packed = packed_constant(n.op());
    let format =
        packed.as_ref().and_then(|x| FORMATS.iter().find(|known| known.0 == x.element_type));
    let (Some(PackedConstant { shape, bytes, .. }), Some(&(_, number))) = (packed, format) else {
        return Err(Fault::new(why));
    };
    ensure!(n.is_only_read_by(takes_values), "{why}, unless it is only cast or dequantised");
    n.ignore_all();

    let per_byte = 8 / number.bits() as usize;
    let len = shape.iter().fold(1, |len, &size| size.saturating_mul(len));
    ensure!(len.div_ceil(per_byte) == bytes.len(), "its data does not fit the shape {shape:?}");
    Ok(vec![match &shape[..] {
        [rows @ .., row] if row.is_multiple_of(per_byte) => {
            let rows = n.constant(bytes.into_shape(&[rows, &[row / per_byte]].concat())?);
            n.emit(Unpack { number, len: None }, [rows])
        }
        _ => {
            let all = n.emit(Unpack { number, len: Some(len) }, [n.constant(bytes)]);
            let sizes: Vec<_> = shape.iter().map(|&size| size as i64).collect();
            n.emit(Reshape { zero_copies: false }, [all, n.ints(&sizes)])
        }
    }])
}

/// The fields of bytes. Without zero points, they count from the middle of their range.
fn fields(n: &Node, zero_points: Option<Port>) -> OpResult<Narrow> {
    let bits: usize = n.attr_or("bits", 4)?;
    ensure!([2, 4, 8].contains(&bits), "the attribute 'bits' = {bits} is not supported");
    Ok(if zero_points.is_some() {
        Narrow::Unsigned(bits as u32)
    } else {
        Narrow::Centered(bits as u32)
    })
}

fn by_blocks(axis: i64, block: usize) -> OpResult<Dequantize> {
    ensure!(block > 0, "the attribute 'block_size' must be positive");
    Ok(Dequantize { granularity: Granularity { axis, block }, dtype: Some(DType::F32) })
}

fn matmul(n: &Node) -> OpResult<Ports> {
    const INT8_IS_ACCURATE_ENOUGH: i64 = 4;
    n.require("weight_prepacked", false)?;
    refuse_inputs(n, [4])?;
    let may_round = n.attr_or("accuracy_level", 0i64)? == INT8_IS_ACCURATE_ENOUGH;
    let (depth, outputs, block): (usize, i64, usize) =
        (n.attr("K")?, n.attr("N")?, n.attr("block_size")?);
    let (dequantize, number) = (by_blocks(1, block)?, fields(n, n.optional(3))?);
    ensure!(depth > 0 && outputs > 0, "its sizes must be positive");

    let [x, packed, scales] = n.first_inputs()?;
    let rows = |port| n.emit(Reshape { zero_copies: false }, [port, n.ints(&[outputs, -1])]);
    let unpacked = |port, len| n.emit(Unpack { number, len: Some(len) }, [rows(port)]);
    let zero_points = n.optional(3).map(|port| unpacked(port, depth.div_ceil(block)));
    let weights =
        n.emit(dequantize, [Some(unpacked(packed, depth)), Some(rows(scales)), zero_points]);
    let product = n.emit(MatMul { may_round, ..MatMul::new(false, true) }, [x, weights]);
    Ok(vec![plus_input(n, product, 5)])
}

fn gather(n: &Node) -> OpResult<Ports> {
    let ([mut data, indices, scales], mut zero_points) = (n.first_inputs()?, n.optional(3));
    let dequantize = by_blocks(n.attr_or("quantize_axis", 1)?, n.attr_or("block_size", 128)?)?;
    let unpack = Unpack { number: fields(n, zero_points)?, len: None };
    let source = n.source_op(0).and_then(packed_constant);
    let is_bytes = n.source_op(0).is_some_and(|op| op.output_fact(0).dtype() == Some(DType::U8));
    if is_bytes || n.constant_at(data).is_some() {
        let blocks = n.emit(Shape { dtype: DType::I64, start: -1, end: None }, [scales]);
        let trimmed = |all| n.emit(Slice, [all, n.ints(&[0]), blocks, n.ints(&[-1])]);
        zero_points = zero_points.map(|port| trimmed(n.emit(unpack, [port])));
        data = n.emit(unpack, [data]);
    } else if source.is_none() {
        bail!("its data must be a constant or an input");
    }
    let table = n.emit(dequantize, [Some(data), Some(scales), zero_points]);
    let axis = n.scalar(n.attr_or("gather_axis", 0i64)?);
    let rows =
        n.emit(Gather { bounds: Bounds::FromEndOrSkip, ..Gather::STRICT }, [table, indices, axis]);
    Ok(vec![n.emit(CastLike, [rows, scales])])
}
