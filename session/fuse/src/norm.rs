//! Recognises layer norms and RMS norms that a model spells out.
//!
//! There are many formulas for a variance. As a mean is linear, each of them comes down to the mean
//! of the squares less the square of the mean.

use graphpass::{NodeId, Port};
use ops::elementwise::{Binary, Unary};
use ops::reduce::{Reduce, Reduction};

use crate::Editor;
use crate::fused::RowNorm;
use crate::polynomial::{Polynomial, of};

/// No spelling has means of means more deeply than this.
const MAX_DEPTH: usize = 3;

/// Starts from the square root, which every spelling has once.
pub fn recognize(editor: &mut Editor, root: NodeId) -> Option<()> {
    let factor = match editor.op(root)? {
        Unary::Rsqrt => of(root.into()),
        Unary::Sqrt => of(root.into()).reciprocal()?,
        _ => return None,
    };
    let radicand = editor.expand(editor.input(root, 0)?, &[])?;
    let epsilon = radicand.constant_term();
    let spread = unclamped(editor, (radicand - epsilon).cancel(&[]))?;
    let means: Vec<_> = spread.ports().map(|port| mean_of(editor, port)).collect::<Option<_>>()?;
    // The root has one output, so its other ports are free to be used as symbols.
    let (mean, mean_square) = (root.port(1), root.port(2));
    let mut candidates = means.iter().flat_map(|&(averaged, axis)| {
        let sources = editor.arithmetic_before(averaged).into_iter();
        sources.map(move |x| Moments { x, axis, mean, mean_square })
    });

    let (x, last, norm) = candidates.find_map(|moments @ Moments { x, axis, .. }| {
        let spread = moments.rewrite(editor, &spread, MAX_DEPTH)?.cancel(&[mean, mean_square]);
        let centers = spread.is(&(of(mean_square) - of(mean) * mean));
        (centers || spread.is(&of(mean_square))).then_some(())?;
        let normalized = if centers { of(x) - mean } else { of(x) } * factor.clone();
        editor.arithmetic_after(root).into_iter().find_map(|last| {
            let result = moments.rewrite(editor, &editor.expand(last.into(), &[x])?, MAX_DEPTH)?;
            let row = |port: Option<Port>| editor.row(port?).cloned();
            let [scale, bias] = scale_and_bias(editor, &result, &normalized)?.map(row);
            let (epsilon, min_rank) = (epsilon as f32, spread.rank.max(result.rank));
            Some((x, last, RowNorm { axis, epsilon, centers, scale, bias, min_rank }))
        })
    })?;
    editor.require_smooth(last)?;
    editor.fuse(root, last, vec![Some(x)], norm);
    Some(())
}

/// Looks through a maximum with zero, which only guards a variance against rounding.
fn unclamped(editor: &Editor, spread: Polynomial) -> Option<Polynomial> {
    let port = spread.ports().next()?;
    if !spread.is(&of(port)) || !editor.is(port, Binary::Max) {
        return Some(spread);
    }
    let mut operands = editor.graph.inputs(port.node).iter().flatten().copied();
    let zero = operands.find(|&operand| editor.scalar(operand) == Some(0.0))?;
    let (variance, _) = editor.other_operand(port.node, zero)?;
    let sum = editor.expand(variance, &[])? + editor.expand(zero, &[])?;
    Some(Polynomial { rank: sum.rank.max(spread.rank), ..sum }.cancel(&[]))
}

/// What a port is the mean of, and along which one axis.
fn mean_of(editor: &Editor, port: Port) -> Option<(Port, i64)> {
    editor.op(port).filter(|reduce: &&Reduce| reduce.op == Reduction::Mean && reduce.keep_dims)?;
    match editor.ints(port.node, 1)?[..] {
        [axis] => Some((editor.input(port.node, 0)?, axis)),
        _ => None,
    }
}

/// Symbols for the means of `x` and of its square along an axis.
#[derive(Clone, Copy)]
struct Moments {
    x: Port,
    axis: i64,
    mean: Port,
    mean_square: Port,
}

impl Moments {
    /// The formula with its means put in terms of the two symbols.
    fn rewrite(self, editor: &Editor, formula: &Polynomial, depth: usize) -> Option<Polynomial> {
        formula.substitute(|port, power| match mean_of(editor, port) {
            Some((averaged, axis)) if axis == self.axis && port != self.x => {
                let averaged = editor.expand(averaged, &[self.x])?;
                let mean =
                    self.average(&self.rewrite(editor, &averaged, depth.checked_sub(1)?)?)?;
                mean.power(power)
            }
            _ => of(port).power(power),
        })
    }

    fn average(self, formula: &Polynomial) -> Option<Polynomial> {
        formula.substitute(|port, power| match power {
            1 if port == self.x => Some(of(self.mean)),
            2 if port == self.x => Some(of(self.mean_square)),
            _ if port == self.mean || port == self.mean_square => of(port).power(power),
            _ => None,
        })
    }
}

/// The constant rows, if any, with which `result` is `normalized * scale + bias`.
fn scale_and_bias(
    editor: &Editor,
    result: &Polynomial,
    normalized: &Polynomial,
) -> Option<[Option<Port>; 2]> {
    let ports = result.ports();
    let rows: Vec<_> =
        ports.filter(|&port| editor.row(port).is_some()).map(Some).chain([None]).collect();
    let mut pairs = rows.iter().flat_map(|&scale| rows.iter().map(move |&bias| [scale, bias]));
    pairs.find(|&[scale, bias]| {
        let scaled = scale.map_or(normalized.clone(), |scale| normalized.clone() * scale);
        result.is(&bias.map_or(scaled.clone(), |bias| scaled + bias))
    })
}
