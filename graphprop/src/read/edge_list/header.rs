//! What the words of a header say about its columns.

use super::record::{Record, is_number};

/// What headers call the source and the destination, as [`stem`]s.
const DIRECTED: [(&[&str], &[&str]); 5] = [
    (&["source", "src", "origin"], &["target", "destination", "dest", "dst", "tgt", "trg", "sink"]),
    (&["from"], &["to"]),
    (&["start"], &["end"]),
    (&["sender"], &["receiver", "recipient"]),
    (&["u"], &["v"]),
];
/// Names that are used both ways round, so that the order of the columns gives the direction.
const UNDIRECTED: [[&str; 2]; 5] =
    [["1", "2"], ["a", "b"], ["head", "tail"], ["parent", "child"], ["subject", "object"]];
/// Words that the name of any column of ids may carry.
const FILLERS: [&str; 6] = ["node", "vertex", "index", "idx", "name", "id"];
/// What headers call a column that numbers the rows.
const ROW_COUNTERS: [&str; 6] = ["id", "edge", "edgeid", "index", "row", "no"];

pub(super) fn find_column(header: &Record, name: &str) -> Option<usize> {
    let name = name.trim().as_bytes();
    header.iter().position(|field| !is_number(field) && field.eq_ignore_ascii_case(name))
}

pub(super) fn counts_rows(column_name: &[u8]) -> bool {
    ROW_COUNTERS.contains(&normalise(column_name).as_str())
}

/// The columns of the source and the destination, if `header` has known names for them.
pub(super) fn named_ends(header: &Record) -> Option<[usize; 2]> {
    let stems: Vec<String> = header.iter().map(stem).collect();
    let find = |names: &[&str]| stems.iter().position(|stem| names.contains(&stem.as_str()));
    let directed =
        DIRECTED.iter().find_map(|(sources, targets)| Some([find(sources)?, find(targets)?]));
    directed.or_else(|| {
        let [one, other] =
            UNDIRECTED.iter().find_map(|&[one, other]| Some([find(&[one])?, find(&[other])?]))?;
        Some([one.min(other), one.max(other)])
    })
}

/// Whether `record` has the words of a header, and none of `all` has ids like them. Real nodes are
/// called `source` or `node1` too.
pub(super) fn stands_out<'a>(record: &Record, all: impl Iterator<Item = &'a Record>) -> bool {
    let Some(columns) = named_ends(record).or_else(|| numbered_pair(record)) else { return false };
    let names = columns.map(|column| normalise(record.get(column)));
    if names == ["a", "b"] || names == ["b", "a"] {
        return false;
    }
    // `node1` is like `node7`, and `u` like any other letter.
    let family = |name: &str| match name.len() {
        1 if name.as_bytes()[0].is_ascii_alphabetic() => "letter".to_owned(),
        _ if stem(name.as_bytes()).len() == 1 && !name.ends_with(char::is_numeric) => {
            name[..name.floor_char_boundary(name.len() - 1)].to_owned()
        }
        _ => name.trim_end_matches(char::is_numeric).to_owned(),
    };
    let families = names.each_ref().map(|name| family(name));
    let mut ids =
        all.filter(|other| *other != record).flat_map(|other| columns.map(|c| other.get(c)));
    !ids.any(|id| families.contains(&family(&normalise(id))))
}

/// Two first columns such as `gene1,gene2`.
fn numbered_pair(record: &Record) -> Option<[usize; 2]> {
    let [first, second] = [0, 1].map(|column| normalise(record.get(column)));
    let word = first.strip_suffix('1').filter(|word| word.ends_with(char::is_alphabetic))?;
    (word.len() > 2 && second.strip_suffix('2') == Some(word)).then_some([0, 1])
}

/// A column's name without [`FILLERS`]: `FromNodeId` gives `from`. A number has none.
fn stem(field: &[u8]) -> String {
    if is_number(field) {
        return String::new();
    }
    FILLERS.iter().fold(normalise(field), |name, filler| name.replace(filler, ""))
}

/// Lower-case letters and digits only.
fn normalise(field: &[u8]) -> String {
    String::from_utf8_lossy(field).to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")
}
