//! The command as a process: pipes, deadlines, being killed, and its help.

use std::process::Stdio;
use std::time::Duration;

use crate::support::Folder;

fn with_endless_loop() -> Folder {
    let folder = Folder::new();
    folder.build("endless.pb", |g| {
        let [y] = g.while_loop([g.constant(1)], |[n]| n.greater(0), |[n]| [n.floor_mod(7) + 1]);
        let _ = y.identity().named("y");
    });
    folder
}

#[test]
fn timeout_ends_an_endless_loop() {
    let folder = with_endless_loop();
    folder.fails("run endless.pb --timeout 0.2 --output out.npz", 1, &["timed out"]);
    folder.fails("bench endless.pb --timeout 0.2", 1, &["timed out"]);
    folder.fails(
        "optimize endless.pb --freeze --init y --timeout 0.2 -o out.pb",
        1,
        &["timed out"],
    );
    folder.succeeds("run model.pb --input x=[[1,2]] --timeout 600");
}

#[test]
fn killed_run_leaves_the_old_output() {
    let folder = with_endless_loop();
    folder.write("out.npz", "precious");
    let before = folder.files();
    let mut child = folder.command("run endless.pb --output out.npz").spawn().unwrap();
    std::thread::sleep(Duration::from_millis(200));
    assert!(child.try_wait().unwrap().is_none());
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!((folder.read("out.npz").as_str(), folder.files()), ("precious", before));
}

#[test]
fn closed_pipe_is_no_failure() {
    let folder = Folder::new();
    let lines = [
        "run model.pb --input x=[[1,2]]",
        "inspect model.pb",
        "optimize model.pb -o out.pb",
        "completions zsh",
        "--help",
    ];
    for line in lines {
        let (_, writer) = std::io::pipe().unwrap();
        let output = folder.command(line).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]), "{line}");
    }
}

#[test]
fn completions_know_the_flags() {
    let folder = Folder::new();
    for shell in ["bash", "zsh", "fish"] {
        assert!(
            folder.succeeds(&format!("completions {shell}")).contains("no-optimize"),
            "{shell}"
        );
    }
}

#[test]
fn each_help_has_examples() {
    let folder = Folder::new();
    for command in ["run", "bench", "optimize", "inspect", "completions"] {
        let help = folder.succeeds(&format!("{command} --help"));
        let (_, examples) = help.split_once("Example").expect(command);
        assert!(examples.contains(&format!("tensorill {command} ")), "{command}");
    }
}
