//! Inverses, determinants, solutions and Cholesky factors.

use ops::elementwise::Binary;
use ops::index::{Alignment, Band, FromDiagonals, GetDiagonals};
use ops::movement::Unsqueeze;
use ops_extra::linalg::LinearAlgebra;
use runtime::OpResult;

use super::products::times;
use super::{Rules, no_gradient};
use crate::backward::Backward;
use crate::term::Term;

const ALIGNMENT: Alignment = Alignment { upper_right: false, lower_right: false };

pub fn add(rules: &mut Rules) {
    rules.add(linear_algebra);
}

fn triangle(x: Term<'_>, is_lower: bool) -> Term<'_> {
    x.then(
        Band,
        &(if is_lower { [-1i64, 0] } else { [0, -1] }).map(|count| x.sheet.constant(count)),
    )
}

fn linear_algebra(op: &LinearAlgebra, at: &Backward) -> OpResult<()> {
    use LinearAlgebra::*;
    let ([a], y, g) = (at.operands()?, at.y(), at.g());
    let by_inverse = |scale: Term<'_>| {
        a.then(Inverse { adjoint: true }, &[])
            * Term { port: scale.port, ..a }.then(Unsqueeze, &[a.sheet.ints([-2, -1])])
    };
    let mut of_right = None;
    // The gradient for `a` of a solution `y`, given that for the right-hand side.
    let mut solved = |solve, adjoint: bool| {
        let right = *of_right.insert(a.then(solve, &[g]));
        -if adjoint {
            times(y, right.conj(), [false, true])
        } else {
            times(right, y.conj(), [false, true])
        }
    };
    let gradient = match *op {
        Determinant => by_inverse(g * y.conj()),
        LogDeterminant if a.dtype.is_none_or(|dtype| dtype.is_float()) && at.outputs.len() == 2 => {
            by_inverse(at.cotangents_or_zeros()[1])
        }
        Inverse { adjoint: false } => {
            -times(y.conj(), times(g, y.conj(), [false, true]), [true, false])
        }
        Inverse { adjoint: true } => -times(y, times(g.conj(), y, [true, false]), [false, false]),
        Solve { adjoint } => solved(Solve { adjoint: !adjoint }, adjoint).summed_to(a),
        SolveTriangular { lower, adjoint } => {
            triangle(solved(SolveTriangular { lower, adjoint: !adjoint }, adjoint), lower)
                .summed_to(a)
        }
        // As TensorFlow's, it is the symmetric gradient of a symmetric matrix.
        Cholesky => {
            let eye =
                a.then(GetDiagonals(ALIGNMENT), &[]).ones().then(FromDiagonals(ALIGNMENT), &[]);
            let inverse = y.then(SolveTriangular { lower: true, adjoint: false }, &[eye]);
            let middle =
                triangle(times(y.conj(), g, [true, false]), true).with(Binary::Div, eye + 1.0);
            let half = |flip| {
                times(
                    times(inverse.conj(), if flip { middle.conj() } else { middle }, [true, flip]),
                    inverse,
                    [false, false],
                )
            };
            (half(false) + half(true)) * 0.5
        }
        _ => return no_gradient(),
    };
    at.give(0, || gradient);
    at.optional(1)
        .zip(of_right)
        .into_iter()
        .for_each(|(right, gradient)| at.give(1, || gradient.summed_to(right)));
    Ok(())
}
