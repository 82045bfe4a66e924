//! The forms of attention that came before the standard's.

use graphpass::Port;
use ops::elementwise::Binary;
use ops::movement::{Reshape, Split, Stack, Unstack};
use ops::nn::MatMul;
use ops::nn::attention::Attention;
use ops::nn::attention::bias::ProjectionBias;
use ops::nn::attention::cache::{AppendToCache, CacheLengths};
use ops::nn::attention::padding::KeyPadding;
use ops::nn::attention::rotary::Rotary;
use runtime::OpResult;

use super::layers::plus_input;
use super::quantized::scaled_product;
use super::refuse_inputs;
use crate::onnx::attention::{count, factor, rotary};
use crate::onnx::{Keep, Node, Ports, Table};

pub const RULES: Table = &[
    ("com.microsoft.Attention", Keep, projected),
    ("com.microsoft.GroupQueryAttention", Keep, grouped),
    ("com.microsoft.MultiHeadAttention", Keep, multi_head),
    ("com.microsoft.QAttention", Keep, quantized),
    ("com.microsoft.RotaryEmbedding", Keep, rotary_embedding),
];

fn rotary_embedding(n: &Node) -> OpResult<Ports> {
    n.require("is_packed_batching", false)?;
    n.require("scale", 1.0f32)?;
    let [x, positions, cosines, sines] = n.first_inputs()?;
    Ok(vec![n.emit(rotary(n)?, [x, cosines, sines, positions])])
}

/// The op for the attributes that the forms without groups share.
fn ungrouped(n: &Node) -> OpResult<Attention> {
    let heads = Some(n.attr("num_heads")?);
    Ok(Attention {
        query_heads: heads,
        key_heads: heads,
        scale: factor(n, "scale")?,
        window: (None, n.attr_or("unidirectional", false)?.then_some(0)),
        last_sees_all: true,
        gives_cache: n.is_used(1) || n.is_used(2),
        ..Attention::default()
    })
}

/// What is added to the scores: a mask of the keys that are padding, and `bias`.
fn score_bias(
    n: &Node,
    mask: Option<Port>,
    bias: Option<Port>,
    keys: [Option<Port>; 2],
) -> OpResult<Option<Port>> {
    let hidden = n.attr_or("mask_filter_value", -10_000.0)?;
    let padding = mask.map(|mask| n.emit(KeyPadding { hidden }, [Some(mask), keys[0], keys[1]]));
    Ok(padding.into_iter().chain(bias).reduce(|a, b| n.emit(Binary::Add, [a, b])))
}

fn thirds(n: &Node, x: Port, axis: i64, sizes: Option<Port>) -> [Port; 3] {
    let parts =
        n.emit_many(Split { parts: 3, uneven: false }, [Some(x), Some(n.scalar(axis)), sizes], 3);
    [parts[0], parts[1], parts[2]]
}

fn projected(n: &Node) -> OpResult<Ports> {
    refuse_inputs(n, [6])?;
    let joined = plus_input(n, n.emit(MatMul::default(), n.first_inputs::<2>()?), 2);
    self_attend(n, joined, [n.optional(3), n.optional(5), n.optional(4)])
}

fn quantized(n: &Node) -> OpResult<Ports> {
    let [x, weights, _, scale, scales] = n.first_inputs()?;
    let product = scaled_product(n, [(x, scale, n.optional(6)), (weights, scales, n.optional(7))]);
    self_attend(n, plus_input(n, product, 2), [n.optional(5), None, n.optional(8)])
}

/// `joined` has the queries, keys and values side by side, and `past` past keys above values.
fn self_attend(n: &Node, joined: Port, [mask, bias, past]: [Option<Port>; 3]) -> OpResult<Ports> {
    n.require("do_rotary", false)?;
    n.require("past_present_share_buffer", false)?;
    let sizes = n.optional_attr::<Vec<i64>>("qkv_hidden_sizes")?.map(|sizes| n.ints(&sizes));
    let [q, k, v] = thirds(n, joined, -1, sizes).map(Some);
    let past = past.map(|past| n.emit_many(Unstack { axis: 0, parts: 2 }, [past], 2));
    let [past_keys, past_values] = [0, 1].map(|index| past.as_ref().map(|past| past[index]));
    let bias = score_bias(n, mask, bias, [k, past_keys])?;
    let results = n.emit_many(ungrouped(n)?, [q, k, v, bias, past_keys, past_values], 3);
    let present = n.is_used(1).then(|| n.emit(Stack { axis: 0 }, [results[1], results[2]]));
    Ok([results[0]].into_iter().chain(present).collect())
}

fn multi_head(n: &Node) -> OpResult<Ports> {
    refuse_inputs(n, 8..n.input_count())?;
    let mut heads = n.first_inputs::<3>()?.to_vec();
    if let Some(bias) = n.optional(3) {
        heads = n.emit_many(ProjectionBias, heads.into_iter().chain([bias]), 3);
    }
    let ([q, k, v], past_keys) = ([0, 1, 2].map(|index| Some(heads[index])), n.optional(6));
    let bias = score_bias(n, n.optional(4), n.optional(5), [k, past_keys])?;
    let operands = [q, k, v, bias, past_keys, n.optional(7)];
    Ok(n.emit_many(ungrouped(n)?, operands, n.output_count().min(3)))
}

fn grouped(n: &Node) -> OpResult<Ports> {
    refuse_inputs(n, 12..16)?;
    n.require("qk_output", false)?;
    n.require("sliding_window_cache", false)?;
    let (query_heads, key_heads) = (count(n, "num_heads")?, count(n, "kv_num_heads")?);
    let [mut q, mut k, v] = match n.optional(1) {
        Some(_) => n.first_inputs()?,
        None => unpack_heads(n, n.input(0)?, n.attr("num_heads")?, n.attr("kv_num_heads")?),
    };
    let (lasts, total) = (Some(n.input(5)?), Some(n.input(6)?));
    let lengths =
        n.emit_many(CacheLengths, [Some(q), lasts, total, n.optional(9), n.optional(16)], 4);
    let [starts, ends, filled] = [0, 1, 2].map(|index| Some(lengths[index]));
    let positions = lengths[3];
    let is_interleaved = n.attr_or("rotary_interleaved", false)?;
    if n.attr_or("do_rotary", false)? {
        let (cosines, sines) = (n.input(7)?, n.input(8)?);
        let rotate = |x, heads| {
            n.emit(Rotary { heads, rotated: None, is_interleaved }, [x, cosines, sines, positions])
        };
        (q, k) = (rotate(q, query_heads), rotate(k, key_heads));
    }
    let [keys, values] = [(k, 3), (v, 4)].map(|(new, slot)| {
        n.emit(
            AppendToCache { heads: key_heads },
            [Some(new), n.optional(slot), starts, filled, total],
        )
    });

    // The window counts a query's own place.
    let before = usize::try_from(n.attr_or("local_window_size", -1i64)?.max(0) - 1).ok();
    let op = Attention {
        query_heads,
        key_heads,
        scale: factor(n, "scale")?,
        cap: factor(n, "softcap")?,
        window: (before, n.attr_or("causal", true)?.then_some(0)),
        is_smooth: n.attr_or("smooth_softmax", 0i64)? == 1,
        ..Attention::default()
    };
    let operands = [
        Some(q),
        Some(keys),
        Some(values),
        n.optional(10),
        None,
        None,
        ends,
        starts,
        n.optional(11),
    ];
    Ok(vec![n.emit(op, operands), keys, values])
}

/// Queries, keys and values that lie side by side, with heads of one size.
fn unpack_heads(n: &Node, joined: Port, query_heads: i64, key_heads: i64) -> [Port; 3] {
    let reshape = |x, shape: &[i64]| n.emit(Reshape { zero_copies: true }, [x, n.ints(shape)]);
    let by_head =
        reshape(joined, &[0, 0, query_heads.saturating_add(key_heads.saturating_mul(2)), -1]);
    let counts = n.ints(&[query_heads, key_heads, key_heads]);
    thirds(n, by_head, 2, Some(counts)).map(|part| reshape(part, &[0, 0, -1]))
}
