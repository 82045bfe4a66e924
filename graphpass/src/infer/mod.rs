//! Inferring types, shapes and the contents of small integer tensors from roles.
//!
//! A fact holds in every run in which its node succeeds. Inference never fails: what it cannot
//! work out, or finds inconsistent, stays unknown.

mod arithmetic;
mod check;
mod control;
mod indexing;
mod layout;
mod site;
mod symbols;

use smallvec::{SmallVec, smallvec};

use site::Site;
use symbols::Symbols;

use crate::{Dim, Fact, Graph, NodeId, Operator, Port, Role};

/// Whether the shapes that a graph's parameters declare may be relied on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeclaredShapes {
    /// They may: whoever runs the graph checks the rank and the fixed dimensions of each feed.
    Trust,
    /// They may not. The element types are still relied on.
    Ignore,
}

/// A [`Fact`] for each port of a graph.
///
/// ```
/// # use graphpass::{DType, DeclaredShapes, Fact, Facts, Graph, NamedOp, Role};
/// let rows = Fact::of_dtype(DType::U8).with_shape([2.into(), 3.into()]);
/// let mut graph = Graph::new();
/// let x = graph.add("x", NamedOp::new("Input").with_role(Role::Parameter).with_output_facts([rows]), &[]);
/// let y = graph.add("y", NamedOp::new("Cast").with_role(Role::Cast(DType::F32)), &[x.into()]);
///
/// let of_y = |shapes| Facts::infer(&graph, shapes).of(y.into()).to_string();
/// assert_eq!(of_y(DeclaredShapes::Trust), "float32[2, 3]");
/// assert_eq!(of_y(DeclaredShapes::Ignore), "float32[..]");
/// ```
#[derive(Clone, Debug, Default)]
pub struct Facts {
    nodes: Vec<Outputs>,
}

type Outputs = SmallVec<[Fact; 1]>;

/// Facts are kept for a node's first outputs only: this many, and one more for each that is used.
const FIRST_OUTPUTS: usize = 16;

impl Facts {
    /// Infers what it can. For a graph with a cycle that is nothing.
    pub fn infer<O: Operator>(graph: &Graph<O>, declared_shapes: DeclaredShapes) -> Self {
        Self::infer_in_order(graph, &graph.topological_order().unwrap_or_default(), declared_shapes)
    }

    pub(crate) fn infer_in_order<O: Operator>(
        graph: &Graph<O>,
        order: &[NodeId],
        declared_shapes: DeclaredShapes,
    ) -> Self {
        let (mut facts, mut inference) = (Facts::default(), Inference::new(declared_shapes));
        order.iter().for_each(|&node| inference.visit(graph, &mut facts, node));
        facts
    }

    /// What is known about a port.
    pub fn of(&self, port: Port) -> &Fact {
        static UNKNOWN: Fact = Fact::UNKNOWN;
        let outputs = self.nodes.get(port.node.index());
        outputs.and_then(|outputs| outputs.get(port.index)).unwrap_or(&UNKNOWN)
    }

    pub(crate) fn set(&mut self, node: NodeId, outputs: Outputs) {
        if self.nodes.len() <= node.index() {
            self.nodes.resize(node.index() + 1, Outputs::new());
        }
        self.nodes[node.index()] = outputs;
    }
}

/// What inference keeps from node to node, and into bodies.
pub(crate) struct Inference {
    declared_shapes: DeclaredShapes,
    symbols: Symbols,
    /// How many more nodes of bodies may be visited. A body is visited for each node that has it.
    body_nodes_left: usize,
    depth: usize,
}

impl Inference {
    pub(crate) fn new(declared_shapes: DeclaredShapes) -> Self {
        Inference {
            declared_shapes,
            symbols: Symbols::default(),
            body_nodes_left: 50_000,
            depth: 0,
        }
    }

    /// Infers the outputs of a node whose inputs have been visited.
    pub(crate) fn visit<O: Operator>(&mut self, graph: &Graph<O>, facts: &mut Facts, node: NodeId) {
        let op = graph.op(node);
        let count = match op.output_count() {
            count @ ..=FIRST_OUTPUTS => count,
            count => count.min(FIRST_OUTPUTS + graph.used_ports(node).count()),
        };
        let inputs: SmallVec<[Option<&Fact>; 4]> =
            graph.inputs(node).iter().map(|input| input.map(|port| facts.of(port))).collect();
        let role = op.role();
        let mut outputs = match op.infer(&inputs) {
            Some(outputs) => outputs.into(),
            None => self.by_role(graph, node, &role, &inputs, count),
        };
        drop(inputs);
        outputs.resize(count, Fact::UNKNOWN);
        let trusts_shape = match role {
            Role::Parameter => self.declared_shapes == DeclaredShapes::Trust,
            // Nothing checks the default against the declaration.
            Role::ParameterWithDefault => false,
            _ => true,
        };
        for (index, output) in outputs.iter_mut().enumerate() {
            let declared = symbols::forget(op.output_fact(index));
            let inferred = std::mem::take(output).completed_by(declared, trusts_shape);
            *output = self.symbols.name_unknowns(inferred);
        }
        facts.set(node, outputs);
    }

    fn by_role<O: Operator>(
        &mut self,
        graph: &Graph<O>,
        node: NodeId,
        role: &Role,
        inputs: &[Option<&Fact>],
        count: usize,
    ) -> Outputs {
        let output_count = graph.op(node).output_count();
        let mut site = Site { inputs, output_count, symbols: &mut self.symbols };
        let data = site.input(0);
        let first = match role {
            Role::Constant(value) => Fact::of_tensor(value),
            Role::Opaque | Role::Parameter => Fact::UNKNOWN,
            Role::ParameterWithDefault if graph.is_parameter(node) => Fact::UNKNOWN,
            Role::Identity | Role::ParameterWithDefault => {
                return (0..count).map(|slot| site.input(slot).clone()).collect();
            }
            Role::Switch => return smallvec![data.clone(); 2],
            Role::Enter { .. } | Role::Exit | Role::NextIteration | Role::LoopCond => data.clone(),
            Role::Merge => return control::merge(graph, node, inputs),
            Role::Call | Role::If | Role::Case | Role::While | Role::Loop { .. } => {
                return self
                    .through_bodies(graph.op(node), role, inputs)
                    .unwrap_or_default()
                    .into();
            }
            Role::Unstack { axis } => return layout::unstack(&site, *axis, count),
            Role::Split { data, axis, sizes } => {
                return layout::split(&site, *data, axis, sizes, count);
            }
            _ => {
                let known = arithmetic::infer(&mut site, role)
                    .or_else(|| layout::infer(&mut site, role))
                    .or_else(|| indexing::infer(&mut site, role));
                known.unwrap_or_default().with_dtype(site.output_dtype(role))
            }
        };
        smallvec![first]
    }
}

/// A fact that has only this shape.
fn shaped(shape: impl IntoIterator<Item = Dim>) -> Option<Fact> {
    Some(Fact::UNKNOWN.with_shape(shape))
}

/// The axis that `axis` names in a tensor of this rank, counting negative ones from the end.
pub(crate) fn resolve_axis(axis: i64, rank: usize) -> Option<usize> {
    let from_start = if axis < 0 { axis.checked_add(rank as i64)? } else { axis };
    usize::try_from(from_start).ok().filter(|&axis| axis < rank)
}
