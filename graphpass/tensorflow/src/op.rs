//! Making a [`NamedOp`] from a name and attributes, stamped with all that its definition tells.

mod allowed;
mod args;
mod effects;
mod infer;
mod role;
mod window;

use std::sync::Arc;

use graphpass::{Attr, Fact, NamedOp, Role};

pub use allowed::check_allowed;
pub(crate) use args::{arg_len, arg_types, count};

use crate::error::{Error, Fault, Result};
use crate::proto::OpDef;
use crate::tensor::TensorDecoder;
use crate::{DataType, attr, op_table};

/// An op's attributes, sorted by name.
pub(crate) type Attrs = Vec<(String, Attr)>;

/// The op of a function's parameters, as in TensorFlow's own runtime.
pub(crate) const ARGUMENT: &str = "_Arg";
/// A few bytes of a file can ask for any number of outputs, and each fact takes memory.
const MAX_FACTS: usize = 256;

/// What each stamped op carries for export.
pub(crate) struct Origin {
    pub(crate) def: Arc<OpDef>,
    /// The attributes that were left to their defaults, which older TensorFlows may not know.
    defaulted: Vec<(usize, Attr)>,
}

impl Origin {
    pub(crate) fn new(def: Arc<OpDef>) -> Self {
        Origin { def, defaulted: Vec::new() }
    }

    pub(crate) fn was_defaulted(&self, name: &str, value: &Attr) -> bool {
        let mut defaulted = self.defaulted.iter();
        defaulted.any(|(index, default)| self.def.attr[*index].name == name && default == value)
    }
}

/// Completes an op of TensorFlow's that was put together by name, for inputs of these types.
///
/// Attributes that hold types and lengths are inferred from the inputs, others get their defaults,
/// and the op is stamped with its role, effects and outputs, like one that was read from a file.
/// A function's parameter is the op `_Arg`, with its type in the attribute `T`.
///
/// ```
/// use graphpass::{NamedOp, Operator};
/// use ndtensor::DType;
/// use tensorill_tensorflow::{complete_op, output_types};
///
/// let inputs = [DType::F32.into(), DType::I32.into()];
/// let top = complete_op(&NamedOp::new("TopKV2").with_attr("sorted", false), &inputs)?;
/// assert_eq!(top.attr("T"), Some(&DType::F32.into()));
/// assert_eq!(output_types(&top), Some(inputs.to_vec()));
/// # Ok::<(), tensorill_tensorflow::Error>(())
/// ```
///
/// # Errors
///
/// If the op is unknown, the inputs don't fit it, or an attribute is missing, unknown or of the
/// wrong kind.
pub fn complete_op(op: &NamedOp, inputs: &[DataType]) -> Result<NamedOp> {
    if let (ARGUMENT, Some(data_type)) = (op.name(), op.attr("T").and_then(DataType::of_attr)) {
        return Ok(argument(data_type));
    }
    let def = op_table::find(op.name()).ok_or_else(|| Error::UnknownOp { op: op.name().into() })?;
    let completed = infer::from_inputs(&def, op.clone(), inputs)
        .and_then(|op| stamp(def.clone(), attrs_of(&op)))
        .and_then(|op| infer::check_attrs(&def, &op).map(|()| op))
        .map_err(|fault| Error::Op { op: op.name().into(), reason: fault.to_string() })?;
    Ok(with_device(completed, op.device().unwrap_or_default()))
}

/// The types of an op's outputs, or `None` if its definition is unknown.
pub fn output_types(op: &NamedOp) -> Option<Vec<DataType>> {
    if op.name() == ARGUMENT {
        return Some(vec![DataType::of_attr(op.attr("T")?)?]);
    }
    args::types(&definition(op)?.output_arg, op)
}

/// The names of the ops whose definitions this crate holds, in order.
pub fn op_names() -> impl Iterator<Item = &'static str> {
    op_table::names()
}

pub(crate) fn definition(op: &NamedOp) -> Option<Arc<OpDef>> {
    op.extra::<Origin>().map(|origin| origin.def.clone()).or_else(|| op_table::find(op.name()))
}

pub(crate) fn attrs_of(op: &NamedOp) -> Attrs {
    op.attrs().map(|(name, value)| (name.to_owned(), value.clone())).collect()
}

pub(crate) fn with_device(op: NamedOp, device: &str) -> NamedOp {
    if device.is_empty() { op } else { op.with_device(device) }
}

/// An op of the table, given all attributes that have no default.
pub(crate) fn standard<const N: usize>(name: &str, attrs: [(&str, Attr); N]) -> Option<NamedOp> {
    stamp(op_table::find(name)?, attrs.map(|(name, value)| (name.to_owned(), value)).into()).ok()
}

/// A function's parameter.
pub(crate) fn argument(data_type: DataType) -> NamedOp {
    NamedOp::new(ARGUMENT)
        .with_attr("T", data_type)
        .with_role(Role::Parameter)
        .with_output_facts([Fact::UNKNOWN.with_dtype(data_type.dtype())])
}

/// Fills in defaults, and stamps the op. Attributes that are missing or wrong make it opaque.
pub(crate) fn stamp(def: Arc<OpDef>, mut attrs: Attrs) -> Result<NamedOp, Fault> {
    let defaulted = fill_defaults(&def, &mut attrs)?;
    let mut op = NamedOp::new(def.name.clone()).with_attrs(attrs);
    if let Some(outputs) = count(&def.output_arg, &op)? {
        op = op.with_output_count(outputs);
    }
    let role = role::of(&op);
    let facts = facts(&def, &op, &role);
    let effects = effects::of(&def, &op, &role);
    op = op.with_role(role).with_effects(effects).with_output_facts(facts);
    if def.output_arg.first().is_some_and(|arg| arg.is_ref) {
        op = op.with_reference_output();
    }
    Ok(op.with_extra(Arc::new(Origin { def, defaulted })))
}

/// Returns the defaults that were used, each with its place in the definition.
pub(crate) fn fill_defaults(def: &OpDef, attrs: &mut Attrs) -> Result<Vec<(usize, Attr)>, Fault> {
    let mut defaulted = Vec::new();
    for (index, declared) in def.attr.iter().enumerate() {
        let typed = |value| match value {
            Attr::Ints(ref list) if list.is_empty() => {
                attr::empty_list(&declared.r#type).unwrap_or(value)
            }
            value => value,
        };
        if let Some((_, given)) = attrs.iter_mut().find(|(name, _)| *name == declared.name) {
            *given = typed(std::mem::replace(given, Attr::Int(0)));
        } else if let Some(default) = declared.default_value.as_option() {
            let mut tensors = TensorDecoder::for_defaults();
            let value = attr::decode(default.value.clone(), &mut tensors);
            let value = typed(value.map_err(|fault| fault.in_attr(&declared.name))?);
            attrs.push((declared.name.clone(), value.clone()));
            defaulted.push((index, value));
        }
    }
    attrs.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(defaulted)
}

/// Each output's element type, and the shape that a placeholder declares.
fn facts(def: &OpDef, op: &NamedOp, role: &Role) -> Vec<Fact> {
    let types = args::types(&def.output_arg, op).unwrap_or_default();
    let of_type = |data_type: &DataType| Fact::UNKNOWN.with_dtype(data_type.dtype());
    let mut facts: Vec<Fact> = types.iter().take(MAX_FACTS).map(of_type).collect();
    if let (Role::Parameter | Role::ParameterWithDefault, Some(Attr::Shape(Some(dims))), [fact]) =
        (role, op.attr("shape"), &mut facts[..])
    {
        *fact = fact.clone().with_shape(dims.iter().cloned());
    }
    facts
}
