//! The right operand of a kernel's own matrix products, packed once if it is a constant.

use std::fmt;
use std::sync::{Arc, OnceLock};

use tensorill_kernels::{Cpu, Epilogue, Matrix, MatrixMut, PackedMatrix, matmul, matmul_unpacked};

/// A kernel's place for the packed form of one operand.
pub(crate) struct PackedOnce<T = PackedMatrix>(OnceLock<Arc<T>>);

impl<T> PackedOnce<T> {
    /// `is_constant` promises that `pack` would give the same in every run.
    pub(crate) fn get<E>(
        &self,
        is_constant: bool,
        pack: impl FnOnce() -> Result<T, E>,
    ) -> Result<Arc<T>, E> {
        if let Some(packed) = self.0.get().filter(|_| is_constant) {
            return Ok(Arc::clone(packed));
        }
        let packed = Arc::new(pack()?);
        Ok(if is_constant { Arc::clone(self.0.get_or_init(|| packed)) } else { packed })
    }
}

impl PackedOnce {
    /// A matrix that is not constant is used as it is, and so is one that there is no memory to pack.
    pub(crate) fn weights<'a>(
        &self,
        cpu: &Cpu,
        matrix: Matrix<'a>,
        is_constant: bool,
    ) -> Weights<'a> {
        let pack = || self.get(true, || PackedMatrix::new(cpu, matrix, None)).ok();
        Weights { matrix, packed: is_constant.then(pack).flatten() }
    }
}

impl<T> Default for PackedOnce<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T> fmt::Debug for PackedOnce<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("PackedOnce")
    }
}

pub(crate) struct Weights<'a> {
    matrix: Matrix<'a>,
    packed: Option<Arc<PackedMatrix>>,
}

impl Weights<'_> {
    pub(crate) fn multiply(
        &self,
        cpu: &Cpu,
        left: Matrix<'_>,
        epilogue: &Epilogue<'_>,
        output: MatrixMut<'_>,
    ) {
        match &self.packed {
            Some(packed) => matmul(cpu, left, packed, epilogue, output),
            None => matmul_unpacked(cpu, left, self.matrix, epilogue, output),
        }
    }
}
