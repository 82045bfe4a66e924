//! Learns XOR with one hidden layer, stopping halfway to go on from a checkpoint.

use session::build::{GraphBuilder, Output, Trainer};

fn dense<'g>(g: &'g GraphBuilder, x: Output<'g>, inputs: i64, outputs: i64) -> Output<'g> {
    g.scope("dense", || {
        let weights = g.variable("weights", g.glorot_uniform(&[inputs, outputs]));
        x.matmul(weights) + g.variable("bias", g.zeros([outputs]))
    })
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let g = GraphBuilder::new();
    g.set_seed(1);
    let x = g.constant([[0f32, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]]);
    let logits = dense(&g, dense(&g, x, 2, 8).tanh(), 8, 1).squeeze(1);
    let loss = logits.sigmoid_cross_entropy([0, 1, 1, 0]).mean();
    let train = Trainer::adam(0.05).minimize(loss);
    let (init, answers) = (g.initializer(), logits.greater(0));

    let folder = tempfile::tempdir()?;
    let checkpoint = folder.path().join("xor");
    let session = g.session()?;
    init.run(&session)?;
    (0..100).try_for_each(|_| train.run(&session))?;
    println!("after 100 steps the loss is {}", loss.eval(&session)?);
    session.save_checkpoint(&checkpoint)?;

    let session = g.session()?;
    session.restore_checkpoint(&checkpoint)?;
    (0..100).try_for_each(|_| train.run(&session))?;
    println!("after 200 steps the loss is {}", loss.eval(&session)?);
    assert_eq!(answers.eval(&session)?, [false, true, true, false].into());
    Ok(())
}
