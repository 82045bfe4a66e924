//! Trains a convolutional network from nothing on digits that it draws itself, and saves it as a
//! SavedModel: in the folder that an argument names, or else in a temporary one.

mod drawing;

use std::path::PathBuf;

use session::build::{GraphBuilder, Output, Padding, Schedule, Trainer};
use session::{DType, Session};

use drawing::{Hand, SIDE};

const BATCH: usize = 16;
const STEPS: u64 = 150;

fn convolution<'g>(g: &'g GraphBuilder, x: Output<'g>, inputs: i64, outputs: i64) -> Output<'g> {
    g.scope("conv", || {
        let filter = g.variable("filter", g.he_uniform(&[3, 3, inputs, outputs]));
        let bias = g.variable("bias", g.zeros([outputs]));
        let features = x.conv2d(filter, [1, 1], Padding::Valid).bias_add(bias).relu();
        features.max_pool([2, 2], [2, 2], Padding::Valid)
    })
}

fn network<'g>(g: &'g GraphBuilder, images: Output<'g>) -> Output<'g> {
    let pixels = (images.cast(DType::F32) / 255).expand_dims(-1);
    let features = convolution(g, convolution(g, pixels, 1, 8), 8, 16).flatten();
    let weights = g.variable("weights", g.glorot_uniform(&[3 * 3 * 16, 10]));
    features.matmul(weights) + g.variable("bias", g.zeros([10]))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let g = GraphBuilder::new();
    g.set_seed(0);
    let images = g.placeholder("images", DType::U8, &[-1, SIDE as i64, SIDE as i64]);
    let labels = g.placeholder("labels", DType::I64, &[-1]);
    let logits = network(&g, images);
    let loss = logits.sparse_softmax_cross_entropy(labels).mean();
    let rate = Schedule::cosine(0.02, STEPS, 0.0).at(g.global_step());
    let step = loss.after(Trainer::adam(rate).minimize(loss));
    let (init, digit) = (g.initializer(), logits.argmax(1));

    let (session, mut hand) = (g.session()?, Hand::default());
    init.run(&session)?;
    for count in 0..STEPS {
        let (drawn, meant) = hand.batch(BATCH)?;
        let loss = step.eval_with(&session, &[(images, drawn), (labels, meant)])?;
        if count % 25 == 0 {
            println!("step {count:3}: loss {:.3}", loss.to_scalar::<f32>()?);
        }
    }

    let temporary = tempfile::tempdir()?;
    let folder = std::env::args_os().nth(1).map_or(temporary.path().into(), PathBuf::from);
    let outputs = [("digit", digit), ("logits", logits)];
    g.saved_model(&session)
        .signature("serving_default", &[("images", images)], &outputs)
        .save(&folder)?;

    let (drawn, meant) = hand.batch(200)?;
    let read = Session::load(&folder)?.call([("images", drawn)])?;
    let pairs = read["digit"].as_slice::<i64>()?.iter().zip(meant.as_slice::<i64>()?);
    let right = pairs.filter(|(read, meant)| read == meant).count();
    println!("the saved model is right on {right} of 200 new drawings");
    assert!(right > 160);
    Ok(())
}
