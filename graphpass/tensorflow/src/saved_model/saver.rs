//! The nodes by which a SavedModel saves and restores its variables, as `tf.train.Saver` adds them.

use graphpass::{Attr, Dialect, Graph, NamedOp, NodeId, Port};
use ndtensor::{ByteString, Tensor};

use crate::proto::{
    self, BytesList, CheckpointFormatVersion, CollectionDef, CollectionEntry, MetaGraphDef,
    SaverDef, VariableDef,
};
use crate::{DataType, Error, Result, TensorFlow, complete_op, output_types};

/// A variable, which the checkpoint holds under the name of its node.
#[derive(Clone, Debug)]
pub(super) struct Stored {
    pub(super) node: String,
    pub(super) value: Tensor,
    pub(super) is_trainable: bool,
}

/// Adds the nodes to `graph`, and their names to `meta`.
pub(super) fn add(
    graph: &mut Graph<NamedOp>,
    variables: &[Stored],
    meta: &mut MetaGraphDef,
) -> Result<()> {
    let handles = variables.iter().map(|variable| handle(graph, variable));
    let handles = handles.collect::<Result<Vec<_>>>()?;
    let texts = |text: fn(&Stored) -> &str| {
        Tensor::vector(variables.iter().map(|variable| ByteString::from(text(variable))).collect())
    };
    let default = constant(graph, Tensor::scalar(ByteString::from("model")))?;
    let prefix =
        NamedOp::new("PlaceholderWithDefault").with_attr("shape", Attr::Shape(Some(vec![])));
    let prefix = Port::from(node(graph, prefix, &[default])?);
    let what = [prefix, constant(graph, texts(|v| &v.node))?, constant(graph, texts(|_| ""))?];

    let types: Vec<DataType> = variables.iter().map(|v| v.value.dtype().into()).collect();
    let load = NamedOp::new("RestoreV2").with_attr("dtypes", DataType::list_to_attr(&types));
    let load = node(graph, load, &what)?;
    let restore = node(graph, NamedOp::new("NoOp"), &[])?;
    let (mut saved, mut all, mut trainable) = (what.to_vec(), Vec::new(), Vec::new());
    for (index, (variable, handle)) in variables.iter().zip(handles).enumerate() {
        let typed = |op| NamedOp::new(op).with_attr("dtype", variable.value.dtype());
        let assign = node(graph, typed("AssignVariableOp"), &[handle, load.port(index)])?;
        graph.add_control(assign, restore);
        let read = Port::from(node(graph, typed("ReadVariableOp"), &[handle])?);
        saved.push(read);
        let def = VariableDef {
            variable_name: graph.port_name(handle),
            initializer_name: graph.name(assign).into(),
            snapshot_name: graph.port_name(read),
            is_resource: true,
            trainable: variable.is_trainable,
        };
        let def = proto::encode_binary(&def).map_err(|fault| refusal(fault.to_string()))?;
        trainable.extend(variable.is_trainable.then(|| def.clone().into()));
        all.push(def.into());
    }
    let save = node(graph, NamedOp::new("SaveV2"), &saved)?;
    let done = node(graph, NamedOp::new("Identity"), &[prefix])?;
    graph.add_control(save, done);

    let saver = SaverDef {
        filename_tensor_name: graph.port_name(prefix),
        save_tensor_name: graph.port_name(done.into()),
        restore_op_name: graph.name(restore).into(),
        version: CheckpointFormatVersion::V2.into(),
        ..SaverDef::default()
    };
    meta.saver_def = saver.into();
    for (key, value) in [("variables", all), ("trainable_variables", trainable)] {
        let list =
            CollectionDef { bytes_list: BytesList { value }.into(), ..CollectionDef::default() };
        meta.collection_def.push(CollectionEntry { key: key.into(), value: list.into() });
    }
    Ok(())
}

fn handle(graph: &Graph<NamedOp>, variable: &Stored) -> Result<Port> {
    let (port, dtype) = (find(graph, &variable.node)?, variable.value.dtype());
    let op = graph.op(port.node);
    let fits = op.name() == "VarHandleOp" && op.attr("dtype") == Some(&dtype.into());
    let misfit = || refusal(format!("`{}` is no resource variable of {dtype}", variable.node));
    fits.then_some(port.node.into()).ok_or_else(misfit)
}

fn constant(graph: &mut Graph<NamedOp>, value: Tensor) -> Result<Port> {
    let op = TensorFlow.constant(value).ok_or_else(|| refusal("a name is no constant".into()))?;
    Ok(graph.add("save/Const", op, &[]).into())
}

fn node(graph: &mut Graph<NamedOp>, op: NamedOp, inputs: &[Port]) -> Result<NodeId> {
    let type_of = |port: &Port| {
        let op = graph.op(port.node);
        // Listing all of its types for each output would take quadratic time.
        let known = graphpass::Operator::output_fact(op, port.index).dtype().map(DataType::from);
        known.or_else(|| output_types(op)?.get(port.index).copied())
    };
    let types: Vec<DataType> = inputs.iter().filter_map(type_of).collect();
    let op = complete_op(&op, &types)?;
    Ok(graph.add(format!("save/{}", op.name()), op, inputs))
}

pub(super) fn find(graph: &Graph<NamedOp>, name: &str) -> Result<Port> {
    graph.find_tensor(name).ok_or_else(|| refusal(format!("it has no `{name}`")))
}

pub(super) fn refusal(reason: String) -> Error {
    Error::Export { reason }
}
