//! Appending and coalescing 100 million `f32`, each beside the same work on a `Vec`.

use std::hint::black_box;

use chunked_array::ChunkedArray;
use criterion::{BatchSize, Criterion, SamplingMode};

const LEN: usize = 100_000_000;
const SHORT: usize = 25_000;
const CHUNK_SIZE: usize = 10_000;

fn pushed(len: usize) -> ChunkedArray<f32> {
    let mut array = ChunkedArray::new(CHUNK_SIZE).unwrap();
    for n in 0..black_box(len) {
        array.push(n as f32);
    }
    array
}

fn pushed_vec(len: usize) -> Vec<f32> {
    let mut values = Vec::new();
    for n in 0..black_box(len) {
        values.push(n as f32);
    }
    values
}

fn appended(values: &[f32]) -> ChunkedArray<f32> {
    let mut array = ChunkedArray::new(CHUNK_SIZE).unwrap();
    array.extend_from_slice(values);
    array
}

/// Times `work` alone: neither making its input nor dropping its output.
fn time<I, O>(criterion: &mut Criterion, name: &str, input: impl Fn() -> I, work: impl Fn(I) -> O) {
    let mut group = criterion.benchmark_group("100M f32");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    group.bench_function(name, |b| b.iter_batched(&input, &work, BatchSize::PerIteration));
}

fn main() {
    let c = &mut Criterion::default().configure_from_args();
    time(c, "push", || (), |()| pushed(LEN));
    time(c, "push, Vec", || (), |()| pushed_vec(LEN));
    // In the cache, page faults no longer hide the cost of the push itself.
    let short = |fill: fn(usize)| move |()| (0..LEN / SHORT).for_each(|_| fill(SHORT));
    time(c, "push in short runs", || (), short(|len| drop(black_box(pushed(len)))));
    time(c, "push in short runs, Vec", || (), short(|len| drop(black_box(pushed_vec(len)))));

    let values = pushed_vec(LEN);
    let array = appended(&values);
    time(c, "extend_from_slice", || values.as_slice(), appended);
    time(c, "to_vec", || &array, ChunkedArray::to_vec);
    time(c, "copy, Vec", || values.as_slice(), <[f32]>::to_vec);

    time(c, "into_vec", || appended(&values), ChunkedArray::into_vec);
    time(c, "copy and free, Vec", || values.clone(), |source| black_box(&source).clone());
    c.final_summary();
}
