//! Matrix products against three nested loops.

use proptest::prelude::*;
use tensorill_kernels::{
    Cpu, Epilogue, Matrix, MatrixMut, PackedMatrix, add_f64_product, matmul, matmul_batched,
    matmul_unpacked,
};

use crate::support::{Data, STALE, TestEpilogue, check, config, data, widen};

/// A matrix that is stored by rows, by columns or with gaps along both.
struct Operand {
    values: Vec<f32>,
    shape: [usize; 2],
    strides: [usize; 2],
}

impl Operand {
    fn new(data: &mut Data, rows: usize, columns: usize) -> Self {
        let gap = data.below(2) * 3;
        let layouts = [[columns + gap, 1], [columns, 1], [1, rows + gap], [2 * columns + gap, 2]];
        let strides = layouts[data.below(4)];
        let len = match rows * columns {
            0 => 0,
            _ => (rows - 1) * strides[0] + (columns - 1) * strides[1] + 1,
        };
        Self { values: data.floats(len), shape: [rows, columns], strides }
    }

    fn view(&self) -> Matrix<'_> {
        Matrix::strided(
            &self.values,
            self.shape[0],
            self.shape[1],
            self.strides[0],
            self.strides[1],
        )
    }

    fn get(&self, row: usize, column: usize) -> f64 {
        self.values[row * self.strides[0] + column * self.strides[1]].into()
    }
}

fn naive_product(left: &Operand, right: &Operand, scale: Option<&[f32]>) -> Vec<f64> {
    let ([rows, depth], columns) = (left.shape, right.shape[1]);
    let element = |i, j: usize| {
        let scale = scale.map_or(1.0, |scale| f64::from(scale[j]));
        (0..depth).map(|k| left.get(i, k) * (right.get(k, j) * scale)).sum()
    };
    (0..rows * columns).map(|at| element(at / columns, at % columns)).collect()
}

/// Runs a product into rows with gaps, checks that the gaps survive, and returns the rows.
fn with_gaps(
    dense: Vec<f32>,
    [rows, columns]: [usize; 2],
    gap: usize,
    run: impl Fn(MatrixMut),
) -> Vec<f32> {
    let stride = columns + gap;
    let mut spaced = vec![STALE; rows * stride];
    let place = |at: usize| at / columns * stride + at % columns;
    (0..dense.len()).for_each(|at| spaced[place(at)] = dense[at]);
    run(MatrixMut::strided(&mut spaced, rows, columns, stride));
    let result =
        (0..dense.len()).map(|at| std::mem::replace(&mut spaced[place(at)], STALE)).collect();
    assert!(spaced.iter().all(|&value| value == STALE), "a gap was written");
    result
}

fn shapes() -> impl Strategy<Value = [usize; 3]> {
    prop_oneof![
        6 => [0..15usize, 0..40usize, 0..140usize],
        2 => [1..20usize, 20..300usize, 1..9usize],
        1 => [1..8usize, 500..2200usize, 1..150usize],
        1 => [90..300usize, 1..40usize, 1..80usize],
    ]
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn product_of_f64([rows, depth, columns] in [0..40usize, 0..300, 0..30], mut data in data()) {
        let (left, right) = (widen(&data.floats(rows * depth)), widen(&data.floats(depth * columns)));
        let sum = |at: usize| (0..depth).map(|k| left[at / columns * depth + k] * right[k * columns + at % columns]).sum();
        check(&Vec::from_iter((0..rows * columns).map(sum)), 1e-7, |cpu| {
            let mut output = vec![0.0; rows * columns];
            add_f64_product(cpu, &left, &right, columns, &mut output);
            output.iter().map(|&sum| sum as f32).collect()
        });
    }

    #[test]
    fn packed_product([rows, depth, columns] in shapes(), gap in 0..3usize, mut data in data()) {
        let left = Operand::new(&mut data, rows, depth);
        let right = Operand::new(&mut data, depth, columns);
        let scale = (data.below(2) == 0).then(|| data.finite(columns));
        let epilogue = TestEpilogue::new(&mut data, rows, columns);
        check(&epilogue.apply(&naive_product(&left, &right, scale.as_deref())), 1e-4, |cpu| {
            let packed = PackedMatrix::new(cpu, right.view(), scale.as_deref()).unwrap();
            with_gaps(epilogue.output(), [rows, columns], gap, |output| {
                matmul(cpu, left.view(), &packed, &epilogue.get(), output);
            })
        });
    }

    #[test]
    fn unpacked_product([rows, depth, columns] in shapes(), gap in 0..3usize, mut data in data()) {
        let left = Operand::new(&mut data, rows, depth);
        let right = Operand::new(&mut data, depth, columns);
        let epilogue = TestEpilogue::new(&mut data, rows, columns);
        check(&epilogue.apply(&naive_product(&left, &right, None)), 1e-4, |cpu| {
            with_gaps(epilogue.output(), [rows, columns], gap, |output| {
                matmul_unpacked(cpu, left.view(), right.view(), &epilogue.get(), output);
            })
        });
    }

    #[test]
    fn batched_product([rows, depth, columns] in [0..40usize, 0..40, 0..40], batch in 0..14usize, mut data in data()) {
        let lefts: Vec<_> = (0..batch).map(|_| Operand::new(&mut data, rows, depth)).collect();
        let right = Operand::new(&mut data, depth, columns);
        let expected: Vec<_> = lefts.iter().flat_map(|left| naive_product(left, &right, None)).collect();
        check(&expected, 1e-5, |cpu| {
            let mut output = vec![STALE; expected.len()];
            matmul_batched(cpu, batch, &|i| (lefts[i].view(), right.view()), &mut output);
            output
        });
    }
}

/// Large weights are read in alternate directions.
#[test]
fn a_single_row_gives_the_same_product_every_time() {
    let mut data = Data::tame(1);
    let (left, right) = (Operand::new(&mut data, 1, 300), Operand::new(&mut data, 300, 1111));
    check(&naive_product(&left, &right, None).repeat(3), 1e-4, |cpu| {
        let packed = PackedMatrix::new(cpu, right.view(), None).unwrap();
        let mut outputs = vec![STALE; 3 * 1111];
        for output in outputs.chunks_mut(1111) {
            matmul(cpu, left.view(), &packed, &Epilogue::NONE, MatrixMut::new(output, 1, 1111));
        }
        outputs
    });
}

#[test]
fn weights_too_large_to_pack_are_an_error() {
    let broadcast = Matrix::strided(&[1.0], 1 << 31, 1 << 31, 0, 0);
    assert!(PackedMatrix::new(&Cpu::new(1), broadcast, None).is_err());
}

#[test]
#[should_panic(expected = "does not fit")]
fn a_view_past_its_slice_panics() {
    Matrix::strided(&[0.0; 6], 2, 3, 4, 1);
}
