//! Optional values. One that is there is just that value, and several in one are a list.

use std::sync::Arc;

use ndtensor::Tensor;
use runtime::{Args, Context, Object, Op, OpResult, Outputs, ensure};

use super::List;

/// The optional that holds nothing, and the op that gives it.
#[derive(Debug)]
pub struct Nothing;

impl Op for Nothing {
    fn run(&self, _: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        Ok(Arc::new(Self).into())
    }
}

impl Object for Nothing {
    fn kind(&self) -> &'static str {
        "an empty optional"
    }
}

#[derive(Debug)]
pub struct HasValue;

impl Op for HasValue {
    fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        Ok(Tensor::scalar(has_value(args)).into())
    }
}

/// The value of an optional that must have one.
#[derive(Debug)]
pub struct Unwrap;

impl Op for Unwrap {
    fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        ensure!(has_value(args), "the optional has no value");
        Ok(args.take_value(0).into())
    }
}

/// One result for each item of a list, which must have this many.
#[derive(Debug)]
pub struct Spread(pub usize);

impl Op for Spread {
    fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        let items = args.object::<List>(0)?.items();
        ensure!(items.len() == self.0, "it holds {} values, not {}", items.len(), self.0);
        Ok(items.iter().cloned().collect())
    }
}

fn has_value(args: &Args) -> bool {
    args.has(0) && args.object::<Nothing>(0).is_err()
}
