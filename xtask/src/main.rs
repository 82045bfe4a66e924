//! The project's own chores, run as `cargo xtask COMMAND`.

#![forbid(unsafe_code)]

mod bench;
mod c_api;
mod codegen;
mod conformance;
mod fuzz;
mod matrix;
mod publish;
mod python;
mod shell;
mod targets;
mod wasm;
mod workspace;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "The project's own chores")]
enum Task {
    /// Run every check and test, and end with a table of the outcomes
    Test(matrix::Args),
    /// Compare the commands' results with those of TensorFlow, ONNX and DGL
    Conformance(conformance::Args),
    /// Unpack the cases into target/cases, where the scripts add to them
    Unpack,
    /// Write the archives of cases from target/cases
    Pack,
    /// Time the commands against their peers, and write the results into docs/performance.md
    Bench(bench::Args),
    /// Build the Python package into target/wheels
    Wheel,
    /// Run the Python package's tests
    Pytest {
        /// A Python with the packages of xtask/scripts/requirements-pytest.txt
        #[arg(long, default_value = "python3")]
        python: PathBuf,
    },
    /// Run clients of ONNX Runtime, Ray and Spark on the wheel; this downloads gigabytes
    PythonClients,
    /// Feed random input to the parsers and the ops
    Fuzz(fuzz::Args),
    /// Run the cases as WebAssembly in Node, and build the page that reads a drawn digit
    Wasm(wasm::Args),
    /// Check that the crates compile for Windows and for Apple silicon
    Cross(targets::Args),
    /// Generate the Rust code for the protobuf schemas, and docs/ops.md
    Codegen(codegen::Args),
    /// Build the stand-in for ONNX Runtime's C library into target/c-api
    CApi(c_api::Args),
    /// Package, verify and upload each crate, in order
    Publish(publish::Args),
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Test(args) => matrix::run(&args),
        Task::Conformance(args) => conformance::run(&args),
        Task::Unpack => xtask_cases::folder().map(drop),
        Task::Pack => xtask_cases::pack(),
        Task::Bench(args) => bench::run(&args),
        Task::Wheel => python::wheel().map(drop),
        Task::Pytest { python } => python::test(&python),
        Task::PythonClients => python::clients(),
        Task::Fuzz(args) => fuzz::run(&args),
        Task::Wasm(args) => wasm::run(&args),
        Task::Cross(args) => targets::run(&args),
        Task::Codegen(args) => codegen::run(&args),
        Task::CApi(args) => c_api::run(&args),
        Task::Publish(args) => publish::run(&args),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
