//! Works out from an edge list's first lines how it is laid out: the separator, where the edges
//! begin, which columns hold the ids, and whether those are numbers or names.

use super::columns::{self, Columns};
use super::header::{Ends, find_column, stands_out};
use super::kinds;
use super::lookalikes::{self, Further};
use super::record::{Record, Separator, is_number};
use super::sample::Sample;
use crate::read::lines::{Line, quote};
use crate::read::{ReadError, ReadOptions, unnamed_sides};

const TAB: Separator = Separator::Byte(b'\t');
/// In order of preference. Names often hold commas and spaces, and rarely tabs.
pub(super) const SEPARATORS: [Separator; 5] =
    [TAB, Separator::Byte(b';'), Separator::Byte(b','), Separator::Byte(b'|'), Separator::Blanks];

/// How many lines above the edges may be a title or a header.
const MAX_HEADING_LINES: usize = 20;

#[derive(Debug)]
pub(super) struct Layout {
    pub separator: Separator,
    /// The columns of the source and of the destination.
    pub columns: [usize; 2],
    /// The fields of the first edge, or else of the header.
    pub column_count: usize,
    /// The number of the first line that is neither a title nor the header.
    pub first_line: u64,
    pub header: Option<Record>,
    /// The columns' names, from the header or from a comment.
    pub labels: Option<Record>,
    /// What the two sets of nodes are called, if there are two.
    pub sides: Option<[String; 2]>,
    pub numeric_ids: bool,
    /// Whether any edge was seen to base this on.
    pub has_edges: bool,
    /// The last comment at the top, which may name the columns.
    pub opening_comment: Option<Vec<u8>>,
    pub further: Further,
}

#[derive(Clone)]
pub(super) struct Row<'a> {
    pub line: &'a Line,
    pub record: Record,
}

impl Row<'_> {
    fn numbers_in(&self, columns: [usize; 2]) -> [bool; 2] {
        columns.map(|column| is_number(self.record.get(column)))
    }

    fn begins_with_two_numbers(&self) -> bool {
        self.record.filled().take(2).filter(|field| is_number(field)).count() == 2
    }

    /// As networkx writes an edge: `ann bo {'weight': 2, 'since': 1999}`.
    fn ends_in_attributes(&self) -> bool {
        self.record.get(2).starts_with(b"{") && self.line.text.trim_ascii_end().ends_with(b"}")
    }

    fn has_two_fields(&self) -> bool {
        self.record.filled().nth(1).is_some()
    }
}

impl Layout {
    pub fn detect(sample: &Sample, options: &ReadOptions) -> Result<Self, ReadError> {
        let content = sample.content();
        let rule = sample.markdown_rule();
        let separator = rule.map_or_else(|| choose_separator(&content), |_| Separator::Markdown);
        let rows = split(&content, separator);
        let (header, start) = match rule.filter(|_| options.header != Some(false)) {
            Some(rule) => {
                let start = rows.partition_point(|row| row.line.number < rule.number);
                (rows[..start].last().filter(|row| row.line.number + 1 == rule.number), start)
            }
            None => find_heading(&rows, options)?,
        };
        let body = &rows[start..];
        let commented = sample.last_opening_comment().filter(|_| options.header != Some(false));
        let commented = commented.and_then(|line| commented_header(line, separator, body));
        let labels = header.or(commented.as_ref());

        let Columns { ends, are_assumed } = columns::choose(labels, body, options)?;
        let numeric_ids = mostly(body, |row| row.numbers_in(ends) == [true; 2]);
        let is_open = options.columns.is_none() && !sample.is_konect();
        if is_open && let Some(labels) = labels {
            lookalikes::refuse_labelled_matrix(labels, body)?;
        }
        let further = match is_open {
            true if are_assumed => lookalikes::refuse(labels, body, ends, numeric_ids)?,
            true if !numeric_ids => Further::under(labels, body),
            _ => Further::Anything,
        };
        let first_line = match start.checked_sub(1) {
            Some(last) => rows[last].line.number + 1,
            None => 1,
        };
        let labels = labels.and_then(|row| columns::align(row, body).ok());
        Ok(Self {
            sides: sides(labels.as_ref(), ends, sample, options)?,
            labels: labels.map(|row| row.record),
            separator,
            columns: ends,
            column_count: body.first().or(header).map_or(0, |row| row.record.len()),
            first_line,
            header: header.map(|row| row.record.clone()),
            numeric_ids,
            has_edges: !body.is_empty(),
            opening_comment: sample.last_opening_comment().map(|line| line.text.clone()),
            further,
        })
    }
}

fn sides(
    header: Option<&Row>,
    ends: [usize; 2],
    sample: &Sample,
    options: &ReadOptions,
) -> Result<Option<[String; 2]>, ReadError> {
    let Some(Row { line, record }) = header else {
        return Ok(options.bipartite.unwrap_or(sample.is_konect_bipartite()).then(unnamed_sides));
    };
    let names = ends.map(|end| record.get(end));
    let unclear = || ReadError::UnclearSets { line: line.number, header: quote(&line.text) };
    let are_two = options.bipartite.or_else(|| kinds::are_different(names)).ok_or_else(unclear)?;
    Ok(are_two.then(|| match names[0] == names[1] || names.contains(&&b""[..]) {
        true => unnamed_sides(),
        false => names.map(|name| String::from_utf8_lossy(name).into()),
    }))
}

/// A comment that names the columns, as SNAP and `numpy.savetxt` write it.
fn commented_header<'a>(line: &'a Line, separator: Separator, body: &[Row]) -> Option<Row<'a>> {
    let words = &line.text[line.text.iter().position(|byte| !b"#%/ \t".contains(byte))?..];
    let width = body.first()?.record.width();
    [separator, Separator::Blanks].into_iter().find_map(|separator| {
        let mut record = Record::default();
        record.split(words, separator);
        let is_header = record.width() == width && Ends::of(&record) != Ends::Unnamed;
        is_header.then_some(Row { line, record })
    })
}

fn mostly(rows: &[Row], test: impl Fn(&Row) -> bool) -> bool {
    2 * rows.iter().filter(|row| test(row)).count() >= rows.len()
}

/// Leaves out empty rows, and reads of a quoted field only what is on its first line.
fn split<'a>(sample: &[&'a Line], separator: Separator) -> Vec<Row<'a>> {
    let mut rows = Vec::new();
    let mut record = Record::default();
    for &line in sample {
        let continues = record.is_unfinished();
        record.split(&line.text, separator);
        if !continues && record.filled().next().is_some() {
            rows.push(Row { line, record: record.clone() });
        }
    }
    rows
}

/// The separator that most often gives two numbers, or else two fields.
fn choose_separator(sample: &[&Line]) -> Separator {
    let merit = |separator: &Separator| {
        let rows = split(sample, *separator);
        let count = |test: fn(&Row) -> bool| rows.iter().filter(|row| test(row)).count();
        let (numeric, pairs) =
            (count(|r| r.begins_with_two_numbers()), count(|r| r.has_two_fields()));
        // A title such as `Flights from Oslo to Rome` has the words, but not the columns.
        let is_header = |row: &Row| {
            mostly(&rows, |other| other.record.len() == row.record.len())
                && stands_out(&row.record, rows.iter().map(|row| &row.record))
        };
        let known_header = rows.iter().take(MAX_HEADING_LINES).any(is_header);
        let is_usual = |count: usize| count > 0 && 2 * count >= rows.len();
        // Titles and names split at spaces too, so blanks must not win by a line or two.
        let is_explicit = *separator != Separator::Blanks;
        (
            if is_usual(numeric) { numeric } else { 0 },
            is_usual(pairs),
            known_header || (!is_explicit && is_usual(count(|r| r.ends_in_attributes()))),
            is_explicit,
            pairs,
        )
    };
    match SEPARATORS.into_iter().rev().max_by_key(merit) {
        Some(TAB) if is_aligned_with_tabs(sample) => Separator::Blanks,
        best => best.unwrap_or(Separator::Blanks),
    }
}

/// Whether tabs are doubled to line up the columns, and not to leave a field empty.
fn is_aligned_with_tabs(sample: &[&Line]) -> bool {
    let rows = [split(sample, TAB), split(sample, Separator::Blanks)];
    let mut counts = rows.iter().flatten().map(|row| row.record.filled().count());
    let first = counts.next();
    let has_gap = |line: &&Line| line.text.trim_ascii().windows(2).any(|pair| pair == b"\t\t");
    counts.all(|count| Some(count) == first) && sample.iter().any(has_gap)
}

/// Finds the header, if there is one, and the index of the first row of edges.
fn find_heading<'r, 'a>(
    rows: &'r [Row<'a>],
    options: &ReadOptions,
) -> Result<(Option<&'r Row<'a>>, usize), ReadError> {
    let header_at = |at: usize| (rows.get(at), rows.len().min(at + 1));
    if options.header == Some(false) {
        return Ok((None, 0));
    }
    let top = &rows[..rows.len().min(MAX_HEADING_LINES)];
    let heading = &top[..top.iter().take_while(|row| !row.begins_with_two_numbers()).count()];
    let chosen = |row: &Row| {
        let names = options.columns.as_ref()?;
        Some([find_column(&row.record, &names[0])?, find_column(&row.record, &names[1])?])
    };
    let is_header = |row: &Row| {
        let records = rows.iter().map(|row| &row.record);
        chosen(row).is_some() || stands_out(&row.record, records)
    };
    if let Some(at) = heading.iter().position(is_header) {
        return Ok(header_at(at));
    }

    // Above numbers, any words are a title or a header.
    let below = &rows[heading.len()..];
    if !heading.is_empty() && !below.is_empty() && mostly(below, |r| r.begins_with_two_numbers()) {
        let is_faulty_edge = |row: &Row| {
            let fits = row.record.filled().count() == below[0].record.filled().count();
            let mut numbers = row.record.filled().map(is_number);
            numbers.next() == Some(true) || (fits && numbers.next() == Some(true))
        };
        let start = heading.iter().position(is_faulty_edge).unwrap_or(heading.len());
        if options.header != Some(true) || start > 0 {
            return Ok((heading[..start].last().filter(|row| row.has_two_fields()), start));
        }
    }

    let is_title = |row: &&Row| !row.has_two_fields() && !row.record.filled().any(is_number);
    let titles = top.iter().take_while(is_title).count();
    let Some((first, later)) = rows[titles..].split_first() else {
        return match rows.first() {
            Some(row) => Err(super::too_few_ids(row.line)),
            None => Ok((None, 0)),
        };
    };
    let labels_numbers = |column: usize| {
        let is_numeric = |row: &Row| is_number(row.record.get(column));
        let is_label = !first.record.get(column).is_empty() && !is_numeric(first);
        is_label && !later.is_empty() && later.iter().all(is_numeric)
    };
    let seems_header =
        !first.record.filled().any(is_number) && (0..first.record.len()).any(labels_numbers);
    Ok(if options.header.unwrap_or(seems_header) { header_at(titles) } else { (None, titles) })
}
