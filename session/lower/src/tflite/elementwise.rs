//! Arithmetic, comparisons, logic, activations and casts.

use graphpass::{Operator, Port};
use ndtensor::DType;
use ops::elementwise::{AddN, Binary, Cast, Clip, Compare, ComplexPart, Select, SelectRows, Unary};
use runtime::OpResult;

use super::{Node, Ports, Table};

pub const RULES: Table = &[
    ("ABS", |n| n.direct(Unary::Abs)),
    ("ADD", |n| arithmetic(n, Binary::Add)),
    ("ADD_N", |n| n.direct(AddN)),
    ("ATAN2", |n| n.direct(Binary::Atan2)),
    ("BITWISE_XOR", |n| n.direct(Binary::Xor)),
    ("CAST", |n| n.direct(Cast(n.attr("dtype")?))),
    ("CEIL", |n| n.direct(Unary::Ceil)),
    ("COMPLEX_ABS", |n| n.direct(ComplexPart::Magnitude)),
    ("COS", |n| n.direct(Unary::Cos)),
    ("DIV", |n| arithmetic(n, Binary::Div)),
    ("ELU", |n| n.direct(Unary::Elu { alpha: 1.0, scale: 1.0 })),
    ("EQUAL", |n| n.direct(Compare::Equal)),
    ("EXP", |n| n.direct(Unary::Exp)),
    ("FLOOR", |n| n.direct(Unary::Floor)),
    ("FLOOR_DIV", |n| n.direct(Binary::FloorDiv)),
    ("FLOOR_MOD", |n| n.direct(Binary::FloorMod)),
    ("GELU", |n| n.direct(if n.attr("approximate")? { Unary::GeluTanh } else { Unary::Gelu })),
    ("GREATER", |n| n.direct(Compare::Greater)),
    ("GREATER_EQUAL", |n| n.direct(Compare::GreaterEqual)),
    ("HARD_SWISH", |n| n.direct(Unary::HardSwish)),
    ("IMAG", |n| n.direct(ComplexPart::Imaginary)),
    ("LEAKY_RELU", |n| n.direct(Unary::LeakyRelu(n.attr("alpha")?))),
    ("LESS", |n| n.direct(Compare::Less)),
    ("LESS_EQUAL", |n| n.direct(Compare::LessEqual)),
    ("LOG", |n| n.direct(Unary::Log)),
    ("LOGICAL_AND", |n| n.direct(Binary::And)),
    ("LOGICAL_NOT", |n| n.direct(Unary::Not)),
    ("LOGICAL_OR", |n| n.direct(Binary::Or)),
    ("LOGISTIC", |n| n.direct(Unary::Sigmoid)),
    ("MAXIMUM", |n| n.direct(Binary::Max)),
    ("MINIMUM", |n| n.direct(Binary::Min)),
    ("MUL", |n| arithmetic(n, Binary::Mul)),
    ("NEG", |n| n.direct(Unary::Neg)),
    ("NOT_EQUAL", |n| n.direct(Compare::NotEqual)),
    ("POW", |n| n.direct(Binary::Pow)),
    ("PRELU", |n| n.direct(Binary::PRelu)),
    ("REAL", |n| n.direct(ComplexPart::Real)),
    ("RELU", |n| n.direct(Unary::Relu)),
    ("RELU6", |n| n.direct(Unary::Relu6)),
    ("RELU_0_TO_1", |n| Ok(vec![at_most_one(n, n.input(0)?, 0.0)])),
    ("RELU_N1_TO_1", |n| Ok(vec![at_most_one(n, n.input(0)?, -1.0)])),
    ("RIGHT_SHIFT", |n| n.direct(Binary::ClampedShiftRight)),
    ("ROUND", |n| n.direct(Unary::Round)),
    ("RSQRT", |n| n.direct(Unary::Rsqrt)),
    ("SELECT", |n| n.direct(SelectRows)),
    ("SELECT_V2", |n| n.direct(Select)),
    ("SIGN", |n| n.direct(Unary::Sign)),
    ("SIN", |n| n.direct(Unary::Sin)),
    ("SQRT", |n| n.direct(Unary::Sqrt)),
    ("SQUARE", |n| n.direct(Unary::Square)),
    ("SQUARED_DIFFERENCE", |n| n.direct(Binary::SquaredDifference)),
    ("SUB", |n| arithmetic(n, Binary::Sub)),
    ("TANH", |n| n.direct(Unary::Tanh)),
];

fn arithmetic(n: &Node, op: Binary) -> OpResult<Ports> {
    activated(n, n.emit(op, n.first_inputs::<2>()?))
}

/// `x` after the node's fused activation.
pub fn activated(n: &Node, x: Port) -> OpResult<Ports> {
    type Function = fn(&Node, Port) -> Port;
    let functions: [(_, Function); 4] = [
        ("NONE", |_, x| x),
        ("RELU", |n, x| n.emit(Unary::Relu, [x])),
        ("RELU6", |n, x| n.emit(Unary::Relu6, [x])),
        ("RELU_N1_TO_1", |n, x| at_most_one(n, x, -1.0)),
    ];
    Ok(vec![n.choice("fused_activation_function", &functions)?(n, x)])
}

fn at_most_one(n: &Node, x: Port, min: f32) -> Port {
    // Only constant bounds let a product take the clamp in.
    let is_f32 = n.op().output_fact(0).dtype() == Some(DType::F32);
    let bound = |value: f32| if is_f32 { n.scalar(value) } else { n.scalar_like(value, x) };
    n.emit(Clip, [x, bound(min), bound(1.0)])
}
