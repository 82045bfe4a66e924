//! Takes the variables that a graph only reads for constants, so that a SavedModel folds and packs
//! as a frozen graph does. The constants share the variables' memory.

#[cfg(feature = "tensorflow")]
mod rewrite;
#[cfg(feature = "tensorflow")]
mod survey;

use std::sync::Arc;

use graphpass::{Graph, NamedOp};

use crate::Result;
use crate::environment::Environment;
use crate::ops::variable::Variable;

/// The versions of the variables that a frozen graph relies on.
#[derive(Default)]
pub(crate) struct Frozen(Vec<(Arc<Variable>, u64)>);

impl Frozen {
    /// Whether none of them has changed since.
    #[inline]
    pub(crate) fn holds(&self) -> bool {
        self.0.iter().all(|(variable, version)| variable.version() == *version)
    }
}

/// Freezes a cut graph, bodies included. The result is still a graph that TensorFlow takes.
#[cfg(feature = "tensorflow")]
pub(crate) fn freeze(graph: &mut Graph<NamedOp>, environment: &Environment) -> Result<Frozen> {
    let survey = survey::Survey::of(graph, environment);
    let (mut frozen, mut values) = (Frozen::default(), rustc_hash::FxHashMap::default());
    for variable in survey.only_read() {
        // One that has no value yet is noted too: it is worth freezing once it has.
        if let Some((version, value)) = variable.freeze() {
            values.extend(value.map(|value| (Arc::as_ptr(variable), value)));
            frozen.0.push((Arc::clone(variable), version));
        }
    }
    if !values.is_empty() {
        rewrite::Rewriter::new(environment, &survey, values).rewrite(graph, &[])?;
    }
    Ok(frozen)
}

/// ONNX has no variables.
#[cfg(not(feature = "tensorflow"))]
pub(crate) fn freeze(_: &mut Graph<NamedOp>, _: &Environment) -> Result<Frozen> {
    Ok(Frozen::default())
}
