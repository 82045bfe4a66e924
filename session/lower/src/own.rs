//! The ops that no file holds: those by which a request or the builder asks for gradients.

use graphpass::{Effects, NamedOp, Port};
use ops::elementwise::{Binary, CastLike, Unary};
use ops::movement::{Reshape, Shape};
use ops::nn::{NegativeLogLikelihood, Softmax, Summary};
use ops::reduce::{Reduce, Reduction};
use runtime::gradients::{CustomGradient, Gradients, StopGradient, Watch};
use runtime::{OpResult, bail};

use crate::node::{Node, Ports};

const DOMAIN: &str = "tensorill";

pub fn op(name: &'static str) -> NamedOp {
    NamedOp::new(name).with_domain(DOMAIN).with_effects(Effects::Pure)
}

pub fn is(op: &NamedOp, name: &str) -> bool {
    (op.domain(), op.name()) == (DOMAIN, name)
}

/// Declines any other op.
pub(crate) fn lower(n: &Node) -> OpResult<Option<Ports>> {
    if n.op().domain() != DOMAIN {
        return Ok(None);
    }
    n.ignore(&["id"]);
    Ok(Some(match n.op().name() {
        "Watch" => vec![n.emit(Watch, [n.reference(0)?])],
        "StopGradient" => vec![n.emit(StopGradient, [n.input(0)?])],
        "CustomGradient" => vec![n.emit(CustomGradient, [n.input(0)?])],
        // Inputs: the ys, the xs, and any cotangents.
        "Gradients" => {
            let (ys, xs): (usize, _) = (n.attr("ys")?, n.output_count());
            if n.input_count() < ys.saturating_add(xs) {
                bail!("it needs {ys} ys and {xs} xs");
            }
            let values = (0..ys).chain(ys + xs..2 * ys + xs).map(|slot| n.optional(slot));
            let operands = values.chain((ys..ys + xs).map(|slot| n.unread(slot)));
            n.emit_many(Gradients { ys, waits: true }, operands.collect::<Vec<_>>(), xs)
        }
        "Loss" => vec![loss(n)?],
        _ => return Ok(None),
    }))
}

/// Inputs: an output, and its targets. The loss is a mean.
fn loss(n: &Node) -> OpResult<Port> {
    let [output, targets] = n.first_inputs()?;
    let reshape = |x, shape| n.emit(Reshape { zero_copies: false }, [x, shape]);
    let alike = || {
        reshape(
            n.emit(CastLike, [targets, output]),
            n.emit(Shape::whole(ndtensor::DType::I64), [output]),
        )
    };
    let each = match n.attr("kind")? {
        "squares" => n.emit(Binary::SquaredDifference, [output, alike()]),
        "binary" => n.emit(
            Binary::Sub,
            [n.emit(Unary::Softplus, [output]), n.emit(Binary::Mul, [output, alike()])],
        ),
        "classes" => {
            let logs = n.emit(
                Softmax { axis: -1, log: true },
                [n.emit(ops::movement::Flatten { axis: -1 }, [output])],
            );
            n.emit(
                NegativeLogLikelihood { summary: Summary::Each, ignored_label: None },
                [logs, reshape(targets, n.ints(&[-1]))],
            )
        }
        other => bail!("the loss {other:?} is not supported"),
    };
    Ok(n.emit(Reduce::new(Reduction::Mean), [each]))
}

#[cfg(feature = "tensorflow")]
impl Node<'_> {
    /// The gradients for `xs` of what `forward` makes of them, given its cotangent. A format's gradient
    /// ops lower to this, so that they share the rules of all other gradients.
    pub(crate) fn gradients_of<const N: usize>(
        &self,
        xs: [Port; N],
        cotangent: Port,
        forward: impl FnOnce([Port; N]) -> OpResult<Port>,
    ) -> OpResult<Ports> {
        let watched = xs.map(|x| self.emit(Watch, [x]));
        let operands = [&[forward(watched)?, cotangent], &watched[..]].concat();
        Ok(self.emit_many(Gradients { ys: 1, waits: false }, operands, N))
    }
}
