//! The arguments that say which model to open, and within which limits.

use std::path::PathBuf;

use anyhow::Result;
use ndtensor::npz;
use session::{Limits, LoadOptions, Model, Tensor};
use tensorill_command::Files;

#[derive(clap::Args)]
pub struct Loading {
    /// A GraphDef (.pb, .pbtxt), a SavedModel (its folder or its saved_model.pb), an .onnx or a .tflite file,
    /// or a folder of numbered versions of one
    #[arg(value_name = "MODEL")]
    pub path: PathBuf,

    /// The tags of the SavedModel's graph [default: serve, or the only graph]
    #[arg(long, value_name = "TAG,...", value_delimiter = ',', help_heading = "Loading")]
    pub tags: Vec<String>,

    /// Read the model's files at once, not on demand, so that they may be rewritten while it runs
    #[arg(long, help_heading = "Loading")]
    pub no_mmap: bool,

    /// The largest tensor, and how far constants or zipped inputs may expand, as in 512M [default: 2G]
    #[arg(long, value_name = "SIZE", value_parser = parse_size, help_heading = "Loading")]
    pub max_tensor_size: Option<usize>,

    /// The most that the values of one run may occupy, weights aside [default: 16G]
    #[arg(long, value_name = "SIZE", value_parser = parse_size, help_heading = "Loading")]
    pub max_run_size: Option<usize>,

    /// How deep functions, branches and loops may be nested [default: 64]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(..=100))]
    #[arg(help_heading = "Loading")]
    pub max_nesting: Option<u8>,
}

impl Loading {
    pub fn limits(&self) -> Limits {
        let limits = self.max_tensor_size.into_iter().fold(Limits::default(), Limits::tensor_bytes);
        let limits = self.max_nesting.map(usize::from).into_iter().fold(limits, Limits::nesting);
        self.max_run_size.into_iter().fold(limits, Limits::run_bytes)
    }

    pub fn tensor_limit(&self) -> usize {
        self.max_tensor_size.unwrap_or(2 << 30)
    }

    pub fn options(&self) -> LoadOptions {
        let options = LoadOptions::new().map_files(!self.no_mmap).limits(self.limits());
        if self.tags.is_empty() { options } else { options.tags(&self.tags) }
    }

    pub fn archive_options(&self) -> npz::ReadOptions {
        let bytes = self.max_tensor_size.map(|bytes| bytes as u64);
        bytes.into_iter().fold(npz::ReadOptions::new(), npz::ReadOptions::max_expansion)
    }

    /// Fails if one of the `files` to be written belongs to the model, or is named by a feed.
    pub fn protect(&self, model: &Model, feeds: &[Tensor], files: Files) -> Result<()> {
        let files = files.reads("the model", [&self.path]);
        Ok(files.reads("the model's file", model.files(feeds)).check()?)
    }

    pub fn open(&self) -> Result<Model> {
        Ok(Model::open_with(&self.path, &self.options())?)
    }
}

/// Bytes, or a number with K, M, G or T for a power of 1024.
pub fn parse_size(text: &str) -> Result<usize, String> {
    let upper = text.to_ascii_uppercase();
    let (number, unit) = upper.split_at(upper.find(char::is_alphabetic).unwrap_or(upper.len()));
    let prefix = unit.strip_suffix("IB").or(unit.strip_suffix('B')).unwrap_or(unit);
    let power = ["", "K", "M", "G", "T"].iter().position(|known| *known == prefix);
    match (number.trim().parse::<f64>(), power) {
        (Ok(number), Some(power)) if number >= 0.0 => {
            Ok((number * 1024f64.powi(power as i32)) as usize)
        }
        _ => Err("expected a size such as 4096, 512M or 1.5G".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::parse_size;

    #[test]
    fn sizes_have_binary_units_in_any_spelling() {
        for (text, bytes) in [("100", 100), ("2k", 2048), ("1.5 MiB", 3 << 19), ("1GB", 1 << 30)] {
            assert_eq!(parse_size(text), Ok(bytes), "{text}");
        }
        for text in ["", "-1", "G", "3 apples"] {
            assert!(parse_size(text).is_err(), "{text}");
        }
    }
}
