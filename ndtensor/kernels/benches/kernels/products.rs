//! Matrix products and attention.

use tensorill_kernels::{
    Attention, Encoding, HeadOrder, Heads, IntegerMatrix, IntegerOutput, Matrix, MatrixMut,
    PackedMatrix, attention, integer_matmul, matmul, matmul_batched, matmul_unpacked,
};

use crate::{Bench, biased_relu, bytes, floats};

pub fn run(bench: &mut Bench) {
    for shape in [[128, 384, 1536], [3136, 64, 256], [49, 2048, 512], [1, 256, 1024], [4096, 64, 2]]
    {
        of_floats(bench, shape);
        of_integers(bench, shape);
    }
    batched(bench);
    packing(bench);
    for (tokens, depth) in [(128, 32), (1024, 64)] {
        self_attention(bench, 12, tokens, depth);
    }
}

fn of_floats(bench: &mut Bench, [m, k, n]: [usize; 3]) {
    let (left, right, bias, mut output) = (floats(m * k), floats(k * n), floats(n), floats(m * n));
    let (left, right) = (Matrix::new(&left, m, k), Matrix::new(&right, k, n));
    let (name, epilogue) = (format!("{m}x{k}x{n}"), biased_relu(&bias));
    let packed = PackedMatrix::new(&bench.cpu, right, None).unwrap();
    bench.time("matmul", &name, 2 * m * k * n, |cpu| {
        matmul(cpu, left, &packed, &epilogue, MatrixMut::new(&mut output, m, n));
    });
    bench.time("matmul_unpacked", &name, 2 * m * k * n, |cpu| {
        matmul_unpacked(cpu, left, right, &epilogue, MatrixMut::new(&mut output, m, n));
    });
}

fn of_integers(bench: &mut Bench, [m, k, n]: [usize; 3]) {
    let (left, bias, mut values) = (bytes(m * k), floats(n), floats(m * n));
    let symmetric = Encoding { signed: true, zero_points: &[0] };
    let right = IntegerMatrix::new(&bench.cpu, &bytes(k * n), symmetric, [k, n], [n, 1]).unwrap();
    bench.time("integer_matmul", &format!("{m}x{k}x{n}"), 2 * m * k * n, |cpu| {
        let epilogue = biased_relu(&bias);
        let output = IntegerOutput::Floats { values: &mut values, scales: &[1e-4], epilogue };
        let encoding = Encoding { signed: false, zero_points: &[120] };
        integer_matmul(cpu, &left, encoding, &right, None, output);
    });
}

fn batched(bench: &mut Bench) {
    let (data, mut output) = (floats(16 * 64 * 64), floats(16 * 64 * 64));
    let operands = |index: usize| {
        let matrix = Matrix::new(&data[index * 64 * 64..], 64, 64);
        (matrix, matrix.transposed())
    };
    bench.time("matmul_batched", "16 of 64x64x64", 2 * 64 * data.len(), |cpu| {
        matmul_batched(cpu, 16, &operands, &mut output);
    });
}

fn packing(bench: &mut Bench) {
    let data = floats(1000 * 1000);
    let matrix = Matrix::new(&data, 1000, 1000);
    for (name, matrix) in [("by rows", matrix), ("by columns", matrix.transposed())] {
        bench.time("pack", name, data.len(), |cpu| {
            PackedMatrix::new(cpu, matrix, None).unwrap();
        });
    }
}

fn self_attention(bench: &mut Bench, heads: usize, tokens: usize, depth: usize) {
    let width = heads * depth;
    let (data, mut output) = (floats(tokens * 3 * width), floats(tokens * width));
    let [query, key, value] = [0, 1, 2]
        .map(|part| Heads { data: &data[part * width..], strides: [0, depth, 3 * width, 1] });
    let operands = Attention {
        batch: 1,
        heads,
        key_heads: heads,
        queries: tokens,
        keys: tokens,
        depth,
        value_depth: depth,
        scale: 0.125,
        query,
        key,
        value,
        scoring: Default::default(),
    };
    let name = format!("{heads} heads of {tokens}x{depth}");
    bench.time("attention", &name, 4 * tokens * tokens * width, |cpu| {
        attention(cpu, &operands, HeadOrder::QueriesFirst, &mut output);
    });
}
