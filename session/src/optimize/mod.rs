//! From a model's file to a smaller one that its own framework loads.

mod interface;
mod output;

use std::path::Path;

use graphpass::{DeclaredShapes, PassManager, PassSummary};

use crate::{LoadOptions, Result, Session, formats};
use interface::Interface;
pub use output::Optimized;

/// Simplifies a model, and writes it back for TensorFlow or any ONNX runtime to load.
///
/// A [`Session`] simplifies what it runs by itself, so this is for shipping a model elsewhere or
/// as one file. Ops that a session cannot run are kept as they are.
///
/// A SavedModel is frozen: one signature becomes a GraphDef that holds the values of its variables
/// and tables, needs no initialising, and has the signature's names for its inputs and outputs.
///
#[doc = include_str!("../doc_model.md")]
/// # let folder = tempfile::tempdir().unwrap();
/// # let [whole, part] = ["model.onnx", "part.onnx"].map(|name| folder.path().join(name));
/// # std::fs::write(&whole, bytes).unwrap();
/// let optimized = session::Optimizer::new().fetch("square").run(&whole)?;
/// println!("{}", optimized.report());
/// optimized.save(&part)?;
/// assert_eq!(session::Model::open(&part)?.default_signature()?.outputs().len(), 1);
/// # Ok::<(), session::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Optimizer {
    options: LoadOptions,
    signature: Option<String>,
    fetches: Vec<String>,
    inits: Vec<String>,
    freezes: bool,
    threads: usize,
}

impl Optimizer {
    /// Keeps the outputs of the model's [default signature](crate::Model::default_signature), or
    /// all that a GraphDef computes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes this signature of a SavedModel.
    pub fn signature(mut self, name: impl Into<String>) -> Self {
        self.signature = Some(name.into());
        self
    }

    /// Adds a tensor, or an output of the signature, that can be fetched from the new file under
    /// this name. What no fetch needs is dropped.
    pub fn fetch(mut self, tensor: impl Into<String>) -> Self {
        self.fetches.push(tensor.into());
        self
    }

    /// Adds a node that initialises state. The new file keeps it, unless it is frozen: then the
    /// node is run now.
    pub fn init(mut self, node: impl Into<String>) -> Self {
        self.inits.push(node.into());
        self
    }

    /// Whether a GraphDef is frozen as a SavedModel is, after its [initialisers](Self::init) have
    /// run. By default its variables stay variables.
    ///
    /// ```
    /// # let g = session::build::GraphBuilder::new();
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("graph.pb");
    /// let _ = ((g.variable("w", 6).read() * 7).named("y"), g.initializer().named("init"));
    /// g.save(&path)?;
    /// session::Optimizer::new().init("init").freeze(true).fetch("y").run(&path)?.save(&path)?;
    /// assert_eq!(session::Session::load(&path)?.run(&[], &["y"])?, [42.into()]);
    /// # Ok::<(), session::Error>(())
    /// ```
    pub fn freeze(mut self, freeze: bool) -> Self {
        self.freezes = freeze;
        self
    }

    /// How many threads fold constants and run initialisers. The default, and 0, is one for each core.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = threads;
        self
    }

    /// How the model is opened, and the limits on what is run.
    pub fn load_options(mut self, options: LoadOptions) -> Self {
        self.options = options;
        self
    }

    /// Opens a model as [`Model::open`](crate::Model::open) does, and optimises it.
    ///
    /// # Errors
    ///
    /// If the model cannot be loaded, a name is unknown, or a graph that is to be frozen changes
    /// state or reads files when it runs.
    pub fn run(&self, path: impl AsRef<Path>) -> Result<Optimized> {
        let (model, file) = formats::open_to_rewrite(path.as_ref(), &self.options)?;
        let freezes = self.freezes || file.must_freeze();
        let interface = Interface::choose(self, &model, freezes)?;
        let mut graph = interface.cut(model.graph())?;
        let mut cutting = PassSummary::default();
        cutting.name = "cut-to-outputs".into();
        cutting.nodes_removed = model.graph().len().saturating_sub(graph.len());
        cutting.changes = usize::from(cutting.nodes_removed > 0);
        cutting.rewrites = cutting.changes;
        let sources = model.files([]);
        let nodes_before = file.count_nodes(model.graph());

        let session = Session::builder().threads(self.threads).build(model)?;
        if freezes {
            self.inits.iter().try_for_each(|node| session.run_targets(&[node]))?;
        }
        let (dialect, compiler) = (file.dialect(), &session.0.compiler);
        let passes = PassManager::standard(&*dialect)
            .with_evaluator(compiler)
            .with_declared_shapes(DeclaredShapes::Trust);
        let mut report = match freezes {
            true => file.freeze(passes, &mut graph, &compiler.environment)?,
            false => { passes }.run(&mut graph)?,
        };
        report.passes.insert(0, cutting);
        report.nodes_before = nodes_before;
        graph.rename_changed_nodes();
        interface.name_inputs(&mut graph);
        Optimized::new(file, graph, report, sources)
    }
}
