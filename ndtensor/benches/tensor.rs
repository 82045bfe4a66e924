//! Casts beside the half crate's, and the cost of getting a buffer beside a `Vec`'s.

use std::hint::black_box;

use criterion::Criterion;
use half::slice::HalfFloatSliceExt;
use ndtensor::{DType, Recycler, Tensor, f16};

const LEN: usize = 1 << 16;

fn ramp(dtype: DType) -> Tensor {
    Tensor::vector((0..LEN).map(|n| n as f32 / 7.0).collect()).cast(dtype).unwrap()
}

fn casts(criterion: &mut Criterion) {
    use DType::*;
    let mut group = criterion.benchmark_group("cast");
    for (from, to) in [
        (F32, F16),
        (F16, F32),
        (F32, BF16),
        (BF16, F32),
        (F32, I32),
        (U8, F32),
        (I64, I32),
        (U16, F64),
    ] {
        let (source, mut target) = (ramp(from), ramp(to));
        group.bench_function(format!("{from} to {to}"), |b| {
            b.iter(|| black_box(&source).cast_into(black_box(&mut target)));
        });
    }
    let mut singles = ramp(F32).into_vec::<f32>().unwrap();
    let mut halves = ramp(F16).into_vec::<f16>().unwrap();
    group.bench_function("float32 to float16, half crate", |b| {
        b.iter(|| black_box(&mut halves).convert_from_f32_slice(black_box(&singles)));
    });
    group.bench_function("float16 to float32, half crate", |b| {
        b.iter(|| black_box(&halves).convert_to_f32_slice(black_box(&mut singles)));
    });
}

fn buffers(criterion: &mut Criterion) {
    const LARGE: usize = 16 << 20;
    let mut group = criterion.benchmark_group("buffer");
    let mut recycler = Recycler::default();
    group.bench_function("take and give", |b| {
        b.iter(|| {
            let tensor = recycler.take(DType::F32, black_box(&[8, 64, 64])).unwrap();
            recycler.give(black_box(tensor));
        });
    });
    group.bench_function("fill 64 MiB", |b| b.iter(|| Tensor::full(&[LARGE], black_box(1f32))));
    group.bench_function("fill 64 MiB, Vec", |b| b.iter(|| vec![black_box(1f32); LARGE]));
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    casts(&mut criterion);
    buffers(&mut criterion);
    criterion.final_summary();
}
