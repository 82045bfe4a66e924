//! The tests' graphs as text. Their ops take a few short forms:
//!
//! ```text
//! x = Input float32[?, 2]
//! c = int64[2] 1 0 (^x)
//! y = If(p, x) { a = Input; results a } { a = Input; b = Neg(a); results b }
//! ```
//!
//! Each `Input` is a parameter.

use graphpass::text::OpText;
use graphpass::{DType, Dim, Fact, Graph, NamedOp, Role, Tensor};

use super::ops::{cast, constant, enter, nested, op};

pub fn parse(text: &str) -> Graph<NamedOp> {
    let mut graph = Graph::parse(text, |written| Ok(make_op(&written))).unwrap();
    for node in Vec::from_iter(graph.nodes().filter(|&node| graph.op(node).name() == "Input")) {
        graph.add_parameter(node);
    }
    graph
}

#[track_caller]
pub fn assert_graph(graph: &Graph<NamedOp>, expected: &str) {
    assert_eq!(parse(expected).diff(graph), None, "found:\n{graph}");
}

fn make_op(written: &OpText<'_, NamedOp>) -> NamedOp {
    let (name, details) = (written.name, written.text[written.name.len()..].trim());
    if let Some(last) = written.bodies.last() {
        let roles = [("If", Role::If), ("Case", Role::Case), ("While", Role::While)];
        let role = roles.into_iter().find(|role| role.0 == name).map_or(Role::Call, |role| role.1);
        return nested(role, last.results().len(), written.bodies.to_vec());
    }
    match (name, name.parse::<DType>()) {
        (_, Ok(dtype)) => {
            let (declared, numbers) = written.text.split_once(']').unwrap();
            let numbers = numbers.split_whitespace().map(|number| number.parse::<f64>().unwrap());
            let values =
                Tensor::from_iter(numbers).into_shape(&fact(declared).known_shape().unwrap());
            constant(values.unwrap().cast(dtype).unwrap())
        }
        ("Cast", _) => cast(details.parse().unwrap()),
        ("Enter" | "ConstEnter", _) => enter("loop", name != "Enter"),
        _ if details.is_empty() => op(name),
        _ => op(name).with_output_facts([fact(details)]),
    }
}

fn fact(text: &str) -> Fact {
    let Some((dtype, dims)) = text.split_once('[') else {
        return Fact::of_dtype(text.parse().unwrap());
    };
    let dims = dims.split([',', ' ', ']']).filter(|dim| !dim.is_empty());
    fact(dtype).with_shape(dims.map(|dim| dim.parse().map_or(Dim::Unknown, Dim::Known)))
}
