//! Einstein sums. The common forms become a plain matrix product between transposes, so that
//! weights get packed and attention is recognised.

use graphpass::Port;
use ops::movement::Transpose;
use ops::nn::MatMul;
use ops::nn::einsum::equation::{
    ELLIPSIS, Equation, Label, Labels, Roles, has_repeats, is_better_swapped, order,
};
use ops::nn::einsum::{BroadcastTail, Einsum, ReshapeTail};
use ops::util::volume;
use runtime::{Dims, OpResult};

use crate::node::{Node, Ports};

pub fn einsum(n: &Node) -> OpResult<Ports> {
    let equation = Equation::parse(n.attr("equation")?)?;
    if let ([left, right], &[a, b]) = (&equation.inputs[..], &n.inputs()?[..])
        && let Some(product) = as_product(n, [(a, left), (b, right)], &equation.output)
    {
        return Ok(vec![product]);
    }
    n.direct(Einsum(equation))
}

type Operand<'a> = (Port, &'a Labels);

fn as_product(n: &Node, [left, right]: [Operand<'_>; 2], output: &[Label]) -> Option<Port> {
    let is_plain = |own: &Labels, other: &Labels| {
        !has_repeats(own) && own.iter().all(|x| other.contains(x) || output.contains(x))
    };
    if has_repeats(output) || !is_plain(left.1, right.1) || !is_plain(right.1, left.1) {
        return None;
    }
    let swapped = is_better_swapped(left.1, right.1, output);
    by_weights(n, [left, right], output)
        .or_else(|| by_weights(n, [right, left], output))
        .or_else(|| by_matrices(n, if swapped { [right, left] } else { [left, right] }, output))
}

/// A product with constant weights, any number of whose axes make up a matrix's two.
fn by_weights(n: &Node, [left, right]: [Operand<'_>; 2], output: &[Label]) -> Option<Port> {
    let weights = n.constant_at(right.0).filter(|weights| weights.rank() == right.1.len())?;
    let roles = Roles::new(left.1, right.1, output);
    let Roles { rows, depth, columns, .. } = &roles;
    let (operand, product) = (roles.layout(rows, depth), roles.layout(rows, columns));
    if !roles.batch.is_empty() || right.1.contains(&ELLIPSIS) {
        return None;
    }
    let orders = [axes(left.1, &operand)?, axes(&product, output)?];
    let sizes = |labels: &Labels| -> Dims {
        order(right.1, labels).iter().map(|&axis| weights.shape()[axis]).collect()
    };
    let (depths, widths) = (sizes(depth), sizes(columns));
    // An axis of size 1 may have to broadcast.
    if depths.contains(&1) {
        return None;
    }
    let [flat_depth, flat_width] = [&depths, &widths].map(|sizes| volume(sizes));
    let reshape = |x: Port, from: &[usize], to: &[usize]| match from == to {
        true => x,
        false => n.emit(ReshapeTail { from: from.into(), to: to.into() }, [x]),
    };
    let (matrix, transpose_b) = match &roles.layout(columns, depth) == right.1 {
        true => (reshape(right.0, weights.shape(), &[flat_width, flat_depth]), true),
        false => {
            let arranged = permute(n, right.0, &axes(right.1, &roles.layout(depth, columns))?);
            (reshape(arranged, &[&depths[..], &widths].concat(), &[flat_depth, flat_width]), false)
        }
    };
    let mut x = permute(n, left.0, &orders[0]);
    if depths.len() != 1 {
        x = n.emit(
            BroadcastTail(ReshapeTail { from: depths[..].into(), to: [flat_depth][..].into() }),
            [x],
        );
    }
    let product =
        n.emit(MatMul { transpose_b, broadcasts_depth: true, ..MatMul::default() }, [x, matrix]);
    Some(permute(n, reshape(product, &[flat_width], &widths), &orders[1]))
}

/// A product in which rows, depth and columns are one axis each.
fn by_matrices(n: &Node, [left, right]: [Operand<'_>; 2], output: &[Label]) -> Option<Port> {
    let roles = Roles::new(left.1, right.1, output);
    let (&[row], &[depth], &[column]) = (&roles.rows[..], &roles.depth[..], &roles.columns[..])
    else {
        return None;
    };
    // Batch axes align from the end, so only leading ones may be unknown in number.
    if roles.batch.iter().skip(1).chain(&[row, depth, column]).any(|&label| label == ELLIPSIS) {
        return None;
    }
    let matrices = |labels: &Labels, down: Label, across: Label| {
        let is_transposed = labels.last() == Some(&down);
        let (down, across) = if is_transposed { (across, down) } else { (down, across) };
        Some((axes(labels, &roles.layout(&[down], &[across]))?, is_transposed))
    };
    let (left_order, transpose_a) = matrices(left.1, row, depth)?;
    let (right_order, transpose_b) = matrices(right.1, depth, column)?;
    let last_order = axes(&roles.layout(&[row], &[column]), output)?;
    let operands = [permute(n, left.0, &left_order), permute(n, right.0, &right_order)];
    let op = MatMul { broadcasts_depth: true, ..MatMul::new(transpose_a, transpose_b) };
    Some(permute(n, n.emit(op, operands), &last_order))
}

/// The permutation from one layout to another, unless it would take the rank to know it.
fn axes(from: &[Label], to: &[Label]) -> Option<Dims> {
    (from == to || !from.contains(&ELLIPSIS) && from.len() == to.len()).then(|| order(from, to))
}

fn permute(n: &Node, x: Port, order: &[usize]) -> Port {
    if order.is_sorted() {
        return x;
    }
    let order: Vec<i64> = order.iter().map(|&axis| axis as i64).collect();
    n.emit(Transpose, [x, n.ints(&order)])
}
