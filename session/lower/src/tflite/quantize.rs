//! Conversions to and from integers, and the rounding that dynamic-range products do.

use graphpass::Port;
use ndtensor::{DType, Tensor};
use ops::elementwise::Cast;
use ops::quant::ranged::{FakeQuantize, Levels};
use ops::quant::{Dequantize, Granularity, Quantize, RoundToBytes};
use runtime::{OpResult, ensure};

use super::{Node, Ports, Table};

pub const RULES: Table = &[
    // The reader has expanded the constant.
    ("DENSIFY", |n| Ok(vec![n.input(0)?])),
    ("DEQUANTIZE", dequantize),
    ("FAKE_QUANT", fake),
    ("QUANTIZE", quantize),
];

fn granularity(n: &Node) -> OpResult<Granularity> {
    Ok(Granularity { axis: n.attr("axis")?, block: 0 })
}

fn operands(n: &Node) -> OpResult<[Port; 3]> {
    let constant = |name| n.attr(name).map(|value: &Tensor| n.constant(value.clone()));
    Ok([n.input(0)?, constant("scale")?, constant("zero_point")?])
}

fn quantize(n: &Node) -> OpResult<Ports> {
    let operands = operands(n)?;
    Ok(vec![n.emit(Quantize { granularity: granularity(n)?, dtype: None }, operands)])
}

fn dequantize(n: &Node) -> OpResult<Ports> {
    // Halves have no scale.
    let Some(zero_point) = n.optional_attr::<&Tensor>("zero_point")? else {
        return n.direct(Cast(DType::F32));
    };
    let mut operands = operands(n)?;
    // The bias of a product of 16-bit integers.
    if zero_point.dtype() == DType::I64 {
        operands = operands.map(|operand| n.emit(Cast(DType::F32), [operand]));
    }
    Ok(vec![n.emit(Dequantize { granularity: granularity(n)?, dtype: None }, operands)])
}

fn fake(n: &Node) -> OpResult<Ports> {
    let bits = n.attr("num_bits")?;
    ensure!((2..=16).contains(&bits), "the attribute 'num_bits' must be from 2 to 16");
    let op =
        FakeQuantize { levels: Levels::new(bits, false, n.attr("narrow_range")?)?, axis: None };
    let [min, max] = [n.attr::<f32>("min")?, n.attr("max")?].map(|end| n.scalar(end));
    Ok(vec![n.emit(op, [n.input(0)?, min, max])])
}

/// The left operand of a product, which the interpreter rounds if the weights are quantised.
pub fn as_multiplied(n: &Node, x: Port) -> OpResult<Port> {
    // XNNPACK rounds asymmetrically, whatever this says.
    n.ignore(&["asymmetric_quantize_inputs"]);
    Ok(n.optional_attr("dynamic_range")?.map_or(x, |axis| n.emit(RoundToBytes { axis }, [x])))
}
