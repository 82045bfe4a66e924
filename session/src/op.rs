//! The lowered op set: a few ops that steer values, and kernels for all that computes.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use graphpass::{Effects, Operator, Role};
use ndtensor::Tensor;

use crate::exec::{Cause, Fault, Op};
use crate::{Error, NodeError};

#[derive(Clone, Debug)]
pub(crate) struct LoweredOp {
    pub(crate) kind: Kind,
    pub(crate) outputs: usize,
    pub(crate) origin: Arc<Origin>,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    Parameter,
    /// It has no control edges, so it is live everywhere, in every frame.
    Constant(Tensor),
    /// Only there to hold control edges.
    Identity,
    NoOp,
    ControlTrigger,
    Switch,
    Merge,
    Enter {
        frame: Arc<str>,
        is_constant: bool,
    },
    Exit,
    NextIteration,
    Compute(Arc<dyn Op>),
}

impl LoweredOp {
    /// The op's kernel, if it is a `K`.
    pub(crate) fn op<K: Op>(&self) -> Option<&K> {
        match &self.kind {
            Kind::Compute(kernel) => (&**kernel as &dyn Any).downcast_ref(),
            _ => None,
        }
    }

    pub(crate) fn constant(&self) -> Option<&Tensor> {
        match &self.kind {
            Kind::Constant(tensor) => Some(tensor),
            _ => None,
        }
    }

    pub(crate) fn is_stateful(&self) -> bool {
        matches!(&self.kind, Kind::Compute(kernel) if kernel.is_stateful())
    }
}

impl Operator for LoweredOp {
    fn name(&self) -> &str {
        match &self.kind {
            Kind::Parameter => "Parameter",
            Kind::Constant(_) => "Constant",
            Kind::Identity => "Identity",
            Kind::NoOp => "NoOp",
            Kind::ControlTrigger => "ControlTrigger",
            Kind::Switch => "Switch",
            Kind::Merge => "Merge",
            Kind::Enter { .. } => "Enter",
            Kind::Exit => "Exit",
            Kind::NextIteration => "NextIteration",
            Kind::Compute(kernel) => kernel.name(),
        }
    }

    fn role(&self) -> Role {
        match self.kind.clone() {
            Kind::Parameter => Role::Parameter,
            Kind::Constant(tensor) => Role::Constant(tensor),
            Kind::Identity => Role::Identity,
            Kind::NoOp => Role::NoOp,
            Kind::ControlTrigger => Role::ControlTrigger,
            Kind::Switch => Role::Switch,
            Kind::Merge => Role::Merge,
            Kind::Enter { frame, is_constant } => Role::Enter { frame, is_constant },
            Kind::Exit => Role::Exit,
            Kind::NextIteration => Role::NextIteration,
            Kind::Compute(_) => Role::Opaque,
        }
    }

    fn output_count(&self) -> usize {
        self.outputs
    }

    fn effects(&self) -> Effects {
        if self.is_stateful() { Effects::Writes } else { Effects::Pure }
    }
}

/// The node of the model that a lowered op came from.
pub(crate) struct Origin {
    pub(crate) node: String,
    pub(crate) op: String,
}

impl Origin {
    pub(crate) fn error(&self, cause: String) -> NodeError {
        let (node, op) = (self.node.clone(), self.op.clone());
        NodeError { node, op, cause, operands: Vec::new(), callers: Vec::new() }
    }

    /// The error for a fault of this node, or for one inside a body that it ran.
    #[cold]
    pub(crate) fn blame(&self, fault: Fault, operands: Vec<String>) -> Error {
        match fault.into_cause() {
            Cause::Message(cause) => {
                Error::Node(Box::new(NodeError { operands, ..self.error(cause) }))
            }
            Cause::Nested(Error::Node(mut inner)) => {
                inner.callers.push(self.node.clone());
                Error::Node(inner)
            }
            Cause::Nested(other) | Cause::AsIs(other) => other,
        }
    }
}

impl fmt::Debug for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "'{}' ({})", self.node, self.op)
    }
}
