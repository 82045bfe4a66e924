//! The loss of a classifier on given labels.

use ndtensor::{DType, Tensor};
use runtime::{Args, Context, Dims, Op, OpResult, Outputs, bail, dispatch, ensure, halves_via_f32};

use crate::util::volume;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Summary {
    Each,
    Sum,
    /// The sum over that of the weights.
    Mean,
}

/// Operands: log-probabilities with the classes on axis 1, the labels, and optionally a weight for
/// each class.
#[derive(Debug)]
pub struct NegativeLogLikelihood {
    pub summary: Summary,
    pub ignored_label: Option<i64>,
}

impl Op for NegativeLogLikelihood {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [x, labels] = args.tensors()?;
        halves_via_f32!(self, args, cx, x.dtype());
        let &[batch, classes, ref rest @ ..] = x.shape() else {
            bail!("the scores must have at least two axes");
        };
        let shape: Dims = [batch].iter().chain(rest).copied().collect();
        ensure!(labels.shape() == &shape[..], "the labels must have the shape {shape:?}");
        let weights = args.optional(2)?.map(|weights| cx.cast(weights, DType::F64)).transpose()?;
        let weights = weights.as_ref().map(Tensor::as_slice::<f64>).transpose()?;
        ensure!(weights.is_none_or(|all| all.len() == classes), "each class must have a weight");
        let score: &dyn Fn(usize) -> f64 = match x.as_slice::<f32>() {
            Ok(scores) => &move |at| scores[at].into(),
            Err(_) => dispatch!(x.dtype(), [F64: f64], T => {
                let scores = x.as_slice::<T>()?;
                &move |at| scores[at]
            }),
        };

        let (mut losses, inner) = (cx.zeros(DType::F64, &shape)?, volume(rest));
        let (mut sum, mut total_weight) = (0.0, 0.0);
        for (at, (loss, label)) in
            losses.as_mut_slice::<f64>()?.iter_mut().zip(args.ints(1)?).enumerate()
        {
            if Some(label) == self.ignored_label {
                continue;
            }
            let Some(class) = usize::try_from(label).ok().filter(|&class| class < classes) else {
                bail!("the label {label} is out of range for {classes} classes");
            };
            let weight = weights.map_or(1.0, |weights| weights[class]);
            *loss = -weight * score((at / inner * classes + class) * inner + at % inner);
            (sum, total_weight) = (sum + *loss, total_weight + weight);
        }
        let result = match self.summary {
            Summary::Each => losses,
            Summary::Sum => Tensor::scalar(sum),
            Summary::Mean => Tensor::scalar(sum / total_weight),
        };
        Ok(cx.cast(&result, x.dtype())?.into())
    }
}
