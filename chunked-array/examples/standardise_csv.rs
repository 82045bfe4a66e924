//! Reads a CSV file of unknown length into a tensor whose columns have mean 0 and variance 1.
//!
//! `cargo run --example standardise_csv --features ndtensor -- measurements.csv`
//!
//! The file has a header, and numbers between commas. With no argument, a few rows stand in for it.

use std::error::Error;
use std::fs::File;
use std::io::Read;

use chunked_array::ChunkedArray;
use chunked_array::ndtensor::Tensor;

const SAMPLE: &str = "height, weight, floor\n1.62, 58, 1\n1.80, 77, 1\n1.71, 72, 1\n";

/// A column's running mean and squared deviations, by Welford's method, which keeps its precision.
#[derive(Clone, Default)]
struct Moments {
    count: f64,
    mean: f64,
    squares: f64,
}

impl Moments {
    fn add(&mut self, value: f64) {
        let step = value - self.mean;
        self.count += 1.0;
        self.mean += step / self.count;
        self.squares += step * (value - self.mean);
    }

    fn standardise(&self, value: f64) -> f64 {
        let deviation = (self.squares / self.count).sqrt();
        if deviation == 0.0 { 0.0 } else { (value - self.mean) / deviation }
    }
}

fn standardised(source: impl Read) -> Result<Tensor, Box<dyn Error>> {
    let mut reader = csv::ReaderBuilder::new().trim(csv::Trim::All).from_reader(source);
    let names = reader.headers()?.clone();
    let mut columns = vec![Moments::default(); names.len()];
    let mut values = ChunkedArray::default();
    for (row, record) in (1..).zip(reader.records()) {
        for ((field, name), column) in record?.iter().zip(&names).zip(&mut columns) {
            let value = field.parse().ok().filter(|value: &f64| value.is_finite());
            let value =
                value.ok_or_else(|| format!("row {row}: {name} is {field:?}, not a number"))?;
            column.add(value);
            values.try_push(value)?;
        }
    }
    for (value, column) in values.iter_mut().zip(columns.iter().cycle()) {
        *value = column.standardise(*value);
    }
    Ok(values.into_tensor(columns.len())?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let table = match std::env::args_os().nth(1) {
        Some(path) => standardised(File::open(path)?)?,
        None => standardised(SAMPLE.as_bytes())?,
    };
    println!("{table}");
    Ok(())
}
