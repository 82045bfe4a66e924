//! Support vector machines, in the form that LIBSVM trains.

use std::ops::Range;

use ndtensor::{DType, Tensor};
use runtime::{Args, Context, Op, OpResult, Outputs, ensure};
use tensorill_kernels::{Activation, Cpu, Unary, unary_in_place};

use super::rows_of;

/// About how many products are taken between two looks at the clock.
const PRODUCTS_AT_A_TIME: usize = 1 << 28;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KernelKind {
    Linear,
    Polynomial,
    Radial,
    Sigmoid,
}

/// How alike a row and a support vector are.
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    pub kind: KernelKind,
    pub gamma: f32,
    pub offset: f32,
    pub degree: f32,
}

/// One weighted sum of the kernel's values.
#[derive(Debug)]
pub struct Decision {
    /// Runs of support vectors, each with the row of the coefficients that weighs it.
    pub terms: [(Range<usize>, usize); 2],
    pub bias: f32,
}

/// The value of each decision for each row of f32.
#[derive(Debug)]
pub struct Decide {
    pub kernel: Kernel,
    /// A row for each feature, and a column for each support vector.
    pub vectors: Tensor,
    /// It has a column for each support vector too.
    pub coefficients: Tensor,
    pub decisions: Vec<Decision>,
}

impl Op for Decide {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let ((rows, width), (features, count)) =
            (rows_of(args.tensor(0)?)?, rows_of(&self.vectors)?);
        ensure!(width == features, "it takes rows of {features} features, not of {width}");
        let (given, vectors, coefficients): (&[f32], &[f32], &[f32]) =
            (args.tensor(0)?.as_slice()?, self.vectors.as_slice()?, self.coefficients.as_slice()?);
        let (len, cpu) = (self.decisions.len(), cx.cpu.serial());
        let mut values = cx.alloc(DType::F32, &[rows, len])?;
        let cost = vectors.len() + coefficients.len() + len;
        let part_rows = (PRODUCTS_AT_A_TIME / cost.max(1)).max(1);
        let parts = values.as_mut_slice::<f32>()?.chunks_mut(part_rows * len.max(1));
        for (first, part) in (0..).step_by(part_rows).zip(parts) {
            cx.check_interrupt()?;
            cx.cpu.for_each_rows(part, len, cost, |rows, values| {
                let mut likeness = vec![0.0; count];
                for (row, values) in rows.zip(values.chunks_exact_mut(len)) {
                    let row = &given[(first + row) * width..][..width];
                    self.kernel.compare(&cpu, row, vectors, &mut likeness);
                    for (value, Decision { terms, bias }) in values.iter_mut().zip(&self.decisions)
                    {
                        let sums = terms.iter().cloned().map(|(run, row)| {
                            dot(&coefficients[row * count..][run.clone()], &likeness[run])
                        });
                        *value = (sums.sum::<f64>() + f64::from(*bias)) as f32;
                    }
                }
            });
        }
        Ok(values.into())
    }
}

/// In f64, as the coefficients have both signs and nearly cancel.
fn dot(a: &[f32], b: &[f32]) -> f64 {
    let product = |(a, b): (&f32, &f32)| f64::from(a * b);
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        sums.iter_mut().zip(a.iter().zip(b)).for_each(|(sum, pair)| *sum += product(pair));
    }
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(product)).sum()
}

impl Kernel {
    fn compare(&self, cpu: &Cpu, row: &[f32], vectors: &[f32], likeness: &mut [f32]) {
        let Self { kind, gamma, offset, degree } = *self;
        likeness.fill(0.0);
        for (&x, others) in row.iter().zip(vectors.chunks_exact(likeness.len().max(1))) {
            let pairs = likeness.iter_mut().zip(others);
            match kind {
                KernelKind::Radial => pairs.for_each(|(sum, y)| *sum += (x - y) * (x - y)),
                _ => pairs.for_each(|(sum, y)| *sum += x * y),
            }
        }
        let values = likeness.iter_mut();
        match kind {
            KernelKind::Linear => {}
            KernelKind::Polynomial if degree == 3.0 => {
                values.for_each(|x| *x = (gamma * *x + offset).powi(3));
            }
            KernelKind::Polynomial => values.for_each(|x| *x = (gamma * *x + offset).powf(degree)),
            KernelKind::Radial => {
                values.for_each(|x| *x *= -gamma);
                unary_in_place(cpu, Unary::Exp, likeness);
            }
            KernelKind::Sigmoid => {
                values.for_each(|x| *x = gamma * *x + offset);
                unary_in_place(cpu, Unary::Activation(Activation::Tanh), likeness);
            }
        }
    }
}

/// Each two of the classes, in the order of their decisions.
pub fn pairs(classes: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..classes).flat_map(move |first| (first + 1..classes).map(move |second| (first, second)))
}

/// Calls `fill` with each row's decisions between two classes, and with a zero for each class.
fn by_class(
    args: &Args,
    cx: &mut Context,
    classes: usize,
    mut fill: impl FnMut(&[f32], &mut [f32]),
) -> OpResult<Outputs> {
    let (rows, len) = rows_of(args.tensor(0)?)?;
    ensure!(classes > 1 && len == classes * (classes - 1) / 2, "each two classes need a decision");
    let mut result = cx.zeros(DType::F32, &[rows, classes])?;
    let decisions = args.tensor(0)?.as_slice()?.chunks_exact(len);
    for (decisions, row) in decisions.zip(result.as_mut_slice()?.chunks_exact_mut(classes)) {
        cx.check_interrupt()?;
        fill(decisions, row);
    }
    Ok(result.into())
}

/// How many decisions each class wins. A positive one is for the first of its two classes.
#[derive(Debug)]
pub struct CountWins {
    pub classes: usize,
}

impl Op for CountWins {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        by_class(args, cx, self.classes, |decisions, wins| {
            for (&decision, (first, second)) in decisions.iter().zip(pairs(self.classes)) {
                wins[if decision > 0.0 { first } else { second }] += 1.0;
            }
        })
    }
}

/// The probability of each class: Platt's scaling of each decision, and then the second method of
/// pairwise coupling by Wu, Lin and Weng, which stops where LIBSVM's does.
#[derive(Debug)]
pub struct Couple {
    pub classes: usize,
    /// The slope and the offset of each decision's sigmoid.
    pub sigmoids: Vec<(f32, f32)>,
}

impl Op for Couple {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        const LEAST: f32 = 1e-7;
        let n = self.classes;
        cx.reserve(DType::F32, &[n, n])?;
        let (mut form, mut slopes) = (vec![0.0; n * n], vec![0.0; n]);
        by_class(args, cx, n, |decisions, probabilities| {
            form.fill(0.0);
            for ((decision, (a, b)), (i, j)) in decisions.iter().zip(&self.sigmoids).zip(pairs(n)) {
                let wins = (1.0 / (1.0 + (decision * a + b).exp())).clamp(LEAST, 1.0 - LEAST);
                let loses = 1.0 - wins;
                form[i * n + i] += loses * loses;
                form[j * n + j] += wins * wins;
                (form[i * n + j], form[j * n + i]) = (-wins * loses, -wins * loses);
            }
            minimize(&form, probabilities, &mut slopes);
        })
    }
}

/// Finds the probabilities at which a quadratic form is least, one coordinate at a time.
fn minimize(form: &[f32], point: &mut [f32], slopes: &mut [f32]) {
    const MAX_SWEEPS: usize = 100;
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    let (n, tolerance) = (point.len(), 0.005 / point.len() as f32);
    point.fill(1.0 / n as f32);
    for _ in 0..MAX_SWEEPS {
        slopes.iter_mut().zip(form.chunks_exact(n)).for_each(|(s, row)| *s = dot(row, point));
        let mut value = dot(point, slopes);
        if !slopes.iter().any(|slope| (slope - value).abs() >= tolerance) {
            return;
        }
        for (i, row) in form.chunks_exact(n).enumerate() {
            let step = (value - slopes[i]) / row[i];
            let total = 1.0 + step;
            point[i] += step;
            value = (value + step * (step * row[i] + 2.0 * slopes[i])) / total / total;
            slopes.iter_mut().zip(row).for_each(|(s, entry)| *s = (*s + step * entry) / total);
            point.iter_mut().for_each(|probability| *probability /= total);
        }
    }
}
