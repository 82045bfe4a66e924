//! Making, reshaping, joining and cutting tensors.

use ndtensor::Tensor;

use super::maths::unary;
use super::{GraphBuilder, Operand, Output};

/// Arrays.
impl GraphBuilder {
    /// A tensor of this shape, with the scalar `value` throughout.
    #[track_caller]
    pub fn fill<'g>(
        &'g self,
        shape: impl Into<Operand<'g>>,
        value: impl Into<Operand<'g>>,
    ) -> Output<'g> {
        self.op("Fill").input(shape).input(value).output()
    }

    /// `float32` zeros of this shape.
    #[track_caller]
    pub fn zeros<'g>(&'g self, shape: impl Into<Operand<'g>>) -> Output<'g> {
        self.fill(shape, 0f32)
    }

    /// `float32` ones of this shape.
    #[track_caller]
    pub fn ones<'g>(&'g self, shape: impl Into<Operand<'g>>) -> Output<'g> {
        self.fill(shape, 1f32)
    }

    /// The numbers from `start` up to `limit`, which is left out, in steps of `delta`.
    #[track_caller]
    pub fn range<'g>(
        &'g self,
        start: impl Into<Operand<'g>>,
        limit: impl Into<Operand<'g>>,
        delta: impl Into<Operand<'g>>,
    ) -> Output<'g> {
        let (limit, delta) = (limit.into(), delta.into());
        let dtype = limit.dtype().or(delta.dtype());
        self.op("Range").input_as(start, dtype).alike(limit).alike(delta).output()
    }

    /// Joins tensors along an axis that they have.
    #[track_caller]
    pub fn concat<'g>(
        &'g self,
        parts: impl IntoIterator<Item = Output<'g>>,
        axis: i32,
    ) -> Output<'g> {
        match parts.into_iter().collect::<Vec<_>>()[..] {
            [] => self.fail("concat: there is nothing to join".into()),
            // TensorFlow's op wants at least two.
            [only] => only,
            ref parts => self.op("ConcatV2").inputs(parts.iter().copied()).input(axis).output(),
        }
    }

    /// Joins tensors along a new axis.
    #[track_caller]
    pub fn stack<'g>(
        &'g self,
        parts: impl IntoIterator<Item = Output<'g>>,
        axis: i32,
    ) -> Output<'g> {
        self.op("Pack").inputs(parts).attr("axis", i64::from(axis)).output()
    }
}

/// Arrays.
impl<'g> Output<'g> {
    unary! {
        identity "Identity" "The same value from a new node, which can have a name of its own."
        shape "Shape" "The dimensions, as `int32`."
        size "Size" "The number of elements, as `int32`."
        rank "Rank" "The number of dimensions."
        zeros_like "ZerosLike" "Zeros of the same dtype and shape."
        stop_gradient "StopGradient" "The same value, through which no gradient flows."
        ones_like "OnesLike" "Ones of the same dtype and shape."
    }

    /// The same elements in another shape, in which one -1 stands for what is left.
    #[track_caller]
    pub fn reshape(self, shape: impl Into<Operand<'g>>) -> Self {
        self.apply("Reshape").input(shape).output()
    }

    /// Permutes the axes: `perm` names the old axis for each new one.
    #[track_caller]
    pub fn transpose(self, perm: impl Into<Operand<'g>>) -> Self {
        self.apply("Transpose").input(perm).output()
    }

    /// Inserts an axis of size 1.
    #[track_caller]
    pub fn expand_dims(self, axis: i32) -> Self {
        self.apply("ExpandDims").input(axis).output()
    }

    /// Drops an axis of size 1.
    #[track_caller]
    pub fn squeeze(self, axis: i32) -> Self {
        self.apply("Squeeze").attr("squeeze_dims", vec![i64::from(axis)]).output()
    }

    /// Repeats the tensor this often along each axis.
    #[track_caller]
    pub fn tile(self, multiples: impl Into<Operand<'g>>) -> Self {
        self.apply("Tile").input(multiples).output()
    }

    /// Pads each axis with this many zeros before and after.
    #[track_caller]
    pub fn pad(self, amounts: &[[i32; 2]]) -> Self {
        match Tensor::from_slice(&[amounts.len(), 2], amounts.as_flattened()) {
            Ok(amounts) => self.apply("Pad").input(amounts).output(),
            Err(error) => self.builder.fail(error.to_string()),
        }
    }

    /// The block that starts at `begin` and has this `size`, in which -1 is all the rest.
    ///
    /// ```
    /// # let g = session::build::GraphBuilder::new();
    /// let block = g.constant([[1, 2, 3], [4, 5, 6]]).slice([0, 1], [1, -1]);
    /// assert_eq!(block.eval(&g.session()?)?, [[2, 3]].into());
    /// # Ok::<(), session::Error>(())
    /// ```
    #[track_caller]
    pub fn slice(self, begin: impl Into<Operand<'g>>, size: impl Into<Operand<'g>>) -> Self {
        let size = size.into();
        self.apply("Slice").input_as(begin, size.dtype()).alike(size).output()
    }

    /// Picks these indices along an axis.
    #[track_caller]
    pub fn gather(self, indices: impl Into<Operand<'g>>, axis: i32) -> Self {
        self.apply("GatherV2").input(indices).input(axis).output()
    }

    /// Cuts an axis into `N` equal pieces.
    #[track_caller]
    pub fn split<const N: usize>(self, axis: i32) -> [Self; N] {
        self.builder.op("Split").input(axis).input(self).attr("num_split", N as i64).outputs()
    }
}
