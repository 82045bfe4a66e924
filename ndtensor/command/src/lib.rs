#![doc = include_str!("../README.md")]

#[cfg(unix)]
#[allow(unsafe_code)]
mod ending;
mod files;

pub use files::{Files, is_standard_output};

/// Call this first in `main`. From then on, a signal that ends the process leaves no temporary
/// file, and running out of memory is a message and exit status 1 instead of an abort.
pub fn guard_process() {
    #[cfg(unix)]
    ending::guard();
}
