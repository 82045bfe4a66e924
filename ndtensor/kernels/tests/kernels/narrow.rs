//! Products with narrow weights against loops over the numbers that they stand for.

use proptest::prelude::*;
use tensorill_kernels::{
    Cpu, Epilogue, Level, Matrix, MatrixMut, Narrow, NarrowMatrix, NarrowSource, narrow_matmul,
};

use crate::support::{Data, STALE, TestEpilogue, check, config, cpus, data};

const FLOATS: [Narrow; 7] = [
    Narrow::F16,
    Narrow::BF16,
    Narrow::F8_E4M3FN,
    Narrow::F8_E4M3FNUZ,
    Narrow::F8_E5M2,
    Narrow::F8_E5M2FNUZ,
    Narrow::F4_E2M1,
];

fn integers() -> impl Strategy<Value = Narrow> {
    let kinds = [Narrow::Unsigned, Narrow::Signed, Narrow::Centered];
    (0..3usize, 1..4u32).prop_map(move |(kind, log)| kinds[kind](1 << log))
}

fn plain(number: Narrow, bytes: &[u8], shape: [usize; 2]) -> NarrowSource<'_> {
    let (strides, block) = ([shape[1], 1], shape[0]);
    NarrowSource { number, bytes, shape, strides, block, scales: None, zero_points: None }
}

fn multiply(
    cpu: &Cpu,
    left: &[f32],
    right: &NarrowMatrix,
    epilogue: &Epilogue,
    mut output: Vec<f32>,
) -> Vec<f32> {
    let (rows, len) = (left.len() / right.rows(), output.len());
    let left = Matrix::new(left, rows, right.rows());
    narrow_matmul(cpu, left, right, epilogue, MatrixMut::new(&mut output, rows, len / rows));
    output
}

/// The values are those of the formats' specifications.
#[test]
fn each_format_has_its_extremes() {
    let read = |number: Narrow, field: u16| number.read(&field.to_le_bytes(), 0);
    for (number, largest, value, least) in [
        (Narrow::F16, 0x7bff, 65504.0, 2f32.powi(-24)),
        (Narrow::F8_E4M3FN, 0x7e, 448.0, 2f32.powi(-9)),
        (Narrow::F8_E4M3FNUZ, 0x7f, 240.0, 2f32.powi(-10)),
        (Narrow::F8_E5M2, 0x7b, 57344.0, 2f32.powi(-16)),
        (Narrow::F8_E5M2FNUZ, 0x7f, 57344.0, 2f32.powi(-17)),
        (Narrow::F4_E2M1, 0x7, 6.0, 0.5),
    ] {
        let negative = 1 << (number.bits() - 1) | 1;
        assert_eq!([read(number, largest), read(number, negative)], [value, -least], "{number:?}");
        assert!(number == Narrow::F4_E2M1 || !read(number, largest + 1).is_finite(), "{number:?}");
    }
    assert_eq!(
        [Narrow::Unsigned, Narrow::Signed, Narrow::Centered].map(|kind| read(kind(4), 9)),
        [9.0, -7.0, 1.0]
    );
}

#[test]
fn every_finite_float_is_widened_exactly_and_any_other_is_declined() {
    for number in FLOATS {
        let (bits, read) = (number.bits(), |field: &u16| number.read(&field.to_le_bytes(), 0));
        let (finite, others): (Vec<u16>, Vec<u16>) =
            (0..=u16::MAX >> (16 - bits)).partition(|field| read(field).is_finite());
        let expected: Vec<f64> = finite.iter().map(|field| read(field).into()).collect();
        let pack = |cpu: &Cpu, fields: &[u16]| {
            let source = plain(number, bytemuck::cast_slice(fields), [1, fields.len()]);
            let strides = [0, 16 / bits as usize];
            NarrowMatrix::new(cpu, &NarrowSource { strides, ..source }, None, false).unwrap()
        };
        check(&expected, 0.0, |cpu| {
            multiply(
                cpu,
                &[1.0],
                &pack(cpu, &finite).unwrap(),
                &Epilogue::NONE,
                vec![STALE; finite.len()],
            )
        });
        let is_declined = |field: &u16| pack(&Cpu::new(1), &[0, *field]).is_none();
        assert!(number == Narrow::BF16 || others.iter().all(is_declined), "{number:?}");
    }
}

#[test]
fn floats_become_bf16_only_if_none_changes() {
    let exact = [1.5, -96.0, 0.0, f32::INFINITY];
    let source = NarrowSource::of_floats(Matrix::new(&exact, 4, 1).transposed()).unwrap();
    check(&exact.map(f64::from), 0.0, |cpu| {
        let packed = NarrowMatrix::new(cpu, &source, None, false).unwrap().unwrap();
        multiply(cpu, &[1.0], &packed, &Epilogue::NONE, vec![STALE; 4])
    });
    assert!(NarrowSource::of_floats(Matrix::new(&[1.5, 0.1], 2, 1)).is_none());
}

/// What a product that may round reads for a row: 32 values share a step, and the largest is 127 steps.
fn rounded(row: &[f32]) -> Vec<f32> {
    let round = |group: &[f32]| {
        let largest = group.iter().fold(0.0, |largest, x| x.abs().max(largest));
        Vec::from_iter(
            group.iter().map(|x| (x * (127.0 / largest)).round_ties_even() * (largest / 127.0)),
        )
    };
    row.chunks(32).flat_map(round).collect()
}

fn check_product(
    number: Narrow,
    [rows, depth, columns]: [usize; 3],
    block: usize,
    may_round: bool,
    mut data: Data,
) {
    let pitch = data.below(2) * 3;
    let strides =
        [[columns + pitch, 1], [1, depth + pitch], [1, depth.next_multiple_of(32)]][data.below(3)];
    let is_float = FLOATS.contains(&number);
    // Floats stay below 2 without their highest exponent bit, and fnuz ones finite with an odd byte.
    let byte = |_| if is_float { data.below(256) as u8 & 0xbf | 1 } else { data.below(256) as u8 };
    let bytes: Vec<u8> = (0..2 * (depth * strides[0] + columns * strides[1])).map(byte).collect();
    let (blocks, range) = (depth.div_ceil(block), if is_float { 1 } else { 1 << number.bits() });
    // Scales that bf16 holds are packed so.
    let kept_bits = [u32::MAX, 0xffff_0000][data.below(2)];
    let scale = |x: &f32| f32::from_bits(x.to_bits() & kept_bits) / range as f32;
    let scales: Vec<f32> = data.finite(blocks * columns).iter().map(scale).collect();
    let zeros: Vec<f32> = scales.iter().map(|_| data.below(range) as f32).collect();
    let [scales_by_block, zeros_by_block] =
        [&scales, &zeros].map(|all| Matrix::new(all, columns, blocks).transposed());
    let zero_points = (!is_float && data.below(2) == 0).then_some(zeros_by_block);
    let source = NarrowSource {
        strides,
        block,
        scales: Some(scales_by_block),
        zero_points,
        ..plain(number, &bytes, [depth, columns])
    };
    let factors = (data.below(2) == 0).then(|| data.finite(columns));
    let weight = |k: usize, j: usize| {
        let (number, at) =
            (number.read(&bytes, k * strides[0] + j * strides[1]), j * blocks + k / block);
        let zero = if zero_points.is_some() { zeros[at] } else { 0.0 };
        f64::from(number - zero)
            * f64::from(scales[at] * factors.as_ref().map_or(1.0, |all| all[j]))
    };
    let weights: Vec<f64> = (0..depth * columns).map(|at| weight(at % depth, at / depth)).collect();

    // Rounding twice changes nothing, so one answer serves the levels that round and those that do not.
    let left: Vec<f32> = if may_round {
        data.finite(rows * depth).chunks(depth).flat_map(rounded).collect()
    } else {
        data.finite(rows * depth)
    };
    let dot =
        |row: &[f32], column: &[f64]| row.iter().zip(column).map(|(&x, w)| f64::from(x) * w).sum();
    let sums: Vec<f64> = left
        .chunks(depth)
        .flat_map(|row| weights.chunks(depth).map(|column| dot(row, column)))
        .collect();
    let epilogue = TestEpilogue::new(&mut data, rows, columns);
    check(&epilogue.apply(&sums), 3e-5, |cpu| {
        let packed =
            NarrowMatrix::new(cpu, &source, factors.as_deref(), may_round).unwrap().unwrap();
        multiply(cpu, &left, &packed, &epilogue.get(), epilogue.output())
    });
}

/// The largest products must not saturate, a NaN must not be rounded away, and zeros stay zeros.
#[test]
fn rounding_keeps_extremes() {
    let mut left = [[1.0; 32], [-1.0; 32], [0.0; 32], [1.0; 32], [1e-4; 32]];
    (left[3][9], left[4][0]) = (f32::NAN, 1.0);
    let source = plain(Narrow::Unsigned(4), &[0xff; 16], [32, 1]);
    for [cpu, _] in cpus() {
        let packed = NarrowMatrix::new(cpu, &source, None, true).unwrap().unwrap();
        let sums = multiply(cpu, left.as_flattened(), &packed, &Epilogue::NONE, vec![STALE; 5]);
        assert!(
            (sums[0] - 480.0).abs() < 1e-3
                && sums[1] == -sums[0]
                && sums[2] == 0.0
                && sums[3].is_nan(),
            "{cpu:?}: {sums:?}"
        );
        assert!(
            cpu.level() < Level::Avx2 || (sums[4] - 15.0).abs() < 1e-4,
            "{cpu:?} does not round"
        );
    }
}

fn shapes() -> impl Strategy<Value = [usize; 3]> {
    prop_oneof![
        4 => [1..2usize, 1..300usize, 1..150usize],
        4 => [2..14usize, 1..200usize, 1..150usize],
        1 => [1..4usize, 2050..2200usize, 1..40usize],
        1 => [100..110usize, 60..70usize, 130..140usize],
    ]
}

proptest! {
    #![proptest_config(config(60))]

    #[test]
    fn integers_by_blocks(number in integers(), shape in shapes(), block in prop::sample::select(&[16, 32, 48, 128, 4096][..]), may_round: bool, data in data()) {
        check_product(number, shape, block, may_round, data);
    }

    #[test]
    fn floats(number in prop::sample::select(&FLOATS[..]), shape in shapes(), block in prop::sample::select(&[8, 4096][..]), data in data()) {
        check_product(number, shape, block, false, data);
    }
}
