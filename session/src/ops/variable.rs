//! Variables, which keep their values from one run to the next.

use std::sync::{Mutex, PoisonError};

use ndtensor::Tensor;

use crate::exec::{Args, Context, Kernel, Object, OpResult, Outputs, bail};

/// Both a reference and a resource handle point at one of these.
#[derive(Debug)]
pub(crate) struct Variable {
    name: String,
    value: Mutex<Option<Tensor>>,
}

impl Variable {
    /// A snapshot, which later writes leave as it is.
    pub(crate) fn read(&self) -> OpResult<Tensor> {
        match &*self.value.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(value) => Ok(value.clone()),
            None => bail!("the variable '{}' has not been given a value", self.name),
        }
    }
}

impl Object for Variable {
    fn kind(&self) -> &'static str {
        "a variable"
    }
}

/// Reads the variable in operand 0. Further operands only hold the read back until they are ready.
#[derive(Debug)]
pub(crate) struct Dereference;

impl Kernel for Dereference {
    fn run(&self, args: &mut Args<'_>, _: &mut Context<'_>) -> OpResult<Outputs> {
        Ok(args.object::<Variable>(0)?.read()?.into())
    }

    fn is_stateful(&self) -> bool {
        true
    }
}
