//! Local functions. Each call gets a body of its own, with its attributes filled in.

use std::collections::HashMap;
use std::rc::Rc;

use buffa::Message;
use graphpass::{Effects, NamedOp, Role};

use super::attribute::Pending;
use super::node::{Node, captured_names};
use super::{Frame, Importer, Scope, opsets};
use crate::body::CALLEE;
use crate::{Error, Result, proto};

/// A function's domain, name and overload.
pub(super) type FunctionId = [String; 3];

fn id(domain: &str, name: &str, overload: &str) -> FunctionId {
    [proto::canonical_domain(domain), name, overload].map(str::to_owned)
}

pub(super) fn index(
    list: Vec<proto::Function>,
) -> Result<HashMap<FunctionId, Rc<proto::Function>>> {
    let mut functions = HashMap::with_capacity(list.len());
    for function in list {
        let id = id(&function.domain, &function.name, &function.overload);
        if let Some(twin) = functions.insert(id, Rc::new(function)) {
            return Err(Error::invalid(format!("function `{}`", twin.name), "it is defined twice"));
        }
    }
    Ok(functions)
}

impl Importer {
    pub(super) fn callee(&self, node: &proto::Node) -> Option<Rc<proto::Function>> {
        if self.functions.is_empty() {
            return None;
        }
        self.functions.get(&id(&node.domain, &node.op_type, &node.overload)).cloned()
    }

    pub(super) fn call(
        &mut self,
        call: proto::Node,
        attrs: Vec<(String, Pending)>,
        function: &proto::Function,
        scope: Scope<'_>,
    ) -> Result<Node> {
        let invalid = |problem: String| Error::of_node(&call.name, &call.op_type, problem);
        if call.input.len() > function.input.len() || call.output.len() > function.output.len() {
            let (inputs, outputs) = (function.input.len(), function.output.len());
            return Err(invalid(format!(
                "the function has {inputs} input(s) and {outputs} output(s)"
            )));
        }
        if let Some(name) = captured_names(&attrs).first() {
            return Err(invalid(format!("a graph that is passed to a function captures `{name}`")));
        }
        // Messages are several times larger in memory than in the file.
        self.spend((function.encoded_len() as usize).saturating_mul(4))?;

        let is_given = |slot: usize| call.input.get(slot).is_some_and(|name| !name.is_empty());
        let (given, absent): (Vec<_>, Vec<_>) =
            function.input.iter().enumerate().partition(|&(slot, _)| is_given(slot));
        let mut frame = Frame {
            opsets: scope.frame.opsets.clone(),
            bindings: attrs.into_iter().map(|(name, value)| (name, value.close(&[]))).collect(),
            absent: absent.into_iter().map(|(_, name)| name.clone()).collect(),
            is_call: true,
        };
        self.spend(frame.opsets.keys().map(|domain| size_of::<String>() + domain.len()).sum())?;
        frame.opsets.extend(opsets(&function.opset_import)?);
        let depth = scope.nested(self.max_nesting)?.depth;
        for default in &function.attribute_proto {
            if !frame.bindings.contains_key(&default.name) {
                let value = self.attribute(default.clone(), Scope { frame: &frame, depth })?;
                if value.iter().flat_map(Pending::subgraphs).any(|g| g.captured().next().is_some())
                {
                    return Err(invalid(format!("the default of `{}` captures", default.name)));
                }
                frame.bindings.extend(value.map(|value| (default.name.clone(), value.close(&[]))));
            }
        }

        let named = |name: &String| proto::ValueInfo { name: name.clone(), ..Default::default() };
        let wanted = function.output.iter().zip(&call.output).filter(|(_, used)| !used.is_empty());
        let message = proto::Graph {
            name: function.name.clone(),
            node: function.node.clone(),
            input: given.into_iter().map(|(_, name)| named(name)).collect(),
            output: wanted.map(|(name, _)| named(name)).collect(),
            ..Default::default()
        };
        let body = self.graph(message, Scope { frame: &frame, depth })?.closed()?.into_body(&[]);
        let op = NamedOp::new(call.op_type)
            .with_version(scope.frame.opsets.get(&call.domain).copied().unwrap_or(1))
            .with_domain(call.domain)
            .with_role(Role::Call)
            .with_effects(Effects::of_graph(body.graph()))
            .with_output_count(body.graph().results().len())
            .with_attr(CALLEE, body);
        let present =
            |names: Vec<String>| names.into_iter().filter(|name| !name.is_empty()).collect();
        Ok(Node { name: call.name, op, inputs: present(call.input), outputs: present(call.output) })
    }
}
