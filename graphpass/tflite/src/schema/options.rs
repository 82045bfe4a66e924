//! The options of each built-in op.

use Kind::*;

/// How an option is stored.
#[derive(Clone, Copy)]
pub enum Kind {
    /// With its default.
    Int(i32),
    Long,
    Float,
    /// With its default.
    Flag(bool),
    Choice(&'static [&'static str]),
    Type,
    Ints,
    Floats,
    Text,
    Subgraph,
    Subgraphs,
    /// It only repeats what the tensors or a subgraph say.
    Redundant,
}

/// The kind of table that holds an op's options, by its code in one of an operator's two unions.
#[derive(Clone, Copy)]
pub enum Union {
    First(u8),
    Second(u8),
}

type Field = (&'static str, Kind);

const ACTIVATION: Field = (
    "fused_activation_function",
    Choice(&["NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH", "SIGN_BIT"]),
);
const PADDING: Field = ("padding", Choice(&["SAME", "VALID"]));
const STRIDE_D: Field = ("stride_d", Int(0));
const STRIDE_H: Field = ("stride_h", Int(0));
const STRIDE_W: Field = ("stride_w", Int(0));
const DILATION_D: Field = ("dilation_d_factor", Int(1));
const DILATION_H: Field = ("dilation_h_factor", Int(1));
const DILATION_W: Field = ("dilation_w_factor", Int(1));
const ASYMMETRIC: Field = ("asymmetric_quantize_inputs", Flag(false));
const CELL_CLIP: Field = ("cell_clip", Float);
const PROJ_CLIP: Field = ("proj_clip", Float);
const TIME_MAJOR: Field = ("time_major", Flag(false));
const MERGE_OUTPUTS: Field = ("merge_outputs", Flag(false));
const ALIGN_CORNERS: Field = ("align_corners", Flag(false));
const HALF_PIXELS: Field = ("half_pixel_centers", Flag(false));
const AXIS: Field = ("axis", Int(0));
const REDUNDANT: Field = ("", Redundant);

/// The fields are in the order of their numbers.
#[rustfmt::skip]
pub fn options_of(op: &str) -> (Union, &'static [Field]) {
    let (code, fields): (u8, &[Field]) = match op {
        "CONV_2D" => (1, &[PADDING, STRIDE_W, STRIDE_H, ACTIVATION, DILATION_W, DILATION_H, REDUNDANT]),
        "DEPTHWISE_CONV_2D" => (2, &[PADDING, STRIDE_W, STRIDE_H, REDUNDANT, ACTIVATION, DILATION_W, DILATION_H]),
        "AVERAGE_POOL_2D" | "L2_POOL_2D" | "MAX_POOL_2D" => (5, &[
            PADDING, STRIDE_W, STRIDE_H, ("filter_width", Int(0)), ("filter_height", Int(0)), ACTIVATION,
        ]),
        "SVDF" => (6, &[("rank", Int(0)), ACTIVATION, ASYMMETRIC]),
        "RNN" => (7, &[ACTIVATION, ASYMMETRIC]),
        "FULLY_CONNECTED" => (8, &[
            ACTIVATION, ("weights_format", Choice(&["DEFAULT", "SHUFFLED4x16INT8"])),
            ("keep_num_dims", Flag(false)), ASYMMETRIC, REDUNDANT,
        ]),
        "SOFTMAX" => (9, &[("beta", Float)]),
        "CONCATENATION" => (10, &[AXIS, ACTIVATION]),
        "ADD" => (11, &[ACTIVATION, REDUNDANT]),
        "L2_NORMALIZATION" => (12, &[ACTIVATION]),
        "LOCAL_RESPONSE_NORMALIZATION" => (13, &[("radius", Int(0)), ("bias", Float), ("alpha", Float), ("beta", Float)]),
        "LSTM" => (14, &[ACTIVATION, CELL_CLIP, PROJ_CLIP, ("kernel_type", Choice(&["FULL", "BASIC"])), ASYMMETRIC]),
        "RESIZE_BILINEAR" => (15, &[REDUNDANT, REDUNDANT, ALIGN_CORNERS, HALF_PIXELS]),
        "RESHAPE" => (17, &[("new_shape", Ints)]),
        "SPACE_TO_DEPTH" => (19, &[("block_size", Int(0))]),
        "MUL" => (21, &[ACTIVATION]),
        "GATHER" => (23, &[AXIS, ("batch_dims", Int(0))]),
        "MEAN" | "REDUCE_ALL" | "REDUCE_ANY" | "REDUCE_MAX" | "REDUCE_MIN" | "REDUCE_PROD" | "SUM" => {
            (27, &[("keep_dims", Flag(false))])
        }
        "SUB" => (28, &[ACTIVATION, REDUNDANT]),
        "DIV" => (29, &[ACTIVATION]),
        "SQUEEZE" => (30, &[("squeeze_dims", Ints)]),
        "UNIDIRECTIONAL_SEQUENCE_RNN" => (31, &[TIME_MAJOR, ACTIVATION, ASYMMETRIC]),
        "STRIDED_SLICE" => (32, &[
            ("begin_mask", Int(0)), ("end_mask", Int(0)), ("ellipsis_mask", Int(0)),
            ("new_axis_mask", Int(0)), ("shrink_axis_mask", Int(0)), ("offset", Flag(false)),
        ]),
        "SPLIT" => (35, &[REDUNDANT]),
        "CAST" => (37, &[REDUNDANT, REDUNDANT]),
        "ARG_MAX" => (40, &[REDUNDANT]),
        "TRANSPOSE_CONV" => (49, &[PADDING, STRIDE_W, STRIDE_H, ACTIVATION, REDUNDANT]),
        "SPARSE_TO_DENSE" => (50, &[("validate_indices", Flag(false))]),
        "SHAPE" => (55, &[REDUNDANT]),
        "ARG_MIN" => (57, &[REDUNDANT]),
        "FAKE_QUANT" => (58, &[("min", Float), ("max", Float), ("num_bits", Int(0)), ("narrow_range", Flag(false))]),
        "PACK" => (59, &[REDUNDANT, AXIS]),
        "ONE_HOT" => (61, &[AXIS]),
        "UNPACK" => (64, &[REDUNDANT, AXIS]),
        "BIDIRECTIONAL_SEQUENCE_LSTM" => (69, &[
            ACTIVATION, CELL_CLIP, PROJ_CLIP, MERGE_OUTPUTS, ("time_major", Flag(true)), ASYMMETRIC,
        ]),
        "BIDIRECTIONAL_SEQUENCE_RNN" => (70, &[TIME_MAJOR, ACTIVATION, MERGE_OUTPUTS, ASYMMETRIC]),
        "UNIDIRECTIONAL_SEQUENCE_LSTM" => (71, &[
            ACTIVATION, CELL_CLIP, PROJ_CLIP, TIME_MAJOR, ASYMMETRIC, ("diagonal_recurrent_tensors", Flag(false)),
        ]),
        "RESIZE_NEAREST_NEIGHBOR" => (74, &[ALIGN_CORNERS, HALF_PIXELS]),
        "LEAKY_RELU" => (75, &[("alpha", Float)]),
        "MIRROR_PAD" => (77, &[("mode", Choice(&["REFLECT", "SYMMETRIC"]))]),
        "SPLIT_V" => (79, &[REDUNDANT]),
        "UNIQUE" => (80, &[REDUNDANT]),
        "REVERSE_SEQUENCE" => (87, &[("seq_dim", Int(0)), ("batch_dim", Int(0))]),
        "IF" => (92, &[("then_branch", Subgraph), ("else_branch", Subgraph)]),
        "WHILE" => (93, &[("cond", Subgraph), ("body", Subgraph)]),
        "DEPTH_TO_SPACE" => (94, &[("block_size", Int(0))]),
        "BATCH_MATMUL" => (101, &[("adj_x", Flag(false)), ("adj_y", Flag(false)), ASYMMETRIC]),
        "CUMSUM" => (102, &[("exclusive", Flag(false)), ("reverse", Flag(false))]),
        "CALL_ONCE" => (103, &[("init", Subgraph)]),
        "CONV_3D" | "CONV_3D_TRANSPOSE" => (106, &[
            PADDING, STRIDE_D, STRIDE_W, STRIDE_H, ACTIVATION, DILATION_D, DILATION_W, DILATION_H,
        ]),
        "HASHTABLE" => (107, &[("table_id", Int(0)), ("key_dtype", Type), ("value_dtype", Type)]),
        "VAR_HANDLE" => (111, &[("container", Text), ("shared_name", Text)]),
        "MULTINOMIAL" | "RANDOM_STANDARD_NORMAL" | "RANDOM_UNIFORM" => (114, &[("seed", Long), ("seed2", Long)]),
        "BUCKETIZE" => (115, &[("boundaries", Floats)]),
        "GELU" => (116, &[("approximate", Flag(false))]),
        "STABLEHLO_COMPOSITE" => return (Union::Second(21), &[
            ("name", Text), ("decomposition", Subgraph), REDUNDANT, REDUNDANT, REDUNDANT,
        ]),
        "STABLEHLO_CASE" => return (Union::Second(23), &[("branches", Subgraphs)]),
        _ => (0, &[]),
    };
    (Union::First(code), fields)
}
