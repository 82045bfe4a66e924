//! What a graph needs to know about the ops in it.

use std::fmt;
use std::hash::Hasher;
use std::sync::Arc;

use crate::{Fact, Graph, Role, tensors};

/// What running an op does besides computing its outputs, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Effects {
    /// Nothing. The op may be folded, shared and reordered.
    Pure,
    /// It is there to fail on some inputs, as an assertion is. It must run, but touches no state.
    Checks,
    /// Its outputs depend on state, or name state, as a variable's do. It keeps its place among
    /// writes, and is never folded or shared.
    Reads,
    /// It changes state or the outside world, draws random numbers, or is not known at all.
    Writes,
}

/// An op set. Implement the first three methods, and the passes work on your graphs.
///
/// ```
/// use graphpass::{Operator, Role};
///
/// #[derive(Clone)]
/// enum Op { Input, Copy, Sine }
///
/// impl Operator for Op {
///     fn name(&self) -> &str {
///         match self { Op::Input => "Input", Op::Copy => "Copy", Op::Sine => "Sine" }
///     }
///     fn role(&self) -> Role {
///         match self { Op::Input => Role::Parameter, Op::Copy => Role::Identity, _ => Role::Opaque }
///     }
///     fn output_count(&self) -> usize { 1 }
/// }
/// ```
pub trait Operator: Clone {
    /// The kind of op, such as `Conv2D`, for messages and drawings.
    fn name(&self) -> &str;

    /// What the op means to the passes. This is called often, so it should be cheap.
    fn role(&self) -> Role;

    /// The number of outputs.
    fn output_count(&self) -> usize;

    /// What the op does besides computing its outputs, the ops in its bodies included.
    ///
    /// By default the role decides, and an opaque op or one with bodies may do anything.
    fn effects(&self) -> Effects {
        Effects::of_role(&self.role())
    }

    /// Whether output 0 is a reference to a variable, which each consumer reads when it runs.
    ///
    /// In TensorFlow this is so for `VariableV2`, `Assign` and its kin, and the `Ref*` ops, where
    /// it holds for both outputs of `RefSwitch`.
    fn yields_reference(&self) -> bool {
        matches!(self.role(), Role::RefVariable)
    }

    /// The closed graphs that the op runs, in the order that its [`Role`] describes.
    fn bodies(&self) -> Vec<&Arc<Graph<Self>>> {
        Vec::new()
    }

    /// Replaces the body at `index` in [`bodies`](Self::bodies). An op with bodies must do this.
    fn set_body(&mut self, _index: usize, _body: Arc<Graph<Self>>) {}

    /// Whether the two ops give the same outputs for the same inputs, so that one can do the work
    /// of both. Constants are compared by value without asking this.
    ///
    /// By default they must have the same name, and a role that says all that they compute, as
    /// `Add` does and `Elementwise` does not. An op type with `PartialEq` can return `self == other`.
    fn same_as(&self, other: &Self) -> bool {
        let role = self.role();
        role.is_complete()
            && role == other.role()
            && self.name() == other.name()
            && self.output_count() == other.output_count()
    }

    /// Hashes what tells this op from others of its name. Ops that are the
    /// [`same_as`](Self::same_as) each other must hash alike.
    fn hash_details(&self, _hasher: &mut dyn Hasher) {}

    /// What is certain about an output, whatever the inputs, and no mere hint from a file. For a
    /// parameter it is what was declared. Inference adds what follows from the role.
    fn output_fact(&self, _index: usize) -> Fact {
        Fact::UNKNOWN
    }

    /// The facts of all outputs, given those of the inputs (`None` for an unconnected slot), for
    /// an op that knows more than its role tells. `None` leaves it to the role.
    fn infer(&self, _inputs: &[Option<&Fact>]) -> Option<Vec<Fact>> {
        None
    }

    /// An op of role [`Role::Parameter`] that takes the place of this op's output when a
    /// [`Cut`](crate::Cut) feeds it. By default only parameters can be fed.
    fn stand_in(&self, _index: usize) -> Option<Self> {
        None
    }

    /// Writes what follows the op's name in a graph's text form, such as its attributes. By
    /// default that is a constant's value, as in `{value: float32[] 0.5}`, and else nothing.
    fn write_details(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_value(&self.role(), f)
    }
}

pub(crate) fn write_value(role: &Role, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let Role::Constant(value) = role else { return Ok(()) };
    f.write_str("{value: ")?;
    tensors::write(f, value)?;
    f.write_str("}")
}

impl Effects {
    /// The most that an op of this role can do.
    ///
    /// ```
    /// # use graphpass::{Effects, Role};
    /// assert_eq!(Effects::of_role(&Role::Add), Effects::Pure);
    /// assert_eq!(Effects::of_role(&Role::Opaque), Effects::Writes);
    /// ```
    pub fn of_role(role: &Role) -> Effects {
        match role {
            Role::Opaque | Role::WriteVariable => Effects::Writes,
            Role::Call | Role::If | Role::Case | Role::While | Role::Loop { .. } => Effects::Writes,
            Role::RefVariable | Role::VariableHandle | Role::ReadVariable => Effects::Reads,
            _ => Effects::Pure,
        }
    }

    /// The most that any node of `graph` does.
    pub fn of_graph<O: Operator>(graph: &Graph<O>) -> Effects {
        graph.nodes().map(|node| graph.op(node).effects()).max().unwrap_or(Effects::Pure)
    }
}
