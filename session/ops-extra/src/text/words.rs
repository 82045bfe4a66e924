//! Bags of words: dropping stop words, and counting n-grams.

use ndtensor::{ByteString, DType, Tensor};
use runtime::{Args, Context, Op, OpResult, Outputs, bail, ensure};
use rustc_hash::{FxHashMap, FxHashSet};

use super::edit::Recase;
use super::strings;

/// Drops stop words from one row of strings. If none is left, the row is one empty string.
#[derive(Debug)]
pub struct DropWords {
    words: FxHashSet<Vec<u8>>,
    heeds_case: bool,
}

impl Op for DropWords {
    fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        let row = args.tensor(0)?;
        ensure!(matches!(row.shape(), [_] | [1, _]), "the strings must make one row");
        let kept = strings(row)?.iter().filter(|word| !self.words.contains(&self.key(word)));
        let mut kept: Vec<ByteString> = kept.cloned().collect();
        kept.resize(kept.len().max(1), ByteString::default());
        Ok(Tensor::from_vec(&[1, kept.len()][2 - row.rank()..], kept)?.into())
    }
}

impl DropWords {
    pub fn new(words: &[Vec<u8>], heeds_case: bool) -> Self {
        let bare = Self { words: FxHashSet::default(), heeds_case };
        Self { words: words.iter().map(|word| bare.key(word)).collect(), heeds_case }
    }

    fn key(&self, word: &[u8]) -> Vec<u8> {
        let mut key = Vec::new();
        match self.heeds_case {
            true => key.extend_from_slice(word),
            false => Recase { upper: false, is_utf8: true }.write(word, &mut key),
        }
        key
    }
}

/// Counts known n-grams in each row of strings or integers.
#[derive(Debug)]
pub struct CountNGrams {
    /// The column and the weight of each n-gram. Integers are known by their digits.
    pub columns: FxHashMap<Vec<ByteString>, (usize, f32)>,
    pub column_count: usize,
    pub lengths: std::ops::RangeInclusive<usize>,
    /// The most tokens that may be skipped between two of an n-gram.
    pub max_skipped: usize,
    /// Whether an n-gram's weight counts once, however often it comes.
    pub is_binary: bool,
}

impl Op for CountNGrams {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let tokens = args.tensor(0)?;
        let (batch, len) = match tokens.shape() {
            [] => (&[][..], 1),
            [batch @ .., len] if batch.len() <= 1 => (batch, *len),
            _ => bail!("the tokens must be at most a matrix"),
        };
        let tokens = match tokens.dtype() {
            DType::String => tokens.to_vec()?,
            _ => args.ints(0)?.iter().map(|token| ByteString::from(token.to_string())).collect(),
        };
        let mut counts = cx.zeros(DType::F32, &[batch, &[self.column_count]].concat())?;
        let rows = counts.as_mut_slice()?.chunks_exact_mut(self.column_count.max(1));
        for (counts, row) in rows.zip(tokens.chunks_exact(len.max(1))) {
            self.count(cx, row, counts)?;
        }
        Ok(counts.into())
    }
}

impl CountNGrams {
    fn count(&self, cx: &Context, row: &[ByteString], counts: &mut [f32]) -> OpResult<()> {
        let mut gram = Vec::new();
        for step in 1..=self.max_skipped.min(row.len()) + 1 {
            cx.check_interrupt()?;
            for start in 0..row.len() {
                gram.clear();
                for token in row[start..].iter().step_by(step).take(*self.lengths.end()) {
                    gram.push(token.clone());
                    // A single token skips nothing, so it is counted once.
                    let counts_here =
                        self.lengths.contains(&gram.len()) && (gram.len() > 1 || step == 1);
                    if let Some(&(column, weight)) = self.columns.get(&gram).filter(|_| counts_here)
                    {
                        counts[column] = weight + if self.is_binary { 0.0 } else { counts[column] };
                    }
                }
            }
        }
        Ok(())
    }
}
