//! Beam search, with transformers' rules for ranking and for ending.

use super::logits::{best, log_softmax, no_token};
use super::settings::EarlyStopping;
use super::{Answer, Guide, Search, Sequences};
use crate::Result;

/// A beam with one more token.
struct Continuation {
    beam: usize,
    token: u32,
    /// The sum of its tokens' log probabilities.
    score: f32,
    /// What it is picked by: its score, with noise if tokens are drawn.
    rank: f32,
}

impl Search<'_> {
    pub(super) fn with_beams(
        &mut self,
        sequences: &mut Sequences,
        guide: &dyn Guide,
    ) -> Result<Answer> {
        let (width, start) = (self.settings.beams, self.prompt.len());
        let (mut scores, mut finished) = (vec![0.0], Vec::<(f32, Answer)>::new());
        loop {
            let mut running = Vec::new();
            let length = sequences.len() + 1 - start;
            for (place, next) in
                self.continuations(sequences, &scores, guide)?.into_iter().enumerate()
            {
                let tokens = [&sequences.rows()[next.beam][start..], &[next.token]].concat();
                match self.finish(&tokens, guide.stops(&tokens)?) {
                    None => running.push(next),
                    Some(finish) if place < width => {
                        finished
                            .push((self.per_length(next.score, length), Answer { tokens, finish }));
                    }
                    Some(_) => {}
                }
            }
            finished.sort_by(|a, b| b.0.total_cmp(&a.0));
            finished.truncate(width);
            running.sort_by(|a, b| b.score.total_cmp(&a.score));
            running.truncate(width);
            let worst = finished.get(width - 1).map(|(score, _)| *score);
            let is_open = |leader: &Continuation| {
                worst.is_none_or(|worst| self.may_beat(worst, leader.score, length))
            };
            if !running.first().is_some_and(is_open) {
                return finished.into_iter().next().map(|(_, answer)| answer).ok_or_else(no_token);
            }
            sequences.select(&Vec::from_iter(running.iter().map(|next| next.beam)))?;
            sequences.push(&Vec::from_iter(running.iter().map(|next| next.token)));
            scores = running.iter().map(|next| next.score).collect();
        }
    }

    /// The best ways on, and enough of them to fill the beams even if each could also end.
    fn continuations(
        &mut self,
        sequences: &mut Sequences,
        scores: &[f32],
        guide: &dyn Guide,
    ) -> Result<Vec<Continuation>> {
        let for_each_beam = 1 + self.settings.ends.len().max(1);
        let count = for_each_beam * self.settings.beams;
        let (mut logits, mut all) = (sequences.logits()?, Vec::new());
        let vocabulary = logits.len() / scores.len();
        for (beam, row) in logits.as_mut_slice()?.chunks_exact_mut(vocabulary).enumerate() {
            log_softmax(row);
            self.constrain(&sequences.rows()[beam], row, guide);
            if self.settings.renormalizes {
                log_softmax(row);
            }
            let chance = self.settings.chance();
            let candidates = match chance {
                Some(sampling) => sampling.candidates(row, for_each_beam),
                None => best(row, count, f32::NEG_INFINITY),
            };
            for (token, score) in candidates {
                // The largest scores under Gumbel noise are a draw without replacement.
                let noise = chance.map_or(0.0, |_| -(-self.random.f64().ln()).ln() as f32);
                let score = scores[beam] + score;
                all.push(Continuation { beam, token, score, rank: score + noise });
            }
        }
        all.sort_by(|a, b| b.rank.total_cmp(&a.rank));
        all.truncate(count);
        Ok(all)
    }

    fn per_length(&self, score: f32, length: usize) -> f32 {
        score / (length as f32).powf(self.settings.length_penalty)
    }

    /// Whether a beam of this score and length is given a chance against a finished one.
    fn may_beat(&self, finished: f32, score: f32, length: usize) -> bool {
        match self.settings.early_stopping {
            EarlyStopping::AtOnce => false,
            EarlyStopping::IfImpossible if self.settings.length_penalty > 0.0 => {
                self.per_length(score, self.end - self.prompt.len()) > finished
            }
            _ => self.per_length(score, length) > finished,
        }
    }
}
