//! The arguments that name a graph, and reading it and its features.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use graphprop::ndtensor::npy;
use graphprop::read::{GraphFile, ReadError, ReadOptions};
use graphprop::{Domain, Graph, Tensor, Threads};

use crate::{output, progress};

#[derive(clap::Args)]
#[command(next_help_heading = "The graph")]
pub struct GraphArgs {
    /// An edge list, a Matrix Market file or a [2, E] .npy, perhaps gzipped; - for standard input
    #[arg(long, value_name = "FILE")]
    graph: PathBuf,
    /// The number of nodes [default: the highest id + 1]
    #[arg(long, value_name = "N")]
    nodes: Option<usize>,
    /// Number the ids from 0 in order of first appearance, as names always are
    #[arg(long)]
    relabel: bool,
    /// Write each node's number and its id in the file, as CSV or, to a .json file, as a list
    #[arg(long, value_name = "FILE")]
    save_names: Option<PathBuf>,
    /// The edge list has a header [default: worked out]
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// The edge list has no header
    #[arg(long)]
    no_header: bool,
    /// The edge list's columns, by name or by number from 1
    #[arg(long, value_name = "SOURCE,DESTINATION", value_parser = parse_columns)]
    columns: Option<(String, String)>,
    /// Refuse a file of more edges
    #[arg(long, value_name = "N")]
    max_edges: Option<usize>,
    /// How many times its size a large gzipped file may expand to [default: 100]
    #[arg(long, value_name = "FACTOR")]
    max_expansion: Option<u64>,
}

fn parse_columns(text: &str) -> Result<(String, String), &'static str> {
    let (source, destination) = text.split_once(',').ok_or("expected two columns, such as 2,3")?;
    Ok((source.into(), destination.into()))
}

/// A graph, and what its file calls the nodes if that is not their numbers.
pub struct Input {
    pub graph: Graph,
    pub names: Option<Vec<String>>,
}

impl GraphArgs {
    /// Reads the graph and does `work` on it. The names are saved only if that succeeds.
    pub fn with_graph(
        &self,
        threads: Threads,
        work: impl FnOnce(&mut Input) -> Result<()>,
    ) -> Result<()> {
        let path = self.graph.display();
        let file = self.read().map_err(with_remedy).with_context(|| path.to_string())?;
        if let Some(line) = file.possible_header {
            output::warn(&format!(
                "{path}: line {line} was read as an edge, though its names do not occur again; \
                 pass --header if it is a header, or --no-header if not"
            ));
        }
        if file.graph.node_count() == 0 {
            output::warn(&format!("{path}: the file has no edges"));
        }
        let mut input = Input { graph: file.graph, names: file.names };
        input.graph.set_threads(threads);
        let names = self.save_names.as_ref().map(|path| input.draft_names(path)).transpose()?;
        work(&mut input).map_err(|error| input.name_cycle(error))?;
        names.map_or(Ok(()), output::Draft::keep)
    }

    fn read(&self) -> Result<GraphFile, ReadError> {
        let mut options = ReadOptions::new().relabel(self.relabel);
        if let Some(count) = self.nodes {
            options = options.node_count(count);
        }
        if self.header || self.no_header {
            options = options.header(self.header);
        }
        if let Some((source, destination)) = &self.columns {
            options = options.columns(source, destination);
        }
        if let Some(count) = self.max_edges {
            options = options.max_edges(count);
        }
        if let Some(factor) = self.max_expansion {
            options = options.max_expansion(factor);
        }
        if self.graph == Path::new("-") {
            return options.read(io::stdin().lock());
        }
        let file = File::open(&self.graph)?;
        options.read(progress::of_reading(file.metadata()?.len()).wrap_read(file))
    }
}

fn with_remedy(error: ReadError) -> anyhow::Error {
    let remedy = match error {
        ReadError::NotAnId { .. } => "pass --relabel to take the ids as names",
        ReadError::AbsurdId { .. } => {
            "pass --relabel to number an edge list's ids from 0, or --nodes if there are that many"
        }
        ReadError::UnclearColumns { .. } => "name them with --columns",
        _ => return error.into(),
    };
    anyhow!("{error}; {remedy}")
}

impl Input {
    /// Reads an array with one row for each node or edge.
    pub fn features(&self, path: &Path, domain: Domain) -> Result<Tensor> {
        let features = npy::load(path)?;
        let count = match domain {
            Domain::Node => self.graph.node_count(),
            Domain::Edge => self.graph.edge_count(),
        };
        let remedy = match features.shape().first() {
            Some(&rows) if rows == count => return Ok(features),
            Some(&rows) if domain == Domain::Node && rows > count => {
                format!("; pass --nodes {rows} if the last nodes have no edges")
            }
            Some(_) if domain == Domain::Node && self.names.is_none() => {
                "; ids are row numbers from 0, unless you pass --relabel".into()
            }
            _ => String::new(),
        };
        let (path, shape) = (path.display(), features.shape());
        bail!(
            "{path}: shape {shape:?} is not one row for each of the graph's {count} {domain}s{remedy}"
        )
    }
}
