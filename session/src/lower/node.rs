//! A node of the model, as its lowering rule sees it.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use graphpass::{Graph, NamedOp, NodeId, Operator, Port, Role};
use ndtensor::{Element, Tensor};

use super::walk::Lowered;
use super::{Compiler, Ports};
use crate::environment::Environment;
use crate::exec::{Fault, Op, OpResult};
use crate::op::{Kind, LoweredOp, Origin};
use crate::ops::control::Body;
use crate::ops::variable::Dereference;

/// All methods take `&self`, so that calls nest: `n.emit(Add, [n.input(0)?, n.scalar(1.0f32)])`.
/// Every port that they take or give is one of the lowered graph.
pub(crate) struct Node<'a> {
    compiler: &'a Compiler<'a>,
    source: &'a Graph<NamedOp>,
    id: NodeId,
    lowered: &'a RefCell<Lowered>,
    pub(super) origin: Arc<Origin>,
    /// What stands in for the inputs, if anything does.
    pub(super) operands: Option<Vec<Option<Port>>>,
    /// What everything that is emitted must wait for.
    controls: Vec<NodeId>,
    /// All that was emitted, constants aside.
    emitted: RefCell<Vec<NodeId>>,
    pub(super) attrs_read: RefCell<Vec<bool>>,
    /// A loop may never end, so nothing with a body is folded.
    has_body: Cell<bool>,
}

impl<'a> Node<'a> {
    pub(super) fn new(
        compiler: &'a Compiler<'a>,
        source: &'a Graph<NamedOp>,
        id: NodeId,
        lowered: &'a RefCell<Lowered>,
    ) -> Self {
        let op = source.op(id);
        let op_name = match op.domain() {
            "" => op.name().to_owned(),
            domain => format!("{domain}.{}", op.name()),
        };
        Self {
            compiler,
            source,
            id,
            lowered,
            origin: Arc::new(Origin { node: source.name(id).to_owned(), op: op_name }),
            operands: None,
            controls: lowered.borrow().anchors_of(source.control_inputs(id)),
            emitted: RefCell::default(),
            attrs_read: RefCell::new(vec![false; op.attrs().len()]),
            has_body: Cell::new(false),
        }
    }

    pub(crate) fn op(&self) -> &'a NamedOp {
        self.source.op(self.id)
    }

    pub(crate) fn name(&self) -> &'a str {
        self.source.name(self.id)
    }

    /// The version of the op set by whose rules the node is to be read.
    pub(crate) fn version(&self) -> i64 {
        self.op().version()
    }

    pub(crate) fn environment(&self) -> &'a Environment {
        self.compiler.environment
    }

    pub(crate) fn input_count(&self) -> usize {
        self.source.inputs(self.id).len()
    }

    pub(crate) fn output_count(&self) -> usize {
        self.op().output_count()
    }

    /// Whether anything reads this output.
    pub(crate) fn is_used(&self, output: usize) -> bool {
        self.source.use_count(self.id.port(output)) > 0
    }

    /// Whether the graph has untaken branches for the node to lie in.
    pub(super) fn may_be_dead(&self) -> bool {
        self.lowered.borrow().has_switch
    }

    pub(crate) fn input(&self, slot: usize) -> OpResult<Port> {
        self.optional(slot).ok_or_else(|| missing_input(slot))
    }

    /// An input that may be left out. A reference to a variable is read, as late as possible.
    pub(crate) fn optional(&self, slot: usize) -> Option<Port> {
        let port = self.unread(slot)?;
        if !is_reference(self.source, self.source.input(self.id, slot)?) {
            return Some(port);
        }
        let waits = !matches!(self.op().role(), Role::Merge);
        let others = (0..self.input_count()).filter(|_| waits).map(|slot| self.unread(slot));
        Some(self.emit(Dereference, [Some(port)].into_iter().chain(others)))
    }

    /// An input that is a reference to a variable, for an op that writes through it.
    pub(crate) fn reference(&self, slot: usize) -> OpResult<Port> {
        self.unread(slot).ok_or_else(|| missing_input(slot))
    }

    pub(super) fn unread(&self, slot: usize) -> Option<Port> {
        match &self.operands {
            Some(operands) => *operands.get(slot)?,
            None => self.lowered.borrow().port(self.source.input(self.id, slot)?),
        }
    }

    /// The first `N` inputs: `let [x, y] = n.first_inputs()?`.
    pub(crate) fn first_inputs<const N: usize>(&self) -> OpResult<[Port; N]> {
        let ports = (0..N).map(|slot| self.input(slot)).collect::<OpResult<Vec<_>>>()?;
        Ok(std::array::from_fn(|slot| ports[slot]))
    }

    /// All inputs, none of which may be left out.
    pub(crate) fn inputs(&self) -> OpResult<Ports> {
        (0..self.input_count()).map(|slot| self.input(slot)).collect()
    }

    pub(crate) fn constant(&self, tensor: Tensor) -> Port {
        let op = LoweredOp {
            kind: Kind::Constant(tensor),
            outputs: 1,
            origin: Arc::clone(&self.origin),
        };
        self.lowered.borrow_mut().add(op, []).into()
    }

    pub(crate) fn scalar<T: Element>(&self, value: T) -> Port {
        self.constant(Tensor::scalar(value))
    }

    /// A constant vector of i64.
    pub(crate) fn ints(&self, values: &[i64]) -> Port {
        self.constant(Tensor::vector(values.to_vec()))
    }

    /// The value at `port`, if it is known already. This is for short cuts: whether a value is
    /// known depends on the optimiser, and a model must run without it.
    pub(crate) fn constant_at(&self, port: Port) -> Option<Tensor> {
        self.lowered.borrow().graph.op(port.node).constant().cloned()
    }

    /// The whole node is this kernel, on the same inputs and with the same outputs.
    pub(crate) fn direct(&self, kernel: impl Op) -> OpResult<Ports> {
        let inputs = (0..self.input_count()).map(|slot| self.optional(slot)).collect();
        Ok(self.add_op(Arc::new(kernel), inputs, self.output_count()))
    }

    /// Adds a kernel, and gives its first output. An input of `None` is left out.
    pub(crate) fn emit<P: Into<Option<Port>>>(
        &self,
        kernel: impl Op,
        inputs: impl IntoIterator<Item = P>,
    ) -> Port {
        self.emit_many(kernel, inputs, 1)[0]
    }

    /// Adds a kernel, and gives that many of its outputs.
    pub(crate) fn emit_many<P: Into<Option<Port>>>(
        &self,
        kernel: impl Op,
        inputs: impl IntoIterator<Item = P>,
        outputs: usize,
    ) -> Ports {
        self.add_op(Arc::new(kernel), inputs.into_iter().map(Into::into).collect(), outputs)
    }

    /// Compiles a function or a subgraph, for a kernel to run.
    pub(crate) fn body(&self, body: &graphpass::Body) -> OpResult<Body> {
        self.has_body.set(true);
        Ok(self.compiler.body(body.graph(), &self.origin)?)
    }

    fn add_op(&self, kernel: Arc<dyn Op>, inputs: Vec<Option<Port>>, outputs: usize) -> Ports {
        match self.fold(&*kernel, &inputs) {
            Some(values) if outputs > 0 && values.len() >= outputs => {
                values.into_iter().take(outputs).map(|value| self.constant(value)).collect()
            }
            _ => self.add(Kind::Compute(kernel), inputs, outputs),
        }
    }

    fn fold(&self, kernel: &dyn Op, inputs: &[Option<Port>]) -> Option<Vec<Tensor>> {
        if !self.compiler.optimizes
            || kernel.is_stateful()
            || kernel.waits_for_fusion()
            || self.has_body.get()
        {
            return None;
        }
        let known = |input: &Option<Port>| match input {
            Some(port) => self.constant_at(*port).map(Some),
            None => Some(None),
        };
        let operands = inputs.iter().map(known).collect::<Option<Vec<_>>>()?;
        self.environment().fold(kernel, operands)
    }

    pub(super) fn add(&self, kind: Kind, inputs: Vec<Option<Port>>, outputs: usize) -> Ports {
        let op = LoweredOp { kind, outputs, origin: Arc::clone(&self.origin) };
        let mut lowered = self.lowered.borrow_mut();
        let node = lowered.add(op, inputs);
        self.controls.iter().for_each(|&control| lowered.graph.add_control(control, node));
        self.emitted.borrow_mut().push(node);
        (0..outputs).map(|index| node.port(index)).collect()
    }

    /// Gives the node's control edges something to hold on to where its rule only passed a value
    /// through. Returns the lowered nodes that together stand for this one.
    pub(super) fn anchor(self, outputs: &mut Ports) -> Vec<NodeId> {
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

/// Whether a port of the model carries a reference to a variable, and not its value.
pub(super) fn is_reference(graph: &Graph<NamedOp>, port: Port) -> bool {
    let op = graph.op(port.node);
    op.yields_reference() && (port.index == 0 || matches!(op.role(), Role::Switch))
}

fn missing_input(slot: usize) -> Fault {
    Fault::new(format_args!("input {slot} is missing"))
}
