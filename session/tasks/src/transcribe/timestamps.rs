//! Whisper's timestamp tokens: where they may come, and how they divide a window into segments.

use std::ops::Range;

use crate::decode::{Guide, log_sum_exp, maximum};

/// A timestamp token counts in steps of this many frames.
const FRAMES_PER_TICK: usize = 2;

#[derive(Clone, Copy)]
pub(super) struct Timestamps {
    /// The end token. Those below it are text.
    pub end: u32,
    /// The token that asks for none. Those above it are timestamps.
    pub none: u32,
    /// The latest that a window's first one may be, in ticks.
    pub max_initial: Option<usize>,
}

/// A segment's frames within its window, and its tokens.
pub(super) type Span<'a> = (Range<usize>, &'a [u32]);

impl Timestamps {
    /// Divides the tokens of a window that has `frames` of sound. Also returns where the next window
    /// starts: words after the last whole segment may be cut off, and are heard again.
    pub fn divide<'a>(&self, tokens: &'a [u32], frames: usize) -> (Vec<Span<'a>>, usize) {
        let time = |place: usize| Some(self.tick(*tokens.get(place)?)? * FRAMES_PER_TICK);
        let is_pair = |&place: &usize| time(place - 1).is_some() && time(place).is_some();
        let mut ends: Vec<_> = (1..tokens.len()).filter(is_pair).collect();
        let Some(&last_pair) = ends.last() else {
            let end = (0..tokens.len()).rev().find_map(time).filter(|&end| end > 0);
            return (vec![(0..end.unwrap_or(frames), tokens)], frames);
        };
        // A timestamp by itself at the end says that nothing more is spoken.
        let is_whole = last_pair < tokens.len() - 1 && time(tokens.len() - 1).is_some();
        ends.extend(is_whole.then_some(tokens.len()));
        let starts = [0].into_iter().chain(ends.iter().copied());
        let spans = starts.zip(&ends).map(|(start, &end)| {
            (time(start).unwrap_or(0)..time(end - 1).unwrap_or(frames), &tokens[start..end])
        });
        let next = time(last_pair - 1).filter(|&next| !is_whole && next > 0);
        (spans.collect(), next.unwrap_or(frames))
    }

    fn tick(&self, token: u32) -> Option<usize> {
        Some(token.checked_sub(self.none)?.checked_sub(1)? as usize)
    }
}

/// Each segment is a timestamp, text and a timestamp, and time never goes back.
impl Guide for Timestamps {
    fn constrain(&self, tokens: &[u32], scores: &mut [f32]) {
        let (others, times) = scores.split_at_mut(scores.len().min(self.none as usize + 1));
        ban(others, self.none as usize..usize::MAX);
        let mut latest = tokens.iter().rev().map(|&token| self.tick(token).is_some());
        let (is_last, is_one_before) = (latest.next() == Some(true), latest.next() != Some(false));
        let has_closed = is_last && !is_one_before;
        if has_closed {
            ban(others, 0..self.end as usize);
        } else if is_last {
            ban(times, 0..usize::MAX);
        }
        if let Some(tick) = tokens.iter().rev().find_map(|&token| self.tick(token)) {
            ban(times, 0..tick + usize::from(!has_closed));
        }
        if tokens.is_empty() {
            ban(times, self.max_initial.unwrap_or(usize::MAX).saturating_add(1)..usize::MAX);
        }
        // Timestamps share their probability among many neighbours, so they count together.
        if tokens.is_empty() || log_sum_exp(times) > maximum(others) {
            ban(others, 0..usize::MAX);
        }
    }
}

fn ban(scores: &mut [f32], tokens: Range<usize>) {
    let end = tokens.end.min(scores.len());
    scores[tokens.start.min(end)..end].fill(f32::NEG_INFINITY);
}
