//! Convolutions against their definition.

use proptest::prelude::*;
use tensorill_kernels::{Convolution, Filter};

use crate::support::{Data, TestEpilogue, check, config, data};
use crate::window::{Sliding, axis, sliding};

fn naive_convolution(sliding: &Sliding, filter: &Filter, input: &[f32]) -> Vec<f64> {
    let (inputs, outputs) = (filter.input_channels, filter.output_channels);
    let (group_inputs, group_outputs) = (inputs / filter.groups, outputs / filter.groups);
    let mut sums = vec![0.0; sliding.outputs() * outputs];
    for [to, tap, from] in sliding.meetings() {
        for o in 0..outputs {
            let scale = filter.scale.map_or(1.0, |scale| scale[o]);
            for i in 0..group_inputs {
                let at =
                    tap * filter.tap_stride + i * filter.input_stride + o * filter.output_stride;
                let value = input[from * inputs + o / group_outputs * group_inputs + i];
                sums[to * outputs + o] += f64::from(value) * f64::from(filter.weights[at] * scale);
            }
        }
    }
    sums
}

fn check_convolution(sliding: &Sliding, [groups, inputs, outputs]: [usize; 3], mut data: Data) {
    let (taps, outputs) = (sliding.taps(), groups * outputs);
    let layouts =
        [[inputs * outputs, outputs, 1], [1, taps, inputs * taps], [inputs * outputs, 1, inputs]];
    let [tap_stride, input_stride, output_stride] = layouts[data.below(3)];
    let weights = data.finite(taps * inputs * outputs);
    let scale = (data.below(2) == 0).then(|| data.finite(outputs));
    let filter = Filter {
        weights: &weights,
        tap_stride,
        input_stride,
        output_stride,
        windows: &sliding.windows,
        input_channels: groups * inputs,
        output_channels: outputs,
        groups,
        scale: scale.as_deref(),
    };
    let input = data.floats(sliding.inputs() * groups * inputs);
    let epilogue = TestEpilogue::new(&mut data, sliding.outputs(), outputs);
    check(&epilogue.apply(&naive_convolution(sliding, &filter, &input)), 1e-4, |cpu| {
        let mut output = epilogue.output();
        let convolution = Convolution::new(cpu, &filter).unwrap();
        convolution.run(cpu, sliding.batch, &sliding.extents, &input, &epilogue.get(), &mut output);
        output
    });
}

/// Groups, and the input and output channels of each.
pub fn channels() -> impl Strategy<Value = [usize; 3]> {
    prop_oneof![
        [1..2usize, 0..6usize, 0..80usize],
        [1..2usize, 1..40usize, 1..10usize],
        [1..2usize, 30..40usize, 10..36usize],
        [2..5usize, 0..10usize, 1..20usize],
    ]
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn dense_and_grouped(sliding in sliding(), channels in channels(), data in data()) {
        check_convolution(&sliding, channels, data);
    }

    #[test]
    fn depthwise(
        sliding in sliding(),
        groups in 2..50usize,
        multiplier in prop_oneof![3 => Just(1), 1 => 2..6usize],
        data in data(),
    ) {
        check_convolution(&sliding, [groups, 1, multiplier], data);
    }
}

proptest! {
    #![proptest_config(config(16))]

    #[test]
    fn three_by_three(
        [height, width] in [1..19usize, 1..19],
        pads in [0..3usize, 0..3],
        batch in 1..3usize,
        channels in [1..2usize, 16..50usize, 16..70usize],
        data in data(),
    ) {
        let axes = [height, width].map(|input| axis([3, 1, 1], input, pads, 0));
        check_convolution(&Sliding::new(batch, axes.to_vec()), channels, data);
    }
}

#[test]
fn a_deep_filter_takes_several_passes() {
    let sliding = Sliding::new(1, vec![axis([3, 2, 1], 5, [1, 1], 0); 2]);
    check_convolution(&sliding, [1, 950, 17], Data::tame(1));
}

#[test]
fn vast_strides_and_padding_cost_nothing() {
    let far = 1 << 40;
    for window in [[2, far, 1], [2, far, far]] {
        let sliding = Sliding::new(1, vec![axis(window, 3, [far, far], 0)]);
        check_convolution(&sliding, [1, 2, 3], Data::tame(1));
        check_convolution(&sliding, [3, 1, 1], Data::tame(1));
    }
}
