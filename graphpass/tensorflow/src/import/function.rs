//! Turning the library's functions into closed bodies, each once for each set of attributes.

use std::collections::HashMap;
use std::sync::Arc;

use graphpass::{Body, Effects, Graph, NamedOp, Operator};

use super::scope::Scope;
use super::{Importer, blame};
use crate::error::{Fault, Result};
use crate::op::{self, Attrs};
use crate::proto::{ArgDef, FunctionDef, NameAttrList, NodeDef};
use crate::{DataType, op_table};

/// How many nodes may come of making the same functions again for other attributes.
const MAX_REPEATED_NODES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Instances {
    /// Each body, with the depth of the calls that it makes.
    made: HashMap<(String, Attrs), (Body, usize)>,
    /// The functions that are being made, outermost first, each with that depth so far.
    open: Vec<(String, usize)>,
    repeated_nodes: usize,
    max_nesting: usize,
}

impl Importer {
    pub(super) fn has_function(&self, reference: &NameAttrList) -> bool {
        self.library.get(&reference.name).is_some()
    }

    pub(super) fn body(
        &mut self,
        reference: NameAttrList,
        outer: &Attrs,
        node: &NodeDef,
    ) -> Result<Body> {
        let attrs = self.attrs(reference.attr, outer, node)?;
        let (function, bindings) = self.bind(&reference.name, attrs)?;
        self.instantiate(&function, bindings)
    }

    /// A node whose op is a function's name becomes a `PartitionedCall`, so that there is only one
    /// kind of call.
    pub(super) fn direct_call(&mut self, node: &NodeDef, attrs: Attrs) -> Result<NamedOp> {
        let (mut notes, attrs): (Attrs, _) =
            attrs.into_iter().partition(|(name, _)| name.starts_with('_'));
        let (function, bindings) = self.bind(&node.op, attrs)?;
        let bound = NamedOp::new("").with_attrs(bindings.clone());
        let body = self.instantiate(&function, bindings)?;
        let is_pure = Effects::of_graph(body.graph()) == Effects::Pure;
        let name = if is_pure { "PartitionedCall" } else { "StatefulPartitionedCall" };

        let signature = &function.signature;
        for (attr, args) in [("Tin", &signature.input_arg), ("Tout", &signature.output_arg)] {
            let types = args.iter().map(|arg| types_of(arg, &bound)).collect::<Result<Vec<_>, _>>();
            let types = types.map_err(|fault| fault.of_function(&node.op))?.concat();
            notes.push((attr.into(), DataType::list_to_attr(&types)));
        }
        notes.push(("f".into(), body.into()));
        let def = op_table::find(name).expect("the table has both kinds of call");
        op::stamp(def, notes).map_err(|fault| fault.at_node(&node.name, &node.op))
    }

    /// A function of the library, and the values of the attributes that it declares.
    fn bind(&self, name: &str, mut attrs: Attrs) -> Result<(Arc<FunctionDef>, Attrs)> {
        let function = self.library.get(name).expect("callers check that it exists").clone();
        let signature = &function.signature;
        attrs.retain(|(name, _)| signature.attr.iter().any(|declared| declared.name == *name));
        op::fill_defaults(signature, &mut attrs).map_err(|fault| fault.of_function(name))?;
        Ok((function, attrs))
    }

    fn instantiate(&mut self, function: &FunctionDef, bindings: Attrs) -> Result<Body> {
        let name = &function.signature.name;
        let key = (name.clone(), bindings);
        let (body, depth) = match self.instances.made.get(&key) {
            Some(made) => made.clone(),
            None => {
                self.instances.enter(function, &key.1).map_err(|fault| fault.of_function(name))?;
                let graph = self.function_graph(function, &key.1);
                let depth = self.instances.open.pop().map_or(0, |(_, depth)| depth);
                let body =
                    Body::new(name.as_str(), graph.map_err(|error| error.in_function(name))?);
                self.library.record(&body, key.1.clone());
                self.instances.made.insert(key, (body.clone(), depth));
                (body, depth)
            }
        };
        if self.instances.open.len() + depth >= self.instances.max_nesting {
            return Err(self.instances.too_deep().of_function(name));
        }
        if let Some((_, callers_depth)) = self.instances.open.last_mut() {
            *callers_depth = (depth + 1).max(*callers_depth);
        }
        Ok(body)
    }

    fn function_graph(
        &mut self,
        function: &FunctionDef,
        bindings: &Attrs,
    ) -> Result<Graph<NamedOp>> {
        let signature = &function.signature;
        let malformed = |fault: Fault| fault.of_function(&signature.name);
        let bound = NamedOp::new("").with_attrs(bindings.clone());
        op::count(&signature.input_arg, &bound).map_err(malformed)?;

        let mut graph = Graph::with_capacity(function.node_def.len() + signature.input_arg.len());
        let unwired = self.add_nodes(&mut graph, function.node_def.clone(), bindings)?;
        let mut scope = Scope::new(graph, function);
        for (unwired, def) in unwired.iter().zip(&function.node_def) {
            if let Some(callee) = self.library.get(&def.op) {
                let call = scope.graph.op(unwired.node).attr("f").map(|f| f.bodies());
                let bindings = call.and_then(|bodies| self.library.bindings(bodies.first()?));
                scope.name_outputs(
                    unwired.node,
                    &callee.signature,
                    bindings.cloned().unwrap_or_default(),
                );
            }
        }
        for arg in &signature.input_arg {
            scope.add_argument(&arg.name, &types_of(arg, &bound).map_err(malformed)?);
        }
        for unwired in &unwired {
            let outcome = scope.connect(unwired.node, &unwired.inputs);
            outcome.map_err(|fault| blame(&scope.graph, unwired.node, fault))?;
        }
        add_results(&mut scope, function).map_err(malformed)?;
        let mut graph = scope.graph;
        add_targets(&mut graph, function).map_err(malformed)?;
        Ok(graph)
    }
}

impl Instances {
    pub(super) fn new(max_nesting: usize) -> Self {
        Self { max_nesting, ..Self::default() }
    }

    fn too_deep(&self) -> Fault {
        let limit = self.max_nesting;
        Fault::past_limit(format!("is part of a chain of calls deeper than the limit of {limit}"))
    }

    fn enter(&mut self, function: &FunctionDef, bindings: &Attrs) -> Result<(), Fault> {
        let name = &function.signature.name;
        if self.open.iter().any(|(open, _)| open == name) {
            return Err("calls itself, and recursion is not supported".into());
        }
        if self.open.len() >= self.max_nesting {
            return Err(self.too_deep());
        }
        if !bindings.is_empty() {
            self.repeated_nodes += function.node_def.len() + 1;
        }
        if self.repeated_nodes > MAX_REPEATED_NODES {
            return Err(format!("and others expand to more than {MAX_REPEATED_NODES} nodes").into());
        }
        self.open.push((name.clone(), 0));
        Ok(())
    }
}

fn types_of(arg: &ArgDef, bound: &NamedOp) -> Result<Vec<DataType>, Fault> {
    let unbound = || format!("is called without the attributes that type `{}`", arg.name).into();
    op::arg_types(arg, bound).ok_or_else(unbound)
}

fn add_results(scope: &mut Scope, function: &FunctionDef) -> Result<(), Fault> {
    let sources: HashMap<_, _> = function.ret.iter().map(|ret| (&ret.key, &ret.value)).collect();
    for ArgDef { name, .. } in &function.signature.output_arg {
        let source = sources.get(name).ok_or_else(|| format!("does not return `{name}`"))?;
        let ports = scope
            .resolve(source)
            .ok_or_else(|| format!("returns `{source}`, which does not exist"))?;
        ports.into_iter().for_each(|port| scope.graph.add_result(port));
    }
    Ok(())
}

fn add_targets(graph: &mut Graph<NamedOp>, function: &FunctionDef) -> Result<(), Fault> {
    for name in function.control_ret.iter().map(|entry| &entry.value) {
        graph.add_target(
            graph.find(name).ok_or_else(|| format!("waits for `{name}`, which does not exist"))?,
        );
    }
    if function.control_ret.is_empty() {
        // Before functions listed their side effects, every stateful node ran.
        let must_run = |op: &NamedOp| {
            matches!(op.effects(), Effects::Checks | Effects::Writes)
                && op::definition(op).is_some_and(|def| def.is_stateful)
        };
        let stateful: Vec<_> = graph.nodes().filter(|&node| must_run(graph.op(node))).collect();
        stateful.into_iter().for_each(|node| graph.add_target(node));
    }
    Ok(())
}
