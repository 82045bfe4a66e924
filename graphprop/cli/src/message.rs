//! Built-in messages by DGL's names, such as `u_mul_e`, and the built-in reductions.

use graphprop::{Message, Operand, Reduction};

/// What the node features and the edge features are called, also in error messages.
pub const NODE_FEATURE: &str = "features";
pub const EDGE_FEATURE: &str = "edge-features";

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Reduce {
    #[value(alias = "add")]
    Sum,
    Mean,
    Max,
    Min,
}

impl From<Reduce> for Reduction {
    fn from(reduce: Reduce) -> Self {
        match reduce {
            Reduce::Sum => Self::Sum,
            Reduce::Mean => Self::Mean,
            Reduce::Max => Self::Max,
            Reduce::Min => Self::Min,
        }
    }
}

#[derive(Clone)]
pub struct NamedMessage {
    pub name: String,
    pub message: Message<'static>,
    pub reads_edges: bool,
}

pub fn parse(name: &str) -> Result<NamedMessage, &'static str> {
    let words: Vec<&str> = name.split('_').collect();
    let message = from_words(&words).ok_or(
        "expected copy_u, copy_e, or a name like u_mul_e: \
         two of u, v and e around add, sub, mul, div or dot",
    )?;
    Ok(NamedMessage { name: name.into(), message, reads_edges: words.contains(&"e") })
}

fn from_words(words: &[&str]) -> Option<Message<'static>> {
    let operand = |letter| match letter {
        "u" => Some(Operand::src(NODE_FEATURE)),
        "v" => Some(Operand::dst(NODE_FEATURE)),
        "e" => Some(Operand::edge(EDGE_FEATURE)),
        _ => None,
    };
    let (combine, left, right): (fn(_, _) -> _, _, _) = match *words {
        ["copy", only] => return Some(Message::copy(operand(only)?)),
        [left, "add", right] => (Message::add, left, right),
        [left, "sub", right] => (Message::sub, left, right),
        [left, "mul", right] => (Message::mul, left, right),
        [left, "div", right] => (Message::div, left, right),
        [left, "dot", right] => (Message::dot, left, right),
        _ => return None,
    };
    Some(combine(operand(left)?, operand(right)?))
}
