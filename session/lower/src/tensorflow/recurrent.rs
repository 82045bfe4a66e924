//! The fused recurrent cells. Keras builds its layers from plain ops and loops instead.

use ops::elementwise::{Binary, Unary};
use ops::movement::{Concat, Split};
use ops::nn::MatMul;
use ops::nn::recurrent::block::BlockLstm;
use ops::nn::recurrent::{GateOrder, LstmCell};
use runtime::OpResult;

use super::{Node, Ports, Table};

pub const RULES: Table = &[
    ("BlockLSTM", |n| block_lstm(n, GateOrder::Icfo)),
    ("BlockLSTMV2", |n| block_lstm(n, GateOrder::Ifco)),
    ("GRUBlockCell", gru_cell),
    ("LSTMBlockCell", |n| n.direct(lstm(n, GateOrder::Icfo)?)),
];

fn lstm(n: &Node, order: GateOrder) -> OpResult<BlockLstm> {
    let cell = LstmCell {
        cell_clip: Some(n.attr("cell_clip")?).filter(|&clip: &f32| clip > 0.0),
        forget_bias: n.attr_or("forget_bias", 0.0)?,
        ..LstmCell::new(order)
    };
    Ok(BlockLstm { cell, uses_peepholes: n.attr("use_peephole")?, packed: Default::default() })
}

fn block_lstm(n: &Node, order: GateOrder) -> OpResult<Ports> {
    let mut operands = n.first_inputs::<9>()?;
    operands.rotate_left(1);
    Ok(n.emit_many(lstm(n, order)?, operands, 7))
}

fn gru_cell(n: &Node) -> OpResult<Ports> {
    let [x, hidden, gate_weights, candidate_weights, gate_bias, candidate_bias] =
        n.first_inputs()?;
    let columns = n.scalar(1i64);
    let layer = |state, weights, bias, function: Unary| {
        let product = n.emit(MatMul::default(), [n.emit(Concat, [columns, x, state]), weights]);
        n.emit(function, [n.emit(Binary::Add, [product, bias])])
    };
    let gates = layer(hidden, gate_weights, gate_bias, Unary::Sigmoid);
    let gates = n.emit_many(Split { parts: 2, uneven: false }, [gates, columns], 2);
    let (reset, update) = (gates[0], gates[1]);
    let candidate =
        layer(n.emit(Binary::Mul, [hidden, reset]), candidate_weights, candidate_bias, Unary::Tanh);
    let kept = n.emit(Binary::Mul, [update, n.emit(Binary::Sub, [hidden, candidate])]);
    Ok(vec![reset, update, candidate, n.emit(Binary::Add, [kept, candidate])])
}
