//! Pooling against its definition.

use proptest::prelude::*;
use tensorill_kernels::{Pooling, max_pool_gradient, pool};

use crate::support::{STALE, check, config, data};
use crate::window::{Sliding, sliding};

fn naive_pool(sliding: &Sliding, pooling: Pooling, channels: usize, input: &[f32]) -> Vec<f64> {
    let mut results = Vec::new();
    for pixel in 0..sliding.outputs() {
        let taps: Vec<_> = (0..sliding.taps()).map(|tap| sliding.read(pixel, tap)).collect();
        let within_padding = taps.iter().filter(|tap| tap.1).count();
        results.extend((0..channels).map(|channel| {
            let values =
                taps.iter().filter_map(|tap| Some(f64::from(input[tap.0? * channels + channel])));
            match pooling {
                Pooling::Max => values.fold(f64::NEG_INFINITY, f64::max),
                Pooling::FiniteMax => values.fold(f32::MIN.into(), f64::max),
                Pooling::Average => values.clone().sum::<f64>() / values.count().max(1) as f64,
                Pooling::AverageWithPadding => values.sum::<f64>() / within_padding.max(1) as f64,
            }
        }));
    }
    results
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn gradient_goes_to_the_first_maximum(sliding in sliding(), channels in 0..40usize, mut data in data()) {
        let input = Vec::from_iter(data.floats(sliding.inputs() * channels).iter().map(|x| (2.0 * x).round()));
        let (cotangent, maxima) = (data.finite(sliding.outputs() * channels), naive_pool(&sliding, Pooling::Max, channels, &input));
        let mut expected = vec![0.0; input.len()];
        for (at, &slope) in cotangent.iter().enumerate() {
            let places = (0..sliding.taps()).filter_map(|tap| sliding.read(at / channels, tap).0);
            let winner = places.map(|place| place * channels + at % channels).find(|&place| f64::from(input[place]) == maxima[at]);
            winner.into_iter().for_each(|place| expected[place] += f64::from(slope));
        }
        check(&expected, 1e-5, |cpu| {
            let mut gradient = vec![STALE; input.len()];
            let Sliding { batch, windows, extents } = &sliding;
            max_pool_gradient(cpu, [*batch, channels], windows, extents, [&input, &cotangent], &mut gradient);
            gradient
        });
    }

    #[test]
    fn any_window(
        sliding in sliding(),
        pooling in prop::sample::select(&[Pooling::Max, Pooling::FiniteMax, Pooling::Average, Pooling::AverageWithPadding][..]),
        channels in 0..90usize,
        mut data in data(),
    ) {
        let input = data.floats(sliding.inputs() * channels);
        let expected = naive_pool(&sliding, pooling, channels, &input);
        check(&expected, 1e-6, |cpu| {
            let mut output = vec![STALE; expected.len()];
            let Sliding { batch, windows, extents } = &sliding;
            pool(cpu, pooling, [*batch, channels], windows, extents, &input, &mut output);
            output
        });
    }
}
