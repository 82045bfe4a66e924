//! `tensorill inspect`.

mod plan;
mod print;
mod summary;

use std::borrow::Cow;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use graphpass::{Cut, Graph, NamedOp};
use session::Model;
use tensorill_command::Files;

use crate::loading::Loading;
use crate::output;
use crate::selection::Selection;
use summary::Summary;

const EXAMPLES: &str = "\
Examples:
  tensorill inspect saved_model/
  tensorill inspect model.onnx --json
  tensorill inspect model.pb --svg model.svg
  tensorill inspect model.onnx --plan
  tensorill inspect saved_model/ --signature embed --plan=lower";

/// Show a model's inputs, outputs, ops and size, and what in it cannot be run
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,

    /// Save the graph in Graphviz's DOT language
    #[arg(long, value_name = "FILE")]
    dot: Option<PathBuf>,

    /// Save a picture of the graph, which needs no Graphviz
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,

    /// Print the steps that a run takes, or the graph after a stage: cut, freeze, simplify, lower,
    /// recognize, fuse or one rewrite. Then tell which fusions were declined, and why
    #[arg(long, value_name = "STAGE", num_args = 0..=1, default_missing_value = "plan")]
    #[arg(conflicts_with_all = ["json", "dot", "svg"])]
    plan: Option<String>,

    #[command(flatten, next_help_heading = "With --plan")]
    selection: Selection,

    #[command(flatten, next_help_heading = None)]
    loading: Loading,
}

pub fn run(args: &Args) -> Result<()> {
    let model = args.loading.open()?;
    let Selection { signature, fetch, init } = &args.selection;
    match &args.plan {
        Some(stage) => return output::print(&plan::explain(model, args, stage)?),
        None => ensure!(
            signature.is_none() && fetch.is_empty() && init.is_empty(),
            "--signature, --fetch and --init need --plan"
        ),
    }
    let written = Files::default().writes("--dot", &args.dot).writes("--svg", &args.svg);
    args.loading.protect(&model, &[], written)?;
    let is_saved_model = tensorill_tensorflow::SavedModel::is_at(&args.loading.path);
    let graph = match is_saved_model && !model.signatures().is_empty() {
        true => Cow::Owned(served_part(&model)?),
        false => Cow::Borrowed(model.graph()),
    };
    let summary = Summary::new(&model, &graph, is_saved_model)?;
    // The picture may be refused, so it is made before either file is written.
    let svg = args.svg.as_ref().map(|path| anyhow::Ok((path, graph.to_svg()?))).transpose()?;
    for (path, text) in svg.into_iter().chain(args.dot.iter().map(|path| (path, graph.to_dot()))) {
        ndtensor::save_bytes(path, text.as_bytes())?;
    }
    let text = if args.json { format!("{}\n", summary.to_json()) } else { summary.to_string() };
    output::print_beside(args.dot.iter().chain(&args.svg), &text)
}

/// What the signatures need, without the ops that save and restore.
fn served_part(model: &Model) -> Result<Graph<NamedOp>> {
    let graph = model.graph();
    let outputs = model.signatures().iter().flat_map(|signature| signature.outputs());
    let ports = outputs.filter_map(|spec| Some((&spec.name, graph.find_tensor(&spec.tensor)?)));
    Ok(graph.cut(&ports.fold(Cut::new(), |cut, (name, port)| cut.fetch(name, port)))?)
}
