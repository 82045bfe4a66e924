//! Recognises layer norms and RMS norms that a model spells out.

use graphpass::{NodeId, Port};

use super::Editor;
use super::polynomial::{Polynomial, of};
use crate::ops::fused::RowNorm;
use crate::ops::reduce::{Reduce, Reduction};
use crate::ops::unary::Unary;

/// Starts from the square root, which every spelling has once.
pub(super) fn recognize(editor: &mut Editor<'_>, root: NodeId) -> Option<()> {
    let factor = match editor.kernel(root)? {
        Unary::Rsqrt => of(root.into()),
        Unary::Sqrt => of(root.into()).reciprocal()?,
        _ => return None,
    };
    let radicand = editor.expand(editor.input(root, 0)?, &[])?;
    let variance = *radicand.terms.keys().flat_map(|monomial| monomial.keys()).next()?;
    let epsilon = radicand.constant_term();
    let (squares, axis) =
        mean_of(editor, variance).filter(|_| radicand.is(&(of(variance) + epsilon)))?;

    let Deviation { x, mean, rank } = deviation(editor, squares, axis)?;
    let normalized = mean.map_or(of(x), |mean| of(x) - mean) * factor;
    let (last, norm) = editor.arithmetic_after(root).into_iter().find_map(|last| {
        let result = editor.expand(last.into(), &[x])?;
        let [scale, bias] = scale_and_bias(editor, &result, &normalized)?;
        let row = |port: Option<Port>| editor.row(port?).cloned();
        let norm = RowNorm {
            axis,
            epsilon: epsilon as f32,
            centers: mean.is_some(),
            scale: row(scale),
            bias: row(bias),
            least_rank: rank.max(radicand.rank).max(result.rank),
        };
        Some((last, norm))
    })?;
    editor.fuse(root, last, vec![Some(x)], norm);
    Some(())
}

/// What a port is the mean of, and along which one axis.
fn mean_of(editor: &Editor<'_>, port: Port) -> Option<(Port, i64)> {
    editor
        .kernel(port)
        .filter(|reduce: &&Reduce| reduce.op == Reduction::Mean && reduce.keep_dims)?;
    match editor.ints(port.node, 1)?[..] {
        [axis] => Some((editor.input(port.node, 0)?, axis)),
        _ => None,
    }
}

/// `x`, less its mean if there is one.
struct Deviation {
    x: Port,
    mean: Option<Port>,
    rank: usize,
}

/// What `squares` are the squares of.
fn deviation(editor: &Editor<'_>, squares: Port, axis: i64) -> Option<Deviation> {
    let candidates = editor.arithmetic_before(squares);
    let centered = candidates.iter().filter_map(|&mean| {
        let (x, _) = mean_of(editor, mean).filter(|&(_, along)| along == axis)?;
        Some((x, Some(mean)))
    });
    centered.chain(candidates.iter().rev().map(|&x| (x, None))).find_map(|(x, mean)| {
        let deviation = mean.map_or(of(x), |mean| of(x) - mean);
        let found = editor.expand(squares, &[x])?;
        found.is(&(deviation.clone() * deviation)).then_some(Deviation {
            x,
            mean,
            rank: found.rank,
        })
    })
}

/// The constant rows, if any, with which `result` is `normalized * scale + bias`.
fn scale_and_bias(
    editor: &Editor<'_>,
    result: &Polynomial,
    normalized: &Polynomial,
) -> Option<[Option<Port>; 2]> {
    let ports = result.terms.keys().flat_map(|monomial| monomial.keys().copied());
    let rows: Vec<_> =
        ports.filter(|&port| editor.row(port).is_some()).map(Some).chain([None]).collect();
    let mut pairs = rows.iter().flat_map(|&scale| rows.iter().map(move |&bias| [scale, bias]));
    pairs.find(|&[scale, bias]| {
        let scaled = scale.map_or(normalized.clone(), |scale| normalized.clone() * scale);
        result.is(&bias.map_or(scaled.clone(), |bias| scaled + bias))
    })
}
