//! The right operand of an op's own matrix products, which is packed if it is a constant.

use runtime::{Args, Context, Fault, Packed};
use tensorill_kernels::{Cpu, Epilogue, Matrix, MatrixMut, PackedMatrix, matmul, matmul_unpacked};

pub struct Weights<'a> {
    matrix: Matrix<'a>,
    packed: Option<&'a PackedMatrix>,
}

impl<'a> Weights<'a> {
    /// `matrix` lies in the operand at `slot`. If there is no memory to pack it, it is used as it is.
    pub fn new(
        hold: &'a Packed<PackedMatrix>,
        (args, slot): (&Args, usize),
        cx: &Context,
        matrix: Matrix<'a>,
    ) -> Self {
        let source = args.floats(slot).filter(|_| args.is_constant(slot));
        let packed = source.and_then(|(source, values)| {
            let key = || (vec![source.clone()], matrix.place_in(values));
            let pack = || PackedMatrix::new(cx.cpu, matrix, None).map_err(Fault::from);
            hold.get(cx.weights, key, pack).ok()
        });
        Self { matrix, packed }
    }

    pub fn multiply(&self, cpu: &Cpu, left: Matrix, epilogue: &Epilogue, output: MatrixMut) {
        match self.packed {
            Some(packed) => matmul(cpu, left, packed, epilogue, output),
            None => matmul_unpacked(cpu, left, self.matrix, epilogue, output),
        }
    }
}
