//! Gradient descent, as PyTorch does it.

use std::collections::HashMap;

use ndtensor::Tensor;

use super::Gradients;
use super::data::{Float, lock};
use crate::passing::with_float;
use crate::{Error, Result};

const BETAS: [f64; 2] = [0.9, 0.999];
const EPSILON: f64 = 1e-8;

/// PyTorch's `SGD` or `Adam`, with what it remembers of each parameter. The [module](super) has an
/// example.
#[derive(Clone, Debug)]
#[must_use]
pub struct Optimizer {
    method: Method,
    rate: f64,
    decay: f64,
    memories: HashMap<String, Memory>,
}

#[derive(Clone, Copy, Debug)]
enum Method {
    Sgd { momentum: f64 },
    Adam,
}

#[derive(Clone, Debug)]
struct Memory {
    steps: i32,
    /// The running means of the gradient and of its square.
    moments: [Tensor; 2],
}

impl Optimizer {
    /// Stochastic gradient descent, with this learning rate and a momentum that may be 0.
    pub fn sgd(rate: f64, momentum: f64) -> Self {
        Self { method: Method::Sgd { momentum }, ..Self::adam(rate) }
    }

    /// Adam with this learning rate, betas of 0.9 and 0.999, and an epsilon of 1e-8.
    pub fn adam(rate: f64) -> Self {
        Self { method: Method::Adam, rate, decay: 0.0, memories: HashMap::new() }
    }

    /// Adds this multiple of each parameter to its gradient: an L2 penalty.
    pub fn weight_decay(self, decay: f64) -> Self {
        Self { decay, ..self }
    }

    /// Changes the learning rate, as a schedule would.
    pub fn set_rate(&mut self, rate: f64) {
        self.rate = rate;
    }

    /// Moves each parameter that has a gradient, on the tape that the gradients came from.
    ///
    /// # Errors
    /// If a parameter has since been given another shape or dtype.
    pub fn step(&mut self, gradients: &Gradients) -> Result<()> {
        let weights = &mut lock(&gradients.tape.shared.store).weights;
        for (name, gradient) in gradients.iter() {
            let zeros = || Tensor::zeros(gradient.dtype(), gradient.shape());
            if !self.memories.contains_key(name) {
                self.memories
                    .insert(name.into(), Memory { steps: 0, moments: [zeros()?, zeros()?] });
            }
            let (Some(memory), Some(weight)) = (self.memories.get_mut(name), weights.get_mut(name))
            else {
                continue;
            };
            if [weight.tensor.shape(), memory.moments[0].shape()] != [gradient.shape(); 2] {
                return Err(Error::argument(format!("{name:?}"), "has changed its shape"));
            }
            memory.steps = memory.steps.saturating_add(1);
            with_float!(gradient.dtype(), T => {
                let (values, gradient) = (weight.tensor.as_mut_slice::<T>()?, gradient.as_slice()?);
                descend(self.method, [self.rate, self.decay], memory, values, gradient)?;
            });
        }
        Ok(())
    }
}

fn descend<T: Float>(
    method: Method,
    [rate, decay]: [f64; 2],
    memory: &mut Memory,
    values: &mut [T],
    gradient: &[T],
) -> Result<()> {
    let [means, squares] = memory.moments.each_mut().map(Tensor::as_mut_slice::<T>);
    let each = values.iter_mut().zip(gradient).zip(means?.iter_mut().zip(squares?));
    let each = each
        .map(|((value, &gradient), moments)| (gradient + T::of(decay) * *value, value, moments));
    match method {
        Method::Sgd { momentum } => each.for_each(|(gradient, value, (velocity, _))| {
            *velocity = T::of(momentum) * *velocity + gradient;
            *value += T::of(-rate) * *velocity;
        }),
        Method::Adam => {
            let [first, second] = BETAS.map(|beta| 1.0 - beta.powi(memory.steps));
            let (step, root) = (T::of(-rate / first), T::of(second.sqrt()));
            each.for_each(|(gradient, value, (mean, square))| {
                *mean += T::of(1.0 - BETAS[0]) * (gradient - *mean);
                *square = T::of(BETAS[1]) * *square + T::of(1.0 - BETAS[1]) * gradient * gradient;
                *value += step * *mean / (square.sqrt() / root + T::of(EPSILON));
            });
        }
    }
    Ok(())
}
