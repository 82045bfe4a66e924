//! The regularised incomplete beta function.

use ndtensor::{DType, Tensor};
use runtime::{Args, Context, Dims, Op, OpResult, Outputs, ensure};

use super::gamma::incomplete_beta;

/// Operands: `a`, `b` and `x`, each of which is a scalar or has the result's shape.
#[derive(Debug)]
pub struct IncompleteBeta;

impl Op for IncompleteBeta {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let operands @ [a, b, x] = args.tensors()?;
        let mut shapes = operands.into_iter().map(Tensor::shape).filter(|shape| !shape.is_empty());
        let shape = Dims::from_slice(shapes.next().unwrap_or_default());
        ensure!(shapes.all(|other| other == &shape[..]), "the operands must have one shape");
        let wide = [cx.cast(a, DType::F64)?, cx.cast(b, DType::F64)?, cx.cast(x, DType::F64)?];
        let each = |operand: usize| wide[operand].as_slice::<f64>().map(|all| all.iter().cycle());
        let values =
            each(0)?.zip(each(1)?).zip(each(2)?).map(|((&a, &b), &x)| incomplete_beta(a, b, x));
        let result = cx.collect(&shape, values)?;
        Ok(cx.cast(&result, x.dtype())?.into())
    }
}
