//! Matrix Market coordinate files: a banner, a size line, and one entry on each line.

use ndtensor::Tensor;

use super::collector::{Collector, Column};
use super::lines::{Line, Lines, quote};
use super::{GraphFile, ReadError, ReadOptions, WEIGHT};

struct Banner {
    has_weights: bool,
    /// What an entry's value is multiplied by for its mirror image, if it has one.
    mirror: Option<f64>,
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
    let (mut edges, mut weights) = (Collector::new(options), Column::new());
    if let Some(last_node) = size.checked_sub(1) {
        edges.node(last_node, Some(line.number))?;
    }

    while read_content(&mut lines, &mut line)? {
        if edges.sources.len() as u64 == entry_count {
            return Err(line.error(format!("the size line promises only {entry_count} entries")));
        }
        let mut words = words(&line);
        let mut node = || match parse::<u64>(words.next()) {
            Some(index) if (1..=size).contains(&index) => edges.node(index - 1, Some(line.number)),
            _ => Err(expected(&line, &format!("a row and a column from 1 to {size}"))),
        };
        let (source, destination) = (node()?, node()?);
        edges.push(source, destination)?;
        if banner.has_weights {
            let value = parse::<f64>(words.next());
            weights.push(value.ok_or_else(|| expected(&line, "a row, a column and a value"))?)?;
        }
    }
    let found = edges.sources.len();
    if (found as u64) < entry_count {
        return Err(ReadError::Format(format!(
            "the size line promises {entry_count} entries, but the file ends after {found}"
        )));
    }

    if let Some(factor) = banner.mirror {
        add_mirror_images(&mut edges, &mut weights, factor)?;
    }
    let mut file = edges.finish()?;
    if banner.has_weights {
        file.graph.edge_data_mut().insert(WEIGHT, Tensor::vector(weights.into_vec()?))?;
    }
    Ok(file)
}

fn add_mirror_images(
    edges: &mut Collector,
    weights: &mut Column<f64>,
    factor: f64,
) -> Result<(), ReadError> {
    for entry in 0..edges.sources.len() {
        let (row, column) = (edges.sources[entry], edges.destinations[entry]);
        if row != column {
            edges.push(column, row)?;
            if let Some(&weight) = weights.get(entry) {
                weights.push(factor * weight)?;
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
        let has_weights = match word(3) {
            "real" | "double" | "integer" => true,
            "pattern" | "complex" => false,
            _ => return Err(expected(line, "pattern, real, integer or complex entries")),
        };
        let mirror = match word(4) {
            "general" => None,
            "symmetric" | "hermitian" => Some(1.0),
            "skew-symmetric" => Some(-1.0),
            _ => return Err(expected(line, "general, symmetric, skew-symmetric or hermitian")),
        };
        Ok(Self { has_weights, mirror })
    }
}

/// The number of nodes and of stored entries.
fn parse_size(line: &Line) -> Result<(u64, u64), ReadError> {
    let mut words = words(line);
    match [(); 3].map(|()| parse::<u64>(words.next())) {
        [Some(rows), Some(columns), Some(entries)] if rows == columns => Ok((rows, entries)),
        [Some(rows), Some(columns), Some(_)] => {
            Err(line
                .error(format!("a graph's matrix is square, but this one is {rows} by {columns}")))
        }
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
