//! The conversions that std's traits promise.

use crate::{ByteString, Element, Error, Result, Tensor};

/// What a tensor is made from: an element, text, or an array of those, to any depth.
///
/// One item makes a tensor of its own shape. A `Vec`, a slice or an iterator of them adds a first
/// axis. A `Vec` of elements or of their arrays is taken over without a copy. The trait is sealed.
///
/// ```
/// # use ndtensor::{DType, Tensor};
/// assert_eq!(Tensor::from(0.5f32).rank(), 0);
/// assert_eq!(Tensor::from([[1, 2, 3], [4, 5, 6]]).shape(), [2, 3]);
/// assert_eq!(Tensor::from(vec!["one".to_owned()]).dtype(), DType::String);
///
/// let points: Tensor = (0..10).map(|x| [x, x * x]).collect();
/// assert_eq!(points.shape(), [10, 2]);
/// assert_eq!(Vec::<i32>::try_from(points)?[19], 81);
/// # Ok::<(), ndtensor::Error>(())
/// ```
pub trait Item: sealed::Flatten {}

impl<T: sealed::Flatten> Item for T {}

mod sealed {
    pub trait Flatten: Sized {
        type Element: crate::Element;

        /// Appends the lengths of its own axes.
        fn push_axes(_: &mut Vec<usize>) {}

        fn flatten(items: Vec<Self>) -> Vec<Self::Element>;
    }
}

use sealed::Flatten;

impl<T: Element> Flatten for T {
    type Element = T;

    fn flatten(elements: Vec<T>) -> Vec<T> {
        elements
    }
}

impl Flatten for &str {
    type Element = ByteString;

    fn flatten(texts: Vec<Self>) -> Vec<ByteString> {
        texts.into_iter().map(Into::into).collect()
    }
}

impl Flatten for String {
    type Element = ByteString;

    fn flatten(texts: Vec<Self>) -> Vec<ByteString> {
        texts.into_iter().map(Into::into).collect()
    }
}

impl<T: Item, const N: usize> Flatten for [T; N] {
    type Element = T::Element;

    fn push_axes(shape: &mut Vec<usize>) {
        shape.push(N);
        T::push_axes(shape);
    }

    fn flatten(rows: Vec<Self>) -> Vec<T::Element> {
        T::flatten(rows.into_flattened())
    }
}

fn from_items<T: Item>(mut shape: Vec<usize>, items: Vec<T>) -> Tensor {
    T::push_axes(&mut shape);
    // Only empty arrays, which take no memory, can be too many.
    Tensor::from_vec(&shape, T::flatten(items)).expect("capacity overflow")
}

impl<T: Item> From<T> for Tensor {
    fn from(item: T) -> Self {
        from_items(Vec::new(), vec![item])
    }
}

impl<T: Item> From<Vec<T>> for Tensor {
    fn from(items: Vec<T>) -> Self {
        from_items(vec![items.len()], items)
    }
}

impl<T: Item + Clone> From<&[T]> for Tensor {
    fn from(items: &[T]) -> Self {
        items.to_vec().into()
    }
}

impl<T: Item> FromIterator<T> for Tensor {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Vec::from_iter(items).into()
    }
}

/// Shares the data, as a clone does.
impl From<&Tensor> for Tensor {
    fn from(tensor: &Tensor) -> Self {
        tensor.clone()
    }
}

/// As [`Tensor::into_vec`].
impl<T: Element> TryFrom<Tensor> for Vec<T> {
    type Error = Error;

    fn try_from(tensor: Tensor) -> Result<Self> {
        tensor.into_vec()
    }
}

/// As [`Tensor::as_slice`].
impl<'a, T: Element> TryFrom<&'a Tensor> for &'a [T] {
    type Error = Error;

    fn try_from(tensor: &'a Tensor) -> Result<Self> {
        tensor.as_slice()
    }
}
