//! From a GraphDef's nodes to a graph of stamped ops.

mod function;
mod scope;

use std::collections::HashMap;
use std::sync::Arc;

use graphpass::{Attr, Graph, NamedOp, NodeId, Operator, Port, Role};

use crate::error::{Fault, Result};
use crate::library::Library;
use crate::op::{self, Attrs};
use crate::proto::attr_value::Value;
use crate::proto::{AttrEntry, NodeDef, OpDef};
use crate::tensor::TensorDecoder;
use crate::{attr, op_table};
use function::Instances;

/// Up to this version of the format, a placeholder's empty shape meant an unknown one.
const LAST_AMBIGUOUS_SCALAR: i32 = 21;

pub(crate) struct Importer {
    pub(crate) tensors: TensorDecoder,
    pub(crate) library: Library,
    producer: i32,
    /// The definitions that a SavedModel brings, for ops that our table lacks.
    own_defs: HashMap<String, Arc<OpDef>>,
    instances: Instances,
    /// Most nodes repeat an op that came before, and can share it.
    ops: HashMap<(String, String, Attrs), NamedOp>,
}

/// A node whose inputs are still to be connected.
struct Unwired {
    node: NodeId,
    inputs: Vec<String>,
}

impl Importer {
    pub(crate) fn new(
        tensors: TensorDecoder,
        library: Library,
        producer: i32,
        defs: Vec<OpDef>,
        max_nesting: usize,
    ) -> Self {
        let own_defs = defs.into_iter().map(|def| (def.name.clone(), Arc::new(def))).collect();
        let instances = Instances::new(max_nesting);
        Importer { tensors, library, producer, own_defs, instances, ops: HashMap::new() }
    }

    /// The main graph, whose parameters are its placeholders.
    pub(crate) fn graph(&mut self, nodes: Vec<NodeDef>) -> Result<Graph<NamedOp>> {
        let mut graph = Graph::with_capacity(nodes.len());
        for Unwired { node, inputs } in self.add_nodes(&mut graph, nodes, &Attrs::new())? {
            connect(&mut graph, node, &inputs).map_err(|fault| blame(&graph, node, fault))?;
            if matches!(graph.op(node).role(), Role::Parameter) {
                graph.add_parameter(node);
            }
        }
        Ok(graph)
    }

    fn add_nodes(
        &mut self,
        graph: &mut Graph<NamedOp>,
        nodes: Vec<NodeDef>,
        bindings: &Attrs,
    ) -> Result<Vec<Unwired>> {
        let mut unwired = Vec::with_capacity(nodes.len());
        for mut def in nodes {
            let op = self.op(&mut def, bindings)?;
            let node = graph.add(&def.name, op, &[]);
            if graph.name(node) != def.name {
                return Err(Fault::from("another node has that name").at_node(&def.name, &def.op));
            }
            unwired.push(Unwired { node, inputs: def.input });
        }
        Ok(unwired)
    }

    fn op(&mut self, node: &mut NodeDef, bindings: &Attrs) -> Result<NamedOp> {
        let mut entries = std::mem::take(&mut node.attr);
        // These are hints, which a pass could make untrue.
        entries.retain(|entry| entry.key != "_output_shapes");
        let node = &*node;
        let mut attrs = self.attrs(entries, bindings, node)?;
        if node.op == "Placeholder" && self.producer <= LAST_AMBIGUOUS_SCALAR {
            attrs
                .retain(|(name, value)| name != "shape" || *value != Attr::Shape(Some(Vec::new())));
        }
        if self.library.get(&node.op).is_some() {
            return Ok(op::with_device(self.direct_call(node, attrs)?, &node.device));
        }
        if node.op == "Const" {
            return self.new_op(node, attrs);
        }
        let key = (node.op.clone(), node.device.clone(), attrs);
        if let Some(known) = self.ops.get(&key) {
            return Ok(known.clone());
        }
        let op = self.new_op(node, key.2.clone())?;
        self.ops.insert(key, op.clone());
        Ok(op)
    }

    fn new_op(&self, node: &NodeDef, attrs: Attrs) -> Result<NamedOp> {
        let op = match op_table::find(&node.op).or_else(|| self.own_defs.get(&node.op).cloned()) {
            Some(def) => {
                op::stamp(def, attrs).map_err(|fault| fault.at_node(&node.name, &node.op))?
            }
            None => NamedOp::new(node.op.clone()).with_attrs(attrs),
        };
        Ok(op::with_device(op, &node.device))
    }

    /// `bindings` holds the values of the enclosing function's own attributes.
    fn attrs(
        &mut self,
        entries: Vec<AttrEntry>,
        bindings: &Attrs,
        node: &NodeDef,
    ) -> Result<Attrs> {
        let mut attrs = Attrs::with_capacity(entries.len());
        // Backwards, as the last entry of a name counts.
        for AttrEntry { key, value } in entries.into_iter().rev() {
            let blame = |fault: Fault| fault.in_attr(&key).at_node(&node.name, &node.op);
            let value = match value.into_option().and_then(|value| value.value) {
                Some(Value::Placeholder(name)) => {
                    let bound = bindings.iter().find(|(known, _)| *known == name);
                    bound.ok_or_else(|| blame(format!("`${name}` has no value").into()))?.1.clone()
                }
                Some(Value::Func(function)) if self.has_function(&function) => {
                    Attr::Body(self.body(*function, bindings, node)?)
                }
                Some(Value::List(list))
                    if !list.func.is_empty() && list.func.iter().all(|f| self.has_function(f)) =>
                {
                    let bodies = list.func.into_iter().map(|f| self.body(f, bindings, node));
                    Attr::Bodies(bodies.collect::<Result<_>>()?)
                }
                other => attr::decode(other, &mut self.tensors).map_err(blame)?,
            };
            attrs.push((key, value));
        }
        attrs.sort_by(|a, b| a.0.cmp(&b.0));
        attrs.dedup_by(|a, b| a.0 == b.0);
        Ok(attrs)
    }
}

/// Connects a node of the main graph, whose inputs are `name`, `name:port` or `^name`.
fn connect(graph: &mut Graph<NamedOp>, node: NodeId, inputs: &[String]) -> Result<(), Fault> {
    for input in inputs {
        let missing = || Fault::from(format!("its input `{input}` does not exist"));
        if let Some(source) = input.strip_prefix('^') {
            graph.add_control(graph.find(source).ok_or_else(missing)?, node);
        } else {
            let port = graph.find_tensor(input).ok_or_else(missing)?;
            claim_output(graph, port)?;
            graph.set_input(node, graph.inputs(node).len(), port);
        }
    }
    check_input_count(graph, node)
}

/// Checks that a port exists. Of an op without a definition, only its consumers tell that.
fn claim_output(graph: &mut Graph<NamedOp>, port: Port) -> Result<(), Fault> {
    const MAX_UNKNOWN_OUTPUTS: usize = 1 << 16;
    let op = graph.op(port.node);
    let count = op.output_count();
    if port.index < count {
        return Ok(());
    }
    if op::definition(op).is_some() || port.index >= MAX_UNKNOWN_OUTPUTS {
        let (tensor, op) = (graph.port_name(port), op.name());
        return Err(format!("it reads `{tensor}`, but that {op} has {count} output(s)").into());
    }
    graph.replace_op(port.node, op.clone().with_output_count(port.index + 1));
    Ok(())
}

fn check_input_count(graph: &Graph<NamedOp>, node: NodeId) -> Result<(), Fault> {
    let (op, found) = (graph.op(node), graph.inputs(node).len());
    let Some(origin) = op.extra::<op::Origin>().filter(|origin| !origin.def.name.is_empty()) else {
        return Ok(());
    };
    match op::count(&origin.def.input_arg, op)? {
        Some(wanted) if wanted != found => {
            Err(format!("it takes {wanted} input(s), but has {found}").into())
        }
        _ => Ok(()),
    }
}

fn blame(graph: &Graph<NamedOp>, node: NodeId, fault: Fault) -> crate::Error {
    fault.at_node(graph.name(node), graph.op(node).name())
}
