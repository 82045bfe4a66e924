//! `OrtSession`: opening a model, and finding the plan for a run's names.

use std::ffi::CStr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use session::graphpass::{Operator, Role, ValueType};
use session::{Model, Prepared, Request, Session, Signature, TensorSpec, onnx};

use crate::border::{Array, lock};
use crate::environment::Environment;
use crate::metadata::Metadata;
use crate::options::Options;
use crate::ort_format;
use crate::status::{Result, Status};
use crate::types::Type;

/// How many lists of names are remembered, so that a run need not look them up in the graph.
const MAX_REQUESTS: usize = 8;

/// What the caller holds. A run in the background holds a clone.
pub type Handle = Arc<Inference>;

pub struct Inference {
    session: Session,
    /// The inputs that have no default, and then those that have one.
    pub feeds: Vec<Outlet>,
    pub input_count: usize,
    pub outputs: Vec<Outlet>,
    pub has_only_tensors: bool,
    /// The latest is last.
    requests: Mutex<Vec<(Places, Arc<Prepared>)>>,
}

/// An input or an output.
pub struct Outlet {
    pub name: String,
    pub declared: Type,
}

/// The feeds and the outputs of a run, by their places in the session's lists.
#[derive(Clone, PartialEq)]
pub struct Places {
    pub feeds: Vec<usize>,
    pub outputs: Vec<usize>,
}

pub fn open(
    environment: &Environment,
    path: PathBuf,
    options: Option<&Options>,
) -> Result<Box<Handle>> {
    start(environment, options, |loading| match path.extension() {
        Some(extension) if extension.eq_ignore_ascii_case("ort") => Err(ort_format::refusal()),
        _ => Ok(onnx::Model::open_with(&path, loading)?),
    })
}

/// The bytes are copied, as the caller may free them.
pub fn read(
    environment: &Environment,
    bytes: Array<u8>,
    len: usize,
    options: Option<&Options>,
) -> Result<Box<Handle>> {
    let bytes = bytes.copied(len)?;
    start(environment, options, |loading| match ort_format::claims(&bytes) {
        true => ort_format::read(&bytes),
        false => Ok(onnx::Model::from_bytes_with(bytes, loading)?),
    })
}

pub fn metadata(handle: &Handle) -> Result<Box<Metadata>> {
    Ok(Box::new(Metadata(handle.session.model().metadata().clone())))
}

fn start(
    environment: &Environment,
    options: Option<&Options>,
    load: impl FnOnce(&onnx::LoadOptions) -> Result<onnx::Model>,
) -> Result<Box<Handle>> {
    let defaults = Options::default();
    let options = options.unwrap_or(&defaults);
    let file = load(&options.loading)?;
    let session = options.builder(environment)?.build(Model::from(file))?;

    let (graph, signature) = (session.model().graph(), session.model().default_signature()?);
    let is_required = |input: &&TensorSpec| {
        let port = graph.find_tensor(&input.tensor);
        port.is_none_or(|port| graph.op(port.node).role() != Role::ParameterWithDefault)
    };
    let (required, defaulted): (Vec<_>, Vec<_>) = signature.inputs().iter().partition(is_required);
    let outlet = |spec: &TensorSpec| {
        let tensor = ValueType::Tensor(spec.fact.clone());
        let declared = session.model().value_type(&spec.name).unwrap_or(&tensor);
        Outlet { name: spec.name.clone(), declared: Type::declared(declared, &options.sizes) }
    };
    let input_count = required.len();
    let feeds = required.into_iter().chain(defaulted).map(outlet).collect();
    let outputs = signature.outputs().iter().map(outlet).collect();
    let mut specs = signature.inputs().iter().chain(signature.outputs());
    let has_only_tensors = specs.all(|spec| session.model().value_type(&spec.name).is_none());
    let inference = Inference {
        session,
        feeds,
        input_count,
        outputs,
        has_only_tensors,
        requests: Mutex::default(),
    };

    // As in ONNX Runtime, a model that cannot run is refused now, and not at its first run.
    let outputs = (0..inference.outputs.len()).collect();
    inference.prepare(&Places { feeds: (0..input_count).collect(), outputs })?;
    Ok(Box::new(Arc::new(inference)))
}

impl Inference {
    pub fn find_feed(&self, name: &CStr) -> Result<usize> {
        find(&self.feeds, "input", name)
    }

    pub fn find_output(&self, name: &CStr) -> Result<usize> {
        find(&self.outputs, "output", name)
    }

    pub fn prepare(&self, places: &Places) -> Result<Arc<Prepared>> {
        if let Some((_, prepared)) = lock(&self.requests).iter().rfind(|known| known.0 == *places) {
            return Ok(prepared.clone());
        }
        let feeds = places.feeds.iter().map(|&place| &self.feeds[place].name);
        let outputs = places.outputs.iter().map(|&place| &self.outputs[place].name);
        let request = feeds.fold(Request::signature(Signature::DEFAULT), Request::feed);
        let prepared = Arc::new(self.session.prepare(&outputs.fold(request, Request::fetch))?);
        let mut requests = lock(&self.requests);
        if requests.len() == MAX_REQUESTS {
            requests.remove(0);
        }
        requests.push((places.clone(), prepared.clone()));
        Ok(prepared)
    }
}

fn find(outlets: &[Outlet], kind: &str, name: &CStr) -> Result<usize> {
    outlets.iter().position(|outlet| outlet.name.as_bytes() == name.to_bytes()).ok_or_else(|| {
        let names: Vec<_> = outlets.iter().map(|outlet| &outlet.name).collect();
        Status::invalid(format!("the model has no {kind} {name:?}, only {names:?}"))
    })
}

/// `OrtPrepackedWeightsContainer`, with which sessions may save memory. Ours each pack their own.
pub struct SharedWeights;

impl SharedWeights {
    pub fn create() -> Result<Box<Self>> {
        Ok(Box::new(Self))
    }

    pub fn open(
        environment: &Environment,
        path: PathBuf,
        options: Option<&Options>,
        _: &Self,
    ) -> Result<Box<Handle>> {
        open(environment, path, options)
    }

    pub fn read(
        environment: &Environment,
        bytes: Array<u8>,
        len: usize,
        options: Option<&Options>,
        _: &Self,
    ) -> Result<Box<Handle>> {
        read(environment, bytes, len, options)
    }
}
