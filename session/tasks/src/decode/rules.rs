//! The penalties and bans that transformers puts on a token's score, in its order.

use super::Settings;

const BANNED: f32 = f32::NEG_INFINITY;

impl Settings {
    /// Changes the scores of what may follow `tokens`, of which the first `start` were given, and
    /// which will end at a length of `end`.
    pub(super) fn apply_rules(&self, tokens: &[u32], start: usize, end: usize, scores: &mut [f32]) {
        if self.repetition_penalty != 1.0 {
            let mut seen = tokens.to_vec();
            seen.sort_unstable();
            seen.dedup();
            for token in seen {
                let Some(score) = scores.get_mut(token as usize) else { continue };
                let penalty = self.repetition_penalty;
                *score = if *score < 0.0 { *score * penalty } else { *score / penalty };
            }
        }
        if self.no_repeat_ngram > 0 {
            ban_completions(tokens, tokens.windows(self.no_repeat_ngram), scores);
        }
        let words = self.bad_words.iter().map(Vec::as_slice);
        let is_end = |word: &[u32]| matches!(word, [token] if self.ends.contains(token));
        ban_completions(tokens, words.filter(|word| !is_end(word)), scores);
        let least = self.min_new_tokens.map_or(self.min_length, |new| start.saturating_add(new));
        if tokens.len() < least {
            set(&self.ends, BANNED, scores);
        }
        if tokens.len() == 1 {
            force(self.forced_first.as_slice(), scores);
        }
        if tokens.len() + 1 == end {
            force(&self.forced_last, scores);
        }
        set(&self.suppressed, BANNED, scores);
        if tokens.len() == start + usize::from(start == 1 && self.forced_first.is_some()) {
            set(&self.suppressed_first, BANNED, scores);
        }
    }
}

/// Bans the last token of each phrase whose other tokens have just come.
fn ban_completions<'a>(
    tokens: &[u32],
    phrases: impl Iterator<Item = &'a [u32]>,
    scores: &mut [f32],
) {
    for (last, before) in phrases.filter_map(<[u32]>::split_last) {
        if tokens.ends_with(before) {
            set(&[*last], BANNED, scores);
        }
    }
}

fn force(tokens: &[u32], scores: &mut [f32]) {
    if !tokens.is_empty() {
        scores.fill(BANNED);
        set(tokens, 0.0, scores);
    }
}

fn set(tokens: &[u32], value: f32, scores: &mut [f32]) {
    for &token in tokens {
        if let Some(score) = scores.get_mut(token as usize) {
            *score = value;
        }
    }
}
