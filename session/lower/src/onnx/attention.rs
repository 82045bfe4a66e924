//! Attention in its forms, and position embedding.

use ops::elementwise::{Binary, Unary};
use ops::nn::attention::linear::{CausalConv, LinearAttention};
use ops::nn::attention::rotary::Rotary;
use ops::nn::attention::{Attention, Stage};
use runtime::{OpResult, bail, ensure};

use super::{Keep, Node, Ports, Table};

pub const RULES: Table = &[
    ("Attention", Keep, attention),
    ("CausalConvWithState", Keep, causal_conv),
    ("LinearAttention", Keep, linear_attention),
    ("RotaryEmbedding", Keep, |n| n.direct(rotary(n)?)),
];

/// A count for which 0 means that it is not given.
pub fn count(n: &Node, name: &str) -> OpResult<Option<usize>> {
    Ok(n.optional_attr(name)?.filter(|&count: &usize| count > 0))
}

/// A factor for which 0 means that it is not given.
pub fn factor(n: &Node, name: &str) -> OpResult<Option<f32>> {
    Ok(n.optional_attr(name)?.filter(|&factor: &f32| factor != 0.0))
}

/// A distance for which -1 means any.
pub fn distance(n: &Node, name: &str) -> OpResult<Option<usize>> {
    if n.attr_or(name, -1i64)? == -1 { Ok(None) } else { n.optional_attr(name) }
}

fn attention(n: &Node) -> OpResult<Ports> {
    // Softmax runs in f32, whose error is below that of the scores that go into it.
    n.ignore(&["softmax_precision"]);
    let stages = [Stage::Scaled, Stage::Capped, Stage::Masked, Stage::Normalized];
    let mode: usize = n.attr_or("qk_matmul_output_mode", 0)?;
    let Some(&stage) = stages.get(mode) else {
        bail!("the attribute 'qk_matmul_output_mode' = {mode} is not supported");
    };
    let after = distance(n, "right_window_size")?;
    n.direct(Attention {
        query_heads: count(n, "q_num_heads")?,
        key_heads: count(n, "kv_num_heads")?,
        scale: n.optional_attr("scale")?,
        cap: factor(n, "softcap")?.filter(|&cap| cap > 0.0),
        window: (
            distance(n, "left_window_size")?,
            if n.attr_or("is_causal", false)? { Some(0) } else { after },
        ),
        gives_cache: n.is_used(1) || n.is_used(2),
        gives_scores: n.is_used(3).then_some(stage),
        ..Attention::default()
    })
}

pub fn rotary(n: &Node) -> OpResult<Rotary> {
    Ok(Rotary {
        heads: count(n, "num_heads")?,
        rotated: count(n, "rotary_embedding_dim")?,
        is_interleaved: n.attr_or("interleaved", false)?,
    })
}

fn linear_attention(n: &Node) -> OpResult<Ports> {
    n.ignore(&["chunk_size"]);
    let rules = [
        ("gated_delta", [true, true]),
        ("gated", [true, false]),
        ("delta", [false, true]),
        ("linear", [false, false]),
    ];
    let given = [4, 5].map(|slot| n.optional(slot).is_some());
    let is_valid = given == n.choice("update_rule", &rules)?;
    ensure!(is_valid, "its decay and beta do not fit its 'update_rule'");
    let (query_heads, key_heads): (usize, usize) =
        (n.attr("q_num_heads")?, n.attr("kv_num_heads")?);
    let value_heads = count(n, "v_num_heads")?.unwrap_or(key_heads);
    let shares = |more: usize, other| other == key_heads && more.is_multiple_of(key_heads);
    let is_valid = shares(query_heads, value_heads) || shares(value_heads, query_heads);
    ensure!(is_valid, "its numbers of heads do not fit together");
    let (scale, gives_history) = (factor(n, "scale")?, n.is_used(2));
    n.direct(LinearAttention { query_heads, key_heads, value_heads, scale, gives_history })
}

fn causal_conv(n: &Node) -> OpResult<Ports> {
    let dilation = n.attr_or("dilation", 1)?;
    ensure!(dilation > 0, "the attribute 'dilation' must be positive");
    let mut outputs = n.direct(CausalConv { dilation })?;
    let is_gated = n.choice("activation", &[("none", false), ("silu", true), ("swish", true)])?;
    if let Some(output) = outputs.first_mut().filter(|_| is_gated) {
        *output = n.emit(Binary::Mul, [*output, n.emit(Unary::Sigmoid, [*output])]);
    }
    Ok(outputs)
}
