//! Sends a variable's value wherever its handle went, and makes the ops on the way fit it.

use std::sync::Arc;

use graphpass::{Attr, Dialect, Effects, Fact, Graph, NamedOp, NodeId, Operator, Port, Role};
use lower::Environment;
use ndtensor::{DType, Tensor};
use ops::state::Variable;
use rustc_hash::FxHashMap;
use tensorill_tensorflow::{DataType, TensorFlow, complete_op};

use super::survey::{READERS, Survey, variable_at};
use crate::tensorflow_error::sorted;
use crate::{Error, Result};

/// For each of some inputs or outputs, the dtype of the value that has taken a handle's place.
type Changes = Vec<Option<DType>>;

struct Rewritten {
    /// Held, so that no other body takes its address.
    _original: Arc<Graph<NamedOp>>,
    body: Arc<Graph<NamedOp>>,
    results: Changes,
}

/// TensorFlow's notes on shapes and handles, which would be wrong afterwards.
const STALE_NOTES: [&str; 3] = ["_output_shapes", "_read_only_resource_inputs", "_class"];

pub(super) struct Rewriter<'a> {
    environment: &'a Environment,
    survey: &'a Survey,
    values: FxHashMap<*const Variable, Tensor>,
    /// By the original and the changes to its parameters.
    bodies: FxHashMap<(*const Graph<NamedOp>, Changes), Rewritten>,
}

impl<'a> Rewriter<'a> {
    pub(super) fn new(
        environment: &'a Environment,
        survey: &'a Survey,
        values: FxHashMap<*const Variable, Tensor>,
    ) -> Self {
        Self { environment, survey, values, bodies: FxHashMap::default() }
    }

    /// Given the changes to the graph's parameters, returns those to its results.
    pub(super) fn rewrite(
        &mut self,
        graph: &mut Graph<NamedOp>,
        parameters: &[Option<DType>],
    ) -> Result<Changes> {
        let mut changed: FxHashMap<Port, DType> = FxHashMap::default();
        for (node, dtype) in graph.parameters().to_vec().into_iter().zip(parameters) {
            let Some(dtype) = *dtype else { continue };
            let op = graph.op(node).clone().with_attrs([("T", dtype.into())]);
            graph.replace_op(node, op.with_output_facts([Fact::of_dtype(dtype)]));
            changed.insert(node.into(), dtype);
        }
        for node in graph.topological_order()? {
            let change = |input: &Option<Port>| changed.get(input.as_ref()?).copied();
            let inputs: Changes = graph.inputs(node).iter().map(change).collect();
            let outputs = self.rewrite_node(graph, node, &inputs)?.into_iter().enumerate();
            changed.extend(outputs.filter_map(|(index, dtype)| Some((node.port(index), dtype?))));
        }
        Ok(graph.results().iter().map(|port| changed.get(port).copied()).collect())
    }

    fn rewrite_node(
        &mut self,
        graph: &mut Graph<NamedOp>,
        node: NodeId,
        inputs: &[Option<DType>],
    ) -> Result<Changes> {
        let op = graph.op(node).clone();
        let variable = variable_at(graph, node, self.environment);
        if let Some(value) = variable.and_then(|found| self.values.get(&Arc::as_ptr(&found))) {
            graph.replace_op(node, constant(value.clone())?);
            return Ok(vec![matches!(op.role(), Role::VariableHandle).then(|| value.dtype())]);
        }
        let has_variables = op.bodies().into_iter().any(|body| self.survey.names_variables(body));
        if !has_variables && inputs.iter().all(Option::is_none) {
            return Ok(Changes::new());
        }
        let (op, outputs) = match (op.role(), inputs) {
            (_, &[Some(dtype), ..]) if READERS.contains(&op.name()) => {
                return read_directly(graph, node, dtype).map(|()| Changes::new());
            }
            (Role::Call, _) => self.with_bodies(retype(op, "Tin", inputs), inputs)?,
            (Role::If | Role::Case, [_, arguments @ ..]) => {
                self.with_bodies(retype(op, "Tin", arguments), arguments)?
            }
            (Role::While, _) => self.with_bodies(retype(op, "T", inputs), inputs)?,
            (Role::Switch, &[dtype, ..]) => (retype(op, "T", inputs), vec![dtype; 2]),
            _ => (retype(op, "T", inputs), inputs.to_vec()),
        };
        graph.replace_op(node, declare_outputs(op, &outputs));
        Ok(outputs)
    }

    /// The last body's results are the op's outputs: branches agree, and a condition comes first.
    fn with_bodies(
        &mut self,
        op: NamedOp,
        arguments: &[Option<DType>],
    ) -> Result<(NamedOp, Changes)> {
        let (mut new, mut outputs, mut effects) = (op.clone(), Changes::new(), Effects::Pure);
        for (index, original) in op.bodies().into_iter().enumerate() {
            let key = (Arc::as_ptr(original), arguments.to_vec());
            if !self.bodies.contains_key(&key) {
                let mut body = Graph::clone(original);
                let results = self.rewrite(&mut body, arguments)?;
                let (_original, body) = (Arc::clone(original), Arc::new(body));
                self.bodies.insert(key.clone(), Rewritten { _original, body, results });
            }
            let Rewritten { body, results, .. } = &self.bodies[&key];
            (effects, outputs) = (effects.max(Effects::of_graph(body)), results.clone());
            new.set_body(index, Arc::clone(body));
        }
        Ok((retype(new, "Tout", &outputs).with_effects(effects), outputs))
    }
}

/// Changes an attribute that holds a type, or a list of them.
fn retype(op: NamedOp, name: &'static str, changes: &[Option<DType>]) -> NamedOp {
    let Some(attr) = op.attr(name) else { return op };
    let new = match (DataType::of_attr(attr), DataType::list_of_attr(attr), changes) {
        (Some(_), _, &[Some(dtype), ..]) => dtype.into(),
        (None, Some(mut types), _) => {
            for (old, new) in types.iter_mut().zip(changes) {
                *old = new.map_or(*old, DataType::from);
            }
            DataType::list_to_attr(&types)
        }
        _ => return op,
    };
    op.with_attr(name, new)
}

fn declare_outputs(mut op: NamedOp, changes: &[Option<DType>]) -> NamedOp {
    if let Some(Attr::Shapes(shapes)) = op.attr("output_shapes") {
        let kept =
            |(shape, change): (&Option<_>, &Option<_>)| shape.clone().filter(|_| change.is_none());
        let shapes = Attr::Shapes(shapes.iter().zip(changes).map(kept).collect());
        op = op.with_attr("output_shapes", shapes);
    }
    let fact = |(index, change): (usize, &Option<DType>)| {
        change.map_or_else(|| op.output_fact(index), Fact::of_dtype)
    };
    let facts: Vec<Fact> = changes.iter().enumerate().map(fact).collect();
    STALE_NOTES.into_iter().fold(op.with_output_facts(facts), NamedOp::without_attr)
}

/// Turns one of the [`READERS`] into the op that does the same to a value.
fn read_directly(graph: &mut Graph<NamedOp>, node: NodeId, dtype: DType) -> Result<()> {
    let op = graph.op(node).clone();
    let attr = |name| op.attr(name).cloned().unwrap_or(Attr::Int(0));
    let indices = DataType::of_attr(&attr("Tindices")).unwrap_or(DType::I64.into());
    let complete = |op: NamedOp, others: &[DataType]| {
        complete_op(&op, &[&[dtype.into()], others].concat()).map_err(sorted)
    };
    let identity = || complete(NamedOp::new("Identity"), &[]);
    let name = format!("{}/frozen", graph.name(node));
    let new = match (op.name(), graph.input(node, 0)) {
        ("ResourceGather", Some(source)) => {
            let axis = Tensor::scalar(attr("batch_dims").as_int().unwrap_or(0));
            let axis = graph.add(name, constant(axis)?, &[]);
            if matches!(
                graph.op(source.node).role(),
                Role::Enter { .. } | Role::Switch | Role::Identity
            ) {
                // Inside a loop, a constant must be of the loop's frame.
                graph.add_control(source.node, axis);
            }
            graph.set_input(node, 2, axis.port(0));
            let gather = NamedOp::new("GatherV2").with_attr("batch_dims", attr("batch_dims"));
            complete(gather, &[indices, DType::I64.into()])?
        }
        ("ResourceGatherNd", _) => complete(NamedOp::new("GatherNd"), &[indices])?,
        ("VariableShape", _) => {
            complete(NamedOp::new("Shape").with_attr("out_type", attr("out_type")), &[])?
        }
        ("VarIsInitializedOp", Some(source)) => {
            // The answer is dead where the handle is.
            let value = graph.add(name, identity()?, &[source]);
            graph.set_inputs(node, []);
            graph.add_control(value, node);
            constant(Tensor::scalar(true))?
        }
        _ => identity()?,
    };
    graph.replace_op(node, new);
    Ok(())
}

fn constant(value: Tensor) -> Result<NamedOp> {
    let dtype = value.dtype();
    let unsupported = || Error::InvalidGraph(format!("TensorFlow has no constants of {dtype}"));
    TensorFlow.constant(value).ok_or_else(unsupported)
}
