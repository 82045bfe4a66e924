//! Passes over a whole vocabulary's scores, written so that the compiler uses vectors.

use crate::{Error, Result};

const LANES: usize = 16;
/// Scores are searched a block at a time, as most blocks hold nothing of interest.
const BLOCK: usize = 256;

/// A token, and its score.
pub(super) type Candidate = (u32, f32);

/// The largest score. NaN is passed over.
pub(crate) fn maximum(scores: &[f32]) -> f32 {
    let larger = |a: f32, b: f32| if b > a { b } else { a };
    let (groups, rest) = scores.as_chunks::<LANES>();
    let mut lanes = [f32::NEG_INFINITY; LANES];
    for group in groups {
        lanes = std::array::from_fn(|lane| larger(lanes[lane], group[lane]));
    }
    lanes.iter().chain(rest).copied().fold(f32::NEG_INFINITY, larger)
}

/// The first token with the largest score.
pub(crate) fn argmax(scores: &[f32]) -> Result<u32> {
    let (mut best, mut start) = (f32::NEG_INFINITY, None);
    for (index, block) in scores.chunks(BLOCK).enumerate() {
        let most = maximum(block);
        if most > best {
            (best, start) = (most, Some(index * BLOCK));
        }
    }
    let place = start.and_then(|at| Some(at + scores[at..].iter().position(|&x| x == best)?));
    Ok(place.ok_or_else(no_token)? as u32)
}

/// The `count` best tokens that score above `floor`, the best first.
pub(super) fn best(scores: &[f32], count: usize, mut floor: f32) -> Vec<Candidate> {
    let order = |a: &Candidate, b: &Candidate| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
    let mut kept = Vec::new();
    for (index, block) in scores.chunks(BLOCK).enumerate() {
        if maximum(block) > floor {
            let tokens = ((index * BLOCK) as u32..).zip(block.iter().copied());
            kept.extend(tokens.filter(|&(_, score)| score > floor));
        }
        if kept.len() / 2 > count {
            floor = kept.select_nth_unstable_by(count, order).1.1;
            kept.truncate(count);
        }
    }
    kept.sort_unstable_by(order);
    kept.truncate(count);
    kept
}

pub(crate) fn log_sum_exp(scores: &[f32]) -> f32 {
    let most = maximum(scores);
    if most.is_infinite() {
        return most;
    }
    // A million terms below this add less than f32 can show.
    let terms = scores.iter().map(|score| score - most).filter(|&score| score > -32.0);
    most + terms.map(|score| f64::from(score.exp())).sum::<f64>().ln() as f32
}

pub(super) fn log_softmax(scores: &mut [f32]) {
    let total = log_sum_exp(scores);
    scores.iter_mut().for_each(|score| *score -= total);
}

pub(super) fn no_token() -> Error {
    Error::Invalid("no token can come next: each is banned, or its logit is not a number".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_searches_agree_with_a_sort() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in [1, 15, 16, 255, 257, 3000] {
            // Few values, so that there are ties.
            let scores: Vec<f32> = (0..length).map(|_| random.i8(..).into()).collect();
            let mut sorted: Vec<Candidate> = (0..).zip(scores.iter().copied()).collect();
            sorted.sort_by(|a, b| b.1.total_cmp(&a.1));
            assert_eq!(argmax(&scores).unwrap(), sorted[0].0);
            for count in [1, 2, 50, usize::MAX] {
                assert_eq!(best(&scores, count, f32::NEG_INFINITY), sorted[..count.min(length)]);
            }
        }
    }

    #[test]
    fn what_is_no_number_is_never_chosen() {
        assert_eq!(argmax(&[f32::NAN, 1.0, f32::NAN]).unwrap(), 1);
        assert!(argmax(&[f32::NAN, f32::NEG_INFINITY]).is_err());
    }
}
