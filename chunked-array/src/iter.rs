//! Iterators over the elements.

use std::iter::{Chain, Flatten, FusedIterator};
use std::{slice, vec};

use crate::ChunkedArray;

/// References to the elements of a [`ChunkedArray`].
#[derive(Debug)]
pub struct Iter<'a, T>(Counted<Runs<slice::Iter<'a, Vec<T>>, slice::Iter<'a, T>>>);

/// Mutable references to the elements of a [`ChunkedArray`].
#[derive(Debug)]
pub struct IterMut<'a, T>(Counted<Runs<slice::IterMut<'a, Vec<T>>, slice::IterMut<'a, T>>>);

/// The elements of a [`ChunkedArray`], whose memory is freed as they are taken.
#[derive(Clone, Debug)]
pub struct IntoIter<T>(Counted<Flatten<vec::IntoIter<Vec<T>>>>);

type Runs<Whole, Rest> = Chain<Flatten<Whole>, Rest>;

impl<T> ChunkedArray<T> {
    /// The elements in order.
    pub fn iter(&self) -> Iter<'_, T> {
        let (whole, rest) = self.blocks.prefix(self.len());
        Iter(Counted::new(whole.iter().flatten().chain(rest), self.len()))
    }

    /// The elements in order, for writing.
    pub fn iter_mut(&mut self) -> IterMut<'_, T> {
        let len = self.len();
        let (whole, rest) = self.blocks.prefix_mut(len);
        IterMut(Counted::new(whole.iter_mut().flatten().chain(rest), len))
    }
}

impl<'a, T> IntoIterator for &'a ChunkedArray<T> {
    type Item = &'a T;
    type IntoIter = Iter<'a, T>;

    fn into_iter(self) -> Iter<'a, T> {
        self.iter()
    }
}

impl<'a, T> IntoIterator for &'a mut ChunkedArray<T> {
    type Item = &'a mut T;
    type IntoIter = IterMut<'a, T>;

    fn into_iter(self) -> IterMut<'a, T> {
        self.iter_mut()
    }
}

impl<T> IntoIterator for ChunkedArray<T> {
    type Item = T;
    type IntoIter = IntoIter<T>;

    fn into_iter(self) -> IntoIter<T> {
        let len = self.len();
        IntoIter(Counted::new(self.into_blocks().into_iter().flatten(), len))
    }
}

impl<T> Clone for Iter<'_, T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// An iterator with its length, which flattening loses.
#[derive(Clone, Debug)]
pub(crate) struct Counted<I> {
    items: I,
    left: usize,
}

impl<I> Counted<I> {
    pub(crate) fn new(items: I, len: usize) -> Self {
        Self { items, left: len }
    }
}

/// Implements the iterator traits for a type that is, or wraps at `$path`, a [`Counted`].
macro_rules! counted_iterator {
    ([$($generics:tt)*] $name:ty => $item:ty $(, $path:tt)?) => {
        impl<$($generics)*> Iterator for $name {
            type Item = $item;

            #[inline]
            fn next(&mut self) -> Option<$item> {
                self$(.$path)?.left = self$(.$path)?.left.checked_sub(1)?;
                self$(.$path)?.items.next()
            }

            fn size_hint(&self) -> (usize, Option<usize>) {
                (self$(.$path)?.left, Some(self$(.$path)?.left))
            }

            // Makes `sum`, `for_each` and the like one tight loop to a block.
            fn fold<B, F: FnMut(B, $item) -> B>(self, initial: B, step: F) -> B {
                self$(.$path)?.items.fold(initial, step)
            }
        }

        impl<$($generics)*> DoubleEndedIterator for $name {
            #[inline]
            fn next_back(&mut self) -> Option<$item> {
                self$(.$path)?.left = self$(.$path)?.left.checked_sub(1)?;
                self$(.$path)?.items.next_back()
            }
        }

        impl<$($generics)*> ExactSizeIterator for $name {}
        impl<$($generics)*> FusedIterator for $name {}
    };
}

counted_iterator!([I: DoubleEndedIterator] Counted<I> => I::Item);
counted_iterator!(['a, T] Iter<'a, T> => &'a T, 0);
counted_iterator!(['a, T] IterMut<'a, T> => &'a mut T, 0);
counted_iterator!([T] IntoIter<T> => T, 0);
