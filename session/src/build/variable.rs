//! Variables, whose values last from one run of a session to the next.

use graphpass::{Attr, Dim};
use ndtensor::DType;

use super::{GraphBuilder, Operand, Operation, Output};

/// A resource variable. Where an op takes a tensor, a variable stands for its current value.
///
/// Inside a branch or a loop, reads and writes happen in the order in which they were built.
/// Outside, as in TensorFlow 1, only what a run needs happens, and only edges give an order.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Variable<'g> {
    handle: Output<'g>,
    dtype: DType,
}

impl GraphBuilder {
    /// A variable, which has its initial value once the [initialiser](Self::initializer) has run.
    pub fn variable<'g>(&'g self, name: &str, initial: impl Into<Operand<'g>>) -> Variable<'g> {
        self.refuse_inside_body("variable", name);
        let initial = initial.into();
        let shape = initial
            .value()
            .map(|value| value.shape().iter().map(|&size| Dim::from(size)).collect());
        let initial = self.constant(initial);
        let Some(dtype) = initial.dtype() else {
            let handle = self.fail(format!("the variable '{name}' must hold a tensor"));
            return Variable { handle, dtype: DType::F32 };
        };
        let handle = self.op("VarHandleOp").attr("dtype", dtype).attr("shape", Attr::Shape(shape));
        let variable =
            Variable { handle: handle.attr("shared_name", name).output().named(name), dtype };
        let initializer = variable.write("AssignVariableOp", initial);
        self.draft.borrow_mut().initializers.extend(initializer.place);
        variable
    }

    /// Gives all the variables made so far their initial values, none of which may depend on
    /// another variable. With no variables it does nothing.
    pub fn initializer(&self) -> Operation<'_> {
        let places = self.draft.borrow().initializers.clone();
        self.group(places.into_iter().map(|place| Operation { builder: self, place: Some(place) }))
    }
}

impl<'g> Variable<'g> {
    /// The current value.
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
    pub fn read_after(self, operation: Operation<'g>) -> Output<'g> {
        self.reading().after(operation).output()
    }

    /// Replaces the value, and gives the new one.
    pub fn assign(self, value: impl Into<Operand<'g>>) -> Output<'g> {
        self.read_after(self.write("AssignVariableOp", value))
    }

    /// Adds to the value, and gives the new one.
    pub fn assign_add(self, value: impl Into<Operand<'g>>) -> Output<'g> {
        self.read_after(self.write("AssignAddVariableOp", value))
    }

    /// Subtracts from the value, and gives the new one.
    pub fn assign_sub(self, value: impl Into<Operand<'g>>) -> Output<'g> {
        self.read_after(self.write("AssignSubVariableOp", value))
    }

    /// The resource, for ops such as `ResourceGather`.
    pub fn handle(self) -> Output<'g> {
        self.handle
    }

    fn reading(self) -> super::OpBuilder<'g> {
        self.handle.apply("ReadVariableOp").attr("dtype", self.dtype)
    }

    fn write(self, op: &str, value: impl Into<Operand<'g>>) -> Operation<'g> {
        let write = self.handle.apply(op).attr("dtype", self.dtype);
        write.input_as(value, Some(self.dtype)).operation()
    }
}

impl<'g> From<Variable<'g>> for Operand<'g> {
    fn from(variable: Variable<'g>) -> Self {
        variable.read().into()
    }
}
