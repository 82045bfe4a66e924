//! A model that is ready to run, with its state and its plans.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use graphpass::{Evaluator, NamedOp, ValueType};
use ndtensor::Tensor;

use crate::plans::Shared;
use crate::prepared::refuse_others;
use crate::{
    Error, ErrorKind, Feeds, Model, NamedTensors, Prepared, Request, Result, RunOptions, Signature,
    Value,
};

/// Runs a model. Variables and tables last from one run to the next.
///
/// Any number of threads may run one session at a time. Clones are the same session.
#[derive(Clone)]
pub struct Session(pub(crate) Arc<Shared>);

impl Session {
    pub(crate) fn start(mut shared: Shared) -> Result<Self> {
        let setup = std::mem::take(&mut shared.model.setup);
        let shared = Arc::new(shared);
        for (request, feeds) in setup {
            Prepared::unoptimized(&shared, request).run(&feeds).map_err(|mut error| {
                // These feeds are the model's own.
                if let Error::Node(fault) = &mut error
                    && fault.kind == ErrorKind::InvalidRequest
                {
                    fault.kind = ErrorKind::InvalidModel;
                }
                error
            })?;
        }
        Ok(Self(shared))
    }

    /// The model that it runs.
    pub fn model(&self) -> &Model {
        &self.0.model
    }

    /// Computes the `fetches` from the `feeds`, and returns them in order.
    ///
    /// Any tensor can be fed or fetched, by the names that [`Request`] describes. The first run with
    /// a set of names compiles a plan, which later ones reuse, whatever the order of the feeds.
    ///
    /// # Errors
    ///
    /// If a name is unknown, a feed is missing or does not fit, the fetches need something that is
    /// not supported, or an op fails.
    pub fn run<K>(&self, feeds: impl Feeds<K>, fetches: &[&str]) -> Result<Vec<Tensor>> {
        let fetches = fetches.iter().map(|&name| name.to_owned()).collect();
        self.run_once(Request { fetches, ..Request::new() }, feeds.into_pairs())
    }

    /// Runs nodes for their effects, such as the initialiser of a graph's variables.
    /// [`variable`](Self::variable) has an example.
    pub fn run_targets(&self, targets: &[&str]) -> Result<()> {
        let request = targets.iter().fold(Request::new(), |request, &name| request.target(name));
        self.prepare(&request)?.run(&[]).map(drop)
    }

    /// Calls the [default](Model::default_signature) signature, with inputs and outputs by name.
    ///
    #[doc = include_str!("doc_model.md")]
    /// # let session = session::Session::new(session::Model::from_bytes(session::Format::Onnx, bytes)?)?;
    /// let outputs = session.call([("x", [3f32, 4.0])])?;
    /// assert_eq!(outputs["sum"].as_slice::<f32>()?, [6.0, 8.0]);
    /// # Ok::<(), session::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run), or if there is no such signature, as in a GraphDef.
    pub fn call<K>(&self, inputs: impl Feeds<K>) -> Result<NamedTensors> {
        self.call_signature(self.model().default_signature()?.name(), inputs)
    }

    /// Calls the signature of this name. For a deadline or for only some of its outputs,
    /// [`prepare`](Self::prepare) a [`Request::signature`].
    pub fn call_signature<K>(&self, name: &str, inputs: impl Feeds<K>) -> Result<NamedTensors> {
        self.call_once(self.model().signature(name)?, inputs.into_pairs())
    }

    /// As [`call`](Self::call), for a model that takes or gives sequences, maps or optionals. An optional
    /// input that is left out holds nothing.
    ///
    /// A classifier's sequence of maps needs no more than `call`, which gives their values as a matrix.
    /// This gives their keys too.
    ///
    #[doc = include_str!("doc_model.md")]
    /// # let session = session::Session::new(session::Model::from_bytes(session::Format::Onnx, bytes)?)?;
    /// use session::{Tensor, Value};
    ///
    /// for (name, value) in session.call_values([("x", Tensor::from([3f32, 4.0]).into())])? {
    ///     match value {
    ///         Value::Maps { keys, values } => println!("{name}: {values} for the classes {keys}"),
    ///         other => println!("{name}: {other:?}"),
    ///     }
    /// }
    /// # Ok::<(), session::Error>(())
    /// ```
    pub fn call_values<N: Into<String>>(
        &self,
        inputs: impl IntoIterator<Item = (N, Value)>,
    ) -> Result<BTreeMap<String, Value>> {
        let (mut names, mut values): (Vec<String>, Vec<_>) =
            inputs.into_iter().map(|(name, value)| (name.into(), value)).unzip();
        let signature = self.model().default_signature()?;
        refuse_others(&names, signature.inputs.iter().map(|input| &input.name))?;
        for name in signature.inputs.iter().map(|input| &input.name) {
            let is_optional = matches!(self.model().value_type(name), Some(ValueType::Optional(_)));
            if is_optional && !names.contains(name) {
                names.push(name.clone());
                values.push(Value::Nothing);
            }
        }
        let outputs = || signature.outputs.iter().map(|output| output.name.clone());
        let request = outputs().fold(Request::signature(signature.name()), Request::fetch);
        let prepared = Prepared::new(&self.0, Request { feeds: names, ..request })?;
        Ok(outputs().zip(prepared.run_values(&values, &RunOptions::new())?).collect())
    }

    /// Compiles a request, or finds it compiled. Keep the result, and a hot loop looks up no names.
    ///
    /// Compiling holds up only those callers who want the same plan.
    pub fn prepare(&self, request: &Request) -> Result<Prepared> {
        let mut request = request.clone();
        if let Some(signature) = self.model().signature_of(&request)? {
            signature.complete(self.model().graph(), &mut request)?;
        }
        Prepared::new(&self.0, request)
    }

    /// Runs single ops of the model's format, so that passes of your own can fold constants.
    ///
    /// ```
    /// # use session::graphpass::{PassManager, passes::FoldConstants};
    /// # let g = session::build::GraphBuilder::new();
    /// # let _ = (g.constant(6) * 7).named("y");
    /// # let session = g.session()?;
    /// let mut graph = session.model().graph().clone();
    /// let y = graph.find_tensor("y").unwrap();
    /// graph.add_result(y);
    ///
    /// let passes = PassManager::new().with_dialect(&session::tensorflow::TensorFlow);
    /// passes.with_evaluator(session.evaluator()).pass(FoldConstants::new()).run(&mut graph)?;
    /// assert_eq!(graph.constant(y), Some(42.into()));
    /// # Ok::<(), session::Error>(())
    /// ```
    pub fn evaluator(&self) -> &dyn Evaluator<NamedOp> {
        &self.0.compiler
    }

    fn call_once(
        &self,
        signature: &Signature,
        inputs: Vec<(String, Tensor)>,
    ) -> Result<NamedTensors> {
        let names: Vec<_> = inputs.iter().map(|(name, _)| name.clone()).collect();
        refuse_others(&names, signature.inputs.iter().map(|input| &input.name))?;
        let outputs = || signature.outputs.iter().map(|output| output.name.clone());
        let request = outputs().fold(Request::signature(signature.name()), Request::fetch);
        Ok(NamedTensors(outputs().zip(self.run_once(request, inputs)?).collect()))
    }

    fn run_once(&self, request: Request, feeds: Vec<(String, Tensor)>) -> Result<Vec<Tensor>> {
        let (feeds, values) = feeds.into_iter().unzip();
        let prepared = Prepared::new(&self.0, Request { feeds, ..request })?;
        prepared.run_owned(values, |place| place, &RunOptions::new())
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session")
            .field("format", &self.model().format)
            .field("nodes", &self.model().graph.len())
            .finish_non_exhaustive()
    }
}
