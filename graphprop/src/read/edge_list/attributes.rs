//! The further columns that become edge features: numbers, and the edges' types.

use std::collections::BTreeMap;

use ndtensor::Tensor;

use super::header::{find_column, normalise};
use super::layout::Layout;
use super::record::{Id, Record, Separator};
use crate::read::collector::Column;
use crate::read::lines::{Line, quote};
use crate::read::{GraphFile, ReadError, ReadOptions};
use crate::{EDGE_TYPE, WEIGHT, memory};

/// Integer types stand as they are below this.
const MAX_TYPE: u64 = 1 << 20;

pub(super) struct Attributes {
    /// The column, the feature's name and the values.
    numbers: Vec<(usize, String, Column<f64>)>,
    types: Option<Types>,
    separator: Separator,
}

struct Types {
    column: usize,
    /// Numbered in order of appearance.
    names: BTreeMap<String, u32>,
    of_edges: Column<u32>,
}

impl Attributes {
    pub fn new(layout: &Layout, options: &ReadOptions) -> Result<Self, ReadError> {
        let labels = layout.labels.as_ref();
        let locate = |name: &String| {
            let by_number = name.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
            labels.and_then(|header| find_column(header, name)).or(by_number).ok_or_else(|| {
                let found = labels.map_or(Vec::new(), |header| {
                    header.filled().map(String::from_utf8_lossy).collect()
                });
                ReadError::Format(format!("there is no column {name:?}; the columns are {found:?}"))
            })
        };
        let called = |words: &[&str]| {
            let place = labels?.iter().position(|name| words.contains(&normalise(name).as_str()));
            place.filter(|column| !layout.columns.contains(column))
        };
        let mut numbers = Vec::new();
        for (column, feature) in &options.kept {
            numbers.push((locate(column)?, feature.clone(), Column::new()));
        }
        if layout.sides.is_some() && !options.kept.iter().any(|(_, feature)| feature == WEIGHT) {
            numbers.extend(
                called(&["rating", "weight"]).map(|column| (column, WEIGHT.into(), Column::new())),
            );
        }
        let is_between = |column: &usize| layout.columns == [column.wrapping_sub(1), column + 1];
        let column = match &options.edge_types {
            Some(column) => Some(locate(column)?),
            None => called(&["relation", "predicate"]).filter(is_between),
        };
        let types =
            column.map(|column| Types { column, names: BTreeMap::new(), of_edges: Column::new() });
        Ok(Self { numbers, types, separator: layout.separator })
    }

    pub fn push(&mut self, record: &Record, line: &Line) -> Result<(), ReadError> {
        for (column, feature, values) in &mut self.numbers {
            let field = record.get(*column);
            values.push(number(field, self.separator).map_err(|problem| {
                line.error(format!(
                    "the {feature:?} in column {} is {}, {problem}",
                    *column + 1,
                    quote(field)
                ))
            })?)?;
        }
        let Some(Types { column, names, of_edges }) = &mut self.types else { return Ok(()) };
        let name = str::from_utf8(record.get(*column));
        let name =
            name.map_err(|_| line.error("the edge's type is not UTF-8; save the file as that"))?;
        let number = match names.get(name) {
            None if name.is_empty() => return Err(line.error("the edge has no type")),
            Some(&number) => number,
            None => {
                names.insert(name.into(), names.len() as u32);
                names.len() as u32 - 1
            }
        };
        Ok(of_edges.push(number)?)
    }

    pub fn finish(self, file: &mut GraphFile, options: &ReadOptions) -> Result<(), ReadError> {
        for (_, feature, values) in self.numbers {
            let values = options.convert(Tensor::vector(values.into_vec()?))?;
            file.graph.edge_data_mut().insert(&feature, values)?;
        }
        let Some(Types { names, of_edges, .. }) = self.types else { return Ok(()) };
        let as_integer =
            |name: &String| Id::of(name.as_bytes()).index().filter(|&id| id < MAX_TYPE);
        let integers: Option<Vec<u64>> = names.keys().map(as_integer).collect();
        let mut numbers = memory::zeroed::<u32>(names.len())?;
        for (place, &first) in names.values().enumerate() {
            numbers[first as usize] =
                integers.as_ref().map_or(place as u32, |integers| integers[place] as u32);
        }
        file.edge_types = match integers {
            Some(integers) => (0..integers.iter().max().map_or(0, |last| last + 1))
                .map(|id| id.to_string())
                .collect(),
            None => names.into_keys().collect(),
        };
        let mut types = of_edges.into_vec()?;
        types.iter_mut().for_each(|number| *number = numbers[*number as usize]);
        Ok(file.graph.edge_data_mut().insert(EDGE_TYPE, types.into())?)
    }
}

fn number(field: &[u8], separator: Separator) -> Result<f64, &'static str> {
    const NO_NUMBER: &str = "which is no number";
    let text = str::from_utf8(field).map_err(|_| NO_NUMBER)?;
    let Some((whole, fraction)) = text.split_once(',') else {
        return text.parse().map_err(|_| NO_NUMBER);
    };
    // Only where a comma is the decimal mark do spreadsheets write semicolons.
    let digits = whole.trim_start_matches(['-', '+']);
    if fraction.len() == 3
        && digits.len() <= 3
        && !digits.starts_with('0')
        && separator != Separator::Byte(b';')
    {
        return Err("whose comma may mark thousands or decimals");
    }
    format!("{whole}.{fraction}").parse().map_err(|_| NO_NUMBER)
}
