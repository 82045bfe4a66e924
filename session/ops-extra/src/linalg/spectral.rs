//! Eigenvalues and singular values, by Jacobi's rotations.

use runtime::{Context, OpResult};

use super::matrix::{Matrix, Scalar, dot};
use super::triangular::qr;

/// Convergence is quadratic, so only a matrix that is not finite gets this far.
const MAX_SWEEPS: usize = 60;

/// The rotation that makes a Hermitian matrix of two rows diagonal.
#[derive(Clone, Copy)]
struct Rotation<T> {
    cosine: T,
    sine: T,
}

impl<T: Scalar> Rotation<T> {
    /// None if the matrix is diagonal as far as can be told.
    fn new(first: f64, corner: T, last: f64) -> Option<Self> {
        if corner.abs() <= f64::EPSILON * first.abs().sqrt() * last.abs().sqrt() {
            return None;
        }
        let cotangent = (last - first) / (2.0 * corner.abs());
        let tangent = cotangent.signum() / (cotangent.abs() + cotangent.hypot(1.0));
        let cosine = tangent.hypot(1.0).recip();
        Some(Self { cosine: T::real(cosine), sine: corner.phase() * T::real(tangent * cosine) })
    }

    fn rotate(self, x: T, y: T) -> (T, T) {
        (self.cosine * x - self.sine * y, self.sine.conj() * x + self.cosine * y)
    }

    fn rotate_rows(self, matrix: &mut Matrix<T>, rows: [usize; 2]) {
        matrix.pairs(rows, 0).for_each(|(x, y)| (*x, *y) = self.rotate(*x, *y));
    }
}

/// Calls `rotate` on every pair of rows, until it changes none. Gives all the rotations together.
fn sweep<T: Scalar>(
    cx: &Context,
    size: usize,
    rotate: &mut dyn FnMut([usize; 2]) -> Option<Rotation<T>>,
) -> OpResult<Matrix<T>> {
    let mut rotations = Matrix::identity(size, size);
    for _ in 0..MAX_SWEEPS {
        let mut is_settled = true;
        for p in 0..size {
            cx.check_interrupt()?;
            for q in p + 1..size {
                if let Some(rotation) = rotate([p, q]) {
                    rotation.rotate_rows(&mut rotations, [p, q]);
                    is_settled = false;
                }
            }
        }
        if is_settled {
            break;
        }
    }
    Ok(rotations)
}

fn ascending(values: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&i, &j| values[i].total_cmp(&values[j]));
    order
}

fn as_row<T: Scalar>(values: &[f64], order: &[usize]) -> Matrix<T> {
    Matrix::from_fn(1, order.len(), &|_, j| T::real(values[order[j]]))
}

/// The ascending eigenvalues of a Hermitian matrix, given by its lower triangle, and the vectors.
pub(super) fn eigen<T: Scalar>(cx: &Context, lower: &Matrix<T>) -> OpResult<[Matrix<T>; 2]> {
    let size = lower.rows;
    let mirrored = |i, j| if i >= j { lower[(i, j)] } else { lower[(j, i)].conj() };
    let mut a = Matrix::from_fn(size, size, &mirrored);
    let rotations = sweep(cx, size, &mut |[p, q]| {
        let rotation = Rotation::new(a[(p, p)].re(), a[(p, q)], a[(q, q)].re())?;
        rotation.rotate_rows(&mut a, [p, q]);
        let adjoint = Rotation { sine: rotation.sine.conj(), ..rotation };
        (0..size).for_each(|i| (a[(i, p)], a[(i, q)]) = adjoint.rotate(a[(i, p)], a[(i, q)]));
        (a[(p, q)], a[(q, p)]) = (T::zero(), T::zero());
        Some(rotation)
    })?;
    let values: Vec<f64> = (0..size).map(|k| a[(k, k)].re()).collect();
    let order = ascending(&values);
    Ok([as_row(&values, &order), rotations.pick_rows(&order).adjoint()])
}

/// The descending singular values, and the left and the right vectors: all, or one for each value.
pub fn singular<T: Scalar>(cx: &Context, a: &Matrix<T>, is_full: bool) -> OpResult<[Matrix<T>; 3]> {
    if a.rows > a.columns {
        let [values, right, left] = singular(cx, &a.adjoint(), is_full)?;
        return Ok([values, left, right]);
    }
    let mut a = a.clone();
    let square = |row: &[T]| dot(row, row).re();
    let rotations = sweep(cx, a.rows, &mut |[p, q]| {
        let rotation = Rotation::new(square(a.row(p)), dot(a.row(q), a.row(p)), square(a.row(q)))?;
        rotation.rotate_rows(&mut a, [p, q]);
        Some(rotation)
    })?;
    let values: Vec<f64> = (0..a.rows).map(|k| square(a.row(k)).sqrt()).collect();
    let order: Vec<usize> = ascending(&values).into_iter().rev().collect();
    // The rows are orthogonal by now. This scales them, and makes up for those that are zero.
    let [mut right, r] =
        qr(&a.pick_rows(&order).adjoint(), if is_full { a.columns } else { a.rows });
    for k in 0..a.rows {
        (0..a.columns).for_each(|i| right[(i, k)] *= r[(k, k)].phase());
    }
    Ok([as_row(&values, &order), rotations.pick_rows(&order).adjoint(), right])
}
