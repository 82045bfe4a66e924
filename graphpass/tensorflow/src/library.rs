//! A file's function library, kept beside its graph so that export can write it back.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};

use graphpass::{Body, Graph, NamedOp};
use tensorill_protobuf::Payloads;

use crate::error::{Fault, Result};
use crate::op::Attrs;
use crate::proto::attr_value::Value;
use crate::proto::{AttrEntry, FunctionDef, FunctionDefLibrary, GradientDef, NodeDef};

#[derive(Default)]
pub(crate) struct Library {
    functions: Vec<Arc<FunctionDef>>,
    /// What the contents of their tensors stand for.
    payloads: Payloads,
    by_name: HashMap<String, usize>,
    gradients: Vec<GradientDef>,
    /// The bodies that import made, by address. The weak pointer keeps an address from being
    /// reused, and makes an edit move the graph, so a body that is found here is unchanged.
    instances: HashMap<usize, (Weak<Graph<NamedOp>>, Attrs)>,
    /// The functions that are written back only while the graph needs them.
    expendable: HashSet<String>,
}

impl Library {
    pub(crate) fn new(library: FunctionDefLibrary, payloads: Payloads) -> Self {
        let names = library.function.iter().map(|function| function.signature.name.clone());
        Library {
            by_name: names.zip(0..).collect(),
            functions: library.function.into_iter().map(Arc::new).collect(),
            gradients: library.gradient,
            payloads,
            ..Library::default()
        }
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Arc<FunctionDef>> {
        self.by_name.get(name).map(|&index| &self.functions[index])
    }

    /// Notes that `body` is its function as the file has it, for these attributes.
    pub(crate) fn record(&mut self, body: &Body, bindings: Attrs) {
        let graph = body.graph();
        self.instances.insert(Arc::as_ptr(graph).addr(), (Arc::downgrade(graph), bindings));
        self.expendable.insert(body.name().to_owned());
    }

    /// The attributes that `body` was made for, if it is still the library's function.
    pub(crate) fn bindings(&self, body: &Body) -> Option<&Attrs> {
        self.instances.get(&Arc::as_ptr(body.graph()).addr()).map(|(_, bindings)| bindings)
    }

    /// Gives up the functions that the graph does not call.
    pub(crate) fn keep_only_needed(&mut self) {
        self.expendable.extend(self.by_name.keys().cloned());
    }

    /// The library for a file of these nodes and new functions. It leaves out only the functions
    /// whose callers have all gone.
    pub(crate) fn export(
        &self,
        nodes: &[NodeDef],
        new: Vec<FunctionDef>,
    ) -> Result<FunctionDefLibrary> {
        let mut pending: Vec<&str> = self.by_name.keys().map(String::as_str).collect();
        pending.retain(|name| !self.expendable.contains(*name));
        for node in nodes.iter().chain(new.iter().flat_map(|function| &function.node_def)) {
            self.push_callees(node, &mut pending);
        }
        let mut kept = HashSet::new();
        while let Some(name) = pending.pop() {
            if let Some(function) = self.get(name)
                && kept.insert(function.signature.name.as_str())
            {
                function.node_def.iter().for_each(|node| self.push_callees(node, &mut pending));
                push_mentioned(&function.attr, &mut pending);
            }
        }
        let is_kept = |name: &String| kept.contains(name.as_str());
        let old = self.functions.iter().filter(|function| is_kept(&function.signature.name));
        let mut gradient = self.gradients.clone();
        gradient.retain(|pair| is_kept(&pair.function_name) && is_kept(&pair.gradient_func));
        let old = old.map(|function| writable(function, &self.payloads));
        let function = old.chain(new.into_iter().map(Ok)).collect::<Result<_>>()?;
        Ok(FunctionDefLibrary { function, gradient, registered_gradients: Vec::new() })
    }

    fn push_callees<'a>(&self, node: &'a NodeDef, names: &mut Vec<&'a str>) {
        if self.by_name.contains_key(&node.op) {
            names.push(&node.op);
        }
        push_mentioned(&node.attr, names);
    }
}

fn push_mentioned<'a>(attrs: &'a [AttrEntry], names: &mut Vec<&'a str>) {
    for entry in attrs {
        let functions = match &entry.value.value {
            Some(Value::Func(function)) => std::slice::from_ref(&**function),
            Some(Value::List(list)) => &list.func,
            _ => &[],
        };
        for function in functions {
            names.push(&function.name);
            push_mentioned(&function.attr, names);
        }
    }
}

/// The function with its tensors' contents, and without the shells of hints that decoding skipped.
fn writable(function: &FunctionDef, payloads: &Payloads) -> Result<FunctionDef> {
    let mut function = function.clone();
    function.arg_attr.clear();
    function.resource_arg_unique_id.clear();
    let signature = function.signature.get_or_insert_default();
    for arg in signature.input_arg.iter_mut().chain(&mut signature.output_arg) {
        arg.handle_data.clear();
        arg.experimental_full_type.take();
    }
    for node in &mut function.node_def {
        node.experimental_debug_info.take();
        node.experimental_type.take();
        for value in node.attr.iter_mut().filter_map(|attr| attr.value.as_option_mut()) {
            if let Some(Value::Tensor(tensor)) = &mut value.value {
                let restored = payloads.restore(&mut tensor.tensor_content);
                restored.map_err(|error| Fault::from(error).at_node(&node.name, &node.op))?;
            }
        }
    }
    Ok(function)
}
