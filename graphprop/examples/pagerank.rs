//! PageRank, by repeating one step until the ranks stand still.

use graphprop::{Graph, Message, Operand, Reducer, Result, Rule, Tensor};

const DAMPING: f64 = 0.85;

fn main() -> Result<()> {
    // Every page has a link, so no rank drains away.
    let mut web = Graph::from_edges(4, [(0, 1), (0, 2), (1, 2), (2, 0), (3, 2)])?;
    let pages = web.node_count() as f64;
    let shares = web.out_degrees()?.into_iter().map(|links| DAMPING / f64::from(links));
    web.node_data_mut().insert("share", Tensor::vector(shares.collect()))?;
    web.node_data_mut().insert("rank", Tensor::full(&[4], 1.0 / pages)?)?;

    let pass_on = Message::mul(Operand::src("rank"), Operand::src("share"));
    let rule = Rule::new(pass_on, Reducer::sum("rank")).then_apply(|page, update| {
        update.set("rank", [page.data::<f64>("rank")?[0] + (1.0 - DAMPING) / pages])
    });
    let steps = web.propagate_until_stable(&rule, 1e-10, 1000)?;

    let ranks = web.node_data().get("rank")?;
    println!("after {steps} steps: {ranks}");
    assert!((ranks.as_slice::<f64>()?[2] - 0.394149).abs() < 1e-6);
    Ok(())
}
