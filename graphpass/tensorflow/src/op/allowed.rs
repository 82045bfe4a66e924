//! The values that TensorFlow allows an op's attributes.
//!
//! `allowed.tsv` is written with the table of ops, and sorted likewise. After an op's name come
//! `ATTR=CHOICE,CHOICE`, with a type as its code, and `ATTR>LEAST` for a number or a list's length.

use graphpass::{Attr, NamedOp};

use crate::{DataType, Error, Result, op_table};

const TABLE: &str = include_str!("../op_table/allowed.tsv");

/// Checks that TensorFlow allows the types and other attributes of a [completed](crate::complete_op)
/// op. It loads no graph that holds an op which fails this.
///
/// ```
/// use graphpass::{DType, NamedOp};
/// use tensorill_tensorflow::{check_allowed, complete_op};
///
/// let root = complete_op(&NamedOp::new("Sqrt"), &[DType::I32.into()])?;
/// assert!(check_allowed(&root).unwrap_err().to_string().contains("`T` cannot be int32"));
/// # Ok::<(), tensorill_tensorflow::Error>(())
/// ```
pub fn check_allowed(op: &NamedOp) -> Result<()> {
    let row = op_table::find_row(TABLE, op.name()).unwrap_or_default();
    let mut limits = row.trim_end_matches('\r').split('\t').skip(1);
    match limits.find_map(|limit| breach(op, limit)) {
        Some(reason) => Err(Error::Op { op: op.name().into(), reason }),
        None => Ok(()),
    }
}

fn breach(op: &NamedOp, limit: &str) -> Option<String> {
    let Some((name, choices)) = limit.split_once('=') else {
        let (name, least) = limit.split_once('>')?;
        let (found, unit) = match op.attr(name)? {
            Attr::Int(number) => (*number, ""),
            Attr::Ints(list) => (list.len() as i64, " long"),
            other => (DataType::list_of_attr(other)?.len() as i64, " long"),
        };
        return (found < least.parse::<i64>().ok()?)
            .then(|| format!("`{name}` must be at least {least}{unit}"));
    };
    let value = op.attr(name)?;
    if let Some(text) = value.as_str() {
        let is_allowed = choices.split(',').any(|choice| choice == text);
        return (!is_allowed).then(|| format!("`{name}` cannot be {text}, only: {choices}"));
    }
    let allowed = choices.split(',').filter_map(|code| code.parse().ok()).map(DataType::from_code);
    let found =
        DataType::of_attr(value).map(|one| vec![one]).or_else(|| DataType::list_of_attr(value))?;
    let misfit = found.into_iter().find(|&found| allowed.clone().all(|choice| choice != found))?;
    let allowed: Vec<String> = allowed.map(|choice| choice.to_string()).collect();
    Some(format!("`{name}` cannot be {misfit}, only: {}", allowed.join(", ")))
}
