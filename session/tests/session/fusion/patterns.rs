//! What each fusion recognises, and how it steps aside.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI, SQRT_2};

use session::DType;
use session::build::{Output, Padding};

use super::Net;

#[track_caller]
fn check(
    shape: &[usize],
    kernels: &[&str],
    model: impl for<'g> Fn(&'g Net, Output<'g>) -> Output<'g>,
) {
    let net = Net::new(1);
    assert_eq!(net.compare(model(&net, net.input()), shape).unwrap(), kernels);
}

#[test]
fn a_residual_block_is_one_step() {
    check(&[2, 9, 7, 5], &["PackedConv"], |net, x| {
        let padded = x.pad(&[[0, 0], [1, 1], [2, 0], [0, 0]]);
        let y = padded.conv2d(net.weights(&[3, 3, 5, 5]), [1, 1], Padding::Valid);
        (y.bias_add(net.weights(&[5])) * net.weights(&[5]) - 0.5 + x).relu()
    });
}

/// Large images go by bands, whose joins these sizes put in many places, and small ones whole.
#[test]
fn a_bottleneck_is_one_step() {
    let (same, valid) = (Padding::Same, Padding::Valid);
    let blocks = [
        ([3, 37, 41], 3, 1, same),
        ([1, 61, 50], 5, 2, same),
        ([2, 44, 39], 3, 2, valid),
        ([1, 5, 4], 3, 1, same),
    ];
    for ([batch, height, width], taps, stride, padding) in blocks {
        check(&[batch, height, width, 3], &["Bottleneck"], |net, x| {
            let y =
                x.conv2d(net.weights(&[1, 1, 3, 68]), [1, 1], valid).bias_add(net.weights(&[68]));
            let y =
                y.relu6().depthwise_conv2d(net.weights(&[taps, taps, 68, 1]), [stride; 2], padding);
            let y = y.tanh().conv2d(net.weights(&[1, 1, 68, 3]), [1, 1], valid);
            if stride == 1 { y + x } else { y }
        });
    }
}

#[test]
fn a_residual_may_broadcast_the_product() {
    check(&[1, 4], &["Tile", "PackedMatMul"], |net, x| {
        (x.matmul(net.weights(&[4, 4])) + x.tile([3, 1])).tanh()
    });
}

#[test]
fn spelt_out_activations_join_the_product() {
    type Spelling = for<'g> fn(Output<'g>) -> Output<'g>;
    let spellings: [Spelling; 6] = [
        |x| x * x.sigmoid(),
        |x| 0.5 * x * (1.0 + (x / SQRT_2).erf()),
        |x| ((x * FRAC_1_SQRT_2).erf() * 0.5 + 0.5) * x,
        |x| x * 0.5 * (1.0 + (FRAC_2_PI.sqrt() * (x + 0.044715 * x.pow(3.0))).tanh()),
        |x| x * (x + 3.0).relu6() / 6.0,
        |x| (x + 3.0).relu6() * (1.0 / 6.0) * x,
    ];
    for activation in spellings {
        check(&[3, 17], &["PackedMatMul"], |net, x| activation(x.matmul(net.weights(&[17, 19]))));
    }
}

#[test]
fn a_formula_with_another_constant_is_no_gelu() {
    let net = Net::new(1);
    let x = net.input().matmul(net.weights(&[17, 19]));
    assert!(net.compare(0.5 * x * (1.0 + (x * 0.7).erf()), &[3, 17]).unwrap().len() > 1);
}

fn layer_norm<'g>(net: &'g Net, x: Output<'g>, axis: i32, len: usize) -> Output<'g> {
    let centered = x - net.mean(x, &[axis]);
    let variance = net.mean(centered.square(), &[axis]);
    centered / (variance + 1e-5).sqrt() * net.weights(&[len]) + net.weights(&[len])
}

#[test]
fn norms_are_one_step() {
    check(&[2, 3, 21], &["LayerNorm"], |net, x| layer_norm(net, x, -1, 21));
    check(&[4, 21], &["LayerNorm"], |net, x| {
        x * (net.mean(x * x, &[1]) + 1e-6).rsqrt() * net.weights(&[21])
    });
}

#[test]
fn any_formula_for_the_variance_will_do() {
    type Variance = for<'g> fn(&'g Net, Output<'g>, Output<'g>) -> Output<'g>;
    let formulas: [Variance; 2] = [
        |net, x, mean| (net.mean(x * x, &[-1]) - mean.square()).maximum(0.0),
        |net, x, mean| net.mean((x - mean).square(), &[-1]) - net.mean(x - mean, &[-1]).square(),
    ];
    for variance in formulas {
        check(&[3, 21], &["LayerNorm"], |net, x| {
            let mean = net.mean(x, &[-1]);
            let factor = (variance(net, x, mean) + 1e-3).rsqrt() * net.weights(&[21]);
            x * factor + (-mean * factor + net.weights(&[21]))
        });
    }
}

#[test]
fn a_bias_by_heads_joins_the_product() {
    check(&[6, 5], &["PackedMatMul"], |net, x| {
        x.matmul(net.weights(&[5, 12])).reshape([2, 3, 4, 3]) + net.weights(&[4, 3])
    });
}

#[test]
fn items_of_a_list_are_multiplied_ahead_in_any_order() {
    for stride in [1, 7, 149] {
        let net = Net::new(1);
        let g = &net.g;
        let list = g.op("TensorListFromTensor").input(net.input()).input([2, 9]).output();
        let (weights, start) = (net.weights(&[9, 4]), [g.constant(0), net.weights(&[2, 4])]);
        let [_, state] = g.while_loop(
            start,
            |[turn, _]| turn.less(150),
            |[turn, state]| {
                let get =
                    g.op("TensorListGetItem").input(list).input((turn * stride).floor_mod(150));
                let item = get.input([2, 9]).attr("element_dtype", DType::F32).output();
                [turn + 1, state * 0.99 + item.matmul(weights)]
            },
        );
        assert!(net.compare(state, &[150, 2, 9]).unwrap().contains(&"HoistedMatMul"));
    }
}

#[test]
fn a_norm_over_another_axis_runs_op_by_op() {
    let net = Net::new(1);
    let kernels = net.compare(layer_norm(&net, net.input(), 1, 21), &[2, 3, 21]).unwrap();
    assert!(kernels.contains(&"Reduce"), "{kernels:?}");
}

#[test]
fn attention_reads_its_heads_by_strides() {
    check(&[2, 7, 3, 5], &["Attention"], |net, x| {
        let heads = x.transpose([0, 2, 1, 3]);
        let scores = heads.batch_matmul(x.transpose([0, 2, 3, 1])) / 2.0;
        let weights = (scores + net.weights(&[2, 1, 1, 7])).softmax();
        weights.batch_matmul(heads).transpose([0, 2, 1, 3])
    });
}

#[test]
fn channels_first_layers_transpose_only_at_their_borders() {
    let steps = ["Transpose", "PackedConv", "Concat", "PackedConv", "Transpose"];
    check(&[2, 3, 6, 5], &steps, |net, x| {
        let conv = |x, shape| {
            let conv = net.g.op("Conv2D").input(x).input(net.weights(shape));
            let conv = conv.attr("strides", vec![1i64; 4]).attr("padding", "SAME");
            conv.attr("data_format", "NCHW").output()
        };
        let y = (conv(x, &[3, 3, 3, 4]) + net.weights(&[4, 1, 1])).relu();
        conv(net.g.concat([y, y], 1), &[1, 1, 8, 2])
    });
}

#[test]
fn a_fused_step_blames_the_node_that_fails() {
    let net = Net::new(1);
    let product = net.input().matmul(net.weights(&[4, 5])).named("layer");
    let error = net.compare((product + net.weights(&[5])).relu(), &[2, 3]).unwrap_err();
    assert!(error.contains("'layer'") && error.contains("[2, 3]"), "{error}");
}
