//! A dense layer, packed once for the matrix product.

use ndtensor::Tensor;
use tensorill_kernels::{
    Activation, Cpu, Epilogue, Matrix, MatrixMut, PackedMatrix, Residual, matmul,
};

use crate::{Error, Result};

pub(super) struct Linear {
    weight: PackedMatrix,
    bias: Option<Vec<f32>>,
}

impl Linear {
    /// `weight` is `f32` of shape `[out, in]`, as PyTorch keeps it.
    pub fn new(weight: &Tensor, bias: Option<Vec<f32>>) -> Result<Self> {
        let matrix = Matrix::new(weight.as_slice()?, weight.shape()[0], weight.shape()[1]);
        let packed = PackedMatrix::new(&Cpu::new(1), matrix.transposed(), None);
        let weight = packed.map_err(|error| Error::OutOfMemory { bytes: error.bytes })?;
        Ok(Self { weight, bias })
    }

    pub fn input_width(&self) -> usize {
        self.weight.rows()
    }

    pub fn output_width(&self) -> usize {
        self.weight.columns()
    }

    /// `out = activation(input * weight + bias)`
    pub fn apply(&self, cpu: &Cpu, input: &[f32], activation: Activation, out: &mut [f32]) {
        self.multiply(cpu, input, Residual::None, activation, out, self.output_width());
    }

    /// `out = activation(out + input * weight + bias)`, in the first columns of rows that are
    /// `stride` apart.
    pub fn add_to(
        &self,
        cpu: &Cpu,
        input: &[f32],
        activation: Activation,
        out: &mut [f32],
        stride: usize,
    ) {
        self.multiply(cpu, input, Residual::Output, activation, out, stride);
    }

    fn multiply(
        &self,
        cpu: &Cpu,
        input: &[f32],
        residual: Residual,
        activation: Activation,
        out: &mut [f32],
        stride: usize,
    ) {
        let rows = input.len() / self.input_width();
        let epilogue = Epilogue { bias: self.bias.as_deref(), residual, activation };
        let out = MatrixMut::strided(out, rows, self.output_width(), stride);
        matmul(cpu, Matrix::new(input, rows, self.input_width()), &self.weight, &epilogue, out);
    }
}
