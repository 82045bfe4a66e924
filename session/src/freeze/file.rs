//! Putting a session's state into a TensorFlow graph, so that the graph needs nothing else.

use graphpass::{Dialect, Graph, NamedOp, NodeId, Operator, PassManager, Report, Role};
use lower::tensorflow::RULES;
use lower::{Environment, Settings, lower};
use ndtensor::Tensor;
use runtime::Plan;
use tensorill_tensorflow::{DataType, TensorFlow, complete_op};

use crate::tensorflow_error::sorted;
use crate::{Error, Result};

/// The tables whose contents can be written as keys and values.
const PLAIN_TABLES: [&str; 3] =
    ["HashTableV2", "MutableHashTableV2", "MutableHashTableOfTensorsV2"];

pub(crate) fn run(
    mut passes: PassManager<'_, NamedOp>,
    graph: &mut Graph<NamedOp>,
    environment: &Environment,
) -> Result<Report> {
    super::variables::freeze(graph, environment)?;
    let report = passes.run(graph)?;
    refuse_what_remains(graph)?;
    let is_table = |&node: &NodeId| PLAIN_TABLES.contains(&graph.op(node).name());
    for table in graph.nodes().filter(is_table).collect::<Vec<_>>() {
        fill_before_use(graph, table, environment)?;
    }
    Ok(report)
}

fn refuse_what_remains(main: &Graph<NamedOp>) -> Result<()> {
    let mut obstacles = String::new();
    for graph in main.with_bodies() {
        for node in graph.nodes() {
            let cause = obstacle(graph.op(node), std::ptr::eq(graph, main));
            obstacles.extend(cause.map(|cause| obstacle_at(graph, node, cause)));
        }
    }
    if obstacles.is_empty() { Ok(()) } else { Err(refusal(&obstacles)) }
}

fn obstacle_at(graph: &Graph<NamedOp>, node: NodeId, cause: &str) -> String {
    format!("\n- node '{}' ({}): {cause}", graph.name(node), graph.op(node).name())
}

fn refusal(obstacles: &str) -> Error {
    Error::InvalidGraph(format!("the model cannot be frozen:{obstacles}"))
}

fn obstacle(op: &NamedOp, is_in_main: bool) -> Option<&'static str> {
    Some(match (op.role(), op.name()) {
        (Role::RefVariable | Role::VariableHandle, _) => {
            "a run writes this variable, or no initialiser gave it a value"
        }
        (_, "LookupTableInsertV2" | "LookupTableRemoveV2") => "a run changes its table",
        (_, "ReadFile" | "RestoreV2" | "InitializeTableFromTextFileV2") => "a run reads a file",
        (_, name) if PLAIN_TABLES.contains(&name) && is_in_main => return None,
        (_, name) if name.contains("HashTable") => "this kind of table cannot be stored",
        _ => return None,
    })
}

/// Has each run import the table's contents. For a `HashTableV2` only the first does any work.
fn fill_before_use(
    graph: &mut Graph<NamedOp>,
    table: NodeId,
    environment: &Environment,
) -> Result<()> {
    let users: Vec<NodeId> = graph.data_outputs(table).map(|(_, inlet)| inlet.node).collect();
    let fills = ["LookupTableImportV2", "InitializeTableV2"];
    if users.iter().any(|&user| fills.contains(&graph.op(user).name())) {
        return Ok(());
    }
    let name = graph.name(table).to_owned();
    let contents = contents(&name, graph.op(table), environment)?;
    if graph.op(table).name() == "HashTableV2" && contents.iter().all(Tensor::is_empty) {
        return Err(refusal(&obstacle_at(graph, table, "no initialiser has filled this table")));
    }
    let (mut inputs, mut types) = (vec![table.into()], vec![DataType::RESOURCE]);
    for (part, value) in ["keys", "values"].iter().zip(contents) {
        types.push(value.dtype().into());
        let constant = TensorFlow.constant(value).ok_or_else(|| {
            Error::InvalidGraph(format!("the {part} of the table '{name}' cannot be stored"))
        })?;
        inputs.push(graph.add(format!("{name}/{part}"), constant, &[]).into());
    }
    let import = complete_op(&NamedOp::new("LookupTableImportV2"), &types).map_err(sorted)?;
    let import = graph.add(format!("{name}/fill"), import, &inputs);
    users.into_iter().for_each(|user| graph.add_control(import, user));
    Ok(())
}

/// The keys and the values that the session holds for a table.
fn contents(name: &str, op: &NamedOp, environment: &Environment) -> Result<Vec<Tensor>> {
    let types = [("Tkeys", "key_dtype"), ("Tvalues", "value_dtype")];
    let types = types.into_iter().filter_map(|(to, from)| Some((to, op.attr(from)?.clone())));
    let export = NamedOp::new("LookupTableExportV2").with_attrs(types);
    let export = complete_op(&export, &[DataType::RESOURCE]).map_err(sorted)?;

    let mut reader = Graph::new();
    let handle = reader.add(name, op.clone(), &[]);
    let export = reader.add(format!("{name}/contents"), export, &[handle.into()]);
    (0..2).for_each(|index| reader.add_result(export.port(index)));
    let plan = Plan::new(&lower(&reader, Settings { rules: &RULES, environment, folds: false })?)?;
    environment.runtime.evaluate(&plan, usize::MAX)
}
