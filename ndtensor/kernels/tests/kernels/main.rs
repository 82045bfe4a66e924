//! Compares each kernel with its naive twin, at every vector level of this machine.

mod matrix;
mod pool;
mod support;
mod unary;
