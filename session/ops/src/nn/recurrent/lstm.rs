//! One step of one LSTM sequence, from the sums that go into its gates.

use tensorill_kernels::{Cpu, LstmGates};

use super::gate::{Gate, add_products, limit};

/// In which order the input, output and forget gates and the candidate stand in a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GateOrder {
    Iofc,
    Icfo,
    Ifco,
}

impl GateOrder {
    pub(super) fn places(self) -> LstmGates {
        let (output, forget, candidate) = match self {
            Self::Iofc => (1, 2, 3),
            Self::Icfo => (3, 2, 1),
            Self::Ifco => (3, 1, 2),
        };
        LstmGates { input: 0, output, forget, candidate }
    }

    /// The row's parts, as input, output, forget and candidate.
    pub(super) fn split(self, row: &mut [f32]) -> [&mut [f32]; 4] {
        let (units, LstmGates { input, output, forget, candidate }) =
            (row.len() / 4, self.places());
        let parts =
            [input, output, forget, candidate].map(|place| place * units..(place + 1) * units);
        row.get_disjoint_mut(parts).expect("each gate has its own quarter")
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LstmCell {
    pub order: GateOrder,
    /// For the three gates, for the candidate, and for the cell's state on its way out.
    pub functions: [Gate; 3],
    /// Bounds what goes into each gate.
    pub clip: Option<f32>,
    /// Bounds the cell's state.
    pub cell_clip: Option<f32>,
    /// Whether the forget gate is one minus the input gate.
    pub is_coupled: bool,
    pub forget_bias: f32,
}

impl LstmCell {
    pub fn new(order: GateOrder) -> Self {
        let functions = [Gate::SIGMOID, Gate::TANH, Gate::TANH];
        Self { order, functions, clip: None, cell_clip: None, is_coupled: false, forget_bias: 0.0 }
    }

    /// Whether it has none of the options, so that the vector kernel can take its steps.
    pub(super) fn is_usual(&self) -> bool {
        *self == Self::new(self.order)
    }

    /// Turns the sums in `row` into the gates' values, updates `cell` and writes `hidden`. The
    /// peepholes are for the input, output and forget gates.
    pub(super) fn step(
        &self,
        cpu: &Cpu,
        row: &mut [f32],
        peepholes: Option<[&[f32]; 3]>,
        cell: &mut [f32],
        hidden: &mut [f32],
    ) {
        let [input, output, forget, candidate] = self.order.split(row);
        let [gate, candidate_function, output_function] = self.functions;
        if self.forget_bias != 0.0 {
            forget.iter_mut().for_each(|sum| *sum += self.forget_bias);
        }
        if let Some([for_input, _, for_forget]) = peepholes {
            add_products(input, for_input, cell);
            add_products(forget, for_forget, cell);
        }
        gate.apply(cpu, self.clip, input);
        if self.is_coupled {
            forget.iter_mut().zip(&*input).for_each(|(forget, input)| *forget = 1.0 - input);
        } else {
            gate.apply(cpu, self.clip, forget);
        }
        candidate_function.apply(cpu, self.clip, candidate);
        for ((cell, forget), (input, new)) in
            cell.iter_mut().zip(&*forget).zip(input.iter().zip(&*candidate))
        {
            *cell = *cell * forget + input * new;
        }
        limit(cell, self.cell_clip);

        if let Some([_, for_output, _]) = peepholes {
            add_products(output, for_output, cell);
        }
        gate.apply(cpu, self.clip, output);
        hidden.copy_from_slice(cell);
        output_function.apply(cpu, None, hidden);
        hidden.iter_mut().zip(&*output).for_each(|(hidden, output)| *hidden *= output);
    }
}
