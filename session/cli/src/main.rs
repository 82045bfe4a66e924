//! The `tensorill` command. Each subcommand has a module, with its arguments at the top.

#![forbid(unsafe_code)]

mod arrays;
mod bench;
#[cfg(test)]
mod case_tests;
mod deadline;
mod feeds;
mod gradients;
mod inspect;
mod job;
mod literal;
mod loading;
mod optimize;
mod output;
mod preview;
mod profile;
mod results;
mod rows;
mod run;
mod selection;
mod table;
#[cfg(feature = "tasks")]
mod tasks;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

const EXAMPLES: &str = "\
Examples:
  tensorill inspect model.pb
  tensorill run model.pb --input x=image.npy --fetch logits:0
  tensorill run saved_model/ --inputs in.npz --output out.npz
  tensorill bench model.onnx --inputs in.npz --threads 2
  tensorill optimize saved_model/ --output frozen.pb

Exit status: 0 on success, 1 for a bad file or a failed run, 2 for bad usage.";

/// Run, time, inspect and optimise TensorFlow, TensorFlow Lite and ONNX models
#[derive(Parser)]
#[command(name = "tensorill", version, after_help = EXAMPLES)]
enum Command {
    Run(run::Args),
    Bench(bench::Args),
    Gradients(gradients::Args),
    Optimize(optimize::Args),
    Inspect(inspect::Args),
    #[cfg(feature = "tasks")]
    Generate(tasks::generate::Args),
    #[cfg(feature = "tasks")]
    Transcribe(tasks::transcribe::Args),
    #[cfg(feature = "tasks")]
    Embed(tasks::embed::Args),
    #[cfg(feature = "tasks")]
    Rerank(tasks::rerank::Args),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(tensorill completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    fn run(&self) -> anyhow::Result<()> {
        match self {
            Self::Run(args) => run::run(args),
            Self::Bench(args) => bench::run(args),
            Self::Gradients(args) => gradients::run(args),
            Self::Optimize(args) => optimize::run(args),
            Self::Inspect(args) => inspect::run(args),
            #[cfg(feature = "tasks")]
            Self::Generate(args) => tasks::generate::run(args),
            #[cfg(feature = "tasks")]
            Self::Transcribe(args) => tasks::transcribe::run(args),
            #[cfg(feature = "tasks")]
            Self::Embed(args) => tasks::embed::run(args),
            #[cfg(feature = "tasks")]
            Self::Rerank(args) => tasks::rerank::run(args),
            Self::Completions { shell } => completions(*shell),
        }
    }
}

fn main() -> ExitCode {
    tensorill_command::guard_process();
    match Command::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            report(&error);
            ExitCode::FAILURE
        }
    }
}

fn report(error: &anyhow::Error) {
    // With standard error closed too, the exit status is all that is left.
    let _ = writeln!(io::stderr(), "error: {}", output::printable(&describe(error)));
}

/// The error with its causes, but for those that its message already holds.
fn describe(error: &anyhow::Error) -> String {
    error.chain().skip(1).fold(error.to_string(), |message, cause| match cause.to_string() {
        cause if message.contains(&cause) => message,
        cause => format!("{message}: {cause}"),
    })
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "tensorill", &mut script);
    output::print(&String::from_utf8(script)?)
}
