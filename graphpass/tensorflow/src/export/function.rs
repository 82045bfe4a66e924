//! Writing a body as a function of the library.

use std::borrow::Cow;
use std::sync::Arc;

use buffa::MessageField;
use graphpass::{Body, Effects, Graph, NamedOp, Port};

use super::{Exporter, names, repair};
use crate::error::{Fault, Result};
use crate::proto::{ArgDef, FunctionDef, NameAttrList, OpDef, StringEntry};
use crate::{DataType, op, op_table};

impl Exporter<'_> {
    /// Refers to the file's own function if the body is still that, and else to a new one.
    pub(super) fn reference(
        &mut self,
        node: &str,
        op: &NamedOp,
        body: &Body,
        result_types: &[DataType],
    ) -> Result<NameAttrList> {
        if let Some(bindings) = self.library.bindings(body) {
            let attr = bindings.iter().map(|(key, value)| self.attr(node, op, key, value));
            return Ok(NameAttrList {
                name: body.name().into(),
                attr: attr.collect::<Result<_>>()?,
            });
        }
        let address = Arc::as_ptr(body.graph()).addr();
        if !self.written.contains_key(&address) {
            let name = self.fresh_name(body.name());
            let function = self.function(&name, body.graph(), result_types);
            self.functions.push(function.map_err(|error| error.in_function(body.name()))?);
            self.written.insert(address, name);
        }
        Ok(NameAttrList { name: self.written[&address].clone(), attr: Vec::new() })
    }

    fn fresh_name(&mut self, wanted: &str) -> String {
        let stem = wanted.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let mut name = stem.clone();
        let mut suffix = self.function_names.len();
        while name.is_empty()
            || self.library.get(&name).is_some()
            || op_table::find(&name).is_some()
            || !self.function_names.insert(name.clone())
        {
            suffix += 1;
            name = format!("{stem}_{suffix}");
        }
        name
    }

    fn function(
        &mut self,
        name: &str,
        graph: &Graph<NamedOp>,
        result_types: &[DataType],
    ) -> Result<FunctionDef> {
        let mut graph = Cow::Borrowed(graph);
        names::make_legal(&mut graph);
        names::name_arguments(graph.to_mut());
        repair::all(&mut graph)?;
        let graph = &*graph;

        let mut function =
            boundary(name, graph, result_types).map_err(|fault| fault.of_function(name))?;
        for node in graph.nodes().filter(|&node| !graph.is_parameter(node)) {
            function.node_def.push(self.node(graph, node, port_name)?);
        }
        Ok(function)
    }
}

/// The function without its nodes.
fn boundary(
    name: &str,
    graph: &Graph<NamedOp>,
    result_types: &[DataType],
) -> Result<FunctionDef, Fault> {
    let arg = |name: &str, data_type: Option<DataType>| {
        let data_type = data_type.ok_or_else(|| format!("has no known type for `{name}`"))?;
        Ok::<_, Fault>(ArgDef {
            name: name.into(),
            r#type: data_type.to_proto(),
            ..ArgDef::default()
        })
    };
    let is_stateful = Effects::of_graph(graph) != Effects::Pure;
    let mut signature = OpDef { name: name.into(), is_stateful, ..OpDef::default() };
    let mut function = FunctionDef::default();
    for &parameter in graph.parameters() {
        signature
            .input_arg
            .push(arg(graph.name(parameter), repair::type_of(graph, parameter.into()))?);
    }
    for (index, &port) in graph.results().iter().enumerate() {
        let key = format!("result_{index}");
        let data_type = repair::type_of(graph, port).or(result_types.get(index).copied());
        signature.output_arg.push(arg(&key, data_type)?);
        function.ret.push(StringEntry { key, value: port_name(graph, port)? });
    }
    for &target in graph.targets().iter().filter(|&&target| !graph.is_parameter(target)) {
        let name = graph.name(target).to_owned();
        signature.control_output.push(name.clone());
        function.control_ret.push(StringEntry { key: name.clone(), value: name });
    }
    function.signature = MessageField::some(signature);
    Ok(function)
}

/// `argument`, or `node:output:index` with the index counted within that output.
fn port_name(graph: &Graph<NamedOp>, port: Port) -> Result<String, Fault> {
    let (node, op) = (graph.name(port.node), graph.op(port.node));
    if graph.is_parameter(port.node) {
        return Ok(node.to_owned());
    }
    let unknown = || Fault::from(format!("reads `{node}`, whose op's outputs have no known names"));
    let def = op::definition(op).ok_or_else(unknown)?;
    let (mut start, mut end) = (0, 0);
    // An op without a definition has one argument for each tensor, so names repeat.
    for args in def.output_arg.chunk_by(|a, b| a.name == b.name) {
        for arg in args {
            end += op::arg_len(arg, op).ok_or_else(unknown)?;
        }
        if port.index < end {
            return Ok(format!("{node}:{}:{}", args[0].name, port.index - start));
        }
        start = end;
    }
    Err(unknown())
}
