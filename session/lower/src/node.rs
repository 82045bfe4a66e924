//! A node of the model, as its lowering rule sees it.

use std::cell::RefCell;
use std::sync::Arc;

use graphpass::{Graph, NamedOp, NodeId, Operator, Port, Role};
use ndtensor::{Element, Tensor};
use ops::state::Dereference;
use runtime::{Effects, Fault, Kind, LoweredOp, Op, OpResult, Origin, Result};
use rustc_hash::FxHashSet;

use crate::builder::{Builder, is_reference};
use crate::environment::Environment;

/// Where a node's outputs come from, in order. Outputs that nothing uses may be left off the end.
pub type Ports = Vec<Port>;

/// Ports, or optional ports.
pub trait Inputs: IntoIterator<Item: Into<Option<Port>>> {}
impl<I: IntoIterator<Item: Into<Option<Port>>>> Inputs for I {}

/// What a node needs of the walk over its graph.
pub trait Lowering {
    fn environment(&self) -> &Environment;
    fn folds(&self) -> bool;
    fn body(&self, graph: &Arc<Graph<NamedOp>>, caller: &Origin) -> Result<Arc<Graph<LoweredOp>>>;
}

/// All methods take `&self`, so that calls nest: `n.emit(Add, [n.input(0)?, n.scalar(1.0f32)])`.
/// Every port that they take or give is one of the lowered graph.
pub struct Node<'a> {
    walk: &'a dyn Lowering,
    source: &'a Graph<NamedOp>,
    id: NodeId,
    lowered: &'a RefCell<Builder>,
    pub origin: Arc<Origin>,
    /// What stands in for the inputs, if anything does.
    pub operands: Option<Vec<Option<Port>>>,
    /// What everything that is emitted must wait for.
    controls: Vec<NodeId>,
    /// All that was emitted, constants aside.
    emitted: RefCell<Vec<NodeId>>,
    pub attrs_read: RefCell<Vec<bool>>,
}

impl<'a> Node<'a> {
    pub fn new(
        walk: &'a dyn Lowering,
        source: &'a Graph<NamedOp>,
        id: NodeId,
        lowered: &'a RefCell<Builder>,
    ) -> Self {
        let op = source.op(id);
        let op_name = match op.domain() {
            "" => op.name().to_owned(),
            domain => format!("{domain}.{}", op.name()),
        };
        Self {
            walk,
            source,
            id,
            lowered,
            origin: Arc::new(Origin { node: source.name(id).to_owned(), op: op_name }),
            operands: None,
            controls: lowered.borrow().anchors_of(source.control_inputs(id)),
            emitted: RefCell::default(),
            attrs_read: RefCell::new(vec![false; op.attrs().len()]),
        }
    }

    pub fn op(&self) -> &'a NamedOp {
        self.source.op(self.id)
    }

    pub fn name(&self) -> &'a str {
        self.source.name(self.id)
    }

    /// The version of the op set by whose rules the node is to be read.
    pub fn version(&self) -> i64 {
        self.op().version()
    }

    pub fn environment(&self) -> &'a Environment {
        self.walk.environment()
    }

    /// Whether `accepts` holds for each op that reads the node, with the slot, in bodies too.
    pub fn is_only_read_by(&self, accepts: fn(&NamedOp, usize) -> bool) -> bool {
        let mut open = vec![(self.source, self.id)];
        let mut seen = FxHashSet::default();
        while let Some((graph, node)) = open.pop() {
            if !seen.insert((std::ptr::from_ref(graph), node)) {
                continue;
            }
            for reader in graph.consumers(Port::from(node)) {
                let (op, from_end) =
                    (graph.op(reader.node), graph.inputs(reader.node).len() - reader.slot);
                let parameter = |body: &'a Arc<Graph<_>>| {
                    Some((&**body, *body.parameters().iter().nth_back(from_end - 1)?))
                };
                let inner: Option<Vec<_>> = op.bodies().into_iter().map(parameter).collect();
                match inner {
                    Some(inner) if !inner.is_empty() => open.extend(inner),
                    _ if accepts(op, reader.slot) => {}
                    _ => return false,
                }
            }
            if graph.is_result(node.into()) {
                return false;
            }
        }
        true
    }

    pub fn input_count(&self) -> usize {
        self.source.inputs(self.id).len()
    }

    pub fn output_count(&self) -> usize {
        self.op().output_count()
    }

    /// Whether anything reads this output.
    pub fn is_used(&self, output: usize) -> bool {
        self.source.use_count(self.id.port(output)) > 0
    }

    /// Whether a node that reads this one has the role.
    pub fn is_read_by(&self, role: &Role) -> bool {
        self.source.successors(self.id).any(|reader| self.source.op(reader).role() == *role)
    }

    /// Whether the graph has untaken branches for the node to lie in.
    pub fn may_be_dead(&self) -> bool {
        self.lowered.borrow().has_switch
    }

    pub fn input(&self, slot: usize) -> OpResult<Port> {
        self.optional(slot).ok_or_else(|| missing_input(slot))
    }

    /// An input that may be left out. A reference to a variable is read, as late as possible.
    pub fn optional(&self, slot: usize) -> Option<Port> {
        let port = self.unread(slot)?;
        if !is_reference(self.source, self.source.input(self.id, slot)?) {
            return Some(port);
        }
        let waits = !matches!(self.op().role(), Role::Merge);
        let others = (0..self.input_count()).filter(|_| waits).map(|slot| self.unread(slot));
        Some(self.emit(Dereference, [Some(port)].into_iter().chain(others)))
    }

    /// An input that is a reference to a variable, for an op that writes through it.
    pub fn reference(&self, slot: usize) -> OpResult<Port> {
        self.unread(slot).ok_or_else(|| missing_input(slot))
    }

    pub fn source_input(&self, slot: usize) -> Option<Port> {
        self.source.input(self.id, slot)
    }

    /// The model's op that gives an input.
    pub fn source_op(&self, slot: usize) -> Option<&'a NamedOp> {
        Some(self.source.op(self.source_input(slot)?.node))
    }

    pub fn unread(&self, slot: usize) -> Option<Port> {
        match &self.operands {
            Some(operands) => *operands.get(slot)?,
            None => self.lowered.borrow().port(self.source.input(self.id, slot)?),
        }
    }

    /// The first `N` inputs: `let [x, y] = n.first_inputs()?`.
    pub fn first_inputs<const N: usize>(&self) -> OpResult<[Port; N]> {
        let ports = (0..N).map(|slot| self.input(slot)).collect::<OpResult<Vec<_>>>()?;
        Ok(std::array::from_fn(|slot| ports[slot]))
    }

    /// All inputs, none of which may be left out.
    pub fn inputs(&self) -> OpResult<Ports> {
        (0..self.input_count()).map(|slot| self.input(slot)).collect()
    }

    pub fn constant(&self, tensor: Tensor) -> Port {
        let op = LoweredOp::new(Kind::Constant(tensor), 1, &self.origin);
        self.lowered.borrow_mut().add(op, Vec::new()).into()
    }

    pub fn scalar<T: Element>(&self, value: T) -> Port {
        self.constant(Tensor::scalar(value))
    }

    /// A constant vector of i64.
    pub fn ints(&self, values: &[i64]) -> Port {
        self.constant(Tensor::vector(values.to_vec()))
    }

    /// The value at `port`, if it is known already. This is for short cuts: whether a value is
    /// known depends on the optimiser, and a model must run without it.
    pub fn constant_at(&self, port: Port) -> Option<Tensor> {
        self.lowered.borrow().graph.op(port.node).constant().cloned()
    }

    /// The whole node is this op, on the same inputs and with the same outputs.
    pub fn direct(&self, op: impl Op) -> OpResult<Ports> {
        Ok(self.add_op(Arc::new(op), self.all_inputs(), self.output_count()))
    }

    /// Adds an op, and gives its first output. An input of `None` is left out.
    pub fn emit(&self, op: impl Op, inputs: impl Inputs) -> Port {
        self.emit_many(op, inputs, 1)[0]
    }

    /// Adds an op, and gives that many of its outputs.
    pub fn emit_many(&self, op: impl Op, inputs: impl Inputs, outputs: usize) -> Ports {
        self.add_op(Arc::new(op), slots(inputs), outputs)
    }

    /// As [`Self::direct`], for an op that runs these functions or subgraphs. A loop may never end,
    /// so it is not folded.
    pub fn with_bodies(&self, op: impl Op, bodies: &[&graphpass::Body]) -> OpResult<Ports> {
        let lower = |body: &&graphpass::Body| self.walk.body(body.graph(), &self.origin);
        let mut op = LoweredOp::new(Kind::Compute(Arc::new(op)), self.output_count(), &self.origin);
        op.bodies = bodies.iter().map(lower).collect::<Result<_>>()?;
        op.body_effects =
            op.bodies.iter().map(|body| Effects::of_graph(body)).fold(Effects::Pure, Ord::max);
        Ok(self.add_lowered(op, self.all_inputs()))
    }

    fn all_inputs(&self) -> Vec<Option<Port>> {
        (0..self.input_count()).map(|slot| self.optional(slot)).collect()
    }

    fn add_op(&self, op: Arc<dyn Op>, inputs: Vec<Option<Port>>, outputs: usize) -> Ports {
        match self.fold(&*op, &inputs) {
            Some(values) if outputs > 0 && values.len() >= outputs => {
                values.into_iter().take(outputs).map(|value| self.constant(value)).collect()
            }
            _ => self.add(Kind::Compute(op), inputs, outputs),
        }
    }

    fn fold(&self, op: &dyn Op, inputs: &[Option<Port>]) -> Option<Vec<Tensor>> {
        if !self.walk.folds() || op.effects() != Effects::Pure {
            return None;
        }
        let known = |at: &Option<Port>| at.map_or(Some(None), |at| self.constant_at(at).map(Some));
        let operands = inputs.iter().map(known).collect::<Option<Vec<_>>>()?;
        let waits = matches!(&operands[..], [Some(first), ..] if op.waits_for_fusion(first));
        (!waits).then(|| self.environment().runtime.fold(op, operands))?
    }

    pub fn add(&self, kind: Kind, inputs: Vec<Option<Port>>, outputs: usize) -> Ports {
        self.add_lowered(LoweredOp::new(kind, outputs, &self.origin), inputs)
    }

    fn add_lowered(&self, op: LoweredOp, inputs: Vec<Option<Port>>) -> Ports {
        let (outputs, mut lowered) = (op.outputs, self.lowered.borrow_mut());
        let node = lowered.add(op, inputs);
        self.controls.iter().for_each(|&control| lowered.graph.add_control(control, node));
        self.emitted.borrow_mut().push(node);
        (0..outputs).map(|index| node.port(index)).collect()
    }

    /// Gives the node's control edges something to hold on to where its rule only passed a value
    /// through. Returns the lowered nodes that together stand for this one.
    pub fn anchor(self, outputs: &mut Ports) -> Vec<NodeId> {
        if let (Role::Merge, Some(merge)) = (self.op().role(), outputs.first()) {
            // The reads of references that lead to it may be dead though it is not.
            return vec![merge.node];
        }
        let is_awaited =
            !self.source.control_outputs(self.id).is_empty() || self.source.is_target(self.id);
        if is_awaited || !self.controls.is_empty() {
            for output in outputs {
                if !self.emitted.borrow().contains(&output.node) {
                    *output = self.add(Kind::Identity, vec![Some(*output)], 1)[0];
                }
            }
            if self.emitted.borrow().is_empty() {
                let inputs = (0..self.input_count()).map(|slot| self.unread(slot));
                self.add(Kind::NoOp, inputs.collect(), 0);
            }
        }
        self.emitted.into_inner()
    }
}

/// Apart from `emit`, so that it is not compiled again for each op.
fn slots(inputs: impl Inputs) -> Vec<Option<Port>> {
    inputs.into_iter().map(Into::into).collect()
}

fn missing_input(slot: usize) -> Fault {
    Fault::new(format_args!("input {slot} is missing"))
}
