//! Linear algebra on batches of matrices, in double precision.

mod matrix;
mod spectral;
mod triangular;

use ndtensor::{Complex64, DType, Tensor};
use ops::nn::source_index;
use ops::util::{broadcast_shapes, expect_same_dtype, volume};
use runtime::{Args, Context, Dims, Fault, Op, OpResult, Outputs, bail, ensure};
use smallvec::smallvec;

use matrix::{Matrix, Scalar};
use spectral::{eigen, singular};
use triangular::{Lu, cholesky, qr, substitute};

/// Operands: the matrices and, for those that solve, the right-hand sides. Batches broadcast.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinearAlgebra {
    Determinant,
    /// Gives the sign, and the logarithm of the magnitude.
    LogDeterminant,
    Inverse {
        adjoint: bool,
    },
    Solve {
        adjoint: bool,
    },
    SolveTriangular {
        lower: bool,
        adjoint: bool,
    },
    /// The solution of least error, and then of least norm. With `is_damped`, a third operand
    /// weighs the norm's square against the error's.
    LeastSquares {
        is_damped: bool,
    },
    /// A matrix that is not positive definite gives NaN.
    Cholesky,
    /// Gives both factors in one matrix, and the order of the rows.
    Lu,
    Qr {
        is_full: bool,
    },
    /// Of a Hermitian matrix: the values, and the vectors.
    Eigen,
    /// The values, and the left and the right vectors.
    Singular {
        is_full: bool,
    },
}

impl Op for LinearAlgebra {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        match args.tensor(0)?.dtype() {
            dtype if dtype.is_complex() => self.run_as::<Complex64>(args, cx),
            dtype if dtype.is_float() => self.run_as::<f64>(args, cx),
            other => Err(Fault::dtype(other)),
        }
    }
}

/// A batch of matrices.
struct Batch {
    values: Tensor,
    sizes: Dims,
    rows: usize,
    columns: usize,
}

impl Batch {
    fn new(cx: &mut Context, x: &Tensor, dtype: DType) -> OpResult<Self> {
        let &[ref sizes @ .., rows, columns] = x.shape() else {
            bail!("a matrix must have at least two axes");
        };
        Ok(Self { values: cx.cast(x, dtype)?, sizes: sizes.into(), rows, columns })
    }

    fn matrix<T: Scalar>(&self, index: usize, batch: &[usize]) -> OpResult<Matrix<T>> {
        let len = self.rows * self.columns;
        let values =
            &self.values.as_slice()?[source_index(index, batch, &self.sizes) * len..][..len];
        Ok(Matrix { rows: self.rows, columns: self.columns, values: values.to_vec() })
    }
}

impl LinearAlgebra {
    fn run_as<T: Scalar>(self, args: &Args, cx: &mut Context) -> OpResult<Outputs> {
        /// How many copies of a matrix an algorithm holds at most.
        const WORKING_COPIES: usize = 4;
        let (first, second) = (args.tensor(0)?, args.optional(1)?.unwrap_or(args.tensor(0)?));
        expect_same_dtype(first, second)?;
        let (a, b) = (Batch::new(cx, first, T::DTYPE)?, Batch::new(cx, second, T::DTYPE)?);
        ensure!(a.rows == b.rows, "the matrix and the right-hand side must have as many rows");
        let batch = broadcast_shapes(&a.sizes, &b.sizes)?;
        let damping = if args.has(2) { args.scalar(2)? } else { 0.0 };
        let mut results = Vec::new();
        for shape in self.shapes(a.rows, a.columns, b.columns)? {
            results.push(cx.zeros(T::DTYPE, &[&batch[..], &shape].concat())?);
        }
        let count = if results.iter().all(Tensor::is_empty) { 0 } else { volume(&batch) };
        cx.reserve(T::DTYPE, &[WORKING_COPIES.min(count), a.rows, a.columns])?;
        for index in 0..count {
            cx.check_interrupt()?;
            let matrices = [a.matrix::<T>(index, &batch)?, b.matrix(index, &batch)?];
            let precision = precision(first.dtype());
            for (result, part) in
                results.iter_mut().zip(self.apply(cx, matrices, damping, precision)?)
            {
                let len = part.values.len();
                result.as_mut_slice()?[index * len..][..len].copy_from_slice(&part.values);
            }
        }
        let dtypes = [first.dtype(), if self == Self::Lu { DType::I64 } else { first.dtype() }];
        results.iter().zip(dtypes.iter().cycle()).map(|(x, &dtype)| cx.cast(x, dtype)).collect()
    }

    /// The shapes of the results for one matrix, and right-hand sides of `sides` columns.
    fn shapes(self, rows: usize, columns: usize, sides: usize) -> OpResult<Vec<Dims>> {
        let least = rows.min(columns);
        let basis = |size, is_full| -> Dims { smallvec![size, if is_full { size } else { least }] };
        Ok(match self {
            Self::LeastSquares { .. } => vec![smallvec![columns, sides]],
            Self::Qr { is_full } => {
                vec![basis(rows, is_full), smallvec![basis(rows, is_full)[1], columns]]
            }
            Self::Singular { is_full } => {
                vec![smallvec![least], basis(rows, is_full), basis(columns, is_full)]
            }
            _ if rows != columns => bail!("the matrices must be square"),
            Self::Determinant => vec![Dims::new()],
            Self::LogDeterminant => vec![Dims::new(); 2],
            Self::Lu => vec![smallvec![rows, rows], smallvec![rows]],
            Self::Eigen => vec![smallvec![rows], smallvec![rows, rows]],
            _ => vec![smallvec![rows, sides]],
        })
    }

    fn apply<T: Scalar>(
        self,
        cx: &Context,
        [a, b]: [Matrix<T>; 2],
        damping: f64,
        precision: f64,
    ) -> OpResult<Vec<Matrix<T>>> {
        let size = a.rows;
        let scalar = |value: T| Matrix { rows: 1, columns: 1, values: vec![value] };
        let oriented = |a: Matrix<T>, adjoint: bool| if adjoint { a.adjoint() } else { a };
        Ok(match self {
            Self::Determinant => vec![scalar(Lu::new(a).pivots().fold(T::one(), T::mul))],
            Self::LogDeterminant => {
                let lu = Lu::new(a);
                let log: f64 = lu.pivots().map(|pivot| pivot.abs().ln()).sum();
                let sign = lu.pivots().map(T::phase).fold(T::real(log.is_finite().into()), T::mul);
                vec![scalar(sign), scalar(T::real(log))]
            }
            Self::Inverse { adjoint } => {
                vec![
                    Lu::new(oriented(a, adjoint))
                        .invertible()?
                        .solve(&Matrix::identity(size, size)),
                ]
            }
            Self::Solve { adjoint } => vec![Lu::new(oriented(a, adjoint)).invertible()?.solve(&b)],
            Self::SolveTriangular { lower, adjoint } => {
                vec![substitute(&oriented(a, adjoint), lower != adjoint, b)]
            }
            Self::LeastSquares { is_damped } => {
                let [values, left, mut right] = singular(cx, &a, false)?;
                let negligible = precision
                    * values.columns as f64
                    * values.row(0).first().map_or(0.0, |x| x.re());
                for (weight, value) in right.values.iter_mut().zip(values.values.iter().cycle()) {
                    *weight *= T::real(match value.re() {
                        value if is_damped && damping > 0.0 => value / (value * value + damping),
                        value if value <= negligible => 0.0,
                        value => value.recip(),
                    });
                }
                vec![right.times(&left.adjoint().times(&b))]
            }
            Self::Cholesky => {
                let undefined = |i, j| T::real(if i >= j { f64::NAN } else { 0.0 });
                vec![cholesky(&a).unwrap_or_else(|| Matrix::from_fn(size, size, &undefined))]
            }
            Self::Lu => {
                let Lu { factors, order, .. } = Lu::new(a).invertible()?;
                vec![factors, Matrix::from_fn(1, size, &|_, j| T::real(order[j] as f64))]
            }
            Self::Qr { is_full } => qr(&a, if is_full { size } else { size.min(a.columns) }).into(),
            Self::Eigen => eigen(cx, &a)?.into(),
            Self::Singular { is_full } => singular(cx, &a, is_full)?.into(),
        })
    }
}

/// The relative rounding error that the operands come with.
fn precision(dtype: DType) -> f64 {
    if matches!(dtype, DType::F64 | DType::C128) { f64::EPSILON } else { f32::EPSILON.into() }
}
