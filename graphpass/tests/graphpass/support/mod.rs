//! A small op set, with its dialect and kernels, that the tests share.

pub mod ops;
