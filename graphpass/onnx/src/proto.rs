//! The protobuf messages, and decoding them within bounds.

use std::path::Path;

use buffa::bytes::{Buf, Bytes};
use buffa::{DecodeError, DecodeOptions};
use tensorill_protobuf::Field::{Message, Payload};
use tensorill_protobuf::{Payloads, Schema, Source};

pub(crate) use model::*;

use crate::{Error, Result};

#[allow(clippy::all, dead_code, unused_imports)]
mod model {
    include!("proto/generated/model.rs");
}

/// The values of [`Attribute::kind`].
pub(crate) mod kind {
    pub const FLOAT: i32 = 1;
    pub const INT: i32 = 2;
    pub const STRING: i32 = 3;
    pub const TENSOR: i32 = 4;
    pub const GRAPH: i32 = 5;
    pub const FLOATS: i32 = 6;
    pub const INTS: i32 = 7;
    pub const STRINGS: i32 = 8;
    pub const TENSORS: i32 = 9;
    pub const GRAPHS: i32 = 10;
    pub const SPARSE_TENSOR: i32 = 11;
}

/// The value of [`Tensor::data_location`] for elements in another file.
pub(crate) const EXTERNAL: i32 = 1;

/// What the file says about a node, graph or function besides its meaning.
#[derive(Clone, Default)]
pub(crate) struct Notes {
    pub doc_string: Bytes,
    pub metadata_props: Vec<Bytes>,
}

// The ways to `Tensor::raw_data`, which stays in the file.
static MODEL: Schema = Schema(&[(7, Message(&GRAPH))]);
static GRAPH: Schema = Schema(&[(1, Message(&NODE)), (5, Message(&TENSOR))]);
static NODE: Schema = Schema(&[(5, Message(&ATTRIBUTE))]);
static ATTRIBUTE: Schema = Schema(&[(5, Message(&TENSOR)), (6, Message(&GRAPH))]);
static TENSOR: Schema = Schema(&[(9, Payload)]);

/// The model, and what the `raw_data` of its tensors stands for.
pub(crate) fn decode(source: &Source, path: &Path) -> Result<(Model, Payloads)> {
    let (mut bytes, payloads) =
        source.skim(&MODEL).map_err(|error| Error::unreadable(path, error))?;
    if bytes.chunk().starts_with(b"version https://git-lfs") {
        return Err(Error::NotOnnx { problem: "it is a Git LFS pointer to one".into() });
    }
    // A one-number attribute takes ten bytes in the file, and a hundred times that in memory.
    let budget = source.len().saturating_mul(128).clamp(32 << 20, i32::MAX as usize);
    let model = DecodeOptions::new().with_element_memory_limit(budget).decode(&mut bytes);
    model.map(|model| (model, payloads)).map_err(|error| {
        let problem = match error {
            DecodeError::UnexpectedEof => "it ends in the middle of a field".into(),
            other => other.to_string(),
        };
        Error::NotOnnx { problem }
    })
}

/// The standard domain has two spellings.
pub(crate) fn canonical_domain(domain: &str) -> &str {
    if domain == "ai.onnx" { "" } else { domain }
}

impl Opset {
    pub(crate) fn canonical_domain(&self) -> &str {
        canonical_domain(self.domain.as_deref().unwrap_or_default())
    }
}

impl Entry {
    pub(crate) fn new(key: &'static str, value: String) -> Self {
        Entry { key: key.into(), value: value.into() }
    }
}
