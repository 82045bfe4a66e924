//! A run's inputs, from files and from the command line.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use graphpass::{Fact, Operator, Role, ValueType};
use ndtensor::{ByteString, DType, Tensor, npy};
use serde_json::value::RawValue;
use session::{Model, TensorSpec, Value};

use crate::loading::Loading;
use crate::rows::{self, Batch, Rows};
use crate::selection::Named;
use crate::{arrays, literal};

#[derive(clap::Args)]
pub struct Feeds {
    /// An archive of inputs, by tensor name or by the signature's input name, or a table of them
    #[arg(long, value_name = "IN.npz|IN.csv")]
    inputs: Option<PathBuf>,

    /// One input: an .npy file, a value such as 3, true, `[[1,2],[3,4]]` or some text, or @FILE for
    /// a file's bytes as a string
    #[arg(long, value_name = "NAME=FILE.npy|LITERAL|@FILE", value_parser = split_assignment)]
    input: Vec<(String, String)>,

    /// Refuse an input of another dtype than the model takes, instead of casting it
    #[arg(long)]
    pub no_cast: bool,
}

/// A table that is being read, and the batch of it that was fed last.
pub struct Table {
    pub rows: Rows,
    pub batch: Batch,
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
    ) -> Result<Vec<(Named, Value)>> {
        let (graph, options) = (model.graph(), loading.archive_options());
        let port = |input: &Named| graph.find_tensor(&input.tensor);
        let archive = self.inputs.as_ref().filter(|_| self.table().is_none());
        let mut archive = archive.map(|path| options.load(path)).transpose()?.unwrap_or_default();
        let mut feeds = Vec::new();
        for TensorSpec { name, .. } in specs {
            let Some(kind) = model.value_type(name) else { continue };
            let nothing = matches!(kind, ValueType::Optional(_)).then_some(Value::Nothing);
            let value = arrays::take(&mut archive, name, kind)?.or(nothing);
            feeds.extend(value.map(|value| (Named::among(specs, name), value)));
        }
        feeds.extend(archive.into_iter().map(|(name, x)| (Named::among(specs, &name), x.into())));
        let mut given = Vec::new();
        for (name, text) in &self.input {
            let input = Named::among(specs, name);
            let spec = specs.iter().find(|spec| spec.name == *name && spec.fact.rank().is_some());
            let own = || port(&input).map(|port| graph.op(port.node).output_fact(port.index));
            let wanted = spec.map(|spec| spec.fact.clone()).or_else(own).unwrap_or_default();
            let kind = model.value_type(name).cloned().unwrap_or(ValueType::Tensor(wanted));
            let value =
                self.value(text, &kind, loading).with_context(|| format!("input '{name}'"))?;
            feeds.retain(|(earlier, _)| port(earlier).is_none() || port(earlier) != port(&input));
            given.push((input, value));
        }
        feeds.extend(given);
        Ok(feeds)
    }

    /// Opens the table, if there is one, and puts its first batch before the other `feeds`.
    pub fn read_table(
        &self,
        (model, specs): (&Model, &[TensorSpec]),
        feeds: &mut Vec<(Named, Value)>,
        (args, whole): (&rows::Args, Option<usize>),
    ) -> Result<Option<Table>> {
        let Some(path) = self.table() else {
            ensure!(
                args.is_empty(),
                "the options for tables need --inputs to be a .csv or .tsv file"
            );
            return Ok(None);
        };
        let graph = model.graph();
        let own = |&node: &graphpass::NodeId| {
            (graph.port_name(node.into()), graph.op(node).output_fact(0))
        };
        let mut inputs: Vec<_> = match specs {
            [] => graph.parameters().iter().map(own).collect(),
            _ => specs.iter().map(|spec| (spec.name.clone(), spec.fact.clone())).collect(),
        };
        inputs.retain(|(name, _)| {
            let port = graph.find_tensor(&Named::among(specs, name).tensor);
            let has_default =
                port.is_some_and(|port| graph.op(port.node).role() == Role::ParameterWithDefault);
            !has_default && feeds.iter().all(|(fed, _)| graph.find_tensor(&fed.tensor) != port)
        });
        let names: Vec<_> = inputs.iter().map(|(name, _)| Named::among(specs, name)).collect();
        let typed = |(name, fact): (String, _)| {
            let kind = model.value_type(&name).cloned().unwrap_or(ValueType::Tensor(fact));
            (name, kind)
        };
        let mut rows = args.open(path, inputs.into_iter().map(typed).collect(), whole)?;
        let batch =
            rows.next()?.with_context(|| format!("{} has no rows of data", path.display()))?;
        if whole.is_some() {
            let rows_fed = batch.rows;
            ensure!(
                rows.next()?.is_none(),
                "{} has more rows than the {rows_fed} of one run",
                path.display()
            );
            rows.finish();
        }
        feeds.splice(..0, names.into_iter().zip(batch.feeds.iter().cloned()));
        Ok(Some(Table { rows, batch }))
    }

    fn table(&self) -> Option<&Path> {
        self.inputs.as_deref().filter(|path| rows::separator_of(path).is_some())
    }

    /// A sequence is a JSON array, a map is an object, and an empty optional is `null`.
    fn value(&self, text: &str, kind: &ValueType, loading: &Loading) -> Result<Value> {
        let malformed = || format!("`{text}` is no {kind} in JSON");
        match kind {
            ValueType::Tensor(wanted) => Ok(self.tensor(text, wanted, loading)?.into()),
            ValueType::Optional(_) if text == "null" => Ok(Value::Nothing),
            ValueType::Optional(inner) => self.value(text, inner, loading),
            ValueType::Sequence(inner) => {
                let items: Vec<&RawValue> = serde_json::from_str(text).with_context(malformed)?;
                items.iter().map(|item| self.value(item.get(), inner, loading)).collect()
            }
            &ValueType::Map { key, value } => {
                let entries: BTreeMap<String, &RawValue> =
                    serde_json::from_str(text).with_context(malformed)?;
                let list = |items: Vec<&str>, dtype| {
                    literal::parse(&format!("[{}]", items.join(",")), Some(dtype))
                };
                let keys = match key {
                    DType::String => Tensor::vector(
                        entries.keys().map(|key| ByteString::from(key.as_str())).collect(),
                    ),
                    _ => list(entries.keys().map(String::as_str).collect(), key)?,
                };
                let values = list(entries.values().map(|value| value.get()).collect(), value)?;
                Ok(Value::Map { keys, values })
            }
            _ => bail!("{kind} is not supported"),
        }
    }

    fn tensor(&self, text: &str, wanted: &Fact, loading: &Loading) -> Result<Tensor> {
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
