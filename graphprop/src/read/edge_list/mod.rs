//! Edge lists: one edge on each line, in whatever [`Layout`] the first lines show.

mod foreign;
mod header;
mod layout;
mod record;

use self::layout::Layout;
use self::record::{Id, Record};
use super::collector::Collector;
use super::lines::{Line, Lines, MAX_LINE_BYTES, quote};
use super::{GraphFile, ReadError, ReadOptions, matrix_market};
use crate::NodeId;

/// The layout is worked out from this many lines, or from fewer if they are long.
const SAMPLE_LINES: usize = 200;

pub(super) fn read(mut lines: Lines, options: &ReadOptions) -> Result<GraphFile, ReadError> {
    let layout = look_ahead(&mut lines, options)?;
    let by_name = options.relabel || !layout.numeric_ids;
    let mut edges = Collector::new(options);
    let (mut line, mut record) = (Line::default(), Record::default());
    let mut first_edge_line = None;
    while lines.read(&mut line)? {
        if line.number < layout.first_line {
            continue;
        }
        if is_comment(&line) {
            if !layout.numeric_ids {
                check_not_a_name(&line, &layout)?;
            }
            continue;
        }
        read_record(&mut lines, &line, &layout, &mut record)?;
        // Files that were joined repeat their header.
        if record.filled().next().is_none() || layout.header.as_ref() == Some(&record) {
            continue;
        }
        let [source, destination] = layout.columns.map(|column| record.get(column));
        let source = node(&mut edges, source, by_name, &line)?;
        let destination = node(&mut edges, destination, by_name, &line)?;
        edges.push(source, destination)?;
        first_edge_line.get_or_insert(line.number);
    }

    let mut file = edges.finish()?;
    if !layout.numeric_ids && layout.header.is_none() && options.header.is_none() {
        let mut edges = file.graph.edges();
        let is_apart =
            edges.next() == Some((0, 1)) && edges.len() > 0 && edges.all(|(u, v)| u.min(v) > 1);
        file.possible_header = first_edge_line.filter(|_| is_apart);
    }
    Ok(file)
}

/// Works out the layout, and hands the lines that it took back.
fn look_ahead(lines: &mut Lines, options: &ReadOptions) -> Result<Layout, ReadError> {
    let (mut sample, mut line) = (Vec::new(), Line::default());
    let (mut bytes, mut hashtags) = (0, 0);
    while sample.len() < SAMPLE_LINES && bytes < MAX_LINE_BYTES && lines.read(&mut line)? {
        if matrix_market::is_banner(&line) {
            return Err(line.error("a Matrix Market banner must be the file's first line"));
        }
        // Comments must not use up the sample, and few are looked at again.
        if !is_comment(&line) {
            bytes += line.text.len();
        } else if may_be_hashtag(&line) && hashtags < SAMPLE_LINES / 2 {
            hashtags += 1;
        } else {
            continue;
        }
        sample.push(std::mem::take(&mut line));
    }
    let content: Vec<&Line> = sample.iter().filter(|line| !is_comment(line)).collect();
    if options.header.is_none() && options.columns.is_none() {
        foreign::refuse(&content)?;
    }
    let layout = Layout::detect(&content, options)?;
    sample.into_iter().rev().for_each(|line| lines.unread(line));
    Ok(layout)
}

fn is_comment(line: &Line) -> bool {
    /// A spreadsheet leaves these in place of a value.
    const FAILED_CELLS: [&str; 7] =
        ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"];
    let text = line.text.trim_ascii_start();
    matches!(text, [b'#' | b'%', ..] | [b'/', b'/', ..])
        && !FAILED_CELLS.iter().any(|cell| text.starts_with(cell.as_bytes()))
}

fn may_be_hashtag(line: &Line) -> bool {
    matches!(line.text.trim_ascii_start(), [b'#', next, ..] if next.is_ascii_alphanumeric() || !next.is_ascii())
}

/// Among names, `#rust,#go` is as likely an edge as a comment.
fn check_not_a_name(line: &Line, layout: &Layout) -> Result<(), ReadError> {
    let mut record = Record::default();
    record.split(&line.text, layout.separator);
    let has_both_ids = layout.columns.iter().all(|&column| !record.get(column).is_empty());
    let is_edge_like = has_both_ids && record.len() == layout.column_count;
    if may_be_hashtag(line) && is_edge_like && header::named_ends(&record).is_none() {
        return Err(line.error(format!(
            "{} may be a comment or an edge; put a space after the #, or quotes around the name",
            quote(&line.text)
        )));
    }
    Ok(())
}

/// Splits `first`, and as many more lines as a quoted field runs over.
fn read_record(
    lines: &mut Lines,
    first: &Line,
    layout: &Layout,
    record: &mut Record,
) -> Result<(), ReadError> {
    record.split(&first.text, layout.separator);
    let mut next = Line::default();
    while record.is_unfinished() {
        if record.byte_count() > MAX_LINE_BYTES || !lines.read(&mut next)? {
            return Err(first.error("a quote is opened and never closed"));
        }
        record.split(&next.text, layout.separator);
    }
    Ok(())
}

fn node(
    edges: &mut Collector,
    field: &[u8],
    by_name: bool,
    line: &Line,
) -> Result<NodeId, ReadError> {
    if field.is_empty() {
        return Err(too_few_ids(line));
    }
    if by_name {
        let not_text = |_| {
            line.error(format!("the name {} is not UTF-8; save the file as that", quote(field)))
        };
        return edges.named_node(str::from_utf8(field).map_err(not_text)?, Some(line.number));
    }
    match Id::of(field) {
        Id::Index(id) => edges.node(id, Some(line.number)),
        _ => Err(ReadError::NotAnId { line: Some(line.number), id: quote(field) }),
    }
}

fn too_few_ids(line: &Line) -> ReadError {
    line.error(format!("expected a source and a destination, found {}", quote(&line.text)))
}
