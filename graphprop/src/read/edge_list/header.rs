//! What the words of a header say about its columns.

use super::kinds;
use super::record::{Record, is_number};

/// What headers call the source and the destination, as [`stem`]s. The earlier a pair stands, the
/// less likely it is to mean something else.
const DIRECTED: [(&[&str], &[&str]); 4] = [
    (&["source", "src", "origin"], &["target", "destination", "dest", "dst", "tgt", "trg", "sink"]),
    (&["sender"], &["receiver", "recipient"]),
    (&["u"], &["v"]),
    (&["from"], &["to"]),
];
/// How many of [`DIRECTED`] are the ends wherever they stand. The others may be times or places.
const CERTAIN_PAIRS: usize = 2;
/// Names that are used both ways round, so that the order of the columns gives the direction.
const UNDIRECTED: [[&str; 2]; 5] =
    [["1", "2"], ["a", "b"], ["head", "tail"], ["parent", "child"], ["subject", "object"]];
/// What headers call a column that says something about an edge.
const ATTRIBUTES: [&str; 24] = [
    "weight",
    "value",
    "score",
    "rating",
    "cost",
    "count",
    "amount",
    "capacity",
    "length",
    "distance",
    "duration",
    "time",
    "timestamp",
    "ts",
    "date",
    "datetime",
    "year",
    "type",
    "kind",
    "label",
    "relation",
    "relationship",
    "predicate",
    "interaction",
];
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

/// Whether a column of this name numbers or describes the edges.
pub(super) fn is_no_end(column_name: &[u8]) -> bool {
    counts_rows(column_name) || ATTRIBUTES.contains(&normalise(column_name).as_str())
}

/// What a header says about the columns of the source and the destination.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ends {
    Named([usize; 2]),
    /// These have the names, but two others could be meant.
    Contested([usize; 2]),
    Unnamed,
}

impl Ends {
    pub fn of(header: &Record) -> Self {
        let stems: Vec<String> = header.iter().map(stem).collect();
        let find = |name: &&str| stems.iter().position(|stem| stem == name);
        let mut pairs = Vec::new();
        for (rank, (sources, targets)) in DIRECTED.iter().enumerate() {
            for source in sources.iter().filter_map(find) {
                pairs
                    .extend(targets.iter().filter_map(find).map(|target| (rank, [source, target])));
            }
        }
        for [one, other] in &UNDIRECTED {
            if let Some((one, other)) = find(one).zip(find(other)) {
                pairs.push((DIRECTED.len(), [one.min(other), one.max(other)]));
            }
        }

        // Whether no two other columns before `limit` could be the ends.
        let is_unrivalled = |pair: [usize; 2], limit: usize| {
            let others = header.iter().take(limit).enumerate().filter(|(at, _)| !pair.contains(at));
            others.filter(|(_, name)| !name.is_empty() && !is_no_end(name)).count() < 2
        };
        let leads = |pair: [usize; 2]| is_unrivalled(pair, pair[0].max(pair[1]));
        let (pair, is_clear) = match pairs[..] {
            [] => {
                let Some((start, end)) = find(&"start").zip(find(&"end")) else {
                    // Two kinds of thing, before which stands nothing that could be an end.
                    let mut ends = (0..header.len())
                        .filter(|&at| !header.get(at).is_empty() && !is_no_end(header.get(at)));
                    let pair = ends.next().zip(ends.next()).map(<[usize; 2]>::from);
                    let are_kinds = |pair: &[usize; 2]| {
                        kinds::are_different(pair.map(|at| header.get(at))) == Some(true)
                    };
                    return pair.filter(are_kinds).map_or(Self::Unnamed, Self::Named);
                };
                // `start_node` is no time, but `start` often is.
                let (pair, is_bare) = ([start, end], normalise(header.get(start)) == "start");
                (pair, is_unrivalled(pair, header.len()) || (!is_bare && leads(pair)))
            }
            [(rank, pair)] => (pair, rank < CERTAIN_PAIRS || leads(pair)),
            [(best, first), ..] => match pairs.iter().copied().min_by_key(|(_, [u, v])| u + v) {
                Some((rank, pair)) if rank == best => (pair, leads(pair)),
                _ => (first, false),
            },
        };
        if is_clear { Self::Named(pair) } else { Self::Contested(pair) }
    }

    pub fn columns(self) -> Option<[usize; 2]> {
        match self {
            Self::Named(columns) | Self::Contested(columns) => Some(columns),
            Self::Unnamed => None,
        }
    }
}

/// Whether `record` has the words of a header, and none of `all` has ids like them. Real nodes are
/// called `source` or `node1` too.
pub(super) fn stands_out<'a>(record: &Record, all: impl Iterator<Item = &'a Record>) -> bool {
    let Some(columns) = Ends::of(record).columns().or_else(|| numbered_pair(record)) else {
        return false;
    };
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
pub(super) fn normalise(field: &[u8]) -> String {
    String::from_utf8_lossy(field).to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")
}
