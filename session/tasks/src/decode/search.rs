//! The loop that adds one token to each sequence of a batch, until all have ended.

use fastrand::Rng;

use super::logits::argmax;
use super::{Sequences, Settings};
use crate::Result;

/// Why an answer ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Finish {
    /// The model gave its end token.
    End,
    /// A stop string came, or the caller had enough.
    Stop,
    /// It reached the most tokens allowed, or the end of the model's context.
    Length,
}

/// The new tokens of one sequence.
#[derive(Clone)]
pub(crate) struct Answer {
    pub tokens: Vec<u32>,
    pub finish: Finish,
}

/// What a task adds to a search. It is shown only the new tokens.
pub(crate) trait Guide {
    /// Changes the scores of what may follow, after the model's own rules.
    fn constrain(&self, _tokens: &[u32], _scores: &mut [f32]) {}

    /// Learns a token of a prompt's answer that is final, and says whether to stop after it. A beam
    /// search has none before it ends.
    fn accept(&mut self, _prompt: usize, _token: u32) -> Result<bool> {
        Ok(false)
    }

    /// Whether a beam that has these tokens is to stop.
    fn stops(&self, _tokens: &[u32]) -> Result<bool> {
        Ok(false)
    }
}

/// A search for one prompt's answer.
pub(crate) struct Search<'a> {
    pub settings: &'a Settings,
    /// The prompt's number, for the guide.
    pub number: usize,
    pub prompt: &'a [u32],
    /// The length, prompt included, at which it ends. It is more than the prompt's.
    pub end: usize,
    pub random: Rng,
}

impl Search<'_> {
    /// Answers prompts together. `sequences` has a row for each, as long as the shortest; the rest of
    /// a longer one is fed a token at a time, while the others are being answered.
    ///
    /// Beams are a batch themselves, and so take one prompt.
    pub fn run(
        searches: &mut [Self],
        sequences: &mut Sequences,
        guide: &mut dyn Guide,
    ) -> Result<Vec<Answer>> {
        if let [search] = searches
            && search.settings.beams > 1
        {
            let answer = search.with_beams(sequences, guide)?;
            for &token in &answer.tokens {
                if guide.accept(search.number, token)? {
                    break;
                }
            }
            return Ok(vec![answer]);
        }
        let mut answers =
            vec![Answer { tokens: Vec::new(), finish: Finish::Length }; searches.len()];
        let mut running = Vec::from_iter(0..searches.len());
        loop {
            let mut logits = sequences.logits()?;
            let vocabulary = logits.len() / running.len();
            let (mut rows, mut next) = (Vec::new(), Vec::new());
            for (row, scores) in logits.as_mut_slice()?.chunks_exact_mut(vocabulary).enumerate() {
                let (search, answer) = (&mut searches[running[row]], &mut answers[running[row]]);
                let tokens = &sequences.rows()[row];
                let token = match search.prompt.get(tokens.len()) {
                    Some(&given) => Some(given),
                    None => search.extend(answer, tokens, scores, guide)?,
                };
                rows.extend(token.map(|_| row));
                next.extend(token);
            }
            if rows.is_empty() {
                return Ok(answers);
            }
            running = rows.iter().map(|&row| running[row]).collect();
            sequences.select(&rows)?;
            sequences.push(&next);
        }
    }

    /// Adds a token to the answer, and returns it unless it is the last.
    fn extend(
        &mut self,
        answer: &mut Answer,
        tokens: &[u32],
        scores: &mut [f32],
        guide: &mut dyn Guide,
    ) -> Result<Option<u32>> {
        self.constrain(tokens, scores, guide);
        let token = match self.settings.chance() {
            Some(sampling) => sampling.draw(scores, &mut self.random)?,
            None => argmax(scores)?,
        };
        answer.tokens.push(token);
        let finish = self.finish(&answer.tokens, guide.accept(self.number, token)?);
        answer.finish = finish.unwrap_or(answer.finish);
        Ok(finish.is_none().then_some(token))
    }

    pub(super) fn constrain(&self, tokens: &[u32], scores: &mut [f32], guide: &dyn Guide) {
        self.settings.apply_rules(tokens, self.prompt.len(), self.end, scores);
        guide.constrain(&tokens[self.prompt.len()..], scores);
    }

    /// Why an answer ends with these tokens, if it does.
    pub(super) fn finish(&self, new: &[u32], is_stopped: bool) -> Option<Finish> {
        if new.last().is_some_and(|last| self.settings.ends.contains(last)) {
            Some(Finish::End)
        } else if is_stopped {
            Some(Finish::Stop)
        } else {
            (self.prompt.len() + new.len() >= self.end).then_some(Finish::Length)
        }
    }
}
