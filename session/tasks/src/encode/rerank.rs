//! How well each text answers a query.

use session::Tensor;

use super::Reader;
use crate::inputs::find_output;
use crate::{Error, Folder, Result};

/// Scores texts against a query with a cross-encoder, which reads the two together.
///
/// ```no_run
/// use tensorill_tasks::{Folder, Reranker};
///
/// let reranker = Reranker::load(&Folder::open("cross-encoder/ms-marco-MiniLM-L6-v2")?)?;
/// let scores = reranker.score("Why was the ferry late?", &["We had soup.", "There was fog."])?;
/// assert_eq!(scores.ranking(), [1, 0]);
/// # Ok::<(), tensorill_tasks::Error>(())
/// ```
pub struct Reranker(Reader);

/// The result of [`Reranker::score`].
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Scores {
    /// The model's logit for each text, in the order given. For a model with two labels, it is the
    /// second's less the first's.
    pub logits: Vec<f32>,
    /// How many pairs were longer than the model reads, and were cut.
    pub truncated: usize,
}

impl Reranker {
    /// Loads a model that was exported for text classification.
    pub fn load(folder: &Folder) -> Result<Self> {
        let session = Reader::session(folder)?;
        let limit = folder.config("sentence_bert_config.json")?.get("max_seq_length")?;
        Ok(Self(Reader::new(folder, &session, &find_output(&session, &["logits"])?.name, limit)?))
    }

    /// The most tokens of a query and a text together that the model reads.
    pub fn max_length(&self) -> usize {
        self.0.truncation.length
    }

    /// Scores any number of texts, in batches of like lengths.
    pub fn score(&self, query: &str, texts: &[impl AsRef<str>]) -> Result<Scores> {
        self.score_all(query, &Vec::from_iter(texts.iter().map(AsRef::as_ref)))
    }

    fn score_all(&self, query: &str, texts: &[&str]) -> Result<Scores> {
        let (Self(reader), mut logits) = (self, vec![0.0; texts.len()]);
        let encode = |at: usize| reader.tokenizer.fit(query, Some(texts[at]), reader.truncation);
        let truncated = reader.read(texts.len(), &encode, &mut |at, _, output: Tensor| {
            logits[at] = match (output.rank(), output.as_slice::<f32>()?) {
                (..=2, [logit]) => *logit,
                (2, [no, yes]) => yes - no,
                _ => {
                    let shape = &output.shape()[1..];
                    let why =
                        format!("the model is no reranker: it gives {shape:?} logits for a text");
                    return Err(Error::Unsupported(why));
                }
            };
            Ok(())
        })?;
        Ok(Scores { logits, truncated })
    }
}

impl Scores {
    /// The texts' numbers, the best first.
    pub fn ranking(&self) -> Vec<usize> {
        let mut order = Vec::from_iter(0..self.logits.len());
        order.sort_by(|&a, &b| self.logits[b].total_cmp(&self.logits[a]));
        order
    }
}
