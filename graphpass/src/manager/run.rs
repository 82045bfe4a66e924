//! Running passes: in order, into bodies, and again until nothing changes.

use std::sync::Arc;
use std::time::Instant;

use rustc_hash::FxHashMap;

use super::{Context, PassManager, PassSummary, Report};
use crate::{DeclaredShapes, Error, Graph, NodeId, Operator, Result};

/// Without one, `Instant::now` panics.
const HAS_CLOCK: bool = !cfg!(all(target_family = "wasm", target_os = "unknown"));

/// What one call of [`PassManager::run`] keeps while it descends.
struct Progress<O> {
    report: Report,
    /// Each body met so far with its optimised form. Holding the first keeps its address taken.
    bodies: FxHashMap<*const Graph<O>, [Arc<Graph<O>>; 2]>,
}

impl<O: Operator> PassManager<'_, O> {
    /// Optimises `graph` and its bodies for its results and targets.
    ///
    /// # Errors
    ///
    /// If the graph is not valid, a pass fails, a hook fails, or a pass was named that is not there.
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
        let (revision, len, id_bound) = (graph.revision(), graph.len(), graph.id_bound());
        // A pass is blamed for types only if they fitted before it.
        let checks_types = self.validates && check_needed_types(graph, context).is_ok();
        let (pass, start) = (&mut self.passes[index], HAS_CLOCK.then(Instant::now));
        context.forget_if_edited(graph);
        context.rewrites = (0, revision);
        pass.run(graph, context).map_err(|error| error.in_pass(pass.name(), None))?;
        context.count_rewrite(graph);

        let nodes_added = graph.id_bound().saturating_sub(id_bound);
        let run = PassSummary {
            name: pass.name().to_owned(),
            changes: usize::from(graph.revision() != revision),
            rewrites: context.rewrites.0,
            nodes_added,
            nodes_removed: (len + nodes_added).saturating_sub(graph.len()),
            time: start.map(|start| start.elapsed()).unwrap_or_default(),
        };
        report.passes[index].add(&run);
        // Hooks come first, so that one can show the graph that a pass has broken.
        self.hooks.iter_mut().try_for_each(|hook| hook(&run, graph))?;
        if self.validates && run.changes > 0 {
            let outcome = (graph.check_needed_nodes().and_then(|()| context.order(graph)))
                .and_then(
                    |_| if checks_types { check_needed_types(graph, context) } else { Ok(()) },
                );
            outcome.map_err(|error| Error::BrokenByPass { pass: run.name, error: error.into() })?;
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

fn check_needed_types<O: Operator>(graph: &Graph<O>, context: &Context<'_, O>) -> Result<()> {
    let needed = graph.needed();
    graph.check_types(graph.nodes().filter(|node| needed[node.index()]), context.declared_shapes)
}
