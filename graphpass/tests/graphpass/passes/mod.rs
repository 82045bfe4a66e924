//! Each pass alone, as text before and after: what it rewrites, and what it must leave be.

mod arithmetic;
mod bodies;
mod control;

use graphpass::passes::Prune;
use graphpass::{NamedOp, Pass, PassManager};

use crate::support::{Manager, assert_graph, equipped, parse};

/// A manager to try on graphs.
struct Trial(Manager);

fn pass(pass: impl Pass<NamedOp> + 'static) -> Trial {
    Trial(equipped(PassManager::new()).pass(pass))
}

impl Trial {
    fn and_prune(self) -> Self {
        Trial(self.0.pass(Prune))
    }

    #[track_caller]
    fn turns(&mut self, before: &str, after: &str) {
        let mut graph = parse(before);
        assert!(self.0.run(&mut graph).unwrap().converged);
        assert_graph(&graph, after);
    }

    #[track_caller]
    fn keeps(&mut self, text: &str) {
        self.turns(text, text);
    }
}
