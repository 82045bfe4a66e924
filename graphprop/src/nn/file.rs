//! Weight files, and the options that they record.

use std::path::Path;

use ndtensor::Tensor;
use ndtensor::safetensors::Contents;

use super::{Config, Model, TreeLstm};
use crate::{Error, Result};

const PREFIX: &str = "graphprop.";
const LAYERS: &str = "graphprop.layers";

/// A state dict from a file: safetensors or, with the feature `torch`, what `torch.save` wrote.
///
/// Of a training checkpoint, it has the entry `state_dict` or `model_state_dict`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WeightFile {
    /// The weights.
    pub tensors: Vec<(String, Tensor)>,
    /// The options, if [`Model::save`] wrote it.
    pub config: Option<Config>,
    /// The names of the layers. If there are none, they are worked out.
    pub layers: Vec<String>,
}

impl WeightFile {
    /// Reads a file, whose format is told from its content.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        #[cfg(feature = "torch")]
        if ndtensor::torch::recognises(&path) {
            return Ok(Self::of_torch(ndtensor::torch::load(path)?));
        }
        Self::of_safetensors(Contents::load(path)?)
    }

    /// As [`load`](Self::load), from a file's contents.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        #[cfg(feature = "torch")]
        if ndtensor::torch::recognises_bytes(bytes) {
            return Ok(Self::of_torch(ndtensor::torch::read(std::io::Cursor::new(bytes))?));
        }
        Self::of_safetensors(Contents::read(bytes)?)
    }

    #[cfg(feature = "torch")]
    fn of_torch(tensors: Vec<(String, Tensor)>) -> Self {
        Self { tensors: of_checkpoint(tensors), config: None, layers: Vec::new() }
    }

    fn of_safetensors(Contents { tensors, mut metadata }: Contents) -> Result<Self> {
        let layers = metadata.remove(LAYERS).map(|names| names.lines().map(String::from).collect());
        let options = metadata
            .iter()
            .filter_map(|(name, text)| Some((name.strip_prefix(PREFIX)?, text.as_str())));
        let config = options.clone().next().map(|_| Config::from_options(options)).transpose()?;
        Ok(Self { tensors, config, layers: layers.unwrap_or_default() })
    }

    /// Builds its model. What `config` sets comes before what the file records.
    ///
    /// # Errors
    /// If neither has the architecture, and as [`Model::from_state_dict`].
    pub fn into_model(self, config: Option<Config>) -> Result<Model> {
        let config = match (config, self.config) {
            (Some(given), Some(recorded)) => given.or(recorded),
            (Some(only), None) | (None, Some(only)) => only,
            (None, None) => {
                return Err(Error::Weights("the file does not record its architecture".into()));
            }
        };
        match &self.layers.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            [] => Model::from_state_dict(config, self.tensors),
            layers => Model::from_layers(config, self.tensors, layers),
        }
    }
}

#[cfg(feature = "torch")]
fn of_checkpoint(tensors: Vec<(String, Tensor)>) -> Vec<(String, Tensor)> {
    let within = |entry| {
        let named = tensors
            .iter()
            .filter_map(|(name, tensor)| Some((name.strip_prefix(entry)?.into(), tensor.clone())));
        Some(named.collect::<Vec<_>>()).filter(|found| !found.is_empty())
    };
    within("state_dict.").or_else(|| within("model_state_dict.")).unwrap_or(tensors)
}

impl Model {
    /// Reads a [`WeightFile`]; see [`from_state_dict`](Self::from_state_dict).
    pub fn load(config: impl Into<Config>, path: impl AsRef<Path>) -> Result<Self> {
        WeightFile::load(path)?.into_model(Some(config.into()))
    }

    /// Reads a file that [`save`](Self::save) wrote.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        WeightFile::load(path)?.into_model(None)
    }

    /// Writes the weights as safetensors, with the options in the metadata. The file appears whole or
    /// not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Ok(self.to_safetensors().save(path)?)
    }

    /// What [`save`](Self::save) writes.
    pub fn to_safetensors(&self) -> Contents {
        let options = self
            .config()
            .options()
            .into_iter()
            .map(|(name, text)| (format!("{PREFIX}{name}"), text));
        let others =
            [(LAYERS.into(), self.layer_names().join("\n")), ("format".into(), "pt".into())];
        Contents { tensors: self.state_dict().to_vec(), metadata: options.chain(others).collect() }
    }
}

impl TreeLstm {
    /// Reads a [`WeightFile`]; see [`from_state_dict`](Self::from_state_dict).
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_state_dict(WeightFile::load(path)?.tensors)
    }
}
