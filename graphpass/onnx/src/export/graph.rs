//! One graph as a message: a name for each tensor, then the nodes in running order.

use std::collections::{HashMap, HashSet};

use graphpass::{Attr, Body, DeclaredShapes, Facts, Graph, NamedOp, NodeId, Operator, Port, Role};

use super::Exporter;
use super::attribute::tensor_message;
use super::file::LARGE_TENSOR;
use crate::body::{CAPTURES, Declarations};
use crate::{Error, Model, Result, captured_inputs, proto, types};

/// The name in the file of each tensor of one graph.
type Bindings = HashMap<Port, String>;

/// Until this opset, `Identity` did not take both sequences and optionals.
const IDENTITY_OF_ANY_TYPE_SINCE: i64 = 16;

impl Exporter {
    pub(super) fn main_graph(&mut self, model: &Model) -> Result<proto::Graph> {
        let graph = &model.graph;
        let mut out = empty_graph(&model.graph_name, Some(&model.declarations));
        let mut names = Bindings::new();
        for &node in graph.parameters() {
            let name = self.tensors.claim(&own_name(graph, node.into()));
            out.input.push(input_info(graph.op(node), &name));
            if let Some(default) = graph.input(node, 0) {
                let value = constant_message(graph.op(default.node))?.ok_or_else(|| {
                    Error::invalid(format!("input `{name}`"), "its default is not a constant")
                })?;
                out.initializer.push(proto::Tensor { name: name.clone(), ..value });
            }
            names.insert(node.into(), name);
        }
        // Outputs are known by their names, so no inner tensor may take one.
        let wanted: Vec<_> = (0..graph.results().len()).map(|i| result_name(graph, i)).collect();
        let mut seen = HashSet::new();
        let results: Vec<_> =
            graph.results().iter().zip(&wanted).filter(|(_, name)| seen.insert(*name)).collect();
        for &(&port, name) in &results {
            self.tensors.reserve(name);
            names.entry(port).or_insert_with(|| name.clone());
        }
        self.write_nodes(graph, &mut names, Some(&model.declarations), &mut out)?;

        let mut inferred = None;
        for (port, name) in results {
            if names[port] != *name {
                self.write_identity(&names[port], name, &mut out);
            }
            let mut info = model.declarations.types.get(name).cloned().unwrap_or_default();
            let tensor_type = &info.value_type.tensor_type;
            if !info.value_type.is_set() || (tensor_type.is_set() && !tensor_type.shape.is_set()) {
                let facts =
                    inferred.get_or_insert_with(|| Facts::infer(graph, DeclaredShapes::Trust));
                let fact = facts.of(*port);
                if fact.dtype().is_some() {
                    info.value_type = types::type_of(fact).into();
                }
            }
            out.output.push(proto::ValueInfo { name: name.clone(), ..info });
        }
        Ok(out)
    }

    pub(super) fn subgraph(&mut self, body: &Body, captured: &[String]) -> Result<proto::Graph> {
        let (graph, declarations) = (&**body.graph(), body.extra::<Declarations>());
        let mut out = empty_graph(body.name(), declarations);
        let own = graph.parameters().len().checked_sub(captured.len()).ok_or_else(|| {
            Error::invalid(format!("body `{}`", body.name()), "it lacks its captured values")
        })?;
        let (own, outer) = graph.parameters().split_at(own);
        let mut names: Bindings =
            outer.iter().map(|&node| node.into()).zip(captured.to_vec()).collect();
        for &node in own {
            let name = self.tensors.claim(&own_name(graph, node.into()));
            out.input.push(input_info(graph.op(node), &name));
            names.insert(node.into(), name);
        }
        self.write_nodes(graph, &mut names, declarations, &mut out)?;

        // Each output must be a tensor of this graph, and a different one.
        let computed = out.node.iter().flat_map(|node| &node.output);
        // ONNX Runtime gives stale values for an input that is an output too, so that is kept only
        // for what `Identity` cannot copy yet.
        let is_uncopyable = |info: &&proto::ValueInfo| {
            let is_tensor = !info.value_type.is_set() || info.value_type.tensor_type.is_set();
            !is_tensor && self.opsets[""] < IDENTITY_OF_ANY_TYPE_SINCE
        };
        let direct = out.input.iter().filter(is_uncopyable).map(|info| &info.name);
        let mut free: HashSet<_> = computed.chain(direct).cloned().collect();
        for (index, port) in graph.results().iter().enumerate() {
            let wanted = result_name(graph, index);
            let name = free.take(&names[port]).unwrap_or_else(|| {
                let copy = self.tensors.claim(&wanted);
                self.write_identity(&names[port], &copy, &mut out);
                copy
            });
            let declared = declarations.and_then(|all| all.types.get(&wanted)).cloned();
            out.output.push(proto::ValueInfo { name, ..declared.unwrap_or_default() });
        }
        Ok(out)
    }

    /// Appends the graph's nodes to `out`. `names` must hold the parameters, and gains the rest.
    fn write_nodes(
        &mut self,
        graph: &Graph<NamedOp>,
        names: &mut Bindings,
        declarations: Option<&Declarations>,
        out: &mut proto::Graph,
    ) -> Result<()> {
        let mut order = graph.topological_order()?;
        order.retain(|&node| !graph.is_parameter(node) && !is_only_a_default(graph, node));
        // Named before any subgraph is, so that the outer tensors keep their names.
        let fixed: HashSet<Port> = names.keys().copied().collect();
        for &node in &order {
            for port in written_ports(graph, node) {
                names.entry(port).or_insert_with(|| self.tensors.claim(&own_name(graph, port)));
            }
        }
        for node in order {
            let op = graph.op(node);
            if let Some(value) = constant_message(op)? {
                let is_fixed = fixed.contains(&node.into());
                self.write_constant(value, names.entry(node.into()).or_default(), is_fixed, out);
                continue;
            }
            match op.role() {
                Role::Parameter | Role::ParameterWithDefault => {
                    let problem = "it is not one of the graph's parameters";
                    return Err(Error::of_node(graph.name(node), op.name(), problem));
                }
                Role::Call => self.write_call(graph, node, names, out)?,
                _ => self.write_node(graph, node, names, out)?,
            }
            // No other runtime could work out what an op of a private domain gives.
            if let Some(declarations) = declarations.filter(|_| !op.domain().is_empty()) {
                let ports = written_ports(graph, node).filter(|&port| !graph.is_result(port));
                out.value_info.extend(ports.filter_map(|port| {
                    let info = declarations.types.get(graph.tensor_name(port)?)?;
                    Some(proto::ValueInfo { name: names[&port].clone(), ..info.clone() })
                }));
            }
        }
        Ok(())
    }

    /// A large constant is written once, however many graphs hold it, and `name` may change to
    /// that copy's.
    fn write_constant(
        &mut self,
        mut value: proto::Tensor,
        name: &mut String,
        name_is_fixed: bool,
        out: &mut proto::Graph,
    ) {
        value.name.clone_from(name);
        let Some(data) = value.raw_data.as_ref().filter(|data| data.len() >= LARGE_TENSOR) else {
            return out.initializer.push(value);
        };
        let key = (data.as_ptr().addr(), value.data_type, value.dims.clone());
        match self.weight_names.get(&key) {
            Some(twin) if !name_is_fixed => name.clone_from(twin),
            _ => {
                self.weight_names.insert(key, name.clone());
                self.weights.push(value);
            }
        }
    }

    fn write_call(
        &mut self,
        graph: &Graph<NamedOp>,
        node: NodeId,
        names: &mut Bindings,
        out: &mut proto::Graph,
    ) -> Result<()> {
        let callee = graph.op(node).bodies()[0];
        let parameters = callee.parameters().iter().map(|&parameter| parameter.into());
        let mut inner: Bindings = parameters.zip(input_names(graph, node, names)).collect();
        for (index, &port) in callee.results().iter().enumerate() {
            inner.entry(port).or_insert_with(|| names[&node.port(index)].clone());
        }
        self.write_nodes(callee, &mut inner, None, out)?;
        for (index, port) in callee.results().iter().enumerate() {
            let name = &names[&node.port(index)];
            if inner[port] != *name {
                self.write_identity(&inner[port], name, out);
            }
        }
        Ok(())
    }

    fn write_node(
        &mut self,
        graph: &Graph<NamedOp>,
        node: NodeId,
        names: &Bindings,
        out: &mut proto::Graph,
    ) -> Result<()> {
        let op = graph.op(node);
        self.opsets.entry(op.domain().to_owned()).or_insert(op.version());
        let name = self.nodes.claim(graph.name(node));
        let mut input = input_names(graph, node, names);
        let captured = input.split_off(input.len() - captured_inputs(op, input.len()));
        let attrs = op.attrs().filter(|(name, _)| *name != CAPTURES);
        let attrs = attrs.map(|(name, value)| self.attribute(name, value, &captured));
        let output = |index| names.get(&node.port(index)).cloned().unwrap_or_default();
        let notes = op.extra::<proto::Notes>().cloned().unwrap_or_default();
        out.node.push(proto::Node {
            name,
            input,
            output: (0..op.output_count()).map(output).collect(),
            op_type: op.name().to_owned(),
            domain: op.domain().to_owned(),
            attribute: attrs.collect::<Result<_>>()?,
            doc_string: notes.doc_string,
            metadata_props: notes.metadata_props,
            overload: String::new(),
        });
        Ok(())
    }

    fn write_identity(&mut self, from: &str, to: &str, out: &mut proto::Graph) {
        out.node.push(proto::Node {
            name: self.nodes.claim(to),
            op_type: "Identity".into(),
            input: vec![from.to_owned()],
            output: vec![to.to_owned()],
            ..Default::default()
        });
    }
}

fn empty_graph(name: &str, declarations: Option<&Declarations>) -> proto::Graph {
    let notes = declarations.map(|all| all.notes.clone()).unwrap_or_default();
    proto::Graph {
        name: if name.is_empty() { "graph" } else { name }.to_owned(),
        doc_string: notes.doc_string,
        metadata_props: notes.metadata_props,
        ..Default::default()
    }
}

fn own_name(graph: &Graph<NamedOp>, port: Port) -> String {
    match (graph.tensor_name(port), port.index) {
        (None, 0) => graph.name(port.node).to_owned(),
        _ => graph.port_name(port),
    }
}

fn result_name(graph: &Graph<NamedOp>, index: usize) -> String {
    graph.result_name(index).map_or_else(|| own_name(graph, graph.results()[index]), str::to_owned)
}

fn input_names(graph: &Graph<NamedOp>, node: NodeId, names: &Bindings) -> Vec<String> {
    let name = |port: &Option<Port>| port.map(|port| names[&port].clone()).unwrap_or_default();
    graph.inputs(node).iter().map(name).collect()
}

/// All outputs, but for the optional ones that the file left out.
fn written_ports(graph: &Graph<NamedOp>, node: NodeId) -> impl Iterator<Item = Port> {
    let op = graph.op(node);
    let has_optional_outputs =
        op.output_count() > 1 && op.bodies().is_empty() && op.name() != "Split";
    let ports = (0..op.output_count()).map(move |index| node.port(index));
    let is_from_file = ports.clone().any(|port| graph.tensor_name(port).is_some());
    ports.filter(move |&port| {
        let is_left_out = graph.tensor_name(port).is_none() && graph.use_count(port) == 0;
        !(has_optional_outputs && is_from_file && is_left_out)
    })
}

/// Whether the node only serves as the default of inputs, under whose names it is written.
fn is_only_a_default(graph: &Graph<NamedOp>, node: NodeId) -> bool {
    let mut users = graph.successors(node).peekable();
    users.peek().is_some()
        && !graph.gives_result(node)
        && users.all(|user| graph.is_parameter(user))
}

fn constant_message(op: &NamedOp) -> Result<Option<proto::Tensor>> {
    match op.role() {
        Role::Constant(value) => tensor_message(&value).map(Some),
        _ => {
            let mut message = types::opaque_tensor(op);
            if let (Some(message), Some(Attr::Tensor(bytes))) =
                (&mut message, op.attr(types::BYTES))
            {
                message.raw_data = tensor_message(bytes)?.raw_data;
            }
            Ok(message)
        }
    }
}

fn input_info(op: &NamedOp, name: &str) -> proto::ValueInfo {
    let info = op.extra::<proto::ValueInfo>().cloned().unwrap_or_else(|| proto::ValueInfo {
        value_type: types::type_of(&op.output_fact(0)).into(),
        ..Default::default()
    });
    proto::ValueInfo { name: name.to_owned(), ..info }
}
