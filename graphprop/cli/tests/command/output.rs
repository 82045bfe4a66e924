//! A file appears whole or not at all, and a reader may go away.

use std::io;

use crate::support::{Folder, SUBTREE_TOTALS};

const ORDER: &str = "graphprop traverse --graph tree.csv --order topo";

/// Runs a script that fails, with `kept` there and without.
#[track_caller]
fn check_that_nothing_changes(folder: &Folder, script: &str, words: &str) {
    let before = folder.listing();
    folder.fail(script, 1, words);
    assert_eq!(folder.listing(), before, "{script}");

    folder.write("kept", "as it was");
    let before = folder.listing();
    folder.fail(script, 1, words);
    assert_eq!((folder.listing(), folder.read("kept")), (before, b"as it was".to_vec()));
    std::fs::remove_file(folder.path("kept")).unwrap();
}

#[test]
fn a_failed_run_leaves_the_files_as_they_were() {
    let folder = Folder::new();
    for command in [ORDER, SUBTREE_TOTALS] {
        for flags in ["--output kept --save-names no/names", "--output no/out --save-names kept"] {
            check_that_nothing_changes(&folder, &format!("{command} {flags}"), "no/");
        }
    }
    folder.write("tree.csv", "0,4\n4,0\n");
    for command in [ORDER, SUBTREE_TOTALS] {
        let script = format!("{command} --output kept --save-names names.csv");
        check_that_nothing_changes(&folder, &script, "cycle");
    }
}

#[test]
fn a_write_that_fails_half_way_leaves_nothing() {
    let folder = Folder::new();
    folder.save("x.npy", &[10_000], &[1.0; 10_000]);
    for command in [ORDER, SUBTREE_TOTALS] {
        let script = format!("trap '' XFSZ; ulimit -f 16; {command} --nodes 10000 --output kept");
        check_that_nothing_changes(&folder, &script, "File too large");
    }
}

#[test]
fn the_output_may_be_the_input_a_link_or_a_pipe() {
    let folder = Folder::new();
    folder.succeed(&format!("{SUBTREE_TOTALS} --output /dev/stdout | cat > piped.npy"));
    folder.succeed(&format!("ln -s x.npy link && {SUBTREE_TOTALS} --output link && test -L link"));
    for file in ["piped.npy", "x.npy"] {
        assert_eq!(folder.floats(file), [15.0, 2.0, 12.0, 4.0, 5.0]);
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let folder = Folder::new();
    let traverse = format!("{ORDER} --save-names names.csv");
    let bench = format!("{SUBTREE_TOTALS} --bench");
    for script in
        [&traverse, &bench, "graphprop info --graph tree.csv", "graphprop completions zsh"]
    {
        let (_, writer) = io::pipe().unwrap();
        let output = folder.shell(script).stdout(writer).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{script}: {output:?}");
    }
    assert!(folder.path("names.csv").exists());

    let (_, writer) = io::pipe().unwrap();
    let status = folder.shell("graphprop info --graph absent").stderr(writer).status().unwrap();
    assert_eq!(status.code(), Some(1));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_reported() {
    Folder::new().fail(&format!("{ORDER} > /dev/full"), 1, "standard output: No space left");
}
