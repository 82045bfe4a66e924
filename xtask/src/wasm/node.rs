//! One process of Node, which runs the module of `xtask/wasm` on one case after another.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, bail};
use xtask_cases::Outcome;

use crate::shell;

pub fn require() -> Result<()> {
    let version = shell::output(Command::new("node").arg("--version"));
    version.map(drop).context("the cases need Node.js 20 or later, as `node` on the PATH")
}

pub struct Node {
    process: Child,
    replies: BufReader<ChildStdout>,
}

impl Node {
    pub fn start(module: &Path) -> Result<Self> {
        let mut node = Command::new("node");
        node.arg(shell::root().join("xtask/wasm/host.mjs")).arg(module);
        let mut process = node.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let replies = BufReader::new(process.stdout.take().expect("it is piped"));
        Ok(Self { process, replies })
    }

    /// Gives a new instance the arguments, and the files in `folder`. A trap is an error.
    pub fn run(&mut self, folder: &Path, args: &[String]) -> Result<Outcome> {
        let request = serde_json::json!({ "folder": folder, "args": args });
        writeln!(self.process.stdin.as_ref().expect("it is piped"), "{request}")?;
        let mut head = String::new();
        self.replies.read_line(&mut head)?;
        let (status, len) = head.trim().split_once(' ').context("Node gave no reply")?;
        let mut reply = vec![0; len.parse()?];
        self.replies.read_exact(&mut reply)?;
        match status {
            "done" => Ok(Ok(reply)),
            "failed" => Ok(Err(String::from_utf8(reply)?)),
            _ => bail!("it trapped: {}", String::from_utf8_lossy(&reply)),
        }
    }
}

impl Drop for Node {
    /// Waiting closes its input, which ends it.
    fn drop(&mut self) {
        self.process.wait().ok();
    }
}
