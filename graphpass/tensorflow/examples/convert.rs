//! Writes the graph of a GraphDef or a SavedModel in the form that the output's extension names.
//!
//!     cargo run -p tensorill-tensorflow --example convert -- model.pb model.pbtxt

use tensorill_tensorflow::{GraphDef, SavedModel};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [input, output] = &args[..] else { return Err("usage: convert INPUT OUTPUT".into()) };

    let file = match SavedModel::is_at(input) {
        true => SavedModel::open(input)?.into_graph_def(),
        false => GraphDef::open(input)?,
    };
    file.graph().validate()?;
    Ok(file.save(output)?)
}
