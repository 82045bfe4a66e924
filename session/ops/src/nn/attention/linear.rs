//! The two parts of a layer that keeps a state of fixed size in place of past keys and values.

use ndtensor::{DType, Tensor};
use runtime::{Args, Context, Op, OpResult, Outputs, Value, bail, ensure, halves_via_f32};

use super::heads::Heads;
use crate::movement::concat;
use crate::nn::recurrent::shaped;

/// Attention through a matrix for each head, which sums up the products of keys and values.
///
/// Operands: queries, keys and values with their heads joined, and optionally the first state, the
/// logarithms of its decay, and the rates of the delta rule. Results: the output, the last state,
/// and the state after each step.
#[derive(Debug)]
pub struct LinearAttention {
    pub query_heads: usize,
    pub key_heads: usize,
    pub value_heads: usize,
    pub scale: Option<f32>,
    pub gives_history: bool,
}

impl Op for LinearAttention {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let dtype = args.tensor(0)?.dtype();
        let state_dtype = args.optional(3)?.map_or(dtype, Tensor::dtype);
        let mut wide = |index| args.optional(index)?.map(|x| cx.cast(x, DType::F32)).transpose();
        let (Some(q), Some(k), Some(v)) = (wide(0)?, wide(1)?, wide(2)?) else {
            bail!("an operand is missing")
        };
        let (first_state, decays, rates) = (wide(3)?, wide(4)?, wide(5)?);
        let q = Heads::of(&q, Some(self.query_heads))?;
        let (k, v) = (Heads::of(&k, Some(self.key_heads))?, Heads::of(&v, Some(self.value_heads))?);
        let Heads { batch, len, count: heads, size, .. } = v;
        let fits = |other: &Heads<'_>| other.is_joined && (other.batch, other.len) == (batch, len);
        ensure!([q, k, v].iter().all(fits) && q.size == k.size, "the operands do not fit together");
        let decays = decays.as_ref().map(|all| Heads::of(all, Some(heads))).transpose()?;
        let is_valid = decays.iter().all(|all| fits(all) && [1, k.size].contains(&all.size));
        ensure!(is_valid, "the decays do not fit");
        let rates = rates.as_ref().map(|all| Heads::of(all, Some(1))).transpose()?;
        let is_valid = rates.iter().all(|all| fits(all) && [1, heads].contains(&all.size));
        ensure!(is_valid, "the rates do not fit");

        let state_shape = [batch, heads, k.size, size];
        let mut state = first_state.map_or_else(|| cx.zeros(DType::F32, &state_shape), Ok)?;
        ensure!(state.shape() == state_shape, "the state must have the shape {state_shape:?}");
        let readers = q.count.max(heads);
        let mut output = cx.zeros(DType::F32, &[batch, len, readers.saturating_mul(size)])?;
        let kept_steps = if self.gives_history { len } else { 0 };
        let mut history = cx.alloc(DType::F32, &[batch, kept_steps, heads, k.size, size])?;
        let (outputs, snapshots) = (output.as_mut_slice::<f32>()?, history.as_mut_slice::<f32>()?);
        let scale = self.scale.unwrap_or_else(|| (k.size as f32).sqrt().recip());
        let mut update = Vec::new();
        for (index, matrix) in state.as_mut_slice::<f32>()?.chunks_mut(k.size * size).enumerate() {
            let (entry, head) = (index / heads, index % heads);
            for step in 0..len {
                cx.check_interrupt()?;
                let decay = decays.map(|all| all.vector(entry, head, step));
                let rate = rates.map(|all| all.vector(entry, 0, step)[head % all.size]);
                v.vector(entry, head, step).clone_into(&mut update);
                let key = k.vector(entry, head * k.count / heads, step);
                remember(matrix, key, &mut update, decay, rate);
                for reader in head * readers / heads..(head + 1) * readers / heads {
                    let sums =
                        &mut outputs[((entry * len + step) * readers + reader) * size..][..size];
                    recall(matrix, q.vector(entry, reader * q.count / readers, step), scale, sums);
                }
                if self.gives_history {
                    let start = ((entry * len + step) * heads + head) * matrix.len();
                    snapshots[start..][..matrix.len()].copy_from_slice(matrix);
                }
            }
        }
        Ok([
            cx.cast(&output, dtype)?,
            cx.cast(&state, state_dtype)?,
            cx.cast(&history, state_dtype)?,
        ]
        .into())
    }
}

/// `sums += factor * key * matrix`.
fn recall(matrix: &[f32], key: &[f32], factor: f32, sums: &mut [f32]) {
    key.iter()
        .zip(matrix.chunks(sums.len()))
        .for_each(|(&x, row)| add_scaled(sums, factor * x, row));
}

/// Lets `matrix` decay and adds `value` under `key`: all of it, or `rate` of what is missing.
fn remember(
    matrix: &mut [f32],
    key: &[f32],
    value: &mut [f32],
    decay: Option<&[f32]>,
    rate: Option<f32>,
) {
    if let Some(decay) = decay {
        for (rows, decay) in matrix.chunks_mut(key.len() * value.len() / decay.len()).zip(decay) {
            let factor = decay.exp();
            rows.iter_mut().for_each(|x| *x *= factor);
        }
    }
    if let Some(rate) = rate {
        recall(matrix, key, -1.0, value);
        value.iter_mut().for_each(|x| *x *= rate);
    }
    matrix.chunks_mut(value.len()).zip(key).for_each(|(row, &x)| add_scaled(row, x, value));
}

/// A depthwise convolution over time that looks only back.
///
/// Operands: `[batch, channels, length]`, the filter, and optionally a bias and the inputs before
/// these. Results: the output, and the inputs that the next call looks back on.
#[derive(Debug)]
pub struct CausalConv {
    pub dilation: usize,
}

impl Op for CausalConv {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [x, filter] = args.tensors()?;
        halves_via_f32!(self, args, cx, x.dtype());
        let (&[batch, channels, len], &[_, _, taps @ 1..=usize::MAX]) = (x.shape(), filter.shape())
        else {
            bail!("the input and the filter must have three axes");
        };
        let filter = shaped(args, 1, "the filter", &[channels, 1, taps])?;
        let bias = args.has(2).then(|| shaped(args, 2, "the bias", &[channels])).transpose()?;
        let memory = (taps - 1).saturating_mul(self.dilation);
        let mut state = cx.zeros(DType::F32, &[batch, channels, memory])?;
        let past = args.optional(3)?.unwrap_or(&state);
        ensure!(past.shape() == state.shape(), "the state must have the shape {:?}", state.shape());
        let joined = concat(cx, &[past, x], 2)?;
        let mut output = cx.alloc(DType::F32, x.shape())?;
        let (outputs, states) = (output.as_mut_slice::<f32>()?, state.as_mut_slice::<f32>()?);
        for (row, inputs) in joined.as_slice::<f32>()?.chunks((memory + len).max(1)).enumerate() {
            let (channel, sums) = (row % channels, &mut outputs[row * len..][..len]);
            sums.fill(bias.map_or(0.0, |bias| bias[channel]));
            for (tap, &weight) in filter[channel * taps..][..taps].iter().enumerate() {
                add_scaled(sums, weight, &inputs[tap * self.dilation..]);
            }
            states[row * memory..][..memory].copy_from_slice(&inputs[len..]);
        }
        Ok([Value::from(output), state.into()].into())
    }
}

fn add_scaled(sums: &mut [f32], factor: f32, values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}
