//! Recognises activations that a model spells out: SiLU, both GELUs and hard swish.
//!
//! Each is `x` times a function of one gate, which is the only node in it that is not arithmetic.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI};

use graphpass::{NodeId, Port};
use ops::elementwise::Unary;
use runtime::Stage;
use tensorill_kernels::Activation;

use crate::Editor;
use crate::fused::Chain;
use crate::polynomial::{Polynomial, of};

/// An activation in terms of its input `x` and its gate.
struct Spelling {
    activation: Activation,
    gate_input: Polynomial,
    result: Polynomial,
}

pub fn recognize(editor: &mut Editor, gate: NodeId) -> Option<()> {
    let gate_input = editor.input(gate, 0)?;
    spelling(editor, gate, gate_input)?;
    let (x, last, chain) = editor.arithmetic_before(gate_input).into_iter().find_map(|x| {
        let spelling = spelling(editor, gate, x)?;
        let inner =
            editor.expand(gate_input, &[x]).filter(|inner| inner.is(&spelling.gate_input))?;
        editor.arithmetic_after(gate).into_iter().find_map(|last| {
            let outer =
                editor.expand(last.into(), &[x]).filter(|outer| outer.is(&spelling.result))?;
            let stages = vec![Stage::Unary(spelling.activation.into())];
            Some((x, last, Chain { stages, min_rank: inner.rank.max(outer.rank).max(1) }))
        })
    })?;
    editor.require_smooth(last)?;
    editor.fuse(gate, last, vec![Some(x)], chain);
    Some(())
}

fn spelling(editor: &Editor, gate: NodeId, x: Port) -> Option<Spelling> {
    let g = Port::from(gate);
    let (activation, gate_input, result) = match (editor.op(g), editor.activation(gate)) {
        (Some(Unary::Erf), _) => {
            (Activation::Gelu, of(x) * FRAC_1_SQRT_2, of(x) * (of(g) + 1.0) * 0.5)
        }
        (Some(Unary::Erfc), _) => (Activation::Gelu, of(x) * -FRAC_1_SQRT_2, of(x) * g * 0.5),
        (_, Some(Activation::Sigmoid)) => (Activation::Silu, of(x), of(x) * g),
        (_, Some(Activation::Tanh)) => {
            let cubic = (of(x) + of(x) * x * x * 0.044715) * FRAC_2_PI.sqrt();
            (Activation::GeluTanh, cubic, of(x) * (of(g) + 1.0) * 0.5)
        }
        (_, Some(Activation::Clamp { min: 0.0, max })) if max > 0.0 && max.is_finite() => {
            let max = f64::from(max);
            (Activation::HardSwish, (of(x) + 3.0) * (max / 6.0), of(x) * g * max.recip())
        }
        (_, Some(Activation::HardSigmoid { alpha, beta: 0.5 }))
            if (6.0 * alpha - 1.0).abs() < 1e-6 =>
        {
            (Activation::HardSwish, of(x), of(x) * g)
        }
        _ => return None,
    };
    Some(Spelling { activation, gate_input, result })
}

impl Editor<'_> {
    /// The activation that a node applies to its first operand, if that is f32 with an axis or more.
    pub fn activation(&self, node: NodeId) -> Option<Activation> {
        let stages = self.stages(node).filter(|stages| stages.min_rank <= 1)?;
        let [Stage::Unary(tensorill_kernels::Unary::Activation(activation))] = stages.list[..]
        else {
            return None;
        };
        Some(activation)
    }
}
