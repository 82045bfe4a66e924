//! The tasks that read a text in one run: embedding and reranking.

mod embed;
mod encoder;
mod modules;
mod pooling;
mod rerank;

pub use embed::{EmbedOptions, Embedder, Embeddings};
pub(crate) use encoder::Encoder;
pub use pooling::Pooling;
pub use rerank::{Reranker, Scores};

use session::{Session, Tensor};
use tokenizers::Encoding;

use crate::folder::Part;
use crate::tokenizer::{Tokenizer, Truncation};
use crate::{Folder, Result};

/// More tokens than this in a batch, padding included, outgrow the processor's caches.
const BATCH_TOKENS: usize = 1024;
/// How many texts are tokenised, and sorted by length, at a time.
const WINDOW: usize = 1024;

/// A tokenizer and a graph, which together read any number of texts.
struct Reader {
    tokenizer: Tokenizer,
    encoder: Encoder,
    truncation: Truncation,
}

impl Reader {
    fn session(folder: &Folder) -> Result<Session> {
        let graph = folder.graph(Part::Whole)?.or(folder.graph(Part::Encoder)?);
        folder.session(graph.ok_or_else(|| folder.missing_file("model.onnx"))?)
    }

    fn new(folder: &Folder, session: &Session, output: &str, limit: Option<usize>) -> Result<Self> {
        let (tokenizer, encoder) =
            (Tokenizer::load(folder)?, Encoder::new(folder, session, output)?);
        let settings = folder.config("tokenizer_config.json")?;
        // "No limit" is written as 1e30.
        let usual = settings.get::<f64>("model_max_length")?.map(|length| length as usize);
        let limits = [limit.or(usual), positions(folder)?, encoder.fixed_length()];
        let truncation = Truncation {
            length: limits.into_iter().flatten().min().unwrap_or(usize::MAX),
            keeps_end: settings.get::<String>("truncation_side")?.as_deref() == Some("left"),
        };
        Ok(Self { tokenizer, encoder, truncation })
    }

    /// Runs `count` texts in batches of like lengths. `take` is given each text's number, length and
    /// part of the output, in any order. Returns how many were cut.
    fn read(
        &self,
        count: usize,
        encode: &dyn Fn(usize) -> Result<(Encoding, bool)>,
        take: &mut dyn FnMut(usize, usize, Tensor) -> Result<()>,
    ) -> Result<usize> {
        let mut cut = 0;
        for start in (0..count).step_by(WINDOW) {
            let mut texts = Vec::new();
            for number in start..count.min(start + WINDOW) {
                let (encoding, was_cut) = encode(number)?;
                cut += usize::from(was_cut);
                texts.push((number, encoding));
            }
            texts.sort_by_key(|(_, encoding)| std::cmp::Reverse(encoding.len()));
            let mut rest = &texts[..];
            while let Some((_, longest)) = rest.first() {
                let alike = |(_, text): &&(_, Encoding)| self.can_share(longest.len(), text.len());
                let room = (BATCH_TOKENS / longest.len().max(1)).clamp(1, self.encoder.max_rows());
                let batch;
                (batch, rest) = rest.split_at(rest.iter().take(room).take_while(alike).count());
                let rows: Vec<_> =
                    batch.iter().map(|(_, text)| (text.ids(), text.type_ids())).collect();
                let output = self.encoder.run(&rows)?.cast(session::DType::F32)?;
                for (row, (number, text)) in batch.iter().enumerate() {
                    take(*number, text.len(), output.rows(row..=row)?)?;
                }
            }
        }
        Ok(cut)
    }

    /// Past a quarter of padding, a batch of its own is cheaper.
    fn can_share(&self, longest: usize, length: usize) -> bool {
        length == longest || (self.encoder.has_mask() && longest - length <= (longest / 4).max(8))
    }
}

/// How many tokens the model has position embeddings for.
fn positions(folder: &Folder) -> Result<Option<usize>> {
    let config = folder.config("config.json")?;
    let kind = config.get::<String>("model_type")?.unwrap_or_default();
    // These number their positions from after the padding token's id, which is 1.
    let skips = ["roberta", "camembert", "mpnet", "longformer"].iter().any(|it| kind.contains(it));
    let count = config.any::<i64>(&["max_position_embeddings", "n_positions"])?;
    Ok(count.and_then(|count| count.saturating_sub(2 * i64::from(skips)).try_into().ok()))
}
