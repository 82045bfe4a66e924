//! Arithmetic, reductions, norms and transposes against plain loops.

use proptest::prelude::*;
use proptest::sample::select;
use tensorill_kernels::{
    Binary, Norm, Normalization, Operand, Reduction, binary, normalize, normalize_in_place, reduce,
    transpose,
};

use crate::support::{STALE, check, config, cpus, data, maximum, widen};

fn naive_binary(operation: Binary, a: f64, b: f64) -> f64 {
    match operation {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mul => a * b,
        Binary::Div => a / b,
        Binary::Max => maximum(a, b),
        Binary::Min => -maximum(-a, -b),
    }
}

fn naive_reduce(reduction: Reduction, values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    match reduction {
        Reduction::Sum => values.sum(),
        Reduction::Mean => values.sum::<f64>() / count,
        Reduction::Max => values.fold(f64::NEG_INFINITY, maximum),
        Reduction::Min => -values.map(|x| -x).fold(f64::NEG_INFINITY, maximum),
    }
}

pub fn naive_normalize(kind: Normalization, row: &[f64]) -> Vec<f64> {
    let mean_of =
        |f: &dyn Fn(f64) -> f64| row.iter().map(|&x| f(x)).sum::<f64>() / row.len() as f64;
    let largest = row.iter().copied().fold(f64::NEG_INFINITY, maximum);
    let log_sum = (mean_of(&|x| (x - largest).exp()) * row.len() as f64).ln();
    match kind {
        Normalization::Softmax => row.iter().map(|x| (x - largest - log_sum).exp()).collect(),
        Normalization::LogSoftmax => row.iter().map(|x| x - largest - log_sum).collect(),
        Normalization::Layer(norm) | Normalization::Rms(norm) => {
            let mean = if matches!(kind, Normalization::Layer(_)) { mean_of(&|x| x) } else { 0.0 };
            let deviation = (mean_of(&|x| (x - mean).powi(2)) + f64::from(norm.epsilon)).sqrt();
            let scale = |i: usize| norm.scale.map_or(1.0, |scale| f64::from(scale[i]));
            let bias = |i: usize| norm.bias.map_or(0.0, |bias| f64::from(bias[i]));
            (0..row.len()).map(|i| (row[i] - mean) / deviation * scale(i) + bias(i)).collect()
        }
    }
}

fn rows_and_columns() -> impl Strategy<Value = [usize; 2]> {
    prop_oneof![
        10 => [0..6usize, 0..150usize],
        4 => [60..200usize, 1..6usize],
        1 => [300..400usize, 100..150usize],
        1 => [1..3usize, 33_000..34_000usize],
    ]
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn arithmetic(
        operation in select(&[Binary::Add, Binary::Sub, Binary::Mul, Binary::Div, Binary::Max, Binary::Min][..]),
        [rows, columns] in rows_and_columns(),
        kinds in [0..5usize, 0..5],
        mut data in data(),
    ) {
        let len = rows * columns;
        let before = data.floats(len);
        let values = kinds.map(|kind| data.floats([0, len, 1, columns, rows][kind]));
        let [left, right] = [0, 1].map(|side| match kinds[side] {
            0 => Operand::Output,
            4 => Operand::PerRow(&values[side]),
            _ => Operand::Slice(&values[side]),
        });
        let get = |operand, i: usize| f64::from(match operand {
            Operand::Output => before[i],
            Operand::Slice(values) => values[i % values.len()],
            Operand::PerRow(values) => values[i / columns],
        });
        let expected: Vec<_> = (0..len).map(|i| naive_binary(operation, get(left, i), get(right, i))).collect();
        check(&expected, 0.0, |cpu| {
            let mut output = before.clone();
            binary(cpu, operation, left, right, &mut output);
            output
        });
    }

    #[test]
    fn reductions(
        reduction in select(&[Reduction::Sum, Reduction::Mean, Reduction::Max, Reduction::Min][..]),
        [rows, columns] in rows_and_columns(),
        along_rows: bool,
        batch in 0..3usize,
        mut data in data(),
    ) {
        let shape = if along_rows { [rows, columns, 1] } else { [batch, rows, columns] };
        let [outer, len, inner] = shape;
        let input = data.floats(outer * len * inner);
        let value = |at: usize, i: usize| f64::from(input[(at / inner * len + i) * inner + at % inner]);
        let expected: Vec<_> =
            (0..outer * inner).map(|at| naive_reduce(reduction, (0..len).map(|i| value(at, i)))).collect();
        check(&expected, 1e-5, |cpu| {
            let mut output = vec![STALE; expected.len()];
            reduce(cpu, reduction, shape, &input, &mut output);
            output
        });
    }

    #[test]
    fn normalizations([rows, len] in rows_and_columns(), kind in 0..4usize, in_place: bool, mut data in data()) {
        let spread = [1.0, 60.0][data.below(2)];
        let input: Vec<_> = data.floats(rows * len).iter().map(|x| x * spread).collect();
        let [scale, bias] = [(); 2].map(|()| (data.below(3) > 0).then(|| data.finite(len)));
        let norm = Norm { epsilon: 1e-2, scale: scale.as_deref(), bias: bias.as_deref() };
        let kind = [Normalization::Softmax, Normalization::LogSoftmax, Normalization::Layer(norm), Normalization::Rms(norm)][kind];
        let expected: Vec<_> = widen(&input).chunks(len.max(1)).flat_map(|row| naive_normalize(kind, row)).collect();
        check(&expected, 2e-5, |cpu| {
            let mut output = if in_place { input.clone() } else { vec![STALE; input.len()] };
            if in_place {
                normalize_in_place(cpu, kind, len, &mut output);
            } else {
                normalize(cpu, kind, len, &input, &mut output);
            }
            output
        });
    }

    #[test]
    fn transposes([rows, columns] in rows_and_columns(), batch in 0..3usize) {
        // Signalling NaNs, whose bits must survive.
        let input: Vec<_> = (0..batch * rows * columns).map(|i| 0x7f80_0001 + i as u32).collect();
        let source = |at: usize| at - at % (rows * columns) + at % rows * columns + at / rows % columns;
        let expected: Vec<_> = (0..input.len()).map(|at| input[source(at)]).collect();
        for cpu in cpus().as_flattened() {
            let mut output = vec![0; input.len()];
            transpose(cpu, [batch, rows, columns], &input, &mut output);
            prop_assert!(output == expected, "{cpu:?}");
        }
    }
}
