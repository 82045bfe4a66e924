//! What the passes need from outside: a way to make new ops, and a way to run one.

use ndtensor::{DType, Tensor};

/// Makes the ops that passes add to a graph. Each format supplies one.
///
/// Any method may decline with `None`, as all do by default, and the rewrite that asked is then
/// left out. `dtype` is the element type of the data, if known: a format that must write it into
/// the op, as TensorFlow must, declines when it is `None`.
/// [`Evaluator`] has an example.
#[allow(unused_variables, reason = "the names document the defaults' arguments")]
pub trait Dialect<O> {
    /// An op of role [`Constant`](crate::Role::Constant).
    fn constant(&self, value: Tensor) -> Option<O> {
        None
    }

    /// An op of role [`Identity`](crate::Role::Identity) with one input.
    fn identity(&self, dtype: Option<DType>) -> Option<O> {
        None
    }

    /// An op of role [`NoOp`](crate::Role::NoOp).
    fn no_op(&self) -> Option<O> {
        None
    }

    /// An op of role [`Add`](crate::Role::Add).
    fn add(&self, dtype: Option<DType>) -> Option<O> {
        None
    }

    /// An op of role [`Cast`](crate::Role::Cast).
    fn cast(&self, from: DType, to: DType) -> Option<O> {
        None
    }

    /// An op that permutes the axes of input 0.
    fn transpose(&self, dtype: Option<DType>, perm: &[i64]) -> Option<Recipe<O>> {
        None
    }

    /// A convolution or matrix product like `op`, which has no bias, that takes one as input 2.
    fn with_bias(&self, op: &O) -> Option<O> {
        None
    }

    /// Which way an [`If`](crate::Role::If) goes on this condition.
    ///
    /// Formats differ on a tensor that is not a scalar but holds one false element, so by default
    /// that is left undecided.
    fn truth(&self, condition: &Tensor) -> Option<bool> {
        crate::tensors::truth(condition).filter(|&is_true| is_true || condition.rank() == 0)
    }

    /// A copy of `op`, which has bodies, that has only the inputs and outputs listed, in order.
    ///
    /// The dialect mends the output count, the role, the output facts and attributes that list
    /// types or shapes. The pass then sets bodies that fit.
    fn narrow(&self, op: &O, kept_inputs: &[usize], kept_outputs: &[usize]) -> Option<O> {
        None
    }
}

/// An op, with the constants that it takes as further inputs after its data.
///
/// ```
/// # use graphpass::{NamedOp, Operand, Recipe, Role};
/// let transpose = NamedOp::new("Transpose").with_role(Role::Transpose { perm: Operand::Input(1) });
/// let recipe = Recipe::new(transpose).with_operand([1i64, 0].into());
/// ```
#[derive(Clone, Debug)]
pub struct Recipe<O> {
    pub(crate) op: O,
    pub(crate) operands: Vec<Tensor>,
}

impl<O> Recipe<O> {
    /// An op that takes only its data.
    pub fn new(op: O) -> Self {
        Recipe { op, operands: Vec::new() }
    }

    /// Adds a constant input.
    #[must_use]
    pub fn with_operand(mut self, value: Tensor) -> Self {
        self.operands.push(value);
        self
    }
}

/// Runs one op on constant inputs, for constant folding. This crate runs nothing itself.
///
/// ```
/// use graphpass::{Dialect, Evaluator, Graph, NamedOp, PassManager, Role, Tensor};
///
/// struct Integers;
///
/// impl Dialect<NamedOp> for Integers {
///     fn constant(&self, value: Tensor) -> Option<NamedOp> {
///         Some(NamedOp::new("Const").with_role(Role::Constant(value)))
///     }
/// }
///
/// impl Evaluator<NamedOp> for Integers {
///     fn evaluate(&self, op: &NamedOp, inputs: &[Option<Tensor>], _: usize) -> Option<Vec<Tensor>> {
///         let ("Neg", [Some(x)]) = (op.name(), inputs) else { return None };
///         Some(vec![x.to_scalar::<i32>().ok()?.checked_neg()?.into()])
///     }
/// }
///
/// let mut graph = Graph::new();
/// let seven = graph.add("seven", Integers.constant(7.into()).unwrap(), &[]);
/// let y = graph.add("y", NamedOp::new("Neg").with_role(Role::Neg), &[seven.into()]);
/// graph.add_result(y.into());
/// PassManager::standard(&Integers).with_evaluator(&Integers).run(&mut graph)?;
/// assert_eq!(graph.constant(y.into()), Some((-7).into()));
/// # Ok::<(), graphpass::Error>(())
/// ```
pub trait Evaluator<O> {
    /// All outputs of `op`, given its inputs (`None` for an unconnected slot).
    ///
    /// `None` leaves the node alone: the op is not supported, fails, gives something other than
    /// tensors, or would need more than `max_bytes` for an output. An op with bodies is never
    /// passed, so no loop can hold folding up.
    fn evaluate(&self, op: &O, inputs: &[Option<Tensor>], max_bytes: usize) -> Option<Vec<Tensor>>;
}
