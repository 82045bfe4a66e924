//! Facts of ops that ask for a shape, make a tensor of one, or lay elements out anew.

use super::arithmetic::broadcast;
use super::site::{Site, elements};
use super::{Outputs, resolve_axis, shaped};
use crate::{Dim, Fact, Operand, Role};

pub(super) fn infer(site: &mut Site<'_, '_>, role: &Role) -> Option<Fact> {
    let scalar =
        |value: Option<Dim>| Some(shaped([])?.with_elements([value.unwrap_or(Dim::Unknown)]));
    match role {
        Role::Shape { start, end, .. } => shape_of(site, *start, *end),
        Role::Rank => scalar(site.input(0).rank().map(Dim::from)),
        Role::Size(_) => scalar(site.shape(0).map(|shape| site.symbols.product(shape))),
        Role::Fill => shaped(site.entries(&Operand::Input(0))?),
        Role::Range => shaped([range_length(site).unwrap_or(Dim::Unknown)]),
        Role::Expand => shaped(broadcast(site.shape(0)?, &site.entries(&Operand::Input(1))?)),
        Role::Tile => {
            let (shape, repeats) = (site.shape(0)?, site.entries(&Operand::Input(1))?);
            let tiled = shape.iter().zip(&repeats).map(|(dim, n)| site.symbols.product([dim, n]));
            shaped(tiled).filter(|_| shape.len() == repeats.len())
        }
        Role::Transpose { perm } if site.is_absent(perm) => {
            shaped(site.shape(0)?.iter().rev().cloned())
        }
        Role::Transpose { perm } => {
            let shape = site.shape(0)?;
            shaped(site.axes(perm, shape.len())?.into_iter().map(|axis| shape[axis].clone()))
        }
        Role::Pad { pads, paired } => pad(site, pads, *paired),
        Role::Concat { axis } => concat(site, axis),
        Role::Stack { axis } => stack(site, *axis),
        _ => {
            let fact = shaped(reshaped(site, role)?)?;
            Some(with_elements_if_any(fact, site.input(0).elements().map(<[Dim]>::to_vec)))
        }
    }
}

pub(super) fn with_elements_if_any(fact: Fact, elements: Option<Vec<Dim>>) -> Fact {
    match elements {
        Some(elements) => fact.with_elements(elements),
        None => fact,
    }
}

fn shape_of(site: &Site<'_, '_>, start: i64, end: Option<i64>) -> Option<Fact> {
    let Some(shape) = site.shape(0) else { return shaped([Dim::Unknown]) };
    let rank = shape.len() as i64;
    let place = |index: i64| (if index < 0 { index + rank } else { index }).clamp(0, rank) as usize;
    let dims = shape.get(place(start)..place(end.unwrap_or(rank))).unwrap_or_default();
    Some(shaped([dims.len().into()])?.with_elements(dims.iter().cloned()))
}

fn range_length(site: &Site<'_, '_>) -> Option<Dim> {
    let bound = |slot| site.input(slot).elements()?.first();
    match (bound(0)?, bound(1)?, bound(2)?) {
        (Dim::Known(0), end @ Dim::Symbol(_), Dim::Known(1)) => Some(end.clone()),
        (Dim::Known(start), Dim::Known(end), Dim::Known(step @ 1..)) => {
            let span = end.checked_sub(*start)?;
            Some(Dim::Known(if span > 0 { (span - 1) / step + 1 } else { 0 }))
        }
        _ => None,
    }
}

/// The output shape of an op that keeps the elements in their order.
fn reshaped(site: &mut Site<'_, '_>, role: &Role) -> Option<Vec<Dim>> {
    match role {
        Role::Reshape { shape, zero_copies } => reshape(site, shape, *zero_copies),
        Role::Flatten { axis } => {
            let shape = site.shape(0)?;
            let at_end = (*axis == shape.len() as i64).then_some(shape.len());
            let (rows, columns) = shape.split_at(at_end.or(resolve_axis(*axis, shape.len()))?);
            Some(vec![site.symbols.product(rows), site.symbols.product(columns)])
        }
        Role::Squeeze { axes } if site.is_absent(axes) => {
            let sizes = site.input(0).known_shape()?;
            Some(sizes.into_iter().filter(|&size| size != 1).map(Dim::from).collect())
        }
        Role::Squeeze { axes } => {
            let shape = site.shape(0)?;
            // Runtimes differ on whether an empty list means no axes or all.
            let axes = site.axes(axes, shape.len()).filter(|axes| !axes.is_empty())?;
            let kept = (0..shape.len()).filter(|axis| !axes.contains(axis));
            Some(kept.map(|axis| shape[axis].clone()).collect())
        }
        Role::Unsqueeze { axes } => {
            let mut shape = site.shape(0)?.to_vec();
            let added = site.numbers(axes)?.len();
            let mut axes =
                site.axes(axes, shape.len() + added).filter(|_| added <= Fact::MAX_ELEMENTS)?;
            axes.sort_unstable();
            for axis in axes {
                (axis <= shape.len()).then(|| shape.insert(axis, Dim::Known(1)))?;
            }
            Some(shape)
        }
        _ => None,
    }
}

fn reshape(site: &mut Site<'_, '_>, target: &Operand, zero_copies: bool) -> Option<Vec<Dim>> {
    let mut target = site.entries(target)?;
    let input = site.shape(0);
    for (axis, dim) in target.iter_mut().enumerate() {
        if zero_copies && *dim == Dim::Known(0) {
            *dim = input.and_then(|shape| shape.get(axis)).cloned().unwrap_or(Dim::Unknown);
        }
    }
    if let Some(rest) = target.iter().position(|dim| *dim == Dim::Known(-1)) {
        target[rest] = Dim::Known(1);
        target[rest] =
            input.and_then(|input| what_is_left(site, input, &target)).unwrap_or(Dim::Unknown);
    }
    Some(target)
}

/// The size that -1 stands for. A symbol may be zero, so one is never divided out of a product: it
/// only cancels against an equal dimension.
fn what_is_left(site: &mut Site<'_, '_>, input: &[Dim], others: &[Dim]) -> Option<Dim> {
    let mut input = input.to_vec();
    let mut divisor: i64 = 1;
    for dim in others {
        match dim.known() {
            Some(size) => divisor = divisor.checked_mul(size)?,
            None => drop(input.swap_remove(input.iter().position(|own| own.surely_equals(dim))?)),
        }
    }
    let total = site.symbols.product(&input);
    Some(site.symbols.exact_quotient(&total, divisor))
}

fn pad(site: &Site<'_, '_>, pads: &Operand, paired: bool) -> Option<Fact> {
    let shape = site.shape(0)?;
    let pads = site.entries(pads).filter(|pads| pads.len() == 2 * shape.len());
    let padded = |axis: usize| {
        let pads = pads.as_ref()?;
        let (before, after) =
            if paired { (2 * axis, 2 * axis + 1) } else { (axis, axis + shape.len()) };
        match pads[before].known()?.checked_add(pads[after].known()?)? {
            0 => Some(shape[axis].clone()),
            growth => shape[axis].known()?.checked_add(growth).map(Dim::Known),
        }
    };
    shaped((0..shape.len()).map(|axis| padded(axis).unwrap_or(Dim::Unknown)))
}

fn concat(site: &Site<'_, '_>, axis: &Operand) -> Option<Fact> {
    let parts = site.data(axis);
    let shapes: Vec<&[Dim]> = parts.clone().map(Fact::shape).collect::<Option<_>>()?;
    let rank = shapes.first()?.len();
    let axis = site.axis(axis, rank).filter(|_| shapes.iter().all(|shape| shape.len() == rank))?;
    let dim = |index: usize| {
        // A part with no length along the axis need not agree with the others.
        let filled = shapes.iter().filter(|shape| shape[axis] != Dim::Known(0));
        let mut dims = filled.map(|shape| &shape[index]);
        if index != axis || shapes.len() == 1 {
            let mut known = dims.clone().filter_map(Dim::known);
            return match known.next() {
                Some(size) if known.all(|other| other == size) => Dim::Known(size),
                Some(_) => Dim::Unknown,
                None => dims.next().unwrap_or(&shapes[0][index]).clone(),
            };
        }
        let total = dims.try_fold(0_i64, |total, dim| total.checked_add(dim.known()?));
        total.map_or(Dim::Unknown, Dim::Known)
    };
    let joined = (axis == 0).then(|| joined_elements(parts)).flatten();
    Some(with_elements_if_any(shaped((0..rank).map(dim))?, joined))
}

fn stack(site: &Site<'_, '_>, axis: i64) -> Option<Fact> {
    let parts = site.data(&Operand::Absent);
    let mut shape = parts.clone().find_map(Fact::shape)?.to_vec();
    let axis = resolve_axis(axis, shape.len() + 1)?;
    shape.insert(axis, site.inputs.len().into());
    let joined = (axis == 0).then(|| joined_elements(parts)).flatten();
    Some(with_elements_if_any(shaped(shape)?, joined))
}

fn joined_elements<'a>(parts: impl Iterator<Item = &'a Fact> + Clone) -> Option<Vec<Dim>> {
    parts.clone().find_map(Fact::elements)?;
    Some(parts.map(elements).collect::<Option<Vec<_>>>()?.concat())
}

pub(super) fn unstack(site: &Site<'_, '_>, axis: i64, count: usize) -> Outputs {
    let data = site.input(0);
    let output = |index: usize| {
        let mut shape = data.shape()?.to_vec();
        shape.remove(resolve_axis(axis, shape.len())?);
        let all = data.elements().filter(|all| shape.is_empty() && all.len() == site.output_count);
        Some(with_elements_if_any(shaped(shape)?, all.map(|all| vec![all[index].clone()])))
    };
    (0..count).map(|index| output(index).unwrap_or_default().with_dtype(data.dtype())).collect()
}

pub(super) fn split(
    site: &Site<'_, '_>,
    data: usize,
    axis: &Operand,
    sizes: &Operand,
    count: usize,
) -> Outputs {
    let data = site.input(data);
    let (lengths, pieces) = (site.entries(sizes), site.output_count as i64);
    let output = |index: usize| {
        let mut shape = data.shape()?.to_vec();
        let axis = site.axis(axis, shape.len())?;
        let length = match (&lengths, shape[axis].known()) {
            (Some(lengths), _) => lengths.get(index).cloned(),
            (None, Some(total)) if site.is_absent(sizes) && total % pieces == 0 => {
                Some(Dim::Known(total / pieces))
            }
            _ => None,
        };
        shape[axis] = length.unwrap_or(Dim::Unknown);
        shaped(shape)
    };
    (0..count).map(|index| output(index).unwrap_or_default().with_dtype(data.dtype())).collect()
}
