//! What can stand where an op takes a tensor.

use ndtensor::{ByteString, DType, Tensor};

use super::{GraphBuilder, Output};

/// An [`Output`], a [`Variable`](super::Variable)'s value, or a Rust value that becomes a constant:
/// a [`Tensor`], a number, a `bool`, a string, an array, slice or `Vec` of one of those, or an array
/// of arrays.
#[derive(Clone, Debug)]
pub struct Operand<'g>(Kind<'g>);

#[derive(Clone, Debug)]
enum Kind<'g> {
    Output(Output<'g>),
    /// A variable's handle, which is read when the operand is used.
    Variable(Output<'g>, DType),
    Tensor(Tensor),
    /// Numbers that take the dtype of the tensor beside them.
    Numbers(Tensor),
}

impl<'g> Operand<'g> {
    /// The operand in the graph. `wanted` is the dtype for plain numbers.
    pub(super) fn place(self, builder: &'g GraphBuilder, wanted: Option<DType>) -> Output<'g> {
        match (self.0, wanted) {
            (Kind::Output(output), _) if std::ptr::eq(output.builder, builder) => output,
            (Kind::Variable(handle, dtype), _) => {
                builder.op("ReadVariableOp").input(handle).attr("dtype", dtype).output()
            }
            (Kind::Output(_), _) => builder.fail("a tensor of another graph is used".into()),
            (Kind::Numbers(numbers), Some(dtype)) => match convert(&numbers, dtype) {
                Some(converted) => builder.tensor(converted),
                None => builder.fail(format!("{numbers} does not fit {dtype}")),
            },
            (Kind::Tensor(tensor) | Kind::Numbers(tensor), _) => builder.tensor(tensor),
        }
    }

    /// The dtype, unless that is still open.
    pub(super) fn dtype(&self) -> Option<DType> {
        match &self.0 {
            Kind::Output(output) => output.dtype(),
            Kind::Variable(_, dtype) => Some(*dtype),
            Kind::Tensor(tensor) => Some(tensor.dtype()),
            Kind::Numbers(_) => None,
        }
    }

    pub(super) fn of_variable(handle: Output<'g>, dtype: DType) -> Self {
        Operand(Kind::Variable(handle, dtype))
    }

    pub(super) fn handle(&self) -> Option<Output<'g>> {
        if let Kind::Variable(handle, _) = self.0 { Some(handle) } else { None }
    }
}

/// Numbers may be rounded to a float type, but must fit an integer type exactly.
fn convert(numbers: &Tensor, dtype: DType) -> Option<Tensor> {
    let converted = numbers.cast(dtype).ok()?;
    let as_floats = |tensor: &Tensor| tensor.cast(DType::F64).ok();
    let is_exact = || as_floats(&converted) == as_floats(numbers);
    (dtype.is_float() || dtype.is_complex() || is_exact()).then_some(converted)
}

impl<'g> From<Output<'g>> for Operand<'g> {
    fn from(output: Output<'g>) -> Self {
        Operand(Kind::Output(output))
    }
}

impl From<&Tensor> for Operand<'_> {
    fn from(tensor: &Tensor) -> Self {
        tensor.clone().into()
    }
}

impl From<String> for Operand<'_> {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<Tensor> for Operand<'_> {
    fn from(tensor: Tensor) -> Self {
        Operand(Kind::Tensor(tensor))
    }
}

macro_rules! operands {
    ($($value:ty => $kind:ident of $element:ty),*) => {$(
        impl From<$value> for Operand<'_> {
            fn from(value: $value) -> Self {
                Operand(Kind::$kind(Tensor::scalar(<$element>::from(value))))
            }
        }

        impl From<&[$value]> for Operand<'_> {
            fn from(values: &[$value]) -> Self {
                let elements = values.iter().map(|&value| <$element>::from(value));
                Operand(Kind::$kind(Tensor::vector(elements.collect())))
            }
        }

        impl From<Vec<$value>> for Operand<'_> {
            fn from(values: Vec<$value>) -> Self {
                values[..].into()
            }
        }

        impl<const N: usize> From<[$value; N]> for Operand<'_> {
            fn from(values: [$value; N]) -> Self {
                values[..].into()
            }
        }

        impl<const M: usize, const N: usize> From<[[$value; N]; M]> for Operand<'_> {
            fn from(rows: [[$value; N]; M]) -> Self {
                let elements = rows.as_flattened().iter().map(|&value| <$element>::from(value));
                let matrix = Tensor::from_vec(&[M, N], elements.collect());
                Operand(Kind::$kind(matrix.expect("an array has the size that its type says")))
            }
        }
    )*};
}

operands!(
    i32 => Numbers of i32, i64 => Numbers of i64, f32 => Numbers of f32, f64 => Numbers of f64,
    bool => Tensor of bool, &str => Tensor of ByteString
);
