#![doc = include_str!("../README.md")]
#![allow(unsafe_code)]
// Indexed loops over small arrays of vectors are what the compiler reliably keeps in registers.
#![allow(clippy::needless_range_loop)]

mod activation;
mod cpu;
mod epilogue;
mod math;
mod matrix;
mod memory;
mod pool;
mod simd;
mod unary;

pub use activation::Activation;
pub use cpu::Cpu;
pub use epilogue::{Epilogue, Residual};
pub use matrix::{Matrix, MatrixMut, PackedMatrix, matmul, matmul_batched, matmul_unpacked};
pub use memory::OutOfMemory;
pub use simd::Level;
pub use unary::{Unary, unary, unary_in_place};
