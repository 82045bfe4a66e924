//! One direction of a recurrent layer, over all of time.

use std::borrow::Cow;

use ndtensor::DType;
use runtime::{Args, Context, OpResult};
use tensorill_kernels::{Cpu, Epilogue, Matrix, MatrixMut, dequantize, lstm_cell, quantize};

use super::gate::add_products;
use super::{ADD_TO_OUTPUT, Cell, Direction, GruCell, Recurrent, Sizes, shaped};
use crate::util::{Weights, fit_bytes};

pub(super) struct States<'a> {
    pub(super) hidden: &'a mut [f32],
    pub(super) cell: &'a mut [f32],
    /// The hidden states by step, direction and sequence.
    pub(super) all: &'a mut [f32],
}

pub(super) struct Pass<'a> {
    cpu: &'a Cpu,
    direction: &'a Direction,
    rounds_to_bytes: bool,
    index: usize,
    sizes: Sizes,
    /// The length of a row of gates.
    width: usize,
    /// Empty if every sequence has every step.
    lengths: &'a [usize],
    for_input: Weights<'a>,
    /// For the first `direct` columns, to which the hidden state's product is simply added.
    for_hidden: Weights<'a>,
    direct: usize,
    /// For the rest, which are a GRU's candidate.
    for_candidate: Option<Weights<'a>>,
    /// Those of the input, then those of the hidden state.
    biases: Option<&'a [f32]>,
    peepholes: Option<[&'a [f32]; 3]>,
}

impl<'a> Pass<'a> {
    pub(super) fn new(
        args: &'a Args,
        cx: &Context<'a>,
        layer: &'a Recurrent,
        index: usize,
        sizes: Sizes,
        lengths: &'a [usize],
    ) -> OpResult<Self> {
        let Sizes { features, units, directions, .. } = sizes;
        let direction = &layer.directions[index];
        let width = direction.cell.gates() * units;
        let own = |operand, what, shape: &[usize]| {
            let all = shaped(args, operand, what, &[&[directions], shape].concat())?;
            OpResult::Ok(&all[index * (all.len() / directions)..][..all.len() / directions])
        };
        let optional =
            |operand, what, len| args.has(operand).then(|| own(operand, what, &[len])).transpose();
        let weights = |place: usize, data, rows, columns| {
            let matrix = Matrix::new(data, rows, columns).transposed();
            Weights::new(&direction.packed[place], (args, 1 + place.min(1)), cx, matrix)
        };
        let direct = if let Cell::Gru(_) = direction.cell { 2 * units } else { width };
        let (front, back) =
            own(2, "the recurrent weights", &[width, units])?.split_at(direct * units);
        let peepholes = optional(7, "the peepholes", 3 * units)?;
        Ok(Self {
            cpu: cx.cpu,
            direction,
            rounds_to_bytes: layer.rounds_to_bytes,
            index,
            sizes,
            width,
            lengths,
            for_input: weights(0, own(1, "the weights", &[width, features])?, width, features),
            for_hidden: weights(1, front, direct, units),
            direct,
            for_candidate: (direct < width).then(|| weights(2, back, units, units)),
            biases: optional(3, "the biases", 2 * width)?,
            peepholes: peepholes
                .map(|all| std::array::from_fn(|gate| &all[gate * units..][..units])),
        })
    }

    pub(super) fn run(&self, cx: &mut Context, x: &[f32], mut states: States<'_>) -> OpResult<()> {
        let Sizes { steps, batch, features, units, directions } = self.sizes;
        let (width, rows) = (self.width, steps * batch);
        let mut gates = cx.alloc(DType::F32, &[steps, batch, width])?;
        let mut spare = cx.alloc(DType::F32, &[(batch * units).max(width)])?;
        let (all_sums, scratch) = (gates.as_mut_slice::<f32>()?, spare.as_mut_slice::<f32>()?);
        let epilogue = Epilogue { bias: self.joint_bias(&mut scratch[..width]), ..Epilogue::NONE };
        let output = MatrixMut::new(all_sums, rows, width);
        let x = self.rounded(x);
        self.for_input.multiply(self.cpu, Matrix::new(&x, rows, features), &epilogue, output);

        for nth in 0..steps {
            cx.check_interrupt()?;
            let step = if self.direction.is_reversed { steps - 1 - nth } else { nth };
            let sums = &mut all_sums[step * batch * width..][..batch * width];
            self.step(step, sums, &mut scratch[..batch * units], &mut states);
            let results = &mut states.all[(step * directions + self.index) * batch * units..];
            results[..batch * units].copy_from_slice(states.hidden);
            self.clear_ended(step, results);
        }
        // A sequence without steps ends in zeros, whatever it started from.
        self.clear_ended(0, states.hidden);
        self.clear_ended(0, states.cell);
        cx.recycle(gates);
        cx.recycle(spare);
        Ok(())
    }

    /// All that can be added to the inputs' product ahead of the loop.
    fn joint_bias<'s>(&self, sums: &'s mut [f32]) -> Option<&'s [f32]> {
        let (for_input, for_hidden) = self.biases?.split_at(self.width);
        let waits = matches!(self.direction.cell, Cell::Gru(GruCell { resets_product: true, .. }));
        sums.copy_from_slice(for_input);
        let added = &for_hidden[..if waits { self.direct } else { self.width }];
        sums.iter_mut().zip(added).for_each(|(sum, bias)| *sum += bias);
        Some(sums)
    }

    fn rounded<'s>(&self, values: &'s [f32]) -> Cow<'s, [f32]> {
        let mut values = Cow::Borrowed(values);
        if self.rounds_to_bytes {
            let (meaning, mut bytes) = (fit_bytes(self.cpu, &values), vec![0; values.len()]);
            quantize(self.cpu, meaning, &values, &mut bytes);
            dequantize(self.cpu, meaning, &bytes, values.to_mut());
        }
        values
    }

    fn all_have(&self, step: usize) -> bool {
        self.lengths.iter().all(|&len| step < len)
    }

    fn clear_ended(&self, step: usize, rows: &mut [f32]) {
        let rows = rows.chunks_mut(self.sizes.units).zip(self.lengths);
        rows.filter(|(_, len)| **len <= step).for_each(|(row, _)| row.fill(0.0));
    }

    /// For each sequence that has this step: its row of sums, its hidden state and its `other`.
    fn running<'s>(
        &self,
        step: usize,
        sums: &'s mut [f32],
        hidden: &'s mut [f32],
        other: &'s mut [f32],
    ) -> impl Iterator<Item = (&'s mut [f32], (&'s mut [f32], &'s mut [f32]))> {
        let units = self.sizes.units;
        let rows =
            sums.chunks_mut(self.width).zip(hidden.chunks_mut(units).zip(other.chunks_mut(units)));
        let has_step = move |row: usize| self.lengths.get(row).is_none_or(|&len| step < len);
        rows.enumerate().filter_map(move |(index, row)| has_step(index).then_some(row))
    }

    fn step(&self, step: usize, sums: &mut [f32], scratch: &mut [f32], states: &mut States<'_>) {
        let (cpu, Sizes { batch, units, .. }) = (self.cpu, self.sizes);
        let output = MatrixMut::strided(sums, batch, self.direct, self.width);
        self.for_hidden.multiply(
            cpu,
            Matrix::new(&self.rounded(states.hidden), batch, units),
            &ADD_TO_OUTPUT,
            output,
        );
        match &self.direction.cell {
            Cell::Plain { function, clip } => {
                for (row, (hidden, _)) in self.running(step, sums, states.hidden, scratch) {
                    function.apply(cpu, *clip, row);
                    hidden.copy_from_slice(row);
                }
            }
            Cell::Lstm(lstm)
                if lstm.is_usual() && self.peepholes.is_none() && self.all_have(step) =>
            {
                lstm_cell(cpu, lstm.order.places(), units, sums, states.cell, states.hidden);
            }
            Cell::Lstm(lstm) => {
                for (row, (hidden, cell)) in self.running(step, sums, states.hidden, states.cell) {
                    lstm.step(cpu, row, self.peepholes, cell, hidden);
                }
            }
            Cell::Gru(gru) => self.gru_step(gru, step, sums, states.hidden, scratch),
        }
    }

    fn gru_step(
        &self,
        gru: &GruCell,
        step: usize,
        sums: &mut [f32],
        hidden: &mut [f32],
        scratch: &mut [f32],
    ) {
        let (cpu, Sizes { batch, units, .. }) = (self.cpu, self.sizes);
        let Some(for_candidate) = &self.for_candidate else { return };
        if gru.resets_product {
            let bias = self.biases.map(|biases| &biases[self.width + self.direct..]);
            let (epilogue, output) =
                (Epilogue { bias, ..Epilogue::NONE }, MatrixMut::new(scratch, batch, units));
            for_candidate.multiply(cpu, Matrix::new(hidden, batch, units), &epilogue, output);
        }
        for (row, (hidden, scratch)) in self.running(step, sums, hidden, scratch) {
            let (gates, candidate) = row.split_at_mut(self.direct);
            gru.functions[0].apply(cpu, gru.clip, gates);
            if gru.resets_product {
                add_products(candidate, &gates[units..], scratch);
            } else {
                scratch.fill(0.0);
                add_products(scratch, &gates[units..], hidden);
            }
        }
        if !gru.resets_product {
            let output = MatrixMut::strided(&mut sums[self.direct..], batch, units, self.width);
            for_candidate.multiply(cpu, Matrix::new(scratch, batch, units), &ADD_TO_OUTPUT, output);
        }
        for (row, (hidden, _)) in self.running(step, sums, hidden, scratch) {
            let (gates, candidate) = row.split_at_mut(self.direct);
            gru.functions[1].apply(cpu, gru.clip, candidate);
            for (hidden, (update, new)) in hidden.iter_mut().zip(gates.iter().zip(&*candidate)) {
                *hidden = (1.0 - update) * new + update * *hidden;
            }
        }
    }
}
