//! The arguments that name a graph, and reading it and its features.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use graphprop::ndtensor::npy;
use graphprop::read::{GraphFile, ReadError, ReadOptions};
use graphprop::{Domain, Graph, NodeId, Tensor, Threads, WEIGHT};
use tensorill_command::{Files, is_standard_output};

use crate::names::By;
use crate::{output, progress};

#[derive(clap::Args)]
#[command(next_help_heading = "The graph")]
pub struct GraphArgs {
    /// An edge list, a Matrix Market file, a [2, E] .npy or a saved .npz, perhaps gzipped; - for standard input
    #[arg(long, value_name = "FILE")]
    graph: PathBuf,
    /// The number of nodes [default: the highest id + 1]
    #[arg(long, value_name = "N")]
    nodes: Option<usize>,
    /// Number the ids from 0 in order of first appearance, as names always are
    #[arg(long)]
    relabel: bool,
    /// What --source and --only give of a relabelled node [default: whichever fits]
    #[arg(long)]
    by: Option<By>,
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
    /// The edge list's column of edge weights
    #[arg(long, value_name = "COLUMN")]
    weight_column: Option<String>,
    /// The edge list's column of edge types
    #[arg(long, value_name = "COLUMN")]
    type_column: Option<String>,
    /// Each line is a source, the edge's type and a destination
    #[arg(long, conflicts_with_all = ["columns", "type_column"])]
    triples: bool,
    /// Sources and destinations are two sets of nodes, numbered one after the other [default: worked out]
    #[arg(long, conflicts_with = "no_bipartite")]
    bipartite: bool,
    /// Sources and destinations are the same nodes
    #[arg(long)]
    no_bipartite: bool,
    /// Add each edge's reverse, and keep one of parallel edges
    #[arg(long)]
    undirected: bool,
    /// What the edge list's comments begin with [default: #,%,//]
    #[arg(long, value_name = "MARK,...", value_delimiter = ',', conflicts_with = "no_comments")]
    comments: Vec<String>,
    /// The edge list has no comments
    #[arg(long)]
    no_comments: bool,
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
    pub node_types: Vec<(String, Range<NodeId>)>,
    pub edge_types: Vec<String>,
    pub by: Option<By>,
}

impl GraphArgs {
    /// Refuses outputs that would destroy the graph, `others` or each other. The result may update
    /// the node `features` in place.
    pub fn check_files(
        &self,
        others: Files,
        features: Option<&Path>,
        output: Option<&Path>,
    ) -> Result<()> {
        let names = self.save_names.as_deref();
        let graph = if self.is_standard_input() { Path::new("/dev/stdin") } else { &self.graph };
        let files = others.reads("--graph", [graph]).writes("--output", output);
        files.writes("--save-names", names).check()?;
        Files::default().reads("--features", features).writes("--save-names", names).check()?;
        ensure!(
            ![output, names].iter().all(|path| path.is_some_and(is_standard_output)),
            "--output and --save-names cannot both go to standard output"
        );
        Ok(())
    }

    /// Reads the graph and does `work` on it. The names are saved only if that succeeds.
    pub fn with_graph(
        &self,
        threads: Threads,
        work: impl FnOnce(&mut Input) -> Result<()>,
    ) -> Result<()> {
        let path = self.graph.display();
        let file = self.read().map_err(with_remedy).with_context(|| path.to_string())?;
        if file.graph.node_count() == 0 {
            output::warn(&format!("{path}: the file has no edges"));
        }
        let GraphFile { graph, names, node_types, edge_types, .. } = file;
        if let [(first, sources), (second, destinations)] = &node_types[..]
            && !self.bipartite
        {
            output::note(&format!(
                "assumed two sets of nodes: {first:?} is {sources:?} and {second:?} is {destinations:?}"
            ));
        }
        let graph = if self.undirected { graph.to_bidirected()? } else { graph };
        let mut input = Input { graph, names, node_types, edge_types, by: self.by };
        input.graph.set_threads(threads);
        let names = self.save_names.as_ref().map(|path| input.draft_names(path)).transpose()?;
        work(&mut input).map_err(|error| input.name_cycle(error))?;
        names.map_or(Ok(()), output::Draft::keep)
    }

    fn is_standard_input(&self) -> bool {
        self.graph == Path::new("-")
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
        if let Some(column) = &self.weight_column {
            options = options.keep(column, WEIGHT);
        }
        if let Some(column) = &self.type_column {
            options = options.edge_types(column);
        }
        if self.triples {
            options = options.triples();
        }
        if self.bipartite || self.no_bipartite {
            options = options.bipartite(self.bipartite);
        }
        if self.no_comments || !self.comments.is_empty() {
            options = options.comments(&self.comments);
        }
        if let Some(count) = self.max_edges {
            options = options.max_edges(count);
        }
        if let Some(factor) = self.max_expansion {
            options = options.max_expansion(factor);
        }
        if self.is_standard_input() {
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
        ReadError::UnclearColumns { .. } => "give their numbers with --columns, such as 2,3",
        ReadError::UnclearRows { .. } => {
            "if each line is one edge, give its ends with --columns, such as 1,2, or pass --triples"
        }
        ReadError::UnclearSets { .. } => "pass --bipartite or --no-bipartite",
        ReadError::UnclearHeader { .. } => "pass --header or --no-header",
        ReadError::UnclearComment { .. } => {
            "pass --no-comments, or say what comments begin with, as in --comments '#'"
        }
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
            _ if domain == Domain::Node && !self.node_types.is_empty() => {
                "; the sources' rows come first and then the destinations', unless you pass --no-bipartite".into()
            }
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
