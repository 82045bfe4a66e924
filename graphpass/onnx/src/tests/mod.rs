//! Tests that build files message by message, which takes the private protobuf types.

mod bodies;
mod files;
mod tensors;

use buffa::Message;
use graphpass::{Operator, Role};
use ndtensor::Tensor;

use crate::proto::{self, kind};
use crate::{Model, Result};

fn names(list: &str) -> Vec<String> {
    list.split_whitespace().map(|name| name.replace('_', "")).collect()
}

/// A node from text such as `y = Clip x _ max`, where `_` is an input or output that is left out.
fn node(text: &str, attribute: Vec<proto::Attribute>) -> proto::Node {
    let (outputs, call) = text.split_once(" = ").unwrap();
    let (op, inputs) = call.split_once(' ').unwrap_or((call, ""));
    let (domain, op) = op.rsplit_once('.').unwrap_or(("", op));
    let (op_type, domain) = (op.into(), domain.into());
    let (input, output) = (names(inputs), names(outputs));
    proto::Node { input, output, op_type, domain, attribute, ..Default::default() }
}

fn plain(text: &str) -> proto::Node {
    node(text, Vec::new())
}

fn graph(inputs: &str, node: Vec<proto::Node>, outputs: &str) -> proto::Graph {
    let info = |name| proto::ValueInfo { name, ..Default::default() };
    let infos = |list| names(list).into_iter().map(info).collect();
    proto::Graph { input: infos(inputs), output: infos(outputs), node, ..Default::default() }
}

fn graph_attr(name: &str, graph: proto::Graph) -> proto::Attribute {
    proto::Attribute { name: name.into(), kind: kind::GRAPH, g: graph.into(), ..Default::default() }
}

fn int_attr(name: &str, value: i64) -> proto::Attribute {
    proto::Attribute { name: name.into(), kind: kind::INT, i: Some(value), ..Default::default() }
}

fn file(graph: proto::Graph) -> proto::Model {
    let opset = |domain: &str, version| proto::Opset { domain: Some(domain.into()), version };
    let opset_import = vec![opset("", 18), opset("local", 1)];
    proto::Model { ir_version: 8, graph: graph.into(), opset_import, ..Default::default() }
}

/// A file whose output is the initialiser `w`.
fn file_of_tensor(tensor: proto::Tensor) -> proto::Model {
    let initializer = vec![proto::Tensor { name: "w".into(), ..tensor }];
    file(proto::Graph { initializer, ..graph("", Vec::new(), "w") })
}

fn load(file: &proto::Model) -> Result<Model> {
    Model::from_bytes(file.encode_to_vec())
}

fn written(model: &Model) -> proto::Model {
    proto::Model::decode_from_slice(&model.to_bytes().unwrap()).unwrap()
}

fn constant(model: &Model, name: &str) -> Tensor {
    let port = model.graph().find_tensor(name).unwrap();
    let Role::Constant(value) = model.graph().op(port.node).role() else {
        panic!("not a constant")
    };
    value
}

/// A graph's nodes in the form that [`node`] reads, with subgraphs in braces.
fn text(graph: &proto::Graph) -> String {
    let list =
        |infos: &[proto::ValueInfo]| infos.iter().map(|i| i.name.clone()).collect::<Vec<_>>();
    let nodes = graph.node.iter().map(|node| {
        let attrs = node.attribute.iter().map(|attr| match attr.g.as_option() {
            Some(body) => format!(" {{{}}}", text(body)),
            None => format!(" {}={}", attr.name, attr.i.unwrap_or_default()),
        });
        let (outputs, inputs) = (node.output.join(" "), node.input.join(" "));
        format!("{outputs} = {} {inputs}{}; ", node.op_type, attrs.collect::<String>())
    });
    let (inputs, outputs) = (list(&graph.input).join(" "), list(&graph.output).join(" "));
    format!("{inputs}: {}give {outputs}", nodes.collect::<String>())
}
