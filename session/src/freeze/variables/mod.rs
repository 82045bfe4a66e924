//! Takes the variables that a graph only reads for constants, so that a SavedModel folds and packs
//! as a frozen graph does. The constants share the variables' memory.

mod rewrite;
mod survey;

use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;

use graphpass::{Graph, NamedOp};
use lower::Environment;

use super::Frozen;
use crate::Result;

/// Freezes a cut graph, bodies included. The result is still a graph that TensorFlow takes.
pub(crate) fn freeze(graph: &mut Graph<NamedOp>, environment: &Environment) -> Result<Frozen> {
    let (survey, thaws) = (survey::Survey::of(graph, environment), &environment.resources.thaws);
    let mut frozen = Frozen { thaws_seen: thaws.load(Acquire).into(), ..Frozen::default() };
    let mut values = rustc_hash::FxHashMap::default();
    for variable in survey.only_read() {
        // One that has no value yet is noted too: it is worth freezing once it has.
        if let Some((version, value)) = variable.freeze(thaws) {
            values.extend(value.map(|value| (Arc::as_ptr(variable), value)));
            frozen.versions.push((Arc::clone(variable), version));
        }
    }
    if !values.is_empty() {
        rewrite::Rewriter::new(environment, &survey, values).rewrite(graph, &[])?;
    }
    Ok(frozen)
}
