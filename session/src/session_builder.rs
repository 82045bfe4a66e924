//! A session's settings.

use std::fmt;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use graphpass::NamedOp;
use lower::{CustomOp, Environment, Resources};
use ndtensor::Tensor;
use runtime::Runtime;
use rustc_hash::FxHashMap;

use crate::compile::{Compiler, Effort};
use crate::plans::Shared;
use crate::{CustomResult, Error, ErrorKind, Limits, LoadOptions, Model, Result, Session};

impl Session {
    /// Starts a session with the default settings.
    pub fn new(model: Model) -> Result<Self> {
        Self::builder().build(model)
    }

    /// [Opens](Model::open) a model, and starts a session on it with the default settings.
    pub fn load(path: impl AsRef<std::path::Path>) -> Result<Self> {
        Self::builder().load(path)
    }

    /// Settings, from which to start a session.
    pub fn builder() -> SessionBuilder {
        SessionBuilder::default()
    }
}

/// Settings for a [`Session`].
#[derive(Clone)]
#[must_use]
pub struct SessionBuilder {
    threads: Option<NonZero<usize>>,
    optimizes: bool,
    casts_feeds: bool,
    checks_facts: bool,
    limits: Option<Limits>,
    seed: Option<u64>,
    write_folder: Option<PathBuf>,
    custom_ops: FxHashMap<String, CustomOp>,
}

impl Default for SessionBuilder {
    fn default() -> Self {
        Self {
            threads: None,
            optimizes: true,
            casts_feeds: true,
            checks_facts: false,
            limits: None,
            seed: None,
            write_folder: None,
            custom_ops: FxHashMap::default(),
        }
    }
}

impl SessionBuilder {
    /// How many threads share the work of an op, the caller's among them. The default, and 0, is
    /// one for each core. All sessions take them from one pool. Results do not depend on it.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = NonZero::new(threads);
        self
    }

    /// Whether to simplify the graph and fuse its ops, as is the default. Without, each node runs as
    /// it is written.
    pub fn optimize(mut self, optimize: bool) -> Self {
        self.optimizes = optimize;
        self
    }

    /// Whether a feed of another dtype is cast, as is the default, or refused. A cast must keep
    /// each value, a float's rounding aside, or the run fails. Only a TensorFlow tensor that is no
    /// signature's input is truncated, as by TensorFlow's `Session.run`; it must still be in range.
    ///
    /// ```
    /// # use session::{DType, Session};
    /// # let g = session::build::GraphBuilder::new();
    /// # let _ = g.placeholder("x", DType::F32, &[]);
    /// let strict = Session::builder().cast_feeds(false).build(g.model()?)?;
    /// assert!(strict.run([("x", 1f64)], &["x"]).is_err());
    /// assert_eq!(g.session()?.run([("x", 1f64)], &["x"])?, [1f32.into()]);
    /// # Ok::<(), session::Error>(())
    /// ```
    pub fn cast_feeds(mut self, cast: bool) -> Self {
        self.casts_feeds = cast;
        self
    }

    /// For tests: whether each step compares the dtypes and shapes that were inferred with those of
    /// the real tensors, and fails where they differ. It is off by default, and slow.
    pub fn check_facts(mut self, check: bool) -> Self {
        self.checks_facts = check;
        self
    }

    /// Bounds the memory that the model may ask for. By default its limits are those that it was
    /// [loaded](LoadOptions::limits) under.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = Some(limits);
        self
    }

    /// Makes random ops repeatable, also those that have no seed of their own.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    /// Lets the model save checkpoints in this folder and below it, and restore them from there. By
    /// default a model can write no file. The folder is made if it is missing, and a relative name
    /// in the model starts from it. The model can replace any file there.
    ///
    /// ```no_run
    /// # use session::{Session, Tensor, ndtensor::ByteString};
    /// let session = Session::builder().write_folder("checkpoints").load("train.pb")?;
    /// session.run_targets(&["init"])?;
    /// let prefix = Tensor::scalar(ByteString::from("step-0"));
    /// session.run([("save/Const", prefix)], &["save/control_dependency"])?;
    /// # Ok::<(), session::Error>(())
    /// ```
    pub fn write_folder(mut self, path: impl Into<PathBuf>) -> Self {
        self.write_folder = Some(path.into());
        self
    }

    /// Supplies an op that the session lacks. `run` gets the node's op, with its attributes, and
    /// its inputs. An ONNX op outside the default domain is called `domain.Name`.
    ///
    /// ```
    /// use session::graphpass::Attr;
    /// use session::{DType, Session, Tensor};
    ///
    /// let g = session::build::GraphBuilder::new();
    /// let y = g.op("Shift").input([1, 2]).attr("by", 10i64).custom([DType::I32]).output();
    ///
    /// let builder = Session::builder().op("Shift", |op, inputs| {
    ///     let by = op.attr("by").and_then(Attr::as_int).ok_or("`by` must be an integer")?;
    ///     let shifted = inputs[0].as_slice::<i32>()?.iter().map(|x| x + by as i32);
    ///     Ok(vec![Tensor::from_vec(inputs[0].shape(), shifted.collect())?])
    /// });
    /// assert_eq!(y.eval(&builder.build(g.model()?)?)?.as_slice::<i32>()?, [11, 12]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn op(
        mut self,
        name: impl Into<String>,
        run: impl Fn(&NamedOp, &[&Tensor]) -> CustomResult + Send + Sync + 'static,
    ) -> Self {
        self.custom_ops.insert(name.into(), CustomOp(Arc::new(run)));
        self
    }

    /// [Opens](Model::open) a model within the [limits](Self::limits), and starts a session on it.
    pub fn load(self, path: impl AsRef<std::path::Path>) -> Result<Session> {
        let options = LoadOptions::new().limits(self.limits.unwrap_or_default());
        self.build(Model::open_with(path, &options)?)
    }

    /// Starts a session on the model. A SavedModel's variables and tables are filled now.
    pub fn build(self, mut model: Model) -> Result<Session> {
        if let Some(path) = &self.write_folder {
            let real = std::fs::create_dir_all(path).and_then(|()| path.canonicalize());
            model.folder.writable = Some(real.map_err(|error| {
                let message = format!("cannot write in {}: {error}", path.display());
                Error::format(ErrorKind::Io, message, Some(error.into()))
            })?);
        }
        let effort = if self.optimizes { Effort::Full } else { Effort::None };
        let compiler = self.compiler(&model);
        Session::start(Shared { model, compiler, effort, plans: Mutex::default() })
    }

    pub(crate) fn compiler(self, model: &Model) -> Compiler {
        let Self { threads, casts_feeds, checks_facts, limits, seed, custom_ops, .. } = self;
        let threads = threads.or_else(|| std::thread::available_parallelism().ok());
        let (frontend, folder) = (model.format.frontend(), model.folder.clone());
        let limits = limits.unwrap_or(model.limits);
        let runtime = Runtime::new(threads.map_or(1, NonZero::get), limits, frontend.subnormals());
        let environment =
            Environment { runtime, custom_ops, folder, seed, resources: Resources::default() };
        Compiler { frontend, environment, casts_feeds, checks_facts }
    }
}

impl fmt::Debug for SessionBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SessionBuilder")
            .field("threads", &self.threads)
            .field("optimize", &self.optimizes)
            .field("limits", &self.limits)
            .finish_non_exhaustive()
    }
}
