//! Mending what passes leave implicit, and TensorFlow wants spelt out.

use std::borrow::Cow;

use graphpass::{Attr, Graph, NamedOp, NodeId, Operator, Port, Role};
use ndtensor::{DType, Tensor};

use crate::error::{Error, Fault, Result};
use crate::op::{self, standard};
use crate::{DataType, TensorFlow};

/// The graph is copied only if something needs mending.
pub(super) fn all(graph: &mut Cow<'_, Graph<NamedOp>>) -> Result<()> {
    let is_untyped = |op: &NamedOp| op.name() == "Identity" && op.attr("T").is_none();
    if graph.nodes().any(|node| is_untyped(graph.op(node))) {
        let order = graph
            .topological_order()
            .map_err(|error| Error::Export { reason: error.to_string() })?;
        for node in order {
            if is_untyped(graph.op(node)) {
                type_identity(graph.to_mut(), node)?;
            }
        }
    }
    let merges: Vec<_> = graph.nodes().filter(|&node| is_uneven_merge(graph, node)).collect();
    for merge in merges {
        close_gaps(graph.to_mut(), merge);
    }
    Ok(())
}

pub(super) fn type_of(graph: &Graph<NamedOp>, port: Port) -> Option<DataType> {
    let op = graph.op(port.node);
    let of_tensor = op.output_fact(port.index).dtype().map(DataType::from);
    of_tensor.or_else(|| op::output_types(op)?.get(port.index).copied())
}

/// An `Identity` that a pass made for a resource or a list takes its input's type.
fn type_identity(graph: &mut Graph<NamedOp>, node: NodeId) -> Result<()> {
    let data_type = graph.input(node, 0).and_then(|port| type_of(graph, port));
    let typed = data_type.and_then(|data_type| standard("Identity", [("T", data_type.into())]));
    let unknown =
        || Fault::from("the type of its input is unknown").at_node(graph.name(node), "Identity");
    let typed = typed.ok_or_else(unknown)?;
    graph.replace_op(node, typed);
    Ok(())
}

fn is_uneven_merge(graph: &Graph<NamedOp>, node: NodeId) -> bool {
    let (op, inputs) = (graph.op(node), graph.inputs(node));
    matches!(op.role(), Role::Merge)
        && (inputs.contains(&None) || op.attr("N") != Some(&Attr::Int(inputs.len() as i64)))
}

/// Drops a `Merge`'s unconnected inputs. Whoever reads the live input's slot gets the old number.
fn close_gaps(graph: &mut Graph<NamedOp>, merge: NodeId) -> Option<()> {
    let connected = graph.inputs(merge).iter().zip(0..).filter(|(port, _)| port.is_some());
    let (inputs, old_slots): (Vec<Option<Port>>, Vec<i32>) = connected.unzip();
    graph.replace_op(merge, graph.op(merge).clone().with_attr("N", inputs.len() as i64));
    graph.set_inputs(merge, inputs);
    if graph.use_count(merge.port(1)) > 0 {
        let name = format!("{}/slot", graph.name(merge));
        let table = graphpass::Dialect::constant(&TensorFlow, Tensor::vector(old_slots))?;
        let table = graph.add(format!("{name}s"), table, &[]);
        // This puts the constant in the same loop frame.
        graph.add_control(merge, table);
        let gather =
            standard("Gather", [("Tparams", DType::I32.into()), ("Tindices", DType::I32.into())])?;
        let slot = graph.add(name, gather, &[table.into(), merge.port(1)]);
        graph.move_uses(merge.port(1), slot.into());
    }
    Some(())
}
