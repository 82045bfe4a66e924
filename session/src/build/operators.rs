//! Rust's operators on outputs and variables.

use std::ops::{Add, Div, Mul, Neg, Not, Sub};

use super::{Operand, Output, Variable};

macro_rules! operators {
    ($($operator:ident $method:ident $op:literal)*) => {$(
        impl<'g, R: Into<Operand<'g>>> $operator<R> for Output<'g> {
            type Output = Self;

            #[track_caller]
            fn $method(self, other: R) -> Self {
                self.apply($op).alike(other).output()
            }
        }

        impl<'g, R: Into<Operand<'g>>> $operator<R> for Variable<'g> {
            type Output = Output<'g>;

            #[track_caller]
            fn $method(self, other: R) -> Output<'g> {
                self.read().$method(other)
            }
        }

        // One float and one integer type only: with `f32` too, Rust could not tell the type of
        // `1.0 - x` in time to call a method on it.
        operators!(@number f64, $operator $method);
        operators!(@number i32, $operator $method);
    )*};
    (@number $number:ty, $operator:ident $method:ident) => {
        impl<'g> $operator<Output<'g>> for $number {
            type Output = Output<'g>;

            #[track_caller]
            fn $method(self, other: Output<'g>) -> Output<'g> {
                other.beside(self).$method(other)
            }
        }

        impl<'g> $operator<Variable<'g>> for $number {
            type Output = Output<'g>;

            #[track_caller]
            fn $method(self, other: Variable<'g>) -> Output<'g> {
                self.$method(other.read())
            }
        }
    };
}

// TensorFlow's `Add` also joins strings, and its `Div` rounds integers toward zero, as Rust does.
operators!(Add add "Add" Sub sub "Sub" Mul mul "Mul" Div div "Div");

impl<'g> Output<'g> {
    /// Another operand, with plain numbers as this one's dtype.
    #[track_caller]
    pub(super) fn beside(self, other: impl Into<Operand<'g>>) -> Self {
        self.builder.note_caller();
        other.into().place(self.builder, self.dtype())
    }
}

impl Neg for Output<'_> {
    type Output = Self;

    #[track_caller]
    fn neg(self) -> Self {
        self.apply("Neg").output()
    }
}

impl<'g> Neg for Variable<'g> {
    type Output = Output<'g>;

    #[track_caller]
    fn neg(self) -> Output<'g> {
        -self.read()
    }
}

impl Not for Output<'_> {
    type Output = Self;

    #[track_caller]
    fn not(self) -> Self {
        self.apply("LogicalNot").output()
    }
}
