//! A state dict that notices what was never asked for: a weight left over is a part of the network
//! that would silently be missing.

use std::collections::BTreeMap;

use ndtensor::Tensor;

use super::to_f32;
use crate::{Error, Result};

pub(super) struct Weights {
    tensors: BTreeMap<String, Tensor>,
    /// The name of the module being read, with its dot.
    prefix: String,
}

impl Weights {
    pub fn new(tensors: impl IntoIterator<Item = (String, Tensor)>) -> Self {
        Self { tensors: tensors.into_iter().collect(), prefix: String::new() }
    }

    /// Reads names within `module` from now on.
    pub fn enter(&mut self, module: &str) {
        self.prefix = if module.is_empty() { String::new() } else { format!("{module}.") };
    }

    /// Whether any name that is left begins with `start`.
    pub fn has(&self, start: &str) -> bool {
        let start = self.full_name(start);
        self.tensors.range(start.clone()..).next().is_some_and(|(name, _)| name.starts_with(&start))
    }

    /// Takes a tensor as `f32`. Where `shape` has `None`, any size but 0 will do.
    pub fn take(&mut self, name: &str, shape: &[Option<usize>]) -> Result<Tensor> {
        let name = self.full_name(name);
        let Some(tensor) = self.tensors.remove(&name) else {
            return Err(Error::Weights(format!(
                "the weights have no {name:?}; they have {}",
                list(self.tensors.keys())
            )));
        };
        let fits =
            |(&size, wanted): (&usize, &Option<usize>)| wanted.map_or(size > 0, |w| w == size);
        if tensor.rank() != shape.len() || !tensor.shape().iter().zip(shape).all(fits) {
            let sizes = shape.iter().map(|size| size.map_or("_".into(), |size| size.to_string()));
            let (wanted, found) = (sizes.collect::<Vec<_>>().join(", "), tensor.shape());
            return Err(Error::Weights(format!(
                "{name:?} has shape {found:?}, but [{wanted}] is needed"
            )));
        }
        to_f32(&name, &tensor)
    }

    /// Takes a bias, which is zeros for a layer that was built without.
    pub fn take_bias(&mut self, name: &str, width: usize) -> Result<Vec<f32>> {
        if self.has(name) {
            Ok(self.take(name, &[Some(width)])?.to_vec()?)
        } else {
            Ok(vec![0.0; width])
        }
    }

    pub fn full_name(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    /// Makes sure that nothing within the current module is left.
    pub fn finish(&self, network: &str) -> Result<()> {
        if !self.has("") {
            return Ok(());
        }
        let unused = list(self.tensors.keys().filter(|name| name.starts_with(&self.prefix)));
        Err(Error::Weights(format!(
            "the weights {unused} would go unused, as they are no part of this {network}'s layers; \
             normalisation, residual, jumping-knowledge and output layers are not supported"
        )))
    }
}

fn list<'a>(mut names: impl Iterator<Item = &'a String>) -> String {
    const SHOWN: usize = 12;
    let shown: Vec<&String> = names.by_ref().take(SHOWN).collect();
    match names.count() {
        0 => format!("{shown:?}"),
        more => format!("{shown:?} and {more} more"),
    }
}
