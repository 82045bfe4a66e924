//! Decoders for connectionist temporal classification, which turn scores for each step into labels.
//!
//! Operands of both: scores as `[time, batch, classes]`, and the length of each sequence. Labels
//! come out as the indices, the values and the shape of a sparse matrix with a row for each.

use ndtensor::{DType, Tensor};
use ops::nn::Softmax;
use ops::reduce::log_add_exp;
use ops::util::from_either_end;
use runtime::{Args, Context, Dims, Op, OpResult, Outputs, bail, ensure};
use rustc_hash::FxHashMap;

const IMPOSSIBLE: f64 = f64::NEG_INFINITY;

/// Takes the best class at each step. Its last result is minus the sum of their scores.
#[derive(Debug)]
pub struct GreedyDecoder {
    pub blank: i64,
    pub merges_repeats: bool,
}

impl Op for GreedyDecoder {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let scores = Scores::new(cx.cast(args.tensor(0)?, DType::F64)?, args.dims(1)?)?;
        let Some(blank) = from_either_end(self.blank, scores.classes) else {
            bail!("the blank {} is not one of the {} classes", self.blank, scores.classes);
        };
        let (mut paths, mut costs) = (Vec::new(), Vec::new());
        for sequence in 0..scores.lengths.len() {
            let (mut path, mut cost) = (Vec::new(), 0.0);
            for row in scores.rows(sequence)? {
                let best =
                    (1..row.len()).fold(0, |best, x| if row[x] > row[best] { x } else { best });
                path.push(best);
                cost -= row[best];
            }
            if self.merges_repeats {
                path.dedup();
            }
            path.retain(|&label| label != blank);
            paths.push(path);
            costs.push(cost);
        }
        let costs = Tensor::from_vec(&[paths.len(), 1], costs)?.cast(args.tensor(0)?.dtype())?;
        Ok(sparse(cx, &paths)?.into_iter().chain([costs]).collect())
    }
}

/// Gives the indices of each of the best paths, their values, their shapes, and then their
/// log-probabilities. The last class is the blank.
#[derive(Debug)]
pub struct BeamDecoder {
    pub width: usize,
    pub paths: usize,
    pub merges_repeats: bool,
}

impl Op for BeamDecoder {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let logits = cx.cast(args.tensor(0)?, DType::F64)?;
        let logs = cx.apply(&Softmax { axis: -1, log: true }, &[&logits])?;
        let scores = Scores::new(logs, args.dims(1)?)?;
        ensure!(self.width > 0, "the beam has no width");
        ensure!(self.paths <= self.width, "more paths are wanted than the beam is wide");
        // A candidate takes the room of about four numbers, and each step's prefixes are kept.
        cx.reserve(DType::F64, &[4, self.width, 1 + scores.values.shape()[0]])?;
        let (mut ranked, mut totals) = (vec![Vec::new(); self.paths], Vec::new());
        for sequence in 0..scores.lengths.len() {
            let mut search = Search::new();
            for row in scores.rows(sequence)? {
                cx.check_interrupt()?;
                search.step(row, self.width);
            }
            ensure!(search.beam.len() >= self.paths, "there are fewer paths than are wanted");
            for (paths, candidate) in ranked.iter_mut().zip(&search.beam) {
                let mut path = search.labels(candidate.prefix);
                if self.merges_repeats {
                    path.dedup();
                }
                paths.push(path);
                totals.push(candidate.total);
            }
        }
        let parts = ranked.iter().map(|paths| sparse(cx, paths)).collect::<OpResult<Vec<_>>>()?;
        let totals = Tensor::from_vec(&[scores.lengths.len(), self.paths], totals)?;
        let matrices = (0..3).flat_map(|part| parts.iter().map(move |matrix| matrix[part].clone()));
        Ok(matrices.chain([totals.cast(args.tensor(0)?.dtype())?]).collect())
    }
}

/// The number of a shorter prefix and the label that follows it. None is the empty one.
type Prefix = Option<(usize, usize)>;

/// A prefix with the log-probabilities of its alignments, by whether they end in a blank.
#[derive(Clone, Copy)]
struct Candidate {
    prefix: Prefix,
    blank: f64,
    label: f64,
    total: f64,
}

impl Candidate {
    fn new(prefix: Prefix, blank: f64, label: f64) -> Self {
        let total = if blank == IMPOSSIBLE { label } else { log_add_exp(blank, label) };
        Self { prefix, blank, label, total }
    }

    /// The alignments that `label` would lengthen: it comes twice only with a blank in between.
    fn before(&self, label: usize) -> f64 {
        if self.prefix.is_some_and(|(_, last)| last == label) { self.blank } else { self.total }
    }
}

struct Search {
    /// The best first.
    beam: Vec<Candidate>,
    prefixes: Vec<Prefix>,
    numbers: FxHashMap<Prefix, usize>,
}

impl Search {
    fn new() -> Self {
        let beam = vec![Candidate::new(None, 0.0, IMPOSSIBLE)];
        Self { beam, prefixes: Vec::new(), numbers: FxHashMap::default() }
    }

    /// Candidates enter in TensorFlow's order, since its result depends on that: a prefix that has
    /// been pushed out, and that fails to get back in from its parent, is not extended either.
    fn step(&mut self, row: &[f64], width: usize) {
        let beam = std::mem::take(&mut self.beam);
        let places: FxHashMap<Prefix, usize> = beam.iter().map(|x| x.prefix).zip(0..).collect();
        let blank = row.len() - 1;
        let stay = |old: &Candidate| {
            let by_label = old.prefix.map_or(IMPOSSIBLE, |(shorter, label)| {
                let parent = places.get(&self.prefixes[shorter]).map(|&place| &beam[place]);
                let from_parent = parent.map_or(IMPOSSIBLE, |parent| parent.before(label));
                log_add_exp(old.label, from_parent) + row[label]
            });
            Candidate::new(old.prefix, old.total + row[blank], by_label)
        };
        let mut next: Vec<Candidate> = beam.iter().map(stay).collect();
        next.sort_by(|a, b| b.total.total_cmp(&a.total));

        let bar = |next: &[Candidate]| next.get(width - 1).map_or(IMPOSSIBLE, |worst| worst.total);
        let mut is_dropped = vec![false; beam.len()];
        for (place, old) in beam.iter().enumerate() {
            if is_dropped[place] || old.total <= bar(&next) {
                continue;
            }
            let number = self.number(old.prefix);
            for (label, score) in row[..blank].iter().enumerate() {
                let (prefix, log) = (Some((number, label)), old.before(label) + score);
                let known = places.get(&prefix);
                if known.is_some() && next.iter().any(|other| other.prefix == prefix) {
                    continue;
                }
                if log > bar(&next) {
                    let rank = next.partition_point(|other| other.total >= log);
                    next.insert(rank, Candidate::new(prefix, IMPOSSIBLE, log));
                    next.truncate(width);
                } else if let Some(&known) = known {
                    is_dropped[known] = true;
                }
            }
        }
        self.beam = next;
    }

    fn number(&mut self, prefix: Prefix) -> usize {
        *self.numbers.entry(prefix).or_insert_with(|| {
            self.prefixes.push(prefix);
            self.prefixes.len() - 1
        })
    }

    fn labels(&self, prefix: Prefix) -> Vec<usize> {
        let links = std::iter::successors(prefix, |&(shorter, _)| self.prefixes[shorter]);
        let mut labels: Vec<usize> = links.map(|(_, label)| label).collect();
        labels.reverse();
        labels
    }
}

struct Scores {
    values: Tensor,
    lengths: Dims,
    classes: usize,
}

impl Scores {
    fn new(values: Tensor, lengths: Dims) -> OpResult<Self> {
        let &[time, batch, classes @ (1..)] = values.shape() else {
            bail!("the scores must have three axes, and at least one class");
        };
        ensure!(lengths.len() == batch, "each of the {batch} sequences must have a length");
        ensure!(lengths.iter().all(|&len| len <= time), "a length is past the {time} steps");
        Ok(Self { values, lengths, classes })
    }

    fn rows(&self, sequence: usize) -> OpResult<impl Iterator<Item = &[f64]>> {
        let rows = self.values.as_slice()?.chunks_exact(self.classes);
        Ok(rows.skip(sequence).step_by(self.lengths.len()).take(self.lengths[sequence]))
    }
}

fn sparse(cx: &mut Context, paths: &[Vec<usize>]) -> OpResult<[Tensor; 3]> {
    let (count, longest) = (paths.iter().map(Vec::len).sum(), paths.iter().map(Vec::len).max());
    let places =
        (0..).zip(paths).flat_map(|(row, path)| (0..path.len() as i64).map(move |at| [row, at]));
    Ok([
        cx.collect(&[count, 2], places.flatten())?,
        cx.collect(&[count], paths.iter().flatten().map(|&label| label as i64))?,
        Tensor::vector(vec![paths.len() as i64, longest.unwrap_or(0) as i64]),
    ])
}
