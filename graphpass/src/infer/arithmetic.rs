//! Facts of ops that compute: element-wise ops, reductions, products and windows.

use super::shaped;
use super::site::{Site, elements};
use crate::{Conv, Dim, Fact, Layout, Operand, Padding, Role, Window};

pub(super) fn infer(site: &mut Site<'_, '_>, role: &Role) -> Option<Fact> {
    match role {
        Role::Add | Role::Sub | Role::Mul | Role::Div => binary(site, role),
        Role::AddN | Role::Elementwise { .. } => {
            let mut inputs = site.data(&Operand::Absent);
            let first = inputs.next()?.shape_only();
            inputs.try_fold(first, |all, next| broadcast_facts(&all, next))
        }
        Role::Cast(_) => Some(site.input(0).clone()),
        Role::Neg | Role::Not | Role::SameShape | Role::BiasAdd(_) | Role::BatchNorm { .. } => {
            Some(site.input(0).shape_only())
        }
        Role::Reduce { axes, keep_dims, empty_is_all } => {
            reduce(site, axes, *keep_dims, *empty_is_all)
        }
        Role::MatMul { transpose_a, transpose_b } => matmul(site, *transpose_a, *transpose_b),
        Role::Conv(conv) => convolution(site, conv),
        Role::Pool(window) => {
            let size: Vec<Dim> = window.size.iter().copied().map(Dim::Known).collect();
            slide(site.shape(0)?, window, &size, None)
        }
        _ => None,
    }
}

fn broadcast_facts(a: &Fact, b: &Fact) -> Option<Fact> {
    match (a.shape()?, b.shape()?) {
        // Sharing the list spares an allocation in the commonest cases.
        (x, y) if y.is_empty() || x == y => Some(a.shape_only()),
        (x, y) => shaped(broadcast(x, y)),
    }
}

pub(super) fn broadcast(a: &[Dim], b: &[Dim]) -> Vec<Dim> {
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let (leading, rest) = long.split_at(long.len() - short.len());
    let joined = rest.iter().zip(short).map(|pair| match pair {
        (Dim::Known(1), other) | (other, Dim::Known(1)) => other.clone(),
        (known @ Dim::Known(_), _) | (_, known @ Dim::Known(_)) => known.clone(),
        (a, b) if a.surely_equals(b) => a.clone(),
        _ => Dim::Unknown,
    });
    leading.iter().cloned().chain(joined).collect()
}

fn binary(site: &mut Site<'_, '_>, role: &Role) -> Option<Fact> {
    let (a, b) = (site.input(0), site.input(1));
    let fact = broadcast_facts(a, b)?;
    if (a.elements().is_none() && b.elements().is_none()) || fact.rank()? > 1 {
        return Some(fact);
    }
    let (Some(a), Some(b)) = (elements(a), elements(b)) else { return Some(fact) };
    let count = if a.len() == 1 { b.len() } else { a.len() };
    let pairs = a.iter().cycle().zip(b.iter().cycle()).take(count);
    let is_consistent = b.len() == 1 || b.len() == count;
    let values = pairs.map(|(a, b)| combine(site, role, a, b));
    is_consistent.then(|| fact.with_elements(values))
}

fn combine(site: &mut Site<'_, '_>, role: &Role, a: &Dim, b: &Dim) -> Dim {
    let checked = |number: Option<i64>| number.map_or(Dim::Unknown, Dim::Known);
    match (role, a, b) {
        (Role::Mul, ..) => site.symbols.product([a, b]),
        (Role::Add | Role::Sub, other, Dim::Known(0)) | (Role::Add, Dim::Known(0), other) => {
            other.clone()
        }
        (Role::Add, Dim::Known(a), Dim::Known(b)) => checked(a.checked_add(*b)),
        (Role::Sub, Dim::Known(a), Dim::Known(b)) => checked(a.checked_sub(*b)),
        (Role::Div, Dim::Known(a), Dim::Known(b)) => checked(a.checked_div(*b)),
        (Role::Div, _, Dim::Known(b)) => site.symbols.exact_quotient(a, *b),
        _ => Dim::Unknown,
    }
}

fn reduce(
    site: &Site<'_, '_>,
    axes: &Operand,
    keep_dims: bool,
    empty_is_all: bool,
) -> Option<Fact> {
    let shape = site.shape(0)?;
    let listed = if site.is_absent(axes) { None } else { Some(site.axes(axes, shape.len())?) };
    let listed = listed.filter(|axes| !(empty_is_all && axes.is_empty()));
    let is_reduced = |axis| listed.as_ref().is_none_or(|axes| axes.contains(&axis));
    shaped(shape.iter().enumerate().filter_map(|(axis, dim)| match is_reduced(axis) {
        true => keep_dims.then_some(Dim::Known(1)),
        false => Some(dim.clone()),
    }))
}

fn matmul(site: &Site<'_, '_>, transpose_a: bool, transpose_b: bool) -> Option<Fact> {
    /// The batch dimensions, and the dimension that the product keeps, which a vector lacks.
    fn parts(shape: &[Dim], keeps_last: bool) -> Option<(&[Dim], Option<&Dim>)> {
        match shape {
            [] => None,
            [_] => Some((&[], None)),
            [batch @ .., rows, columns] => {
                Some((batch, Some(if keeps_last { columns } else { rows })))
            }
        }
    }
    let (batch_a, rows) = parts(site.shape(0)?, transpose_a)?;
    let (batch_b, columns) = parts(site.shape(1)?, !transpose_b)?;
    shaped(broadcast(batch_a, batch_b).into_iter().chain(rows.cloned()).chain(columns.cloned()))
}

fn convolution(site: &mut Site<'_, '_>, conv: &Conv) -> Option<Fact> {
    let filter = site.shape(1)?;
    let (size, channels) = match (conv, filter) {
        (Conv::OutputsFirst(_), [outputs, _, size @ ..])
        | (Conv::OutputsLast(_), [size @ .., _, outputs]) => (size, outputs.clone()),
        (Conv::Depthwise(_), [size @ .., inputs, multiplier]) => {
            (size, site.symbols.product([inputs, multiplier]))
        }
        _ => return None,
    };
    slide(site.shape(0)?, conv.window(), size, Some(channels))
}

/// The output of a window of this size over `input`, with other `channels` if they are given.
fn slide(input: &[Dim], window: &Window, size: &[Dim], channels: Option<Dim>) -> Option<Fact> {
    let (first_spatial, channel_axis) = match window.layout {
        Layout::ChannelsFirst => (2, 1),
        Layout::ChannelsLast => (1, size.len() + 1),
    };
    let mut shape = (input.len() == size.len() + 2).then(|| input.to_vec())?;
    for (axis, taps) in size.iter().enumerate() {
        let dim = &mut shape[first_spatial + axis];
        *dim = positions(dim, window, axis, taps).unwrap_or(Dim::Unknown);
    }
    if let Some(channels) = channels {
        shape[channel_axis] = channels;
    }
    shaped(shape)
}

/// How many places a window has along one spatial axis.
fn positions(length: &Dim, window: &Window, axis: usize, taps: &Dim) -> Option<Dim> {
    let entry = |list: &[i64]| Some(list.get(axis).copied().unwrap_or(1)).filter(|&n| n > 0);
    let (stride, dilation) = (entry(&window.strides)?, entry(&window.dilations)?);
    let reach = taps.known()?.checked_sub(1)?.checked_mul(dilation)?;
    let padding = match &window.padding {
        Padding::Valid => 0,
        Padding::Same => reach,
        Padding::Explicit(pads) => pads.get(axis).and_then(|pad| pad.0.checked_add(pad.1))?,
    };
    if stride == 1 && padding == reach {
        return Some(length.clone());
    }
    let room = length.known()?.checked_add(padding)?.checked_sub(reach).filter(|&room| room > 0)?;
    Some(Dim::Known((room - 1) / stride + 1))
}
