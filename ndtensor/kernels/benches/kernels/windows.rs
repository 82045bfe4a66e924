//! Convolutions and pooling. Winograd's operations are counted as the direct algorithm's.

use tensorill_kernels::{
    Convolution, Encoding, Extent, Filter, IntegerConvolution, IntegerOutput, Pooling,
    TransposedConvolution, Window, pool,
};

use crate::{Bench, biased_relu, bytes, floats};

pub fn run(bench: &mut Bench) {
    // The input's sides; size, stride and dilation; input channels, output channels and groups.
    let layers = [
        ("first layer", Layer::new(&[224, 224], [3, 2, 1], [3, 32, 1])),
        ("1x1 expansion", Layer::new(&[112, 112], [1, 1, 1], [16, 96, 1])),
        ("3x3 large map", Layer::new(&[56, 56], [3, 1, 1], [64, 64, 1])),
        ("3x3 small map", Layer::new(&[14, 14], [3, 1, 1], [256, 256, 1])),
        ("3x3 strided", Layer::new(&[28, 28], [3, 2, 1], [256, 256, 1])),
        ("3x3 dilated", Layer::new(&[33, 33], [3, 1, 6], [128, 128, 1])),
        ("3x3 grouped", Layer::new(&[56, 56], [3, 1, 1], [128, 128, 32])),
        ("5x5 one output", Layer::new(&[128, 128], [5, 1, 1], [8, 1, 1])),
        ("1-D", Layer::new(&[512], [5, 1, 1], [256, 512, 1])),
        ("depthwise 3x3", Layer::new(&[56, 56], [3, 1, 1], [144, 144, 144])),
        ("depthwise 5x5 strided", Layer::new(&[56, 56], [5, 2, 1], [144, 144, 144])),
        ("depthwise 1-D long", Layer::new(&[500], [31, 1, 1], [256, 256, 256])),
    ];
    for (name, layer) in &layers {
        layer.of_floats(bench, name);
        layer.of_integers(bench, name);
    }
    Layer::new(&[64, 64], [4, 2, 1], [64, 64, 1]).transposed(bench, "4x4 strided");
    Layer::new(&[112, 112], [3, 2, 1], [64, 64, 1]).pooled(bench);
}

/// A square window, padded so that only its stride shrinks the input.
struct Layer {
    windows: Vec<Window>,
    extents: Vec<Extent>,
    channels: [usize; 3],
    input_len: usize,
    output_len: usize,
    /// The products that make one output.
    depth: usize,
}

impl Layer {
    fn new(sides: &[usize], [size, stride, dilation]: [usize; 3], channels: [usize; 3]) -> Self {
        let pad = (size - 1) * dilation / 2;
        let extent =
            |&input| Extent { input, output: input / stride, pad_before: pad, pad_after: pad };
        let extents: Vec<_> = sides.iter().map(extent).collect();
        Self {
            windows: vec![Window { size, stride, dilation }; sides.len()],
            input_len: sides.iter().product::<usize>() * channels[0],
            output_len: extents.iter().map(|extent| extent.output).product::<usize>() * channels[1],
            depth: size.pow(sides.len() as u32) * channels[0] / channels[2],
            extents,
            channels,
        }
    }

    fn filter<'a, T>(&'a self, weights: &'a [T]) -> Filter<'a, T> {
        let [input_channels, output_channels, groups] = self.channels;
        Filter {
            weights,
            tap_stride: input_channels / groups * output_channels,
            input_stride: output_channels,
            output_stride: 1,
            windows: &self.windows,
            input_channels,
            output_channels,
            groups,
            scale: None,
        }
    }

    fn of_floats(&self, bench: &mut Bench, name: &str) {
        let (weights, bias) = (floats(self.depth * self.channels[1]), floats(self.channels[1]));
        let (input, mut output) = (floats(self.input_len), floats(self.output_len));
        let filter = Convolution::new(&bench.cpu, &self.filter(&weights)).unwrap();
        bench.time("convolution", name, 2 * self.depth * self.output_len, |cpu| {
            filter.run(cpu, 1, &self.extents, &input, &biased_relu(&bias), &mut output);
        });
    }

    fn of_integers(&self, bench: &mut Bench, name: &str) {
        let weights = bytes(self.depth * self.channels[1]);
        let (input, mut output) = (bytes(self.input_len), bytes(self.output_len));
        let encoding = Encoding { signed: true, zero_points: &[0] };
        let filter = IntegerConvolution::new(&bench.cpu, &self.filter(&weights), encoding).unwrap();
        bench.time("integer_convolution", name, 2 * self.depth * self.output_len, |cpu| {
            let values = &mut output;
            let output =
                IntegerOutput::Bytes { values, scales: &[1e-3], zero_point: 0, signed: true };
            filter.run(cpu, 1, &self.extents, (&input, encoding), None, output);
        });
    }

    /// Runs backwards, for a layer with as many inputs as outputs.
    fn transposed(&self, bench: &mut Bench, name: &str) {
        let (weights, bias) = (floats(self.depth * self.channels[1]), floats(self.channels[1]));
        let (input, mut output) = (floats(self.output_len), floats(self.input_len));
        let reverse = |axis: &Extent| Extent { input: axis.output, output: axis.input, ..*axis };
        let extents: Vec<_> = self.extents.iter().map(reverse).collect();
        let filter = TransposedConvolution::new(&bench.cpu, &self.filter(&weights)).unwrap();
        bench.time("transposed_convolution", name, 2 * self.depth * self.output_len, |cpu| {
            filter.run(cpu, 1, &extents, &input, &biased_relu(&bias), &mut output);
        });
    }

    fn pooled(&self, bench: &mut Bench) {
        let (input, mut output) = (floats(self.input_len), floats(self.output_len));
        for pooling in [Pooling::Max, Pooling::Average] {
            bench.time("pool", &format!("{pooling:?}"), input.len(), |cpu| {
                let shape = [1, self.channels[0]];
                pool(cpu, pooling, shape, &self.windows, &self.extents, &input, &mut output);
            });
        }
    }
}
