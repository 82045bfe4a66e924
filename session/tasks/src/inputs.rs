//! What the inputs of an exported transformer mean, by the names that exporters give them.

use session::{DType, Session, Signature, Tensor, TensorSpec};

use crate::error::ensure;
use crate::{Error, Folder, Result};

const PAST: &str = "past_key_values";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Ids,
    Mask,
    Types,
    Positions,
    CachePosition,
    LogitsToKeep,
    UseCache,
    Features,
    EncoderStates,
    EncoderMask,
    /// The keys or values of the tokens so far.
    Past,
    /// The keys or values of the encoder's output, which the first step computes.
    CrossPast,
}

#[derive(Clone)]
pub(crate) struct Input {
    pub role: Role,
    pub spec: TensorSpec,
}

impl Input {
    /// All inputs of a graph. One that means nothing here is refused.
    pub fn all(session: &Session) -> Result<Vec<Self>> {
        signature(session)?.inputs().iter().map(Self::new).collect()
    }

    fn new(spec: &TensorSpec) -> Result<Self> {
        let role = match &*spec.name {
            "input_ids" => Role::Ids,
            "attention_mask" => Role::Mask,
            "token_type_ids" => Role::Types,
            "position_ids" => Role::Positions,
            "cache_position" => Role::CachePosition,
            "num_logits_to_keep" | "logits_to_keep" => Role::LogitsToKeep,
            "use_cache_branch" => Role::UseCache,
            "input_features" => Role::Features,
            "encoder_hidden_states" => Role::EncoderStates,
            "encoder_attention_mask" => Role::EncoderMask,
            name if name.starts_with(PAST) && name.contains(".encoder.") => Role::CrossPast,
            name if name.starts_with(PAST) => Role::Past,
            name => return Err(unfit(name)),
        };
        Ok(Self { role, spec: spec.clone() })
    }

    /// The error for an input that the task at hand cannot feed.
    pub fn refuse(&self) -> Error {
        unfit(&self.spec.name)
    }

    /// The output that gives a cache's next value.
    #[cfg(any(feature = "generate", feature = "transcribe"))]
    pub fn present(&self) -> String {
        self.spec.name.replacen(PAST, "present", 1)
    }

    /// The size of an axis, if the graph fixes it.
    pub fn size(&self, axis: usize) -> Option<usize> {
        self.spec.fact.shape()?.get(axis)?.known()?.try_into().ok()
    }

    /// The value in the dtype that the graph wants.
    pub fn cast(&self, value: Tensor) -> Result<Tensor> {
        Ok(value.cast(self.spec.fact.dtype().unwrap_or(value.dtype()))?)
    }

    /// A cache with no rows and no tokens.
    pub fn empty_cache(&self, folder: &Folder) -> Result<Tensor> {
        let name = &self.spec.name;
        ensure!(
            self.spec.fact.rank() == Some(4),
            Unsupported,
            "the cache '{name}' is not laid out as [batch, heads, tokens, head size]"
        );
        let size = |axis, key| match self.size(axis) {
            Some(size) => Ok(size),
            None => (folder.config("genai_config.json")?.section("model").section("decoder"))
                .get(key)?
                .ok_or_else(|| Error::Unsupported(format!("the cache '{name}' has no known size"))),
        };
        let shape = [0, size(1, "num_key_value_heads")?, 0, size(3, "head_size")?];
        Ok(Tensor::zeros(self.spec.fact.dtype().unwrap_or(DType::F32), &shape)?)
    }
}

/// An empty cache for this many rows.
pub(crate) fn with_rows(empty: &Tensor, rows: usize) -> Result<Tensor> {
    Ok(empty.reshape(&[&[rows], &empty.shape()[1..]].concat())?)
}

pub(crate) fn signature(session: &Session) -> Result<&Signature> {
    Ok(session.model().default_signature()?)
}

/// The first of these outputs that the graph has, or its only one if PyTorch made up the name.
pub(crate) fn find_output<'a>(session: &'a Session, names: &[&str]) -> Result<&'a TensorSpec> {
    let outputs = signature(session)?.outputs();
    let found = names.iter().find_map(|name| outputs.iter().find(|spec| spec.name == *name));
    let is_made_up = |spec: &&TensorSpec| spec.name.ends_with(|c: char| c.is_ascii_digit());
    let only = outputs.first().filter(|_| outputs.len() == 1).filter(is_made_up);
    found.or(only).ok_or_else(|| {
        let has: Vec<_> = outputs.iter().take(3).map(|spec| &*spec.name).collect();
        Error::Unsupported(format!(
            "the model was not exported for this task: it gives '{}', and no '{}'",
            has.join("', '"),
            names.join("' or '")
        ))
    })
}

fn unfit(name: &str) -> Error {
    Error::Unsupported(format!("the model takes '{name}', which this task cannot give it"))
}
