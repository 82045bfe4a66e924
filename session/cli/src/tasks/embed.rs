//! `tensorill embed`.

use std::io::{self, Seek, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use ndtensor::{Draft, Tensor};
use tensorill_tasks::{EmbedOptions, Embedder, Pooling};

use super::lines::Texts;
use super::{Source, note_truncated, progress, protect};
use crate::output;

const EXAMPLES: &str = "\
Examples:
  tensorill embed minilm/ 'The ferry was late.' 'We had soup.'
  tensorill embed minilm/ --input sentences.txt --output vectors.npy
  cat questions.txt | tensorill embed e5/ --prefix 'query: ' --normalize";

/// Turn texts into vectors, pooled as the folder's sentence-transformers files say
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    source: Source,

    #[command(flatten, next_help_heading = None)]
    texts: Texts,

    /// Save the vectors as the rows of an array, instead of printing each as a line of JSON
    #[arg(long, short, value_name = "OUT.npy")]
    output: Option<PathBuf>,

    /// cls, max, mean, mean_sqrt_len_tokens, weightedmean or lasttoken
    #[arg(long, value_name = "MODE")]
    pooling: Option<Pooling>,

    /// Scale each vector to length 1
    #[arg(long)]
    normalize: bool,

    /// Do not, even if the folder says to
    #[arg(long, conflicts_with = "normalize")]
    no_normalize: bool,

    /// Put this before each text
    #[arg(long, value_name = "TEXT")]
    prefix: Option<String>,

    /// Take the prefix from the model's own prompts, such as query or document
    #[arg(long, value_name = "NAME", conflicts_with = "prefix")]
    prompt_name: Option<String>,

    /// Cut texts at this many tokens
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(4..))]
    max_length: Option<u32>,
}

pub fn run(args: &Args) -> Result<()> {
    args.source.with(|folder| {
        protect(folder, args.texts.input.as_ref(), &args.output)?;
        let embedder = Embedder::load_with(folder, &args.options())?;
        let Some(path) = &args.output else { return args.embed(&embedder, &mut print) };
        let draft = Draft::write(path, |file| -> Result<()> {
            // The number of rows is known last, so the header is written twice.
            file.write_all(&npy_header(0, 0))?;
            let (mut rows, mut report) = (0, progress(0, "{human_pos} texts in {elapsed}"));
            args.embed(&embedder, &mut |vectors| {
                rows += vectors.len_of(0)?;
                report(rows as u64);
                Ok(file.write_all(vectors.as_bytes()?)?)
            })?;
            file.rewind()?;
            let width = embedder.embed(&[""; 0])?.vectors.len_of(1)?;
            Ok(file.write_all(&npy_header(rows, width))?)
        });
        let saved = draft.and_then(|draft| Ok(draft.keep()?));
        saved.with_context(|| format!("{} is not written", path.display()))
    })
}

impl Args {
    fn options(&self) -> EmbedOptions {
        let options = self.pooling.into_iter().fold(EmbedOptions::new(), EmbedOptions::pooling);
        let options = self.prefix.iter().fold(options, EmbedOptions::prefix);
        let options = self.prompt_name.iter().fold(options, EmbedOptions::prompt_name);
        let options = self.max_length.iter().fold(options, |it, &n| it.max_length(n as usize));
        if self.normalize || self.no_normalize {
            options.normalize(self.normalize)
        } else {
            options
        }
    }

    fn embed(
        &self,
        embedder: &Embedder,
        take: &mut dyn FnMut(&Tensor) -> Result<()>,
    ) -> Result<()> {
        let (mut count, mut truncated) = (0, 0);
        let outcome = self.texts.for_each_group(&mut |texts| {
            let embeddings = embedder.embed(texts)?;
            (count, truncated) = (count + texts.len(), truncated + embeddings.truncated);
            take(&embeddings.vectors)
        });
        note_truncated(truncated, count, embedder.max_length());
        output::unless_closed(outcome)
    }
}

fn print(vectors: &Tensor) -> Result<()> {
    let mut stdout = io::stdout().lock();
    for vector in vectors.as_slice::<f32>()?.chunks(vectors.len_of(1)?.max(1)) {
        writeln!(stdout, "{}", serde_json::to_string(vector)?)?;
    }
    Ok(())
}

/// It takes 128 bytes for any shape.
fn npy_header(rows: usize, width: usize) -> Vec<u8> {
    let order = if cfg!(target_endian = "little") { '<' } else { '>' };
    let fields =
        format!("{{'descr': '{order}f4', 'fortran_order': False, 'shape': ({rows}, {width}), }}");
    [&b"\x93NUMPY\x01\x00\x76\x00"[..], format!("{fields:117}\n").as_bytes()].concat()
}
