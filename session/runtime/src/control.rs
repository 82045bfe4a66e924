//! Calls, branches and loops.

use ndtensor::{ByteString, DType, Tensor};

use crate::args::Args;
use crate::context::Context;
use crate::ensure;
use crate::fault::OpResult;
use crate::lowered::LoweredOp;
use crate::op::{Op, Outputs};
use crate::value::Value;

/// Runs a body on the operands from `first` on.
fn call(body: usize, first: usize, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
    let (body, mut results) = (args.body(body)?, Vec::new());
    body.call(cx, &mut (first..args.len()).map(|index| args.take_value(index)), &mut results)?;
    ensure!(!results.iter().any(Value::is_dead), "a result lies in an untaken branch");
    Ok(Outputs(results.into()))
}

/// The operand at which a call's or a branch's arguments begin.
pub fn first_argument(op: &LoweredOp) -> Option<usize> {
    let is_branch = op.op::<If>().is_some() || op.op::<Case>().is_some();
    (is_branch || op.op::<Call>().is_some()).then_some(is_branch.into())
}

#[derive(Debug)]
pub struct Call;

impl Op for Call {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        call(0, 0, args, cx)
    }
}

/// Operands: the condition, then the arguments of either branch. Bodies: then, else.
#[derive(Debug)]
pub struct If {
    /// Whether the condition must hold one `bool`, at any rank. Otherwise any tensor will do.
    pub takes_one_bool: bool,
}

impl Op for If {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let condition = args.tensor(0)?;
        let holds = if self.takes_one_bool { condition.to_scalar()? } else { is_true(condition)? };
        call(usize::from(!holds), 1, args, cx)
    }
}

/// Operands: a branch's number, then its arguments. A number out of range means the last branch.
#[derive(Debug)]
pub struct Case;

impl Op for Case {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let last = args.bodies.len().saturating_sub(1);
        call(usize::try_from(args.int(0)?).map_or(last, |number| number.min(last)), 1, args, cx)
    }
}

/// Operands and results: the loop's variables. Bodies: the condition, one iteration.
#[derive(Debug)]
pub struct While;

impl Op for While {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (condition, body) = (args.body(0)?, args.body(1)?);
        let mut variables: Vec<Value> = (0..args.len()).map(|at| args.take_value(at)).collect();
        let mut results = Vec::with_capacity(variables.len());
        loop {
            condition.call(cx, &mut variables.iter().cloned(), &mut results)?;
            if !is_true(results.pop().unwrap_or_default().tensor()?)? {
                return Ok(variables.into_iter().collect());
            }
            results.clear();
            // Moved in, so that a list grows in place.
            body.call(cx, &mut variables.drain(..), &mut results)?;
            std::mem::swap(&mut variables, &mut results);
        }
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
pub struct IsTrue;

impl Op for IsTrue {
    fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        Ok(Tensor::scalar(is_true(args.tensor(0)?)?).into())
    }
}

/// Gives its operands back.
#[derive(Debug)]
pub struct Forward;

impl Op for Forward {
    fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        Ok((0..args.len()).map(|index| args.take_value(index)).collect())
    }
}
