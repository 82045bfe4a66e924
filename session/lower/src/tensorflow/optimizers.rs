//! The optimisers' steps, on reference and resource variables, for dense and sparse gradients.

use ops_extra::optimizer::{Method, Optimize};
use runtime::OpResult;

use super::{Node, Ports, Table};

/// Each number is the gradient's place among the inputs.
pub const RULES: Table = &[
    ("ApplyAdaMax ResourceApplyAdaMax", |n| apply(n, Method::AdaMax, 8)),
    ("ApplyAdadelta ResourceApplyAdadelta SparseApplyAdadelta ResourceSparseApplyAdadelta", |n| {
        apply(n, Method::Adadelta, 6)
    }),
    ("ApplyAdagrad ResourceApplyAdagrad SparseApplyAdagrad ResourceSparseApplyAdagrad", |n| {
        adagrad(n, false, 3)
    }),
    (
        "ApplyAdagradDA ResourceApplyAdagradDA SparseApplyAdagradDA ResourceSparseApplyAdagradDA",
        |n| apply(n, Method::AdagradDualAveraging, 3),
    ),
    (
        "ApplyAdagradV2 ResourceApplyAdagradV2 SparseApplyAdagradV2 ResourceSparseApplyAdagradV2",
        |n| adagrad(n, true, 4),
    ),
    ("ApplyAdam ResourceApplyAdam", |n| apply(n, Method::Adam { nesterov: nesterov(n)? }, 9)),
    ("ResourceApplyAdamWithAmsgrad", |n| apply(n, Method::AmsGrad, 10)),
    ("ApplyAddSign ResourceApplyAddSign", |n| apply(n, Method::AddSign, 6)),
    (
        "ApplyCenteredRMSProp ResourceApplyCenteredRMSProp \
         SparseApplyCenteredRMSProp ResourceSparseApplyCenteredRMSProp",
        |n| apply(n, Method::CenteredRmsProp, 8),
    ),
    ("ApplyFtrl ResourceApplyFtrl SparseApplyFtrl ResourceSparseApplyFtrl", |n| ftrl(n, false, 3)),
    ("ApplyFtrlV2 ResourceApplyFtrlV2 SparseApplyFtrlV2 ResourceSparseApplyFtrlV2", |n| {
        ftrl(n, true, 3)
    }),
    ("ApplyGradientDescent ResourceApplyGradientDescent", |n| apply(n, Method::GradientDescent, 2)),
    ("ResourceApplyKerasMomentum ResourceSparseApplyKerasMomentum", |n| {
        apply(n, Method::Velocity { nesterov: nesterov(n)? }, 3)
    }),
    ("ApplyMomentum ResourceApplyMomentum SparseApplyMomentum ResourceSparseApplyMomentum", |n| {
        apply(n, Method::Momentum { nesterov: nesterov(n)? }, 3)
    }),
    ("ApplyPowerSign ResourceApplyPowerSign", |n| apply(n, Method::PowerSign, 6)),
    (
        "ApplyProximalAdagrad ResourceApplyProximalAdagrad \
         SparseApplyProximalAdagrad ResourceSparseApplyProximalAdagrad",
        |n| apply(n, Method::ProximalAdagrad, 5),
    ),
    (
        "ApplyProximalGradientDescent ResourceApplyProximalGradientDescent \
         SparseApplyProximalGradientDescent ResourceSparseApplyProximalGradientDescent",
        |n| apply(n, Method::ProximalGradientDescent, 4),
    ),
    ("ApplyRMSProp ResourceApplyRMSProp SparseApplyRMSProp ResourceSparseApplyRMSProp", |n| {
        apply(n, Method::RmsProp, 7)
    }),
];

/// The variables come first, and any indices just after the gradient. The rest are scalars.
fn apply(n: &Node, method: Method, gradient: usize) -> OpResult<Ports> {
    // Every change is made under the variables' locks.
    n.ignore(&["use_locking"]);
    let indices = n.op().name().contains("Sparse").then_some(gradient + 1);
    let scalars = (method.variables()..n.input_count())
        .filter(|&slot| slot != gradient && Some(slot) != indices);
    let variables = (0..method.variables()).map(|slot| n.reference(slot).map(Some));
    let others = [Some(gradient), indices].into_iter().chain(scalars.map(Some));
    let others = others.map(|slot| slot.map(|slot| n.input(slot)).transpose());
    let inputs = variables.chain(others).collect::<OpResult<Vec<_>>>()?;
    Ok(n.emit_many(Optimize(method), inputs, n.output_count()))
}

fn nesterov(n: &Node) -> OpResult<bool> {
    n.attr("use_nesterov")
}

fn adagrad(n: &Node, has_epsilon: bool, gradient: usize) -> OpResult<Ports> {
    apply(n, Method::Adagrad { has_epsilon, accumulates: n.attr("update_slots")? }, gradient)
}

fn ftrl(n: &Node, shrinks: bool, gradient: usize) -> OpResult<Ports> {
    apply(n, Method::Ftrl { shrinks, scales_linear: n.attr("multiply_linear_by_lr")? }, gradient)
}
