//! Arithmetic, comparisons, reductions and matrix products.

use std::ops::{Add, Div, Mul, Neg, Not, Sub};

use ndtensor::DType;

use super::{Operand, Output};

macro_rules! unary {
    ($($method:ident $op:literal $doc:literal)*) => {$(
        #[doc = $doc]
        pub fn $method(self) -> Self {
            self.apply($op).output()
        }
    )*};
}
pub(super) use unary;

macro_rules! binary {
    ($($method:ident $op:literal $doc:literal)*) => {$(
        #[doc = $doc]
        pub fn $method(self, other: impl Into<Operand<'g>>) -> Self {
            self.apply($op).alike(other).output()
        }
    )*};
}

macro_rules! reductions {
    ($($method:ident $op:literal $doc:literal)*) => {$(
        #[doc = concat!($doc, " over `axes`, which the result lacks.")]
        pub fn $method(self, axes: impl Into<Operand<'g>>) -> Self {
            self.apply($op).input(axes).output()
        }
    )*};
}

/// Maths.
impl<'g> Output<'g> {
    unary! {
        abs "Abs" "The absolute values."
        sign "Sign" "-1, 0 or 1 for each element."
        square "Square" "The squares."
        sqrt "Sqrt" "The square roots."
        rsqrt "Rsqrt" "One over the square roots."
        exp "Exp" "The exponentials."
        log "Log" "The natural logarithms."
        sin "Sin" "The sines."
        cos "Cos" "The cosines."
        erf "Erf" "The error function."
        floor "Floor" "Rounds down."
        ceil "Ceil" "Rounds up."
        round "Round" "Rounds to the nearest integer, and halves to the even one."
    }

    binary! {
        pow "Pow" "Raises to a power."
        maximum "Maximum" "The larger of each pair."
        minimum "Minimum" "The smaller of each pair."
        floor_div "FloorDiv" "Divides, rounding down."
        floor_mod "FloorMod" "The remainder of [`floor_div`](Self::floor_div)."
        equal "Equal" "Where the two are equal."
        not_equal "NotEqual" "Where the two differ."
        less "Less" "Where this is less than `other`."
        less_equal "LessEqual" "Where this is at most `other`."
        greater "Greater" "Where this is greater than `other`."
        greater_equal "GreaterEqual" "Where this is at least `other`."
        logical_and "LogicalAnd" "Where both are true."
        logical_or "LogicalOr" "Where either is true."
        matmul "MatMul" "The product of two matrices."
        batch_matmul "BatchMatMulV2" "The matrix products over the last two axes, with broadcasting."
    }

    reductions! {
        reduce_sum "Sum" "The sums"
        reduce_mean "Mean" "The means"
        reduce_prod "Prod" "The products"
        reduce_max "Max" "The largest elements"
        reduce_min "Min" "The smallest elements"
        reduce_all "All" "Whether all are true"
        reduce_any "Any" "Whether any is true"
    }

    /// The place of the largest element along an axis, as `int64`.
    pub fn argmax(self, axis: i32) -> Self {
        self.apply("ArgMax").input(axis).output()
    }

    /// The place of the smallest element along an axis, as `int64`.
    pub fn argmin(self, axis: i32) -> Self {
        self.apply("ArgMin").input(axis).output()
    }

    /// Converts the elements.
    pub fn cast(self, dtype: DType) -> Self {
        self.apply("Cast").attr("DstT", dtype).output()
    }

    /// Limits the elements to a range.
    pub fn clip(self, least: impl Into<Operand<'g>>, most: impl Into<Operand<'g>>) -> Self {
        self.minimum(most).maximum(least)
    }

    /// The elements of `then` where this is true, and those of `otherwise` elsewhere.
    ///
    /// ```
    /// # let g = session::build::GraphBuilder::new();
    /// let chosen = g.constant([true, false]).select([1, 2], [10, 20]);
    /// assert_eq!(chosen.eval(&g.session()?)?, [1, 20].into());
    /// # Ok::<(), session::Error>(())
    /// ```
    pub fn select(self, then: impl Into<Operand<'g>>, otherwise: impl Into<Operand<'g>>) -> Self {
        let otherwise = otherwise.into();
        self.apply("SelectV2").input_as(then, otherwise.dtype()).alike(otherwise).output()
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $op:literal)*) => {$(
        impl<'g, R: Into<Operand<'g>>> $operator<R> for Output<'g> {
            type Output = Self;

            fn $method(self, other: R) -> Self {
                self.apply($op).alike(other).output()
            }
        }

        operators!(@number f64, $operator $method);
        operators!(@number i32, $operator $method);
    )*};
    (@number $number:ty, $operator:ident $method:ident) => {
        impl<'g> $operator<Output<'g>> for $number {
            type Output = Output<'g>;

            fn $method(self, other: Output<'g>) -> Output<'g> {
                Operand::from(self).place(other.builder, other.dtype()).$method(other)
            }
        }
    };
}

// TensorFlow's `Add` also joins strings, and its `Div` rounds integers toward zero, as Rust does.
operators!(Add add "Add" Sub sub "Sub" Mul mul "Mul" Div div "Div");

impl Neg for Output<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.apply("Neg").output()
    }
}

impl Not for Output<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.apply("LogicalNot").output()
    }
}
