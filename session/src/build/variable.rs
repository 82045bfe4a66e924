//! Variables, whose values last from one run of a session to the next.

use graphpass::{Attr, Dim};
use ndtensor::{DType, Tensor};

use super::draft::Declaration;
use super::{GraphBuilder, Operand, Operation, Output};
use crate::{Result, Session};

/// A resource variable. Where an op takes a tensor, a variable stands for its current value,
/// and it has the operators and the numeric methods of an [`Output`].
///
/// Inside a branch or a loop, reads and writes happen in the order in which they were built.
/// Outside, as in TensorFlow 1, only what a run needs happens, and only edges give an order.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Variable<'g> {
    handle: Output<'g>,
    dtype: DType,
}

/// Variables.
impl GraphBuilder {
    /// A variable, which has its initial value once the [initialiser](Self::initializer) has run,
    /// and keeps that value's shape.
    #[track_caller]
    pub fn variable<'g>(&'g self, name: &str, initial: impl Into<Operand<'g>>) -> Variable<'g> {
        let initial = self.constant(initial);
        self.declare(name, initial, initial.known().fact.shape().map(<[Dim]>::to_vec))
    }

    /// A variable that can be assigned values of any shape.
    #[track_caller]
    pub fn variable_of_any_shape<'g>(
        &'g self,
        name: &str,
        initial: impl Into<Operand<'g>>,
    ) -> Variable<'g> {
        self.declare(name, self.constant(initial), None)
    }

    /// Gives all the variables made so far their initial values, none of which may depend on
    /// another variable. With no variables it does nothing.
    #[track_caller]
    pub fn initializer(&self) -> Operation<'_> {
        let variables = self.draft.borrow().variables.clone();
        let assignments = variables.iter().map(|variable| Some(variable.initializer));
        self.group(assignments.map(|place| Operation { builder: self, place }))
    }

    /// The `int64` variable `global_step`, which starts at 0. Each update by a
    /// [`Trainer`](super::Trainer) adds 1 to it when all else is done.
    #[track_caller]
    pub fn global_step(&self) -> Variable<'_> {
        self.note_caller();
        if let Some(handle) = self.draft.borrow().global_step {
            return Variable { handle: self.output(handle), dtype: DType::I64 };
        }
        let prefix = std::mem::take(&mut self.draft.borrow_mut().prefix);
        let step = self.variable("global_step", 0i64);
        let mut draft = self.draft.borrow_mut();
        (draft.prefix, draft.global_step) = (prefix, step.handle.edge);
        step
    }

    /// The variables of a float type that were not marked [`untrained`](Variable::untrained).
    pub fn trainable_variables(&self) -> Vec<Variable<'_>> {
        let draft = self.draft.borrow();
        let variable = |declared: &Declaration| {
            let dtype = declared.initial.data_type.dtype()?;
            declared.is_trainable.then(|| Variable { handle: self.output(declared.handle), dtype })
        };
        draft.variables.iter().filter_map(variable).collect()
    }

    fn declare<'g>(
        &'g self,
        name: &str,
        initial: Output<'g>,
        shape: Option<Vec<Dim>>,
    ) -> Variable<'g> {
        self.refuse_inside_body("variable", name);
        let Some(dtype) = initial.dtype() else {
            let handle = self.fail(format!("the variable '{name}' must hold a tensor"));
            return Variable { handle, dtype: DType::F32 };
        };
        let full_name = format!("{}{name}", self.draft.borrow().prefix);
        let handle = self.op("VarHandleOp").attr("dtype", dtype).attr("shape", Attr::Shape(shape));
        let handle = handle.attr("shared_name", &*full_name).output().named(name);
        let variable = Variable { handle, dtype };
        let initializer = variable.write("AssignVariableOp", initial);
        if let (Some(handle), Some(initial), Some(initializer)) =
            (handle.edge, initial.edge, initializer.place)
        {
            let is_trainable = dtype.is_float();
            let declaration = Declaration { handle, initial, initializer, is_trainable };
            self.draft.borrow_mut().variables.push(declaration);
        }
        variable
    }
}

impl<'g> Variable<'g> {
    /// The current value.
    #[track_caller]
    pub fn read(self) -> Output<'g> {
        self.reading().output()
    }

    /// The value once `operation` has run.
    ///
    /// ```
    /// # let g = session::build::GraphBuilder::new();
    /// let count = g.variable("count", 7);
    /// let first = count.read_after(g.initializer());
    /// assert_eq!(first.eval(&g.session()?)?, 7.into());
    /// # Ok::<(), session::Error>(())
    /// ```
    #[track_caller]
    pub fn read_after(self, operation: Operation<'g>) -> Output<'g> {
        self.reading().after(operation).output()
    }

    /// Replaces the value, and gives the new one.
    #[track_caller]
    pub fn assign(self, value: impl Into<Operand<'g>>) -> Output<'g> {
        self.read_after(self.write("AssignVariableOp", value))
    }

    /// Adds to the value, and gives the new one.
    #[track_caller]
    pub fn assign_add(self, value: impl Into<Operand<'g>>) -> Output<'g> {
        self.read_after(self.write("AssignAddVariableOp", value))
    }

    /// Subtracts from the value, and gives the new one.
    #[track_caller]
    pub fn assign_sub(self, value: impl Into<Operand<'g>>) -> Output<'g> {
        self.read_after(self.write("AssignSubVariableOp", value))
    }

    /// Keeps [`Trainer::minimize`](super::Trainer::minimize) from changing this variable.
    pub fn untrained(self) -> Self {
        let mut draft = self.handle.builder.draft.borrow_mut();
        let own = draft.variables.iter_mut().find(|other| Some(other.handle) == self.handle.edge);
        own.into_iter().for_each(|own| own.is_trainable = false);
        self
    }

    /// The value that it has in a session now.
    pub fn eval(self, session: &Session) -> Result<Tensor> {
        session.variable(&self.handle.operation().name_in(session)?)
    }

    /// The name that sessions and checkpoints know it by, with its name scopes.
    pub fn name(self) -> Result<String> {
        self.handle.operation().name()
    }

    /// The element type.
    pub fn dtype(self) -> DType {
        self.dtype
    }

    /// As [`Output::static_shape`].
    pub fn static_shape(self) -> Option<Vec<i64>> {
        self.handle.known().sizes()
    }

    pub(super) fn initial(self) -> Output<'g> {
        let builder = self.handle.builder;
        let draft = builder.draft.borrow();
        let own = draft.variables.iter().rfind(|other| Some(other.handle) == self.handle.edge);
        Output { builder, edge: own.map(|own| own.initial) }
    }

    /// The resource, for ops such as `ResourceGather`.
    pub fn handle(self) -> Output<'g> {
        self.handle
    }

    #[track_caller]
    fn reading(self) -> super::OpBuilder<'g> {
        self.handle.apply("ReadVariableOp").attr("dtype", self.dtype)
    }

    #[track_caller]
    pub(super) fn write(self, op: &str, value: impl Into<Operand<'g>>) -> Operation<'g> {
        let write = self.handle.apply(op).attr("dtype", self.dtype);
        write.input_as(value, Some(self.dtype)).operation()
    }
}

/// The current value.
impl<'g> From<Variable<'g>> for Output<'g> {
    #[track_caller]
    fn from(variable: Variable<'g>) -> Self {
        variable.read()
    }
}

impl<'g> From<Variable<'g>> for Operand<'g> {
    fn from(variable: Variable<'g>) -> Self {
        Operand::of_variable(variable.handle, variable.dtype)
    }
}
