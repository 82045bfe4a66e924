//! Non-maximum suppression: of boxes that overlap, only the one with the best score is kept.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use ndtensor::{DType, Tensor};
use runtime::{Args, Context, Op, OpResult, Outputs, bail, ensure};

use super::sizes_of;

/// Two opposite corners.
type Corners = [f32; 4];

#[derive(Clone, Copy)]
struct Rules {
    most: usize,
    /// A box that overlaps a kept one by more than this is dropped.
    overlap: f32,
    /// Only scores above this count.
    score: f32,
    /// If positive, overlaps lower a box's score instead, by a Gaussian of twice this variance.
    softness: f32,
}

#[derive(Clone, Copy, PartialEq)]
struct Candidate {
    index: usize,
    score: f32,
    /// How many of the kept boxes it has been compared with.
    compared: usize,
}

impl Eq for Candidate {}

/// Of equal scores, the earlier box is the greater.
impl Ord for Candidate {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.score + 0.0).total_cmp(&(other.score + 0.0)).then(other.index.cmp(&self.index))
    }
}

impl PartialOrd for Candidate {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Rules {
    /// Reads the optional operands at these places. A negative limit is none at all.
    fn read(args: &Args, [most, overlap, score]: [usize; 3]) -> OpResult<Self> {
        Ok(Self {
            most: if args.has(most) {
                usize::try_from(args.int(most)?.max(0)).unwrap_or(usize::MAX)
            } else {
                0
            },
            overlap: number_or(args, overlap, 0.0)?,
            score: number_or(args, score, f32::NEG_INFINITY)?,
            softness: 0.0,
        })
    }

    fn for_boxes(self) -> OpResult<Self> {
        let overlap = self.overlap;
        ensure!((0.0..=1.0).contains(&overlap), "the IoU threshold {overlap} is not in [0, 1]");
        Ok(self)
    }

    /// The boxes that are kept, best first.
    fn select(
        &self,
        cx: &Context,
        scores: impl Iterator<Item = f32>,
        overlap: &dyn Fn(usize, usize) -> f32,
    ) -> OpResult<Vec<Candidate>> {
        let candidates =
            scores.enumerate().map(|(index, score)| Candidate { index, score, compared: 0 });
        let mut waiting: BinaryHeap<_> =
            candidates.filter(|box_| box_.score > self.score).collect();
        let mut kept: Vec<Candidate> = Vec::new();
        while let Some(best) = waiting.pop().filter(|_| kept.len() < self.most) {
            cx.check_interrupt()?;
            let mut overlaps =
                kept[best.compared..].iter().rev().map(|other| overlap(best.index, other.index));
            if self.softness <= 0.0 {
                kept.extend((!overlaps.any(|overlap| overlap > self.overlap)).then_some(best));
                continue;
            }
            let decay = |overlap: f32| (-0.5 / self.softness * overlap * overlap).exp();
            let score = overlaps.fold(best.score, |score, overlap| score * decay(overlap));
            if score == best.score {
                kept.push(best);
            } else if score > self.score {
                waiting.push(Candidate { score, compared: kept.len(), ..best });
            }
        }
        Ok(kept)
    }
}

fn number_or(args: &Args, index: usize, default: f32) -> OpResult<f32> {
    if args.has(index) { args.scalar(index) } else { Ok(default) }
}

fn intersection_over_union(a: &Corners, b: &Corners) -> f32 {
    let side = |corners: &Corners, axis: usize| {
        (corners[axis].min(corners[axis + 2]), corners[axis].max(corners[axis + 2]))
    };
    let [mut area_a, mut area_b, mut shared] = [1.0; 3];
    for axis in 0..2 {
        let (a, b) = (side(a, axis), side(b, axis));
        area_a *= a.1 - a.0;
        area_b *= b.1 - b.0;
        shared *= (a.1.min(b.1) - a.0.max(b.0)).max(0.0);
    }
    if area_a <= 0.0 || area_b <= 0.0 { 0.0 } else { shared / (area_a + area_b - shared) }
}

/// Suppression among the boxes of one image and class.
///
/// Operands: boxes, scores, the most to keep, the overlap threshold, and optionally the score
/// threshold and the softness. Results: the kept indices, their scores, and their number.
#[derive(Debug)]
pub struct Suppress {
    /// Whether operand 0 is a matrix of overlaps instead.
    pub takes_overlaps: bool,
    /// Whether zeros fill the results up to the most that may be kept.
    pub pads: bool,
}

impl Op for Suppress {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [boxes, scores] = args.tensors()?;
        let [count] = sizes_of(scores, "the scores")?;
        let wanted = [count, if self.takes_overlaps { count } else { 4 }];
        ensure!(boxes.shape() == wanted, "the first operand must have the shape {wanted:?}");
        ensure!(args.int(2)? >= 0, "the most boxes to keep is negative");
        let rules = Rules { softness: number_or(args, 5, 0.0)?, ..Rules::read(args, [2, 3, 4])? };
        ensure!(rules.softness >= 0.0, "the soft-NMS sigma is negative");
        let (boxes, wide) = (cx.cast(boxes, DType::F32)?, cx.cast(scores, DType::F32)?);
        let (numbers, all_scores) = (boxes.as_slice::<f32>()?, wide.as_slice()?.iter().copied());
        let corners = numbers.as_chunks().0;
        let kept = match self.takes_overlaps {
            true => rules.select(cx, all_scores, &|a, b| numbers[a * count + b])?,
            false => rules.for_boxes()?.select(cx, all_scores, &|a, b| {
                intersection_over_union(&corners[a], &corners[b])
            })?,
        };
        let shape = [if self.pads { rules.most } else { kept.len() }];
        let indices = kept.iter().map(|kept| kept.index as i32).chain(std::iter::repeat(0));
        let kept_scores =
            cx.collect(&shape, kept.iter().map(|kept| kept.score).chain(std::iter::repeat(0.0)))?;
        let found = Tensor::scalar(kept.len() as i32);
        Ok([cx.collect(&shape, indices)?, cx.cast(&kept_scores, scores.dtype())?, found].into())
    }
}

/// Suppression for each image and class. The result lists the image, class and index of each box.
///
/// Operands: boxes by image, scores by image and class, and optionally the most to keep for each
/// class, the overlap threshold and the score threshold.
#[derive(Debug)]
pub struct SuppressByClass {
    /// Whether a box is its centre and its size, and not two corners.
    pub is_centred: bool,
}

impl Op for SuppressByClass {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [boxes, scores] = args.tensors()?;
        let [batch, classes, count] = sizes_of(scores, "the scores")?;
        let fits = boxes.shape() == [batch, count, 4];
        ensure!(fits, "the boxes must have the shape [{batch}, {count}, 4]");
        let rules = Rules::read(args, [2, 3, 4])?.for_boxes()?;
        let (mut boxes, scores) = (cx.cast(boxes, DType::F32)?, cx.cast(scores, DType::F32)?);
        if self.is_centred {
            for numbers in boxes.as_mut_slice::<f32>()?.as_chunks_mut().0 {
                let [x, y, width, height] = *numbers;
                *numbers = [x - width / 2.0, y - height / 2.0, x + width / 2.0, y + height / 2.0];
            }
        }
        let mut rows = Vec::new();
        for (list, scores) in scores.as_slice::<f32>()?.chunks(count.max(1)).enumerate() {
            let (image, class) = (list / classes, list % classes);
            let corners = &boxes.as_slice::<f32>()?.as_chunks().0[image * count..];
            let overlap = |a: usize, b: usize| intersection_over_union(&corners[a], &corners[b]);
            let kept = rules.select(cx, scores.iter().copied(), &overlap)?;
            cx.reserve(DType::I64, &[kept.len(), 3])?;
            rows.extend(kept.iter().flat_map(|kept| [image, class, kept.index].map(|n| n as i64)));
        }
        Ok(Tensor::from_vec(&[rows.len() / 3, 3], rows)?.into())
    }
}

/// Suppression for each class, of which each image then keeps the best boxes.
///
/// Operands: boxes by image, index and (optionally) class; scores by image, index and class; the
/// most for each class and for each image; the two thresholds. Results: boxes, scores, classes and
/// counts.
#[derive(Debug)]
pub struct SuppressAndMerge {
    /// Whether the results are no longer than the classes' limits together.
    pub pads_by_class: bool,
    pub clips: bool,
}

impl Op for SuppressAndMerge {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [boxes, scores] = args.tensors()?;
        let [batch, count, classes] = sizes_of(scores, "the scores")?;
        let kinds = sizes_of::<4>(boxes, "the boxes")?[2];
        let fits = boxes.shape() == [batch, count, kinds, 4] && (kinds == 1 || kinds == classes);
        ensure!(fits, "the boxes do not fit the scores");
        let rules = Rules::read(args, [2, 4, 5])?.for_boxes()?;
        let (1.., total @ 1..) = (rules.most, args.int(3)?) else {
            bail!("the limits must be positive")
        };
        let by_class =
            if self.pads_by_class { rules.most.saturating_mul(classes) } else { usize::MAX };
        let len = by_class.min(usize::try_from(total).unwrap_or(usize::MAX));

        let (corners, scores) =
            (boxes.as_slice::<f32>()?.as_chunks::<4>().0, scores.as_slice::<f32>()?);
        let mut best_boxes = cx.zeros(DType::F32, &[batch, len, 4])?;
        let mut best_scores = cx.zeros(DType::F32, &[batch, len])?;
        let mut best_classes = cx.zeros(DType::F32, &[batch, len])?;
        let mut counts = cx.zeros(DType::I32, &[batch])?;
        for image in (0..batch).take(scores.len()) {
            let box_of = |index: usize, class: usize| {
                &corners[(image * count + index) * kinds + class % kinds]
            };
            let mut found = Vec::new();
            for class in 0..classes {
                let scores =
                    (0..count).map(|index| scores[(image * count + index) * classes + class]);
                let overlap = |a, b| intersection_over_union(box_of(a, class), box_of(b, class));
                found.extend(
                    rules.select(cx, scores, &overlap)?.into_iter().map(|kept| (kept, class)),
                );
            }
            found.sort_by(|a, b| b.0.score.total_cmp(&a.0.score));
            found.truncate(len);
            counts.as_mut_slice()?[image] = found.len() as i32;
            for (place, (kept, class)) in (image * len..).zip(found) {
                let clip = |x: f32| if self.clips { x.clamp(0.0, 1.0) } else { x };
                best_boxes.as_mut_slice()?.as_chunks_mut().0[place] =
                    box_of(kept.index, class).map(clip);
                best_scores.as_mut_slice()?[place] = kept.score;
                best_classes.as_mut_slice()?[place] = class as f32;
            }
        }
        Ok([best_boxes, best_scores, best_classes, counts].into())
    }
}
