//! Compares each kernel with its naive twin, at every vector level of this machine.

mod attention;
mod conv;
mod integer;
mod matrix;
mod narrow;
mod pooling;
mod recurrent;
mod rows;
mod sparse;
mod support;
mod threads;
mod unary;
mod window;
