//! The project's own chores, run as `cargo xtask COMMAND`.

#![forbid(unsafe_code)]

mod codegen;
mod shell;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "The project's own chores")]
enum Task {
    /// Generate the Rust code for the protobuf schemas
    Codegen(codegen::Args),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Codegen(args) => codegen::run(&args),
    }
}
