//! A run's inputs, from files and from the command line.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use graphpass::{Fact, Operator};
use ndtensor::{ByteString, DType, Tensor, npy};
use session::{Model, TensorSpec};

use crate::literal;
use crate::loading::Loading;
use crate::selection::Named;

#[derive(clap::Args)]
pub struct Feeds {
    /// An archive of inputs, by tensor name or by the signature's input name
    #[arg(long, value_name = "IN.npz")]
    inputs: Option<PathBuf>,

    /// One input: an .npy file, a value such as 3, true, `[[1,2],[3,4]]` or some text, or @FILE for
    /// a file's bytes as a string
    #[arg(long, value_name = "NAME=FILE.npy|LITERAL|@FILE", value_parser = split_assignment)]
    input: Vec<(String, String)>,

    /// Refuse an input of another dtype than the model takes, instead of casting it
    #[arg(long)]
    pub no_cast: bool,
}

impl Feeds {
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let texts = self.input.iter().map(|(_, text)| text.as_str());
        let named =
            texts.filter_map(|text| text.strip_prefix('@').or(is_array_file(text).then_some(text)));
        self.inputs.as_deref().into_iter().chain(named.map(Path::new))
    }

    /// An `--input` takes the place of the archive's array for the same tensor.
    pub fn read(
        &self,
        model: &Model,
        specs: &[TensorSpec],
        loading: &Loading,
    ) -> Result<Vec<(Named, Tensor)>> {
        let (graph, options) = (model.graph(), loading.archive_options());
        let port = |input: &Named| graph.find_tensor(&input.tensor);
        let archive =
            self.inputs.as_ref().map(|path| options.load(path)).transpose()?.unwrap_or_default();
        let mut feeds: Vec<_> =
            archive.into_iter().map(|(name, value)| (Named::among(specs, &name), value)).collect();
        let mut given = Vec::new();
        for (name, text) in &self.input {
            let input = Named::among(specs, name);
            let spec = specs.iter().find(|spec| spec.name == *name && spec.fact.rank().is_some());
            let own = || port(&input).map(|port| graph.op(port.node).output_fact(port.index));
            let wanted = spec.map(|spec| spec.fact.clone()).or_else(own).unwrap_or_default();
            let value =
                self.value(text, &wanted, loading).with_context(|| format!("input '{name}'"))?;
            feeds.retain(|(earlier, _)| port(earlier).is_none() || port(earlier) != port(&input));
            given.push((input, value));
        }
        feeds.extend(given);
        Ok(feeds)
    }

    fn value(&self, text: &str, wanted: &Fact, loading: &Loading) -> Result<Tensor> {
        if let Some(path) = text.strip_prefix('@') {
            read_bytes(path, wanted, loading.tensor_limit())
        } else if is_array_file(text) {
            Ok(npy::load(text)?)
        } else if wanted.dtype() == Some(DType::String) && !text.starts_with(['[', '"']) {
            Ok(Tensor::scalar(ByteString::from(text)))
        } else {
            // Without casts, it is the spelling of a number that tells its dtype.
            let has_numbers = text.contains(|c: char| c.is_ascii_digit());
            literal::parse(text, wanted.dtype().filter(|_| !(self.no_cast && has_numbers)))
        }
    }
}

fn split_assignment(text: &str) -> Result<(String, String), String> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.into(), value.into())),
        _ => Err("expected NAME=FILE.npy, NAME=VALUE or NAME=@FILE".into()),
    }
}

fn is_array_file(text: &str) -> bool {
    Path::new(text).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"))
}

/// A file's bytes as one string, with as many axes as the input wants.
fn read_bytes(path: &str, wanted: &Fact, limit: usize) -> Result<Tensor> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take((limit as u64).saturating_add(1)).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {path}"))?;
    ensure!(bytes.len() <= limit, "{path} is past the limit of {limit} bytes for one tensor");
    Ok(Tensor::from_vec(&vec![1; wanted.rank().unwrap_or(0)], vec![ByteString::from(bytes)])?)
}
