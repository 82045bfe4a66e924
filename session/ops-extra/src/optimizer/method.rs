//! The optimisers, and the operands that each takes.

#[derive(Clone, Copy, Debug)]
pub enum Method {
    GradientDescent,
    ProximalGradientDescent,
    /// Accumulates gradients.
    Momentum {
        nesterov: bool,
    },
    /// Accumulates steps, so a new rate applies only to new gradients.
    Velocity {
        nesterov: bool,
    },
    Adam {
        nesterov: bool,
    },
    AmsGrad,
    AdaMax,
    Adagrad {
        has_epsilon: bool,
        accumulates: bool,
    },
    ProximalAdagrad,
    AdagradDualAveraging,
    Adadelta,
    RmsProp,
    CenteredRmsProp,
    /// With `scales_linear`, the linear accumulator is kept multiplied by the rate.
    Ftrl {
        shrinks: bool,
        scales_linear: bool,
    },
    AddSign,
    PowerSign,
}

impl Method {
    /// How many there are: the one that is trained, then its accumulators.
    pub fn variables(self) -> usize {
        use Method::*;
        match self {
            GradientDescent | ProximalGradientDescent => 1,
            Momentum { .. } | Velocity { .. } | Adagrad { .. } | ProximalAdagrad => 2,
            AddSign | PowerSign => 2,
            Adam { .. } | AdaMax | AdagradDualAveraging | Adadelta | RmsProp | Ftrl { .. } => 3,
            AmsGrad | CenteredRmsProp => 4,
        }
    }

    /// Their names, in order.
    pub fn scalars(self) -> &'static [&'static str] {
        use Method::*;
        match self {
            GradientDescent | Adagrad { has_epsilon: false, .. } => &["lr"],
            Adagrad { has_epsilon: true, .. } => &["lr", "epsilon"],
            ProximalGradientDescent | ProximalAdagrad => &["lr", "l1", "l2"],
            Momentum { .. } | Velocity { .. } => &["lr", "momentum"],
            Adam { .. } | AmsGrad => {
                &["beta1_power", "beta2_power", "lr", "beta1", "beta2", "epsilon"]
            }
            AdaMax => &["beta1_power", "lr", "beta1", "beta2", "epsilon"],
            AdagradDualAveraging => &["lr", "l1", "l2", "global_step"],
            Adadelta => &["lr", "rho", "epsilon"],
            RmsProp | CenteredRmsProp => &["lr", "rho", "momentum", "epsilon"],
            Ftrl { shrinks: false, .. } => &["lr", "l1", "l2", "lr_power"],
            Ftrl { shrinks: true, .. } => &["lr", "l1", "l2", "l2_shrinkage", "lr_power"],
            AddSign => &["lr", "alpha", "sign_decay", "beta"],
            PowerSign => &["lr", "logbase", "sign_decay", "beta"],
        }
    }
}
