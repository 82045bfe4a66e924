//! An op set of your own, and a pass of your own that runs among the standard ones.

use graphpass::passes::{Prune, RemoveIdentities, ShareSubexpressions};
use graphpass::{ElementType, Graph, Operator, PassManager, Role};

#[derive(Clone, Copy, PartialEq)]
enum Op {
    Input,
    Copy,
    Mul,
    Square,
}

impl Operator for Op {
    fn name(&self) -> &str {
        match self {
            Op::Input => "Input",
            Op::Copy => "Copy",
            Op::Mul => "Mul",
            Op::Square => "Square",
        }
    }

    fn role(&self) -> Role {
        match self {
            Op::Input => Role::Parameter,
            Op::Copy => Role::Identity,
            Op::Mul => Role::Mul,
            Op::Square => Role::Elementwise { commutative: false, dtype: ElementType::OfInput(0) },
        }
    }

    fn output_count(&self) -> usize {
        1
    }

    fn same_as(&self, other: &Self) -> bool {
        self == other
    }
}

fn main() -> graphpass::Result<()> {
    let mut graph = Graph::new();
    let x = graph.add("x", Op::Input, &[]);
    let copy = graph.add("copy", Op::Copy, &[x.into()]);
    let a = graph.add("a", Op::Mul, &[x.into(), copy.into()]);
    let b = graph.add("b", Op::Square, &[x.into()]);
    let y = graph.add("y", Op::Mul, &[a.into(), b.into()]);
    graph.add_parameter(x);
    graph.add_result(y.into());
    println!("{graph}");

    let report = PassManager::<Op>::new()
        .node_pass(RemoveIdentities)
        .node_fn("square", |graph, node, _| {
            if let (Op::Mul, &[a, b]) = (graph.op(node), graph.inputs(node))
                && a == b
            {
                graph.replace_op(node, Op::Square);
                graph.set_inputs(node, [a]);
            }
            Ok(())
        })
        .pass(ShareSubexpressions)
        .pass(Prune)
        .with_validation(true)
        .run(&mut graph)?;
    println!("{report}\n\n{graph}");
    Ok(())
}
