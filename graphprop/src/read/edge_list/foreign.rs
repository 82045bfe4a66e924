//! Files of other formats, whose words would otherwise pass for the names of nodes.

use crate::read::ReadError;
use crate::read::lines::Line;

/// `sample` holds the file's first lines, without comments.
pub(super) fn refuse(sample: &[&Line]) -> Result<(), ReadError> {
    let by_opening =
        sample.first().and_then(|&line| Some((line, opened_by(&lower_case(line), sample)?)));
    let by_size_line = || Some((*sample.iter().find(|line| is_dimacs_size(line))?, "DIMACS"));
    match by_opening.or_else(by_size_line) {
        Some((line, format)) => Err(line.error(format!(
            "this looks like {format}, which is not read; \
             save the graph with a source and a destination on each line"
        ))),
        None => Ok(()),
    }
}

fn opened_by(line: &str, sample: &[&Line]) -> Option<&'static str> {
    let starts = |openings: &[&str]| openings.iter().any(|opening| line.starts_with(opening));
    let is_one_tuple = line.matches('(').count() == 1 && line.trim_end_matches(',').ends_with(')');
    Some(match line {
        _ if starts(&["<?xml", "<graphml", "<gexf", "<!doctype", "<html"]) => "XML or HTML",
        _ if starts(&["*vertices ", "*network "]) => "Pajek",
        _ if starts(&["digraph", "graph", "strict"]) && line.ends_with('{') => "DOT",
        "graph [" => "GML",
        _ if matches!(line, "{" | "[") || starts(&["{\"", "[[", "[{"]) => "JSON",
        _ if starts(&["[("]) || (starts(&["("]) && is_one_tuple) => "a list of tuples",
        _ if is_labelled(line) && sample.iter().all(|line| is_labelled(&lower_case(line))) => {
            "an adjacency list"
        }
        _ => return None,
    })
}

/// As in `0: 1, 2`.
fn is_labelled(line: &str) -> bool {
    line.split([' ', '\t'])
        .next()
        .is_some_and(|word| word.ends_with(':') && !word.contains([',', ';']))
}

fn is_dimacs_size(line: &Line) -> bool {
    let text = lower_case(line);
    matches!(text.split(' ').collect::<Vec<_>>()[..], ["p", "sp" | "edge" | "col" | "max", _, _])
}

fn lower_case(line: &Line) -> String {
    String::from_utf8_lossy(&line.text).trim().to_lowercase()
}
