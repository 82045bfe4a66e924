//! Gather-and-reduce over a table that is larger than the caches, beside the plain loop.

use criterion::{Criterion, Throughput};
use tensorill_kernels::Cpu;
use tensorill_kernels::sparse::{
    Formula, Messages, Operand, Operation, Reduction, map, reduce, softmax,
};

const ROWS: usize = 100_000;
const DEGREE: usize = 8;
const ENTRIES: usize = ROWS * DEGREE;
const HEADS: usize = 8;
const ROW_SHAPE: [usize; 2] = [HEADS, 16];
const WIDTH: usize = ROW_SHAPE[0] * ROW_SHAPE[1];

pub fn run(criterion: &mut Criterion) {
    let scrambled = |entry: u64| (entry.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) % ROWS as u64;
    let sources: Vec<u32> = (0..ENTRIES as u64).map(|entry| scrambled(entry) as u32).collect();
    let targets: Vec<u32> = (0..ENTRIES).map(|entry| (entry / DEGREE) as u32).collect();
    let in_turn: Vec<u32> = (0..ENTRIES as u32).collect();
    let offsets: Vec<u32> = (0..=ENTRIES as u32).step_by(DEGREE).collect();
    let (table, scores) = (vec![0.5f32; ROWS * WIDTH], vec![0.25f32; ENTRIES * HEADS]);
    let (mut out, mut per_entry) = (table.clone(), scores.clone());

    let cpu = Cpu::new(1);
    let rows = Operand { values: &table[..], stride: WIDTH, rows: &sources };
    let weights = Operand { values: &scores[..], stride: HEADS, rows: &in_turn };
    let formula =
        |operation, right: &[usize]| Formula::new(operation, &ROW_SHAPE, right, None).unwrap();
    let mut group = criterion.benchmark_group("sparse");
    group.sample_size(10).throughput(Throughput::Elements(ENTRIES as u64));

    group.bench_function("sum, plain loop", |bencher| {
        bencher.iter(|| {
            for (total, sources) in out.chunks_exact_mut(WIDTH).zip(sources.chunks_exact(DEGREE)) {
                total.fill(0.0);
                for &source in sources {
                    let row = &table[source as usize * WIDTH..][..WIDTH];
                    total.iter_mut().zip(row).for_each(|(total, value)| *total += value);
                }
            }
        })
    });
    let reductions = [
        ("sum", formula(Operation::Copy, &[]), rows, Reduction::Sum),
        ("max", formula(Operation::Copy, &[]), rows, Reduction::Max),
        ("sum, one weight", formula(Operation::Mul, &[]), weights, Reduction::Sum),
        (
            "sum, a weight for each head",
            formula(Operation::Mul, &[HEADS, 1]),
            weights,
            Reduction::Sum,
        ),
    ];
    for (name, formula, right, how) in reductions {
        let messages = Messages::paired(&formula, rows, right);
        group.bench_function(name, |b| b.iter(|| reduce(&cpu, &messages, &offsets, how, &mut out)));
    }

    let dot = formula(Operation::Dot, &ROW_SHAPE);
    let messages = Messages::paired(&dot, rows, Operand { rows: &targets, ..rows });
    group.bench_function("dot", |b| b.iter(|| map(&cpu, &messages, None, &mut per_entry)));
    group.bench_function("softmax", |bencher| {
        bencher.iter(|| softmax(&cpu, &scores, HEADS, &in_turn, &offsets, &mut per_entry))
    });
    group.finish();
}
