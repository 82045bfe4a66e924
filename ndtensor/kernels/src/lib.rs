#![doc = include_str!("../README.md")]
// Indexed loops over small arrays of vectors are what the compiler reliably keeps in registers.
#![allow(clippy::needless_range_loop)]

mod activation;
mod attention;
mod binary;
mod conv;
mod cpu;
mod epilogue;
mod integer;
mod math;
mod matrix;
mod memory;
mod narrow;
mod normalize;
mod pooling;
mod recurrent;
mod reduce;
mod simd;
pub mod sparse;
mod subnormals;
mod threads;
mod transpose;
mod unary;
mod unpooling;
mod window;

pub use activation::Activation;
pub use attention::{Attention, HeadOrder, Heads, Scoring, Selection, ZeroedRows, attention};
pub use binary::{Binary, Operand, binary};
pub use conv::{Convolution, Filter, TransposedConvolution, add_filter_gradient};
pub use cpu::Cpu;
pub use epilogue::{Epilogue, Residual};
pub use integer::{
    Encoding, IntegerConvolution, IntegerMatrix, IntegerOutput, Quantization, add_quantized,
    dequantize, integer_matmul, min_max, quantize,
};
pub use matrix::{
    Matrix, MatrixMut, PackedMatrix, add_f64_product, matmul, matmul_batched, matmul_unpacked,
};
pub use memory::{OutOfMemory, catch_out_of_memory, free_scratch};
pub use narrow::{Minifloat, Narrow, NarrowMatrix, NarrowSource, narrow_matmul};
pub use normalize::{Norm, Normalization, normalize, normalize_in_place};
pub use pooling::{Pooling, pool};
pub use recurrent::{LstmGates, gru_cell, lstm_cell};
pub use reduce::{Reduction, reduce};
pub use simd::Level;
pub use subnormals::Subnormals;
pub use transpose::transpose;
pub use unary::{Unary, unary, unary_in_place};
pub use unpooling::max_pool_gradient;
pub use window::{Extent, Window};
