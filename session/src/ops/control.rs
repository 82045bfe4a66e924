//! Calls, branches and loops. Each owns the plans of its bodies.

use std::fmt::{self, Write};
use std::sync::Arc;

use ndtensor::{ByteString, DType, Tensor};

use crate::exec::{Args, Context, Fault, Op, OpResult, Outputs, Value, bail, dispatch, ensure};
use crate::plan::Plan;

/// A compiled function or subgraph.
#[derive(Clone)]
pub(crate) struct Body(Arc<Plan>);

impl Body {
    pub(crate) fn new(plan: Plan) -> Self {
        Self(Arc::new(plan))
    }

    pub(crate) fn is_stateful(&self) -> bool {
        self.0.is_stateful()
    }

    /// Runs the body, and appends its results to `results`.
    pub(crate) fn call(
        &self,
        cx: &mut Context<'_>,
        arguments: impl ExactSizeIterator<Item = Value>,
        results: &mut impl Extend<Value>,
    ) -> OpResult<()> {
        let (given, wanted) = (arguments.len(), self.0.parameter_count());
        ensure!(given == wanted, "its body takes {wanted} arguments, but is given {given}");
        Ok(self.0.run(cx, arguments, results)?)
    }

    /// Runs the body on the operands from `first` on.
    fn call_on(
        &self,
        cx: &mut Context<'_>,
        args: &mut Args<'_>,
        first: usize,
    ) -> OpResult<Outputs> {
        let mut outputs = Outputs::none();
        self.call(cx, (first..args.len()).map(|index| args.take_value(index)), &mut outputs.0)?;
        ensure!(!outputs.0.iter().any(Value::is_dead), "a result lies in an untaken branch");
        Ok(outputs)
    }
}

impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Body({} -> {})", self.0.parameter_count(), self.0.result_count())
    }
}

#[derive(Debug)]
pub(crate) struct Call(pub(crate) Body);

impl Op for Call {
    fn run(&self, args: &mut Args<'_>, cx: &mut Context<'_>) -> OpResult<Outputs> {
        self.0.call_on(cx, args, 0)
    }

    fn is_stateful(&self) -> bool {
        self.0.is_stateful()
    }
}

/// Operands: the condition, then the arguments of either branch.
#[derive(Debug)]
pub(crate) struct If {
    pub(crate) then: Body,
    pub(crate) otherwise: Body,
}

impl Op for If {
    fn run(&self, args: &mut Args<'_>, cx: &mut Context<'_>) -> OpResult<Outputs> {
        let branch = if is_true(args.tensor(0)?)? { &self.then } else { &self.otherwise };
        branch.call_on(cx, args, 1)
    }

    fn is_stateful(&self) -> bool {
        self.then.is_stateful() || self.otherwise.is_stateful()
    }
}

/// Operands: a branch's number, then its arguments. A number out of range means the last branch.
#[derive(Debug)]
pub(crate) struct Case {
    pub(crate) branches: Vec<Body>,
}

impl Op for Case {
    fn run(&self, args: &mut Args<'_>, cx: &mut Context<'_>) -> OpResult<Outputs> {
        let numbered = usize::try_from(args.int(0)?).ok().and_then(|at| self.branches.get(at));
        match numbered.or(self.branches.last()) {
            Some(branch) => branch.call_on(cx, args, 1),
            None => bail!("it has no branches"),
        }
    }

    fn is_stateful(&self) -> bool {
        self.branches.iter().any(Body::is_stateful)
    }
}

/// Operands and results: the loop's variables.
#[derive(Debug)]
pub(crate) struct While {
    pub(crate) condition: Body,
    pub(crate) body: Body,
}

impl Op for While {
    fn run(&self, args: &mut Args<'_>, cx: &mut Context<'_>) -> OpResult<Outputs> {
        let mut variables: Vec<Value> = (0..args.len()).map(|at| args.take_value(at)).collect();
        let mut results = Vec::with_capacity(variables.len());
        loop {
            self.condition.call(cx, variables.iter().cloned(), &mut results)?;
            if !is_true(results.pop().unwrap_or_default().tensor()?)? {
                return Ok(variables.into_iter().collect());
            }
            results.clear();
            // Moved in, so that a list grows in place.
            self.body.call(cx, variables.drain(..), &mut results)?;
            std::mem::swap(&mut variables, &mut results);
        }
    }

    fn is_stateful(&self) -> bool {
        self.condition.is_stateful() || self.body.is_stateful()
    }
}

/// A scalar is true unless it is zero or the empty string, and any other tensor unless it is empty.
fn is_true(condition: &Tensor) -> OpResult<bool> {
    Ok(match condition.dtype() {
        _ if condition.rank() > 0 => !condition.is_empty(),
        DType::Bool => condition.to_scalar()?,
        DType::String => !condition.to_scalar::<ByteString>()?.is_empty(),
        _ => condition.cast(DType::Bool)?.to_scalar()?,
    })
}

/// Whether its operand counts as true where a condition is wanted.
#[derive(Debug)]
pub(crate) struct IsTrue;

impl Op for IsTrue {
    fn run(&self, args: &mut Args<'_>, _: &mut Context<'_>) -> OpResult<Outputs> {
        Ok(Tensor::scalar(is_true(args.tensor(0)?)?).into())
    }
}

/// Gives its operands back.
#[derive(Debug)]
pub(crate) struct Forward;

impl Op for Forward {
    fn run(&self, args: &mut Args<'_>, _: &mut Context<'_>) -> OpResult<Outputs> {
        Ok((0..args.len()).map(|index| args.take_value(index)).collect())
    }
}

/// Fails unless operand 0 is true, and shows the first `summarize` elements of each other operand.
#[derive(Debug)]
pub(crate) struct Assert {
    pub(crate) summarize: i64,
}

impl Op for Assert {
    fn run(&self, args: &mut Args<'_>, _: &mut Context<'_>) -> OpResult<Outputs> {
        if args.tensor(0)?.to_scalar::<bool>()? {
            return Ok(Outputs::none());
        }
        let shown = usize::try_from(self.summarize).unwrap_or(usize::MAX).max(1);
        let mut message = String::from("assertion failed:");
        for data in args.rest(1)? {
            let more = if data.len() > shown { " ..." } else { "" };
            let elements: Vec<String> = dispatch!(data.dtype(), any, T => {
                data.as_slice::<T>()?.iter().take(shown).map(|x| format!("{x:?}")).collect()
            });
            write!(message, " [{}{more}]", elements.join(" ")).map_err(Fault::new)?;
        }
        Err(Fault::new(message))
    }
}
