//! `graphprop traverse`

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use graphprop::{Frontiers, Threads};
use tensorill_command::Files;

use crate::input::GraphArgs;
use crate::output::{self, Draft};
use crate::walk::{Traversal, WalkArgs};

const EXAMPLES: &str = "\
Examples:
  graphprop traverse --graph edges.csv --order bfs-nodes --source 1 --source 3
  graphprop traverse --graph tasks.csv --order topo --save-names names.csv
  graphprop traverse --graph mesh.mtx --order dfs-edges --source 0 --nontree-edges";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The traversal
    #[arg(long)]
    order: Traversal,
    #[command(flatten)]
    walk: WalkArgs,
    /// Where to write the JSON [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    graph: GraphArgs,
}

impl Args {
    pub fn run(self, threads: Threads) -> Result<()> {
        self.walk.check(Some(self.order))?;
        self.graph.check_files(Files::default(), None, self.output.as_deref())?;
        self.graph.with_graph(threads, |input| {
            let sources = input.nodes(&self.walk.sources)?;
            let frontiers = self.walk.frontiers(self.order, &input.graph, &sources)?;
            match &self.output {
                Some(path) => Draft::write(path, |out| write_json(out, &frontiers))?.keep(),
                None => output::print(|out| write_json(out, &frontiers)),
            }
        })
    }
}

/// Streams the JSON, which can be as long as the graph.
fn write_json(out: &mut dyn Write, frontiers: &Frontiers) -> io::Result<()> {
    write!(out, "{{\"frontiers\": ")?;
    write_lists(out, frontiers.iter(), |&id| id)?;
    if let Some(labels) = frontiers.labels() {
        write!(out, ", \"labels\": ")?;
        write_lists(out, labels, |&label| label as u32)?;
    }
    writeln!(out, "}}")
}

fn write_lists<'a, T: 'a>(
    out: &mut dyn Write,
    lists: impl Iterator<Item = &'a [T]>,
    number: fn(&T) -> u32,
) -> io::Result<()> {
    let comma = |position: usize| if position == 0 { "" } else { ", " };
    write!(out, "[")?;
    for (position, list) in lists.enumerate() {
        write!(out, "{}[", comma(position))?;
        for (position, item) in list.iter().enumerate() {
            write!(out, "{}{}", comma(position), number(item))?;
        }
        write!(out, "]")?;
    }
    write!(out, "]")
}
