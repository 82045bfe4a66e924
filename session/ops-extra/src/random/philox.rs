//! The Philox 4x32-10 generator of Salmon and others, and where its keys and counters come from.
//!
//! It turns a key and a counter into random words, so an op that draws numbers is a pure function
//! of those two. TensorFlow uses it as well, so that equal seeds give equal numbers.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ndtensor::{DType, Tensor};
use ops::state::Variable;
use runtime::{Args, Context, Effects, Object, Op, OpResult, Outputs, bail, ensure};

const MULTIPLIERS: [u64; 2] = [0xD251_1F53, 0xCD9E_8D57];
const KEY_STEPS: [u32; 2] = [0x9E37_79B9, 0xBB67_AE85];
const ROUNDS: usize = 10;

/// An endless series of words, four for each value of the counter.
#[derive(Clone, Copy, Debug)]
pub(super) struct Philox {
    key: u64,
    counter: u128,
    block: [u32; 4],
    unread: usize,
}

impl Philox {
    fn new(key: u64, counter: u128) -> Self {
        Self { key, counter, block: [0; 4], unread: 0 }
    }

    /// From the operands 0 and 1.
    pub(super) fn from_operands(args: &Args) -> OpResult<Self> {
        let [key, counter] = args.tensors()?;
        let (&[key], &[low, high, ..]) = (key.as_bits::<u64>()?, counter.as_bits::<u64>()?) else {
            bail!("the key must be one number, and the counter two");
        };
        Ok(Self::new(key, u128::from(high) << 64 | u128::from(low)))
    }

    fn into_outputs(self) -> Outputs {
        let counter = vec![self.counter as u64, (self.counter >> 64) as u64];
        [Tensor::vector(vec![self.key]), Tensor::vector(counter)].into()
    }

    /// The same series, that many blocks of four words later.
    pub(super) fn skip(self, blocks: u128) -> Self {
        Self::new(self.key, self.counter.wrapping_add(blocks))
    }

    #[inline]
    pub(super) fn word(&mut self) -> u32 {
        if self.unread == 0 {
            self.refill();
        }
        self.unread -= 1;
        self.block[3 - self.unread]
    }

    pub(super) fn long_word(&mut self) -> u64 {
        u64::from(self.word()) | u64::from(self.word()) << 32
    }

    /// A number in `0..1` that has `bits` binary places.
    #[inline]
    pub(super) fn fraction(&mut self, bits: u32) -> f64 {
        let first = u64::from(self.word());
        let word = if bits > 32 { first << 32 | u64::from(self.word()) } else { first };
        (word & ((1 << bits) - 1)) as f64 / (1u64 << bits) as f64
    }

    fn refill(&mut self) {
        let mut key = [self.key as u32, (self.key >> 32) as u32];
        let mut block = [0, 32, 64, 96].map(|shift| (self.counter >> shift) as u32);
        for _ in 0..ROUNDS {
            let (a, b) =
                (MULTIPLIERS[0] * u64::from(block[0]), MULTIPLIERS[1] * u64::from(block[2]));
            let mixed =
                [(b >> 32) as u32 ^ block[1] ^ key[0], (a >> 32) as u32 ^ block[3] ^ key[1]];
            block = [mixed[0], b as u32, mixed[1], a as u32];
            key = [key[0].wrapping_add(KEY_STEPS[0]), key[1].wrapping_add(KEY_STEPS[1])];
        }
        (self.block, self.unread, self.counter) = (block, 4, self.counter.wrapping_add(1));
    }
}

/// Scrambles the two integers in its operand into a key and a counter.
#[derive(Debug)]
pub struct KeyFromSeed;

impl Op for KeyFromSeed {
    fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        const SCRAMBLING_KEY: u64 = 0x0246_1E29_3EC8_F720;
        let [low, high] = args.ints(0)?[..] else { bail!("the seed must be two integers") };
        let seed = u128::from(high as u64) << 64 | u128::from(low as u64);
        let mut words = Philox::new(SCRAMBLING_KEY, seed);
        Ok(Philox::new(words.long_word(), u128::from(words.long_word()) << 64).into_outputs())
    }
}

/// Passes a key on. Operands: that, and TensorFlow's code for an algorithm, which must be ours.
#[derive(Debug)]
pub struct EnsurePhilox;

impl EnsurePhilox {
    pub const CODE: i32 = 1;
    const AUTOMATIC: i32 = 3;

    fn check(code: i32) -> OpResult<()> {
        let is_ours = [Self::CODE, Self::AUTOMATIC].contains(&code);
        ensure!(is_ours, "the random algorithm {code} is not supported: only Philox is");
        Ok(())
    }
}

impl Op for EnsurePhilox {
    fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        Self::check(args.scalar(1)?)?;
        let key = args.take(0)?;
        ensure!(key.dtype() == DType::U64, "the key must be a u64");
        Ok(key.into())
    }
}

/// The state of one node that draws new numbers on each run.
#[derive(Debug)]
pub struct Stream {
    start: Philox,
    draws: AtomicU64,
}

impl Stream {
    pub fn new([key, offset]: [u64; 2]) -> Self {
        Self { start: Philox::new(key, u128::from(offset) << 64), draws: AtomicU64::new(0) }
    }
}

impl Object for Stream {
    fn kind(&self) -> &'static str {
        "a random stream"
    }
}

/// Gives a key, and a counter that it has not given before. Its operands only hold it back.
#[derive(Debug)]
pub struct Advance(pub Arc<Stream>);

impl Op for Advance {
    fn run(&self, _: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        /// More than any tensor uses up.
        const BLOCKS_PER_DRAW: u128 = 1 << 44;
        let draw = self.0.draws.fetch_add(1, Ordering::Relaxed);
        Ok(self.0.start.skip(u128::from(draw) * BLOCKS_PER_DRAW).into_outputs())
    }

    fn effects(&self) -> Effects {
        Effects::Writes
    }
}

/// Gives the counter and the key that a variable holds, and moves the counter on. Operands: the
/// variable, the algorithm's code, and how many numbers will be drawn.
#[derive(Debug)]
pub struct AdvanceVariable;

impl Op for AdvanceVariable {
    fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        const BLOCKS_PER_NUMBER: u128 = 256;
        EnsurePhilox::check(args.scalar(1)?)?;
        let blocks = u128::from(args.scalar::<u64>(2)?) * BLOCKS_PER_NUMBER;
        args.object::<Variable>(0)?.update(|state| {
            let [low, high, key, ..] = state.as_mut_slice::<i64>()? else {
                bail!("a generator's state must hold three numbers");
            };
            let before = Tensor::vector(vec![*low, *high, *key]);
            let counter = u128::from(*high as u64) << 64 | u128::from(*low as u64);
            let counter = counter.wrapping_add(blocks);
            (*low, *high) = (counter as i64, (counter >> 64) as i64);
            Ok(before.into())
        })
    }

    fn effects(&self) -> Effects {
        Effects::Writes
    }
}
