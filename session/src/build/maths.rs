//! Arithmetic, comparisons, reductions and matrix products.

use ndtensor::DType;

use super::{Operand, Output};

macro_rules! unary {
    ($($method:ident $op:literal $doc:literal)*) => {$(
        #[doc = $doc]
        #[track_caller]
        pub fn $method(self) -> Self {
            self.apply($op).output()
        }
    )*};
}
pub(super) use unary;

macro_rules! binary {
    ($($method:ident $op:literal $doc:literal)*) => {$(
        #[doc = $doc]
        #[track_caller]
        pub fn $method(self, other: impl Into<Operand<'g>>) -> Self {
            self.apply($op).alike(other).output()
        }
    )*};
}

macro_rules! reductions {
    ($($method:ident $keeping:ident $op:literal $doc:literal)*) => {$(
        #[doc = concat!($doc, " over `axes`, which the result lacks.")]
        #[track_caller]
        pub fn $method(self, axes: impl Into<Operand<'g>>) -> Self {
            self.apply($op).input(axes).output()
        }

        #[doc = concat!($doc, " over `axes`, which stay with size 1.")]
        #[track_caller]
        pub fn $keeping(self, axes: impl Into<Operand<'g>>) -> Self {
            self.apply($op).input(axes).attr("keep_dims", true).output()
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
        reduce_sum reduce_sum_keep_dims "Sum" "The sums"
        reduce_mean reduce_mean_keep_dims "Mean" "The means"
        reduce_prod reduce_prod_keep_dims "Prod" "The products"
        reduce_max reduce_max_keep_dims "Max" "The largest elements"
        reduce_min reduce_min_keep_dims "Min" "The smallest elements"
        reduce_all reduce_all_keep_dims "All" "Whether all are true"
        reduce_any reduce_any_keep_dims "Any" "Whether any is true"
    }

    /// The sum of all elements, as a scalar.
    #[track_caller]
    pub fn sum(self) -> Self {
        self.reduce_sum(self.all_axes())
    }

    /// The mean of all elements, as a scalar.
    #[track_caller]
    pub fn mean(self) -> Self {
        self.reduce_mean(self.all_axes())
    }

    #[track_caller]
    fn all_axes(self) -> Operand<'g> {
        match self.static_shape() {
            Some(shape) => Vec::from_iter(0..shape.len() as i32).into(),
            None => self.builder.range(0, self.rank(), 1).into(),
        }
    }

    /// The place of the largest element along an axis, as `int64`.
    #[track_caller]
    pub fn argmax(self, axis: i32) -> Self {
        self.apply("ArgMax").input(axis).output()
    }

    /// The place of the smallest element along an axis, as `int64`.
    #[track_caller]
    pub fn argmin(self, axis: i32) -> Self {
        self.apply("ArgMin").input(axis).output()
    }

    /// Converts the elements.
    #[track_caller]
    pub fn cast(self, dtype: DType) -> Self {
        self.apply("Cast").attr("DstT", dtype).output()
    }

    pub(super) fn cast_like(self, other: Self) -> Self {
        other
            .dtype()
            .filter(|&dtype| self.dtype() != Some(dtype))
            .map_or(self, |dtype| self.cast(dtype))
    }

    /// Limits the elements to a range.
    #[track_caller]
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
    #[track_caller]
    pub fn select(self, then: impl Into<Operand<'g>>, otherwise: impl Into<Operand<'g>>) -> Self {
        let otherwise = otherwise.into();
        self.apply("SelectV2").input_as(then, otherwise.dtype()).alike(otherwise).output()
    }
}
