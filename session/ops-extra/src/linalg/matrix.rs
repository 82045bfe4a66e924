//! A small dense matrix of real or complex numbers in double precision.

use std::ops::{Index, IndexMut};

use ndtensor::{Complex64, Element};
use num_complex::ComplexFloat;
use num_traits::NumAssignOps;

pub(super) trait Scalar: Element + ComplexFloat<Real = f64> + NumAssignOps {
    fn real(value: f64) -> Self;

    /// The number of magnitude 1 in the same direction, or 1.
    fn phase(self) -> Self {
        if self.is_zero() { Self::one() } else { self / Self::real(self.abs()) }
    }
}

impl Scalar for f64 {
    fn real(value: f64) -> Self {
        value
    }
}

impl Scalar for Complex64 {
    fn real(value: f64) -> Self {
        value.into()
    }
}

#[derive(Clone)]
pub(super) struct Matrix<T> {
    pub(super) rows: usize,
    pub(super) columns: usize,
    pub(super) values: Vec<T>,
}

impl<T: Scalar> Matrix<T> {
    pub(super) fn from_fn(rows: usize, columns: usize, at: &dyn Fn(usize, usize) -> T) -> Self {
        let values =
            (0..rows * columns).map(|index| at(index / columns, index % columns)).collect();
        Self { rows, columns, values }
    }

    pub(super) fn identity(rows: usize, columns: usize) -> Self {
        Self::from_fn(rows, columns, &|i, j| T::real(f64::from(i == j)))
    }

    pub(super) fn adjoint(&self) -> Self {
        Self::from_fn(self.columns, self.rows, &|i, j| self[(j, i)].conj())
    }

    pub(super) fn times(&self, other: &Self) -> Self {
        let at = |i, j| sum((0..self.columns).map(|k| self[(i, k)] * other[(k, j)]));
        Self::from_fn(self.rows, other.columns, &at)
    }

    pub(super) fn row(&self, row: usize) -> &[T] {
        &self.values[row * self.columns..][..self.columns]
    }

    pub(super) fn pick_rows(&self, rows: &[usize]) -> Self {
        Self::from_fn(rows.len(), self.columns, &|i, j| self[(rows[i], j)])
    }

    /// The elements of two different rows, side by side from column `first` on.
    pub(super) fn pairs(
        &mut self,
        rows: [usize; 2],
        first: usize,
    ) -> impl Iterator<Item = (&mut T, &mut T)> {
        let spans = rows.map(|row| row * self.columns + first..(row + 1) * self.columns);
        let [upper, lower] = self.values.get_disjoint_mut(spans).unwrap_or_default();
        upper.iter_mut().zip(lower)
    }
}

pub(super) fn sum<T: Scalar>(terms: impl Iterator<Item = T>) -> T {
    terms.fold(T::zero(), |sum, term| sum + term)
}

/// The inner product, with `xs` conjugated.
pub(super) fn dot<T: Scalar>(xs: &[T], ys: &[T]) -> T {
    sum(xs.iter().zip(ys).map(|(x, &y)| x.conj() * y))
}

impl<T> Index<(usize, usize)> for Matrix<T> {
    type Output = T;

    fn index(&self, (row, column): (usize, usize)) -> &T {
        &self.values[row * self.columns + column]
    }
}

impl<T> IndexMut<(usize, usize)> for Matrix<T> {
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut T {
        &mut self.values[row * self.columns + column]
    }
}
