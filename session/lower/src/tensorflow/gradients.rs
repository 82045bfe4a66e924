//! The gradients of element-wise ops, which models that explain or differentiate themselves hold.

use graphpass::Port;
use ops::elementwise::Binary::{Add, Div, Mul, Sub};
use ops::elementwise::{Compare, SELU_ALPHA, SELU_SCALE, Select, Unary, WherePositive};
use runtime::OpResult;

use super::{Node, Ports, Table};

pub const RULES: Table = &[
    ("EluGrad", |n| exponential_linear(n, 1.0, 1.0)),
    ("InvGrad ReciprocalGrad", reciprocal),
    ("LeakyReluGrad", leaky_relu),
    ("Relu6Grad", relu6),
    ("ReluGrad", |n| n.direct(WherePositive)),
    ("RsqrtGrad", |n| {
        from_power(n, |y| times(n, n.emit(Mul, [y, n.emit(Unary::Square, [y])]), -0.5))
    }),
    ("SeluGrad", |n| exponential_linear(n, SELU_ALPHA, SELU_SCALE)),
    ("SigmoidGrad", |n| from_result(n, |y| n.emit(Mul, [y, one_minus(n, y)]))),
    ("SoftplusGrad", |n| {
        Ok(vec![n.emit(Mul, [n.input(0)?, n.emit(Unary::Sigmoid, [n.input(1)?])])])
    }),
    ("SoftsignGrad", softsign),
    ("SqrtGrad", |n| from_power(n, |y| n.emit(Div, [n.scalar_like(0.5, y), y]))),
    ("TanhGrad", |n| from_result(n, |y| one_minus(n, n.emit(Unary::Square, [y])))),
];

fn times(n: &Node, x: Port, factor: f32) -> Port {
    n.emit(Mul, [x, n.scalar_like(factor, x)])
}

fn one_minus(n: &Node, x: Port) -> Port {
    n.emit(Sub, [n.scalar_like(1, x), x])
}

fn test(n: &Node, x: Port, relation: Compare, bound: i32) -> Port {
    n.emit(relation, [x, n.scalar_like(bound, x)])
}

/// For the ops whose inputs are the function's result, and then the gradient of that.
fn from_result(n: &Node, slope: impl Fn(Port) -> Port) -> OpResult<Ports> {
    let [y, gradient] = n.first_inputs()?;
    Ok(vec![n.emit(Mul, [gradient, slope(y)])])
}

/// TensorFlow conjugates a complex result for powers, but not for other functions.
fn from_power(n: &Node, slope: impl Fn(Port) -> Port) -> OpResult<Ports> {
    from_result(n, |y| slope(n.emit(Unary::Conj, [y])))
}

fn reciprocal(n: &Node) -> OpResult<Ports> {
    from_power(n, |y| n.emit(Unary::Neg, [n.emit(Unary::Square, [y])]))
}

fn leaky_relu(n: &Node) -> OpResult<Ports> {
    let [gradient, x] = n.first_inputs()?;
    let below = times(n, gradient, n.attr("alpha")?);
    Ok(vec![n.emit(Select, [test(n, x, Compare::Greater, 0), gradient, below])])
}

fn relu6(n: &Node) -> OpResult<Ports> {
    let x = n.input(1)?;
    let branches = [
        test(n, x, Compare::Less, 6),
        n.emit(WherePositive, [n.input(0)?, x]),
        n.scalar_like(0, x),
    ];
    Ok(vec![n.emit(Select, branches)])
}

fn exponential_linear(n: &Node, alpha: f32, scale: f32) -> OpResult<Ports> {
    let [gradient, y] = n.first_inputs()?;
    let below = n.emit(Add, [y, n.scalar_like(alpha * scale, y)]);
    let slope = n.emit(Select, [test(n, y, Compare::Less, 0), below, n.scalar_like(scale, y)]);
    Ok(vec![n.emit(Mul, [gradient, slope])])
}

fn softsign(n: &Node) -> OpResult<Ports> {
    let [gradient, x] = n.first_inputs()?;
    let divisor = n.emit(Add, [n.emit(Unary::Abs, [x]), n.scalar_like(1, x)]);
    Ok(vec![n.emit(Div, [gradient, n.emit(Unary::Square, [divisor])])])
}
