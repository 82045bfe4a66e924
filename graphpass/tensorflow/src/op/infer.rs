//! Working out the attributes that an op's inputs determine, and checking the others.

use graphpass::{Attr, NamedOp};

use super::args::arg_len;
use crate::error::Fault;
use crate::proto::{ArgDef, OpDef};
use crate::{DataType, attr};

pub(super) fn from_inputs(
    def: &OpDef,
    mut op: NamedOp,
    mut inputs: &[DataType],
) -> Result<NamedOp, Fault> {
    let open_len = open_list_len(def, &op, inputs.len())?;
    for arg in &def.input_arg {
        let len = arg_len(arg, &op).unwrap_or(open_len);
        let types = inputs.split_off(..len).ok_or("it has too few inputs")?;
        op = bind(op, arg, types).map_err(|fault| format!("input `{}` {fault}", arg.name))?;
    }
    Ok(op)
}

/// The length of the lists whose attributes are not given. They must share one.
fn open_list_len(def: &OpDef, op: &NamedOp, inputs: usize) -> Result<usize, Fault> {
    let lens = def.input_arg.iter().filter_map(|arg| arg_len(arg, op));
    let fixed = lens.fold(0, usize::saturating_add);
    let open = def.input_arg.iter().filter(|arg| arg_len(arg, op).is_none());
    let open: Vec<String> =
        open.map(|arg| [&*arg.number_attr, &arg.type_list_attr].concat()).collect();
    if let Some(other) = open.iter().find(|name| **name != open[0]) {
        return Err(format!("set `{}` or `{other}`, to tell where its lists end", open[0]).into());
    }
    match inputs.checked_sub(fixed) {
        Some(0) => Ok(0),
        Some(rest) if !open.is_empty() && rest % open.len() == 0 => Ok(rest / open.len()),
        _ => {
            let names: Vec<_> = def.input_arg.iter().map(|arg| arg.name.as_str()).collect();
            Err(format!("{inputs} input(s) don't fit its arguments ({})", names.join(", ")).into())
        }
    }
}

fn bind(mut op: NamedOp, arg: &ArgDef, types: &[DataType]) -> Result<NamedOp, Fault> {
    if !arg.type_list_attr.is_empty() {
        return match op.attr(&arg.type_list_attr).and_then(DataType::list_of_attr) {
            Some(wanted) if wanted != types => Err(format!("is {types:?}, not {wanted:?}").into()),
            _ => Ok(op.with_attr(arg.type_list_attr.clone(), DataType::list_to_attr(types))),
        };
    }
    if !arg.number_attr.is_empty() {
        op = op.with_attr(arg.number_attr.clone(), types.len() as i64);
    }
    for &found in types {
        let wanted = match arg.type_attr.as_str() {
            "" => Some(DataType::from_proto(arg.r#type)),
            name => op.attr(name).and_then(DataType::of_attr),
        };
        match wanted {
            None => op = op.with_attr(arg.type_attr.clone(), found),
            Some(wanted) if wanted != found => {
                return Err(format!("is {found}, not {wanted}").into());
            }
            Some(_) => {}
        }
    }
    Ok(op)
}

pub(super) fn check_attrs(def: &OpDef, op: &NamedOp) -> Result<(), Fault> {
    for (name, value) in op.attrs().filter(|(name, _)| !name.starts_with('_')) {
        let Some(declared) = def.attr.iter().find(|declared| declared.name == name) else {
            let known: Vec<_> = def.attr.iter().map(|declared| declared.name.as_str()).collect();
            return Err(format!("it has no attribute `{name}`, only: {}", known.join(", ")).into());
        };
        check_kind(value, &declared.r#type).map_err(|fault| fault.in_attr(name))?;
    }
    match def.attr.iter().find(|declared| op.attr(&declared.name).is_none()) {
        Some(missing) => Err(format!("it needs the attribute `{}`", missing.name).into()),
        None => Ok(()),
    }
}

fn check_kind(value: &Attr, wanted: &str) -> Result<(), Fault> {
    match attr::kind(value) {
        Some(found) if found != wanted => Err(format!("expected {wanted}, found {found}").into()),
        _ => Ok(()),
    }
}
