//! How many tensors the arguments in an op's definition stand for, and of which types.
//!
//! An argument is one tensor, a number of them of one type, or a list with a type for each. All
//! answers are `None` if the op lacks an attribute that is needed to tell.

use graphpass::{Attr, NamedOp};

use crate::DataType;
use crate::error::Fault;
use crate::proto::ArgDef;

const MAX_TENSORS: usize = 1 << 20;

pub(crate) fn arg_len(arg: &ArgDef, op: &NamedOp) -> Option<usize> {
    if !arg.number_attr.is_empty() {
        op.attr(&arg.number_attr)?.as_int()?.try_into().ok()
    } else if !arg.type_list_attr.is_empty() {
        match op.attr(&arg.type_list_attr)? {
            Attr::DTypes(dtypes) => Some(dtypes.len()),
            other => Some(DataType::list_of_attr(other)?.len()),
        }
    } else {
        Some(1)
    }
}

pub(crate) fn count(args: &[ArgDef], op: &NamedOp) -> Result<Option<usize>, Fault> {
    let total =
        args.iter().try_fold(0, |sum: usize, arg| Some(sum.saturating_add(arg_len(arg, op)?)));
    match total {
        Some(total) if total > MAX_TENSORS => {
            Err(format!("it has {total} inputs or outputs, and the limit is {MAX_TENSORS}").into())
        }
        _ => Ok(total),
    }
}

pub(crate) fn arg_types(arg: &ArgDef, op: &NamedOp) -> Option<Vec<DataType>> {
    if !arg.type_list_attr.is_empty() {
        return DataType::list_of_attr(op.attr(&arg.type_list_attr)?);
    }
    let data_type = match arg.type_attr.as_str() {
        "" => DataType::from_proto(arg.r#type),
        name => DataType::of_attr(op.attr(name)?)?,
    };
    Some(vec![data_type; arg_len(arg, op).filter(|&len| len <= MAX_TENSORS)?])
}

pub(super) fn types(args: &[ArgDef], op: &NamedOp) -> Option<Vec<DataType>> {
    let mut types = Vec::new();
    for arg in args {
        // This is how the outputs of an op without a definition are described.
        if arg.type_attr.is_empty() && arg.type_list_attr.is_empty() && arg.r#type.to_i32() == 0 {
            return None;
        }
        types.extend(arg_types(arg, op)?);
    }
    Some(types)
}
