//! Strings, which are bytes unless an op says otherwise.

pub(crate) mod numbers;
