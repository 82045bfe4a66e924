//! Quantisation that is given by a range of values, and not by a scale and a zero point.
//!
//! In each op, operands 1 and 2 are the range's ends: single numbers, or vectors along an axis.

use ndtensor::{DType, Tensor};
use runtime::{Args, Context, Op, OpResult, Outputs, ensure};
use tensorill_kernels::min_max;

use crate::util::{around, resolve_axis};

/// The integers that stand for a range.
#[derive(Clone, Copy, Debug)]
pub struct Levels {
    lowest: f32,
    highest: f32,
}

impl Levels {
    /// A narrow range leaves out the lowest integer.
    pub fn new(bits: i64, is_signed: bool, is_narrow: bool) -> OpResult<Self> {
        ensure!((1..62).contains(&bits), "{bits} bits are not supported");
        let lowest = if is_signed { -(1i64 << (bits - 1)) } else { 0 };
        Ok(Self {
            lowest: (lowest + i64::from(is_narrow)) as f32,
            highest: (lowest + (1 << bits) - 1) as f32,
        })
    }

    fn of(dtype: DType, is_narrow: bool) -> OpResult<Self> {
        ensure!(dtype.is_integer(), "{dtype} is not a quantised type");
        Self::new(8 * dtype.size() as i64, dtype.is_signed(), is_narrow)
    }

    fn steps(self) -> f32 {
        self.highest - self.lowest
    }

    /// The range that has zero on a level, and the distance between its levels.
    fn nudged(self, (least, greatest): Range) -> (Range, f32) {
        let (Self { lowest, highest }, step) = (self, (greatest - least) / self.steps());
        let zero = within(lowest - least / step, (lowest, highest)).round();
        (((lowest - zero) * step, (highest - zero) * step), step)
    }

    /// How far each end can be stretched, with zero staying zero, before it passes its last level.
    fn symmetric_factors(self, (least, greatest): Range) -> (f32, f32) {
        let factor = |level: f32, end: f32| if level * end > 0.0 { level / end } else { f32::MAX };
        (factor(self.lowest, least), factor(self.highest, greatest))
    }
}

type Range = (f32, f32);

/// Operand 0 as floats, in runs of which each has one range.
struct Ranged {
    values: Tensor,
    ranges: Vec<Range>,
    run: usize,
}

impl Ranged {
    /// With `measures`, the ranges are those of the values, and the operands are not read.
    fn read(args: &Args, cx: &mut Context, axis: Option<i64>, measures: bool) -> OpResult<Self> {
        let values = cx.cast(args.tensor(0)?, DType::F32)?;
        let (_, count, run) = match axis {
            Some(axis) => around(values.shape(), resolve_axis(axis, values.rank())?),
            None => (1, 1, values.len()),
        };
        let ranges = if measures {
            let mut ranges = vec![(f32::INFINITY, f32::NEG_INFINITY); count.min(values.len())];
            for (index, run) in values.as_slice::<f32>()?.chunks(run.max(1)).enumerate() {
                let ([least, greatest], range) = (min_max(cx.cpu, run), &mut ranges[index % count]);
                *range = (range.0.min(least), range.1.max(greatest));
            }
            ranges
        } else {
            let (least, greatest) =
                (cx.cast(args.tensor(1)?, DType::F32)?, cx.cast(args.tensor(2)?, DType::F32)?);
            let fits = least.len() == count && greatest.len() == count;
            ensure!(fits, "each end of the range needs {count} value(s)");
            least.to_vec()?.into_iter().zip(greatest.to_vec()?).collect()
        };
        Ok(Self { values, ranges, run: run.max(1) })
    }

    fn check_order(&self) -> OpResult<()> {
        let is_ordered = self.ranges.iter().all(|(least, greatest)| least <= greatest);
        ensure!(is_ordered, "a range's minimum is above its maximum");
        Ok(())
    }

    /// Applies to each value the function that `make` gives for its range.
    fn map<F: Fn(f32) -> f32>(mut self, make: impl Fn(Range) -> F) -> OpResult<Tensor> {
        let functions: Vec<F> = self.ranges.into_iter().map(make).collect();
        for (run, function) in
            self.values.as_mut_slice::<f32>()?.chunks_mut(self.run).zip(functions.iter().cycle())
        {
            run.iter_mut().for_each(|x| *x = function(*x));
        }
        Ok(self.values)
    }
}

/// NaN stays NaN, and no bounds can make it panic.
fn within(x: f32, (least, greatest): Range) -> f32 {
    if x < least {
        least
    } else if x > greatest {
        greatest
    } else {
        x
    }
}

fn rounded(x: f32, ties_to_even: bool) -> f32 {
    if ties_to_even { x.round_ties_even() } else { x.round() }
}

/// Rounds floats to levels that span the range, once that is nudged to put zero on a level.
#[derive(Debug)]
pub struct FakeQuantize {
    pub levels: Levels,
    pub axis: Option<i64>,
}

impl Op for FakeQuantize {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let result = Ranged::read(args, cx, self.axis, false)?.map(|(least, greatest)| {
            let (range, step) = self.levels.nudged((least, greatest));
            let per_unit = self.levels.steps() / (greatest - least);
            let zero = (-range.0 * per_unit + 0.5).floor();
            let is_empty = least == 0.0 && greatest == 0.0;
            move |x| {
                if is_empty {
                    0.0
                } else {
                    ((within(x, range) - range.0) * per_unit - zero + 0.5).floor() * step
                }
            }
        })?;
        Ok(result.into())
    }
}

/// -1, 0 or 1 for each value that is below, within or above the range that the op would round it to.
#[derive(Debug)]
pub struct RangeSides(pub FakeQuantize);

impl Op for RangeSides {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let sides = Ranged::read(args, cx, self.0.axis, false)?.map(|range| {
            // An empty range has ends of NaN, which nothing passes.
            let (least, greatest) = self.0.levels.nudged(range).0;
            move |x| f32::from(x > greatest) - f32::from(x < least)
        });
        Ok(sides?.into())
    }
}

/// Rounds floats to levels that are multiples of one step. Operand 3 may give the number of bits.
#[derive(Debug)]
pub struct RoundToLevels {
    pub bits: i64,
    pub is_signed: bool,
    pub is_narrow: bool,
    pub is_range_given: bool,
    /// Otherwise ties round up.
    pub ties_to_even: bool,
    pub axis: Option<i64>,
}

impl Op for RoundToLevels {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let bits = if args.has(3) { args.int(3)? } else { self.bits };
        let levels = Levels::new(bits, self.is_signed, self.is_narrow && self.is_signed)?;
        let ranged = Ranged::read(args, cx, self.axis, !self.is_range_given)?;
        if self.is_range_given {
            ranged.check_order()?;
        }
        let result = ranged.map(|(least, greatest)| {
            let (for_least, for_greatest) = levels.symmetric_factors((least, greatest));
            let step = if for_least < for_greatest {
                least / levels.lowest
            } else {
                greatest / levels.highest
            };
            let range = match for_least < for_greatest {
                _ if !self.is_range_given => (f32::NEG_INFINITY, f32::INFINITY),
                true => (least, levels.highest * step),
                false => (levels.lowest * step, greatest),
            };
            move |x| {
                let steps = within(x, range) * for_least.min(for_greatest);
                step * if self.ties_to_even {
                    steps.round_ties_even()
                } else {
                    (steps + 0.5).floor()
                }
            }
        })?;
        Ok(cx.cast(&result, args.tensor(0)?.dtype())?.into())
    }
}

/// How a range is laid over the integers of a dtype.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mapping {
    /// End to end.
    Ends,
    /// End to end, after the minimum is rounded to a whole number of steps.
    RoundedEnds,
    /// Zero to zero.
    Symmetric { is_narrow: bool },
}

impl Mapping {
    fn levels(self, dtype: DType) -> OpResult<Levels> {
        Levels::of(dtype, self == Self::Symmetric { is_narrow: true })
    }
}

/// Floats to integers. The results are those, and the ends of the range that was really used.
#[derive(Debug)]
pub struct QuantizeRange {
    pub dtype: DType,
    pub mapping: Mapping,
    /// Otherwise ties round away from zero.
    pub ties_to_even: bool,
    /// The range is at least this fraction of its larger end, or of 1.
    pub min_width: f32,
    pub axis: Option<i64>,
}

impl Op for QuantizeRange {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let levels = self.mapping.levels(self.dtype)?;
        let mut ranged = Ranged::read(args, cx, self.axis, false)?;
        ranged.check_order()?;
        let factor_of = |range: Range| match self.mapping {
            Mapping::Symmetric { .. } => {
                let (for_least, for_greatest) = levels.symmetric_factors(range);
                for_least.min(for_greatest)
            }
            _ => (f64::from(levels.steps()) / f64::from(range.1 - range.0)) as f32,
        };
        for (least, greatest) in &mut ranged.ranges {
            let width = least.abs().max(greatest.abs()).max(1.0) * self.min_width;
            *least = least.min(0.0);
            *greatest = greatest.max(*least + width).max(0.0);
        }
        let used = |range: Range| match self.mapping {
            Mapping::Symmetric { .. } => {
                (levels.lowest / factor_of(range), levels.highest / factor_of(range))
            }
            _ => range,
        };
        let shape = if self.axis.is_some() { vec![ranged.ranges.len()] } else { Vec::new() };
        let least = cx.collect(&shape, ranged.ranges.iter().map(|&range| used(range).0))?;
        let greatest = cx.collect(&shape, ranged.ranges.iter().map(|&range| used(range).1))?;
        let steps = ranged.map(|range| {
            let (factor, range) = (factor_of(range), used(range));
            move |x| {
                let level = match self.mapping {
                    Mapping::Ends => {
                        ((within(x, range) - range.0) * factor + levels.lowest).round()
                    }
                    Mapping::RoundedEnds => {
                        (x * factor).round() - (range.0 * factor).round() + levels.lowest
                    }
                    Mapping::Symmetric { .. } => {
                        rounded(within(x, range) * factor, self.ties_to_even)
                    }
                };
                within(level, (levels.lowest, levels.highest))
            }
        })?;
        Ok([cx.cast(&steps, self.dtype)?, least, greatest].into())
    }
}

/// Integers to f32.
#[derive(Debug)]
pub struct DequantizeRange {
    pub mapping: Mapping,
    pub axis: Option<i64>,
}

impl Op for DequantizeRange {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let dtype = args.tensor(0)?.dtype();
        let levels = self.mapping.levels(dtype)?;
        let result = Ranged::read(args, cx, self.axis, false)?.map(|(least, greatest)| {
            let step = (greatest - least) / levels.steps();
            let (first, step, start) = match self.mapping {
                Mapping::RoundedEnds if step != 0.0 => {
                    (levels.lowest, step, (least / step).round() * step)
                }
                Mapping::Ends | Mapping::RoundedEnds => (levels.lowest, step, least),
                Mapping::Symmetric { .. } if dtype.is_signed() => {
                    (0.0, (least / levels.lowest).max(greatest / levels.highest), 0.0)
                }
                Mapping::Symmetric { .. } => (0.0, greatest / levels.highest, 0.0),
            };
            move |level| (level - first) * step + start
        })?;
        Ok(result.into())
    }
}
