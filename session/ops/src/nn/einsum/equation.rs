//! The notation of an Einstein sum.

use runtime::{OpResult, bail, ensure};
use smallvec::SmallVec;

/// Names an axis. Letters stand for themselves.
pub type Label = u32;
pub type Labels = SmallVec<[Label; 6]>;

/// Stands for any number of axes. Once those are known, they get the labels above it.
pub const ELLIPSIS: Label = 256;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Equation {
    pub inputs: Vec<Labels>,
    pub output: Labels,
}

impl Equation {
    /// Without an arrow, the result has the ellipsis and then the labels that come once, sorted.
    pub fn parse(text: &str) -> OpResult<Self> {
        let compact: String = text.split_whitespace().collect();
        let (inputs, output) = match compact.split_once("->") {
            Some((inputs, output)) => (inputs, Some(output)),
            None => (&compact[..], None),
        };
        let inputs = inputs.split(',').map(term).collect::<OpResult<Vec<_>>>()?;
        let mut uses = [0usize; ELLIPSIS as usize + 1];
        inputs.iter().flatten().for_each(|&label| uses[label as usize] += 1);
        let implied = || {
            let lone = (0..ELLIPSIS).filter(|&label| uses[label as usize] == 1);
            Ok([ELLIPSIS].into_iter().filter(|_| uses[ELLIPSIS as usize] > 0).chain(lone).collect())
        };
        let output = output.map_or_else(implied, term)?;
        let fits = output.iter().all(|&label| label == ELLIPSIS || uses[label as usize] > 0);
        ensure!(fits, "the result of '{text}' has a label that no operand has");
        Ok(Self { inputs, output })
    }

    /// The same equation with each ellipsis spelt out, for operands of these ranks.
    pub fn for_ranks(&self, ranks: &[usize]) -> OpResult<Self> {
        let (terms, count) = (self.inputs.len(), ranks.len());
        ensure!(terms == count, "the equation has {terms} terms for {count} operands");
        let (mut inputs, mut widest) = (Vec::new(), 0);
        for (term, &rank) in self.inputs.iter().zip(ranks) {
            let named = term.iter().filter(|&&label| label != ELLIPSIS).count();
            let fits = if named < term.len() { named <= rank } else { named == rank };
            ensure!(fits, "the equation names {named} axes of an operand of rank {rank}");
            widest = widest.max(rank - named);
            inputs.push(spell_out(term, rank - named));
        }
        Ok(Self { inputs, output: spell_out(&self.output, widest) })
    }
}

pub fn has_repeats(labels: &[Label]) -> bool {
    (1..labels.len()).any(|at| labels[..at].contains(&labels[at]))
}

fn term(text: &str) -> OpResult<Labels> {
    let (before, after) = text.split_once("...").map_or((text, None), |(a, b)| (a, Some(b)));
    let letters = |text: &str| text.bytes().map(Label::from).collect::<Labels>();
    if [before, after.unwrap_or("")].iter().any(|part| part.contains(['.', ',', '-', '>'])) {
        bail!("'{text}' is not a term of an equation");
    }
    let rest = after.into_iter().flat_map(|after| [ELLIPSIS].into_iter().chain(letters(after)));
    Ok(letters(before).into_iter().chain(rest).collect())
}

/// The axes are numbered from the end, as broadcasting aligns them.
fn spell_out(term: &[Label], count: usize) -> Labels {
    let mut labels = Labels::from_slice(term);
    if let Some(at) = term.iter().position(|&label| label == ELLIPSIS) {
        labels.remove(at);
        labels.insert_many(at, (1..=count as Label).rev().map(|axis| ELLIPSIS + axis));
    }
    labels
}

/// The part that each label plays when two terms are multiplied as matrices. Every label that only
/// one of the two has must be kept.
pub struct Roles {
    pub batch: Labels,
    pub rows: Labels,
    pub depth: Labels,
    pub columns: Labels,
}

impl Roles {
    pub fn new(left: &[Label], right: &[Label], kept: &[Label]) -> Self {
        let pick = |from: &[Label], test: &dyn Fn(&Label) -> bool| -> Labels {
            from.iter().copied().filter(test).collect()
        };
        Self {
            batch: pick(left, &|label| right.contains(label) && kept.contains(label)),
            rows: pick(left, &|label| !right.contains(label)),
            depth: pick(left, &|label| right.contains(label) && !kept.contains(label)),
            columns: pick(right, &|label| !left.contains(label)),
        }
    }

    /// The labels of a batch of matrices.
    pub fn layout(&self, down: &[Label], across: &[Label]) -> Labels {
        self.batch.iter().chain(down).chain(across).copied().collect()
    }
}

/// Whether the result has the second term's own labels first, so that it should be on the left.
pub fn is_better_swapped(left: &[Label], right: &[Label], output: &[Label]) -> bool {
    let first_own = output.iter().find(|label| left.contains(label) != right.contains(label));
    first_own.is_some_and(|label| right.contains(label))
}

/// For each label of `to`, its place in `from`.
pub fn order(from: &[Label], to: &[Label]) -> runtime::Dims {
    to.iter().filter_map(|label| from.iter().position(|other| other == label)).collect()
}
