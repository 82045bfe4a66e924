//! One step of training: from a loss, or from gradients, to an operation that changes variables.

use std::collections::HashSet;

use super::draft::Mistake;
use super::update::Step;
use super::{Clip, GraphBuilder, Operand, Operation, Output, UpdateRule, Variable};

/// Keras's default for all rules.
const EPSILON: f64 = 1e-7;

/// An optimiser: an [`UpdateRule`] and a learning rate, which is a number, a variable or any scalar
/// output, such as a [`Schedule`](super::Schedule)'s. The defaults are Keras's.
///
/// ```
/// use session::build::{GraphBuilder, Trainer};
///
/// let g = GraphBuilder::new();
/// let w = g.variable("w", 0f32);
/// let train = Trainer::sgd(0.25).minimize((w - 8.0).square());
/// // After `minimize`, which adds variables of its own.
/// let init = g.initializer();
///
/// let session = g.session()?;
/// init.run(&session)?;
/// train.run(&session)?;
/// assert_eq!(w.eval(&session)?, 4f32.into());
/// # Ok::<(), session::Error>(())
/// ```
///
/// Each call of `minimize` or `apply_gradients` has state of its own, in variables under a name
/// scope such as `adam/`.
#[derive(Clone, Debug)]
#[doc(alias = "Optimizer")]
#[must_use]
pub struct Trainer<'g> {
    rule: UpdateRule,
    rate: Operand<'g>,
    clip: Option<Clip>,
    weight_decay: f64,
}

impl<'g> Trainer<'g> {
    /// A trainer with any rule and settings.
    pub fn new(rule: UpdateRule, rate: impl Into<Operand<'g>>) -> Self {
        Self { rule, rate: rate.into(), clip: None, weight_decay: 0.0 }
    }

    /// Plain gradient descent.
    pub fn sgd(rate: impl Into<Operand<'g>>) -> Self {
        Self::momentum(rate, 0.0)
    }

    /// Gradient descent with momentum, which is often 0.9.
    pub fn momentum(rate: impl Into<Operand<'g>>, momentum: f64) -> Self {
        Self::new(UpdateRule::Sgd { momentum, nesterov: false }, rate)
    }

    /// Adam, with betas of 0.9 and 0.999 and an epsilon of 1e-7.
    pub fn adam(rate: impl Into<Operand<'g>>) -> Self {
        Self::new(UpdateRule::Adam { beta_1: 0.9, beta_2: 0.999, epsilon: EPSILON }, rate)
    }

    /// Adam with a [`weight_decay`](Self::weight_decay).
    pub fn adamw(rate: impl Into<Operand<'g>>, weight_decay: f64) -> Self {
        Self::adam(rate).weight_decay(weight_decay)
    }

    /// RMSProp, with a rho of 0.9, no momentum and an epsilon of 1e-7.
    pub fn rmsprop(rate: impl Into<Operand<'g>>) -> Self {
        let rule =
            UpdateRule::RmsProp { rho: 0.9, momentum: 0.0, epsilon: EPSILON, centered: false };
        Self::new(rule, rate)
    }

    /// Adagrad, with a sum that starts from 0.1 and an epsilon of 1e-7.
    pub fn adagrad(rate: impl Into<Operand<'g>>) -> Self {
        Self::new(UpdateRule::Adagrad { initial_accumulator: 0.1, epsilon: EPSILON }, rate)
    }

    /// Limits the gradients before they are used.
    pub fn clip(self, clip: Clip) -> Self {
        Self { clip: Some(clip), ..self }
    }

    /// Before each update, shrinks each variable by the share `weight_decay` times the rate.
    pub fn weight_decay(self, weight_decay: f64) -> Self {
        Self { weight_decay, ..self }
    }

    /// One step that lowers the sum of `loss`, by way of all the
    /// [trainable variables](GraphBuilder::trainable_variables) that it depends on.
    /// `loss.after(step)` takes the step too, and gives the loss from before it.
    #[track_caller]
    pub fn minimize(&self, loss: Output<'g>) -> Operation<'g> {
        self.minimize_over(loss, &loss.trainable_sources())
    }

    /// As [`minimize`](Self::minimize), by way of these variables only.
    #[track_caller]
    pub fn minimize_over(&self, loss: Output<'g>, variables: &[Variable<'g>]) -> Operation<'g> {
        let gradients = loss.builder.gradients([loss], variables.iter().copied());
        self.update(loss.builder, gradients, variables, Some(loss))
    }

    /// One step for each pair of a gradient and its variable. No variable changes until all the
    /// gradients are computed.
    ///
    /// ```
    /// # use session::build::{GraphBuilder, Trainer};
    /// # let g = GraphBuilder::new();
    /// let w = g.variable("w", [1f32, 1.0]);
    /// let train = Trainer::sgd(0.5).apply_gradients(&g, [(g.constant([2f32, -2.0]), w)]);
    /// # let (init, session) = (g.initializer(), g.session()?);
    /// # init.run(&session)?;
    /// train.run(&session)?;
    /// assert_eq!(w.eval(&session)?, [0f32, 2.0].into());
    /// # Ok::<(), session::Error>(())
    /// ```
    #[track_caller]
    pub fn apply_gradients(
        &self,
        g: &'g GraphBuilder,
        pairs: impl IntoIterator<Item = (Output<'g>, Variable<'g>)>,
    ) -> Operation<'g> {
        let (gradients, variables): (_, Vec<_>) = pairs.into_iter().unzip();
        self.update(g, gradients, &variables, None)
    }

    #[track_caller]
    fn update(
        &self,
        g: &'g GraphBuilder,
        gradients: Vec<Output<'g>>,
        variables: &[Variable<'g>],
        loss: Option<Output<'g>>,
    ) -> Operation<'g> {
        let rate = g.constant(self.rate.clone());
        if let Err(mistake) = self.check(g, rate, &gradients, variables) {
            return g.fail(format!("{}: {mistake}", self.rule.name())).operation();
        }
        let global_step = g.global_step();
        g.scope(self.rule.name(), || {
            let gradients =
                self.clip.map_or_else(|| gradients.clone(), |clip| clip.apply(&gradients));
            // Whatever reads a variable must have done so before the first one changes.
            let inputs = gradients.iter().copied().chain(loss).chain([rate]);
            let ready = g.group(inputs.map(|input| input.identity().operation()));
            let steps = g.variable("step", 0i64);
            let count = steps.read() + 1;
            let change = |(gradient, &variable): (Output<'g>, &Variable<'g>)| {
                let step = Step { variable, gradient, rate: rate.cast_like(gradient) };
                self.rule.op(step, count).after(self.decay(step, ready)).operation()
            };
            let changed = g.group(gradients.into_iter().zip(variables).map(change));
            let counted = [
                steps.write("AssignVariableOp", count.after(changed)),
                global_step.write("AssignAddVariableOp", g.constant(1i64).after(changed)),
            ];
            g.group(counted)
        })
    }

    fn decay(&self, step: Step<'g>, ready: Operation<'g>) -> Operation<'g> {
        if self.weight_decay == 0.0 {
            return ready;
        }
        let loss = step.variable.read_after(ready) * (step.rate * self.weight_decay);
        step.variable.write("AssignSubVariableOp", loss)
    }

    fn check(
        &self,
        g: &GraphBuilder,
        rate: Output<'g>,
        gradients: &[Output<'g>],
        variables: &[Variable<'g>],
    ) -> Result<(), Mistake> {
        if g.draft.borrow().is_in_body() {
            return Err("an update must be made outside branches and loops".into());
        } else if !self.rule.is_valid() || !(0.0..).contains(&self.weight_decay) {
            let (rule, decay) = (self.rule, self.weight_decay);
            return Err(format!(
                "a setting is out of range in {rule:?} with a weight decay of {decay}"
            ));
        } else if rate.static_shape().is_some_and(|shape| !shape.is_empty()) {
            return Err(format!("the learning rate is {}, and no scalar", rate.known().fact));
        } else if variables.is_empty() {
            return Err("there is no variable to train".into());
        }
        let mut seen = HashSet::new();
        for (gradient, variable) in gradients.iter().zip(variables) {
            let name = variable.name().unwrap_or_default();
            let [found, wanted] = [*gradient, variable.handle()].map(|output| output.known().fact);
            let differ = |(a, b): (Vec<i64>, Vec<i64>)| {
                a.len() != b.len() || a.iter().zip(&b).any(|(a, b)| a != b && *a.min(b) >= 0)
            };
            if !variable.dtype().is_float() {
                return Err(format!("the variable '{name}' holds no floats"));
            } else if found.dtype() != wanted.dtype()
                || gradient.static_shape().zip(variable.static_shape()).is_some_and(differ)
            {
                return Err(format!("the gradient of '{name}' is {found}, and not {wanted}"));
            } else if !seen.insert(name.clone()) {
                return Err(format!("the variable '{name}' is listed twice"));
            }
        }
        Ok(())
    }
}
