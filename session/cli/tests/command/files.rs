//! No command loses a file or leaves one behind, however it ends.

use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output};
use std::time::Duration;

use ndtensor::{ByteString, npy, npz};
use session::{DType, Tensor};

use crate::support::{Folder, SAVED_MODEL};

/// `y = x + w`, for a byte `w` that is in the file `weights`.
const WITH_EXTERNAL_DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/external.onnx");

/// Runs a script in the folder, with the command as `$0`.
fn shell(folder: &Folder, script: &str) -> Output {
    let mut shell = Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_tensorill"), SAVED_MODEL]);
    shell.current_dir(folder.path("")).output().unwrap()
}

#[test]
fn an_output_never_replaces_an_input_of_another_kind() {
    let folder = Folder::new();
    let row = Tensor::from_vec(&[1, 2], vec![1f32, 2.0]).unwrap();
    npy::save(folder.path("x.npy"), &row).unwrap();
    npz::save(folder.path("in.npz"), [("x", row)]).unwrap();
    fs::copy(WITH_EXTERNAL_DATA, folder.path("external.onnx")).unwrap();
    folder.write("weights", [5]);
    folder.write("words.txt", "precious");
    folder.build("reader.pb", |g| {
        let _ = g.op("ReadFile").input(g.constant("words.txt")).output().named("y");
    });
    folder.build("text.pb", |g| {
        let _ = g.placeholder("x", DType::String, &[]).identity().named("y");
    });
    assert!(shell(&folder, r#"cp -R "$1" saved && ln -s model.onnx link"#).status.success());

    let shard = "saved/variables/variables.data-00000-of-00001";
    for (line, victim) in [
        ("run model.onnx --input x=x.npy -o", "model.onnx"),
        ("run model.onnx --input x=x.npy -o", "link"),
        ("run model.onnx --input x=x.npy -o", "x.npy"),
        ("run model.pb --inputs in.npz -o", "./in.npz"),
        ("run model.pb --inputs in.npz --trace", "model.pb"),
        ("run text.pb --input x=@words.txt -o", "words.txt"),
        ("run reader.pb -o", "words.txt"),
        ("run external.onnx --input x=[1] -o", "weights"),
        ("run saved --inputs in.npz -o", "saved/saved_model.pb"),
        ("bench saved --inputs in.npz --runs 1 --trace", shard),
        ("inspect model.pb --dot", "model.pb"),
        ("inspect saved --svg", "saved/variables/variables.index"),
        ("optimize external.onnx -o", "weights"),
        ("optimize saved -o", shard),
    ] {
        let before = fs::read(folder.path(victim)).unwrap();
        folder.fails(&format!("{line} {victim}"), 1, &["overwrite", victim]);
        assert_eq!(fs::read(folder.path(victim)).unwrap(), before, "{line}");
    }
    folder.fails("run model.pb --inputs in.npz -o new --trace new", 1, &["--output", "--trace"]);
    folder.fails("inspect model.pb --dot new --svg new", 1, &["--dot", "--svg"]);
    folder.succeeds("run saved --inputs in.npz -o saved/out.npz");
}

#[test]
fn standard_output_is_appended_to_and_gets_only_the_file() {
    let folder = Folder::new();
    for line in
        ["run model.pb --input x=[[1,2]] -o", "optimize model.pb -o", "inspect model.pb --dot"]
    {
        folder.succeeds(&format!("{line} plain"));
        folder.write("log", "earlier\n");
        assert!(shell(&folder, &format!(r#""$0" {line} /dev/stdout >> log"#)).status.success());
        let [log, plain] = ["log", "plain"].map(|name| fs::read(folder.path(name)).unwrap());
        assert_eq!(log, [b"earlier\n", &plain[..]].concat(), "{line}");
    }
}

fn with_large_output() -> Folder {
    let folder = Folder::new();
    folder.build("big.pb", |g| {
        let _ = g.fill(g.placeholder("n", DType::I32, &[]).expand_dims(0), 1f32).named("y");
    });
    folder
}

#[test]
fn a_signal_leaves_no_temporary_file() {
    let folder = with_large_output();
    let before = folder.files();
    let mut child = folder.command("run big.pb --input n=50000000 -o out.npz").spawn().unwrap();
    while folder.files() == before {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(1));
    }
    shell(&folder, &format!("kill -TERM {}", child.id()));
    let status = child.wait().unwrap();
    assert!(status.success() || status.signal() == Some(15), "{status}");
    // The signal may come too late to stop the whole file from appearing.
    let _ = fs::remove_file(folder.path("out.npz"));
    assert_eq!(folder.files(), before);
}

#[test]
fn a_failed_write_is_one_line_and_leaves_nothing() {
    let folder = with_large_output();
    let before = folder.files();
    let output = shell(&folder, r#"ulimit -f 8; "$0" run big.pb --input n=100000 -o out.npz"#);
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!((output.status.code(), message.lines().count()), (Some(1), 1), "{message}");
    assert!(message.contains("out.npz") && folder.files() == before, "{message}");
}

#[cfg(target_os = "linux")]
#[test]
fn running_out_of_memory_is_an_error() {
    let folder = Folder::new();
    let nodes = (0..400_000).map(|n| format!("node {{ name: 'n{n}' op: 'NoOp' }}\n"));
    folder.write("long.pbtxt", nodes.collect::<String>());
    let output = shell(&folder, r#"ulimit -v 80000; "$0" inspect long.pbtxt"#);
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(1) && message.contains("memory"), "{message}");
}

#[test]
fn external_data_is_found_in_the_blobs_that_a_cache_shares() {
    let folder = Folder::new();
    let model = "hub/models--a--b/snapshots/main";
    for path in [model, "hub/models--a--b/blobs", "hub/blobs/ab"] {
        fs::create_dir_all(folder.path(path)).unwrap();
    }
    fs::copy(WITH_EXTERNAL_DATA, folder.path(&format!("{model}/m.onnx"))).unwrap();
    folder.write("hub/blobs/ab/abcd", [5]);
    symlink("../../blobs/ab/abcd", folder.path("hub/models--a--b/blobs/1")).unwrap();
    symlink("../../blobs/1", folder.path(&format!("{model}/weights"))).unwrap();
    assert_eq!(folder.succeeds(&format!("run {model}/m.onnx --input x=[1]")), "y  uint8[1]\n[6]\n");
}

#[test]
fn bytes_come_whole_from_a_file_and_are_not_saved_short() {
    let folder = Folder::new();
    folder.build("text.pb", |g| {
        let x = g.placeholder("x", DType::String, &[-1]);
        let _ = (g.op("StringLength").input(x).output().named("n"), x.identity().named("y"));
    });
    folder.write("zero.bin", b"ab\0");
    folder.write("other.bin", b"\xff\0b");
    assert_eq!(folder.succeeds("run text.pb --input x=@zero.bin --fetch n"), "n  int32[1]\n[3]\n");
    folder.fails("run text.pb --input x=@zero.bin --fetch y -o y.npz", 1, &["y", "zero byte"]);
    folder.fails("run text.pb --input x=@absent", 1, &["'x'", "absent"]);
    folder.succeeds("run text.pb --input x=@other.bin --fetch y -o y.npz");
    let saved = npz::load(folder.path("y.npz")).unwrap();
    assert_eq!(saved[0].1, Tensor::vector(vec![ByteString::from(b"\xff\0b")]));
}
