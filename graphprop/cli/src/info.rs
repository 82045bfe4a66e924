//! `graphprop info`

use anyhow::Result;
use graphprop::{Direction, Error, Graph, Threads};
use serde_json::Value;
use tensorill_command::Files;

use crate::input::GraphArgs;
use crate::output;

const EXAMPLES: &str = "\
Examples:
  graphprop info --graph edges.csv
  graphprop info --graph citations.txt.gz --relabel --save-names papers.csv --json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    graph: GraphArgs,
}

impl Args {
    pub fn run(self, threads: Threads) -> Result<()> {
        self.graph.check_files(Files::default(), None, None)?;
        self.graph.with_graph(threads, |input| {
            let mut facts = facts(&input.graph)?;
            facts.push(("relabelled", input.names.is_some().into()));
            if !input.node_types.is_empty() {
                let sizes =
                    input.node_types.iter().map(|(name, nodes)| (name.clone(), nodes.len().into()));
                facts.push(("node_types", Value::Object(sizes.collect())));
            }
            if !input.edge_types.is_empty() {
                facts.push(("edge_types", input.edge_types.clone().into()));
            }
            output::figures(facts, self.json)
        })
    }
}

fn facts(graph: &Graph) -> Result<Vec<(&'static str, Value)>> {
    let acyclic = match graph.topological_nodes(Direction::Forward) {
        Ok(_) => true,
        Err(Error::Cycle { .. }) => false,
        Err(other) => return Err(other.into()),
    };
    let (incoming, outgoing) = (graph.in_degrees()?, graph.out_degrees()?);
    let isolated = incoming.iter().zip(&outgoing).filter(|&degrees| degrees == (&0, &0)).count();
    let highest = |degrees: Vec<u32>| degrees.into_iter().max().unwrap_or(0);
    Ok(vec![
        ("nodes", graph.node_count().into()),
        ("edges", graph.edge_count().into()),
        ("self_loops", graph.edges().filter(|(u, v)| u == v).count().into()),
        ("isolated_nodes", isolated.into()),
        ("max_in_degree", highest(incoming).into()),
        ("max_out_degree", highest(outgoing).into()),
        ("acyclic", acyclic.into()),
    ])
}
