//! Attention and recurrent cells against their formulas.

use proptest::prelude::*;
use tensorill_kernels::{
    Attention, HeadOrder, Heads, LstmGates, Normalization, attention, gru_cell, lstm_cell,
};

use crate::rows::naive_normalize;
use crate::support::{Data, STALE, check, config, data, widen};

fn get(array: Heads, index: [usize; 4]) -> f64 {
    array.data[index.iter().zip(array.strides).map(|(i, stride)| i * stride).sum::<usize>()].into()
}

fn naive_attention(a: &Attention, [b, head, query]: [usize; 3]) -> Vec<f64> {
    let key_head = head / (a.heads / a.key_heads);
    let score = |key| {
        let products = (0..a.depth)
            .map(|i| get(a.query, [b, head, query, i]) * get(a.key, [b, key_head, key, i]));
        products.sum::<f64>() * f64::from(a.scale)
            + a.mask.map_or(0.0, |mask| get(mask, [b, head, query, key]))
    };
    let weights =
        naive_normalize(Normalization::Softmax, &(0..a.keys).map(score).collect::<Vec<_>>());
    let output =
        |i| (0..a.keys).map(|key| weights[key] * get(a.value, [b, key_head, key, i])).sum();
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

fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn attention_with_any_layout(
        [batch, key_heads, shared] in [1..3usize, 1..3, 1..3],
        queries in prop_oneof![9 => 0..12usize, 1 => 129..140usize],
        [keys, depth, value_depth] in [0..40usize, 0..36, 0..36],
        queries_first: bool,
        mut data in data(),
    ) {
        let heads = key_heads * shared;
        let shapes = [
            [batch, heads, queries, depth],
            [batch, key_heads, keys, depth],
            [batch, key_heads, keys, value_depth],
            [batch, heads, queries, keys],
        ];
        let arrays = shapes.map(|shape| (data.floats(shape.iter().product()), strides(&mut data, shape)));
        let [query, key, value, mut mask] = arrays.each_ref().map(|(data, strides)| Heads { data, strides: *strides });
        mask.strides = mask.strides.map(|stride| stride * data.below(3).min(1));
        let mask = (data.below(3) > 0).then_some(mask);
        let operands = Attention { batch, heads, key_heads, queries, keys, depth, value_depth, scale: 0.7, query, key, value, mask };
        let place = |row: usize| match queries_first {
            true => [row / heads / queries, row % heads, row / heads % queries],
            false => [row / heads / queries, row / queries % heads, row % queries],
        };
        let expected: Vec<_> = (0..batch * heads * queries).flat_map(|row| naive_attention(&operands, place(row))).collect();
        check(&expected, 1e-5, |cpu| {
            let mut output = vec![STALE; expected.len()];
            let order = if queries_first { HeadOrder::QueriesFirst } else { HeadOrder::HeadsFirst };
            attention(cpu, &operands, order, &mut output);
            output
        });
    }

    #[test]
    fn lstm([batch, units] in [0..4usize, 0..50], mut data in data()) {
        let (gates, before) = (data.floats(4 * batch * units), data.finite(batch * units));
        let gate = |at: usize, place: usize| f64::from(gates[(at / units * 4 + place) * units + at % units]);
        let cell = |at: usize| sigmoid(gate(at, 2)) * f64::from(before[at]) + sigmoid(gate(at, 0)) * gate(at, 3).tanh();
        let hidden = |at| sigmoid(gate(at, 1)) * cell(at).tanh();
        let expected: Vec<_> = (0..before.len()).map(cell).chain((0..before.len()).map(hidden)).collect();
        check(&expected, 1e-6, |cpu| {
            let (mut cell, mut hidden) = (before.clone(), vec![STALE; before.len()]);
            let order = LstmGates { input: 0, output: 1, forget: 2, candidate: 3 };
            lstm_cell(cpu, order, units, &gates, &mut cell, &mut hidden);
            [cell, hidden].concat()
        });
    }

    #[test]
    fn gru([batch, units] in [0..4usize, 0..50], reset_after: bool, mut data in data()) {
        let [input, state] = [(); 2].map(|()| data.floats(3 * batch * units));
        let before = data.finite(batch * units);
        let expected = widen(&before).into_iter().enumerate().map(|(at, old)| {
            let terms = |terms: &[f32]| [0, 1, 2].map(|place| f64::from(terms[(at / units * 3 + place) * units + at % units]));
            let (x, h) = (terms(&input), terms(&state));
            let (update, reset) = (sigmoid(x[0] + h[0]), if reset_after { sigmoid(x[1] + h[1]) } else { 1.0 });
            update * old + (1.0 - update) * (x[2] + reset * h[2]).tanh()
        });
        check(&expected.collect::<Vec<_>>(), 1e-6, |cpu| {
            let mut hidden = before.clone();
            gru_cell(cpu, reset_after, units, &input, &state, &mut hidden);
            hidden
        });
    }
}
