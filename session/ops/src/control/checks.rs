//! Ops that pass a tensor on if it is as it should be.

use graphpass::Dim;
use ndtensor::DType;
use runtime::{Args, Context, Fault, Op, OpResult, Outputs, bail, dispatch, ensure, is_half};

#[derive(Debug)]
pub struct EnsureShape {
    pub dims: Vec<Dim>,
}

impl Op for EnsureShape {
    fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        let shape = args.tensor(0)?.shape();
        let agrees = |(dim, &size): (&Dim, &usize)| !matches!(*dim, Dim::Known(known) if known != size as i64);
        if shape.len() != self.dims.len() || !self.dims.iter().zip(shape).all(agrees) {
            let wanted: Vec<String> = self.dims.iter().map(Dim::to_string).collect();
            bail!("the shape {shape:?} is not the expected [{}]", wanted.join(", "));
        }
        Ok(args.take(0)?.into())
    }
}

/// Fails with the model's own message on a NaN or an infinity.
#[derive(Debug)]
pub struct EnsureFinite {
    pub message: String,
}

impl Op for EnsureFinite {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let data = args.tensor(0)?;
        let data = cx.cast(data, if is_half(data.dtype()) { DType::F32 } else { data.dtype() })?;
        let (has_nan, has_infinity) = dispatch!(data.dtype(), float, T => {
            let note = |(nan, infinity), x: &T| (nan | x.is_nan(), infinity | x.is_infinite());
            data.as_slice()?.iter().fold((false, false), note)
        });
        ensure!(!has_nan, "{}: the tensor has NaN values", self.message);
        ensure!(!has_infinity, "{}: the tensor has infinite values", self.message);
        Ok(args.take(0)?.into())
    }
}

/// Fails unless operand 0 is true, and shows the first `summarize` elements of each other operand.
#[derive(Debug)]
pub struct Assert {
    pub summarize: i64,
}

impl Op for Assert {
    fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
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
            message += &format!(" [{}{more}]", elements.join(" "));
        }
        Err(Fault::new(message))
    }
}
