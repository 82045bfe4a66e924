//! Choosing one token after another, for text and for speech alike.

mod beams;
mod decoder;
mod logits;
mod rules;
mod sampling;
mod search;
mod sequences;
mod settings;

pub(crate) use decoder::Decoder;
pub(crate) use logits::{argmax, log_sum_exp, maximum};
pub use search::Finish;
pub(crate) use search::{Answer, Guide, Search};
pub(crate) use sequences::{Sequences, Source};
pub(crate) use settings::{Settings, generation_config};
