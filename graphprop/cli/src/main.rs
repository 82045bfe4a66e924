//! The `graphprop` command. Each subcommand has a module, with its arguments and what it does.
#![forbid(unsafe_code)]

mod bench;
#[cfg(test)]
mod case_tests;
mod infer;
mod info;
mod input;
mod message;
mod names;
mod network;
mod output;
mod progress;
mod propagate;
mod structure;
mod train;
mod traverse;
mod walk;

use std::io::{self, Write};
use std::num::NonZero;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use graphprop::Threads;

/// Traverse a graph, propagate features over it, or train and run a graph network on it.
#[derive(Parser)]
#[command(name = "graphprop", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// The number of threads [default: all cores]
    #[arg(long, global = true, value_name = "N", display_order = 100)]
    threads: Option<NonZero<usize>>,
}

const EXAMPLES: &str = "\
Examples:
  graphprop info --graph edges.csv
  graphprop traverse --graph edges.csv --order topo
  graphprop propagate --graph tree.csv --features x.npy --order topo \\
      --message copy_u --reduce sum --update add --output totals.npy
  graphprop infer --graph edges.csv --features x.npy --model gcn \\
      --weights gcn.safetensors --output logits.npy

Exit status: 0 on success, 1 on a bad file or a failed run, 2 on bad usage.";

#[derive(Subcommand)]
enum Command {
    /// Print the frontiers of a traversal as JSON
    Traverse(traverse::Args),
    /// Pass messages over all edges at once, or along a traversal
    Propagate(propagate::Args),
    /// Run a trained graph network
    Infer(infer::Args),
    /// Train a graph network to classify nodes or graphs, or to predict links
    Train(Box<train::Args>),
    /// Count a graph's nodes, edges, self loops and degrees
    Info(info::Args),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(graphprop completions bash)")]
    Completions {
        /// The shell to complete in
        shell: clap_complete::Shell,
    },
}

/// Arguments that are each valid, but do not go together.
#[derive(Debug)]
struct UsageError(String);

impl std::fmt::Display for UsageError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}\n\nFor more information, try '--help'.", self.0)
    }
}

impl std::error::Error for UsageError {}

fn main() -> ExitCode {
    tensorill_command::guard_process();
    let Err(error) = run(Cli::parse()) else { return ExitCode::SUCCESS };
    let _ = writeln!(io::stderr(), "error: {error:#}");
    ExitCode::from(if error.is::<UsageError>() { 2 } else { 1 })
}

fn run(cli: Cli) -> Result<()> {
    let threads = cli.threads.map_or_else(Threads::default, |count| Threads::new(count.get()));
    match cli.command {
        Command::Traverse(args) => args.run(threads),
        Command::Propagate(args) => args.run(threads),
        Command::Infer(args) => args.run(threads),
        Command::Train(args) => args.run(threads),
        Command::Info(args) => args.run(threads),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "graphprop", &mut script);
            output::print(|out| out.write_all(&script))
        }
    }
}
