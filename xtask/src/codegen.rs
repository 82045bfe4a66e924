//! `cargo xtask codegen`: the Rust code of the protobuf schemas, and the list of ops in the docs.
//!
//! The generator is a package of its own, so that no other chore waits for it to compile.

use std::process::Stdio;

use anyhow::Result;

use crate::shell;

struct Schema {
    proto: &'static str,
    /// The committed file that is generated from it.
    output: &'static str,
    /// Whether its messages are also read and written in protobuf's text format.
    text: bool,
}

const SCHEMAS: &[Schema] = &[
    Schema {
        proto: "graphpass/tensorflow/proto/graph.proto",
        output: "graphpass/tensorflow/src/proto/generated/graph.rs",
        text: true,
    },
    Schema {
        proto: "graphpass/tensorflow/proto/data.proto",
        output: "graphpass/tensorflow/src/proto/generated/data.rs",
        text: false,
    },
    Schema {
        proto: "graphpass/onnx/proto/model.proto",
        output: "graphpass/onnx/src/proto/generated/model.rs",
        text: false,
    },
];

#[derive(clap::Args)]
pub struct Args {
    /// Write nothing, and fail if a generated file is out of date
    #[arg(long)]
    check: bool,
}

pub fn run(args: &Args) -> Result<()> {
    schemas(args.check)?;
    ops_page(args.check)
}

pub fn schemas(check: bool) -> Result<()> {
    let mut generator = shell::cargo(&["run", "--quiet", "--package", "xtask-codegen", "--"]);
    generator.arg(if check { "check" } else { "write" });
    for schema in SCHEMAS {
        generator.args([schema.proto, schema.output, if schema.text { "text" } else { "binary" }]);
    }
    // buffa takes itself for a build script, and prints directions for cargo.
    shell::run(generator.stdout(Stdio::null()))
}

/// The page is made by a test, so that a stale one fails `cargo test` at the cost of no extra build.
fn ops_page(check: bool) -> Result<()> {
    let mut test =
        shell::cargo(&["test", "--quiet", "--workspace", "--test", "session", "ops_page"]);
    shell::run(if check {
        test.env_remove("UPDATE_EXPECT")
    } else {
        test.env("UPDATE_EXPECT", "1")
    })
}
