//! Running passes: in order, into bodies, and again until nothing changes.

mod context;
mod report;
mod worklist;

use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use rustc_hash::FxHashMap;

pub use context::Context;
pub use report::{PassSummary, Report};
use worklist::{NamedClosure, Worklist};

use crate::{DeclaredShapes, Dialect, Error, Evaluator, Graph, NodeId, Operator, Result};

/// A rewrite of a whole graph. The manager sees for itself whether it changed anything.
pub trait Pass<O> {
    /// The name under which the pass is reported.
    fn name(&self) -> &str;

    /// Rewrites `graph`, which is the one given to the manager or a body within it.
    ///
    /// # Errors
    ///
    /// An error ends the manager's run.
    fn run(&mut self, graph: &mut Graph<O>, context: &mut Context<'_, O>) -> Result<()>;
}

/// A rewrite that looks at one node at a time.
///
/// It visits every node, producers first, and then again each node whose op or edges changed.
pub trait NodePass<O> {
    /// The name under which the pass is reported.
    fn name(&self) -> &str;

    /// Looks at `node`, and may edit any part of the graph.
    ///
    /// # Errors
    ///
    /// An error ends the manager's run.
    fn visit(
        &mut self,
        graph: &mut Graph<O>,
        node: NodeId,
        context: &mut Context<'_, O>,
    ) -> Result<()>;
}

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
    /// The first name given to `without` that was not on the list.
    unknown_pass: Option<String>,
}

/// The dialect that makes no ops.
struct Mute;

impl<O> Dialect<O> for Mute {}

/// What one call of [`PassManager::run`] keeps while it descends.
struct Progress<O> {
    report: Report,
    /// Each body met so far with its optimised form. Holding the first keeps its address taken.
    bodies: FxHashMap<*const Graph<O>, [Arc<Graph<O>>; 2]>,
}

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
        self.passes.push(Box::new(pass));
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

    /// Takes the passes of this name off the list. If there is none, [`run`](Self::run) fails.
    pub fn without(mut self, name: &str) -> Self {
        if self.passes.iter().all(|pass| pass.name() != name) {
            self.unknown_pass.get_or_insert_with(|| name.to_owned());
        }
        self.passes.retain(|pass| pass.name() != name);
        self
    }

    /// Puts `pass` in the place of the first one of its name, or else appends it. This is how to
    /// change the settings of a pass in the standard list.
    pub fn replacing(mut self, pass: impl Pass<O> + 'a) -> Self {
        match self.passes.iter_mut().find(|known| known.name() == pass.name()) {
            Some(place) => *place = Box::new(pass),
            None => self.passes.push(Box::new(pass)),
        }
        self
    }

    /// Optimises `graph` and its bodies for its results and targets.
    ///
    /// # Errors
    ///
    /// If the graph is not valid, a pass fails, or [`without`](Self::without) named no pass.
    /// Running out of rounds is no error: see [`Report::converged`].
    pub fn run(&mut self, graph: &mut Graph<O>) -> Result<Report> {
        if let Some(name) = self.unknown_pass.clone() {
            let known = self.passes.iter().map(|pass| pass.name().to_owned()).collect();
            return Err(Error::UnknownPass { name, known });
        }
        let report = Report::new(self.passes.iter().map(|pass| pass.name()), graph.len());
        let mut progress = Progress { report, bodies: FxHashMap::default() };
        self.optimise(graph, 0, &mut progress)?;
        progress.report.nodes_after = graph.len();
        Ok(progress.report)
    }

    fn optimise(
        &mut self,
        graph: &mut Graph<O>,
        depth: usize,
        progress: &mut Progress<O>,
    ) -> Result<()> {
        if depth > Graph::<O>::MAX_DEPTH {
            return Err(Error::TooDeep { limit: Graph::<O>::MAX_DEPTH });
        }
        graph.check_needed_nodes()?;
        let shapes = if depth == 0 { self.declared_shapes } else { DeclaredShapes::Ignore };
        let mut context = Context::new(self.dialect, self.evaluator, shapes);
        context.order(graph)?;
        // For each pass, the revision in which it last found nothing to do.
        let mut idle_at = vec![None; self.passes.len()];
        for _ in 0..self.max_rounds {
            self.optimise_bodies(graph, depth, progress)?;
            let revision = graph.revision();
            for (index, idle_at) in idle_at.iter_mut().enumerate() {
                let before = graph.revision();
                if *idle_at != Some(before) {
                    self.run_pass(index, graph, &mut context, &mut progress.report)?;
                    *idle_at = Some(before);
                }
            }
            if graph.revision() == revision {
                return Ok(());
            }
        }
        progress.report.converged = false;
        Ok(())
    }

    fn run_pass(
        &mut self,
        index: usize,
        graph: &mut Graph<O>,
        context: &mut Context<'_, O>,
        report: &mut Report,
    ) -> Result<()> {
        let (pass, summary) = (&mut self.passes[index], &mut report.passes[index]);
        let (revision, len, id_bound) = (graph.revision(), graph.len(), graph.id_bound());
        let start = Instant::now();
        context.forget_if_edited(graph);
        pass.run(graph, context)?;
        summary.time += start.elapsed();
        if graph.revision() == revision {
            return Ok(());
        }
        let added = graph.id_bound().saturating_sub(id_bound);
        summary.changes += 1;
        summary.nodes_added += added;
        summary.nodes_removed += (len + added).saturating_sub(graph.len());
        if self.validates {
            let outcome = graph.check_needed_nodes().and_then(|()| context.order(graph));
            let pass = pass.name().to_owned();
            outcome.map_err(|error| Error::BrokenByPass { pass, error: Box::new(error) })?;
        }
        Ok(())
    }

    fn optimise_bodies(
        &mut self,
        graph: &mut Graph<O>,
        depth: usize,
        progress: &mut Progress<O>,
    ) -> Result<()> {
        let mut holders: Vec<NodeId> =
            graph.nodes().filter(|&node| !graph.op(node).bodies().is_empty()).collect();
        if !holders.is_empty() {
            let needed = graph.needed();
            holders.retain(|node| needed[node.index()]);
        }
        for node in holders {
            let bodies: Vec<_> = graph.op(node).bodies().into_iter().cloned().collect();
            for (index, body) in bodies.into_iter().enumerate() {
                let optimised = self
                    .optimised_body(&body, depth + 1, progress)
                    .map_err(|error| error.in_body_of(graph.name(node)))?;
                if !Arc::ptr_eq(&optimised, &body) {
                    graph.op_mut(node).set_body(index, optimised);
                }
            }
        }
        Ok(())
    }

    fn optimised_body(
        &mut self,
        body: &Arc<Graph<O>>,
        depth: usize,
        progress: &mut Progress<O>,
    ) -> Result<Arc<Graph<O>>> {
        if let Some([_, optimised]) = progress.bodies.get(&Arc::as_ptr(body)) {
            return Ok(optimised.clone());
        }
        let mut copy = Graph::clone(body);
        self.optimise(&mut copy, depth, progress)?;
        let optimised = if copy.revision() == body.revision() { body.clone() } else { copy.into() };
        for known in [body, &optimised] {
            progress.bodies.insert(Arc::as_ptr(known), [known.clone(), optimised.clone()]);
        }
        Ok(optimised)
    }
}
