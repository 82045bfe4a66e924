//! `docs/ops.md` is made from the lowering tables. `cargo xtask codegen` rewrites it.

use std::fmt::Write;

use session::Format;

const INTRODUCTION: &str = "\
# Supported ops

<!-- Made by `cargo xtask codegen` from the tables in session/lower. -->

An op that is not listed is refused by name, and only if a fetch needs it. So is an attribute or a
dtype that a listed op does not support. `tensorill inspect MODEL` tells what a model lacks, and
`SessionBuilder::op` supplies an op of your own.
";

#[test]
fn lists_what_the_tables_hold() {
    let mut page = INTRODUCTION.to_owned();
    let titles = ["TensorFlow", "ONNX", "TensorFlow Lite"];
    for (title, format) in titles.iter().zip([Format::TensorFlow, Format::Onnx, Format::TfLite]) {
        let count: usize = format.supported_ops().map(|(_, ops)| ops.len()).sum();
        write!(page, "\n## {title}\n\n{count} ops.\n\n| family | ops |\n|---|---|\n").unwrap();
        for (family, mut ops) in format.supported_ops() {
            ops.sort_unstable();
            writeln!(page, "| {family} | {} |", ops.join(", ")).unwrap();
        }
    }
    expect_test::expect_file![concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/ops.md")]
        .assert_eq(&page);
}
