//! A server's memory stays flat.
#![cfg(target_os = "linux")]

use session::build::{GraphBuilder, Padding};
use session::{DType, Result, Tensor};

const THREADS: usize = 8;

fn resident_kib() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    line.trim_end_matches("kB").trim().parse().unwrap()
}

#[test]
#[ignore = "it measures the whole process, so it must run alone"]
fn memory_stays_flat_over_100_000_runs_of_changing_batches() -> Result<()> {
    let g = GraphBuilder::new();
    let x = g.placeholder("x", DType::F32, &[-1, 4, 4, 3]);
    let features = x.conv2d(Tensor::full(&[3, 3, 3, 8], 0.1f32)?, [1, 1], Padding::Same).relu();
    let y = features.reshape([-1, 128]).matmul(Tensor::full(&[128, 10], 0.1f32)?).softmax();
    let (session, name) = (g.session()?, &y.name()?);

    let work = |first: usize, runs: usize| -> Result<()> {
        for run in first..first + runs {
            let batch = 1 + run * 37 % 128;
            let images = Tensor::zeros(DType::F32, &[batch, 4, 4, 3])?;
            assert_eq!(session.run(&[("x", images)], &[name])?[0].shape(), [batch, 10]);
        }
        Ok(())
    };
    let resident_after = |runs: usize| {
        std::thread::scope(|scope| {
            for thread in 0..THREADS {
                scope.spawn(move || work(thread * 1001, runs / THREADS).unwrap());
            }
        });
        resident_kib()
    };
    let (warm, later) = (resident_after(10_000), resident_after(100_000));
    println!("{warm} KiB after warming up, and {later} KiB after 100,000 more runs");
    assert!(later < warm + 2048);
    Ok(())
}
