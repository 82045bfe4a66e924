//! Gather-and-reduce, against loops that index each value on its own.

use proptest::prelude::*;
use tensorill_kernels::Cpu;
use tensorill_kernels::sparse::{
    Formula, FormulaError, Messages, Operand, Operation, Real, Reduction, Write, map, reduce,
    scatter, softmax,
};

use crate::support::{Data, STALE, check, config, cpus, data};

const OPERATIONS: [Operation; 6] = [
    Operation::Copy,
    Operation::Add,
    Operation::Sub,
    Operation::Mul,
    Operation::Div,
    Operation::Dot,
];
const REDUCTIONS: [Reduction; 4] =
    [Reduction::Sum, Reduction::Mean, Reduction::Max, Reduction::Min];
const TABLE_ROWS: usize = 7;

/// One operand: a table with padded rows, and the row of each entry.
struct Side {
    shape: Vec<usize>,
    values: Vec<f32>,
    stride: usize,
    rows: Vec<u32>,
}

impl Side {
    fn new(data: &mut Data, shape: Vec<usize>, entries: usize) -> Self {
        let width: usize = shape.iter().product();
        let stride = width + data.below(3);
        // Magnitudes from 0.5, so that quotients stay moderate. The last row has no padding.
        let values = data.floats((TABLE_ROWS - 1) * stride + width);
        let values = values.iter().map(|value| value + 0.5f32.copysign(*value)).collect();
        Self {
            shape,
            values,
            stride,
            rows: (0..entries).map(|_| data.below(TABLE_ROWS) as u32).collect(),
        }
    }

    /// The value at `index` of the broadcast shape.
    fn at(&self, entry: usize, index: &[usize]) -> f64 {
        let own = &index[index.len() - self.shape.len()..];
        let offset =
            own.iter().zip(&self.shape).fold(0, |offset, (i, size)| offset * size + i % size);
        self.values[self.rows[entry] as usize * self.stride + offset].into()
    }
}

struct Problem {
    operation: Operation,
    /// What both operands broadcast to. For `Dot`, the last axis is the one that is summed.
    shape: Vec<usize>,
    sides: [Side; 2],
    offsets: Vec<u32>,
}

impl Problem {
    fn new(data: &mut Data, operation: Operation, shape: Vec<usize>, lengths: &[usize]) -> Self {
        let mut offsets = vec![0];
        lengths.iter().for_each(|&len| offsets.push(offsets[offsets.len() - 1] + len as u32));
        let kept = usize::from(operation == Operation::Dot);
        let sides = [(); 2].map(|()| {
            let mut own = shape.clone();
            for size in &mut own[..shape.len() - kept] {
                *size = if data.below(3) == 0 { 1 } else { *size };
            }
            let droppable = own[..own.len() - kept].iter().take_while(|&&size| size == 1).count();
            let own = own.split_off(data.below(droppable + 1));
            Side::new(data, own, lengths.iter().sum())
        });
        Self { operation, shape, sides, offsets }
    }

    fn message_shape(&self) -> Vec<usize> {
        let mut shape = self.shape.clone();
        if self.operation == Operation::Dot {
            *shape.last_mut().unwrap() = 1;
        }
        shape
    }

    fn naive_message(&self, entry: usize) -> Vec<f64> {
        let [left, right] = &self.sides;
        let value = |mut flat: usize| {
            let mut index = self.shape.clone();
            for size in index.iter_mut().rev() {
                (*size, flat) = (flat % *size, flat / *size);
            }
            let (a, b) = (left.at(entry, &index), right.at(entry, &index));
            match self.operation {
                Operation::Copy => a,
                Operation::Add => a + b,
                Operation::Sub => a - b,
                Operation::Mul | Operation::Dot => a * b,
                Operation::Div => a / b,
            }
        };
        let values: Vec<f64> = (0..self.shape.iter().product()).map(value).collect();
        match self.operation {
            Operation::Dot => {
                values.chunks(*self.shape.last().unwrap()).map(|c| c.iter().sum()).collect()
            }
            _ => values,
        }
    }

    fn naive_reduce(&self, how: Reduction) -> Vec<f64> {
        let mut out = Vec::new();
        for ends in self.offsets.windows(2) {
            let messages: Vec<_> =
                (ends[0]..ends[1]).map(|entry| self.naive_message(entry as usize)).collect();
            out.extend((0..self.message_shape().iter().product()).map(|column: usize| {
                let values = messages.iter().map(|message| message[column]);
                match how {
                    _ if messages.is_empty() => 0.0,
                    Reduction::Sum => values.sum(),
                    Reduction::Mean => values.sum::<f64>() / messages.len() as f64,
                    Reduction::Max => values.fold(f64::NEG_INFINITY, f64::max),
                    Reduction::Min => values.fold(f64::INFINITY, f64::min),
                }
            }));
        }
        out
    }

    /// Runs `kernel` in `T`, on an output of `rows` rows.
    fn run<T: Real>(&self, rows: usize, kernel: impl Fn(&Messages<T>, &mut [T])) -> Vec<T> {
        let [left, right] = &self.sides;
        let formula =
            Formula::new(self.operation, &left.shape, &right.shape, Some(&self.message_shape()))
                .unwrap();
        let values =
            [left, right].map(|side| side.values.iter().map(|&v| T::from(v)).collect::<Vec<_>>());
        let operand = |i: usize| Operand {
            values: &values[i][..],
            stride: self.sides[i].stride,
            rows: &self.sides[i].rows,
        };
        let messages = match self.operation {
            Operation::Copy => Messages::copied(&formula, operand(0)),
            _ => Messages::paired(&formula, operand(0), operand(1)),
        };
        let mut out = vec![T::from(STALE); rows * formula.width()];
        kernel(&messages, &mut out);
        out
    }

    fn check_reduce(&self, how: Reduction, tolerance: f64) {
        let (expected, offsets) = (self.naive_reduce(how), &self.offsets);
        let rows = offsets.len() - 1;
        check(&expected, tolerance, |cpu| {
            self.run(rows, |m, out| reduce(cpu, m, offsets, how, out))
        });
        check_doubles(&expected, |cpu| self.run(rows, |m, out| reduce(cpu, m, offsets, how, out)));
    }
}

#[track_caller]
fn check_doubles(expected: &[f64], kernel: impl Fn(&Cpu) -> Vec<f64>) {
    for [one, several] in cpus() {
        let (actual, shared) = (kernel(one), kernel(several));
        assert_eq!(actual.len(), expected.len());
        for ((&actual, &shared), &expected) in actual.iter().zip(&shared).zip(expected) {
            if expected.is_nan() {
                assert!(actual.is_nan() && shared.is_nan(), "{one:?}: {actual} is not NaN");
                continue;
            }
            let is_close = actual == expected || (actual - expected).abs() < 1e-10;
            assert!(is_close, "{one:?}: {actual}, not {expected}");
            assert_eq!(actual.to_bits(), shared.to_bits(), "{several:?}");
        }
    }
}

fn shapes() -> impl Strategy<Value = Vec<usize>> {
    prop_oneof![
        (1..200usize).prop_map(|width| vec![width]),
        (1..9usize, 1..35usize).prop_map(|(heads, width)| vec![heads, width]),
        prop::collection::vec(1..4usize, 3..5),
    ]
}

fn lengths() -> impl Strategy<Value = Vec<usize>> {
    prop::collection::vec(prop_oneof![4 => 0..4usize, 1 => 15..25usize], 0..8)
}

fn shuffled(data: &mut Data, len: usize) -> Vec<u32> {
    let mut order: Vec<u32> = (0..len as u32).collect();
    (1..len).for_each(|i| order.swap(i, data.below(i + 1)));
    order
}

fn check_map(data: &mut Data, problem: &Problem) {
    let count = problem.sides[0].rows.len();
    let places = shuffled(data, count);
    let mut messages: Vec<_> =
        (0..count).map(|entry| (places[entry], problem.naive_message(entry))).collect();
    let flat = |messages: &[(u32, Vec<f64>)]| {
        messages.iter().flat_map(|m| m.1.clone()).collect::<Vec<_>>()
    };
    check(&flat(&messages), 1e-5, |cpu| problem.run(count, |m, out| map(cpu, m, None, out)));
    messages.sort_by_key(|&(place, _)| place);
    check(&flat(&messages), 1e-5, |cpu| {
        problem.run(count, |m, out| map(cpu, m, Some(&places), out))
    });
}

fn check_softmax(data: &mut Data, width: usize, lengths: &[usize]) {
    let offsets = Problem::new(data, Operation::Copy, vec![1], lengths).offsets;
    let rows = shuffled(data, lengths.iter().sum());
    let scores: Vec<f32> =
        data.floats(rows.len() * width).iter().map(|score| 200.0 + 60.0 * score).collect();
    let mut expected = vec![0.0; scores.len()];
    for (ends, column) in
        offsets.windows(2).flat_map(|ends| (0..width).map(move |column| (ends, column)))
    {
        let places = rows[ends[0] as usize..ends[1] as usize]
            .iter()
            .map(|&row| row as usize * width + column);
        let largest =
            places.clone().map(|at| f64::from(scores[at])).fold(f64::NEG_INFINITY, f64::max);
        let exp = |at: usize| (f64::from(scores[at]) - largest).exp();
        let total: f64 = places.clone().map(exp).sum();
        places.for_each(|at| expected[at] = exp(at) / total);
    }
    fn run<T: Real>(
        cpu: &Cpu,
        scores: &[f32],
        width: usize,
        rows: &[u32],
        offsets: &[u32],
    ) -> Vec<T> {
        let scores: Vec<T> = scores.iter().map(|&score| score.into()).collect();
        let mut out = vec![T::from(STALE); scores.len()];
        softmax(cpu, &scores, width, rows, offsets, &mut out);
        out
    }
    check(&expected, 1e-6, |cpu| run(cpu, &scores, width, &rows, &offsets));
    check_doubles(&expected, |cpu| run(cpu, &scores, width, &rows, &offsets));
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn reduces_any_formula(mut data in data(), operation in 0..6usize, how in 0..4usize, shape in shapes(), lengths in lengths()) {
        Problem::new(&mut data, OPERATIONS[operation], shape, &lengths).check_reduce(REDUCTIONS[how], 1e-4);
    }

    #[test]
    fn maps_any_formula(mut data in data(), operation in 0..6usize, shape in shapes(), lengths in lengths()) {
        let problem = Problem::new(&mut data, OPERATIONS[operation], shape, &lengths);
        check_map(&mut data, &problem);
    }

    #[test]
    fn normalises_each_segment(mut data in data(), width in 1..20usize, lengths in lengths()) {
        check_softmax(&mut data, width, &lengths);
    }
}

#[test]
fn sums_rows_of_every_width() {
    let mut data = Data::tame(1);
    for (width, operation) in
        (1..=280).flat_map(|width| [(width, Operation::Copy), (width, Operation::Mul)])
    {
        let sides = [Side::new(&mut data, vec![width], 5), Side::new(&mut data, vec![], 5)];
        Problem { operation, shape: vec![width], sides, offsets: vec![0, 3, 3, 5] }
            .check_reduce(Reduction::Mean, 1e-6);
    }
}

#[test]
fn threads_share_large_work_and_hubs() {
    let mut data = Data::tame(2);
    let mut lengths: Vec<usize> = (0..2000).map(|_| data.below(6)).collect();
    let problem = Problem::new(&mut data, Operation::Dot, vec![2, 5], &lengths);
    check_map(&mut data, &problem);
    check_softmax(&mut data, 3, &lengths);

    // The longest segment that is no hub, the shortest hub, and one of several rounds of parts.
    (lengths[3], lengths[900], lengths[1999]) = (16_384, 16_385, 140_000);
    for how in [Reduction::Mean, Reduction::Min] {
        Problem::new(&mut data, Operation::Mul, vec![2], &lengths).check_reduce(how, 1e-4);
    }
}

#[test]
fn scatters_to_chosen_rows() {
    let mut data = Data::tame(3);
    let (width, rows) = (37, (0..3000).filter(|row| row % 3 != 1).collect::<Vec<u32>>());
    let (table, values) = (data.finite(3000 * width), data.finite(rows.len() * width));
    for (write, kept) in [(Write::Replace, 0.0), (Write::Add, 1.0)] {
        let mut expected: Vec<f64> = table.iter().map(|&value| value.into()).collect();
        for (i, &value) in values.iter().enumerate() {
            let old = &mut expected[rows[i / width] as usize * width + i % width];
            *old = kept * *old + f64::from(value);
        }
        check(&expected, 1e-7, |cpu| {
            let mut table = table.clone();
            scatter(cpu, &values, width, &rows, write, &mut table);
            table
        });
    }
}

#[test]
fn formulas_follow_numpy() {
    let shape = |operation, left: &[usize], right: &[usize]| {
        Formula::new(operation, left, right, None).map(|formula| formula.shape().to_vec())
    };
    assert_eq!(shape(Operation::Add, &[2, 1], &[3]), Ok(vec![2, 3]));
    assert_eq!(shape(Operation::Mul, &[0], &[]), Ok(vec![0]));
    assert_eq!(shape(Operation::Dot, &[2, 3], &[3]), Ok(vec![2, 1]));
    assert_eq!(shape(Operation::Add, &[2, 3], &[2]), Err(FormulaError::Mismatch));
    assert_eq!(shape(Operation::Dot, &[3], &[1]), Err(FormulaError::Mismatch));
    assert_eq!(shape(Operation::Add, &[1 << 13, 1], &[1 << 13]), Err(FormulaError::TooWide));
}

#[test]
#[should_panic(expected = "row that does not exist")]
fn a_row_past_the_table_is_never_read() {
    let formula = Formula::new(Operation::Copy, &[3], &[], None).unwrap();
    let operand = Operand { values: &[0.0f32; 5], stride: 3, rows: &[1] };
    map(&Cpu::new(1), &Messages::copied(&formula, operand), None, &mut [0.0; 3]);
}

#[test]
#[should_panic(expected = "written twice")]
fn no_row_goes_to_two_tasks() {
    softmax(&Cpu::new(1), &[0.0f32; 2], 1, &[1, 1], &[0, 1, 2], &mut [0.0; 2]);
}
