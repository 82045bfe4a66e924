//! Element-wise kernels, and those that work row by row, on data that fits the cache.

use std::hint::black_box;

use tensorill_kernels::{
    Activation, Binary, LstmGates, Norm, Normalization, Operand, Quantization, Reduction, Unary,
    binary, dequantize, gru_cell, lstm_cell, min_max, normalize, quantize, reduce, transpose,
    unary,
};

use crate::{Bench, bytes, floats};

const ROWS: usize = 128;
const COLUMNS: usize = 384;
const LEN: usize = ROWS * COLUMNS;

pub fn run(bench: &mut Bench) {
    let (input, output) = (&floats(LEN), &mut floats(LEN));
    element_wise(bench, input, output);
    by_rows(bench, input, output);
    cells(bench, input);
    conversions(bench, input, output);
}

fn element_wise(bench: &mut Bench, input: &[f32], output: &mut [f32]) {
    use Activation::{Gelu, HardSwish, Sigmoid, Silu, Tanh};
    let activations = [Sigmoid, Tanh, Silu, HardSwish, Gelu].map(Unary::from);
    for function in activations.into_iter().chain([Unary::Exp, Unary::Log, Unary::Erf]) {
        bench.time("unary", &format!("{function:?}"), LEN, |cpu| {
            unary(cpu, function, input, output);
        });
    }
    for (name, right) in [
        ("whole", Operand::Slice(input)),
        ("one row", Operand::Slice(&input[..COLUMNS])),
        ("one value for each row", Operand::PerRow(&input[..ROWS])),
    ] {
        bench.time("binary", name, LEN, |cpu| {
            binary(cpu, Binary::Mul, Operand::Slice(input), right, output);
        });
    }
}

fn by_rows(bench: &mut Bench, input: &[f32], output: &mut [f32]) {
    let row = Some(&input[..COLUMNS]);
    let norm = Norm { epsilon: 1e-5, scale: row, bias: row };
    for (name, kind) in [
        ("softmax", Normalization::Softmax),
        ("layer", Normalization::Layer(norm)),
        ("rms", Normalization::Rms(norm)),
    ] {
        bench.time("normalize", name, LEN, |cpu| normalize(cpu, kind, COLUMNS, input, output));
    }
    for (name, shape) in [("rows", [ROWS, COLUMNS, 1]), ("columns", [1, ROWS, COLUMNS])] {
        bench.time("reduce", name, LEN, |cpu| {
            reduce(cpu, Reduction::Mean, shape, input, &mut output[..shape[0] * shape[2]]);
        });
    }
    let (input, output) = (bytemuck::cast_slice(input), bytemuck::cast_slice_mut(output));
    for (name, shape) in [("matrix", [1, ROWS, COLUMNS]), ("three planes", [1, 3, LEN / 3])] {
        bench.time("transpose", name, LEN, |cpu| transpose(cpu, shape, input, output));
    }
}

fn cells(bench: &mut Bench, input: &[f32]) {
    const UNITS: usize = 256;
    let (mut cell, mut hidden) = (floats(UNITS), floats(UNITS));
    let order = LstmGates { input: 0, forget: 1, candidate: 2, output: 3 };
    bench.time("cell", "lstm", 4 * UNITS, |cpu| {
        lstm_cell(cpu, order, UNITS, &input[..4 * UNITS], &mut cell, &mut hidden);
    });
    let terms = &input[..3 * UNITS];
    bench.time("cell", "gru", 6 * UNITS, |cpu| {
        gru_cell(cpu, true, UNITS, terms, terms, &mut hidden);
    });
}

fn conversions(bench: &mut Bench, input: &[f32], output: &mut [f32]) {
    let quantization = Quantization { scale: 0.01, zero_point: 128, signed: false };
    let mut bytes = bytes(LEN);
    bench.time("convert", "quantize", LEN, |cpu| quantize(cpu, quantization, input, &mut bytes));
    bench.time("convert", "dequantize", LEN, |cpu| dequantize(cpu, quantization, &bytes, output));
    bench.time("convert", "min_max", LEN, |cpu| {
        black_box(min_max(cpu, input));
    });
}
