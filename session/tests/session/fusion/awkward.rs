//! Data on which a change in the last bits shows: zeros, outliers, subnormals and ties.

use session::build::{Output, Padding};
use session::{DType, Tensor};

use super::Net;

const SHAPE: [usize; 4] = [1, 6, 7, 5];
const CONSTANTS: [f32; 10] = [25.0, 0.04, 3.0, 0.1, 0.5, 255.0, -7.0, 12_582_912.0, 1e-30, 1e20];

fn awkward(net: &Net, shape: &[usize]) -> Tensor {
    let palette: &[f32] = [
        &[1.0][..],
        &[0.0, 0.0, 0.0, 1.0],
        &[0.5, 1.5, -2.5, 3.0, 255.0],
        &[0.3, -0.7, 0.0, 1e8],
        &[1e-39, -1e-41, 0.0, 1e-20],
    ][net.below(5)];
    let values = (0..shape.iter().product()).map(|_| palette[net.below(palette.len())]);
    Tensor::from_vec(shape, values.collect()).unwrap()
}

fn product<'g>(net: &'g Net, weights: impl Fn(&[usize]) -> Tensor) -> Output<'g> {
    let (x, weights) = (net.input(), |shape: &[usize]| net.g.constant(weights(shape)));
    match net.below(3) {
        0 => x.conv2d(weights(&[3, 3, 5, 4]), [1, 1], Padding::Same),
        1 => x.depthwise_conv2d(weights(&[5, 5, 5, 1]), [1, 1], Padding::Same),
        _ => x.reshape([-1, 5]).matmul(weights(&[5, 9])),
    }
}

fn with_constants<'g>(net: &'g Net, product: Output<'g>) -> Output<'g> {
    (0..1 + net.below(3)).fold(product, |y, _| {
        let constant = net.g.constant(Tensor::scalar(CONSTANTS[net.below(CONSTANTS.len())]));
        [y + constant, y - constant, y * constant, y / constant, y + constant - constant]
            [net.below(5)]
    })
}

fn assert_same(net: &Net, y: Output<'_>, seed: u64) {
    let [fused, plain] = net.run_both_ways(y, awkward(net, &SHAPE)).map(|run| run.unwrap().0);
    assert!(fused[0].is_close(&plain[0], 0.0, 0.0), "seed {seed}:\n{}\n{}", fused[0], plain[0]);
}

#[test]
fn a_step_function_sees_the_same_values_fused_or_not() {
    for seed in 0..400 {
        let net = Net::new(seed);
        let y = with_constants(&net, product(&net, |shape| net.tensor(shape)));
        // A large factor turns the last bits into whole steps.
        let y = [y, y.relu(), y * y.sigmoid(), y.reshape([-1])][net.below(4)] * 1e7;
        let steps = [y.floor(), y.cast(DType::I64), y.greater_equal(1e7), y.greater(0.0)];
        assert_same(&net, steps[net.below(4)], seed);
    }
}

#[test]
fn sums_of_round_weights_are_the_same_fused_or_not() {
    for seed in 0..400 {
        let net = Net::new(seed);
        let round = |shape: &[usize]| {
            let values = (0..shape.iter().product()).map(|_| [1f32, 1.0, -2.0, 0.0][net.below(4)]);
            Tensor::from_vec(shape, values.collect()).unwrap()
        };
        assert_same(&net, with_constants(&net, product(&net, round)), seed);
    }
}

#[test]
fn adding_and_subtracting_a_large_number_still_rounds() {
    let net = Net::new(1);
    let y = product(&net, |shape| net.tensor(shape)) + 12_582_912.0 - 12_582_912.0;
    let [fused, _] = net.run_both_ways(y, net.tensor(&SHAPE));
    assert!(fused.unwrap().0[0].as_slice::<f32>().unwrap().iter().all(|y| y.fract() == 0.0));
}
