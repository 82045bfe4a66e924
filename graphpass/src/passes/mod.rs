//! The passes that come with this crate.
//!
//! Each keeps a graph's results, which of them are dead, and its side effects with their order.
//! Each works alone, and [`PassManager::standard`] runs them together. In the examples,
//! `turns` runs a pass and [`Prune`] on the first graph, and checks that the second comes out.

mod batch_norm;
mod bodies;
mod constants;
mod control_edges;
mod identities;
mod inline;
mod merges;
mod neutral;
mod pairs;
mod prune;
mod shapes;
mod share;
mod sink;
mod switches;

pub use batch_norm::FoldBatchNorm;
pub use bodies::NarrowBodies;
pub use constants::FoldConstants;
pub use control_edges::RemoveControlEdges;
pub use identities::RemoveIdentities;
pub use inline::Inline;
pub use merges::SimplifyMerges;
pub use neutral::RemoveNeutralOps;
pub use pairs::CancelPairs;
pub use prune::Prune;
pub use shapes::FoldShapes;
pub use share::ShareSubexpressions;
pub use sink::SinkConstants;
pub use switches::{RemoveDeadBranches, RemoveRedundantSwitches};

use crate::{Context, Dialect, Graph, Operator, Pass, PassManager, Result};

impl<'a, O: Operator> PassManager<'a, O> {
    /// All the passes of this crate, set for a graph that is written back to a file.
    ///
    /// Add an evaluator for constant folding. [`without`](Self::without) drops a pass by its
    /// `NAME`, and [`replacing`](Self::replacing) changes one's settings.
    pub fn standard(dialect: &'a dyn Dialect<O>) -> Self {
        PassManager::new()
            .with_dialect(dialect)
            .pass(Inline::new())
            .pass(RemoveIdentities)
            .pass(RemoveDeadBranches)
            .pass(RemoveRedundantSwitches)
            .pass(Prune)
            .pass(SimplifyMerges)
            .pass(RemoveControlEdges)
            .pass(FoldConstants::new())
            .pass(FoldShapes)
            .pass(RemoveNeutralOps)
            .pass(CancelPairs)
            .pass(FoldBatchNorm)
            .pass(SinkConstants::new())
            .pass(NarrowBodies)
            .pass(ShareSubexpressions)
    }
}

/// Gives a pass the constant `NAME`, by which a manager's list knows it.
macro_rules! named {
    ($pass:ty, $name:literal) => {
        impl $pass {
            #[doc = concat!("The name of this pass: `", $name, "`.")]
            pub const NAME: &str = $name;
        }
    };
}
use named;

/// Lets a node pass stand wherever a [`Pass`] does.
macro_rules! also_a_pass {
    ($($pass:ty),+) => {$(
        impl<O: Operator> Pass<O> for $pass {
            fn name(&self) -> &str {
                Self::NAME
            }

            fn run(&mut self, graph: &mut Graph<O>, context: &mut Context<'_, O>) -> Result<()> {
                context.visit_nodes(graph, self)
            }
        }
    )+};
}

also_a_pass!(RemoveIdentities, RemoveNeutralOps, CancelPairs, FoldBatchNorm);
