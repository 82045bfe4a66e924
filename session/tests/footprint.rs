//! What a session keeps in memory. These measure the whole process, so they have one to themselves.
#![cfg(all(target_os = "linux", feature = "onnx", feature = "tensorflow"))]

use std::sync::Mutex;
use std::time::{Duration, Instant};

use graphpass::{Fact, Graph, NamedOp};
use session::build::{GraphBuilder, Padding};
use session::{DType, Format, Model, Result, Session, Tensor};
use tensorill_onnx::OnnxDialect;

static ALONE: Mutex<()> = Mutex::new(());

fn resident_mib() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<usize>().unwrap() / 1024
}

#[test]
fn the_memory_of_a_burst_goes_back_after_two_seconds_of_small_calls() -> Result<()> {
    let (_alone, g) = (ALONE.lock(), GraphBuilder::new());
    let x = g.placeholder("x", DType::F32, &[-1, 8]);
    let y = x.matmul(Tensor::full(&[8, 1024], 0.1f32)?).matmul(Tensor::full(&[1024, 2], 0.1f32)?);
    let (session, name) = (g.session()?, &y.name()?);
    let run = |rows| session.run(&[("x", Tensor::full(&[rows, 8], 1f32)?)], &[name]);

    run(1)?;
    let before = resident_mib();
    std::thread::scope(|scope| [(); 2].map(|()| scope.spawn(|| run(16 << 10).unwrap())).len());
    assert!(resident_mib() > before + 60);
    let start = Instant::now();
    while start.elapsed() < Duration::from_secs(2) {
        run(1)?;
    }
    assert!(resident_mib() < before + 16, "{} MiB, up from {before}", resident_mib());
    Ok(())
}

#[test]
fn further_plans_share_the_packed_int8_weights() -> Result<()> {
    const SIDE: usize = 4096;
    let (_alone, onnx, mut graph) = (ALONE.lock(), OnnxDialect::new(21), Graph::new());
    let x = graph.add("x", onnx.input(Fact::of_dtype(DType::U8)), &[]);
    let weights = graphpass::Dialect::constant(&onnx, Tensor::full(&[SIDE, SIDE], 3i8)?).unwrap();
    let inputs = [x.into(), graph.add("weights", weights, &[]).into()];
    let y = graph.add("y", onnx.stamp(NamedOp::new("MatMulInteger")), &inputs);
    graph.add_parameter(x);
    graph.add_named_result("y", y.into());
    let bytes = tensorill_onnx::Model::new(graph, onnx).to_bytes().unwrap();
    let session = Session::new(Model::from_bytes(Format::Onnx, bytes)?)?;
    let run = |fetches| session.run(&[("x", Tensor::full(&[1, SIDE], 1u8)?)], &vec!["y"; fetches]);

    run(1)?;
    let before = resident_mib();
    for fetches in 2..6 {
        assert_eq!(run(fetches)?[0], Tensor::full(&[1, SIDE], 3 * SIDE as i32)?);
    }
    assert!(resident_mib() < before + 8, "{} MiB, up from {before}", resident_mib());
    Ok(())
}

#[test]
#[ignore = "it is slow"]
fn memory_stays_flat_over_100_000_runs_of_changing_batches() -> Result<()> {
    const THREADS: usize = 8;
    let (_alone, g) = (ALONE.lock(), GraphBuilder::new());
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
        resident_mib()
    };
    let (warm, later) = (resident_after(10_000), resident_after(100_000));
    println!("{warm} MiB after warming up, and {later} MiB after 100,000 more runs");
    assert!(later <= warm + 2);
    Ok(())
}
