//! Calls the table as a client does, through the declarations of `ort-sys`.

#![expect(clippy::undocumented_unsafe_blocks, reason = "each call follows the header")]

#[macro_use]
mod client;
mod failures;
pub mod layout;
mod models;
mod ort_format;
mod runs;
mod sessions;
mod values;
