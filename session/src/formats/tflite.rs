//! A TensorFlow Lite model, with its signatures and the runs that give its state first values.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use graphpass::{Dialect, Graph, NamedOp};
use lower::{Environment, RuleSet};
use ops::state::Variable;
use tensorill_kernels::Subnormals;
use tensorill_tflite::{self as tflite, TensorInfo};

use crate::frontend::{Frontend, Opened, has_extension};
use crate::load_options::SharedBytes;
use crate::{
    Error, ErrorKind, Format, LoadOptions, Metadata, Model, Request, Result, Signature, TensorSpec,
};

pub(super) struct TfLite;

impl Frontend for TfLite {
    fn format(&self) -> Format {
        Format::TfLite
    }

    /// Its files also go by `.lite`, `.tfl` and `.bin`.
    fn claims(&self, path: &Path) -> bool {
        has_extension(path, "tflite") && !path.is_dir() || tflite::Model::is_at(path)
    }

    fn find_in(&self, folder: &Path) -> Option<PathBuf> {
        Some(folder.join("model.tflite")).filter(|file| file.is_file())
    }

    fn open(&self, path: &Path, options: &LoadOptions) -> Result<Opened> {
        let file = tflite::Model::open_with(path, &tflite_options(options));
        Ok((file.map_err(|error| sorted(error, Some(path)))?.into(), None))
    }

    fn read(&self, bytes: SharedBytes, options: &LoadOptions) -> Result<Model> {
        let file = tflite::Model::from_bytes_with(bytes, &tflite_options(options));
        Ok(file.map_err(|error| sorted(error, None))?.into())
    }

    fn dialect(&self, _: &Graph<NamedOp>) -> Box<dyn Dialect<NamedOp>> {
        Box::new(tflite::TfLiteDialect)
    }

    fn rules(&self) -> &'static RuleSet {
        &lower::tflite::RULES
    }

    fn subnormals(&self) -> Subnormals {
        Subnormals::Flush
    }

    fn variable(&self, environment: &Environment, op: &NamedOp, _: &str) -> Option<Arc<Variable>> {
        lower::tflite::variable_of(environment, op).ok()
    }
}

fn tflite_options(options: &LoadOptions) -> tflite::LoadOptions {
    tflite::LoadOptions::new()
        .map_files(options.map_files)
        .max_expansion(options.limits.tensor_bytes)
        .max_nesting(options.limits.nesting)
}

fn sorted(error: tflite::Error, path: Option<&Path>) -> Error {
    use tflite::Error::*;
    let message = match path.filter(|_| !matches!(error, Open { .. })) {
        Some(path) => format!("{}: {error}", path.display()),
        None => error.to_string(),
    };
    let (kind, source) = match error {
        Open { error, .. } | Read(ndtensor::Error::Io(error)) => (ErrorKind::Io, error.into()),
        TooDeep { .. } | TooLarge { .. } => (ErrorKind::Limit, error.into()),
        UnsupportedVersion { .. } => (ErrorKind::Unsupported, error.into()),
        _ => (ErrorKind::InvalidModel, error.into()),
    };
    Error::format(kind, message, Some(source))
}

impl From<tflite::Model> for Model {
    fn from(file: tflite::Model) -> Self {
        let signature = |signature: &tflite::Signature| {
            let [inputs, outputs] =
                [&signature.inputs, &signature.outputs].map(|all| all.iter().map(spec).collect());
            Signature { name: signature.name.clone(), inputs, outputs }
        };
        let signatures = file.signatures().iter().map(signature).collect();
        let tensors =
            file.signatures().iter().flat_map(|one| one.inputs.iter().chain(&one.outputs));
        let quantization = tensors.filter_map(scale_and_zero_point).collect();
        let run = |node: &String| (Request::new().target(node), Vec::new());
        let setup = file.initializers().iter().map(run).collect();
        let metadata = Metadata {
            description: file.description().into(),
            properties: file.metadata().map(|(key, value)| (key.into(), value.into())).collect(),
            ..Metadata::default()
        };
        Model {
            signatures,
            quantization,
            setup,
            metadata,
            ..Model::from_graph(Format::TfLite, file.into_graph())
        }
    }
}

fn spec(info: &TensorInfo) -> TensorSpec {
    TensorSpec { name: info.name.clone(), tensor: info.tensor.clone(), fact: info.fact.clone() }
}

fn scale_and_zero_point(info: &TensorInfo) -> Option<(String, (f32, i64))> {
    let meaning = info.quantization.as_ref().filter(|meaning| meaning.scales.len() == 1)?;
    Some((info.tensor.clone(), (meaning.scales[0], meaning.zero_points[0])))
}
