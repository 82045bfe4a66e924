//! Factorisations into triangular matrices, and what they solve.

use runtime::{OpResult, ensure};

use super::matrix::{Matrix, Scalar, dot};

/// Gaussian elimination with partial pivoting.
pub(super) struct Lu<T> {
    /// The upper factor, and below the diagonal the lower one, whose diagonal is all ones.
    pub(super) factors: Matrix<T>,
    /// Which row of the matrix each row of their product is.
    pub(super) order: Vec<usize>,
    is_odd: bool,
}

impl<T: Scalar> Lu<T> {
    pub(super) fn new(mut a: Matrix<T>) -> Self {
        let (mut order, mut is_odd): (Vec<_>, _) = ((0..a.rows).collect(), false);
        for k in 0..a.rows {
            let larger = |best, i| if a[(i, k)].abs() > a[(best, k)].abs() { i } else { best };
            let pivot = (k + 1..a.rows).fold(k, larger);
            if pivot != k {
                a.pairs([k, pivot], 0).for_each(|(x, y)| std::mem::swap(x, y));
                order.swap(k, pivot);
                is_odd = !is_odd;
            }
            if a[(k, k)].is_zero() {
                continue;
            }
            for i in k + 1..a.rows {
                let factor = a[(i, k)] / a[(k, k)];
                a[(i, k)] = factor;
                a.pairs([i, k], k + 1).for_each(|(x, y)| *x -= factor * *y);
            }
        }
        Self { factors: a, order, is_odd }
    }

    /// Numbers whose product is the determinant.
    pub(super) fn pivots(&self) -> impl Iterator<Item = T> {
        let sign = if self.is_odd { -T::one() } else { T::one() };
        (0..self.factors.rows).map(|k| self.factors[(k, k)]).chain([sign])
    }

    pub(super) fn invertible(self) -> OpResult<Self> {
        ensure!(self.pivots().all(|pivot| !pivot.is_zero()), "the matrix is not invertible");
        Ok(self)
    }

    pub(super) fn solve(&self, b: &Matrix<T>) -> Matrix<T> {
        let mut lower = self.factors.clone();
        (0..lower.rows).for_each(|k| lower[(k, k)] = T::one());
        substitute(&self.factors, false, substitute(&lower, true, b.pick_rows(&self.order)))
    }
}

/// Solves `a x = b`, and reads only one triangle of `a`.
pub(super) fn substitute<T: Scalar>(a: &Matrix<T>, is_lower: bool, mut b: Matrix<T>) -> Matrix<T> {
    for nth in 0..a.rows {
        let i = if is_lower { nth } else { a.rows - 1 - nth };
        for k in if is_lower { 0..i } else { i + 1..a.rows } {
            let factor = a[(i, k)];
            b.pairs([i, k], 0).for_each(|(x, y)| *x -= factor * *y);
        }
        (0..b.columns).for_each(|j| b[(i, j)] /= a[(i, i)]);
    }
    b
}

/// The lower factor, from the lower triangle, if the matrix is positive definite.
pub(super) fn cholesky<T: Scalar>(a: &Matrix<T>) -> Option<Matrix<T>> {
    let mut lower = Matrix::identity(a.rows, a.rows);
    for (i, j) in (0..a.rows).flat_map(|i| (0..=i).map(move |j| (i, j))) {
        let rest = a[(i, j)] - dot(&lower.row(j)[..j], &lower.row(i)[..j]);
        lower[(i, j)] = match i == j {
            true if rest.re() <= 0.0 => return None,
            true => T::real(rest.re().sqrt()),
            false => rest / lower[(j, j)],
        };
    }
    Some(lower)
}

/// Householder's method. Gives that many columns of the unitary factor, and as many rows of the
/// triangular one.
pub(super) fn qr<T: Scalar>(a: &Matrix<T>, kept: usize) -> [Matrix<T>; 2] {
    // Columns are worked on, so both factors are held as their adjoints.
    let (mut r, mut mirrors) = (a.adjoint(), Vec::new());
    for k in 0..a.rows.min(a.columns) {
        let mut normal = r.row(k)[k..].to_vec();
        let (head, tail) = (normal[0], dot(&normal[1..], &normal[1..]).re());
        if tail == 0.0 && head.im() == 0.0 {
            continue;
        }
        let length = (head.abs().powi(2) + tail).sqrt();
        let image = T::real(if head.re() >= 0.0 { -length } else { length });
        normal.iter_mut().for_each(|x| *x /= head - image);
        normal[0] = T::one();
        let gain = (image - head) / image;
        reflect(&mut r, k, &normal, gain.conj());
        mirrors.push((k, normal, gain));
    }
    let mut q = Matrix::identity(kept, a.rows);
    mirrors.iter().rev().for_each(|(k, normal, gain)| reflect(&mut q, *k, normal, *gain));
    let upper = |i, j| if i <= j { r[(j, i)].conj() } else { T::zero() };
    [q.adjoint(), Matrix::from_fn(kept, a.columns, &upper)]
}

/// Reflects the part of `matrix` from row and column `first` on.
fn reflect<T: Scalar>(matrix: &mut Matrix<T>, first: usize, normal: &[T], gain: T) {
    for row in matrix.values.chunks_exact_mut(matrix.columns).skip(first) {
        let share = gain * dot(normal, &row[first..]);
        row[first..].iter_mut().zip(normal).for_each(|(x, &along)| *x -= share * along);
    }
}
