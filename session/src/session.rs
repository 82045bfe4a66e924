//! A model that is ready to run, with its state and its plans.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ndtensor::Tensor;

use crate::environment::Environment;
use crate::exec::Workspace;
use crate::prepared::Compiled;
use crate::{Error, Model, NamedTensors, Prepared, Request, Result, SessionBuilder};

/// A program that makes up requests without end must not fill the memory with their plans.
const MOST_PLANS: usize = 32;

/// Runs a model. Variables and tables last from one run to the next.
///
/// Any number of threads may run one session at a time. Clones are the same session.
#[derive(Clone)]
pub struct Session(Arc<Shared>);

struct Shared {
    model: Model,
    environment: Environment,
    /// The most recently used comes first.
    plans: Mutex<VecDeque<Arc<Compiled>>>,
    /// As many as there have been runs at one time. Boxed, so that taking one moves a pointer.
    #[allow(clippy::vec_box)]
    idle_workspaces: Mutex<Vec<Box<Workspace>>>,
}

impl Session {
    /// Starts a session with the default settings.
    pub fn new(model: Model) -> Result<Self> {
        Self::builder().build(model)
    }

    /// Settings, from which to start a session.
    pub fn builder() -> SessionBuilder {
        SessionBuilder::default()
    }

    pub(crate) fn start(mut model: Model, environment: Environment) -> Result<Self> {
        let setup = std::mem::take(&mut model.setup);
        let (plans, idle_workspaces) = Default::default();
        let session = Self(Arc::new(Shared { model, environment, plans, idle_workspaces }));
        for (request, feeds) in setup {
            // It runs once, so optimising it would cost more than it saves.
            let compiled = Arc::new(Compiled::new(&session, request, false)?);
            Prepared::new(session.clone(), compiled).run(&feeds)?;
        }
        Ok(session)
    }

    /// The model that it runs.
    pub fn model(&self) -> &Model {
        &self.0.model
    }

    /// Computes the `fetches` from the `feeds`, and returns them in order.
    ///
    /// Any tensor can be fed or fetched, by the names that [`Request`] describes. The first run with
    /// a set of names compiles a plan, which later ones reuse.
    ///
    /// # Errors
    ///
    /// If a name is unknown, a feed is missing or does not fit, the fetches need something that is
    /// not supported, or an op fails.
    pub fn run(&self, feeds: &[(&str, Tensor)], fetches: &[&str]) -> Result<Vec<Tensor>> {
        let request = feeds.iter().fold(Request::new(), |request, &(name, _)| request.feed(name));
        let request = fetches.iter().fold(request, |request, &name| request.fetch(name));
        let values: Vec<Tensor> = feeds.iter().map(|(_, tensor)| tensor.clone()).collect();
        self.prepare(&request)?.run(&values)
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
    pub fn prepare(&self, request: &Request) -> Result<Prepared> {
        // Held while compiling, so that threads which start together share one plan.
        let mut plans = lock(&self.0.plans);
        let cached = plans.iter().position(|plan| plan.request == *request);
        let compiled = match cached.and_then(|at| plans.remove(at)) {
            Some(compiled) => compiled,
            None => Arc::new(Compiled::new(self, request.clone(), self.environment().optimizes)?),
        };
        plans.truncate(MOST_PLANS - 1);
        plans.push_front(Arc::clone(&compiled));
        Ok(Prepared::new(self.clone(), compiled))
    }

    pub(crate) fn environment(&self) -> &Environment {
        &self.0.environment
    }

    pub(crate) fn with_workspace<T>(&self, work: impl FnOnce(&mut Workspace) -> T) -> T {
        let mut workspace = lock(&self.0.idle_workspaces).pop().unwrap_or_default();
        let result = work(&mut workspace);
        lock(&self.0.idle_workspaces).push(workspace);
        result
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

/// Nothing behind these locks is left half changed by a panic, such as one in a user's op.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
