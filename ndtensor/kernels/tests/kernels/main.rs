//! Compares each kernel with its naive twin, at every vector level of this machine.

mod conv;
mod integer;
mod matrix;
mod pooling;
mod rows;
mod sequence;
mod sparse;
mod support;
mod threads;
mod unary;
mod window;
