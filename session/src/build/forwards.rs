//! An output's methods on a variable. Each call reads anew, which `Deref` could not do.

use ndtensor::DType;

use super::{Operand, Output, Padding, Variable};

macro_rules! forward {
    ($($($method:ident)+: $arguments:tt;)*) => {$($(forward!(@one $method $arguments);)+)*};
    (@one $method:ident ($($argument:ident: $type:ty),*)) => {
        #[doc = concat!("[`Output::", stringify!($method), "`] of the current value.")]
        #[track_caller]
        pub fn $method(self, $($argument: $type),*) -> Output<'g> {
            self.read().$method($($argument),*)
        }
    };
}

/// An output's methods. For the others, [`read`](Self::read) first.
impl<'g> Variable<'g> {
    forward! {
        abs sign square sqrt rsqrt exp log sin cos erf floor ceil round sum mean: ();
        relu relu6 elu sigmoid tanh softplus softmax log_softmax: ();
        shape size rank zeros_like ones_like stop_gradient flatten: ();
        pow maximum minimum floor_div floor_mod matmul batch_matmul bias_add:
            (other: impl Into<Operand<'g>>);
        equal not_equal less less_equal greater greater_equal: (other: impl Into<Operand<'g>>);
        reduce_sum reduce_mean reduce_prod reduce_max reduce_min: (axes: impl Into<Operand<'g>>);
        reduce_sum_keep_dims reduce_mean_keep_dims reduce_prod_keep_dims reduce_max_keep_dims
            reduce_min_keep_dims: (axes: impl Into<Operand<'g>>);
        argmax argmin expand_dims squeeze: (axis: i32);
        reshape: (shape: impl Into<Operand<'g>>);
        transpose: (perm: impl Into<Operand<'g>>);
        tile: (multiples: impl Into<Operand<'g>>);
        pad: (amounts: &[[i32; 2]]);
        slice: (begin: impl Into<Operand<'g>>, size: impl Into<Operand<'g>>);
        gather: (indices: impl Into<Operand<'g>>, axis: i32);
        cast: (dtype: DType);
        clip: (least: impl Into<Operand<'g>>, most: impl Into<Operand<'g>>);
        softmax_cross_entropy sparse_softmax_cross_entropy sigmoid_cross_entropy:
            (labels: impl Into<Operand<'g>>);
        squared_error: (targets: impl Into<Operand<'g>>);
        leaky_relu: (alpha: f32);
        conv2d depthwise_conv2d:
            (filter: impl Into<Operand<'g>>, strides: [u32; 2], padding: Padding);
    }
}
