//! A vector for each text.

use std::collections::BTreeMap;

use session::Tensor;

use super::modules::{Layer, Modules};
use super::{Pooling, Reader};
use crate::error::ensure;
use crate::inputs::find_output;
use crate::{Error, Folder, Result};

/// The output of a graph that has sentence-transformers' modules in it.
const POOLED: &str = "sentence_embedding";
const OUTPUTS: [&str; 3] = [POOLED, "last_hidden_state", "token_embeddings"];

/// Turns texts into vectors, as sentence-transformers does.
///
/// ```no_run
/// use tensorill_tasks::{Embedder, Folder};
///
/// let embedder = Embedder::load(&Folder::open("sentence-transformers/all-MiniLM-L6-v2")?)?;
/// let embeddings = embedder.embed(&["The ferry was late.", "Fog kept the boat in port."])?;
/// assert_eq!(embeddings.vectors.shape(), [2, 384]);
/// # Ok::<(), tensorill_tasks::Error>(())
/// ```
pub struct Embedder {
    reader: Reader,
    /// With no pooling, the graph has done it.
    modules: Modules,
    prefix: String,
    /// How many of a text's first tokens are left out of the pooling.
    skipped: usize,
    trims: bool,
    lowercases: bool,
}

/// What to do otherwise than the model's folder says.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct EmbedOptions {
    pooling: Option<Pooling>,
    normalize: Option<bool>,
    prefix: Option<String>,
    prompt_name: Option<String>,
    max_length: Option<usize>,
}

/// The result of [`Embedder::embed`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Embeddings {
    /// One row of `f32` for each text, in the order given.
    pub vectors: Tensor,
    /// How many texts were longer than the model reads, and were cut.
    pub truncated: usize,
}

impl EmbedOptions {
    /// All as the folder says.
    pub fn new() -> Self {
        Self::default()
    }

    /// How the tokens' vectors become one.
    pub fn pooling(self, pooling: Pooling) -> Self {
        Self { pooling: Some(pooling), ..self }
    }

    /// Whether each vector is scaled to length 1.
    pub fn normalize(self, normalize: bool) -> Self {
        Self { normalize: Some(normalize), ..self }
    }

    /// Puts this before each text, such as `query: ` for E5.
    pub fn prefix(self, prefix: impl Into<String>) -> Self {
        Self { prefix: Some(prefix.into()), ..self }
    }

    /// Takes the prefix from the `prompts` of `config_sentence_transformers.json`.
    pub fn prompt_name(self, name: impl Into<String>) -> Self {
        Self { prompt_name: Some(name.into()), ..self }
    }

    /// Cuts texts at this many tokens, or at the model's last position if that comes first.
    pub fn max_length(self, tokens: usize) -> Self {
        Self { max_length: Some(tokens), ..self }
    }

    fn prefix_in(&self, folder: &Folder) -> Result<String> {
        let config = folder.config("config_sentence_transformers.json")?;
        let name = self.prompt_name.clone().or(config.get("default_prompt_name")?);
        let (None, Some(name)) = (&self.prefix, name) else {
            return Ok(self.prefix.clone().unwrap_or_default());
        };
        let prompts: BTreeMap<String, String> = config.get("prompts")?.unwrap_or_default();
        prompts.get(&name).cloned().ok_or_else(|| {
            let known = Vec::from_iter(prompts.keys());
            Error::Invalid(format!("the model has no prompt '{name}'; its prompts are {known:?}"))
        })
    }
}

impl Embedder {
    /// Loads a model, to pool and normalise as its sentence-transformers files say. Without those,
    /// it takes the mean of the tokens and does not normalise.
    pub fn load(folder: &Folder) -> Result<Self> {
        Self::load_with(folder, &EmbedOptions::new())
    }

    /// As [`load`](Self::load), with other choices than the folder's.
    pub fn load_with(folder: &Folder, options: &EmbedOptions) -> Result<Self> {
        let (session, mut modules) = (Reader::session(folder)?, Modules::read(folder)?);
        let prefix = options.prefix_in(folder)?;
        let skips = !modules.pools_prompt && !prefix.is_empty();
        let must_pool = skips || options.pooling.is_some() || options.normalize == Some(false);
        let output = &find_output(&session, &OUTPUTS[usize::from(must_pool)..])?.name;
        if output == POOLED {
            modules.pooling.clear();
            modules.layers.retain(|layer| matches!(layer, Layer::Normalize));
        } else if let Some(pooling) = options.pooling {
            modules.pooling = vec![pooling];
        }
        if let Some(normalize) = options.normalize {
            modules.layers.pop_if(|layer| matches!(layer, Layer::Normalize));
            modules.layers.extend(normalize.then_some(Layer::Normalize));
        }
        let config = folder.config("sentence_bert_config.json")?;
        let limit = options.max_length.or(config.get("max_seq_length")?);
        let reader = Reader::new(folder, &session, output, limit)?;
        let (trims, lowercases) = (config.exists(), config.get("do_lower_case")?.unwrap_or(false));
        let mut embedder = Self { reader, modules, prefix, skipped: 0, trims, lowercases };
        if skips {
            // The prompt alone has a closing token, which is not where it is in a whole text.
            embedder.skipped = embedder.encode("")?.0.len().saturating_sub(1);
        }
        Ok(embedder)
    }

    /// The most tokens of a text that the model reads.
    pub fn max_length(&self) -> usize {
        self.reader.truncation.length
    }

    /// Embeds any number of texts, in batches of like lengths.
    pub fn embed(&self, texts: &[impl AsRef<str>]) -> Result<Embeddings> {
        self.embed_all(&Vec::from_iter(texts.iter().map(AsRef::as_ref)))
    }

    fn embed_all(&self, texts: &[&str]) -> Result<Embeddings> {
        if texts.is_empty() {
            // Only a run tells how wide the vectors are.
            return Ok(Embeddings {
                vectors: self.embed_all(&["a"])?.vectors.rows(..0)?,
                truncated: 0,
            });
        }
        let (mut values, mut width) = (Vec::new(), None);
        let mut take = |number: usize, length, output: Tensor| {
            let vector = self.finish(&output, length)?;
            let width = *width.get_or_insert(vector.len());
            ensure!(width == vector.len(), Unsupported, "the model's vectors differ in size");
            values.resize(texts.len() * width, 0.0);
            values[number * width..][..width].copy_from_slice(&vector);
            Ok(())
        };
        let truncated = self.reader.read(texts.len(), &|at| self.encode(texts[at]), &mut take)?;
        let vectors = Tensor::from_vec(&[texts.len(), width.unwrap_or(0)], values)?;
        Ok(Embeddings { vectors, truncated })
    }

    fn encode(&self, text: &str) -> Result<(tokenizers::Encoding, bool)> {
        let mut text = [&self.prefix, text].concat();
        if self.lowercases {
            text = text.to_lowercase();
        }
        let text = if self.trims { text.trim() } else { &text };
        self.reader.tokenizer.fit(text, None, self.reader.truncation)
    }

    /// The vector of a text of `length` tokens.
    fn finish(&self, output: &Tensor, length: usize) -> Result<Vec<f32>> {
        let (values, pooling) = (output.as_slice::<f32>()?, &self.modules.pooling);
        let pooled = match *output.shape() {
            [1, _] if pooling.is_empty() => values.into(),
            [1, tokens, width] if !pooling.is_empty() && tokens >= length && width > 0 => {
                let (tokens, skipped) = (&values[..length * width], self.skipped.min(length - 1));
                pooling.iter().flat_map(|mode| mode.apply(tokens, width, skipped)).collect()
            }
            ref shape => {
                let why = format!("the model gives an array of {shape:?} for {length} tokens");
                return Err(Error::Unsupported(why));
            }
        };
        self.modules.layers.iter().try_fold(pooled, |vector, layer| layer.apply(vector))
    }
}
