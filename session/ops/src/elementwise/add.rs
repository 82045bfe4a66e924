//! Additions that are stricter about shapes than broadcasting is.

use runtime::{Args, ChannelsLast, Context, Op, OpResult, Outputs, Role, Site, Stages, ensure};

use super::binary::Binary;
use crate::util::expect_same_dtype;

/// Adds the vector in operand 1 along the last axis, or along axis 1.
#[derive(Clone, Copy, Debug)]
pub struct BiasAdd {
    pub channels_first: bool,
}

impl Op for BiasAdd {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [x, bias] = args.tensors()?;
        ensure!(x.rank() >= 2, "the input must have at least two axes");
        let axis = if self.channels_first { 1 } else { x.rank() - 1 };
        let channels = x.shape()[axis];
        ensure!(bias.shape() == [channels], "the bias must be a vector of {channels} elements");
        if axis == x.rank() - 1 {
            return Binary::Add.run(args, cx);
        }
        expect_same_dtype(x, bias)?;
        let mut shape = vec![1; x.rank() - 1];
        shape[0] = channels;
        let bias = bias.reshape(&shape)?;
        cx.run(&Binary::Add, [args.take_value(0), bias.into()])
    }

    fn role(&self) -> Role {
        Role::SameShape
    }

    fn channels_last(&self, _: &dyn Site, rank: Option<usize>) -> Option<ChannelsLast> {
        ChannelsLast::of(Self { channels_first: false }, rank.filter(|_| self.channels_first)?)
    }

    fn stages(&self, _: &dyn Site) -> Option<Stages> {
        (!self.channels_first).then(|| Stages::per_channel(&[tensorill_kernels::Binary::Add]))
    }
}

/// The sum of one or more tensors of one shape.
#[derive(Clone, Copy, Debug)]
pub struct AddN;

impl Op for AddN {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let first = args.tensor(0)?;
        for term in args.rest(1)? {
            expect_same_dtype(first, term)?;
            ensure!(term.shape() == first.shape(), "the terms must have the same shape");
        }
        let mut sum = args.take(0)?;
        for index in 1..args.len() {
            sum = cx.run(&Binary::Add, [sum.into(), args.take_value(index)])?.into_first()?;
        }
        Ok(sum.into())
    }
}
