//! A batch of token sequences, and what a decoder has computed of them so far.
//!
//! All rows have one length, so nothing is ever padded. Exporters disagree on where padding goes.

use session::{DType, State, Tensor};

use super::decoder::Decoder;
use crate::Result;
use crate::error::ensure;
use crate::inputs::{Input, Role, with_rows};

/// A longer prompt is read in parts, which bounds the memory of masks and activations.
const PROMPT_PART: usize = 1024;

pub(crate) struct Sequences<'a> {
    decoder: &'a Decoder,
    rows: Vec<Vec<u32>>,
    /// How many tokens of each row the state holds.
    cached: usize,
    state: State,
    source: Option<Source>,
    /// The cross-attention caches, once the first step has given them.
    cross: Vec<Tensor>,
    /// For each row, the row that it started as. Beams of one origin have the same source.
    origins: Vec<usize>,
}

/// What an encoder has made of each row's input.
#[derive(Clone)]
pub(crate) struct Source {
    pub states: Tensor,
    pub mask: Tensor,
}

impl<'a> Sequences<'a> {
    pub fn new(decoder: &'a Decoder, rows: Vec<Vec<u32>>, source: Option<Source>) -> Self {
        let origins = (0..rows.len()).collect();
        Self { decoder, rows, cached: 0, state: State::new(), source, cross: Vec::new(), origins }
    }

    pub fn rows(&self) -> &[Vec<u32>] {
        &self.rows
    }

    /// The number of tokens in each row.
    pub fn len(&self) -> usize {
        self.rows[0].len()
    }

    /// Adds a token to each row.
    pub fn push(&mut self, tokens: &[u32]) {
        self.rows.iter_mut().zip(tokens).for_each(|(row, &token)| row.push(token));
    }

    /// Gives a single row other tokens, and keeps the cache of those that it starts with too.
    /// Returns how many those are.
    pub fn replace(&mut self, tokens: Vec<u32>) -> Result<usize> {
        let shared = self.rows[0].iter().zip(&tokens).take_while(|(old, new)| old == new).count();
        // The last token must be read again to give logits.
        let kept = shared.min(self.cached).min(tokens.len().saturating_sub(1));
        self.cached = if self.decoder.extends { kept } else { 0 };
        if self.cached > 0 {
            self.state.truncate(2, self.cached)?;
        }
        self.rows = vec![tokens];
        Ok(self.cached)
    }

    /// Goes on with these rows, which may repeat.
    pub fn select(&mut self, rows: &[usize]) -> Result<()> {
        if rows.iter().copied().eq(0..self.rows.len()) {
            return Ok(());
        }
        self.state.reorder(rows)?;
        self.rows = rows.iter().map(|&row| self.rows[row].clone()).collect();
        let origins: Vec<_> = rows.iter().map(|&row| self.origins[row]).collect();
        if origins != self.origins {
            let source = self.source.iter_mut().flat_map(|it| [&mut it.states, &mut it.mask]);
            for tensor in source.chain(&mut self.cross) {
                *tensor = tensor.select(0, rows)?;
            }
            self.origins = origins;
        }
        Ok(())
    }

    /// Reads the tokens that are new, and gives the `f32` logits of each row's next one.
    pub fn logits(&mut self) -> Result<Tensor> {
        let reads_parts = self.decoder.extends && self.rows.len() == 1;
        while reads_parts && self.len() - self.cached > PROMPT_PART {
            self.step(self.cached + PROMPT_PART)?;
        }
        let logits = self.step(self.len())?;
        let (shape, rows) = (logits.shape(), self.rows.len());
        ensure!(
            matches!(*shape, [count, 1, width] if count == rows && width > 0),
            Unsupported,
            "the model gives logits of {shape:?} for {rows} sequences"
        );
        Ok(logits.cast(DType::F32)?)
    }

    /// Reads the tokens up to `end`.
    fn step(&mut self, end: usize) -> Result<Tensor> {
        let (decoder, is_first) = (self.decoder, self.cached == 0);
        if is_first {
            self.state = State::new();
            for (name, empty) in &decoder.caches {
                self.state.set(name, with_rows(empty, self.rows.len())?);
            }
            let empty = decoder.cross.iter().map(|empty| with_rows(empty, self.rows.len()));
            self.cross = empty.collect::<Result<_>>()?;
        }
        let pass = decoder.later.as_ref().filter(|_| !is_first).unwrap_or(&decoder.first);
        let mut cross = self.cross.iter();
        let feeds = pass.inputs.iter().map(|input| input.cast(self.feed(input, end, &mut cross)?));
        let feeds = feeds.collect::<Result<Vec<_>>>()?;
        let mut results = pass.prepared.step(&mut self.state, &feeds)?;
        let mut returned = results.split_off(1).into_iter();
        if is_first {
            self.cross = returned.by_ref().take(decoder.cross.len()).collect();
            for ((name, _), cache) in decoder.caches.iter().zip(returned) {
                self.state.set(name, cache);
            }
        }
        self.cached = if decoder.caches.is_empty() { 0 } else { end };
        Ok(results.remove(0))
    }

    fn feed(
        &self,
        input: &Input,
        end: usize,
        cross: &mut std::slice::Iter<Tensor>,
    ) -> Result<Tensor> {
        let (rows, new) = (self.rows.len(), self.cached..end);
        let (shape, positions) = ([rows, new.len()], self.cached as i64..end as i64);
        Ok(match (input.role, &self.source) {
            (Role::Ids, _) => {
                let ids = self.rows.iter().flat_map(|row| &row[new.clone()]);
                Tensor::from_vec(&shape, ids.map(|&id| i64::from(id)).collect())?
            }
            (Role::Mask, _) => Tensor::full(&[rows, end], 1i64)?,
            (Role::Positions, _) => {
                Tensor::from_vec(&shape, Vec::from_iter(positions).repeat(rows))?
            }
            (Role::CachePosition, _) => Tensor::vector(positions.collect()),
            (Role::LogitsToKeep, _) => Tensor::scalar(1i64),
            (Role::UseCache, _) => Tensor::full(&[1], self.cached > 0)?,
            (Role::EncoderStates, Some(source)) => source.states.clone(),
            (Role::EncoderMask, Some(source)) => source.mask.clone(),
            (Role::CrossPast, _) => cross.next().ok_or_else(|| input.refuse())?.clone(),
            _ => return Err(input.refuse()),
        })
    }
}
