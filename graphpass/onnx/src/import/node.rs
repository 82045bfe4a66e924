//! A node's op, and the names of its inputs and outputs.

use std::collections::HashSet;
use std::mem::take;
use std::sync::Arc;

use graphpass::{Attr, NamedOp};
use ndtensor::{ByteString, Tensor};

use super::attribute::Pending;
use super::graph::constant_op;
use super::{Importer, Scope};
use crate::body::CAPTURES;
use crate::{Error, Result, proto, roles};

/// What a node of a function counts for against the limit on expansion.
pub(super) const NODE_COST: usize = 2 << 10;

/// A node that is not connected yet. An empty name is an input or output that is left out.
pub(super) struct Node {
    pub name: String,
    pub op: NamedOp,
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
}

impl Importer {
    pub(super) fn node(&mut self, mut message: proto::Node, scope: Scope<'_>) -> Result<Node> {
        if scope.frame.is_call {
            self.spend(NODE_COST)?;
        }
        if message.name.is_empty() {
            let output = message.output.iter().find(|name| !name.is_empty());
            message.name = output.unwrap_or(&message.op_type).clone();
        }
        message
            .input
            .iter_mut()
            .filter(|name| scope.frame.absent.contains(*name))
            .for_each(String::clear);
        let attrs = self.attributes(&mut message, scope)?;
        match self.callee(&message) {
            Some(function) => self.call(message, attrs, &function, scope),
            None => operation(message, attrs, scope),
        }
    }

    fn attributes(
        &mut self,
        node: &mut proto::Node,
        scope: Scope<'_>,
    ) -> Result<Vec<(String, Pending)>> {
        let messages = take(&mut node.attribute);
        let mut names: Vec<_> = messages.iter().map(|message| &message.name).collect();
        names.sort_unstable();
        if let Some([name, _]) = names.windows(2).find(|pair| pair[0] == pair[1]) {
            let problem = format!("it has two attributes named `{name}`");
            return Err(Error::of_node(&node.name, &node.op_type, problem));
        }
        let mut attrs = Vec::with_capacity(messages.len());
        // Names that begin with two underscores are a tool's own notes, and ours take their place.
        for message in messages.into_iter().filter(|message| !message.name.starts_with("__")) {
            let name = message.name.clone();
            attrs.extend(self.attribute(message, scope)?.map(|value| (name, value)));
        }
        Ok(attrs)
    }
}

/// A node that is not a call of a local function.
fn operation(
    message: proto::Node,
    attrs: Vec<(String, Pending)>,
    scope: Scope<'_>,
) -> Result<Node> {
    let proto::Node { input: mut inputs, output: mut outputs, name, op_type, .. } = message;
    let domain = proto::canonical_domain(&message.domain);
    // Older optimisers and quantisers did not import the domains of the ops that they added. As in
    // ONNX Runtime, such a domain has its newest version.
    let version = match (scope.frame.opsets.get(domain), domain) {
        (Some(&version), _) => version,
        (None, "") => return Err(Error::of_node(&name, &op_type, "no standard opset is imported")),
        (None, "ai.onnx.ml") => 5,
        (None, _) => 1,
    };
    let is = |standard_op: &str| domain.is_empty() && op_type == standard_op;
    let captured = captured_names(&attrs);
    let mut attrs: Vec<_> =
        attrs.into_iter().map(|(name, value)| (name, value.close(&captured))).collect();
    if is("Constant") {
        let op = constant_value(attrs).filter(|_| outputs.len() == 1 && inputs.is_empty());
        let malformed =
            || Error::of_node(&name, "Constant", "it must have one value and one output");
        let op = constant_op(op.ok_or_else(malformed)?, version);
        return Ok(Node { name, op, inputs, outputs });
    }

    drop_trailing_blanks(&mut inputs);
    // For these the number of outputs has a meaning, whether they are named or not.
    if !is("Split") && attrs.iter().all(|(_, value)| value.bodies().is_empty()) {
        drop_trailing_blanks(&mut outputs);
    }
    if is("Loop") {
        inputs.resize(inputs.len().max(2), String::new());
    } else if is("If") && inputs.len() != 1 {
        return Err(Error::of_node(&name, "If", "it must have one input"));
    }
    let mut op = NamedOp::new(op_type).with_version(version).with_output_count(outputs.len());
    op = op.with_domain(domain.to_owned()).with_attrs(take(&mut attrs));
    op = roles::stamp(op, Some(inputs.len()));
    if crate::captured_inputs(&op, inputs.len() + captured.len()) != captured.len() {
        op = op.with_attr(CAPTURES, captured.len() as i64);
    }
    inputs.extend(captured);
    let (doc_string, metadata_props) = (message.doc_string, message.metadata_props);
    if !doc_string.is_empty() || !metadata_props.is_empty() {
        op = op.with_extra(Arc::new(proto::Notes { doc_string, metadata_props }));
    }
    Ok(Node { name, op, inputs, outputs })
}

/// All that the subgraphs capture, in the order of first use.
pub(super) fn captured_names(attrs: &[(String, Pending)]) -> Vec<String> {
    let subgraphs = attrs.iter().flat_map(|(_, value)| value.subgraphs());
    let mut seen = HashSet::new();
    let names = subgraphs.flat_map(|graph| graph.captured()).filter(|&name| seen.insert(name));
    names.map(str::to_owned).collect()
}

fn drop_trailing_blanks(names: &mut Vec<String>) {
    names.truncate(names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1));
}

/// The tensor that the one attribute of a `Constant` stands for.
fn constant_value(attrs: Vec<(String, Attr)>) -> Option<Attr> {
    let [(_, value)] = <[_; 1]>::try_from(attrs).ok()?;
    Some(Attr::Tensor(match value {
        Attr::Tensor(_) | Attr::Opaque(_) => return Some(value),
        Attr::Int(number) => Tensor::scalar(number),
        Attr::Float(number) => Tensor::scalar(number),
        Attr::Bytes(text) => Tensor::scalar(ByteString::from(text)),
        Attr::Ints(numbers) => Tensor::vector(numbers),
        Attr::Floats(numbers) => Tensor::vector(numbers),
        Attr::Strings(texts) => Tensor::vector(texts.into_iter().map(ByteString::from).collect()),
        _ => return None,
    }))
}
