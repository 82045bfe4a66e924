//! Quantised kernels against plain arithmetic. Integer results must be exact.

use proptest::prelude::*;
use tensorill_kernels::{
    Cpu, Encoding, Filter, IntegerConvolution, IntegerMatrix, IntegerOutput, Quantization,
    add_quantized, dequantize, integer_matmul, min_max, quantize,
};

use crate::conv::{channels, naive_convolution};
use crate::support::{Data, STALE, TestEpilogue, check, config, data, maximum, widen};
use crate::window::{Sliding, axis, sliding};

fn number(byte: u8, signed: bool) -> f32 {
    if signed { (byte as i8).into() } else { byte.into() }
}

fn naive_round(steps: f32, zero_point: u8, signed: bool) -> f64 {
    let lowest = if signed { -128.0 } else { 0.0 };
    (steps.round_ties_even() + number(zero_point, signed)).max(lowest).min(lowest + 255.0).into()
}

/// Bytes that favour the extremes, where products of pairs would saturate.
fn bytes(data: &mut Data, len: usize) -> Vec<u8> {
    (0..len)
        .map(|_| *[0, 127, 128, 255].get(data.below(8)).unwrap_or(&(data.below(256) as u8)))
        .collect()
}

struct Operand {
    bytes: Vec<u8>,
    signed: bool,
    zero_points: Vec<u8>,
}

impl Operand {
    fn new(data: &mut Data, len: usize, slices: usize) -> Self {
        let (signed, count) = (data.below(2) == 0, [1, slices][data.below(2)]);
        let mut own = bytes(data, len);
        // Weights that keep away from the ends of their range are multiplied in another way.
        if data.below(2) == 0 {
            let middle: u8 = if signed { 0 } else { 128 };
            own.iter_mut()
                .for_each(|byte| *byte = middle.wrapping_add_signed(byte.cast_signed() / 2));
        }
        Self { bytes: own, signed, zero_points: bytes(data, count) }
    }

    fn encoding(&self) -> Encoding<'_> {
        Encoding { signed: self.signed, zero_points: &self.zero_points }
    }

    /// The integers, given the row or column that each element lies in.
    fn values(&self, slice: impl Fn(usize) -> usize) -> Vec<f32> {
        let zero = |at| number(self.zero_points[slice(at) % self.zero_points.len()], self.signed);
        (0..self.bytes.len()).map(|at| number(self.bytes[at], self.signed) - zero(at)).collect()
    }
}

/// Checks a kernel with a random bias and a random kind of output.
fn check_sums(
    sums: &[f64],
    columns: usize,
    data: &mut Data,
    kernel: impl Fn(&Cpu, Option<&[i32]>, IntegerOutput),
) {
    let bias: Option<Vec<i32>> = (data.below(2) == 0)
        .then(|| (0..columns).map(|_| data.below(2000) as i32 - 1000).collect());
    let bias = bias.as_deref();
    let sums: Vec<_> = (0..sums.len())
        .map(|at| sums[at] + bias.map_or(0.0, |bias| bias[at % columns].into()))
        .collect();
    let count = [1, columns][data.below(2)];
    let scales: &Vec<f32> = &(0..count).map(|_| (1 + data.below(64)) as f32 / 32768.0).collect();
    let scaled: Vec<_> = (0..sums.len()).map(|at| sums[at] as f32 * scales[at % count]).collect();
    match data.below(3) {
        0 => check(&sums, 0.0, |cpu| {
            let mut values = vec![-7; sums.len()];
            kernel(cpu, bias, IntegerOutput::Sums(&mut values));
            values.iter().map(|&sum| sum as f32).collect()
        }),
        1 => {
            let epilogue = TestEpilogue::new(data, sums.len() / columns.max(1), columns);
            check(&epilogue.apply(&widen(&scaled)), 1e-5, |cpu| {
                let mut values = epilogue.output();
                kernel(
                    cpu,
                    bias,
                    IntegerOutput::Floats { values: &mut values, scales, epilogue: epilogue.get() },
                );
                values
            });
        }
        _ => {
            let (zero_point, signed) = (bytes(data, 1)[0], data.below(2) == 0);
            let expected: Vec<_> =
                scaled.iter().map(|&x| naive_round(x, zero_point, signed)).collect();
            check(&expected, 0.0, |cpu| {
                let mut values = vec![7; sums.len()];
                kernel(
                    cpu,
                    bias,
                    IntegerOutput::Bytes { values: &mut values, scales, zero_point, signed },
                );
                values.iter().map(|&byte| number(byte, signed)).collect()
            });
        }
    }
}

fn check_convolution(sliding: &Sliding, [groups, inputs, outputs]: [usize; 3], mut data: Data) {
    let (taps, outputs) = (sliding.taps(), groups * outputs);
    let weights = Operand::new(&mut data, outputs * inputs * taps, outputs);
    let input = Operand::new(&mut data, sliding.inputs() * groups * inputs, 1);
    let (floats, channels) = (weights.values(|at| at / (inputs * taps)), [groups, inputs, outputs]);
    let sums =
        naive_convolution(sliding, &onnx_filter(&floats, sliding, channels), &input.values(|_| 0));
    check_sums(&sums, outputs, &mut data, |cpu, bias, output| {
        let filter = onnx_filter(&weights.bytes, sliding, channels);
        let convolution = IntegerConvolution::new(cpu, &filter, weights.encoding()).unwrap();
        convolution.run(
            cpu,
            sliding.batch,
            &sliding.extents,
            (&input.bytes, input.encoding()),
            bias,
            output,
        );
    });
}

fn onnx_filter<'a, T>(
    weights: &'a [T],
    sliding: &'a Sliding,
    [groups, inputs, output_channels]: [usize; 3],
) -> Filter<'a, T> {
    Filter {
        weights,
        tap_stride: 1,
        input_stride: sliding.taps(),
        output_stride: inputs * sliding.taps(),
        windows: &sliding.windows,
        input_channels: groups * inputs,
        output_channels,
        groups,
        scale: None,
    }
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn product([rows, depth, columns] in [0..70usize, 0..70, 0..90], mut data in data()) {
        let left = Operand::new(&mut data, rows * depth, rows);
        let right = Operand::new(&mut data, depth * columns, columns);
        let (a, b) = (left.values(|at| at / depth), right.values(|at| at % columns));
        let sum = |i: usize, j: usize| (0..depth).map(|k| f64::from(a[i * depth + k] * b[k * columns + j])).sum();
        let sums: Vec<f64> = (0..rows * columns).map(|at| sum(at / columns, at % columns)).collect();
        check_sums(&sums, columns, &mut data, |cpu, bias, output| {
            let packed = IntegerMatrix::new(cpu, &right.bytes, right.encoding(), [depth, columns], [columns, 1]);
            integer_matmul(cpu, &left.bytes, left.encoding(), &packed.unwrap(), bias, output);
        });
    }

    #[test]
    fn convolution(
        sliding in sliding(),
        channels in prop_oneof![channels(), [2..40usize, 1..2, 1..3]],
        data in data(),
    ) {
        check_convolution(&sliding, channels, data);
    }

    #[test]
    fn sums_of_bytes(len in 0..100usize, zero_points: [u8; 3], signs: [bool; 3], mut data in data()) {
        // With these scales every sum is exact, and none is a tie.
        let scales = [0.5, 1.5, 0.5];
        let [a, b, result] = [0, 1, 2].map(|at| Quantization { scale: scales[at], zero_point: zero_points[at], signed: signs[at] });
        let (left, right) = (bytes(&mut data, len), bytes(&mut data, len));
        let value = |byte, of: Quantization| (number(byte, of.signed) - number(of.zero_point, of.signed)) * of.scale;
        let sums = left.iter().zip(&right).map(|(&x, &y)| value(x, a) + value(y, b));
        let expected: Vec<_> = sums.map(|sum| naive_round(sum / result.scale, result.zero_point, result.signed)).collect();
        check(&expected, 0.0, |cpu| {
            let mut output = vec![7; len];
            add_quantized(cpu, [(a, &left), (b, &right)], result, &mut output);
            output.iter().map(|&byte| number(byte, result.signed)).collect()
        });
    }

    #[test]
    fn conversions(len in 0..100usize, zero_point: u8, signed: bool, mut data in data()) {
        // Quarters of a step, so that there are ties.
        let floats: Vec<_> = data.floats(len).iter().map(|x| (x * 800.0).round() / 8.0).collect();
        let quantization = Quantization { scale: 0.5, zero_point, signed };
        let expected: Vec<_> = floats.iter().map(|x| naive_round(x / 0.5, zero_point, signed)).collect();
        check(&expected, 0.0, |cpu| {
            let mut output = vec![7; len];
            quantize(cpu, quantization, &floats, &mut output);
            output.iter().map(|&byte| number(byte, signed)).collect()
        });

        let bytes = bytes(&mut data, len);
        let expected: Vec<_> = bytes.iter().map(|&byte| (number(byte, signed) - number(zero_point, signed)) * 0.5).collect();
        check(&widen(&expected), 0.0, |cpu| {
            let mut output = vec![STALE; len];
            dequantize(cpu, quantization, &bytes, &mut output);
            output
        });

        let extreme = |sign: f64| sign * widen(&floats).iter().map(|x| sign * x).fold(f64::NEG_INFINITY, maximum);
        check(&[extreme(-1.0), extreme(1.0)], 0.0, |cpu| min_max(cpu, &floats).to_vec());
    }
}

#[test]
fn depthwise_bands_join_up() {
    let sliding = Sliding::new(2, vec![axis([3, 2, 1], 41, [1, 1], 0); 2]);
    check_convolution(&sliding, [90, 1, 1], Data::tame(2));
}

/// Weights with few large pairs are multiplied as bytes, and those pairs apart from the rest.
#[test]
fn rare_large_pairs_do_not_saturate() {
    let ([rows, depth, columns], mut data) = ([11, 70, 27], Data::tame(3));
    let mut right: Vec<_> =
        (0..depth * columns).map(|_| (data.below(121) as u8).wrapping_sub(60)).collect();
    for (pair, column, byte) in [(0, 0, 127), (7, 9, 128), (34, 26, 127)] {
        (right[2 * pair * columns + column], right[(2 * pair + 1) * columns + column]) =
            (byte, byte);
    }
    let left: Vec<_> = (0..rows * depth).map(|_| 200 + data.below(56) as u8).collect();
    let product = |i: usize, j: usize, k: usize| {
        (number(left[i * depth + k], false) - 3.0) * number(right[k * columns + j], true)
    };
    let sum =
        |at: usize| (0..depth).map(|k| f64::from(product(at / columns, at % columns, k))).sum();
    let sums: Vec<f64> = (0..rows * columns).map(sum).collect();
    check(&sums, 0.0, |cpu| {
        let symmetric = Encoding { signed: true, zero_points: &[0] };
        let packed =
            IntegerMatrix::new(cpu, &right, symmetric, [depth, columns], [columns, 1]).unwrap();
        let (mut values, encoding) =
            (vec![-7; sums.len()], Encoding { signed: false, zero_points: &[3] });
        integer_matmul(cpu, &left, encoding, &packed, None, IntegerOutput::Sums(&mut values));
        values.iter().map(|&sum| sum as f32).collect()
    });
}
