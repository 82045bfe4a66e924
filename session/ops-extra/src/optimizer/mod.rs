//! One step of an optimiser, which changes a variable and its accumulators in place.

mod formulas;
mod method;
mod sweep;

use ndtensor::{Complex32, Complex64, DType, Element, Tensor, bf16, f16};
use ops::state::Variable;
use ops::util::expect_same_dtype;
use runtime::{Args, Context, Effects, Fault, Ints, Op, OpResult, Outputs, bail, ensure};
use smallvec::SmallVec;

use formulas::Formula;
pub use method::Method;
use sweep::{sweep, via_f32};

/// The most that any method has, the trained one included.
const MAX_VARIABLES: usize = 4;

/// Operands: the method's [variables](Method::variables), the gradient, optional indices of the
/// rows that the gradient is for, and the method's [scalars](Method::scalars). A row that is named
/// twice takes two steps. The result is the first variable.
#[derive(Debug)]
pub struct Optimize(pub Method);

impl Op for Optimize {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let count = self.0.variables();
        match args.tensor(count)?.dtype() {
            DType::F32 => self.step(args, cx, self.real::<f32>(args)?),
            DType::F64 => self.step(args, cx, self.real::<f64>(args)?),
            DType::F16 => self.step(args, cx, via_f32::<f16>(self.real(args)?)),
            DType::BF16 => self.step(args, cx, via_f32::<bf16>(self.real(args)?)),
            DType::C64 => self.step(args, cx, self.complex::<Complex32>(args)?),
            DType::C128 => self.step(args, cx, self.complex::<Complex64>(args)?),
            other => Err(Fault::dtype(other)),
        }?;
        Ok(args.take_value(0).into())
    }

    fn effects(&self) -> Effects {
        Effects::Writes
    }
}

impl Optimize {
    fn real<T: formulas::Real + Element>(&self, args: &Args) -> OpResult<Formula<T>> {
        let scalars = self.scalars(args)?;
        formulas::check_signs(self.0, args.has(self.0.variables() + 1), &scalars)?;
        formulas::real(self.0, &scalars)
    }

    fn complex<T: formulas::Field + Element>(&self, args: &Args) -> OpResult<Formula<T>> {
        formulas::unordered(self.0, &self.scalars(args)?).ok_or_else(|| Fault::dtype(T::DTYPE))
    }

    fn scalars<T: Element>(&self, args: &Args) -> OpResult<SmallVec<[T; 6]>> {
        let scalar = |(name, operand)| {
            let shape = args.tensor(operand)?.shape();
            ensure!(shape.is_empty(), "{name} must be a scalar, but has the shape {shape:?}");
            args.scalar(operand)
        };
        self.0.scalars().iter().zip(self.0.variables() + 2..).map(scalar).collect()
    }

    fn step<T: Element>(&self, args: &Args, cx: &Context, formula: Formula<T>) -> OpResult<()> {
        let count = self.0.variables();
        let (gradient, indices) = (args.tensor(count)?, args.optional(count + 1)?);
        with_values(args, count, &mut |values| {
            let rows = check(values, gradient, indices)?;
            let height = values[0].shape().first().copied().unwrap_or(1);
            let values = values.iter_mut().map(|value| value.as_mut_slice());
            let (values, gradient) = (values.collect::<Result<_, _>>()?, gradient.as_slice()?);
            sweep(cx.cpu, &formula, values, gradient, rows.as_deref().map(|rows| (rows, height)));
            Ok(())
        })
    }
}

/// Gives the rows to change, if not all. Nothing can fail after this, so no step is half taken.
fn check(
    values: &[&mut Tensor],
    gradient: &Tensor,
    indices: Option<&Tensor>,
) -> OpResult<Option<Ints>> {
    let (shape, given) = (values[0].shape(), gradient.shape());
    for value in values {
        expect_same_dtype(value, gradient)?;
        let own = value.shape();
        ensure!(own == shape, "the variable has the shape {shape:?}, but an accumulator {own:?}");
    }
    let Some(indices) = indices else {
        ensure!(given == shape, "the variable has the shape {shape:?}, but the gradient {given:?}");
        return Ok(None);
    };
    let (&[count], Some((&height, row))) = (indices.shape(), shape.split_first()) else {
        bail!("indices of shape {:?} cannot name rows of the shape {shape:?}", indices.shape());
    };
    ensure!(
        given.split_first() == Some((&count, row)),
        "the gradient has the shape {given:?}, which is not {count} rows of the shape {shape:?}"
    );
    let rows = runtime::ints(indices)?;
    if let Some(row) = rows.iter().find(|&&row| !usize::try_from(row).is_ok_and(|at| at < height)) {
        bail!("the index {row} is out of range for {height} rows");
    }
    Ok(Some(rows))
}

type Change<'a> = dyn FnMut(&mut [&mut Tensor]) -> OpResult<()> + 'a;

/// Runs `change` on the values of the first `count` operands, which other threads see change as one.
fn with_values(args: &Args, count: usize, change: &mut Change) -> OpResult<()> {
    fn lock(
        variables: &[(usize, &Variable)],
        held: [Option<&mut Tensor>; MAX_VARIABLES],
        change: &mut Change,
    ) -> OpResult<()> {
        let Some((&(operand, variable), rest)) = variables.split_first() else {
            return change(
                &mut held.into_iter().flatten().collect::<SmallVec<[_; MAX_VARIABLES]>>(),
            );
        };
        variable.update(|value| {
            let mut held = held;
            held[operand] = Some(value);
            lock(rest, held, change)
        })
    }

    let variable = |operand| {
        let is_object = args.tensor(operand).is_err();
        ensure!(is_object, "operand {operand} is not a variable: was the graph frozen?");
        Ok((operand, args.object::<Variable>(operand)?))
    };
    let mut variables: SmallVec<[_; MAX_VARIABLES]> =
        (0..count).map(variable).collect::<OpResult<_>>()?;
    // Every step takes its locks in one order, so no two can wait for each other.
    variables.sort_by_key(|&(_, variable)| std::ptr::from_ref(variable));
    if let Some(pair) = variables.windows(2).find(|pair| std::ptr::eq(pair[0].1, pair[1].1)) {
        bail!("operands {} and {} are the same variable", pair[0].0, pair[1].0);
    }
    lock(&variables, Default::default(), change)
}
