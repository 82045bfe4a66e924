//! What sentence-transformers does after the transformer, as `modules.json` lists it.

use ndtensor::{DType, safetensors};

use super::Pooling;
use crate::error::ensure;
use crate::{Error, Folder, Result};

pub(super) struct Modules {
    /// Their results are joined.
    pub pooling: Vec<Pooling>,
    /// Whether the tokens of a prompt are pooled too.
    pub pools_prompt: bool,
    pub layers: Vec<Layer>,
}

pub(super) enum Layer {
    Dense { weight: Vec<f32>, bias: Vec<f32>, activation: fn(f32) -> f32 },
    Normalize,
}

impl Modules {
    /// Without the list it does as sentence-transformers does: the mean, or a decoder's last token.
    pub fn read(folder: &Folder) -> Result<Self> {
        let kinds: Option<Vec<String>> = folder.config("config.json")?.get("architectures")?;
        let is_causal = kinds.iter().flatten().any(|kind| kind.ends_with("ForCausalLM"));
        let pooling = vec![if is_causal { Pooling::LastToken } else { Pooling::Mean }];
        let mut modules = Self { pooling, pools_prompt: true, layers: Vec::new() };
        let list = folder.config("modules.json")?;
        for module in list.value().as_array().into_iter().flatten() {
            let [kind, path] = ["type", "path"].map(|key| module[key].as_str().unwrap_or(""));
            match kind.rsplit('.').next() {
                Some("Transformer") => {}
                Some("Pooling") => {
                    let config = folder.required_config(&format!("{path}/config.json"))?;
                    modules.pooling = Pooling::read(&config)?;
                    modules.pools_prompt = config.get("include_prompt")?.unwrap_or(true);
                }
                Some("Dense") => modules.layers.push(Layer::dense(folder, path)?),
                Some("Normalize") => modules.layers.push(Layer::Normalize),
                _ => return Err(list.fault(kind, &"this module is not supported")),
            }
        }
        Ok(modules)
    }
}

impl Layer {
    fn dense(folder: &Folder, path: &str) -> Result<Self> {
        let config = folder.required_config(&format!("{path}/config.json"))?;
        let name: String = config.get("activation_function")?.unwrap_or("Tanh".into());
        let activation: fn(f32) -> f32 = match name.rsplit('.').next() {
            Some("Identity") => |x| x,
            Some("Tanh") => f32::tanh,
            Some("ReLU") => |x| x.max(0.0),
            _ => return Err(config.fault(&name, &"this activation is not supported")),
        };
        let name = format!("{path}/model.safetensors");
        let file = folder.path().join(&name);
        if !file.exists() {
            return Err(folder.missing_file(&name));
        }
        let tensors = safetensors::load(&file)?;
        let find = |name: &str| tensors.iter().find(|it| it.0 == name).map(|it| &it.1);
        let weight =
            find("linear.weight").filter(|weight| weight.rank() == 2 && !weight.is_empty());
        let weight =
            weight.ok_or_else(|| Error::file(&file, "it has no matrix 'linear.weight'"))?;
        let bias = match find("linear.bias") {
            Some(bias) => bias.reshape(&weight.shape()[..1])?.cast(DType::F32)?.into_vec()?,
            None => vec![0.0; weight.shape()[0]],
        };
        Ok(Self::Dense { weight: weight.cast(DType::F32)?.into_vec()?, bias, activation })
    }

    pub fn apply(&self, vector: Vec<f32>) -> Result<Vec<f32>> {
        match self {
            Self::Normalize => {
                let norm = dot(&vector, &vector).sqrt().max(1e-12);
                Ok(vector.into_iter().map(|x| x / norm).collect())
            }
            Self::Dense { weight, bias, activation } => {
                let (takes, given) = (weight.len() / bias.len(), vector.len());
                ensure!(
                    takes == given,
                    Unsupported,
                    "a Dense module takes {takes} values, not {given}"
                );
                let rows = weight.chunks_exact(takes).zip(bias);
                Ok(rows.map(|(row, bias)| activation(dot(row, &vector) + bias)).collect())
            }
        }
    }
}

/// Eight sums side by side, so that the compiler may use vectors.
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let mut sums = [0.0; 8];
    for (a, b) in a.chunks(8).zip(b.chunks(8)) {
        sums.iter_mut().zip(a.iter().zip(b)).for_each(|(sum, (a, b))| *sum += a * b);
    }
    sums.iter().sum()
}
