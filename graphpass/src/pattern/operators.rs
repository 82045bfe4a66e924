//! Rust's operators on variables, numbers and patterns.

use std::ops::{Add, Div, Mul, Neg, Not, Sub};

use super::{Pattern, Variable, role};
use crate::Role;

macro_rules! binary {
    ($($name:ident $method:ident),+) => {$(
        binary!($name $method [R: Into<Pattern>] Pattern, R);
        binary!($name $method [R: Into<Pattern>] Variable, R);
        binary!($name $method [] f64, Pattern);
        binary!($name $method [] f64, Variable);
    )+};
    ($name:ident $method:ident [$($generics:tt)*] $left:ty, $right:ty) => {
        impl<$($generics)*> $name<$right> for $left {
            type Output = Pattern;

            fn $method(self, right: $right) -> Pattern {
                role(|role| matches!(role, Role::$name), (self, right))
            }
        }
    };
}

binary!(Add add, Sub sub, Mul mul, Div div);

macro_rules! unary {
    ($($name:ident $method:ident $operand:ty),+) => {$(
        impl $name for $operand {
            type Output = Pattern;

            fn $method(self) -> Pattern {
                role(|role| matches!(role, Role::$name), self)
            }
        }
    )+};
}

unary!(Neg neg Pattern, Neg neg Variable, Not not Pattern, Not not Variable);
