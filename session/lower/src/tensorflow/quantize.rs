//! Quantisation by ranges, both simulated and real. A value of a quantised type, such as `quint8`,
//! is a tensor of the plain integers that hold it.

use graphpass::{Attr, Port};
use ndtensor::DType;
use ops::elementwise::Cast;
use ops::movement::Bitcast;
use ops::quant::ranged::{
    DequantizeRange, FakeQuantize, Levels, Mapping, QuantizeRange, RoundToLevels,
};
use runtime::{Fault, OpResult, ensure};
use tensorill_tensorflow::{DataType, quantized_constant};

use super::{Node, Ports, Table};
use crate::structure::structural;

pub const RULES: Table = &[
    ("Dequantize", dequantize),
    ("FakeQuantWithMinMaxArgs", |n| Ok(vec![n.emit(fake(n, None)?, with_range(n, "min", "max")?)])),
    ("FakeQuantWithMinMaxVars", |n| n.direct(fake(n, None)?)),
    ("FakeQuantWithMinMaxVarsPerChannel", |n| n.direct(fake(n, Some(-1))?)),
    ("QuantizeAndDequantize", round_by_attributes),
    ("QuantizeAndDequantizeV2 QuantizeAndDequantizeV3", |n| n.direct(round(n)?)),
    ("QuantizeAndDequantizeV4", |n| n.direct(round(n)?)),
    ("QuantizeV2", quantize),
];

/// The dtype that holds the type which an attribute names, quantised or not.
fn stored_dtype(n: &Node, name: &str) -> OpResult<DType> {
    let named = DataType::of_attr(n.attr::<&Attr>(name)?);
    named.and_then(DataType::quantized_as).map_or_else(|| n.attr(name), Ok)
}

/// Any other constant has a role, and does not get here.
pub fn constant(n: &Node) -> OpResult<Ports> {
    let dtype = stored_dtype(n, "dtype")?;
    match quantized_constant(n.op()).transpose().map_err(Fault::new)? {
        Some(value) if value.dtype() == dtype => {
            n.ignore(&["value"]);
            Ok(vec![n.constant(value)])
        }
        _ => structural(n),
    }
}

/// This is how a graph gets from plain integers to quantised ones, and back.
pub fn bitcast(n: &Node) -> OpResult<Ports> {
    stored_dtype(n, "T")?;
    n.direct(Bitcast { dtype: stored_dtype(n, "type")?, regroups: true })
}

/// The data, and the ends of a range that two attributes hold.
fn with_range(n: &Node, least: &str, greatest: &str) -> OpResult<[Port; 3]> {
    Ok([n.input(0)?, n.scalar(n.attr::<f32>(least)?), n.scalar(n.attr::<f32>(greatest)?)])
}

/// -1 is no axis at all.
fn axis(n: &Node) -> OpResult<Option<i64>> {
    Ok(n.optional_attr("axis")?.filter(|&axis| axis != -1))
}

pub fn fake(n: &Node, axis: Option<i64>) -> OpResult<FakeQuantize> {
    let bits = n.attr("num_bits")?;
    ensure!((2..=16).contains(&bits), "the attribute 'num_bits' must be from 2 to 16");
    Ok(FakeQuantize { levels: Levels::new(bits, false, n.attr("narrow_range")?)?, axis })
}

fn round(n: &Node) -> OpResult<RoundToLevels> {
    Ok(RoundToLevels {
        bits: n.attr_or("num_bits", 8)?,
        is_signed: n.attr("signed_input")?,
        is_narrow: n.attr_or("narrow_range", false)?,
        is_range_given: n.attr("range_given")?,
        ties_to_even: n.choice("round_mode", &[("HALF_TO_EVEN", true), ("HALF_UP", false)])?,
        axis: axis(n)?,
    })
}

fn round_by_attributes(n: &Node) -> OpResult<Ports> {
    Ok(vec![n.emit(round(n)?, with_range(n, "input_min", "input_max")?)])
}

fn mapping(n: &Node) -> OpResult<Mapping> {
    let symmetric = Mapping::Symmetric { is_narrow: n.attr("narrow_range")? };
    n.choice(
        "mode",
        &[
            ("MIN_COMBINED", Mapping::Ends),
            ("MIN_FIRST", Mapping::RoundedEnds),
            ("SCALED", symmetric),
        ],
    )
}

fn quantize(n: &Node) -> OpResult<Ports> {
    n.direct(QuantizeRange {
        dtype: stored_dtype(n, "T")?,
        mapping: mapping(n)?,
        ties_to_even: n
            .choice("round_mode", &[("HALF_AWAY_FROM_ZERO", false), ("HALF_TO_EVEN", true)])?,
        min_width: n.attr("ensure_minimum_range")?,
        axis: axis(n)?,
    })
}

fn dequantize(n: &Node) -> OpResult<Ports> {
    let [levels, least, greatest] = n.first_inputs()?;
    // Nothing has checked the dtype of a feed, and the mapping depends on it.
    let levels = n.emit(Cast(stored_dtype(n, "T")?), [levels]);
    let op = DequantizeRange { mapping: mapping(n)?, axis: axis(n)? };
    let floats = n.emit(op, [levels, least, greatest]);
    Ok(vec![n.emit(Cast(n.attr::<DType>("dtype")?), [floats])])
}
