//! The definitions of TensorFlow's ops: their arguments, and their attributes with defaults.
//!
//! `ops.tsv` is written by `xtask/scripts/make_op_table.py`. It has one op per line, sorted by
//! name, so that an op is found by bisection and only the ops in use are ever parsed. The columns
//! are the name, `stateful` or nothing, the inputs, the outputs, and then one per attribute.
//!
//! - An argument is `name:TYPE`, `name:COUNT*TYPE` or `name:[TYPES]`, with `&` after the colon if
//!   it is a reference. `TYPE` is a `DT_` constant or, like `COUNT` and `TYPES`, an attribute.
//! - An attribute is `name:kind` or `name:kind=DEFAULT`, the default in protobuf's text format.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use buffa::Enumeration;

use crate::proto::{self, ArgDef, AttrDef, DataType, OpDef};

const TABLE: &str = include_str!("op_table/ops.tsv");

pub(crate) fn find(name: &str) -> Option<Arc<OpDef>> {
    static PARSED: Mutex<BTreeMap<&str, Arc<OpDef>>> = Mutex::new(BTreeMap::new());
    let mut parsed = PARSED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = parsed.get(name) {
        return Some(known.clone());
    }
    let row = find_row(TABLE, name)?;
    Some(parsed.entry(name_of(row)).or_insert(parse(row)?.into()).clone())
}

pub(crate) fn find_row(mut rows: &'static str, name: &str) -> Option<&'static str> {
    while !rows.is_empty() {
        let start = rows[..rows.len() / 2].rfind('\n').map_or(0, |newline| newline + 1);
        let (row, later) = rows[start..].split_once('\n')?;
        match name.cmp(name_of(row)) {
            Ordering::Less => rows = &rows[..start],
            Ordering::Equal => return Some(row),
            Ordering::Greater => rows = later,
        }
    }
    None
}

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    TABLE.lines().map(name_of)
}

fn name_of(row: &str) -> &str {
    row.split_once('\t').map_or(row, |(name, _)| name)
}

fn parse(row: &str) -> Option<OpDef> {
    // A checkout on Windows may have changed the line ends.
    let mut columns = row.trim_end_matches('\r').split('\t');
    let arguments = |column: &str| column.split_whitespace().map(argument).collect::<Option<_>>();
    Some(OpDef {
        name: columns.next()?.into(),
        is_stateful: columns.next()? == "stateful",
        input_arg: arguments(columns.next()?)?,
        output_arg: arguments(columns.next()?)?,
        attr: columns.map(attribute).collect::<Option<_>>()?,
        ..OpDef::default()
    })
}

fn argument(text: &str) -> Option<ArgDef> {
    let (name, dtype) = text.split_once(':')?;
    let mut arg = ArgDef { name: name.into(), is_ref: dtype.starts_with('&'), ..ArgDef::default() };
    let dtype = dtype.trim_start_matches('&');
    let (count, dtype) = dtype.split_once('*').unwrap_or(("", dtype));
    arg.number_attr = count.into();
    if let Some(list) = dtype.strip_prefix('[') {
        arg.type_list_attr = list.strip_suffix(']')?.into();
    } else if let Some(fixed) = DataType::from_proto_name(dtype) {
        arg.r#type = fixed.into();
    } else {
        arg.type_attr = dtype.into();
    }
    Some(arg)
}

fn attribute(text: &str) -> Option<AttrDef> {
    let (name, kind) = text.split_once(':')?;
    let (kind, default_value) = match kind.split_once('=') {
        Some((kind, default)) => {
            (kind, buffa::MessageField::some(proto::decode_text(default).ok()?))
        }
        None => (kind, buffa::MessageField::none()),
    };
    Some(AttrDef { name: name.into(), r#type: kind.into(), default_value, ..AttrDef::default() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_op_is_found_and_parsed() {
        assert!(TABLE.is_ascii());
        for name in names() {
            assert_eq!(find(name).unwrap().name, name);
        }
        assert!(find("Conv2").is_none() && find("").is_none() && find("Zzz").is_none());
    }
}
