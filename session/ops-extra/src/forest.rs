//! Ensembles of decision trees.

use ndtensor::DType;
use runtime::{Args, Context, Op, OpResult, Outputs, bail, ensure};

/// What a feature is asked.
#[derive(Clone, Debug)]
pub enum Question {
    Compare(fn(&f64, &f64) -> bool, f64),
    IsAmong(Vec<f64>),
}

#[derive(Clone, Copy, Debug)]
pub enum Next {
    Fork(usize),
    Leaf { target: usize, weight: f64 },
}

#[derive(Debug)]
pub struct Fork {
    pub feature: usize,
    pub question: Question,
    /// The answer for NaN.
    pub if_missing: bool,
    /// Where no leads, and where yes does.
    pub next: [Next; 2],
}

#[derive(Clone, Copy, Debug)]
pub enum Vote {
    Mean,
    Sum,
    Min,
    Max,
}

/// A score for each row of features and each target.
#[derive(Debug)]
pub struct Forest {
    pub forks: Vec<Fork>,
    pub roots: Vec<usize>,
    pub targets: usize,
    pub vote: Vote,
}

impl Op for Forest {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let given = args.tensor(0)?;
        let &[rows, width] = given.shape() else { bail!("the features must be a matrix") };
        let (features, mut scores) =
            (cx.cast(given, DType::F64)?, cx.zeros(DType::F64, &[rows, self.targets])?);
        for (row, scores) in
            scores.as_mut_slice::<f64>()?.chunks_exact_mut(self.targets.max(1)).enumerate()
        {
            cx.check_interrupt()?;
            let mut has_vote = vec![false; self.targets];
            for &root in &self.roots {
                let (target, weight) =
                    self.descend(root, &features.as_slice()?[row * width..][..width])?;
                ensure!(target < self.targets, "there is no target {target}");
                scores[target] = match (self.vote, std::mem::replace(&mut has_vote[target], true)) {
                    (Vote::Mean, _) => scores[target] + weight / self.roots.len() as f64,
                    (Vote::Sum, _) | (_, false) => scores[target] + weight,
                    (Vote::Min, true) => scores[target].min(weight),
                    (Vote::Max, true) => scores[target].max(weight),
                };
            }
        }
        Ok(cx.cast(&scores, given.dtype())?.into())
    }
}

impl Forest {
    /// The target and the weight of the leaf that the features lead to.
    fn descend(&self, mut at: usize, features: &[f64]) -> OpResult<(usize, f64)> {
        for _ in &self.forks {
            let Some(fork) = self.forks.get(at) else { break };
            let Some(value) = features.get(fork.feature) else {
                bail!("there is no feature {}", fork.feature)
            };
            let answer = match &fork.question {
                Question::Compare(holds, threshold) => holds(value, threshold),
                Question::IsAmong(members) => members.contains(value),
            };
            match fork.next[usize::from(answer || fork.if_missing && value.is_nan())] {
                Next::Fork(next) => at = next,
                Next::Leaf { target, weight } => return Ok((target, weight)),
            }
        }
        bail!("a path through a tree reaches no leaf")
    }
}
