//! How a gradient changes a variable: each optimiser as one of TensorFlow's ops, and its state.

use super::{OpBuilder, Output, Variable};

/// An optimiser's formula, which is that of Keras's class of the same name.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum UpdateRule {
    /// Gradient descent.
    Sgd {
        /// How much of the last step is taken again, from 0 to 1.
        momentum: f64,
        /// Whether the step looks ahead along the momentum.
        nesterov: bool,
    },
    /// Steps along a running mean of the gradient, over the root of one of its square.
    Adam {
        /// The decay of the gradient's mean, from 0 up to 1.
        beta_1: f64,
        /// The decay of its square's mean, from 0 up to 1.
        beta_2: f64,
        /// What is added to the root.
        epsilon: f64,
    },
    /// Divides the gradient by the root of a running mean of its square.
    RmsProp {
        /// The decay of that mean, from 0 to 1.
        rho: f64,
        /// How much of the last step is taken again, from 0 to 1.
        momentum: f64,
        /// What is added under the root.
        epsilon: f64,
        /// Whether the gradient's variance is used in place of its square.
        centered: bool,
    },
    /// Divides the gradient by the root of the sum of all its squares so far.
    Adagrad {
        /// What that sum starts from.
        initial_accumulator: f64,
        /// What is added under the root.
        epsilon: f64,
    },
}

/// What an update of one variable is computed from. All have the variable's dtype.
#[derive(Clone, Copy)]
pub(super) struct Step<'g> {
    pub(super) variable: Variable<'g>,
    pub(super) gradient: Output<'g>,
    pub(super) rate: Output<'g>,
}

impl UpdateRule {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Sgd { .. } => "sgd",
            Self::Adam { .. } => "adam",
            Self::RmsProp { .. } => "rmsprop",
            Self::Adagrad { .. } => "adagrad",
        }
    }

    pub(super) fn is_valid(self) -> bool {
        let is_share = |number| (0.0..=1.0).contains(&number);
        let is_decay = |number| (0.0..1.0).contains(&number);
        match self {
            Self::Sgd { momentum, .. } => is_share(momentum),
            Self::Adam { beta_1, beta_2, epsilon } => {
                is_decay(beta_1) && is_decay(beta_2) && epsilon >= 0.0
            }
            Self::RmsProp { rho, momentum, epsilon, .. } => {
                is_share(rho) && is_share(momentum) && epsilon >= 0.0
            }
            Self::Adagrad { initial_accumulator, epsilon } => {
                initial_accumulator >= 0.0 && epsilon >= 0.0
            }
        }
    }

    /// `count` is the number of this update, from 1.
    pub(super) fn op<'g>(self, step: Step<'g>, count: Output<'g>) -> OpBuilder<'g> {
        let Step { variable, gradient, rate } = step;
        let start = |op: &str, slots: &[&str]| {
            variable.handle().apply(op).inputs(slots.iter().map(|name| slot(variable, name, 0.0)))
        };
        match self {
            Self::Sgd { momentum: 0.0, .. } => {
                start("ResourceApplyGradientDescent", &[]).inputs([rate, gradient])
            }
            Self::Sgd { momentum, nesterov } => {
                let op =
                    start("ResourceApplyKerasMomentum", &["momentum"]).inputs([rate, gradient]);
                op.alike(momentum).attr("use_nesterov", nesterov)
            }
            Self::Adam { beta_1, beta_2, epsilon } => {
                let betas = [beta_1, beta_2].map(|beta| rate.beside(beta));
                let powers = betas.map(|beta| beta.pow(count.cast_like(rate)));
                let op = start("ResourceApplyAdam", &["m", "v"]).inputs(powers).input(rate);
                op.inputs(betas).alike(epsilon).input(gradient)
            }
            Self::RmsProp { rho, momentum, epsilon, centered } => {
                let op = match centered {
                    true => start("ResourceApplyCenteredRMSProp", &["mean", "square", "momentum"]),
                    false => start("ResourceApplyRMSProp", &["square", "momentum"]),
                };
                op.input(rate).alike(rho).alike(momentum).alike(epsilon).input(gradient)
            }
            Self::Adagrad { initial_accumulator, epsilon } => {
                // No op adds epsilon under the root, as Keras does, but the sum can start with it.
                let sum = slot(variable, "accumulator", initial_accumulator + epsilon);
                start("ResourceApplyAdagrad", &[]).inputs([sum, rate, gradient])
            }
        }
    }
}

/// The handle of a new variable that keeps a number for each element of `variable`.
fn slot<'g>(variable: Variable<'g>, name: &str, first: f64) -> Output<'g> {
    let (g, initial) = (variable.handle().builder, variable.initial());
    let shape = match variable.static_shape() {
        Some(shape) if !shape.contains(&-1) => g.constant(shape),
        _ => initial.shape(),
    };
    let name = format!("{}/{name}", variable.name().unwrap_or_default());
    g.variable(&name, g.fill(shape, initial.beside(first))).untrained().handle()
}
