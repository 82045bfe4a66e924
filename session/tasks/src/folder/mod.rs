//! A model's folder: where it is, and which of its graphs to run.

mod graphs;
mod hub;

use std::fs;
use std::path::{Path, PathBuf};

use session::{Limits, Session};

use crate::config::Config;
use crate::{Error, Result};
pub(crate) use graphs::Part;
use graphs::{DEFAULT, GraphFile};

/// A model as Optimum, ONNX Runtime GenAI's builder or a Hugging Face repository lays it out: ONNX
/// files, at the top or in `onnx/`, beside `tokenizer.json` and the configuration.
///
/// ```no_run
/// use tensorill_tasks::{Embedder, Folder};
///
/// let folder = Folder::open("Xenova/all-MiniLM-L6-v2")?;
/// println!("{:?}", folder.variants());
/// let embedder = Embedder::load(&folder.variant("q4")?.threads(2))?;
/// # Ok::<(), tensorill_tasks::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Folder {
    path: PathBuf,
    repository: Option<String>,
    graphs: Vec<GraphFile>,
    variant: String,
    threads: usize,
    limits: Limits,
}

impl Folder {
    /// Opens a folder or, if there is none of this name, that repository in the local Hugging Face
    /// cache. The name of an ONNX file opens its folder and chooses its variant.
    pub fn open(name: impl AsRef<Path>) -> Result<Self> {
        Self::find(name.as_ref())
    }

    /// The variants that it has: `q4` for `model_q4.onnx`, and `default` for `model.onnx`.
    pub fn variants(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.graphs.iter().map(|graph| &*graph.variant).collect();
        names.sort_by_key(|&name| (name != DEFAULT, name));
        names.dedup();
        names
    }

    /// Chooses one of the [`variants`](Self::variants). Without a choice it is `default`, or the
    /// only one.
    pub fn variant(mut self, name: &str) -> Result<Self> {
        self.variant = self.known_variant(name)?.into();
        Ok(self)
    }

    /// How many threads share the work. The default, and 0, is one for each core.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = threads;
        self
    }

    /// Bounds the memory that the model may ask for.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    fn find(name: &Path) -> Result<Self> {
        match (fs::metadata(name), hub::Name::parse(name)) {
            (Ok(found), _) if found.is_dir() => Self::read(name.into(), None),
            (Ok(_), _) => Self::around(name),
            (Err(_), Some(name)) => Self::read(name.find()?, Some(name.repository.into())),
            (Err(why), None) => Err(Error::file(name, why)),
        }
    }

    fn around(file: &Path) -> Result<Self> {
        let file = std::path::absolute(file).map_err(|why| Error::file(file, why))?;
        let (Some(graph), Some(parent)) = (GraphFile::at(file.clone()), file.parent()) else {
            return Err(Error::file(&file, "it is not a model's folder"));
        };
        let is_below = parent.ends_with("onnx") && !parent.join("tokenizer.json").exists();
        let top = parent.parent().filter(|_| is_below).unwrap_or(parent);
        let folder = Self::read(top.into(), None)?;
        Self { graphs: graphs_in(parent), ..folder }.variant(&graph.variant)
    }

    fn read(path: PathBuf, repository: Option<String>) -> Result<Self> {
        let graphs = [graphs_in(&path), graphs_in(&path.join("onnx"))].concat();
        let limits = Limits::default();
        let folder = Self { path, repository, graphs, variant: DEFAULT.into(), threads: 0, limits };
        match folder.variants()[..] {
            [] => {
                let model = folder.repository.clone().unwrap_or(folder.path.display().to_string());
                let export = format!("`optimum-cli export onnx --model {model} FOLDER` makes one");
                Err(folder.missing("ONNX file", "--include '*.onnx*'", &export))
            }
            [only] => Ok(Self { variant: only.into(), ..folder.clone() }),
            _ => Ok(folder),
        }
    }

    fn known_variant(&self, name: &str) -> Result<&str> {
        let known = self.variants();
        known.iter().copied().find(|known| known.eq_ignore_ascii_case(name)).ok_or_else(|| {
            Error::Variant { name: name.into(), known: known.into_iter().map(Into::into).collect() }
        })
    }

    /// The file of a part in the chosen variant. An encoder is often left as it is, and so may be
    /// the default one.
    pub(crate) fn graph(&self, part: Part) -> Result<Option<&Path>> {
        let find = |variant: &str| {
            self.graphs.iter().find(|graph| graph.part == part && graph.variant == variant)
        };
        let found = find(self.known_variant(&self.variant)?);
        Ok(found.or(find(DEFAULT).filter(|_| part == Part::Encoder)).map(|graph| &*graph.path))
    }

    pub(crate) fn session(&self, graph: &Path) -> Result<Session> {
        Ok(Session::builder().threads(self.threads).limits(self.limits).load(graph)?)
    }

    pub(crate) fn config(&self, name: &str) -> Result<Config> {
        Config::read(self.path.join(name))
    }

    pub(crate) fn required_config(&self, name: &str) -> Result<Config> {
        Some(self.config(name)?).filter(Config::exists).ok_or_else(|| self.missing_file(name))
    }

    pub(crate) fn missing_file(&self, name: &str) -> Error {
        self.missing(name, name, "copy it from the model that was exported")
    }

    /// `files` are the arguments of `hf download` that would fetch it.
    fn missing(&self, what: &str, files: &str, otherwise: &str) -> Error {
        let advice = match &self.repository {
            Some(name) => format!("try `hf download {name} {files}`, or else {otherwise}"),
            None => otherwise.into(),
        };
        Error::Missing { folder: self.path.clone(), what: what.into(), advice }
    }
}

fn graphs_in(folder: &Path) -> Vec<GraphFile> {
    entries(folder).into_iter().filter_map(GraphFile::at).collect()
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}
