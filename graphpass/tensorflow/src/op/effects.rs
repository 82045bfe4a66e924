//! What an op does besides computing its outputs.

use graphpass::{Effects, NamedOp, Operator, Role};

use crate::proto::OpDef;

pub(super) fn of(def: &OpDef, op: &NamedOp, role: &Role) -> Effects {
    let of_bodies = op.bodies().into_iter().map(|body| Effects::of_graph(body));
    let own = match role {
        Role::Call | Role::If | Role::Case | Role::While => Effects::Pure,
        Role::Opaque | Role::SameShape => of_opaque(def, op),
        _ => Effects::of_role(role),
    };
    of_bodies.fold(own, Effects::max)
}

fn of_opaque(def: &OpDef, op: &NamedOp) -> Effects {
    let calls_unknown_code = def.attr.iter().any(|declared| {
        declared.r#type.contains("func")
            && op.attr(&declared.name).is_none_or(|f| f.bodies().is_empty())
    });
    let has_reference = def.input_arg.iter().chain(&def.output_arg).any(|arg| arg.is_ref);
    match def.name.as_str() {
        "Assert" | "CheckNumerics" | "CheckNumericsV2" | "EnsureShape" => Effects::Checks,
        "IsVariableInitialized" | "VarIsInitializedOp" | "VariableShape" => Effects::Reads,
        "ResourceGather" | "ResourceGatherNd" | "RestoreV2" | "ReadFile" => Effects::Reads,
        "HashTable" | "HashTableV2" | "MutableHashTable" | "MutableHashTableV2" => Effects::Reads,
        "LookupTableFind" | "LookupTableSize" | "LookupTableExport" => Effects::Reads,
        "LookupTableFindV2" | "LookupTableSizeV2" | "LookupTableExportV2" => Effects::Reads,
        // Only their bodies, which are counted apart, make these stateful.
        "If" if !calls_unknown_code => Effects::Pure,
        // These change state though their definitions don't say so.
        "Abort" | "InplaceAdd" | "InplaceSub" | "InplaceUpdate" => Effects::Writes,
        name if name.starts_with("TensorArray") => Effects::Writes,
        _ if def.is_stateful || has_reference || calls_unknown_code => Effects::Writes,
        _ => Effects::Pure,
    }
}
