//! Attention against its formula.

use proptest::prelude::*;
use tensorill_kernels::{
    Attention, HeadOrder, Heads, Normalization, Scoring, Selection, ZeroedRows, attention,
};

use crate::rows::naive_normalize;
use crate::support::{Data, STALE, check, config, data};

fn get<T: Copy + Into<f64>>(array: Heads<T>, index: [usize; 4]) -> f64 {
    array.data[index.iter().zip(array.strides).map(|(i, stride)| i * stride).sum::<usize>()].into()
}

fn naive_attention(a: &Attention, [b, head, query]: [usize; 3]) -> Vec<f64> {
    let Scoring { cap, selection, mask, visible, sinks, zeroed } = a.scoring;
    let key_head = head / (a.heads / a.key_heads);
    let score = |key| {
        let products = (0..a.depth)
            .map(|i| get(a.query, [b, head, query, i]) * get(a.key, [b, key_head, key, i]));
        let (score, at) = (products.sum::<f64>() * f64::from(a.scale), [b, head, query, key]);
        let score = cap.map(f64::from).map_or(score, |cap| (score / cap).tanh() * cap);
        let addend = mask.map_or(0.0, |mask| get(mask, at));
        let score = match selection.filter(|x| (get(x.flags, at) == 1.0) != x.keeps) {
            Some(x) => f64::from(x.fill) + if x.follows_mask { 0.0 } else { addend },
            None => score + addend,
        };
        // A huge addend swallows the score.
        f64::from(score as f32)
    };
    let keys = visible.map_or(0..a.keys, |all| all[b * a.queries + query].clone());
    let scores: Vec<_> = keys.clone().map(score).chain(sinks.map(|all| all[head].into())).collect();
    let mut weights = naive_normalize(Normalization::Softmax, &scores);
    let is_blind = scores.iter().all(|&score| score == f64::NEG_INFINITY);
    if zeroed == ZeroedRows::All && weights.iter().any(|x| x.is_nan())
        || zeroed != ZeroedRows::None && is_blind
    {
        weights.fill(0.0);
    }
    let output = |i| {
        keys.clone().zip(&weights).map(|(key, x)| x * get(a.value, [b, key_head, key, i])).sum()
    };
    (0..a.value_depth).map(output).collect()
}

/// Strides for one of several orders of the axes.
fn strides(data: &mut Data, [_, heads, rows, columns]: [usize; 4]) -> [usize; 4] {
    let (head, sequence) = (rows * columns, heads * rows * columns);
    [
        [sequence, head, columns, 1],
        [sequence, columns, heads * columns, 1],
        [sequence, head, 1, rows],
    ][data.below(3)]
}

/// Checks operands of these sizes, in any layout. `fill` makes their elements.
fn check_attention(
    [batch, key_heads, heads, queries, keys, depth, value_depth]: [usize; 7],
    scoring: Scoring,
    data: &mut Data,
    fill: fn(&mut Data, usize) -> Vec<f32>,
) {
    let shapes = [
        [batch, heads, queries, depth],
        [batch, key_heads, keys, depth],
        [batch, key_heads, keys, value_depth],
    ];
    let arrays = shapes.map(|shape| (fill(data, shape.iter().product()), strides(data, shape)));
    let [query, key, value] =
        arrays.each_ref().map(|(data, strides)| Heads { data, strides: *strides });
    let operands = Attention {
        batch,
        heads,
        key_heads,
        queries,
        keys,
        depth,
        value_depth,
        scale: 0.7,
        query,
        key,
        value,
        scoring,
    };
    let order = [HeadOrder::QueriesFirst, HeadOrder::HeadsFirst][data.below(2)];
    let place = |row: usize| match order {
        HeadOrder::QueriesFirst => [row / heads / queries, row % heads, row / heads % queries],
        HeadOrder::HeadsFirst => [row / heads / queries, row / queries % heads, row % queries],
    };
    let rows = 0..batch * heads * queries;
    let expected: Vec<_> = rows.flat_map(|row| naive_attention(&operands, place(row))).collect();
    check(&expected, 1e-5, |cpu| {
        let mut output = vec![STALE; expected.len()];
        attention(cpu, &operands, order, &mut output);
        output
    });
}

/// Sizes that reach each path: decoding, few queries, several blocks, and several chunks of keys.
fn sizes(least: usize) -> impl Strategy<Value = [usize; 7]> {
    let lengths = prop_oneof![
        6 => [least..12, least..40],
        2 => [1..2usize, 1..700usize],
        1 => [97..110usize, 1..40usize],
        1 => [2..12usize, 321..400usize],
    ];
    // Heads of whole vectors have kernels of their own.
    let whole = [1..4usize, 1..4].prop_map(|sizes| sizes.map(|size| 32 * size));
    ([1..3usize, 1..3, 1..4], lengths, prop_oneof![2 => [least..36, least..20], 1 => whole])
        .prop_map(|([batch, key_heads, group], [queries, keys], [depth, value_depth])| {
            [batch, key_heads, key_heads * group, queries, keys, depth, value_depth]
        })
}

proptest! {
    #![proptest_config(config(80))]

    #[test]
    fn any_layout_and_any_mask(sizes in sizes(0), mut data in data()) {
        let shape = [sizes[0], sizes[2], sizes[3], sizes[4]];
        let addends = data.floats(shape.iter().product());
        let strides = strides(&mut data, shape).map(|stride| stride * data.below(3).min(1));
        let mask = (data.below(3) > 0).then_some(Heads { data: &addends, strides });
        check_attention(sizes, Scoring { mask, ..Scoring::default() }, &mut data, Data::floats);
    }

    #[test]
    fn caps_selections_windows_and_sinks(sizes in sizes(1), mut data in data()) {
        let shape @ [batch, heads, queries, keys] = [sizes[0], sizes[2], sizes[3], sizes[4]];
        let (addends, sinks) = (data.floats(shape.iter().product()), data.finite(heads));
        let flags: Vec<_> = addends.iter().map(|_| data.below(2) as u8).collect();
        let window = |_| (data.below(keys), data.below(keys + 1));
        let visible: Vec<_> = (0..batch * queries).map(window).map(|(a, b)| a.min(b)..a.max(b)).collect();
        let selection = Selection {
            flags: Heads { data: &flags, strides: strides(&mut data, shape) },
            keeps: data.below(2) == 0,
            fill: [f32::NEG_INFINITY, f32::MIN, -2.0][data.below(3)],
            follows_mask: data.below(2) == 0,
        };
        let mask = Heads { data: &addends, strides: strides(&mut data, shape) };
        let [a, b, c, d, e] = [(); 5].map(|()| data.below(2) == 0);
        let scoring = Scoring {
            cap: a.then_some(0.8),
            selection: b.then_some(selection),
            mask: c.then_some(mask),
            visible: d.then_some(&visible),
            sinks: e.then_some(&sinks),
            zeroed: [ZeroedRows::Blind, ZeroedRows::All][data.below(2)],
        };
        check_attention(sizes, scoring, &mut data, Data::finite);
    }

    /// Hidden keys are skipped, unless a NaN among them would show.
    #[test]
    fn a_band_that_a_mask_leaves(
        [queries, keys, width] in [8..70usize, 70..120, 1..100],
        hidden in prop::sample::select(&[f32::NEG_INFINITY, f32::MIN, -1e4][..]),
        by_selection: bool,
        mut data in data(),
    ) {
        let is_shown = |at: usize| (at / keys + keys - queries).wrapping_sub(at % keys) < width;
        let flags: Vec<_> = (0..queries * keys).map(|at| u8::from(is_shown(at))).collect();
        let addends: Vec<_> = flags.iter().map(|&flag| if flag == 1 { 0.0 } else { hidden }).collect();
        let (flags, mask) = (Heads { data: &flags, strides: [0, 0, keys, 1] }, Heads { data: &addends, strides: [0, 0, keys, 1] });
        let selection = by_selection.then_some(Selection { flags, keeps: true, fill: hidden, follows_mask: false });
        let scoring = Scoring { selection, mask: (!by_selection).then_some(mask), ..Scoring::default() };
        check_attention([1, 1, 2, queries, keys, 5, 3], scoring, &mut data, Data::floats);
    }
}

#[test]
fn a_score_can_outweigh_a_finite_mask() {
    let (queries, keys) = (8, 100);
    let (mut key, mut addends) = (vec![0.0; keys], vec![-1e4; keys]);
    (key[99], addends[0]) = (1e5, 0.0);
    let (value, strides) = (Vec::from_iter((0..keys).map(|at| at as f32)), [0, 0, 1, 1]);
    let [query, key, value] = [&[1.0; 8][..], &key, &value].map(|data| Heads { data, strides });
    let scoring = Scoring {
        mask: Some(Heads { data: &addends, strides: [0, 0, 0, 1] }),
        ..Scoring::default()
    };
    let [batch, heads, key_heads, depth, value_depth] = [1; 5];
    let operands = Attention {
        batch,
        heads,
        key_heads,
        queries,
        keys,
        depth,
        value_depth,
        scale: 1.0,
        query,
        key,
        value,
        scoring,
    };
    check(&[99.0; 8], 0.0, |cpu| {
        let mut output = vec![STALE; queries];
        attention(cpu, &operands, HeadOrder::HeadsFirst, &mut output);
        output
    });
}
