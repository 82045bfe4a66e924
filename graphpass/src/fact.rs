//! What is known about a tensor before the graph runs.

use std::fmt;
use std::sync::Arc;

use ndtensor::{DType, Tensor};

use crate::tensors;

/// An integer that may not be known yet: a dimension, or an element of a small integer tensor.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dim {
    /// This number. Negative only as an element, such as the -1 in a reshape's target.
    Known(i64),
    /// A label from a file, such as `batch`. Inference does not take equal labels as equal sizes.
    Named(Arc<str>),
    /// Made by inference: within one graph, equal symbols stand for the same non-negative number.
    Symbol(u32),
    /// Any number.
    Unknown,
}

impl Dim {
    /// The number, if it is known.
    pub fn known(&self) -> Option<i64> {
        match self {
            Dim::Known(number) => Some(*number),
            _ => None,
        }
    }

    /// Whether the two are equal in every run. Unlike `==`, this is false for two unknowns.
    ///
    /// ```
    /// # use graphpass::Dim;
    /// assert!(Dim::Symbol(0).surely_equals(&Dim::Symbol(0)));
    /// assert!(!Dim::Unknown.surely_equals(&Dim::Unknown));
    /// ```
    pub fn surely_equals(&self, other: &Dim) -> bool {
        matches!(self, Dim::Known(_) | Dim::Symbol(_)) && self == other
    }
}

impl From<usize> for Dim {
    fn from(size: usize) -> Self {
        i64::try_from(size).map_or(Dim::Unknown, Dim::Known)
    }
}

impl fmt::Display for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Dim::Known(number) => write!(f, "{number}"),
            Dim::Named(label) => f.write_str(label),
            Dim::Symbol(symbol) => write!(f, "${symbol}"),
            Dim::Unknown => f.write_str("?"),
        }
    }
}

/// What holds for a tensor in every run. The default knows nothing.
///
/// ```
/// use graphpass::{DType, Dim, Fact};
///
/// let fact = Fact::of_dtype(DType::F32).with_shape([Dim::Unknown, Dim::Known(3)]);
/// assert_eq!(fact.rank(), Some(2));
/// assert_eq!(fact.known_shape(), None);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Fact {
    dtype: Option<DType>,
    shape: Option<Arc<[Dim]>>,
    elements: Option<Arc<[Dim]>>,
}

impl Fact {
    /// The most elements whose values a fact tracks.
    pub(crate) const MAX_ELEMENTS: usize = 64;

    /// Nothing is known.
    pub const UNKNOWN: Fact = Fact { dtype: None, shape: None, elements: None };

    /// Only the element type is known.
    pub fn of_dtype(dtype: DType) -> Self {
        Fact::UNKNOWN.with_dtype(dtype)
    }

    /// The type and shape of `tensor`, and its elements if they are a few integers.
    pub fn of_tensor(tensor: &Tensor) -> Self {
        let fact = Fact::of_dtype(tensor.dtype())
            .with_shape(tensor.shape().iter().map(|&size| Dim::from(size)));
        let is_small = tensor.len() <= Self::MAX_ELEMENTS;
        match is_small.then(|| tensors::integers(tensor)).flatten() {
            Some(numbers) => fact.with_elements(numbers.into_iter().map(Dim::Known)),
            None => fact,
        }
    }

    /// Sets or clears the element type.
    #[must_use]
    pub fn with_dtype(mut self, dtype: impl Into<Option<DType>>) -> Self {
        self.dtype = dtype.into();
        self
    }

    /// Sets the rank and the dimensions.
    #[must_use]
    pub fn with_shape(mut self, shape: impl IntoIterator<Item = Dim>) -> Self {
        self.shape = Some(shape.into_iter().collect());
        self
    }

    /// Sets the elements of a small integer tensor, in row-major order.
    ///
    /// ```
    /// # use graphpass::{DType, Dim, Fact};
    /// // The shape of a batch of unknown size, as a tensor.
    /// let shape = Fact::of_dtype(DType::I64).with_shape([2.into()]).with_elements([Dim::Unknown, 3.into()]);
    /// assert_eq!((shape.known_shape(), shape.known_elements()), (Some(vec![2]), None));
    /// ```
    #[must_use]
    pub fn with_elements(mut self, elements: impl IntoIterator<Item = Dim>) -> Self {
        self.elements = Some(elements.into_iter().collect());
        self
    }

    /// The shape alone, which is shared and not copied.
    pub(crate) fn shape_only(&self) -> Self {
        Fact { shape: self.shape.clone(), ..Fact::UNKNOWN }
    }

    /// Takes what is missing from `other`: its element type and, if it is trusted, its shape.
    pub(crate) fn completed_by(self, other: Fact, trusts_shape: bool) -> Self {
        let dtype = other.dtype.or(self.dtype);
        let best = if self.shape.is_none() && trusts_shape { other } else { self };
        best.with_dtype(dtype)
    }

    /// The element type.
    pub fn dtype(&self) -> Option<DType> {
        self.dtype
    }

    /// The number of dimensions.
    pub fn rank(&self) -> Option<usize> {
        self.shape().map(<[Dim]>::len)
    }

    /// The dimensions, if the rank is known.
    pub fn shape(&self) -> Option<&[Dim]> {
        self.shape.as_deref()
    }

    /// The dimensions, if every one is known.
    pub fn known_shape(&self) -> Option<Vec<usize>> {
        self.shape()?.iter().map(|dim| usize::try_from(dim.known()?).ok()).collect()
    }

    /// The elements of a small integer tensor, in row-major order.
    pub fn elements(&self) -> Option<&[Dim]> {
        self.elements.as_deref()
    }

    /// The elements of a small integer tensor, if every one is known.
    pub fn known_elements(&self) -> Option<Vec<i64>> {
        self.elements()?.iter().map(Dim::known).collect()
    }
}

/// As in `float32[batch, 3]`, with `?` for an unknown type or dimension and `[..]` for unknown rank.
impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.dtype {
            Some(dtype) => write!(f, "{dtype}")?,
            None => f.write_str("?")?,
        }
        write_shape(f, self.shape())
    }
}

fn write_shape(f: &mut fmt::Formatter<'_>, shape: Option<&[Dim]>) -> fmt::Result {
    match shape {
        Some(dims) => write_list(f, dims, |f, dim| write!(f, "{dim}")),
        None => f.write_str("[..]"),
    }
}

pub(crate) fn write_list<T>(
    f: &mut fmt::Formatter<'_>,
    items: &[T],
    write_item: impl Fn(&mut fmt::Formatter<'_>, &T) -> fmt::Result,
) -> fmt::Result {
    f.write_str("[")?;
    for (position, item) in items.iter().enumerate() {
        if position > 0 {
            f.write_str(", ")?;
        }
        write_item(f, item)?;
    }
    f.write_str("]")
}
