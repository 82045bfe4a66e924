//! Drawing a token by chance.

use fastrand::Rng;

use super::logits::{Candidate, best, maximum, no_token};
use crate::Result;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Sampling {
    pub temperature: f32,
    /// 0 keeps all.
    pub top_k: usize,
    pub top_p: f32,
    pub min_p: f32,
}

impl Sampling {
    pub(super) fn draw(&self, scores: &[f32], random: &mut Rng) -> Result<u32> {
        let candidates = self.candidates(scores, 1);
        let (last, weights) = (candidates.last().ok_or_else(no_token)?, weights(&candidates));
        let mut left = random.f64() * weights.iter().sum::<f64>();
        let drawn = candidates.iter().zip(weights).find(|(_, weight)| {
            left -= weight;
            left < 0.0
        });
        Ok(drawn.map_or(last, |(candidate, _)| candidate).0)
    }

    /// The tokens that may be drawn, the best first and at `least` so many, with scores over the
    /// temperature. The filters apply in transformers' order: top-k, top-p, min-p.
    pub(super) fn candidates(&self, scores: &[f32], least: usize) -> Vec<Candidate> {
        let count = if self.top_k == 0 { usize::MAX } else { self.top_k.max(least) };
        // Tokens with e^-30 of the best one's chance are never drawn, and are not worth sorting.
        let floor = if least > 1 { f32::MIN } else { maximum(scores) - 30.0 * self.temperature };
        let mut candidates = best(scores, count, floor.next_down());
        candidates.iter_mut().for_each(|(_, score)| *score /= self.temperature);
        let weights = weights(&candidates);
        let mut wanted = f64::from(self.top_p) * weights.iter().sum::<f64>();
        let passes = |weight: &&f64| {
            let is_wanted = wanted > 0.0;
            wanted -= *weight;
            is_wanted && **weight >= f64::from(self.min_p)
        };
        candidates.truncate(weights.iter().take_while(passes).count().max(least));
        candidates
    }
}

/// Each one's chance, as a share of the first one's.
fn weights(candidates: &[Candidate]) -> Vec<f64> {
    let weight = |score: f32, most: f32| if score == most { 1.0 } else { (score - most).exp() };
    candidates.iter().map(|&(_, score)| weight(score, candidates[0].1).into()).collect()
}
