//! From text to token ids and back, as `tokenizer.json` says.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;
use tokenizers::{EncodeOptions, Encoding, TruncationDirection, TruncationParams};

use crate::config::read_text;
use crate::{Error, Folder, Result};

const FILE: &str = "tokenizer.json";
const MAX_ID: u64 = 1 << 24;

pub(crate) struct Tokenizer {
    inner: tokenizers::Tokenizer,
    path: PathBuf,
}

/// How much of a text a model reads.
#[derive(Clone, Copy)]
pub(crate) struct Truncation {
    pub length: usize,
    pub keeps_end: bool,
}

impl Tokenizer {
    pub fn load(folder: &Folder) -> Result<Self> {
        let path = folder.path().join(FILE);
        let text = read_text(&path)?.ok_or_else(|| folder.missing_file(FILE))?;
        check_ids(&text).map_err(|why| Error::file(&path, why))?;
        let inner = tokenizers::from_str(&text).map_err(|why| Error::file(&path, why))?;
        Ok(Self { inner, path })
    }

    /// The ids of a text. `is_framed` says that it has its special tokens, as a chat has.
    #[cfg(feature = "generate")]
    pub fn ids(&self, text: &str, is_framed: bool) -> Result<Vec<u32>> {
        Ok(self.encode(text, None, &whole().with_add_special_tokens(!is_framed))?.ids().into())
    }

    /// Encodes a text or a pair of them, and says whether it had to be cut.
    pub fn fit(
        &self,
        first: &str,
        second: Option<&str>,
        Truncation { length, keeps_end }: Truncation,
    ) -> Result<(Encoding, bool)> {
        let encoding = self.encode(first, second, &whole())?;
        if encoding.len() <= length {
            return Ok((encoding, false));
        }
        let side = if keeps_end { TruncationDirection::Left } else { TruncationDirection::Right };
        let cut = whole().with_truncation(TruncationParams::new(length).with_direction(side));
        Ok((self.encode(first, second, &cut)?, true))
    }

    /// The text of these ids, without special tokens.
    #[cfg(any(feature = "generate", feature = "transcribe"))]
    pub fn text(&self, ids: &[u32]) -> Result<String> {
        self.inner.decode(ids, &Default::default()).map_err(|why| Error::file(&self.path, why))
    }

    fn encode(&self, first: &str, second: Option<&str>, how: &EncodeOptions) -> Result<Encoding> {
        let pending = match second {
            Some(second) => self.inner.encode((first, second), how),
            None => self.inner.encode(first, how),
        };
        let encoding = pending.wait().and_then(|mut all| Ok(all.pop().ok_or("it gave nothing")?));
        encoding.map_err(|why| Error::file(&self.path, why))
    }
}

/// A tokenizer makes tables as long as its largest id.
fn check_ids(json: &str) -> Result<(), String> {
    #[derive(Deserialize)]
    struct File {
        model: Model,
        added_tokens: Option<Vec<Value>>,
    }
    #[derive(Deserialize)]
    struct Model {
        vocab: Value,
    }
    let file: File = serde_json::from_str(json).map_err(|why| why.to_string())?;
    let listed = file.model.vocab.as_object().into_iter().flat_map(|tokens| tokens.values());
    let ids = listed.chain(file.added_tokens.iter().flatten().map(|token| &token["id"]));
    match ids.filter_map(Value::as_u64).find(|&id| id > MAX_ID) {
        Some(id) => Err(format!("the token id {id} is past the limit of {MAX_ID}")),
        None => Ok(()),
    }
}

/// The file may hold the padding and truncation of its last use, which transformers ignores too.
fn whole() -> EncodeOptions {
    EncodeOptions::default().without_padding().without_truncation()
}
