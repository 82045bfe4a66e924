//! The commands that do a whole task with a model's folder.

pub mod embed;
pub mod generate;
mod generate_bench;
mod lines;
pub mod rerank;
mod search;
pub mod transcribe;

use std::fs;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use session::Limits;
use tensorill_command::Files;
use tensorill_tasks::Folder;

use crate::loading::parse_size;
use crate::output;

/// The arguments that say which model to open.
#[derive(clap::Args)]
#[command(next_help_heading = "Loading")]
pub struct Source {
    /// A folder with a model's ONNX export, or a repository's name in the Hugging Face cache
    #[arg(value_name = "FOLDER", help_heading = None)]
    folder: PathBuf,

    /// Which of the folder's files to run, such as q4 for model_q4.onnx
    #[arg(long, value_name = "NAME")]
    variant: Option<String>,

    /// Print the names that --variant takes, and do nothing else
    #[arg(long)]
    list_variants: bool,

    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<u16>>,

    /// The largest tensor, as in 4G [default: 2G]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_tensor_size: Option<usize>,
}

impl Source {
    /// Opens the folder for a task, or lists its variants.
    fn with(&self, task: impl FnOnce(&Folder) -> Result<()>) -> Result<()> {
        let folder = Folder::open(&self.folder)?;
        let variants = folder.variants();
        if self.list_variants {
            return output::print(&format!("{}\n", variants.join("\n")));
        }
        if let (None, ["default", others @ ..]) = (&self.variant, &variants[..])
            && !others.is_empty()
            && !self.folder.is_file()
        {
            output::note(&format!("note: --variant also offers {}\n", others.join(", ")));
        }
        let limits = self.max_tensor_size.into_iter().fold(Limits::default(), Limits::tensor_bytes);
        let folder = folder.limits(limits).threads(self.threads.map_or(0, |it| it.get().into()));
        task(&self.variant.iter().try_fold(folder, |folder, name| folder.variant(name))?)
    }
}

/// Fails if `--output` is the input, or one of the model's files.
fn protect(folder: &Folder, input: Option<&PathBuf>, output: &Option<PathBuf>) -> Result<()> {
    const KINDS: [&str; 6] = ["onnx", "onnx_data", "data", "safetensors", "jinja", "model"];
    let entries =
        |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
    let files = entries(folder.path()).flat_map(|path| entries(&path).chain([path]));
    // Earlier results may lie there too, and may be replaced.
    let is_models = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        path.extension().is_some_and(|kind| KINDS.iter().any(|known| kind == *known))
            || ["config", "token", "modules", "vocab", "merges"].iter().any(|it| name.contains(it))
    };
    let files = Files::default().reads("the model's file", files.filter(is_models));
    Ok(files.reads("the input", input).writes("--output", output).check()?)
}

/// Prints a result, or saves it whole.
fn deliver(output: &Option<PathBuf>, text: &str) -> Result<()> {
    match output {
        Some(path) => Ok(ndtensor::save_bytes(path, text.as_bytes())?),
        None => output::print(text),
    }
}

/// One line of JSON, in which even the characters that could steer a terminal stay as they are.
fn json_line(value: &serde_json::Value) -> String {
    let escape = |c: char| if c.is_control() { format!("\\u{:04x}", c as u32) } else { c.into() };
    value.to_string().chars().map(escape).chain(["\n".into()]).collect()
}

fn note_truncated(count: usize, of: usize, length: usize) {
    if count > 0 {
        output::note(&format!("note: {count} of {of} texts were cut to {length} tokens\n"));
    }
}

/// A progress bar on a terminal. It first shows after a second, so that a short run draws nothing.
fn progress(length: u64, template: &'static str) -> impl FnMut(u64) {
    let (start, mut shown) = (Instant::now(), None);
    move |position| {
        if start.elapsed().as_secs() > 0 {
            let bar = shown.get_or_insert_with(|| {
                let style =
                    ProgressStyle::with_template(template).expect("the templates are valid");
                ProgressBar::new(length).with_style(style).with_finish(ProgressFinish::AndClear)
            });
            bar.set_position(position);
        }
    }
}
