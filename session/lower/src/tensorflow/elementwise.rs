//! Arithmetic, comparisons, logic, activations and casts.

use ops::elementwise::special::{Function, IncompleteBeta};
use ops::elementwise::{
    AddN, BiasAdd, Binary, Cast, Classify, Compare, CompareAnyShapes, ComplexPart, CountOnes,
    MakeComplex, Select, SelectRows, TruncatingCast, Unary,
};
use ops::state::list::gradient::SumOf;
use runtime::OpResult;
use runtime::control::IsTrue;

use super::lists::is_variant;
use super::{Node, Ports, Table};

pub const RULES: Table = &[
    ("Abs", |n| n.direct(Unary::Abs)),
    ("AccumulateNV2 AddN", add_n),
    ("Acos", |n| n.direct(Unary::Acos)),
    ("Acosh", |n| n.direct(Unary::Acosh)),
    ("Add AddV2", |n| n.direct(Binary::Add)),
    ("Angle", |n| complex_part(n, ComplexPart::Angle)),
    ("ApproximateEqual", approximately_equal),
    ("Asin", |n| n.direct(Unary::Asin)),
    ("Asinh", |n| n.direct(Unary::Asinh)),
    ("Atan", |n| n.direct(Unary::Atan)),
    ("Atan2", |n| n.direct(Binary::Atan2)),
    ("Atanh", |n| n.direct(Unary::Atanh)),
    ("BesselI0", |n| n.direct(Unary::Special(Function::BesselI(0)))),
    ("BesselI0e", |n| n.direct(Unary::Special(Function::ScaledBesselI(0)))),
    ("BesselI1", |n| n.direct(Unary::Special(Function::BesselI(1)))),
    ("BesselI1e", |n| n.direct(Unary::Special(Function::ScaledBesselI(1)))),
    ("BesselJ0", |n| n.direct(Unary::Special(Function::BesselJ(0)))),
    ("BesselJ1", |n| n.direct(Unary::Special(Function::BesselJ(1)))),
    ("BesselK0", |n| n.direct(Unary::Special(Function::BesselK(0)))),
    ("BesselK0e", |n| n.direct(Unary::Special(Function::ScaledBesselK(0)))),
    ("BesselK1", |n| n.direct(Unary::Special(Function::BesselK(1)))),
    ("BesselK1e", |n| n.direct(Unary::Special(Function::ScaledBesselK(1)))),
    ("BesselY0", |n| n.direct(Unary::Special(Function::BesselY(0)))),
    ("BesselY1", |n| n.direct(Unary::Special(Function::BesselY(1)))),
    ("Betainc", |n| n.direct(IncompleteBeta)),
    ("BiasAdd BiasAddV1", bias_add),
    ("BitwiseAnd LogicalAnd", |n| n.direct(Binary::And)),
    ("BitwiseOr LogicalOr", |n| n.direct(Binary::Or)),
    ("BitwiseXor", |n| n.direct(Binary::Xor)),
    ("Cast", cast),
    ("Ceil", |n| n.direct(Unary::Ceil)),
    ("ClipByValue", clip),
    ("Complex", complex),
    ("ComplexAbs", |n| complex_part(n, ComplexPart::Magnitude)),
    ("Conj", |n| n.direct(Unary::Conj)),
    ("Cos", |n| n.direct(Unary::Cos)),
    ("Cosh", |n| n.direct(Unary::Cosh)),
    ("Digamma", |n| n.direct(Unary::Digamma)),
    ("Div RealDiv", |n| n.direct(Binary::Div)),
    ("DivNoNan", |n| n.direct(Binary::DivNoNan)),
    ("Elu", |n| n.direct(Unary::Elu { alpha: 1.0, scale: 1.0 })),
    ("Equal", |n| equality(n, Compare::Equal)),
    ("Erf", |n| n.direct(Unary::Erf)),
    ("Erfc", |n| n.direct(Unary::Erfc)),
    ("Erfinv", |n| n.direct(Unary::Erfinv)),
    ("Exp", |n| n.direct(Unary::Exp)),
    ("Expm1", |n| n.direct(Unary::Expm1)),
    ("Floor", |n| n.direct(Unary::Floor)),
    ("FloorDiv", |n| n.direct(Binary::FloorDiv)),
    ("FloorMod", |n| n.direct(Binary::FloorMod)),
    ("Greater", |n| n.direct(Compare::Greater)),
    ("GreaterEqual", |n| n.direct(Compare::GreaterEqual)),
    ("Igamma", |n| n.direct(Binary::Igamma)),
    ("Igammac", |n| n.direct(Binary::Igammac)),
    ("Imag", |n| complex_part(n, ComplexPart::Imaginary)),
    ("Inv Reciprocal", |n| n.direct(Unary::Reciprocal)),
    ("Invert LogicalNot", |n| n.direct(Unary::Not)),
    ("IsFinite", |n| n.direct(Classify::FINITE)),
    ("IsInf", |n| n.direct(Classify::infinite(true, true))),
    ("IsNan", |n| n.direct(Classify::NAN)),
    ("LeakyRelu", |n| n.direct(Unary::LeakyRelu(n.attr("alpha")?))),
    ("LeftShift", |n| n.direct(Binary::ClampedShiftLeft)),
    ("Less", |n| n.direct(Compare::Less)),
    ("LessEqual", |n| n.direct(Compare::LessEqual)),
    ("Lgamma", |n| n.direct(Unary::Lgamma)),
    ("Log", |n| n.direct(Unary::Log)),
    ("Log1p", |n| n.direct(Unary::Log1p)),
    ("Maximum", |n| n.direct(Binary::Max)),
    ("Minimum", |n| n.direct(Binary::Min)),
    ("Mod TruncateMod", |n| n.direct(Binary::TruncateMod)),
    ("Mul", |n| n.direct(Binary::Mul)),
    ("MulNoNan", |n| n.direct(Binary::MulNoNan)),
    ("Ndtri", |n| n.direct(Unary::Ndtri)),
    ("Neg", |n| n.direct(Unary::Neg)),
    ("NextAfter", |n| n.direct(Binary::NextAfter)),
    ("NotEqual", |n| equality(n, Compare::NotEqual)),
    ("Polygamma", |n| n.direct(Binary::Polygamma)),
    ("PopulationCount", |n| n.direct(CountOnes)),
    ("Pow", |n| n.direct(Binary::Pow)),
    ("Real", |n| complex_part(n, ComplexPart::Real)),
    ("Relu", |n| n.direct(Unary::Relu)),
    ("Relu6", |n| n.direct(Unary::Relu6)),
    ("RightShift", |n| n.direct(Binary::ClampedShiftRight)),
    ("Rint Round", |n| n.direct(Unary::Round)),
    ("Rsqrt", |n| n.direct(Unary::Rsqrt)),
    ("Select", |n| n.direct(SelectRows)),
    ("SelectV2", |n| n.direct(Select)),
    ("Selu", |n| n.direct(Unary::SELU)),
    ("Sigmoid", |n| n.direct(Unary::Sigmoid)),
    ("Sign", |n| n.direct(Unary::Sign)),
    ("Sin", |n| n.direct(Unary::Sin)),
    ("Sinh", |n| n.direct(Unary::Sinh)),
    ("Softplus", |n| n.direct(Unary::Softplus)),
    ("Softsign", |n| n.direct(Unary::Softsign)),
    ("Sqrt", |n| n.direct(Unary::Sqrt)),
    ("Square", |n| n.direct(Unary::Square)),
    ("SquaredDifference", |n| n.direct(Binary::SquaredDifference)),
    ("Sub", |n| n.direct(Binary::Sub)),
    ("Tan", |n| n.direct(Unary::Tan)),
    ("Tanh", |n| n.direct(Unary::Tanh)),
    ("ToBool", |n| n.direct(IsTrue)),
    ("TruncateDiv", |n| n.direct(Binary::TruncateDiv)),
    ("Xdivy", |n| n.direct(Binary::Xdivy)),
    ("Xlog1py", |n| n.direct(Binary::Xlog1py)),
    ("Xlogy", |n| n.direct(Binary::Xlogy)),
    ("Zeta", |n| n.direct(Binary::Zeta)),
];

fn add_n(n: &Node) -> OpResult<Ports> {
    n.ignore(&["shape"]);
    if is_variant(n, "T")? { n.direct(SumOf) } else { n.direct(AddN) }
}

fn bias_add(n: &Node) -> OpResult<Ports> {
    n.direct(BiasAdd { channels_first: is_channels_first(n)? })
}

pub fn is_channels_first(n: &Node) -> OpResult<bool> {
    n.choice("data_format", &[("NHWC", false), ("NCHW", true)])
}

fn cast(n: &Node) -> OpResult<Ports> {
    n.ignore(&["SrcT"]);
    let to = n.attr("DstT")?;
    if n.attr_or("Truncate", false)? { n.direct(TruncatingCast(to)) } else { n.direct(Cast(to)) }
}

/// Where the bounds cross, the lower one wins.
fn clip(n: &Node) -> OpResult<Ports> {
    let [x, low, high] = n.first_inputs()?;
    Ok(vec![n.emit(Binary::Max, [n.emit(Binary::Min, [x, high]), low])])
}

fn equality(n: &Node, test: Compare) -> OpResult<Ports> {
    let must_broadcast = n.attr_or("incompatible_shape_error", true)?;
    if must_broadcast { n.direct(test) } else { n.direct(CompareAnyShapes(test)) }
}

fn approximately_equal(n: &Node) -> OpResult<Ports> {
    let gap = n.emit(Unary::Abs, [n.emit(Binary::Sub, n.first_inputs::<2>()?)]);
    Ok(vec![n.emit(Compare::Less, [gap, n.scalar_like(n.attr::<f32>("tolerance")?, gap)])])
}

/// The operands' dtype decides the result's, here and in [`complex_part`].
fn complex(n: &Node) -> OpResult<Ports> {
    n.ignore(&["Tout"]);
    n.direct(MakeComplex)
}

fn complex_part(n: &Node, part: ComplexPart) -> OpResult<Ports> {
    n.ignore(&["Tout"]);
    n.direct(part)
}
