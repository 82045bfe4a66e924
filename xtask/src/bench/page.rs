//! The generated part of the page on performance: chart, tables, method and hardware.

use std::collections::BTreeSet;
use std::fs;
use std::num::NonZero;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::figures::Row;
use super::{Method, chart, tables};
use crate::conformance::vector_levels;
use crate::shell;

const BEGIN: &str = "<!-- begin: cargo xtask bench -->";
const END: &str = "<!-- end: cargo xtask bench -->";

/// Writes the chart beside the page, under the page's name.
pub fn write(page: &Path, rows: &[Row], tables: &str, method: &Method) -> Result<()> {
    let picture = page.with_extension("svg");
    let name = picture.file_name().context("the page needs a name")?.display();
    let section = format!(
        "## Results\n\n\
         A speed-up is the peer's time over ours. Losses are in bold, and a blank is a peer that failed.\n\n\
         ![The speed-up on each workload]({name})\n\n\
         {tables}\n### Workloads\n\n{}\n### Method\n\n{}\n{}",
        workloads(rows, method.threads[0]),
        describe(method),
        machine(rows)?,
    );
    let old = if page.exists() { fs::read_to_string(page)? } else { "# Performance\n".into() };
    fs::write(page, splice(&old, &section)?)?;
    Ok(fs::write(&picture, chart::draw(rows, &method.threads))?)
}

/// Writes the README's table.
pub fn write_headline(readme: &Path, rows: &[Row], method: &Method) -> Result<()> {
    let table = tables::headline(rows, &method.threads);
    let section = format!("{table}\nMeasured on {}.\n", hardware());
    Ok(fs::write(readme, splice(&fs::read_to_string(readme)?, &section)?)?)
}

/// Puts `section` between the markers, or at the end of a page that has none.
fn splice(page: &str, section: &str) -> Result<String> {
    let (before, after) = match (page.find(BEGIN), page.find(END)) {
        (Some(begin), Some(end)) if begin < end => (&page[..begin], &page[end + END.len()..]),
        (None, None) => (page, "\n"),
        _ => bail!("the page needs `{BEGIN}` and after it `{END}`"),
    };
    Ok(format!("{}\n\n{BEGIN}\n{section}{END}{after}", before.trim_end()))
}

fn workloads(rows: &[Row], threads: u16) -> String {
    let rows = rows.iter().filter(|row| row.threads == threads);
    tables::table(&["workload", "what it is"], rows.map(|r| vec![r.name.into(), r.about.into()]))
}

fn describe(Method { seconds, rounds, .. }: &Method) -> String {
    let turns = match rounds {
        1 => "once each".into(),
        _ => format!("{rounds} times each, and each side's median counts"),
    };
    format!(
        "`cargo xtask bench` installs the peers and writes this section.

- We and the peers run in turn, {turns}. Ours is a plain `cargo build --release`.
- A time is the median of single runs after warming up, over about {seconds} s (graphprop: 1 s).
- A side's spread is half the range of its turns; a speed-up's joins the two sides'. A third digit is
  printed only where the spread allows it.
- A result is timed only if it is the expected one, within the workload's tolerance.
- Each peer counts at its fastest: TensorFlow with oneDNN on or off, and through a session's callable
  or the Python signature; ONNX Runtime with all optimisations; OpenVINO in f32 and told the shapes;
  rten with weights packed or not; and for graphprop the best of DGL, PyTorch Geometric, PyTorch's sparse product and SciPy.
- Generating is timed over 32 tokens, and its text is not compared, as each engine rounds to bytes in its own way.
  llama.cpp runs Q4_0, and only if `llama/bin` in the peers' folder has `llama-bench` and `llama-quantize`.
- Load time runs from opening the file to the first result, with the file in the page cache. Memory
  is the peak resident size. A peer's counts neither Python, nor its library, nor the inputs; ours counts all.
- Graphs are indexed before the timing, on both sides. Finding a traversal's frontiers is timed.
"
    )
}

fn hardware() -> String {
    let cpuinfo = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let field = |key| Some(cpuinfo.lines().find(|line| line.starts_with(key))?.split_once(": ")?.1);
    let mut processor = field("model name").unwrap_or(std::env::consts::ARCH).to_string();
    if let (Some(family), Some(model)) = (field("cpu family"), field("model\t")) {
        processor += &format!(" (family {family}, model {model})");
    }
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    let level = std::env::var("TENSORILL_SIMD").unwrap_or_else(|_| vector_levels()[0].into());
    format!("{processor}, {cores} cores, vector level {level}, {}", std::env::consts::OS)
}

fn machine(rows: &[Row]) -> Result<String> {
    let cargo = shell::output(&mut shell::cargo(&["--version"]))?;
    let rust = cargo.split(' ').nth(1).unwrap_or_default();
    let peers = rows
        .iter()
        .flat_map(|row| [&row.peer.0, &row.openvino.0, &row.rten.0, &row.llama.0])
        .flatten();
    let peers: BTreeSet<_> = peers.map(|p| format!("{} {}", p.peer_name(), p.version)).collect();
    let peers = Vec::from_iter(peers).join(", ");
    Ok(format!("Hardware: {}.\nSoftware: Rust {rust}, {peers}.\n", hardware()))
}

#[test]
fn only_the_text_between_the_markers_changes() {
    let first = splice("before\n", "one\n").unwrap() + "after\n";
    assert_eq!(splice(&first, "two\n").unwrap(), format!("before\n\n{BEGIN}\ntwo\n{END}\nafter\n"));
    assert!(splice(&format!("{BEGIN}\nprose"), "").is_err());
}
