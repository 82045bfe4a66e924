//! Shortest paths by Bellman and Ford: each town keeps the least that its roads in offer.

use graphprop::read::ReadOptions;
use graphprop::{Message, Operand, Reducer, Reduction, Rule, Tensor};

const ROADS: &str =
    "from,to,km\nAsh,Birch,7\nAsh,Cedar,2\nCedar,Birch,3\nBirch,Dale,1\nElm,Ash,4\n";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let file = ReadOptions::new().keep("km", "km").read(ROADS.as_bytes())?;
    let (mut map, towns) = (file.graph, file.names.unwrap_or_default());
    let start = towns.iter().map(|town| if town == "Ash" { 0.0 } else { f64::INFINITY });
    map.node_data_mut().insert("distance", Tensor::vector(start.collect()))?;

    let rule = Rule::new(
        Message::add(Operand::src("distance"), Operand::edge("km")),
        Reducer::combine("distance", Reduction::Min, Reduction::Min),
    );
    map.propagate_until_stable(&rule, 0.0, towns.len())?;

    let distances = map.node_data().get("distance")?.as_slice::<f64>()?;
    towns.iter().zip(distances).for_each(|(town, km)| println!("{town}: {km}"));
    assert_eq!(distances, [0.0, 5.0, 2.0, 6.0, f64::INFINITY]);
    Ok(())
}
