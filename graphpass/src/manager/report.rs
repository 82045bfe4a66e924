//! What a run of the passes did.

use std::fmt;
use std::time::Duration;

/// What a run of a [`PassManager`](crate::PassManager) did. It prints as a table of the passes
/// that changed something.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// One entry for each pass, in order.
    pub passes: Vec<PassSummary>,
    /// The number of nodes at the start, not counting those in bodies.
    pub nodes_before: usize,
    /// The number of nodes at the end, not counting those in bodies.
    pub nodes_after: usize,
    /// False if the rounds ran out while passes were still changing a graph.
    pub converged: bool,
}

/// What one pass did: in a report over all rounds and bodies, and for a hook in one run.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PassSummary {
    /// The pass's name.
    pub name: String,
    /// The number of its runs that changed a graph.
    pub changes: usize,
    /// The number of places that it rewrote.
    pub rewrites: usize,
    /// The number of nodes that it added.
    pub nodes_added: usize,
    /// The number of nodes that it removed.
    pub nodes_removed: usize,
    /// The time that it took, with the analyses that it was the first to ask for.
    pub time: Duration,
}

impl PassSummary {
    pub(super) fn add(&mut self, run: &Self) {
        self.changes += run.changes;
        self.rewrites += run.rewrites;
        self.nodes_added += run.nodes_added;
        self.nodes_removed += run.nodes_removed;
        self.time += run.time;
    }
}

impl Report {
    pub(super) fn new<'a>(names: impl Iterator<Item = &'a str>, nodes: usize) -> Self {
        let summary = |name: &str| PassSummary { name: name.to_owned(), ..PassSummary::default() };
        let passes = names.map(summary).collect();
        Report { passes, nodes_before: nodes, nodes_after: nodes, converged: true }
    }

    /// Whether any pass changed anything.
    pub fn changed(&self) -> bool {
        self.passes.iter().any(|pass| pass.changes > 0)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let active = || self.passes.iter().filter(|pass| pass.changes > 0);
        if let Some(width) = active().map(|pass| pass.name.len().max("pass".len())).max() {
            writeln!(f, "{:width$}  rewrites   removed     added         ms", "pass")?;
            for PassSummary { name, rewrites, nodes_added, nodes_removed, time, .. } in active() {
                write!(f, "{name:width$}  {rewrites:>8}  {nodes_removed:>8}  {nodes_added:>8}")?;
                writeln!(f, "  {:>9.2}", time.as_secs_f64() * 1e3)?;
            }
        }
        write!(f, "{} nodes before, {} after", self.nodes_before, self.nodes_after)?;
        f.write_str(if self.converged { "" } else { " (stopped at the limit of rounds)" })
    }
}
