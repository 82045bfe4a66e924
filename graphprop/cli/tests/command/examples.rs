//! The examples of the README and of `--help` run as they are written.

use crate::support::{Folder, TREE, gzip};

/// The sound files, also under the other names that examples give them.
fn example_files() -> Folder {
    let folder = Folder::new();
    folder.write("edges.csv", TREE);
    folder.write("tasks.csv", "from,to\nfetch,build\nbuild,test\n");
    folder.write("citations.txt.gz", gzip(b"35\t1033\n35\t103482\n"));
    folder.write("mesh.mtx", "%%MatrixMarket matrix coordinate pattern symmetric\n2 2 1\n2 1\n");
    folder
}

#[test]
fn the_readme_shows_what_the_command_prints() {
    let folder = example_files();
    let blocks = include_str!("../../README.md").split("```console").skip(1);
    let examples =
        blocks.flat_map(|block| block.split("```").next().unwrap().split("\n$ ").skip(1));
    let examples: Vec<String> = examples.map(|example| example.replace("\\\n", "")).collect();
    assert!(examples.len() >= 5);
    for example in &examples {
        let (script, expected) = example.split_once('\n').unwrap_or((example, ""));
        let outcome = folder.run(script);
        assert_eq!((outcome.stdout + &outcome.stderr).trim_end(), expected.trim_end(), "{script}");
        assert_eq!(outcome.code, Some(expected.starts_with("error").into()), "{script}");
    }
}

#[test]
fn each_help_has_examples_that_work() {
    let folder = example_files();
    for command in ["", "traverse", "propagate", "infer", "train", "info"] {
        let help = folder.succeed(&format!("graphprop {command} --help"));
        let (_, examples) = help.split_once("Examples:").unwrap();
        let examples = examples.split("Exit status").next().unwrap();
        assert!(examples.contains(&format!("graphprop {command}")));
        folder.succeed(&format!("set -e\n{examples}"));
    }
}
