//! Texts from the arguments, or one on each line of a file or a pipe, in bounded memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

/// Of a longer line, only this much of each end is kept. No model reads as far as the gap.
const LINE_END_BYTES: usize = 1 << 20;
const BUFFER_BYTES: usize = 1 << 18;
const GROUP_LINES: usize = 1024;

#[derive(clap::Args)]
pub struct Texts {
    /// The texts [default: the lines of standard input]
    #[arg(value_name = "TEXT")]
    texts: Vec<String>,

    /// Take each line of this file as a text
    #[arg(long, short, value_name = "FILE", conflicts_with = "texts")]
    pub input: Option<PathBuf>,
}

impl Texts {
    /// Hands over the texts in order, some at a time.
    pub fn for_each_group(&self, visit: &mut dyn FnMut(&[String]) -> Result<()>) -> Result<()> {
        if !self.texts.is_empty() {
            return visit(&self.texts);
        }
        let has_none = self.input.is_none() && io::stdin().is_terminal();
        ensure!(!has_none, "there are no texts: give them as arguments, by --input or on a pipe");
        for_each_group(self.input.as_deref().unwrap_or("-".as_ref()), visit)
    }
}

/// Opens a file, or standard input for `-`.
pub fn open(path: &Path) -> Result<Box<dyn Read>> {
    if path == "-" {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(File::open(path).with_context(|| format!("cannot read {}", path.display()))?))
}

/// A group ends where the input pauses, so that a program which waits for an answer gets it.
pub fn for_each_group(path: &Path, visit: &mut dyn FnMut(&[String]) -> Result<()>) -> Result<()> {
    let mut reader = BufReader::with_capacity(BUFFER_BYTES, open(path)?);
    let (mut group, mut number) = (Vec::new(), 1);
    let context = |number| format!("cannot read line {number} of {}", path.display());
    while let Some(line) = next_line(&mut reader).with_context(|| context(number))? {
        group.push(if number == 1 { line.trim_start_matches('\u{feff}').into() } else { line });
        number += 1;
        if group.len() == GROUP_LINES || !reader.buffer().contains(&b'\n') {
            visit(&std::mem::take(&mut group))?;
        }
    }
    Ok(())
}

pub fn next_line(reader: &mut dyn BufRead) -> Result<Option<String>> {
    let (mut line, is_inside) = (Vec::new(), |byte: u8| byte & 0xc0 == 0x80);
    while reader.take(LINE_END_BYTES as u64).read_until(b'\n', &mut line)? > 0 {
        if line.len() > 3 * LINE_END_BYTES {
            let boundary =
                |at: usize| (at..at + 3).find(|&at| !is_inside(line[at])).unwrap_or(at + 3);
            line.drain(boundary(LINE_END_BYTES)..boundary(line.len() - LINE_END_BYTES));
        }
        if line.ends_with(b"\n") {
            break;
        }
    }
    match std::str::from_utf8(&line) {
        Ok("") => Ok(None),
        Ok(text) => Ok(Some(text.trim_end_matches(['\r', '\n']).into())),
        Err(_) => bail!("it is not UTF-8; save the file in that encoding"),
    }
}

#[test]
fn a_huge_line_keeps_its_ends_and_its_neighbours() {
    let text = format!("a\r\n\nstart{}end\nlast", "毎".repeat(2 * LINE_END_BYTES));
    let mut reader = text.as_bytes();
    let lines = Vec::from_iter(std::iter::from_fn(|| next_line(&mut reader).unwrap()));
    let [first, empty, huge, last] = &lines[..] else { panic!("{} lines", lines.len()) };
    assert_eq!([first, empty, last], ["a", "", "last"]);
    assert!(huge.starts_with("start毎") && huge.ends_with("毎end"));
    assert!(huge.len() <= 3 * LINE_END_BYTES);
}
