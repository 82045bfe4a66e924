//! From a graph of named ops to a GraphDef.

mod function;
mod names;
mod repair;

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use buffa::MessageField;
use graphpass::{Attr, Graph, NamedOp, NodeId, Port};

use crate::error::{Fault, Result};
use crate::library::Library;
use crate::op::Origin;
use crate::proto::attr_value::Value;
use crate::proto::{self, AttrEntry, AttrValue, FunctionDef, ListValue, NodeDef};
use crate::{DataType, attr};

struct Exporter<'a> {
    library: &'a Library,
    functions: Vec<FunctionDef>,
    /// The name under which each changed body was written, by its address.
    written: HashMap<usize, String>,
    function_names: HashSet<String>,
}

/// How a node's input is spelt, which differs between the main graph and a function.
type PortName = fn(&Graph<NamedOp>, Port) -> Result<String, Fault>;

pub(crate) fn graph_def(graph: &Graph<NamedOp>, library: &Library) -> Result<proto::GraphDef> {
    let mut graph = Cow::Borrowed(graph);
    normalize(&mut graph)?;

    let (written, function_names) = Default::default();
    let mut exporter = Exporter { library, functions: Vec::new(), written, function_names };
    let nodes = graph.nodes().map(|node| exporter.node(&graph, node, main_port_name));
    let node = nodes.collect::<Result<Vec<_>>>()?;
    let library = library.export(&node, exporter.functions)?;
    let library = (!library.function.is_empty()).then_some(library);
    Ok(proto::GraphDef { node, library: library.into(), ..proto::GraphDef::default() })
}

pub(crate) fn normalize(graph: &mut Cow<'_, Graph<NamedOp>>) -> Result<()> {
    names::make_legal(graph);
    repair::all(graph)?;
    names::restore_result_names(graph)
}

fn main_port_name(graph: &Graph<NamedOp>, port: Port) -> Result<String, Fault> {
    let (name, op) = (graph.name(port.node), graph.op(port.node));
    if !op.domain().is_empty() {
        let op = op.name();
        return Err(format!("it reads `{name}`, and the order of {op}'s outputs is unknown").into());
    }
    Ok(if port.index == 0 { name.to_owned() } else { format!("{name}:{}", port.index) })
}

impl Exporter<'_> {
    fn node(
        &mut self,
        graph: &Graph<NamedOp>,
        node: NodeId,
        port_name: PortName,
    ) -> Result<NodeDef> {
        let (name, op) = (graph.name(node), graph.op(node));
        let data = graph.inputs(node).iter().enumerate().map(|(slot, port)| {
            port_name(graph, port.ok_or_else(|| format!("input {slot} is not connected"))?)
        });
        let mut input =
            data.collect::<Result<Vec<_>, _>>().map_err(|fault| fault.at_node(name, op.name()))?;
        let mut controls = graph.control_inputs(node).to_vec();
        controls.sort_unstable();
        input.extend(controls.into_iter().map(|source| format!("^{}", graph.name(source))));

        let mut attr = Vec::with_capacity(op.attrs().len());
        for (key, value) in op.attrs() {
            if op.extra::<Origin>().is_some_and(|origin| origin.was_defaulted(key, value)) {
                continue;
            }
            let value = match (key, value) {
                ("_class", Attr::Strings(groups)) => match colocation(graph, groups) {
                    Some(groups) => self.attr(name, op, key, &groups)?,
                    None => continue,
                },
                _ => self.attr(name, op, key, value)?,
            };
            attr.push(value);
        }
        let device = op.device().unwrap_or_default().to_owned();
        Ok(NodeDef {
            name: name.into(),
            op: op.name().into(),
            input,
            device,
            attr,
            ..NodeDef::default()
        })
    }

    fn attr(&mut self, node: &str, op: &NamedOp, key: &str, value: &Attr) -> Result<AttrEntry> {
        // A body's results may come from unknown ops, but the caller lists their types.
        let result_types = || match key {
            "cond" => Some(vec![ndtensor::DType::Bool.into()]),
            _ => DataType::list_of_attr(op.attr("Tout").or(op.attr("T"))?),
        };
        let mut reference =
            |body| self.reference(node, op, body, &result_types().unwrap_or_default());
        let value: Value = match value {
            Attr::Body(body) => reference(body)?.into(),
            Attr::Bodies(bodies) => {
                let func = bodies.iter().map(reference).collect::<Result<_>>()?;
                ListValue { func, ..ListValue::default() }.into()
            }
            plain => {
                attr::encode(plain).map_err(|fault| fault.in_attr(key).at_node(node, op.name()))?
            }
        };
        Ok(AttrEntry {
            key: key.to_owned(),
            value: MessageField::some(AttrValue { value: Some(value) }),
        })
    }
}

/// The colocation groups whose nodes still exist. TensorFlow refuses a graph that names others.
fn colocation(graph: &Graph<NamedOp>, groups: &[Vec<u8>]) -> Option<Attr> {
    let is_stale = |group: &[u8]| {
        let name = group.strip_prefix(b"loc:@").map(String::from_utf8_lossy);
        name.is_some_and(|name| graph.find(&name).is_none())
    };
    let kept: Vec<_> = groups.iter().filter(|group| !is_stale(group)).cloned().collect();
    (!kept.is_empty()).then_some(Attr::Strings(kept))
}
