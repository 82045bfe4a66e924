//! Facts of gathers and slices, which are how graphs pick dimensions out of a shape.

use super::layout::with_elements_if_any;
use super::site::Site;
use super::{resolve_axis, shaped};
use crate::{Dim, Fact, Operand, Role, SliceMasks};

pub(super) fn infer(site: &mut Site<'_, '_>, role: &Role) -> Option<Fact> {
    let cuts = match role {
        Role::Gather { axis, wraps } => return gather(site, axis, *wraps),
        Role::Slice { starts, ends, axes, steps } => slice(site, starts, ends, axes, steps)?,
        Role::SliceBySize => slice_by_size(site)?,
        Role::StridedSlice(masks) => strided_slice(site, *masks)?,
        _ => return None,
    };
    apply(site.input(0), &cuts)
}

fn gather(site: &Site<'_, '_>, axis: &Operand, wraps: bool) -> Option<Fact> {
    let (data, indices) = (site.input(0), site.input(1));
    let mut shape = data.shape()?.to_vec();
    let axis = site.axis(axis, shape.len())?;
    shape.splice(axis..=axis, indices.shape()?.iter().cloned());
    let picked = || {
        let all = data.elements().filter(|_| data.rank() == Some(1))?;
        let pick = |index: i64| {
            let place = resolve_axis(index, all.len()).filter(|_| wraps || index >= 0)?;
            Some(all[place].clone())
        };
        indices.known_elements()?.into_iter().map(pick).collect()
    };
    Some(with_elements_if_any(shaped(shape)?, picked()))
}

/// What a slice does with the next axis of its input, or that it adds one.
#[derive(Clone)]
enum Step {
    Whole,
    /// `count` indices from `start`, `stride` apart.
    Run {
        start: i64,
        stride: i64,
        count: i64,
    },
    /// An axis of this length, whose indices are not known.
    Length(Dim),
    /// One index, if it is known, with the axis dropped.
    Pick(Option<usize>),
    NewAxis,
}

fn apply(data: &Fact, steps: &[Step]) -> Option<Fact> {
    let mut dims = data.shape()?.iter();
    let mut elements = data.elements().filter(|_| data.rank() == Some(1)).map(<[Dim]>::to_vec);
    let mut shape = Vec::new();
    for step in steps {
        let dim = if matches!(step, Step::NewAxis) { &Dim::Known(1) } else { dims.next()? };
        match *step {
            Step::Whole | Step::NewAxis => shape.push(dim.clone()),
            Step::Length(ref length) => {
                shape.push(length.clone());
                elements = None;
            }
            Step::Pick(index) => {
                elements = elements.and_then(|all| Some(vec![all.get(index?)?.clone()]))
            }
            Step::Run { start, stride, count } => {
                shape.push(Dim::Known(count));
                let indices = (0..count).map(|n| (start + n * stride) as usize);
                elements = elements.and_then(|all| indices.map(|i| all.get(i).cloned()).collect());
            }
        }
    }
    Some(with_elements_if_any(shaped(shape)?, elements))
}

/// A slice as Python takes it, where `None` is an open end.
fn range(dim: &Dim, start: Option<&Dim>, end: Option<&Dim>, stride: &Dim) -> Step {
    let from_first = matches!(start, None | Some(Dim::Known(0)));
    let to_last = end.is_none_or(|end| *end == Dim::Known(i64::MAX) || end.surely_equals(dim));
    if from_first && to_last && *stride == Dim::Known(1) {
        return Step::Whole;
    }
    let run = || {
        let (length, stride) = (dim.known()?, stride.known().filter(|&stride| stride != 0)?);
        let (low, high) = if stride > 0 { (0, length) } else { (-1, length - 1) };
        let (open_start, open_end) = if stride > 0 { (low, high) } else { (high, low) };
        let place = |bound: Option<&Dim>, open: i64| match bound {
            None => Some(open),
            Some(bound) => {
                let index = bound.known()?;
                Some((if index < 0 { index + length } else { index }).clamp(low, high))
            }
        };
        let (start, end) = (place(start, open_start)?, place(end, open_end)?);
        let span = (end - start) * stride.signum();
        let count = if span > 0 { (span - 1) / stride.checked_abs()? + 1 } else { 0 };
        // Backwards, formats differ on a start before the first index and on the largest end.
        (stride > 0 || count > 0).then_some(Step::Run { start, stride, count })
    };
    run().unwrap_or(Step::Length(Dim::Unknown))
}

fn slice(
    site: &Site<'_, '_>,
    starts: &Operand,
    ends: &Operand,
    axes: &Operand,
    strides: &Operand,
) -> Option<Vec<Step>> {
    let shape = site.shape(0)?;
    let (starts, ends) = (site.entries(starts)?, site.entries(ends)?);
    let count = starts.len();
    let axes =
        if site.is_absent(axes) { (0..count).collect() } else { site.axes(axes, shape.len())? };
    let strides =
        if site.is_absent(strides) { vec![Dim::Known(1); count] } else { site.entries(strides)? };
    let mut steps = vec![Step::Whole; shape.len()];
    for (entry, &axis) in axes.iter().enumerate() {
        let (start, end) = (starts.get(entry)?, ends.get(entry)?);
        steps[axis] = range(shape.get(axis)?, Some(start), Some(end), strides.get(entry)?);
    }
    Some(steps)
}

fn slice_by_size(site: &Site<'_, '_>) -> Option<Vec<Step>> {
    let (starts, sizes) = (site.entries(&Operand::Input(1))?, site.entries(&Operand::Input(2))?);
    let shape = site.shape(0).filter(|shape| [starts.len(), sizes.len()] == [shape.len(); 2])?;
    let step = |axis: usize| match (&starts[axis], &sizes[axis]) {
        (start @ (Dim::Known(0..) | Dim::Symbol(_)), Dim::Known(-1)) => {
            range(&shape[axis], Some(start), None, &Dim::Known(1))
        }
        (&Dim::Known(start @ 0..), &Dim::Known(count @ 0..))
            if start.checked_add(count).is_some() =>
        {
            Step::Run { start, stride: 1, count }
        }
        (_, size) => Step::Length(size.clone()),
    };
    Some((0..shape.len()).map(step).collect())
}

fn strided_slice(site: &Site<'_, '_>, masks: SliceMasks) -> Option<Vec<Step>> {
    let shape = site.shape(0)?;
    let [starts, ends, strides] = [1, 2, 3].map(|slot| site.entries(&Operand::Input(slot)));
    let (starts, ends, strides) = (starts?, ends?, strides?);
    let count = starts.len();
    if count > 32 || [ends.len(), strides.len()] != [count; 2] || masks.ellipsis.count_ones() > 1 {
        return None;
    }
    let has = |mask: u32, entry: usize| mask >> entry & 1 == 1;
    let named = (0..count).filter(|&entry| !has(masks.ellipsis | masks.new_axis, entry)).count();
    let unnamed = shape.len().checked_sub(named)?;
    let (mut steps, mut axis) = (Vec::new(), 0);
    for entry in 0..count {
        if has(masks.ellipsis, entry) {
            steps.extend(vec![Step::Whole; unnamed]);
            axis += unnamed;
        } else if has(masks.new_axis, entry) {
            steps.push(Step::NewAxis);
        } else {
            let dim = &shape[axis];
            let start = Some(&starts[entry]).filter(|_| !has(masks.begin, entry));
            let end = Some(&ends[entry]).filter(|_| !has(masks.end, entry));
            let index = || {
                strides[entry].known().filter(|&stride| stride > 0)?;
                resolve_axis(start?.known()?, usize::try_from(dim.known()?).ok()?)
            };
            steps.push(match has(masks.shrink_axis, entry) {
                true => Step::Pick(index()),
                false => range(dim, start, end, &strides[entry]),
            });
            axis += 1;
        }
    }
    steps.extend(vec![Step::Whole; shape.len() - axis]);
    Some(steps)
}
