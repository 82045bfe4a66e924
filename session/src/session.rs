//! A model that is ready to run, with its state and its plans.

use std::fmt;
use std::sync::Arc;

use ndtensor::Tensor;
use smallvec::SmallVec;

use crate::compile::Effort;
use crate::plans::{Entry, Shared};
use crate::{Error, Model, NamedTensors, Prepared, Request, Result};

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
            // It runs once, so optimising it would cost more than it saves.
            let (entry, order) = (Entry::new(request, Effort::None), (0..feeds.len()).collect());
            Prepared { shared: Arc::clone(&shared), entry, order }.run(&feeds)?;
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
    pub fn run(&self, feeds: &[(&str, Tensor)], fetches: &[&str]) -> Result<Vec<Tensor>> {
        let request = feeds.iter().fold(Request::new(), |request, &(name, _)| request.feed(name));
        let request = fetches.iter().fold(request, |request, &name| request.fetch(name));
        let values: Vec<Tensor> = feeds.iter().map(|(_, tensor)| tensor.clone()).collect();
        self.prepare_owned(request)?.run(&values)
    }

    /// Runs nodes for their effects, such as the initialiser of a graph's variables.
    pub fn run_targets(&self, targets: &[&str]) -> Result<()> {
        let request = targets.iter().fold(Request::new(), |request, &name| request.target(name));
        self.prepare(&request)?.run(&[]).map(drop)
    }

    /// Calls the [default](Model::default_signature) signature, with inputs and outputs by name.
    ///
    /// ```no_run
    /// # let image = session::Tensor::scalar(0f32);
    /// let session = session::Session::load("saved_model")?;
    /// let logits = &session.call(&[("image", image)])?["logits"];
    /// # Ok::<(), session::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run), or if there is no such signature, as in a GraphDef.
    pub fn call(&self, inputs: &[(&str, Tensor)]) -> Result<NamedTensors> {
        self.call_signature(self.model().default_signature()?.name(), inputs)
    }

    /// Calls the signature of this name.
    pub fn call_signature(&self, name: &str, inputs: &[(&str, Tensor)]) -> Result<NamedTensors> {
        let signature = self.model().signature(name)?;
        let mut feeds = Vec::with_capacity(inputs.len());
        for (name, tensor) in inputs {
            let known = signature.inputs.iter().map(|input| input.name.as_str());
            let input = signature.inputs.iter().find(|input| input.name == *name);
            let input = input.ok_or_else(|| Error::unknown_name("input", name, known))?;
            feeds.push((input.tensor.as_str(), tensor.clone()));
        }
        let fetches: Vec<&str> = signature.outputs.iter().map(|output| &*output.tensor).collect();
        let values = self.run(&feeds, &fetches).map_err(|error| signature.in_own_names(error))?;
        let names = signature.outputs.iter().map(|output| output.name.clone());
        Ok(NamedTensors(names.zip(values).collect()))
    }

    /// Compiles a request, or finds it compiled. Keep the result, and a hot loop looks up no names.
    ///
    /// Compiling holds up only those callers who want the same plan.
    pub fn prepare(&self, request: &Request) -> Result<Prepared> {
        self.prepare_owned(request.clone())
    }

    fn prepare_owned(&self, mut request: Request) -> Result<Prepared> {
        let mut order: SmallVec<_> = (0..request.feeds.len()).collect();
        order.sort_by_key(|&place| &request.feeds[place]);
        request.feeds.sort();
        Ok(Prepared { entry: self.0.entry(request)?, shared: Arc::clone(&self.0), order })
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
