//! Connected components: each node ends with the lowest id that it can reach, either way.

use graphprop::{Graph, Message, Operand, Reducer, Reduction, Result, Rule, Tensor};

fn main() -> Result<()> {
    let mut graph = Graph::from_edges(6, [(3, 0), (3, 5), (4, 1)])?.to_bidirected()?;
    graph.node_data_mut().insert("label", Tensor::vector((0..6u32).collect()))?;

    let lowest = Reducer::combine("label", Reduction::Min, Reduction::Min);
    graph.propagate_until_stable(
        &Rule::new(Message::copy(Operand::src("label")), lowest),
        0.0,
        6,
    )?;

    let labels = graph.node_data().get("label")?;
    println!("{labels}");
    assert_eq!(labels.as_slice::<u32>()?, [0, 1, 2, 0, 1, 0]);
    Ok(())
}
