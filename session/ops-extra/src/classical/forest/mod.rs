//! Ensembles of decision trees.

mod keys;
mod layout;
mod tally;
mod trees;

use std::fmt;
use std::sync::OnceLock;

use layout::Layout;
use ndtensor::DType;
use runtime::{Args, Context, Op, OpResult, Outputs, dispatch, ensure};
use tally::{Features, Tally};
pub use trees::{Aggregate, Fork, Question, TreeNode, Trees, Vote};

use super::rows_of;

/// So that steps and keys can be counted in 32 bits.
const MAX_NUMBERS: usize = 1 << 28;
/// About how many steps are taken between two looks at the clock.
const STEPS_AT_A_TIME: usize = 1 << 26;

/// A score in f32 or f64 for each row of features and each target. It is -0 where nothing voted.
pub struct Forest {
    trees: Trees,
    bottom_up: Vec<usize>,
    /// For features in f32, and for those in f64.
    layouts: [OnceLock<Layout>; 2],
}

impl Forest {
    pub fn new(trees: Trees) -> OpResult<Self> {
        let (bases, targets) = (trees.base.len(), trees.targets);
        ensure!(targets > 0, "it has no targets");
        ensure!(bases == 0 || bases == targets, "it has {bases} base values for {targets} targets");
        let thresholds: usize = trees.forks().map(|fork| fork.question.thresholds().len()).sum();
        let numbers = trees.nodes.len() + trees.roots.len() + thresholds;
        ensure!(numbers <= MAX_NUMBERS, "it has more than {MAX_NUMBERS} nodes and thresholds");
        Ok(Self { bottom_up: trees.bottom_up()?, trees, layouts: Default::default() })
    }
}

impl Op for Forest {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (trees, given) = (&self.trees, args.tensor(0)?);
        let (rows, width) = rows_of(given)?;
        // Integers are compared in the dtype of the thresholds.
        let is_double =
            given.dtype() == DType::F64 || trees.is_double && given.dtype().is_integer();
        let layout = self.layouts[usize::from(is_double)]
            .get_or_init(|| Layout::new(trees, &self.bottom_up, is_double));
        if let Some(&last) = layout.columns.features.last() {
            ensure!(last < width, "it asks about feature {last}, but a row has only {width}");
        }
        let floats = cx.cast(given, if is_double { DType::F64 } else { DType::F32 })?;
        let features = match is_double {
            true => Features::Double(floats.as_slice()?),
            false => Features::Single(floats.as_slice()?),
        };
        let tally = Tally { trees, layout, features, width };

        let dtype = if trees.is_double { DType::F64 } else { floats.dtype() };
        let mut scores = cx.alloc(dtype, &[rows, trees.targets])?;
        let cost: usize = layout.roots.iter().map(|root| root.depth as usize + 1).sum();
        let part_rows = (STEPS_AT_A_TIME / cost.max(1)).clamp(1, rows.max(1));
        dispatch!(dtype, float, T => {
            let parts = scores.as_mut_slice::<T>()?.chunks_mut(part_rows * trees.targets);
            for (first, part) in (0..).step_by(part_rows).zip(parts) {
                cx.check_interrupt()?;
                cx.cpu.for_each_rows(part, trees.targets, cost, |rows, scores| {
                    tally.score(first + rows.start, scores);
                });
            }
        });
        Ok(scores.into())
    }

    fn is_step_function(&self) -> bool {
        true
    }
}

impl fmt::Debug for Forest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Forest")
            .field("trees", &self.trees.roots.len())
            .field("nodes", &self.trees.nodes.len())
            .field("targets", &self.trees.targets)
            .field("aggregate", &self.trees.aggregate)
            .finish_non_exhaustive()
    }
}
