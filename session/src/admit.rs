//! Checks a fed tensor against what the graph declares, and casts it.

use graphpass::{Dim, Fact, Graph, NamedOp, Operator};
use ndtensor::{Complex64, DType, Element, Tensor};
use rustc_hash::FxHashSet;

use crate::{Error, Model, Result, Signature, TensorSpec};

/// How many elements are widened at a time, to be compared.
const BLOCK_LEN: usize = 4096;

pub(crate) struct Feed {
    pub(crate) name: String,
    pub(crate) fact: Fact,
    casting: Casting,
}

/// What a feed of another dtype may lose. No cast may overflow.
#[derive(Clone, Copy, PartialEq)]
enum Casting {
    Refused,
    /// Only the last bits of a float.
    Exact,
    /// Also fractions, and the last bits of an integer that becomes a float.
    Truncating,
}

impl Feed {
    /// The feeds of a cut graph. `truncates` is `None` if no feed is cast.
    pub(crate) fn all(
        model: &Model,
        cut: &Graph<NamedOp>,
        names: &[String],
        truncates: Option<bool>,
    ) -> Vec<Self> {
        let inputs = model.signatures().iter().flat_map(Signature::inputs);
        let inputs: FxHashSet<_> =
            inputs.map(|input| model.graph().find_tensor(&input.tensor)).collect();
        let feed = |(name, &parameter): (&String, _)| {
            let is_input = inputs.contains(&model.graph().find_tensor(name));
            let casting = match truncates {
                None => Casting::Refused,
                Some(true) if !is_input => Casting::Truncating,
                Some(_) => Casting::Exact,
            };
            Self { name: name.clone(), fact: cut.op(parameter).output_fact(0), casting }
        };
        names.iter().zip(cut.parameters()).map(feed).collect()
    }

    /// A variable's new value is held to the rules of a signature's input.
    pub(crate) fn of_variable(spec: &TensorSpec, casts: bool) -> Self {
        let casting = if casts { Casting::Exact } else { Casting::Refused };
        Self { name: spec.name.clone(), fact: spec.fact.clone(), casting }
    }

    /// The same feed, for a tensor of any shape inside its value.
    pub(crate) fn of_dtype(&self, dtype: Option<DType>) -> Self {
        Self { name: self.name.clone(), fact: Fact::UNKNOWN.with_dtype(dtype), ..*self }
    }

    /// Whether such a tensor is fed as it is.
    pub(crate) fn takes(&self, dtype: DType, shape: &[usize]) -> bool {
        self.fact.shape().is_none_or(|declared| fits(shape, declared))
            && self.fact.dtype().is_none_or(|declared| declared == dtype)
    }

    /// The tensor as the graph wants it. The optimiser relies on what is checked here.
    pub(crate) fn admit(&self, tensor: Tensor) -> Result<Tensor> {
        if self.fact.shape().is_some_and(|declared| !fits(tensor.shape(), declared)) {
            let (shape, fact) = (tensor.shape(), &self.fact);
            return Err(self.refuse(format!("has the shape {shape:?}, but must be {fact}")));
        }
        match self.fact.dtype() {
            Some(dtype) if dtype != tensor.dtype() => self.cast(&tensor, dtype),
            _ => Ok(tensor),
        }
    }

    #[cold]
    fn cast(&self, tensor: &Tensor, to: DType) -> Result<Tensor> {
        let from = tensor.dtype();
        let loses_meaning =
            [from, to].contains(&DType::String) || from.is_complex() && !to.is_complex();
        let may_cast = self.casting != Casting::Refused;
        let failed = |error: ndtensor::Error| self.refuse(error.to_string());
        if tensor.is_empty() && may_cast {
            // NumPy calls an empty list float64, whatever it was meant to hold.
            return Tensor::zeros(to, tensor.shape()).map_err(failed);
        }
        if loses_meaning || !may_cast {
            return Err(self.refuse(format!("is {from}, but must be {to}")));
        }
        let cast = tensor.cast(to).map_err(failed)?;
        match first_misfit(tensor, &cast, self.casting == Casting::Truncating).map_err(failed)? {
            Some(value) => Err(self.refuse(format!("holds {value}, which {to} cannot"))),
            None => Ok(cast),
        }
    }

    fn refuse(&self, reason: String) -> Error {
        Error::feed(&self.name, reason)
    }
}

fn fits(shape: &[usize], declared: &[Dim]) -> bool {
    let allows = |dim: &Dim, size: usize| dim.known().is_none_or(|known| known == size as i64);
    shape.len() == declared.len()
        && declared.iter().zip(shape).all(|(dim, &size)| allows(dim, size))
}

/// The first element of `fed` that lost more than it may on its way into `cast`.
fn first_misfit(fed: &Tensor, cast: &Tensor, truncates: bool) -> ndtensor::Result<Option<String>> {
    let (from, to) = (fed.dtype(), cast.dtype());
    let bits = 8 * to.size();
    let range: Option<std::ops::Range<i128>> = match to {
        DType::Bool => Some(0..2),
        _ if !to.is_integer() => None,
        _ if to.is_signed() => Some(-(1 << (bits - 1))..1 << (bits - 1)),
        _ => Some(0..1 << bits),
    };
    let stays_finite = |before: f64, after: f64| after.is_finite() || !before.is_finite();
    let keeps_integer = |before: i128, after: f64| match &range {
        Some(range) => range.contains(&before),
        None => after.is_finite() && (truncates || after as i128 == before),
    };
    match &range {
        _ if from.is_complex() => find(fed, cast, |before: Complex64, after: Complex64| {
            stays_finite(before.re, after.re) && stays_finite(before.im, after.im)
        }),
        None if from.is_float() => find(fed, cast, stays_finite),
        Some(range) if from.is_float() => find(fed, cast, |before: f64, after: f64| {
            // 0.5 would be true, which is no truncation.
            let is_kept = before == after || truncates && to != DType::Bool && !before.is_nan();
            is_kept && range.contains(&(before as i128))
        }),
        _ if from.is_signed() => find(fed, cast, |n: i64, after| keeps_integer(n.into(), after)),
        _ => find(fed, cast, |n: u64, after| keeps_integer(n.into(), after)),
    }
}

/// The first element that `is_kept` denies, with the two tensors read as `A` and `B`.
fn find<A: Element + Copy + ToString, B: Element + Copy>(
    fed: &Tensor,
    cast: &Tensor,
    is_kept: impl Fn(A, B) -> bool,
) -> ndtensor::Result<Option<String>> {
    let len = fed.len();
    let (fed, cast) = (fed.reshape(&[len])?, cast.reshape(&[len])?);
    for start in (0..len).step_by(BLOCK_LEN) {
        let block = start..len.min(start + BLOCK_LEN);
        let before = fed.rows(block.clone())?.cast(A::DTYPE)?;
        let after = cast.rows(block)?.cast(B::DTYPE)?;
        let mut pairs = before.as_slice::<A>()?.iter().zip(after.as_slice::<B>()?);
        if let Some(at) = pairs.position(|(&before, &after)| !is_kept(before, after)) {
            // Widened, a float32 of 0.2 would be shown with digits that nobody gave it.
            return Ok(Some(match fed.as_slice::<f32>() {
                Ok(singles) => singles[start + at].to_string(),
                Err(_) => before.as_slice::<A>()?[at].to_string(),
            }));
        }
    }
    Ok(None)
}
