//! Supplies an op that the session lacks, and runs a graph that uses it.

use session::build::GraphBuilder;
use session::graphpass::{Attr, NamedOp};
use session::{CustomResult, DType, Session, Tensor};

/// Moves each element toward zero by the node's attribute `amount`.
fn shrink(op: &NamedOp, inputs: &[&Tensor]) -> CustomResult {
    let amount = op.attr("amount").and_then(Attr::as_float).ok_or("it needs an amount")?;
    let [x] = inputs else { return Err("it takes one input".into()) };
    let shrunk = x.as_slice::<f32>()?.iter().map(|x| x - x.clamp(-amount.abs(), amount.abs()));
    Ok(vec![Tensor::from_vec(x.shape(), shrunk.collect())?])
}

fn main() -> session::Result<()> {
    let g = GraphBuilder::new();
    let x = g.placeholder("x", DType::F32, &[-1]);
    let y = g.op("Shrink").input(x).attr("amount", 0.5f32).custom([DType::F32]).output();

    // A model from a file works the same way: pass `Model::open(path)?` to `build`.
    let session = Session::builder().op("Shrink", shrink).build(g.model()?)?;
    println!("{}", y.eval_with(&session, &[(x, Tensor::vector(vec![-2.0f32, 0.25, 1.0]))])?);
    Ok(())
}
