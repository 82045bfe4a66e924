//! Which part of a model a command is about: a signature or fetches, and initialisers.

use anyhow::{Result, bail, ensure};
use session::{Model, Signature, TensorSpec};

#[derive(clap::Args)]
pub struct Selection {
    /// The model's signature [default: serving_default, or the only one]
    #[arg(long, value_name = "NAME")]
    pub signature: Option<String>,

    /// A tensor to compute, as in `logits:0` [default: the model's outputs]
    #[arg(long, value_name = "TENSOR")]
    pub fetch: Vec<String>,

    /// An op to run first, such as the variables' initialiser
    #[arg(long, value_name = "OP")]
    pub init: Vec<String>,
}

/// A tensor of the graph, and what the user calls it.
pub struct Named {
    pub name: String,
    pub tensor: String,
}

impl Named {
    /// The signature's input or output of this name, or else the tensor of this name.
    pub fn among(specs: &[TensorSpec], name: &str) -> Self {
        let spec = specs.iter().find(|spec| spec.name == name);
        Named { name: name.into(), tensor: spec.map_or(name, |spec| &spec.tensor).into() }
    }
}

impl Selection {
    pub fn signature<'a>(&self, model: &'a Model) -> Result<Option<&'a Signature>> {
        Ok(match &self.signature {
            Some(name) => Some(model.signature(name)?),
            None => model.default_signature().ok(),
        })
    }

    pub fn outputs(&self, model: &Model) -> Result<Vec<Named>> {
        let specs = self.signature(model)?.map(Signature::outputs);
        let names: Vec<String> = match specs {
            _ if !self.fetch.is_empty() => self.fetch.clone(),
            Some(specs) => specs.iter().map(|spec| spec.name.clone()).collect(),
            None => {
                let known: Vec<_> = model.signatures().iter().map(Signature::name).collect();
                ensure!(known.is_empty(), "choose a --signature: {}", known.join(", "));
                model.unconsumed_outputs()
            }
        };
        ensure!(!names.is_empty(), "the model has no outputs of its own: name one with --fetch");
        if let Some(specs) = specs.filter(|specs| specs.iter().any(|spec| spec.name != spec.tensor))
        {
            // ONNX's outputs go by their tensors' names, so the session finds the nearest itself.
            for name in &names {
                refuse_unknown(model, specs, &Named::among(specs, name), ["output", "gives"])?;
            }
        }
        let mut seen = std::collections::HashSet::new();
        let distinct = names.iter().filter(|name| seen.insert(*name));
        Ok(distinct.map(|name| Named::among(specs.unwrap_or_default(), name)).collect())
    }
}

/// A signature's few names are more help than the nearest of the graph's many tensors.
pub fn refuse_unknown(
    model: &Model,
    specs: &[TensorSpec],
    named: &Named,
    [noun, verb]: [&str; 2],
) -> Result<()> {
    if specs.is_empty() || model.graph().find_tensor(&named.tensor).is_some() {
        return Ok(());
    }
    let known: Vec<_> = specs.iter().map(|spec| format!("'{}'", spec.name)).collect();
    bail!("the model has no {noun} '{}'; it {verb} {}", named.name, known.join(", "))
}
