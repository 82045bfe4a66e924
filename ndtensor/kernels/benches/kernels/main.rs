//! The speed of each kernel on one thread, and the cost of using the pool.
//!
//! An element of throughput is one operation for products and convolutions, so that a multiply-add
//! counts twice, and one input for the rest. `TENSORILL_SIMD` picks the vector level.

mod products;
mod rows;
mod sparse;
mod windows;

use std::hint::black_box;
use std::time::Duration;

use criterion::{Criterion, Throughput};
use tensorill_kernels::{Activation, Cpu, Epilogue};

fn main() {
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1))
        .sample_size(20)
        .configure_from_args();
    let mut bench = Bench { criterion: &mut criterion, cpu: Cpu::new(1) };
    products::run(&mut bench);
    windows::run(&mut bench);
    rows::run(&mut bench);
    let pool = Cpu::new(2);
    bench.time("threads", "two empty tasks", 2, |_| {
        pool.for_each(2, |task| {
            black_box(task);
        });
    });
    sparse::run(&mut criterion);
    criterion.final_summary();
}

struct Bench<'a> {
    criterion: &'a mut Criterion,
    cpu: Cpu,
}

impl Bench<'_> {
    fn time(&mut self, group: &str, name: &str, elements: usize, mut kernel: impl FnMut(&Cpu)) {
        let mut group = self.criterion.benchmark_group(group);
        group.throughput(Throughput::Elements(elements as u64));
        group.bench_function(name, |bencher| bencher.iter(|| kernel(black_box(&self.cpu))));
    }
}

fn bytes(len: usize) -> Vec<u8> {
    (0..len as u32).map(|index| (index.wrapping_mul(0x9e37_79b9) >> 24) as u8).collect()
}

/// Values from -1 to 1.
fn floats(len: usize) -> Vec<f32> {
    bytes(len).into_iter().map(|byte| f32::from(byte) / 127.5 - 1.0).collect()
}

fn biased_relu(bias: &[f32]) -> Epilogue<'_> {
    Epilogue { bias: Some(bias), activation: Activation::RELU, ..Epilogue::NONE }
}
