//! Recurrent cells against their formulas.

use proptest::prelude::*;
use tensorill_kernels::{LstmGates, gru_cell, lstm_cell};

use crate::support::{STALE, check, config, data, widen};

fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

proptest! {
    #![proptest_config(config(100))]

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
