//! What an op means to the passes, whatever its format calls it.

use std::sync::Arc;

use ndtensor::{DType, Tensor};

/// What an op computes. Passes ask for roles and never match names.
///
/// A role is a promise. An op that differs from the description in any way, through an unusual
/// attribute say, must be [`Role::Opaque`], which is always safe. Negative axes count from the
/// end. Data is input 0 unless said otherwise. Broadcasting is NumPy's.
///
/// ```
/// use graphpass::{NamedOp, Operand, Role};
///
/// // One format has the permutation in the op, and another takes it as a second input.
/// let onnx = NamedOp::new("Transpose").with_role(Role::Transpose { perm: Operand::fixed([1, 0]) });
/// let tensorflow = NamedOp::new("Transpose").with_role(Role::Transpose { perm: Operand::Input(1) });
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Role {
    /// Nothing is known, beyond what the other methods of [`Operator`](crate::Operator) say.
    Opaque,

    /// A value given from outside: a placeholder, a graph's input or a body's argument.
    Parameter,
    /// A parameter that yields input 0 unless it is fed. One that is not among its graph's
    /// [`parameters`](crate::Graph::parameters) cannot be fed, so it is an `Identity`.
    ParameterWithDefault,
    /// This tensor.
    Constant(Tensor),
    /// Output `k` is input `k`, for each input.
    Identity,
    /// No inputs and no outputs: it only gathers control edges.
    NoOp,

    /// Sends input 0 to output 1 if input 1 is true, else to output 0. The other output is dead.
    Switch,
    /// Outputs its one live input and, as output 1, that input's slot as an `i32`.
    Merge,
    /// Carries input 0 into a loop frame.
    Enter {
        /// The frame's name.
        frame: Arc<str>,
        /// Whether every iteration sees the value, and not only the first.
        is_constant: bool,
    },
    /// Carries input 0 out of its loop frame.
    Exit,
    /// Carries input 0 to a `Merge` in the next iteration.
    NextIteration,
    /// Marks input 0 as the predicate of its loop.
    LoopCond,
    /// A `NoOp` that is live even when its control inputs are dead.
    ControlTrigger,

    /// Runs its one body on its inputs.
    Call,
    /// Runs body 0 if input 0 is true, else body 1. Both take all the other inputs.
    If,
    /// Runs the body that input 0 numbers, or the last if out of range, on the other inputs.
    Case,
    /// While body 0 gives true for the variables, replaces them with the results of body 1.
    While,
    /// ONNX's loop, which has one body.
    ///
    /// - Inputs: trip count (optional), condition (optional), carried values, captured values.
    /// - Body parameters: iteration, condition, carried values, captured values.
    /// - Body results: condition, carried values, scanned values.
    /// - Outputs: carried values, stacked scanned values.
    Loop {
        /// The number of carried values.
        carried: usize,
    },

    /// A variable whose output is a reference, which each consumer reads when it runs.
    RefVariable,
    /// The handle of a resource variable.
    VariableHandle,
    /// A snapshot of the variable whose handle is input 0.
    ReadVariable,
    /// Changes the variable whose reference or handle is input 0, and no other.
    WriteVariable,

    /// The sum of two numeric tensors, with broadcasting. Joining strings is not an `Add`.
    Add,
    /// Input 0 minus input 1, with broadcasting.
    Sub,
    /// The product of two tensors, with broadcasting.
    Mul,
    /// Input 0 over input 1, with broadcasting. Integers round toward zero, floats not at all.
    Div,
    /// The sum of one or more numeric tensors.
    AddN,
    /// Arithmetic negation.
    Neg,
    /// Logical negation.
    Not,
    /// Any other op with one output, each of whose elements depends only on the elements at the
    /// same place in the broadcast inputs.
    Elementwise {
        /// Whether it has two inputs that may be swapped without changing a bit of the result.
        commutative: bool,
        /// The output's element type.
        dtype: ElementType,
    },
    /// Converts each element to this type.
    Cast(DType),
    /// Output 0 has the type and shape of input 0: softmax, layer norm, a cumulative sum.
    SameShape,

    /// The dimensions `start..end` of the input, as in Python.
    Shape {
        /// The output's element type.
        dtype: DType,
        /// The first dimension.
        start: i64,
        /// The dimension after the last, or `None` for all the rest.
        end: Option<i64>,
    },
    /// The number of dimensions, as an `i32` scalar.
    Rank,
    /// The number of elements, as a scalar of this type.
    Size(DType),
    /// Permutes the axes.
    Transpose {
        /// For each output axis, the input axis. Absent reverses them.
        perm: Operand,
    },
    /// The same elements in another shape.
    Reshape {
        /// The new shape, in which one -1 stands for what is left.
        shape: Operand,
        /// Whether 0 stands for the input's dimension at that place, as is ONNX's default.
        zero_copies: bool,
    },
    /// Reshapes to a matrix whose rows are made of the axes before `axis`.
    Flatten {
        /// The first axis of the columns.
        axis: i64,
    },
    /// Drops axes of size 1.
    Squeeze {
        /// The axes to drop. Absent drops all of size 1.
        axes: Operand,
    },
    /// Inserts axes of size 1.
    Unsqueeze {
        /// Their places in the output.
        axes: Operand,
    },
    /// Broadcasts input 0 against the shape that input 1 holds.
    Expand,
    /// A tensor of the shape that input 0 holds, with one value throughout.
    Fill,
    /// The numbers from input 0 up to input 1, in steps of input 2.
    Range,
    /// Repeats input 0 along each axis as often as input 1 says.
    Tile,
    /// Joins all inputs, but for one that holds the axis, along an axis that they have.
    Concat {
        /// That axis.
        axis: Operand,
    },
    /// Joins all inputs along a new axis.
    Stack {
        /// The new axis.
        axis: i64,
    },
    /// One output for each index along an axis, which the outputs lack.
    Unstack {
        /// That axis.
        axis: i64,
    },
    /// Cuts a tensor into one piece for each output.
    Split {
        /// The slot of the tensor.
        data: usize,
        /// The axis to cut along.
        axis: Operand,
        /// The pieces' lengths. Absent makes them equal.
        sizes: Operand,
    },
    /// Picks from input 0 the indices in input 1, with no batch dimensions.
    Gather {
        /// The axis to pick along. Absent is 0.
        axis: Operand,
        /// Whether a negative index counts from the end (ONNX) or is an error (TensorFlow).
        wraps: bool,
    },
    /// ONNX's slice, whose bounds are clamped.
    Slice {
        /// The first index on each of `axes`.
        starts: Operand,
        /// The index after the last on each of `axes`.
        ends: Operand,
        /// The axes that are sliced. Absent is the leading ones.
        axes: Operand,
        /// The step on each of `axes`. Absent is 1.
        steps: Operand,
    },
    /// TensorFlow's slice: input 1 holds the starts and input 2 the sizes, -1 being all the rest.
    SliceBySize,
    /// TensorFlow's strided slice: inputs 1, 2 and 3 hold the starts, ends and steps.
    StridedSlice(SliceMasks),
    /// Pads every axis, in any mode.
    Pad {
        /// The amounts before and after each axis.
        pads: Operand,
        /// Whether they come in pairs by axis (TensorFlow), or all the befores first (ONNX).
        paired: bool,
    },
    /// Reduces over some axes, keeping the element type.
    Reduce {
        /// Those axes. Absent is all of them, and an empty list is none unless `empty_is_all`.
        axes: Operand,
        /// Whether the reduced axes stay, with size 1.
        keep_dims: bool,
        /// Whether an empty list of axes means all of them, as is ONNX's default.
        empty_is_all: bool,
    },

    /// A forward convolution of input 0 with the filter in input 1, plus an optional bias in 2.
    Conv(Arc<Conv>),
    /// A pooling over windows, whose output sizes round down.
    Pool(Arc<Window>),
    /// NumPy's `matmul` of inputs 0 and 1, plus an optional input 2 that broadcasts to it.
    MatMul {
        /// Whether the last two axes of input 0 are swapped first.
        transpose_a: bool,
        /// Whether the last two axes of input 1 are swapped first.
        transpose_b: bool,
    },
    /// Adds the vector in input 1 along the channel axis.
    BiasAdd(Layout),
    /// Batch norm for inference. The inputs are data, scale, offset, mean and variance.
    BatchNorm {
        /// What is added to the variance.
        epsilon: f32,
        /// Where the channels are.
        layout: Layout,
    },
}

impl Role {
    /// Whether it says all that its op computes. `Reduce`, for one, does not name the reducer.
    pub(crate) fn is_complete(&self) -> bool {
        use Role::*;
        matches!(self, Identity | Switch | Add | Sub | Mul | Div | AddN | Neg | Not | Cast(_))
            || matches!(self, Shape { .. } | Rank | Size(_) | Expand | Range | Tile | Gather { .. })
            || matches!(self, Transpose { .. } | Reshape { .. } | Flatten { .. } | Squeeze { .. })
            || matches!(self, Unsqueeze { .. } | Concat { .. } | Stack { .. } | Unstack { .. })
            || matches!(self, Split { .. } | Slice { .. } | SliceBySize | StridedSlice(_))
            || matches!(self, MatMul { .. } | BiasAdd(_) | BatchNorm { .. })
    }

    pub(crate) fn is_commutative(&self) -> bool {
        matches!(self, Role::Add | Role::Mul | Role::Elementwise { commutative: true, .. })
    }
}

/// Where an op finds a list of integers, which one format has as an attribute and another as an
/// input. A single integer is a list of one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operand {
    /// Not given.
    Absent,
    /// Part of the op.
    Fixed(Arc<[i64]>),
    /// In the input at this slot. If that is unconnected, the operand is absent.
    Input(usize),
    /// In the node's last input.
    LastInput,
}

impl Operand {
    /// An operand that is part of the op.
    pub fn fixed(numbers: impl Into<Arc<[i64]>>) -> Self {
        Operand::Fixed(numbers.into())
    }

    /// The slot that holds the operand, in a node with this many slots.
    pub(crate) fn slot(&self, slots: usize) -> Option<usize> {
        match self {
            Operand::Input(slot) => Some(*slot),
            Operand::LastInput => slots.checked_sub(1),
            Operand::Absent | Operand::Fixed(_) => None,
        }
    }
}

/// The element type of an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ElementType {
    /// That of the input at this slot.
    OfInput(usize),
    /// This one.
    Fixed(DType),
    /// Not said.
    Unknown,
}

/// Where the channel axis of an image is. The batch axis is always first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Layout {
    /// Axis 1, as in `NCHW`.
    ChannelsFirst,
    /// The last axis, as in `NHWC`.
    ChannelsLast,
}

/// The bit masks of TensorFlow's strided slice, one bit for each entry of its operands.
///
/// ```
/// // Python's `x[:, 0]`: the first entry has no start and no end, and the second drops its axis.
/// let masks = graphpass::SliceMasks { begin: 0b01, end: 0b01, shrink_axis: 0b10, ..Default::default() };
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SliceMasks {
    /// Entries whose start is ignored.
    pub begin: u32,
    /// Entries whose end is ignored.
    pub end: u32,
    /// The entry that stands for all axes not mentioned.
    pub ellipsis: u32,
    /// Entries that insert an axis.
    pub new_axis: u32,
    /// Entries that pick one index and drop the axis.
    pub shrink_axis: u32,
}

/// How a window is padded.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Padding {
    /// Not at all.
    Valid,
    /// So that each output size is the input size over the stride, rounded up.
    Same,
    /// By these amounts before and after each spatial axis.
    Explicit(Vec<(i64, i64)>),
}

/// A window that slides over the spatial axes. Each list has one entry for each of those axes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    /// Where the channels of the input and the output are.
    pub layout: Layout,
    /// The window's size. A convolution leaves it empty, as its filter tells.
    pub size: Vec<i64>,
    /// The steps. Empty is all 1.
    pub strides: Vec<i64>,
    /// The distances between taps. Empty is all 1.
    pub dilations: Vec<i64>,
    /// The padding.
    pub padding: Padding,
}

/// The geometry of a convolution.
///
/// ```
/// # use graphpass::{Conv, Layout, Padding, Role, Window};
/// let (layout, padding) = (Layout::ChannelsFirst, Padding::Explicit(vec![(1, 1); 2]));
/// let window = Window { layout, size: vec![], strides: vec![2, 2], dilations: vec![], padding };
/// let role = Role::Conv(Conv::OutputsFirst(window).into());
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Conv {
    /// The filter is `[outputs, inputs per group, spatial...]`, as in ONNX.
    OutputsFirst(Window),
    /// The filter is `[spatial..., inputs per group, outputs]`, as in TensorFlow.
    OutputsLast(Window),
    /// The filter is `[spatial..., inputs, multiplier]`, as in TensorFlow's depthwise convolution.
    Depthwise(Window),
}

impl Conv {
    /// The window that the filter slides in.
    pub fn window(&self) -> &Window {
        let (Conv::OutputsFirst(window) | Conv::OutputsLast(window) | Conv::Depthwise(window)) =
            self;
        window
    }
}
