//! Random numbers. The first two operands of every op here are a key and a counter.

mod philox;
mod skewed;

use std::f64::consts::TAU;

use ndtensor::{DType, Tensor};
use ops::elementwise::{Binary, Compare};
use ops::index::Gather;
use ops::movement::fill;
use runtime::{Args, Context, Fault, Op, OpResult, Outputs, bail, ensure};

use philox::Philox;
pub use philox::{Advance, AdvanceVariable, EnsurePhilox, KeyFromSeed, Stream};
pub use skewed::Skewed;

/// The binary places of a uniform f32, and of a uniform f64.
const SINGLE: u32 = f32::MANTISSA_DIGITS - 1;
const DOUBLE: u32 = f64::MANTISSA_DIGITS - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distribution {
    /// From 0 up to, but not including, 1.
    Uniform,
    Normal,
    /// Within two standard deviations.
    TruncatedNormal,
}

/// Further operands: the shape and, if there is no `dtype`, a tensor that has it.
#[derive(Debug)]
pub struct RandomFloats {
    pub distribution: Distribution,
    pub dtype: Option<DType>,
}

impl Op for RandomFloats {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let dtype = self.dtype.map_or_else(|| args.tensor(3).map(Tensor::dtype), Ok)?;
        Ok(self.distribution.draw(cx, Philox::from_operands(args)?, dtype, &args.dims(2)?)?.into())
    }
}

impl Distribution {
    fn draw(
        self,
        cx: &mut Context,
        start: Philox,
        dtype: DType,
        shape: &[usize],
    ) -> OpResult<Tensor> {
        /// What is set aside for each number that may be drawn again.
        const BLOCKS_PER_ATTEMPT: usize = 64;
        let bits = match (dtype, self) {
            (DType::F64, _) => DOUBLE,
            (DType::F16, Self::Uniform) => 10,
            (DType::BF16, Self::Uniform) => 7,
            (DType::F16 | DType::BF16 | DType::F32, _) => SINGLE,
            (other, _) => return Err(Fault::dtype(other)),
        };
        let per_block = if bits == DOUBLE { 2 } else { 4 };
        let mut wide = cx.alloc(DType::F64, shape)?;
        for (index, group) in wide.as_mut_slice::<f64>()?.chunks_mut(per_block).enumerate() {
            let blocks =
                if self == Self::TruncatedNormal { per_block * BLOCKS_PER_ATTEMPT } else { 1 };
            let mut words = start.skip(index as u128 * blocks as u128);
            if self == Self::Uniform {
                group.fill_with(|| words.fraction(bits));
                continue;
            }
            let normals = std::iter::repeat_with(|| normal_pair(&mut words, bits)).flatten();
            let kept = normals.filter(|x| self == Self::Normal || x.abs() < 2.0);
            group.iter_mut().zip(kept).for_each(|(place, x)| *place = x);
        }
        let numbers = cx.cast(&wide, dtype);
        cx.recycle(wide);
        numbers
    }
}

/// The transform of Box and Muller.
fn normal_pair(words: &mut Philox, bits: u32) -> [f64; 2] {
    const SMALLEST: f64 = 1e-7;
    let radius = (-2.0 * words.fraction(bits).max(SMALLEST).ln()).sqrt();
    let (sine, cosine) = (TAU * words.fraction(bits)).sin_cos();
    [radius * sine, radius * cosine]
}

/// Further operands: the shape, and optionally the lowest value and one past the highest.
#[derive(Debug)]
pub struct RandomIntegers(pub DType);

impl Op for RandomIntegers {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (mut words, shape) = (Philox::from_operands(args)?, args.dims(2)?);
        let range = if args.has(3) { Some(args.int(3)?..args.int(4)?) } else { None };
        let is_possible =
            shape.contains(&0) || range.as_ref().is_none_or(|range| !range.is_empty());
        ensure!(is_possible, "the lower bound must be below the upper one");
        let draw = || {
            let word = if self.0.size() == 8 { words.long_word() } else { words.word().into() };
            range.as_ref().map_or(word as i64, |range| {
                range.start.wrapping_add_unsigned(word % range.end.abs_diff(range.start))
            })
        };
        let wide = cx.collect(&shape, std::iter::repeat_with(draw))?;
        Ok(cx.cast(&wide, self.0)?.into())
    }
}

/// Draws classes, as i64. Further operands: rows of logits, and how many to draw for each.
#[derive(Debug)]
pub struct Categorical;

impl Op for Categorical {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let mut words = Philox::from_operands(args)?;
        let mut logits = cx.cast(args.tensor(2)?, DType::F64)?;
        let (&[rows, classes @ (1..)], &[count]) = (logits.shape(), &args.dims(3)?[..]) else {
            bail!("the logits must be a matrix of at least one class, and the count one number");
        };
        let mut result = cx.alloc(DType::I64, &[rows, count])?;
        let draws = result.as_mut_slice::<i64>()?.chunks_exact_mut(count.max(1));
        for (draws, row) in draws.zip(logits.as_mut_slice::<f64>()?.chunks_exact_mut(classes)) {
            let largest = row.iter().copied().filter(|x| x.is_finite()).fold(f64::MIN, f64::max);
            let mut total = 0.0;
            for x in row.iter_mut() {
                total += if x.is_finite() { (*x - largest).exp() } else { 0.0 };
                *x = total;
            }
            draws.fill_with(|| {
                let point = words.fraction(DOUBLE) * total;
                row.partition_point(|&sum| sum <= point) as i64
            });
        }
        Ok(result.into())
    }
}

/// Permutes the rows of its further operand.
#[derive(Debug)]
pub struct Shuffle;

impl Op for Shuffle {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (mut words, x) = (Philox::from_operands(args)?, args.tensor(2)?);
        if x.len() <= 1 {
            return Ok(x.clone().into());
        }
        let mut order = cx.collect(&x.shape()[..1], 0i64..)?;
        let rows = order.as_mut_slice::<i64>()?;
        for at in 0..rows.len() - 1 {
            rows.swap(at, at + words.word() as usize % (rows.len() - at));
        }
        Ok(cx.apply(&Gather::STRICT, &[x, &order])?.into())
    }
}

/// Zeroes a share of the elements and scales up the others, and tells which those are. Further
/// operands: data, optionally the share, and whether to do so at all.
#[derive(Debug)]
pub struct Dropout;

impl Op for Dropout {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let x = args.tensor(2)?;
        let share = if args.has(3) { args.scalar::<f64>(3)? } else { 0.5 };
        if !args.scalar::<bool>(4)? || share == 0.0 {
            return Ok([x.clone(), fill(cx, x.shape(), &Tensor::scalar(true))?].into());
        }
        ensure!((0.0..1.0).contains(&share), "the ratio {share} is not between 0 and 1");
        let words = Philox::from_operands(args)?;
        let draws = Distribution::Uniform.draw(cx, words, DType::F64, x.shape())?;
        let kept = cx.apply(&Compare::GreaterEqual, &[&draws, &Tensor::scalar(share)])?;
        let factors = kept.as_slice::<bool>()?.iter().map(|&kept| f64::from(kept) / (1.0 - share));
        let factors = cx.collect(x.shape(), factors)?;
        let factors = cx.cast(&factors, x.dtype())?;
        Ok([cx.apply(&Binary::Mul, &[x, &factors])?, kept].into())
    }
}
