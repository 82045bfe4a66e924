//! Convolutions against their definition.

use proptest::prelude::*;
use tensorill_kernels::{
    Convolution, Epilogue, Extent, Filter, TransposedConvolution, add_filter_gradient,
};

use crate::support::{Data, STALE, TestEpilogue, check, config, cpus, data, is_close};
use crate::window::{Sliding, axis, sliding};

pub fn naive_convolution(sliding: &Sliding, filter: &Filter, input: &[f32]) -> Vec<f64> {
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
    fn filter_gradient(
        [pixels, runs, columns] in [1..300usize, 1..20usize, 1..70usize],
        run in prop::sample::select(&[1usize, 1, 1, 24, 32, 48, 64, 96][..]),
        one_in in prop::sample::select(&[1usize, 8][..]),
        mut data in data(),
    ) {
        let runs = runs.min(1 + 100 / run);
        let rows = runs * run;
        let (images, mut cotangent, start) = (data.floats(200), data.finite(pixels * columns), data.finite(rows * columns));
        cotangent.iter_mut().filter(|_| data.below(one_in) > 0).for_each(|slope| *slope = 0.0);
        let [origins, firsts] = [pixels, runs].map(|count| Vec::from_iter((0..count).map(|_| data.below(50))));
        let offsets = Vec::from_iter(firsts.into_iter().flat_map(|first| first..first + run));
        let sum = |at: usize| {
            let term = |pixel: usize| f64::from(images[origins[pixel] + offsets[at / columns]]) * f64::from(cotangent[pixel * columns + at % columns]);
            f64::from(start[at]) + (0..pixels).map(term).sum::<f64>()
        };
        check(&Vec::from_iter((0..rows * columns).map(sum)), 1e-4, |cpu| {
            let mut sums = start.clone();
            add_filter_gradient(cpu, &images, [&origins, &offsets], &cotangent, &mut sums);
            sums
        });
    }

    /// The transposed convolution sends values back along the taps of an ordinary one.
    #[test]
    fn transposed(
        forward in sliding(),
        [groups, inputs, outputs] in prop_oneof![3 => channels(), 1 => [2..30usize, 1..2, 1..3]],
        mut data in data(),
    ) {
        let (taps, input_channels, output_channels) = (forward.taps(), groups * inputs, groups * outputs);
        let layouts = [[outputs * input_channels, 1, input_channels], [1, outputs * taps, taps]];
        let [tap_stride, input_stride, output_stride] = layouts[data.below(2)];
        let (weights, scale) = (data.finite(taps * input_channels * outputs), data.finite(output_channels));
        let input = data.floats(forward.outputs() * input_channels);
        let mut sums = vec![0.0; forward.inputs() * output_channels];
        for [from, tap, to] in forward.meetings() {
            for (i, o) in (0..input_channels).flat_map(|i| (0..outputs).map(move |o| (i, o))) {
                let channel = i / inputs * outputs + o;
                let weight = weights[tap * tap_stride + i * input_stride + o * output_stride] * scale[channel];
                sums[to * output_channels + channel] += f64::from(input[from * input_channels + i] * weight);
            }
        }
        let filter = Filter {
            weights: &weights, tap_stride, input_stride, output_stride, windows: &forward.windows,
            input_channels, output_channels, groups, scale: Some(&scale),
        };
        let reverse = |extent: &Extent| Extent { input: extent.output, output: extent.input, ..*extent };
        let extents: Vec<_> = forward.extents.iter().map(reverse).collect();
        let epilogue = TestEpilogue::new(&mut data, forward.inputs(), output_channels);
        check(&epilogue.apply(&sums), 1e-4, |cpu| {
            let mut output = epilogue.output();
            let convolution = TransposedConvolution::new(cpu, &filter).unwrap();
            convolution.run(cpu, forward.batch, &extents, &input, &epilogue.get(), &mut output);
            output
        });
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

    #[test]
    fn groups_that_share_a_vector(
        sliding in sliding(),
        groups in 2..12usize,
        outputs in prop::sample::select(&[2, 4, 8][..]),
        mut data in data(),
    ) {
        check_convolution(&sliding, [groups, 1 + data.below(outputs), outputs], data);
    }
}

proptest! {
    #![proptest_config(config(16))]

    #[test]
    fn large_enough_for_winograd(
        window in prop::sample::select(&[[3, 3], [3, 3], [1, 3], [1, 5]][..]),
        [inputs, outputs] in [33..90usize, 33..90],
        width in 8..19usize,
        pads in [0..3usize, 0..3],
        data in data(),
    ) {
        let height = 3 + 1_500_000 / (window[0] * window[1] * inputs * outputs * (width - 4));
        let axes = [(window[0], height), (window[1], width)].map(|(size, input)| axis([size, 1, 1], input, pads, 0));
        check_convolution(&Sliding::new(2, axes.to_vec()), [1, inputs, outputs], data);
    }
}

/// Few tiles transform the weights pass by pass, and many share one transformation.
#[test]
fn winograd_keeps_nans_and_infinities_to_the_outputs_that_read_them() {
    for (seed, side, channels) in [(1, 13, [1, 70, 67]), (2, 38, [1, 35, 21])] {
        let sliding = Sliding::new(1, vec![axis([3, 1, 1], side, [1, 1], 0); 2]);
        check_convolution(&sliding, channels, Data::wild(seed));
    }
    let sliding = Sliding::new(1, vec![axis([5, 1, 1], 150, [2, 2], 0)]);
    check_convolution(&sliding, [1, 140, 33], Data::wild(3));
}

#[test]
fn long_and_dilated_filters() {
    for (seed, (taps, dilation)) in
        (0..).zip([(3, 5), (4, 1), (5, 2), (7, 1), (7, 3), (11, 2), (9, 1)])
    {
        let pad = taps / 2 * dilation;
        let sliding = Sliding::new(2, vec![axis([taps, 1, dilation], 443, [pad, pad], 0)]);
        let data = if seed % 2 == 0 { Data::tame(seed) } else { Data::wild(seed) };
        check_convolution(&sliding, [1, 48, 35], data);
    }
    for (gaps, pad, data) in
        [([2, 2], 2, Data::tame(7)), ([3, 1], 0, Data::wild(8)), ([2, 4], 4, Data::tame(9))]
    {
        let sliding =
            Sliding::new(2, gaps.map(|gap| axis([3, 1, gap], 23, [pad.min(gap); 2], 0)).to_vec());
        check_convolution(&sliding, [1, 40, 35], data);
    }
    // So few tiles that each block transforms the weights for itself.
    let sliding = Sliding::new(1, vec![axis([7, 1, 1], 130, [3, 3], 0)]);
    check_convolution(&sliding, [1, 80, 64], Data::tame(9));
    for gap in [2, 4] {
        let sliding = Sliding::new(1, vec![axis([3, 1, gap], 25, [gap, 1], 0); 2]);
        check_convolution(&sliding, [35, 1, 1], Data::wild(gap as u64));
    }
}

/// An output's error may be in proportion to its own products, and to nothing else in its tile.
#[test]
fn winograd_keeps_zeros_outliers_and_exact_sums() {
    const CHANNELS: usize = 40;
    for (seed, window) in (0..18).zip([[3, 3], [1, 3], [1, 5]].into_iter().cycle()) {
        let mut data = Data::tame(seed);
        let sides = window.map(|size| axis([size, 1, 1], 27, [data.below(size), size / 2], 0));
        let sliding = Sliding::new(1, sides.to_vec());
        let mut weights = data.finite(sliding.taps() * CHANNELS * CHANNELS);
        let mut input = data.finite(sliding.inputs() * CHANNELS);
        let pixels = input.chunks_mut(CHANNELS);
        match seed / 3 {
            0 => pixels.filter(|_| data.below(8) > 0).for_each(|pixel| pixel.fill(0.0)),
            1 => pixels.step_by(31).for_each(|pixel| pixel[7] = 1e8),
            2 => pixels.step_by(29).for_each(|pixel| pixel.fill(-1e20)),
            3 => weights[..CHANNELS * CHANNELS].fill(1e-9),
            4 => weights.iter_mut().filter(|_| data.below(40) > 0).for_each(|weight| *weight = 0.0),
            _ => weights.iter_mut().chain(&mut input).for_each(|x| *x = (*x * 4.0).round()),
        }
        let filter = |weights| Filter {
            weights,
            tap_stride: CHANNELS * CHANNELS,
            input_stride: CHANNELS,
            output_stride: 1,
            windows: &sliding.windows,
            input_channels: CHANNELS,
            output_channels: CHANNELS,
            groups: 1,
            scale: None,
        };
        let magnitudes = |values: &[f32]| values.iter().map(|x| x.abs()).collect::<Vec<_>>();
        let weight_sizes = magnitudes(&weights);
        let sizes = naive_convolution(&sliding, &filter(&weight_sizes), &magnitudes(&input));
        let expected = naive_convolution(&sliding, &filter(&weights), &input);
        let tolerance = if seed / 3 == 5 { 0.0 } else { 1e-4 };
        for [cpu, _] in cpus() {
            let mut output = vec![STALE; expected.len()];
            let convolution = Convolution::new(cpu, &filter(&weights)).unwrap();
            convolution.run(cpu, 1, &sliding.extents, &input, &Epilogue::NONE, &mut output);
            for ((&got, &wanted), size) in output.iter().zip(&expected).zip(&sizes) {
                assert!(is_close(got, wanted, tolerance * size), "{seed}: {got} for {wanted}");
            }
        }
    }
}

#[test]
fn inputs_too_large_for_the_cache() {
    let sliding = Sliding::new(1, vec![axis([3, 2, 1], 90, [1, 1], 0); 2]);
    check_convolution(&sliding, [19, 1, 1], Data::tame(1));
    check_convolution(&sliding, [1, 9, 5], Data::tame(2));
    check_convolution(&sliding, [1, 9, 17], Data::tame(3));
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
