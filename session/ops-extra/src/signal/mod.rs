//! Fourier transforms, and the audio front ends that are built on them.

pub mod fourier;
pub mod frames;
pub mod mel;
pub mod wav;
