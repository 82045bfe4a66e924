//! Arithmetic, comparisons, logic, activations and casts.

use graphpass::Port;
use ops::elementwise::{
    Binary, Cast, CastLike, Classify, Clip, Compare, SELU_ALPHA, SELU_SCALE, Select, Unary,
};
use runtime::{OpResult, bail};

use super::{Follow, Keep, Node, Ports, Read, Table, Widen};

pub const RULES: Table = &[
    ("Abs", Follow, |n| n.direct(Unary::Abs)),
    ("Acos", Keep, |n| n.direct(Unary::Acos)),
    ("Acosh", Keep, |n| n.direct(Unary::Acosh)),
    ("Add", Widen, |n| n.direct(Binary::Add)),
    ("And BitwiseAnd", Keep, |n| n.direct(Binary::And)),
    ("Asin", Keep, |n| n.direct(Unary::Asin)),
    ("Asinh", Keep, |n| n.direct(Unary::Asinh)),
    ("Atan", Keep, |n| n.direct(Unary::Atan)),
    ("Atanh", Keep, |n| n.direct(Unary::Atanh)),
    ("BitShift", Keep, shift),
    ("BitwiseNot Not", Keep, |n| n.direct(Unary::Not)),
    ("BitwiseOr Or", Keep, |n| n.direct(Binary::Or)),
    ("BitwiseXor Xor", Keep, |n| n.direct(Binary::Xor)),
    ("Cast", Read, cast),
    ("CastLike", Keep, cast_like),
    ("Ceil", Keep, |n| n.direct(Unary::Ceil)),
    ("Celu", Widen, |n| n.direct(Unary::Celu(n.attr_or("alpha", 1.0)?))),
    ("Clip", Widen, clip),
    ("Cos", Widen, |n| n.direct(Unary::Cos)),
    ("Cosh", Keep, |n| n.direct(Unary::Cosh)),
    ("Div", Widen, |n| n.direct(Binary::Div)),
    ("Elu", Widen, |n| n.direct(Unary::Elu { alpha: n.attr_or("alpha", 1.0)?, scale: 1.0 })),
    ("Equal", Keep, |n| n.direct(Compare::Equal)),
    ("Erf", Widen, |n| n.direct(Unary::Erf)),
    ("Exp", Widen, |n| n.direct(Unary::Exp)),
    ("Expm1", Keep, |n| n.direct(Unary::Expm1)),
    ("Floor", Keep, |n| n.direct(Unary::Floor)),
    ("GeGLU", Keep, |n| gated(n, gelu(n)?)),
    ("Gelu", Widen, gelu),
    ("Greater", Keep, |n| n.direct(Compare::Greater)),
    ("GreaterOrEqual", Keep, |n| n.direct(Compare::GreaterEqual)),
    ("HardSigmoid", Widen, hard_sigmoid),
    ("HardSwish", Widen, |n| n.direct(Unary::HardSwish)),
    ("IsInf", Keep, is_infinite),
    ("IsNaN", Keep, |n| n.direct(Classify::NAN)),
    ("LeakyRelu", Widen, |n| n.direct(Unary::LeakyRelu(n.attr_or("alpha", 0.01)?))),
    ("Less", Keep, |n| n.direct(Compare::Less)),
    ("LessOrEqual", Keep, |n| n.direct(Compare::LessEqual)),
    ("Log", Widen, |n| n.direct(Unary::Log)),
    ("Log1p", Keep, |n| n.direct(Unary::Log1p)),
    ("Max", Follow, |n| Ok(vec![chain(n, Binary::Max)?])),
    ("Mean", Widen, mean),
    ("Min", Follow, |n| Ok(vec![chain(n, Binary::Min)?])),
    ("Mish", Widen, |n| n.direct(Unary::Mish)),
    ("Mod", Keep, remainder),
    ("Mul", Widen, |n| n.direct(Binary::Mul)),
    ("Neg", Follow, |n| n.direct(Unary::Neg)),
    ("PRelu", Widen, |n| n.direct(Binary::PRelu)),
    ("Pow", Widen, |n| n.direct(Binary::Pow)),
    ("Reciprocal", Widen, |n| n.direct(Unary::Reciprocal)),
    ("Relu", Follow, |n| n.direct(Unary::Relu)),
    ("Round", Keep, |n| n.direct(Unary::Round)),
    ("Selu", Widen, selu),
    ("Shrink", Keep, shrink),
    ("Sigmoid", Widen, |n| n.direct(Unary::Sigmoid)),
    ("Sign", Keep, |n| n.direct(Unary::Sign)),
    ("Sin", Widen, |n| n.direct(Unary::Sin)),
    ("Sinh", Keep, |n| n.direct(Unary::Sinh)),
    ("Softplus", Widen, |n| n.direct(Unary::Softplus)),
    ("Softsign", Widen, |n| n.direct(Unary::Softsign)),
    ("Sqrt", Widen, |n| n.direct(Unary::Sqrt)),
    ("Sub", Widen, |n| n.direct(Binary::Sub)),
    ("Sum", Widen, |n| Ok(vec![chain(n, Binary::Add)?])),
    ("SwiGLU", Keep, |n| gated(n, swish(n)?)),
    ("Swish", Keep, swish),
    ("Tan", Keep, |n| n.direct(Unary::Tan)),
    ("Tanh", Widen, |n| n.direct(Unary::Tanh)),
    ("ThresholdedRelu", Keep, |n| n.direct(Unary::ThresholdedRelu(n.attr_or("alpha", 1.0)?))),
    ("Where", Follow, |n| n.direct(Select)),
];

/// These only bear on the 8-bit floats, which no tensor can hold.
const FLOAT8_SETTINGS: &[&str] = &["saturate", "round_mode"];

fn cast(n: &Node) -> OpResult<Ports> {
    n.ignore(FLOAT8_SETTINGS);
    let Some(dtype) = n.element_type("to")? else { bail!("the attribute 'to' is missing") };
    n.direct(Cast(dtype))
}

fn cast_like(n: &Node) -> OpResult<Ports> {
    n.ignore(FLOAT8_SETTINGS);
    n.direct(CastLike)
}

fn chain(n: &Node, op: Binary) -> OpResult<Port> {
    (1..n.input_count()).try_fold(n.input(0)?, |all, slot| Ok(n.emit(op, [all, n.input(slot)?])))
}

fn mean(n: &Node) -> OpResult<Ports> {
    let sum = chain(n, Binary::Add)?;
    Ok(vec![n.emit(Binary::Div, [sum, n.scalar_like(n.input_count() as f64, sum)])])
}

fn remainder(n: &Node) -> OpResult<Ports> {
    n.direct(if n.attr_or("fmod", false)? { Binary::TruncateMod } else { Binary::FloorMod })
}

fn shift(n: &Node) -> OpResult<Ports> {
    n.attr::<&str>("direction")?;
    n.direct(n.choice("direction", &[("LEFT", Binary::ShiftLeft), ("RIGHT", Binary::ShiftRight)])?)
}

fn clip(n: &Node) -> OpResult<Ports> {
    if n.version() >= 11 {
        return n.direct(Clip);
    }
    let x = n.input(0)?;
    let (min, max) = (n.attr_or("min", f32::MIN)?, n.attr_or("max", f32::MAX)?);
    if (min, max) == (0.0, 6.0) {
        return n.direct(Unary::Relu6);
    }
    Ok(vec![n.emit(Clip, [x, n.scalar_like(min, x), n.scalar_like(max, x)])])
}

fn selu(n: &Node) -> OpResult<Ports> {
    let (alpha, scale) = (n.attr_or("alpha", SELU_ALPHA)?, n.attr_or("gamma", SELU_SCALE)?);
    n.direct(Unary::Elu { alpha, scale })
}

fn hard_sigmoid(n: &Node) -> OpResult<Ports> {
    n.direct(Unary::HardSigmoid { alpha: n.attr_or("alpha", 0.2)?, beta: n.attr_or("beta", 0.5)? })
}

fn shrink(n: &Node) -> OpResult<Ports> {
    n.direct(Unary::Shrink { limit: n.attr_or("lambd", 0.5)?, bias: n.attr_or("bias", 0.0)? })
}

fn swish(n: &Node) -> OpResult<Ports> {
    let (x, alpha) = (n.input(0)?, n.attr_or("alpha", 1.0f32)?);
    if alpha == 1.0 {
        return Ok(vec![n.emit(Unary::Silu, [x])]);
    }
    let scaled = n.emit(Binary::Mul, [x, n.scalar_like(alpha, x)]);
    Ok(vec![n.emit(Binary::Mul, [x, n.emit(Unary::Sigmoid, [scaled])])])
}

fn gelu(n: &Node) -> OpResult<Ports> {
    let form = n.choice("approximate", &[("none", Unary::Gelu), ("tanh", Unary::GeluTanh)])?;
    Ok(vec![n.emit(form, [n.input(0)?])])
}

fn gated(n: &Node, gate: Ports) -> OpResult<Ports> {
    Ok(vec![n.emit(Binary::Mul, [gate[0], n.input(1)?])])
}

fn is_infinite(n: &Node) -> OpResult<Ports> {
    let [positive, negative] = ["detect_positive", "detect_negative"].map(|x| n.attr_or(x, true));
    n.direct(Classify::infinite(positive?, negative?))
}
