//! A file appears whole or not at all, and a reader may go away.

use std::os::unix::process::ExitStatusExt;
use std::{fs, io};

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
    fs::remove_file(folder.path("kept")).unwrap();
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
fn an_output_never_destroys_an_input_of_another_kind() {
    let folder = Folder::new();
    folder.succeed("ln -s tree.csv link");
    let weighted = SUBTREE_TOTALS.replace("copy_u", "u_mul_e --edge-features w.npy");
    let infer = "graphprop infer --graph tree.csv --features x.npy --edge-features w.npy \
        --model gcn --weights gcn.safetensors";
    let scripts = [
        "graphprop info --graph tree.csv --save-names tree.csv".into(),
        "graphprop info --graph - --save-names tree.csv < tree.csv".into(),
        format!("{ORDER} --output link"),
        format!("{ORDER} --output new --save-names ./new"),
        format!("{weighted} --output tree.csv"),
        format!("{weighted} --output w.npy"),
        format!("{weighted} --output new --save-names x.npy"),
        format!("{infer} --output gcn.safetensors"),
        format!("{infer} --output w.npy"),
        format!("{infer} --bench --save-names x.npy"),
    ];
    let contents = || folder.listing().into_iter().map(|path| fs::read(path).unwrap());
    let before: Vec<_> = contents().collect();
    for script in scripts {
        folder.fail(&script, 1, "they are the same file");
        assert!(contents().eq(before.clone()), "{script}");
    }
}

#[test]
fn standard_output_keeps_what_it_held_and_takes_one_file() {
    let folder = Folder::new();
    folder.succeed(&format!("echo earlier > log; {ORDER} --output /dev/stdout >> log"));
    assert_eq!(folder.read("log"), b"earlier\n{\"frontiers\": [[1, 3, 4], [2], [0]]}\n");

    let both = format!("{SUBTREE_TOTALS} --output /dev/stdout --save-names /dev/stdout");
    let piped = folder.shell(&both).output().unwrap();
    assert_eq!((piped.status.code(), piped.stdout), (Some(1), Vec::new()));
}

#[test]
fn a_signal_leaves_no_temporary_file() {
    let folder = Folder::new();
    folder.succeed("rm x.npy && mkfifo x.npy");
    let before = folder.listing();
    let script = format!("exec {SUBTREE_TOTALS} --output out.npy --save-names names.csv");
    let mut child = folder.shell(&script).spawn().unwrap();
    // This returns once the command, which has drafted the names, waits for its features.
    let _features = fs::File::create(folder.path("x.npy")).unwrap();
    assert_ne!(folder.listing(), before);
    folder.succeed(&format!("kill -TERM {}", child.id()));
    assert_eq!(child.wait().unwrap().signal(), Some(15));
    assert_eq!(folder.listing(), before);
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
