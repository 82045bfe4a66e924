//! The names by which a function's nodes refer to tensors.
//!
//! They are `argument` and `node:output`, each of which may be a list, and may end in `:index` to
//! pick from it. So finding a port takes the names and lengths of the producer's outputs.

use std::collections::HashMap;
use std::sync::Arc;

use graphpass::{Graph, NamedOp, NodeId, Port};

use super::check_input_count;
use crate::DataType;
use crate::error::Fault;
use crate::op::{self, Attrs, Origin};
use crate::proto::{ArgDef, FunctionDef, OpDef};

/// The domain of an unknown op whose outputs are known by name, but not by number.
const UNORDERED_OUTPUTS: &str = "unordered-outputs";
const MAX_UNKNOWN_INDEX: usize = 1024;

pub(super) struct Scope {
    pub(super) graph: Graph<NamedOp>,
    arguments: HashMap<String, Vec<Port>>,
    /// For a direct call: the callee's outputs, and an op that holds its attributes.
    calls: HashMap<NodeId, (Vec<ArgDef>, NamedOp)>,
}

impl Scope {
    pub(super) fn new(mut graph: Graph<NamedOp>, function: &FunctionDef) -> Self {
        describe_unknown_ops(&mut graph, function);
        Scope { graph, arguments: HashMap::new(), calls: HashMap::new() }
    }

    pub(super) fn name_outputs(&mut self, call: NodeId, callee: &OpDef, bindings: Attrs) {
        self.calls.insert(call, (callee.output_arg.clone(), NamedOp::new("").with_attrs(bindings)));
    }

    pub(super) fn add_argument(&mut self, name: &str, types: &[DataType]) {
        let mut ports = Vec::new();
        for &data_type in types {
            let parameter = self.graph.add(name, op::argument(data_type), &[]);
            self.graph.add_parameter(parameter);
            ports.push(parameter.into());
        }
        self.arguments.insert(name.to_owned(), ports);
    }

    pub(super) fn connect(&mut self, node: NodeId, inputs: &[String]) -> Result<(), Fault> {
        for input in inputs {
            let missing = || Fault::from(format!("its input `{input}` does not exist"));
            if let Some(source) = input.strip_prefix('^') {
                self.graph.add_control(self.graph.find(source).ok_or_else(missing)?, node);
                continue;
            }
            for port in self.resolve(input).ok_or_else(missing)? {
                self.graph.set_input(node, self.graph.inputs(node).len(), port);
            }
        }
        check_input_count(&self.graph, node)
    }

    pub(super) fn resolve(&self, reference: &str) -> Option<Vec<Port>> {
        let (list, index) = split_index(reference);
        let Some((node, output)) = list.split_once(':') else {
            let ports = self.arguments.get(list)?;
            return index
                .map_or_else(|| Some(ports.clone()), |index| Some(vec![*ports.get(index)?]));
        };
        let node = self.graph.find(node)?;
        let mut ports = self.output_ports(node, output)?.map(|index| node.port(index));
        match index {
            Some(index) => Some(vec![ports.nth(index)?]),
            None => Some(ports.collect()),
        }
    }

    fn output_ports(&self, node: NodeId, output: &str) -> Option<std::ops::Range<usize>> {
        let (args, op) = match self.calls.get(&node) {
            Some((args, bound)) => (args, bound),
            None => (&self.graph.op(node).extra::<Origin>()?.def.output_arg, self.graph.op(node)),
        };
        let (mut start, mut end) = (None, 0);
        for arg in args {
            if arg.name == output {
                start.get_or_insert(end);
            } else if start.is_some() {
                break;
            }
            end += op::arg_len(arg, op)?;
        }
        Some(start?..end)
    }
}

fn split_index(reference: &str) -> (&str, Option<usize>) {
    match reference.rsplit_once(':').map(|(list, index)| (list, index.parse())) {
        Some((list, Ok(index))) => (list, Some(index)),
        _ => (reference, None),
    }
}

/// Gives each op without a definition the outputs that the function uses, as a nameless definition
/// that repeats an output's name for each of its tensors.
///
/// With one name, it is taken for the op's first output. With several, their order is a guess, so
/// the op moves to a domain of its own, where nothing runs it or numbers its outputs in a file.
fn describe_unknown_ops(graph: &mut Graph<NamedOp>, function: &FunctionDef) {
    let inputs = function.node_def.iter().flat_map(|node| &node.input);
    let mut used: HashMap<NodeId, Vec<(&str, usize)>> = HashMap::new();
    for reference in inputs.chain(function.ret.iter().map(|ret| &ret.value)) {
        let (list, index) = split_index(reference);
        if let Some((node, output)) = list.split_once(':')
            && let Some(node) = graph.find(node)
            && graph.op(node).extra::<Origin>().is_none()
        {
            used.entry(node).or_default().push((output, index.unwrap_or(0).min(MAX_UNKNOWN_INDEX)));
        }
    }
    for (node, mut outputs) in used {
        outputs.sort_unstable_by(|a, b| a.0.cmp(b.0).then(b.1.cmp(&a.1)));
        outputs.dedup_by_key(|(name, _)| *name);
        let arg = |name: &str| ArgDef { name: name.to_owned(), ..ArgDef::default() };
        let output_arg: Vec<_> =
            outputs.iter().flat_map(|&(name, last)| vec![arg(name); last + 1]).collect();
        let op = graph.op(node).clone().with_output_count(output_arg.len());
        let op = if outputs.len() > 1 { op.with_domain(UNORDERED_OUTPUTS) } else { op };
        let def = Arc::new(OpDef { output_arg, ..OpDef::default() });
        graph.replace_op(node, op.with_extra(Arc::new(Origin::new(def))));
    }
}
