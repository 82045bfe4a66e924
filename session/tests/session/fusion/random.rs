//! Random stacks of the layers that fusion looks for, with operands that broadcast in every way.

use session::build::{Output, Padding};

use super::Net;

const CHANNELS: [usize; 5] = [1, 3, 8, 17, 40];

#[derive(Clone, Copy)]
struct Images<'g> {
    x: Output<'g>,
    shape: [usize; 4],
}

#[test]
fn random_networks_give_what_their_ops_give() {
    let mut fused_steps = 0;
    for seed in 0..300 {
        let net = Net::new(seed);
        let shape = [1 + net.below(2), 1 + net.below(9), 1 + net.below(9), channels(&net)];
        let mut values = vec![Images { x: net.input(), shape }];
        for _ in 0..2 + net.below(8) {
            values.push(layer(&net, &values));
        }
        println!("seed {seed}");
        let kernels = net.compare(values[values.len() - 1].x, &shape).unwrap();
        fused_steps += kernels.iter().filter(|&&name| name == "PackedConv").count();
    }
    assert!(fused_steps > 100, "only {fused_steps} convolutions were packed");
}

fn channels(net: &Net) -> usize {
    CHANNELS[net.below(CHANNELS.len())]
}

fn layer<'g>(net: &'g Net, values: &[Images<'g>]) -> Images<'g> {
    let Images { x, mut shape } = values[values.len() - 1];
    let x = match net.below(13) {
        0 | 1 => {
            let (taps, stride, outputs) = (1 + 2 * net.below(2), 1 + net.below(2), channels(net));
            let filter = net.weights(&[taps, taps, shape[3], outputs]) / (taps as f64 * 2.0);
            shape = [shape[0], shape[1].div_ceil(stride), shape[2].div_ceil(stride), outputs];
            x.conv2d(filter, [stride as u32; 2], Padding::Same)
        }
        2 => {
            let padded = x.pad(&[[0, 0], [2, 0], [1, 1], [0, 0]]);
            padded.depthwise_conv2d(net.weights(&[3, 3, shape[3], 1]), [1, 1], Padding::Valid)
        }
        3 => {
            let (inputs, outputs) = (shape[3], channels(net));
            shape[3] = outputs;
            let rows = x.reshape([-1, inputs as i32]).matmul(net.weights(&[inputs, outputs]));
            rows.reshape(shape.map(|size| size as i32))
        }
        4 => x.bias_add(net.weights(&[shape[3]])),
        5 | 6 => arithmetic(net, x, constant_for(net, shape)),
        7 => {
            let alike: Vec<_> = values.iter().filter(|value| value.shape == shape).collect();
            arithmetic(net, x, alike[net.below(alike.len())].x)
        }
        8 => [x.relu(), x.relu6(), x.tanh(), x.leaky_relu(0.1), x * x.sigmoid()][net.below(5)],
        9 => arithmetic(net, net.mean(x, [&[1, 2][..], &[3], &[0]][net.below(3)]).sigmoid(), x),
        10 => {
            let padded = x.pad(&[[0, 0], [1, 1], [1, 1], [0, 0]]);
            padded.max_pool([3, 3], [1, 1], Padding::Valid)
        }
        11 => {
            let mean_square = net.mean(x.square(), &[[-1, 3, 2][net.below(3)]]);
            x * (mean_square + 0.1).rsqrt() * constant_for(net, shape)
        }
        _ => {
            shape.swap(1, 2);
            x.transpose([0, 3, 1, 2]).transpose([0, 3, 2, 1])
        }
    };
    Images { x, shape }
}

/// Weights that have some of the last axes of `shape`, and 1 on the others.
fn constant_for(net: &Net, shape: [usize; 4]) -> Output<'_> {
    let sizes = shape.map(|size| if net.below(2) == 0 { size } else { 1 });
    net.weights(&sizes[net.below(5)..])
}

fn arithmetic<'g>(net: &Net, a: Output<'g>, b: Output<'g>) -> Output<'g> {
    let (a, b) = if net.below(2) == 0 { (a, b) } else { (b, a) };
    match net.below(5) {
        0 => a + b,
        1 => a - b,
        2 => a * b,
        3 => a / (b.abs() + 1.0),
        _ => a.maximum(b),
    }
}
