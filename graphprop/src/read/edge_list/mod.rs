//! Edge lists: one edge on each line, in whatever [`Layout`] the first lines show.

mod attributes;
mod columns;
mod comments;
mod foreign;
mod header;
mod kinds;
mod layout;
mod lookalikes;
mod record;
mod sample;

use self::attributes::Attributes;
use self::comments::{Comments, is_rule};
use self::layout::Layout;
use self::record::{Id, Record, is_number};
use self::sample::Sample;
use super::collector::{Collector, End};
use super::lines::{Line, Lines, MAX_LINE_BYTES, quote};
use super::{GraphFile, ReadError, ReadOptions};
use crate::{Graph, NodeId};

pub(super) fn read(mut lines: Lines, options: &ReadOptions) -> Result<GraphFile, ReadError> {
    let comments = Comments(options.comments.as_deref());
    let sample = Sample::take(&mut lines, comments)?;
    if options.columns.is_none() {
        foreign::refuse(&sample.content())?;
    }
    let layout = Layout::detect(&sample, options)?;
    sample.give_back(&mut lines);

    let by_name = options.relabel || !layout.numeric_ids;
    // Files that were joined repeat their header, but a header of numbers may be an edge too.
    let repeated = layout.header.as_ref().filter(|header| !header.filled().all(is_number));
    let (mut edges, mut attributes) =
        (Collector::new(options, layout.sides.clone()), Attributes::new(&layout, options)?);
    let (mut line, mut record) = (Line::default(), Record::default());
    let mut first_edge = None;
    while lines.read(&mut line)? {
        if line.number < layout.first_line || is_rule(&line) {
            continue;
        }
        if comments.include(&line) {
            comments.check(&line, &layout)?;
            continue;
        }
        read_record(&mut lines, &line, &layout, &mut record)?;
        if record.filled().next().is_none() || repeated == Some(&record) {
            continue;
        }
        layout.further.check(&line, &record)?;
        let [source, destination] = layout.columns.map(|column| record.get(column));
        let source = node(&mut edges, End::Source, source, by_name, &line)?;
        let destination = node(&mut edges, End::Destination, destination, by_name, &line)?;
        edges.push(source, destination)?;
        attributes.push(&record, &line)?;
        first_edge.get_or_insert_with(|| line.clone());
    }

    let mut file = edges.finish()?;
    attributes.finish(&mut file, options)?;
    let may_be_header = || match &file.names {
        Some(names) => !layout.numeric_ids && begins_with_strangers(&file.graph, names),
        None => begins_with_counts(&file.graph),
    };
    let is_open = layout.header.is_none() && options.header.is_none() && layout.sides.is_none();
    match first_edge.filter(|_| is_open && may_be_header()) {
        Some(line) => Err(ReadError::UnclearHeader { line: line.number, text: quote(&line.text) }),
        None => Ok(file),
    }
}

/// Whether the first edge's names never occur again, and begin no series such as `n1 n2 n3`.
fn begins_with_strangers(graph: &Graph, names: &[String]) -> bool {
    let follows = |pair: &[String]| {
        let [this, next] = [0, 1].map(|at| pair[at].as_bytes().split_last());
        this.zip(next).is_some_and(|(this, next)| this.1 == next.1 && this.0 < next.0)
    };
    let mut edges = graph.edges();
    edges.next() == Some((0, 1))
        && edges.len() > 0
        && !names[..2].iter().any(|name| is_number(name.as_bytes()))
        && edges.all(|(u, v)| u.min(v) > 1)
        && !names.windows(2).take(2).all(follows)
}

/// Whether the first edge could be the numbers of nodes and of edges, and is no step of a path.
fn begins_with_counts(graph: &Graph) -> bool {
    const TOO_MANY_FOR_CHANCE: usize = 4;
    let mut edges = graph.edges();
    edges.next().is_some_and(|(nodes, count)| {
        count as usize == edges.len()
            && edges.len() >= TOO_MANY_FOR_CHANCE
            && graph.sources()[1] != count
            && edges.all(|(u, v)| u.max(v) <= nodes)
    })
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
    end: End,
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
        return edges.named_node(end, str::from_utf8(field).map_err(not_text)?, Some(line.number));
    }
    match Id::of(field) {
        Id::Index(id) => edges.node(end, id, Some(line.number)),
        _ => Err(ReadError::NotAnId { line: Some(line.number), id: quote(field) }),
    }
}

fn too_few_ids(line: &Line) -> ReadError {
    line.error(format!("expected a source and a destination, found {}", quote(&line.text)))
}
