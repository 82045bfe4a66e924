//! `bench-rten SECONDS packed|plain`: times rten on the ONNX case in the working directory, and
//! prints its figures as JSON. `RTEN_NUM_THREADS` sets the threads.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use ndtensor::{DType, Tensor, npz};
use rten::{ModelOptions, Value};
use serde_json::json;

const VERSION: &str = "0.28.0";
const WARM_UP_RUNS: usize = 3;
const FEWEST_RUNS: usize = 5;

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [seconds, weights] = &args[..] else { bail!("usage: bench-rten SECONDS packed|plain") };
    let budget = Duration::try_from_secs_f64(seconds.parse()?)?;
    let inputs = npz::load("inputs.npz")?.into_iter().map(|(name, x)| Ok((name, to_value(&x)?)));
    let inputs = inputs.collect::<Result<Vec<_>>>()?;
    let expected = npz::load("expected.npz")?;

    let start = Instant::now();
    let model = (ModelOptions::with_all_ops().prepack_weights(weights == "packed"))
        .load_file("model.onnx")?;
    let feeds = inputs.iter().map(|(name, value)| Ok((model.node_id(name)?, value)));
    let feeds = feeds.collect::<Result<Vec<_>>>()?;
    let fetches = expected.iter().map(|(name, _)| model.node_id(name));
    let fetches = fetches.collect::<Result<Vec<_>, _>>()?;
    let run = || model.run(feeds.iter().map(|&(id, x)| (id, x.into())).collect(), &fetches, None);
    let outputs = run()?;
    let load_time = start.elapsed();
    check(outputs, &expected)?;

    for _ in 0..WARM_UP_RUNS {
        run()?;
    }
    let (start, mut times) = (Instant::now(), Vec::new());
    while times.len() < FEWEST_RUNS || start.elapsed() < budget {
        let start = Instant::now();
        run()?;
        times.push(start.elapsed());
    }
    times.sort_unstable();
    let figures = json!({
        "peer": "rten",
        "version": VERSION,
        "median_ms": times[times.len() / 2].as_secs_f64() * 1e3,
        "load_ms": load_time.as_secs_f64() * 1e3,
        "peak_rss_mb": peak_rss_mb(),
    });
    println!("{figures}");
    Ok(())
}

/// rten takes 64-bit integers as 32-bit ones.
fn to_value(tensor: &Tensor) -> Result<Value> {
    Ok(match tensor.dtype() {
        DType::F32 => Value::from_shape(tensor.shape(), tensor.to_vec::<f32>()?)?,
        _ => Value::from_shape(tensor.shape(), tensor.cast(DType::I32)?.to_vec::<i32>()?)?,
    })
}

fn check(outputs: Vec<Value>, expected: &[(String, Tensor)]) -> Result<()> {
    let case: serde_json::Value = serde_json::from_slice(&fs::read("case.json")?)?;
    let [rtol, atol] = ["rtol", "atol"].map(|key| case[key].as_f64().unwrap_or(0.0) as f32);
    for (output, (name, want)) in outputs.into_iter().zip(expected) {
        let got = output.into_tensor::<f32>().with_context(|| format!("{name} is not f32"))?;
        let (got, want) = (got.into_data(), want.as_slice::<f32>()?);
        let close = |(got, want): (&f32, &f32)| (got - want).abs() <= atol + rtol * want.abs();
        ensure!(got.len() == want.len() && got.iter().zip(want).all(close), "{name} is wrong");
    }
    Ok(())
}

fn peak_rss_mb() -> Option<f64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
}
