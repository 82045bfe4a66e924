//! Says which columns each field takes.

use crate::{Error, Field, Options, Result};

/// How many names a message lists.
const MAX_LISTED: usize = 12;

pub struct Matching {
    /// The columns of each field.
    pub fields: Vec<Vec<usize>>,
    pub kept: Vec<usize>,
    /// The field that takes whatever columns are left, in the file's order.
    pub by_position: Option<usize>,
}

impl Matching {
    pub fn new(names: &[String], fields: &[Field], options: &Options) -> Result<Self> {
        let all = |wanted: &[String]| -> Result<Vec<usize>> {
            let one = |name: &String| find(names, name)?.ok_or_else(|| lacks(names, &[name], ""));
            wanted.iter().map(one).collect()
        };
        let (kept, skipped, listed) =
            (all(&options.keep)?, all(&options.skip)?, all(&options.columns)?);
        let mut found = Vec::new();
        for field in fields {
            let is_lone_matrix = fields.len() == 1 && field.width != Some(1);
            found.push(match field.width {
                _ if fields.len() == 1 && !listed.is_empty() => None,
                // Among many columns, that one has the name of a matrix is chance.
                None | Some(1)
                    if !is_lone_matrix && let Some(column) = find(names, &field.name)? =>
                {
                    Some(vec![column])
                }
                _ => numbered(names, field),
            });
        }
        let open: Vec<usize> = (0..fields.len()).filter(|&at| found[at].is_none()).collect();
        let mut by_position = None;
        match open[..] {
            [] if listed.is_empty() => {}
            [] => return Err(Error::Columns("each input has its columns: drop --columns".into())),
            [at] if fields.len() == 1 || fields[at].width != Some(1) || !listed.is_empty() => {
                let mut is_free: Vec<_> = names.iter().map(|name| !name.is_empty()).collect();
                let taken = found.iter().flatten().flatten().chain(&kept).chain(&skipped);
                taken.for_each(|&column| is_free[column] = false);
                by_position = listed.is_empty().then_some(at);
                let columns = match by_position {
                    Some(_) => (0..names.len()).filter(|&column| is_free[column]).collect(),
                    None => listed,
                };
                check_width(names, &fields[at], &columns)?;
                found[at] = Some(columns);
            }
            _ => {
                let wanted: Vec<_> = open.iter().map(|&at| &fields[at].name).collect();
                let has_matrix = open.iter().any(|&at| fields[at].width != Some(1));
                let hint = ". The columns of a matrix x are called x.0, x.1 and so on";
                return Err(lacks(names, &wanted, if has_matrix { hint } else { "" }));
            }
        }
        Ok(Self { fields: found.into_iter().flatten().collect(), kept, by_position })
    }
}

/// Exporters turn all but letters and digits into underscores, and people mind no letter case.
fn plain(name: &str) -> String {
    let lower = name.trim().to_lowercase();
    lower.replace(|letter: char| !letter.is_alphanumeric(), "_").trim_matches('_').to_owned()
}

pub fn is_named(column: &str, name: &str) -> bool {
    column == name || !column.is_empty() && plain(column) == plain(name)
}

fn find(names: &[String], wanted: &str) -> Result<Option<usize>> {
    let is_exact = names.iter().any(|name| name == wanted);
    let fits = |name: &str| if is_exact { name == wanted } else { is_named(name, wanted) };
    match (0..names.len()).filter(|&column| fits(&names[column])).take(2).collect::<Vec<_>>()[..] {
        [first, second] => Err(Error::Columns(format!(
            "columns {} and {} could both be '{wanted}'",
            first + 1,
            second + 1
        ))),
        ref at_most_one => Ok(at_most_one.first().copied()),
    }
}

/// Columns such as `x.0`, `x_1`, `x[2]` or `x3`, by their numbers. These count from 0 or from 1.
fn numbered(names: &[String], field: &Field) -> Option<Vec<usize>> {
    let stem = plain(&field.name);
    let number = |name: &String| plain(name).strip_prefix(&stem)?.trim_matches('_').parse().ok();
    let mut columns: Vec<(usize, usize)> =
        names.iter().enumerate().filter_map(|(at, name)| Some((number(name)?, at))).collect();
    columns.sort_unstable();
    let first = columns.first()?.0;
    let is_whole = first <= 1 && columns.iter().zip(first..).all(|(column, due)| column.0 == due);
    (is_whole && field.width == Some(columns.len())).then(|| columns.iter().map(|c| c.1).collect())
}

fn check_width(names: &[String], field: &Field, columns: &[usize]) -> Result<()> {
    let (count, width) = (columns.len(), field.width.unwrap_or(columns.len().max(1)));
    if count == width {
        return Ok(());
    }
    let hint = ". Choose with --columns, or set the others aside with --keep or --skip";
    Err(Error::Columns(format!(
        "the input '{}' takes {width} column(s), but there are {count} for it: {}{}",
        field.name,
        list(columns.iter().map(|&column| &names[column])),
        if count > width { hint } else { "" }
    )))
}

fn lacks(names: &[String], wanted: &[&String], hint: &str) -> Error {
    let (wanted, names) = (list(wanted.iter().copied()), list(names.iter()));
    Error::Columns(format!("it has no column for {wanted}; its columns are {names}{hint}"))
}

/// The middle of a long list is left out.
pub fn list<'a>(names: impl Iterator<Item = &'a String>) -> String {
    let mut names: Vec<_> = names.map(|name| format!("'{name:.60}'")).collect();
    if names.len() > MAX_LISTED {
        names.splice(MAX_LISTED / 2..names.len() - MAX_LISTED / 2, ["...".into()]);
    }
    names.join(", ")
}
