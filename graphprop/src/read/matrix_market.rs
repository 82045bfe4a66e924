//! Matrix Market coordinate files: a banner, a size line, and one entry on each line.

use ndtensor::{Complex64, Tensor};

use super::collector::{Collector, Column, End};
use super::lines::{Line, Lines, quote};
use super::{GraphFile, ReadError, ReadOptions};
use crate::{WEIGHT, memory};

struct Banner {
    /// The numbers in an entry's value: none for a pattern, and two for a complex one.
    parts: usize,
    /// What each of them is multiplied by for the entry's mirror image, if it has one.
    mirror: Option<[f64; 2]>,
}

pub(super) fn is_banner(line: &Line) -> bool {
    const MARK: &[u8] = b"%MatrixMarket";
    let first = words(line).next().unwrap_or_default();
    first.windows(MARK.len()).any(|part| part.eq_ignore_ascii_case(MARK))
}

pub(super) fn read(
    banner: &Line,
    mut lines: Lines,
    options: &ReadOptions,
) -> Result<GraphFile, ReadError> {
    let banner = Banner::parse(banner)?;
    let mut line = Line::default();
    if !read_content(&mut lines, &mut line)? {
        return Err(ReadError::Format("the Matrix Market file ends before its size line".into()));
    }
    let (size, entry_count) = parse_size(&line)?;
    let is_bipartite = options.bipartite.unwrap_or(size[0] != size[1]);
    if (size[0] != size[1] && !is_bipartite) || (is_bipartite && banner.mirror.is_some()) {
        let [rows, columns] = size;
        return Err(line.error(format!("a matrix of one set of nodes is square, and only such a one is symmetric, but this is {rows} by {columns}")));
    }
    let sides = is_bipartite.then(|| ["row".into(), "column".into()]);
    let (mut edges, mut weights) = (Collector::new(options, sides), Column::new());
    for end in [End::Source, End::Destination].into_iter().filter(|&end| size[end as usize] > 0) {
        edges.node(end, size[end as usize] - 1, Some(line.number))?;
    }

    while read_content(&mut lines, &mut line)? {
        if edges.sources.len() as u64 == entry_count {
            return Err(line.error(format!("the size line promises only {entry_count} entries")));
        }
        let mut words = words(&line);
        let mut node = |end: End| match (parse::<u64>(words.next()), size[end as usize]) {
            (Some(index), last) if (1..=last).contains(&index) => {
                edges.node(end, index - 1, Some(line.number))
            }
            (_, last) => Err(expected(&line, &format!("a row and a column from 1 to {last}"))),
        };
        let (source, destination) = (node(End::Source)?, node(End::Destination)?);
        edges.push(source, destination)?;
        for _ in 0..banner.parts {
            weights.push(parse::<f64>(words.next()).ok_or_else(|| banner.misfit(&line))?)?;
        }
        if words.next().is_some_and(|word| !word.starts_with(b"%")) {
            return Err(banner.misfit(&line));
        }
    }
    let found = edges.sources.len();
    if (found as u64) < entry_count {
        return Err(ReadError::Format(format!(
            "the size line promises {entry_count} entries, but the file ends after {found}"
        )));
    }

    if let Some(factors) = banner.mirror {
        add_mirror_images(&mut edges, &mut weights, &factors[..banner.parts])?;
    }
    let mut file = edges.finish()?;
    let weights = match (banner.parts, weights.into_vec()?) {
        (0, _) => return Ok(file),
        (1, values) => options.convert(Tensor::vector(values))?,
        (_, parts) => {
            let values = parts.as_chunks().0.iter().map(|&[re, im]| Complex64::new(re, im));
            Tensor::vector(memory::collect(values)?)
        }
    };
    file.graph.edge_data_mut().insert(WEIGHT, weights)?;
    Ok(file)
}

fn add_mirror_images(
    edges: &mut Collector,
    weights: &mut Column<f64>,
    factors: &[f64],
) -> Result<(), ReadError> {
    for entry in 0..edges.sources.len() {
        let (row, column) = (edges.sources[entry], edges.destinations[entry]);
        if row != column {
            edges.push(column, row)?;
            for (part, factor) in factors.iter().enumerate() {
                weights.push(factor * weights[entry * factors.len() + part])?;
            }
        }
    }
    Ok(())
}

impl Banner {
    fn parse(line: &Line) -> Result<Self, ReadError> {
        let text = String::from_utf8_lossy(&line.text).to_lowercase();
        let word = |index| text.split_whitespace().nth(index).unwrap_or_default();
        if (word(1), word(2)) != ("matrix", "coordinate") {
            return Err(expected(line, "a sparse matrix (\"matrix coordinate\")"));
        }
        let parts = match word(3) {
            "pattern" => 0,
            "real" | "double" | "integer" | "unsigned-integer" => 1,
            "complex" => 2,
            _ => return Err(expected(line, "pattern, real, integer or complex entries")),
        };
        let mirror = match word(4) {
            "general" => None,
            "symmetric" => Some([1.0, 1.0]),
            "hermitian" => Some([1.0, -1.0]),
            "skew-symmetric" => Some([-1.0, -1.0]),
            _ => return Err(expected(line, "general, symmetric, skew-symmetric or hermitian")),
        };
        Ok(Self { parts, mirror })
    }

    fn misfit(&self, entry: &Line) -> ReadError {
        let value = ["no value", "a value", "a value's two parts"][self.parts];
        expected(entry, &format!("a row, a column and {value}, as the banner says"))
    }
}

/// The numbers of rows and columns, and of stored entries.
fn parse_size(line: &Line) -> Result<([u64; 2], u64), ReadError> {
    let mut words = words(line);
    match [(); 3].map(|()| parse::<u64>(words.next())) {
        [Some(rows), Some(columns), Some(entries)] => Ok(([rows, columns], entries)),
        _ => Err(expected(line, "the numbers of rows, columns and entries")),
    }
}

fn read_content(lines: &mut Lines, line: &mut Line) -> Result<bool, ReadError> {
    while lines.read(line)? {
        if !line.text.trim_ascii_start().starts_with(b"%") {
            return Ok(true);
        }
    }
    Ok(false)
}

fn words(line: &Line) -> impl Iterator<Item = &[u8]> {
    line.text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

fn parse<T: std::str::FromStr>(word: Option<&[u8]>) -> Option<T> {
    str::from_utf8(word?).ok()?.parse().ok()
}

fn expected(line: &Line, what: &str) -> ReadError {
    line.error(format!("expected {what}, found {}", quote(&line.text)))
}
