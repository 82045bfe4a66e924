//! Seeded random numbers.

const STEP: u64 = 0x9e37_79b9_7f4a_7c15;

/// SplitMix64. It is ours so that a seed keeps its meaning across versions of any dependency.
#[derive(Clone)]
pub(crate) struct Random(u64);

impl Random {
    /// Each key has its own stream, which does not depend on which others are asked for.
    pub fn new(seed: u64, key: impl Into<u64>) -> Self {
        Self(Self(Self(seed).next() ^ key.into()).next())
    }

    pub fn named(seed: u64, name: &str) -> Self {
        name.bytes().fold(Self(seed), |random, byte| Self::new(random.0, byte))
    }

    /// The stream from this many draws on, so that threads can share it out.
    pub fn skipping(&self, draws: usize) -> Self {
        Self(self.0.wrapping_add(STEP.wrapping_mul(draws as u64)))
    }

    #[inline]
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(STEP);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    pub fn below(&mut self, bound: usize) -> usize {
        ((u128::from(self.next()) * bound as u128) >> 64) as usize
    }

    /// From 0 up to 1.
    pub fn uniform(&mut self) -> f64 {
        (self.next() >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        (1..items.len()).rev().for_each(|last| items.swap(last, self.below(last + 1)));
    }

    /// Fills `chosen` with `count` different numbers below `bound`, ascending, by Floyd's algorithm.
    pub fn choose(&mut self, count: usize, bound: usize, chosen: &mut Vec<usize>) {
        chosen.clear();
        for highest in bound - count..bound {
            let drawn = self.below(highest + 1);
            match chosen.binary_search(&drawn) {
                Ok(_) => chosen.push(highest),
                Err(place) => chosen.insert(place, drawn),
            }
        }
    }
}
