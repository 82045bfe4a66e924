//! An op set of your own, a Mul-Add fusion for it, and a test of that as text before and after.

use graphpass::pattern::variables;
use graphpass::{ElementType, Error, Graph, Operator, PassManager, Report, Result, Role};

#[derive(Clone, Copy, PartialEq)]
enum Op {
    Input,
    Assert,
    Add,
    Mul,
    MulAdd,
}

impl Operator for Op {
    fn name(&self) -> &str {
        ["Input", "Assert", "Add", "Mul", "MulAdd"][*self as usize]
    }

    fn role(&self) -> Role {
        match self {
            Op::Input => Role::Parameter,
            Op::Assert => Role::Opaque,
            Op::Add => Role::Add,
            Op::Mul => Role::Mul,
            Op::MulAdd => Role::Elementwise { commutative: false, dtype: ElementType::OfInput(0) },
        }
    }

    fn output_count(&self) -> usize {
        1
    }
}

fn fuse_mul_add(graph: &mut Graph<Op>) -> Result<Report> {
    let [a, b, c] = variables();
    let mul_add = a * b + c;
    let mut passes = PassManager::new().node_fn("fuse-mul-add", |graph, node, context| {
        if let Some(found) = mul_add.at(graph, node) {
            context.replace_with_op(graph, node, Op::MulAdd, &[found[a], found[b], found[c]]);
        }
        Ok(())
    });
    passes.run(graph)
}

fn parse(text: &str) -> Result<Graph<Op>> {
    let ops = [Op::Input, Op::Assert, Op::Add, Op::Mul, Op::MulAdd];
    Graph::parse(text, |written| {
        ops.into_iter().find(|op| op.name() == written.name).ok_or(Error::custom("no such op"))
    })
}

fn main() -> Result<()> {
    let before = parse(
        "x = Input(); w = Input(); check = Assert(x)
         product = Mul(x, w, ^check)
         y = Add(w, product)       # fused, and it takes over the wait for the assertion
         square = Mul(y, y)
         z = Add(square, x)        # left alone, since the square is a result too
         results: z, square",
    )?;
    let after = parse(
        "x = Input(); w = Input(); check = Assert(x)
         y = MulAdd(x, w, w, ^check); square = Mul(y, y); z = Add(square, x)
         results: z, square",
    )?;

    let mut graph = before.clone();
    let report = fuse_mul_add(&mut graph)?;
    assert_eq!(graph.diff(&after), None);
    println!("{report}\n");
    before.diff(&graph).inspect(|diff| print!("{diff}"));
    Ok(())
}
