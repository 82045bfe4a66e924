//! A run's inputs, from files and from the command line.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use graphpass::Operator;
use ndtensor::{ByteString, DType, Tensor, npy, npz};
use serde_json::Value;
use session::{Model, TensorSpec};

use crate::selection::Named;

#[derive(clap::Args)]
pub struct Feeds {
    /// An archive of inputs, by tensor name or by the signature's input name
    #[arg(long, value_name = "IN.npz")]
    inputs: Option<PathBuf>,

    /// One input: an .npy file, or a value such as 3, true, `[[1,2],[3,4]]` or some text
    #[arg(long, value_name = "NAME=FILE.npy|LITERAL", value_parser = split_assignment)]
    input: Vec<(String, String)>,
}

impl Feeds {
    /// An `--input` takes the place of the archive's array for the same tensor.
    pub fn read(
        &self,
        model: &Model,
        specs: &[TensorSpec],
        options: &npz::ReadOptions,
    ) -> Result<Vec<(Named, Tensor)>> {
        let graph = model.graph();
        let port = |input: &Named| graph.find_tensor(&input.tensor);
        let archive =
            self.inputs.as_ref().map(|path| options.load(path)).transpose()?.unwrap_or_default();
        let mut feeds: Vec<_> =
            archive.into_iter().map(|(name, value)| (Named::among(specs, &name), value)).collect();
        let mut given = Vec::new();
        for (name, text) in &self.input {
            let input = Named::among(specs, name);
            let dtype =
                port(&input).and_then(|port| graph.op(port.node).output_fact(port.index).dtype());
            let value = read_value(text, dtype).with_context(|| format!("input '{name}'"))?;
            feeds.retain(|(earlier, _)| port(earlier).is_none() || port(earlier) != port(&input));
            given.push((input, value));
        }
        feeds.extend(given);
        Ok(feeds)
    }
}

fn split_assignment(text: &str) -> Result<(String, String), String> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.into(), value.into())),
        _ => Err("expected NAME=FILE.npy or NAME=VALUE".into()),
    }
}

fn read_value(text: &str, dtype: Option<DType>) -> Result<Tensor> {
    if Path::new(text).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy")) {
        return Ok(npy::load(text)?);
    }
    if dtype == Some(DType::String) && !text.starts_with(['[', '"']) {
        return Ok(Tensor::scalar(ByteString::from(text)));
    }
    parse_literal(text, dtype)
}

/// JSON, and for a scalar also what Python prints: `True`, `nan`, `.5`.
fn parse_literal(text: &str, dtype: Option<DType>) -> Result<Tensor> {
    let value = match serde_json::from_str(text) {
        Ok(value) => value,
        Err(error) => match (text.parse::<f64>(), text.to_lowercase().parse::<bool>()) {
            (Ok(number), _) => return Ok(Tensor::scalar(number)),
            (_, Ok(flag)) => Value::Bool(flag),
            _ => bail!("`{text}` is neither an .npy file nor a value such as [1, 2.5] ({error})"),
        },
    };
    let (shape, elements) = flatten(&value)?;
    fn all<'a, T>(elements: &[&'a Value], read: fn(&'a Value) -> Option<T>) -> Option<Vec<T>> {
        elements.iter().map(|element| read(element)).collect()
    }
    Ok(if elements.is_empty() {
        Tensor::zeros(dtype.unwrap_or(DType::F32), &shape)?
    } else if let Some(integers) = all(&elements, Value::as_i64) {
        Tensor::from_vec(&shape, integers)?
    } else if let Some(integers) = all(&elements, Value::as_u64) {
        Tensor::from_vec(&shape, integers)?
    } else if let Some(floats) = all(&elements, Value::as_f64) {
        Tensor::from_vec(&shape, floats)?
    } else if let Some(flags) = all(&elements, Value::as_bool) {
        Tensor::from_vec(&shape, flags)?
    } else if let Some(strings) = all(&elements, |value| value.as_str().map(ByteString::from)) {
        Tensor::from_vec(&shape, strings)?
    } else {
        bail!("the elements of `{text}` must be all numbers, all strings or all true or false")
    })
}

/// The shape of nested lists, and their elements in row-major order.
fn flatten(value: &Value) -> Result<(Vec<usize>, Vec<&Value>)> {
    let (mut shape, mut level) = (Vec::new(), vec![value]);
    while let Some(first) = level.first().and_then(|value| value.as_array()) {
        let lists = level.iter().filter_map(|value| value.as_array());
        let lists: Vec<_> = lists.filter(|list| list.len() == first.len()).collect();
        ensure!(lists.len() == level.len(), "its rows differ in length");
        shape.push(first.len());
        level = lists.into_iter().flatten().collect();
    }
    Ok((shape, level))
}
