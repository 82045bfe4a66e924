//! Shapes that are known only in part.

use std::fmt;

use graphpass::Dim;
use ndtensor::Tensor;
use runtime::{Args, Dims, Ints, OpResult, ensure, ints};

const UNKNOWN: i64 = -1;

/// The sizes of the axes, -1 where one is unknown; nothing if even the rank is.
#[derive(Clone, Debug, Default)]
pub struct Pattern(Option<Ints>);

impl Pattern {
    pub fn exactly(shape: &[usize]) -> Self {
        Self(Some(shape.iter().map(|&size| size as i64).collect()))
    }

    pub fn declared(dims: Option<&[Dim]>) -> Self {
        Self(dims.map(|dims| dims.iter().map(|dim| dim.known().unwrap_or(UNKNOWN)).collect()))
    }

    /// An operand that is a vector of sizes, or the scalar -1, or left out.
    pub fn operand(args: &Args, index: usize) -> OpResult<Self> {
        let Some(tensor) = args.optional(index)? else { return Ok(Self(None)) };
        let sizes = ints(tensor)?;
        if tensor.rank() == 0 && sizes[0] == UNKNOWN {
            return Ok(Self(None));
        }
        let is_shape = tensor.rank() == 1 && sizes.iter().all(|&size| size >= UNKNOWN);
        ensure!(is_shape, "{sizes:?} is not a shape");
        Ok(Self(Some(sizes)))
    }

    pub fn to_tensor(&self) -> Tensor {
        self.0.as_ref().map_or(Tensor::scalar(UNKNOWN), |sizes| Tensor::vector(sizes.to_vec()))
    }

    pub fn size(&self, axis: usize) -> Option<usize> {
        usize::try_from(*self.0.as_ref()?.get(axis)?).ok()
    }

    /// The shape, if all of it is known.
    pub fn sizes(&self) -> Option<Dims> {
        self.0.as_ref()?.iter().map(|&size| usize::try_from(size).ok()).collect()
    }

    #[inline]
    pub fn allows(&self, shape: &[usize]) -> bool {
        let agrees = |(&known, &size): (&i64, &usize)| known == UNKNOWN || known == size as i64;
        let Some(sizes) = &self.0 else { return true };
        sizes.len() == shape.len() && sizes.iter().zip(shape).all(agrees)
    }

    /// All that either knows.
    pub fn merge(&self, other: &Self) -> OpResult<Self> {
        let (Some(ours), Some(theirs)) = (&self.0, &other.0) else {
            return Ok(Self(self.0.clone().or_else(|| other.0.clone())));
        };
        let pairs = ours.iter().zip(theirs);
        let agree = pairs.clone().all(|(a, b)| a == b || *a.min(b) == UNKNOWN);
        ensure!(agree && ours.len() == theirs.len(), "the shapes {self} and {other} disagree");
        Ok(Self(Some(pairs.map(|(a, b)| *a.max(b)).collect())))
    }

    /// The pattern of one row, and the number of rows if that is known.
    pub fn split_first(&self) -> OpResult<(Option<usize>, Self)> {
        let Some(sizes) = &self.0 else { return Ok((None, Self(None))) };
        ensure!(!sizes.is_empty(), "scalars cannot be joined");
        Ok((usize::try_from(sizes[0]).ok(), Self(Some(sizes[1..].into()))))
    }

    /// The pattern of any number of such rows.
    pub fn in_rows(&self) -> Self {
        Self(self.0.as_ref().map(|sizes| [UNKNOWN].iter().chain(sizes).copied().collect()))
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Some(sizes) => write!(f, "{sizes:?}"),
            None => f.write_str("<unknown>"),
        }
    }
}
