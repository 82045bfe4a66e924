//! The collections that a run takes its named tensors from.

use ndtensor::Tensor;

/// Names with their tensors: any collection or iterator of pairs, or a borrowed list of them.
///
/// A name is any string. In pairs that are given away, the value is whatever converts into a
/// [`Tensor`], and a run may reuse its memory. `Kind` only tells the two cases apart, and is inferred.
///
/// ```
/// # use std::collections::HashMap;
/// # use session::{DType, Tensor};
/// # let g = session::build::GraphBuilder::new();
/// # let _ = (g.placeholder("x", DType::F32, &[-1]) * 2.0).named("y");
/// # let session = g.session()?;
/// let borrowed = session.run(&[("x", Tensor::from([1f32]))], &["y"])?;
/// let converted = session.run([("x", vec![1f32])], &["y"])?;
/// let by_name = HashMap::from([("x".to_owned(), Tensor::from([1f32]))]);
/// assert_eq!(session.run(&by_name, &["y"])?, borrowed);
/// assert_eq!(session.run(by_name, &["y"])?, converted);
/// # Ok::<(), session::Error>(())
/// ```
pub trait Feeds<Kind>: sealed::Pairs<Kind> {}

impl<Kind, T: sealed::Pairs<Kind>> Feeds<Kind> for T {}

mod sealed {
    pub trait Pairs<Kind> {
        fn into_pairs(self) -> Vec<(String, super::Tensor)>;
    }

    pub enum Owned {}
    pub enum Borrowed {}
}

use sealed::{Borrowed, Owned, Pairs};

impl<I: IntoIterator<Item = (N, T)>, N: AsRef<str>, T: Into<Tensor>> Pairs<Owned> for I {
    fn into_pairs(self) -> Vec<(String, Tensor)> {
        self.into_iter().map(|(name, value)| (name.as_ref().to_owned(), value.into())).collect()
    }
}

macro_rules! borrowed {
    (arrays of $($len:literal)+) => { borrowed!($([(N, Tensor); $len]),+); };
    ($($list:ty),+) => {$(
        impl<N: AsRef<str>> Pairs<Borrowed> for &$list {
            fn into_pairs(self) -> Vec<(String, Tensor)> {
                self.iter().map(|(name, value)| (name.as_ref().to_owned(), value.clone())).collect()
            }
        }
    )+};
}

borrowed!([(N, Tensor)], Vec<(N, Tensor)>);
// One impl for every length would leave the type of the names in `&[]` open.
borrowed!(arrays of 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32);

impl Pairs<Borrowed> for &[(&str, Tensor); 0] {
    fn into_pairs(self) -> Vec<(String, Tensor)> {
        Vec::new()
    }
}
