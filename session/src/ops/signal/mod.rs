//! Fourier transforms, and the audio front ends that are built on them.

pub(crate) mod fourier;
pub(crate) mod frames;
pub(crate) mod mel;
pub(crate) mod wav;
