//! `tensorill optimize`.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use graphpass::{Graph, NamedOp, Operator, Role};
use serde_json::{Value, json};
use session::{Optimized, Optimizer};

use crate::loading::Loading;
use crate::profile::milliseconds;
use crate::{deadline, output};

const EXAMPLES: &str = "\
Examples:
  tensorill optimize model.pb --fetch logits:0 --output small.pb
  tensorill optimize model.pb --init init --freeze --output frozen.pbtxt
  tensorill optimize saved_model/ --signature embed --output frozen.pb
  tensorill optimize model.onnx --output small.onnx --json";

/// Simplify a model, or freeze a SavedModel, into a file that its own framework loads
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The new file: .pb or .pbtxt for TensorFlow, .onnx for ONNX
    #[arg(long, short, value_name = "OUT")]
    output: PathBuf,

    /// The SavedModel's signature [default: serving_default, or the only one]
    #[arg(long, value_name = "NAME")]
    signature: Option<String>,

    /// A tensor to keep, as in `logits:0` [default: the model's outputs]
    #[arg(long, value_name = "TENSOR")]
    fetch: Vec<String>,

    /// An initialiser to keep or, when freezing, to run now
    #[arg(long, value_name = "OP")]
    init: Vec<String>,

    /// Store the values of a GraphDef's variables and tables, as is always done for a SavedModel
    #[arg(long)]
    freeze: bool,

    /// Print the summary as one JSON object
    #[arg(long)]
    json: bool,

    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<u16>>,

    /// Give up after this long
    #[arg(long, value_name = "SECONDS", value_parser = deadline::parse_seconds)]
    timeout: Option<Duration>,

    #[command(flatten)]
    loading: Loading,
}

pub fn run(args: &Args) -> Result<()> {
    let optimizer = Optimizer::new().load_options(args.loading.options()).freeze(args.freeze);
    let optimizer = optimizer.threads(args.threads.map_or(0, |threads| threads.get().into()));
    let optimizer = args.signature.iter().fold(optimizer, Optimizer::signature);
    let optimizer = args.fetch.iter().fold(optimizer, Optimizer::fetch);
    let optimizer = args.init.iter().fold(optimizer, Optimizer::init);
    let optimized = deadline::within(args.timeout, || Ok(optimizer.run(&args.loading.path)?))?;
    optimized.save(&args.output)?;
    if let Some(variable) = stranded_variable(optimized.graph()) {
        output::note(&format!(
            "warning: the file has the variable '{variable}' but no initialiser (see --init)\n"
        ));
    }
    let summary = if args.json { format!("{}\n", to_json(&optimized)) } else { text(&optimized) };
    output::print_beside([&args.output], &summary)
}

fn stranded_variable(graph: &Graph<NamedOp>) -> Option<&str> {
    let is_variable =
        |&node: &_| matches!(graph.op(node).role(), Role::RefVariable | Role::VariableHandle);
    let variable = graph.nodes().find(is_variable).filter(|_| graph.targets().is_empty())?;
    Some(graph.name(variable))
}

/// The names to feed and to fetch in the new file.
fn interface(graph: &Graph<NamedOp>) -> [Vec<String>; 2] {
    let inputs = graph.parameters().iter().map(|&node| graph.port_name(node.into()));
    let outputs = (0..graph.results().len()).filter_map(|index| graph.result_name(index));
    [inputs.collect(), outputs.map(str::to_owned).collect()]
}

fn text(optimized: &Optimized) -> String {
    let [inputs, outputs] = interface(optimized.graph()).map(|names| names.join(", "));
    format!("{}\ninputs:  {inputs}\noutputs: {outputs}\n", optimized.report())
}

fn to_json(optimized: &Optimized) -> Value {
    let (report, [inputs, outputs]) = (optimized.report(), interface(optimized.graph()));
    let passes = report.passes.iter().map(|pass| {
        json!({
            "name": pass.name, "nodes_removed": pass.nodes_removed, "nodes_added": pass.nodes_added,
            "ms": milliseconds(pass.time),
        })
    });
    json!({
        "nodes_before": report.nodes_before, "nodes_after": report.nodes_after,
        "inputs": inputs, "outputs": outputs, "passes": passes.collect::<Value>(),
    })
}
