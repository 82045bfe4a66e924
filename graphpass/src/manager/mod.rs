//! A list of passes, with its settings.

mod context;
mod pass;
mod report;
mod run;
mod worklist;

use std::fmt;

pub use context::Context;
pub use pass::{NodePass, Pass};
pub use report::{PassSummary, Report};
use worklist::{NamedClosure, Worklist};

use crate::{DeclaredShapes, Dialect, Evaluator, Graph, NodeId, Operator, Result};

/// A list of passes, and the settings that they run under.
///
/// [`run`](Self::run) goes through the list again and again until no pass changes anything.
/// Bodies are optimised before the graph that holds them, each shared body once.
/// [`standard`](Self::standard) gives the usual list.
#[must_use]
pub struct PassManager<'a, O> {
    passes: Vec<Box<dyn Pass<O> + 'a>>,
    dialect: &'a dyn Dialect<O>,
    evaluator: Option<&'a dyn Evaluator<O>>,
    declared_shapes: DeclaredShapes,
    max_rounds: usize,
    validates: bool,
    hooks: Vec<Box<Hook<'a, O>>>,
    /// Where the next pass goes, if not at the end.
    next_place: Option<usize>,
    /// The first name that was given for a pass and was not on the list.
    unknown_pass: Option<String>,
}

type Hook<'a, O> = dyn FnMut(&PassSummary, &Graph<O>) -> Result<()> + 'a;

/// The dialect that makes no ops.
struct Mute;

impl<O> Dialect<O> for Mute {}

impl<O: Operator> Default for PassManager<'_, O> {
    fn default() -> Self {
        Self::new()
    }
}

impl<O> fmt::Debug for PassManager<'_, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let passes: Vec<&str> = self.passes.iter().map(|pass| pass.name()).collect();
        f.debug_struct("PassManager").field("passes", &passes).finish_non_exhaustive()
    }
}

impl<'a, O: Operator> PassManager<'a, O> {
    /// No passes, no dialect and no evaluator.
    pub fn new() -> Self {
        PassManager {
            passes: Vec::new(),
            dialect: &Mute,
            evaluator: None,
            declared_shapes: DeclaredShapes::Ignore,
            max_rounds: 32,
            validates: false,
            hooks: Vec::new(),
            next_place: None,
            unknown_pass: None,
        }
    }

    /// Lets passes make new ops. Without a dialect they only remove and rewire.
    pub fn with_dialect(mut self, dialect: &'a dyn Dialect<O>) -> Self {
        self.dialect = dialect;
        self
    }

    /// Lets passes run ops on constants. Without an evaluator only shapes are folded.
    pub fn with_evaluator(mut self, evaluator: &'a dyn Evaluator<O>) -> Self {
        self.evaluator = Some(evaluator);
        self
    }

    /// Says whether passes may rely on the shapes that the graph's parameters declare. By default
    /// they may not. Those of a body's parameters are never relied on.
    pub fn with_declared_shapes(mut self, declared_shapes: DeclaredShapes) -> Self {
        self.declared_shapes = declared_shapes;
        self
    }

    /// Goes through the list at most this often for each graph. The default is 32.
    pub fn with_max_rounds(mut self, rounds: usize) -> Self {
        self.max_rounds = rounds;
        self
    }

    /// Checks the graph after each pass that changed it, so that an error names the pass at fault.
    /// Nodes that the boundary no longer needs are exempt.
    pub fn with_validation(mut self, validates: bool) -> Self {
        self.validates = validates;
        self
    }

    /// Appends a pass over the whole graph.
    pub fn pass(mut self, pass: impl Pass<O> + 'a) -> Self {
        let place = self.next_place.take().unwrap_or(usize::MAX).min(self.passes.len());
        self.passes.insert(place, Box::new(pass));
        self
    }

    /// Appends a pass over single nodes.
    pub fn node_pass(self, pass: impl NodePass<O> + 'a) -> Self {
        self.pass(Worklist(pass))
    }

    /// Appends a closure as a [`NodePass`].
    pub fn node_fn(
        self,
        name: impl Into<String>,
        visit: impl FnMut(&mut Graph<O>, NodeId, &mut Context<'_, O>) -> Result<()> + 'a,
    ) -> Self {
        self.node_pass(NamedClosure { name: name.into(), visit })
    }

    /// Has the next pass that is added go before the first one of this name, and not at the end.
    /// If there is none, [`run`](Self::run) fails.
    ///
    /// ```
    /// # use graphpass::passes::{CancelPairs, Prune, RemoveIdentities};
    /// # use graphpass::{Graph, NamedOp, PassManager};
    /// let passes = PassManager::<NamedOp>::new().pass(RemoveIdentities).pass(Prune);
    /// let mut passes = passes.before(Prune::NAME).pass(CancelPairs);
    ///
    /// let report = passes.run(&mut Graph::new())?;
    /// let names: Vec<_> = report.passes.iter().map(|pass| &pass.name).collect();
    /// assert_eq!(names, ["remove-identities", "cancel-pairs", "prune"]);
    /// # Ok::<(), graphpass::Error>(())
    /// ```
    pub fn before(mut self, name: &str) -> Self {
        self.next_place = self.place_of(name);
        self
    }

    /// As [`before`](Self::before), for the place after it.
    pub fn after(mut self, name: &str) -> Self {
        self.next_place = self.place_of(name).map(|place| place + 1);
        self
    }

    /// Calls `hook` after each run of a pass, with what it did and the graph or body that it ran
    /// on. An error from it ends the run.
    ///
    /// ```
    /// # use graphpass::{Graph, NamedOp, PassManager, passes::Prune};
    /// let mut graph: Graph<NamedOp> = "x = Input(); idle = Sin(x); results: x".parse()?;
    /// let (mut last, mut log) = (graph.clone(), String::new());
    /// PassManager::new()
    ///     .pass(Prune)
    ///     .with_hook(|pass, graph| {
    ///         log.extend(last.diff(graph).map(|diff| format!("{}:\n{diff}", pass.name)));
    ///         last = graph.clone();
    ///         Ok(())
    ///     })
    ///     .run(&mut graph)?;
    /// assert_eq!(log, "prune:\n- idle = Sin(x)\n");
    /// # Ok::<(), graphpass::Error>(())
    /// ```
    pub fn with_hook(
        mut self,
        hook: impl FnMut(&PassSummary, &Graph<O>) -> Result<()> + 'a,
    ) -> Self {
        self.hooks.push(Box::new(hook));
        self
    }

    /// Takes the passes of this name off the list. If there is none, [`run`](Self::run) fails.
    pub fn without(mut self, name: &str) -> Self {
        self.place_of(name);
        self.passes.retain(|pass| pass.name() != name);
        self
    }

    /// Puts `pass` in the place of the first one of its name, or else appends it. This is how to
    /// change the settings of a pass in the standard list.
    ///
    /// ```
    /// # use graphpass::passes::{FoldConstants, Inline};
    /// # use graphpass::{Dialect, Graph, NamedOp, PassManager};
    /// # struct Mine;
    /// # impl Dialect<NamedOp> for Mine {}
    /// PassManager::standard(&Mine)
    ///     .replacing(FoldConstants::new().with_max_total_growth(64 << 20))
    ///     .without(Inline::NAME)
    ///     .run(&mut Graph::new())?;
    /// # Ok::<(), graphpass::Error>(())
    /// ```
    pub fn replacing(mut self, pass: impl Pass<O> + 'a) -> Self {
        match self.passes.iter_mut().find(|known| known.name() == pass.name()) {
            Some(place) => *place = Box::new(pass),
            None => self.passes.push(Box::new(pass)),
        }
        self
    }

    fn place_of(&mut self, name: &str) -> Option<usize> {
        let place = self.passes.iter().position(|pass| pass.name() == name);
        if place.is_none() {
            self.unknown_pass.get_or_insert_with(|| name.to_owned());
        }
        place
    }
}
