//! What the name of an ONNX file says: which part of a model it is, and of which variant.

use std::path::PathBuf;

/// The variant of a file whose name has no suffix.
pub(super) const DEFAULT: &str = "default";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    Whole,
    Encoder,
    /// A decoder that takes no cache, and so serves the first step.
    Decoder,
    DecoderWithPast,
    /// Both decoders, as the branches of an `If`.
    MergedDecoder,
}

/// A name comes before those that it starts with.
const NAMES: [(&str, Part); 5] = [
    ("decoder_model_merged", Part::MergedDecoder),
    ("decoder_with_past_model", Part::DecoderWithPast),
    ("decoder_model", Part::Decoder),
    ("encoder_model", Part::Encoder),
    ("model", Part::Whole),
];

#[derive(Clone, Debug)]
pub(super) struct GraphFile {
    pub path: PathBuf,
    pub part: Part,
    pub variant: String,
}

impl GraphFile {
    /// A file with a name of its own is a whole model, and that name is its variant.
    pub fn at(path: PathBuf) -> Option<Self> {
        let stem = path.file_stem()?.to_str()?;
        if !path.extension()?.eq_ignore_ascii_case("onnx") || stem.starts_with('.') {
            return None;
        }
        let known = NAMES.iter().find_map(|&(name, part)| match stem.strip_prefix(name)? {
            "" => Some((part, DEFAULT)),
            suffix => Some((part, suffix.strip_prefix(['_', '-', '.'])?)),
        });
        let (part, variant) = known.unwrap_or((Part::Whole, stem));
        Some(Self { part, variant: variant.into(), path })
    }
}
