//! Built-in messages by DGL's names, such as `u_mul_e`, and the built-in reductions.

use graphprop::{Message, Reduction};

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
    let message = Message::from_name(name, NODE_FEATURE, EDGE_FEATURE).ok_or(
        "expected copy_u, copy_e, or a name like u_mul_e: \
         two of u, v and e around add, sub, mul, div or dot",
    )?;
    Ok(NamedMessage {
        name: name.into(),
        message,
        reads_edges: name.split('_').any(|word| word == "e"),
    })
}
