//! Comparisons of two broadcast tensors, and the choice between two by a third.

use ndtensor::{ByteString, Complex32, Complex64, DType, Element, Tensor};
use runtime::{
    Args, Context, Dims, Fault, Op, OpResult, Outputs, Role, ScalarOp, dispatch, elementwise,
    ensure, is_half,
};

use super::broadcast::{Reader, ZipLoop, next_run, zip, zip_loop};
use crate::util::{Ordered, broadcast_shapes, expect_same_dtype};

/// NaN is unequal to everything, and neither less nor greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compare {
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
}

impl Op for Compare {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let operands @ [x, y] = args.tensors()?;
        let output = match expect_same_dtype(x, y)? {
            half if is_half(half) => return cx.run_in_f32(self, args, half),
            DType::Bool => self.on_ordered::<bool>(cx, operands),
            DType::C64 => self.unordered::<Complex32>(cx, operands),
            DType::C128 => self.unordered::<Complex64>(cx, operands),
            DType::String => self.unordered::<ByteString>(cx, operands),
            dtype => dispatch!(dtype, real, T => self.on_ordered::<T>(cx, operands)),
        };
        Ok(output?.into())
    }

    fn role(&self) -> Role {
        Role::Elementwise { commutative: false, dtype: graphpass::ElementType::Fixed(DType::Bool) }
    }

    fn is_step_function(&self) -> bool {
        true
    }

    fn on_scalars(&self) -> Option<ScalarOp> {
        let outcomes = match self {
            Self::Equal => 0b00100,
            Self::NotEqual => 0b10011,
            Self::Less => 0b00010,
            Self::LessEqual => 0b00110,
            Self::Greater => 0b10000,
            Self::GreaterEqual => 0b10100,
        };
        Some(ScalarOp::Compare { outcomes })
    }
}

impl Compare {
    fn on_ordered<T: Ordered>(self, cx: &mut Context, [x, y]: [&Tensor; 2]) -> OpResult<Tensor> {
        let body: ZipLoop<'_, T, bool> = match self {
            Self::Less | Self::Greater => zip_loop!(|x, y| x < y),
            Self::LessEqual | Self::GreaterEqual => zip_loop!(|x, y| x <= y),
            Self::Equal | Self::NotEqual => return self.unordered::<T>(cx, [x, y]),
        };
        let is_mirrored = matches!(self, Self::Greater | Self::GreaterEqual);
        zip(cx, if is_mirrored { [y, x] } else { [x, y] }, 1, body)
    }

    fn unordered<T: Element>(self, cx: &mut Context, operands: [&Tensor; 2]) -> OpResult<Tensor> {
        let when_equal = match self {
            Self::Equal => true,
            Self::NotEqual => false,
            _ => return Err(Fault::dtype(T::DTYPE)),
        };
        zip(cx, operands, 1, &|xs: &[T], ys, output| {
            for ((place, x), y) in output.iter_mut().zip(xs).zip(ys) {
                *place = (x == y) == when_equal;
            }
        })
    }
}

/// A test of equality in which tensors that do not broadcast are unequal as a whole.
#[derive(Clone, Copy, Debug)]
pub struct CompareAnyShapes(pub Compare);

impl Op for CompareAnyShapes {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [x, y] = args.tensors()?;
        match broadcast_shapes(x.shape(), y.shape()) {
            Ok(_) => self.0.run(args, cx),
            Err(_) => Ok(Tensor::scalar(self.0 == Compare::NotEqual).into()),
        }
    }

    fn is_step_function(&self) -> bool {
        true
    }
}

/// Operand 1 where operand 0 is true, and operand 2 elsewhere. All three broadcast.
#[derive(Clone, Copy, Debug)]
pub struct Select;

impl Op for Select {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let operands @ [condition, x, y] = args.tensors()?;
        let dtype = expect_same_dtype(x, y)?;
        let shape = broadcast_shapes(&broadcast_shapes(x.shape(), y.shape())?, condition.shape())?;
        if let &[holds] = condition.as_slice::<bool>()? {
            let chosen = if holds { 1 } else { 2 };
            if operands[chosen].shape() == &shape[..] {
                return Ok(args.take_value(chosen).into());
            }
        }
        let mut output = cx.alloc(dtype, &shape)?;
        dispatch!(dtype, width, T => select::<T>(cx, operands, &shape, output.as_bits_mut()?)?);
        Ok(output.into())
    }

    fn role(&self) -> Role {
        elementwise(1)
    }
}

fn select<T: Element>(
    cx: &Context,
    [condition, x, y]: [&Tensor; 3],
    shape: &[usize],
    output: &mut [T],
) -> OpResult<()> {
    let (flags, xs, ys) = (condition.as_slice::<bool>()?, x.as_bits::<T>()?, y.as_bits::<T>()?);
    cx.cpu.for_each_rows(output, 1, 2, |range, mut rest| {
        let mut flags = Reader::new(flags, condition.shape(), shape, range.clone());
        let mut x = Reader::new(xs, x.shape(), shape, range.clone());
        let mut y = Reader::new(ys, y.shape(), shape, range);
        while let Some(run) = next_run(&mut rest, flags.limit().min(x.limit()).min(y.limit())) {
            let len = run.len();
            let choices = x.slice(len).iter().zip(y.slice(len));
            for ((place, &flag), (x, y)) in run.iter_mut().zip(flags.slice(len)).zip(choices) {
                // Loading both lets the loop vectorise.
                *place = std::hint::select_unpredictable(flag, x.clone(), y.clone());
            }
        }
    });
    Ok(())
}

/// A [`Select`] between tensors of one shape, by a scalar, a flag a row or a flag an element.
#[derive(Clone, Copy, Debug)]
pub struct SelectRows;

impl Op for SelectRows {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [condition, x, y] = args.tensors()?;
        ensure!(x.shape() == y.shape(), "the two choices must have the same shape");
        if condition.rank() == 0 || condition.shape() == x.shape() {
            return Select.run(args, cx);
        }
        let fits = x.shape().get(..1) == Some(condition.shape());
        ensure!(fits, "the condition must be a scalar, or match the choices' shape or first axis");
        let mut column = Dims::from_elem(1, x.rank());
        column[0] = condition.len();
        Ok(cx.apply(&Select, &[&condition.reshape(&column)?, x, y])?.into())
    }
}

/// Operand 0 where operand 1, of the same shape, is above zero, and zero elsewhere: a ReLU's gradient.
#[derive(Clone, Copy, Debug)]
pub struct WherePositive;

impl Op for WherePositive {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [x, test] = args.tensors()?;
        let dtype = expect_same_dtype(x, test)?;
        ensure!(x.shape() == test.shape(), "the operands must have one shape");
        runtime::halves_via_f32!(self, args, cx, dtype);
        let mut x = args.take(0)?;
        crate::util::make_writable(cx, &mut x)?;
        dispatch!(dtype, real, T => {
            let (tests, zero) = (args.tensor(1)?.as_slice::<T>()?, T::default());
            cx.cpu.for_each_rows(x.as_mut_slice::<T>()?, 1, 1, |places, values| {
                values.iter_mut().zip(&tests[places]).for_each(|(x, &test)| *x = if test > zero { *x } else { zero });
            });
        });
        Ok(x.into())
    }

    fn role(&self) -> Role {
        Role::SameShape
    }
}
