//! Fits a line to noisy points, saves it as a SavedModel, and loads that again.

use session::build::{GraphBuilder, Trainer};
use session::{DType, Session};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let g = GraphBuilder::new();
    let (x, y) = (g.placeholder("x", DType::F32, &[-1]), g.placeholder("y", DType::F32, &[-1]));
    let (slope, offset) = (g.variable("slope", 0f32), g.variable("offset", 0f32));
    let predicted = slope * x + offset;
    let train = Trainer::sgd(0.5).minimize(predicted.squared_error(y).mean());
    let init = g.initializer();

    let xs: Vec<f32> = (0..100).map(|i| i as f32 / 100.0).collect();
    let ys: Vec<f32> = xs.iter().map(|x| 3.0 * x + 2.0 + 0.1 * (1e3 * x).sin()).collect();
    let points = [(x, xs.into()), (y, ys.into())];

    let session = g.session()?;
    init.run(&session)?;
    for _ in 0..200 {
        train.run_with(&session, &points)?;
    }
    println!("y = {} x + {}", slope.eval(&session)?, offset.eval(&session)?);

    let folder = tempfile::tempdir()?;
    let model =
        g.saved_model(&session).signature("serving_default", &[("x", x)], &[("y", predicted)]);
    model.save(&folder)?;
    let outputs = Session::load(&folder)?.call([("x", [2f32])])?;
    println!("at 2, the saved model gives {}", outputs["y"]);
    assert!(outputs["y"].is_close(&[8f32].into(), 0.0, 0.1));
    Ok(())
}
