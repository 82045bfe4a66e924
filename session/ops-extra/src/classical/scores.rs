//! From a matrix of raw scores to labels and probabilities.

use ndtensor::Tensor;
use num_traits::Float;
use ops::elementwise::Unary;
use ops::index::Gather;
use ops::nn::Softmax;
use runtime::{Args, Context, Op, OpResult, Outputs, dispatch, ensure};

use super::rows_of;

/// What becomes of each row. As in ONNX Runtime, only the probit applies to a row of one score.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Transform {
    /// It only turns -0 into 0.
    None,
    Softmax,
    Logistic,
    /// A softmax among the scores that are not zero.
    SoftmaxZero,
    Probit,
}

impl Op for Transform {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (_, width) = rows_of(args.tensor(0)?)?;
        let transform = if width > 1 || *self == Self::Probit { *self } else { Self::None };
        match transform {
            Self::Softmax => return Softmax { axis: -1, log: false }.run(args, cx),
            Self::Logistic => return Unary::Sigmoid.run(args, cx),
            _ => {}
        }
        let mut scores = args.take(0)?;
        dispatch!(scores.dtype(), float, T => {
            let scores = scores.as_mut_slice::<T>()?;
            match transform {
                Self::SoftmaxZero => scores.chunks_exact_mut(width).for_each(softmax_of_nonzero),
                Self::Probit => scores.iter_mut().for_each(|x| *x = T::from(probit(*x as _))),
                _ => scores.iter_mut().for_each(|x| *x += 0.0),
            }
        });
        Ok(scores.into())
    }
}

fn softmax_of_nonzero<T: Float + From<f32>>(scores: &mut [T]) {
    let (top, mut sum) = (scores.iter().copied().fold(T::min_value(), T::max), T::zero());
    for score in scores.iter_mut() {
        let is_zero = score.abs() <= 1e-7.into();
        *score = if is_zero { T::zero() } else { (*score - top).exp() };
        sum = sum + *score;
    }
    scores.iter_mut().for_each(|score| *score = *score / sum);
}

/// By Winitzki's approximation of the inverse error function, as in ONNX's reference.
fn probit(probability: f32) -> f32 {
    const A: f32 = 0.147;
    let x = 2.0 * probability - 1.0;
    let log = ((1.0 - x) * (1.0 + x)).ln();
    #[allow(clippy::approx_constant, reason = "the reference has just these digits")]
    let middle = 2.0 / (3.14159 * A) + 0.5 * log;
    (2.0 * ((middle * middle - log / A).sqrt() - middle)).sqrt().copysign(x)
}

/// Puts a score for the first of two classes before each score for the second.
#[derive(Clone, Copy, Debug)]
pub enum OtherClass {
    Negated,
    /// What the score lacks of 1.
    Complement,
}

impl Op for OtherClass {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let scores = args.tensor(0)?;
        dispatch!(scores.dtype(), float, T => {
            let whole = if matches!(self, Self::Negated) { 0.0 } else { 1.0 };
            let pairs = scores.as_slice::<T>()?.iter().flat_map(|&score| [whole - score, score]);
            Ok(cx.collect(&[scores.len(), 2], pairs)?.into())
        })
    }
}

/// Which class a row of scores stands for. Of equal scores, the first wins.
#[derive(Clone, Copy, Debug)]
pub enum Choice {
    Highest,
    /// A forest's -0 does not count, as no tree voted for that class.
    HighestWithVotes,
    /// The second class if the row's last score is above this, and else the first.
    SecondIfAbove(f64),
    /// The second class if any score is above this, and else the highest.
    SecondIfAnyAbove(f64),
}

/// Gives a label for each row of scores.
#[derive(Debug)]
pub struct PickLabel {
    pub labels: Tensor,
    pub choice: Choice,
}

impl Op for PickLabel {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let scores = args.tensor(0)?;
        let (rows, width) = rows_of(scores)?;
        ensure!(width > 0, "there are no scores to choose from");
        let classes = dispatch!(scores.dtype(), float, T => {
            let scores = scores.as_slice::<T>()?.chunks_exact(width);
            cx.collect(&[rows], scores.map(|scores| self.choice.class(scores) as i64))?
        });
        let labels = Gather::STRICT.gather(cx, &self.labels, &classes, 0)?;
        cx.recycle(classes);
        Ok(labels.into())
    }

    fn is_step_function(&self) -> bool {
        true
    }
}

impl Choice {
    #[inline]
    fn class<T: Float + Into<f64>>(self, scores: &[T]) -> usize {
        let highest = |counts: fn(T) -> bool| {
            let classes = (0..scores.len()).filter(|&class| counts(scores[class]));
            classes.reduce(|best, next| if scores[next] > scores[best] { next } else { best })
        };
        match self {
            Self::SecondIfAbove(limit) => usize::from(scores[scores.len() - 1].into() > limit),
            Self::SecondIfAnyAbove(limit) if scores.iter().any(|&x| x.into() > limit) => 1,
            Self::HighestWithVotes => {
                highest(|score| !(score.is_zero() && score.is_sign_negative())).unwrap_or(0)
            }
            _ => highest(|_| true).unwrap_or(0),
        }
    }
}
