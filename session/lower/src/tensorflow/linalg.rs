//! Linear algebra.

use ops::elementwise::{Binary, Cast, Unary};
use ops::index::Gather;
use ops::movement::Transpose;
use ops_extra::linalg::LinearAlgebra::{
    Cholesky, Determinant, Eigen, Inverse, LeastSquares, LogDeterminant, Lu, Qr, Singular, Solve,
    SolveTriangular,
};
use runtime::OpResult;

use super::{Node, Ports, Table};

pub const RULES: Table = &[
    ("Cholesky", |n| n.direct(Cholesky)),
    ("ConjugateTranspose", |n| {
        Ok(vec![n.emit(Unary::Conj, [n.emit(Transpose, n.first_inputs::<2>()?)])])
    }),
    ("Cross", cross),
    ("LogMatrixDeterminant", |n| n.direct(LogDeterminant)),
    ("Lu", lu),
    ("MatrixDeterminant", |n| n.direct(Determinant)),
    ("MatrixInverse", |n| n.direct(Inverse { adjoint: n.attr("adjoint")? })),
    ("MatrixSolve", |n| n.direct(Solve { adjoint: n.attr("adjoint")? })),
    ("MatrixSolveLs", |n| n.direct(LeastSquares { is_damped: n.attr("fast")? })),
    ("MatrixTriangularSolve", |n| {
        n.direct(SolveTriangular { lower: n.attr("lower")?, adjoint: n.attr("adjoint")? })
    }),
    ("Qr", |n| n.direct(Qr { is_full: n.attr("full_matrices")? })),
    ("SelfAdjointEigV2", |n| spectrum(n, "compute_v", n.direct(Eigen)?)),
    ("Svd", |n| {
        spectrum(n, "compute_uv", n.direct(Singular { is_full: n.attr("full_matrices")? })?)
    }),
];

fn lu(n: &Node) -> OpResult<Ports> {
    let results = n.emit_many(Lu, [n.input(0)?], 2);
    Ok(vec![results[0], n.emit(Cast(n.attr("output_idx_type")?), [results[1]])])
}

/// Vectors that the attribute does not ask for are undefined, and so left off.
fn spectrum(n: &Node, has_vectors: &str, mut results: Ports) -> OpResult<Ports> {
    if !n.attr::<bool>(has_vectors)? {
        results.truncate(1);
    }
    Ok(results)
}

fn cross(n: &Node) -> OpResult<Ports> {
    let [a, b] = n.first_inputs()?;
    let turned = |x, by: i64| {
        n.emit(Gather::STRICT, [x, n.ints(&[by, (by + 1) % 3, (by + 2) % 3]), n.scalar(-1i64)])
    };
    // Each product has one whole operand, so an axis of any size but 3 does not broadcast.
    let terms = [n.emit(Binary::Mul, [a, turned(b, 1)]), n.emit(Binary::Mul, [turned(a, 1), b])];
    Ok(vec![turned(n.emit(Binary::Sub, terms), 1)])
}
