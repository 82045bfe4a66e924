//! Operands and types that an op cannot take end in an error that says so.

use session::build::{DataType, GraphBuilder};
use session::{DType, Result, Tensor};

#[test]
fn sparse_indices_of_another_rank_than_the_shape_even_if_there_are_none() -> Result<()> {
    let g = GraphBuilder::new();
    let none = |shape: &[usize]| Tensor::zeros(DType::I64, shape).unwrap();
    let op = g.op("SparseFillEmptyRows").input(none(&[0, 2])).input(none(&[0]));
    let [indices, ..] = op.input([4i64, 5, 4]).input(0i64).outputs::<4>();
    let message = indices.eval(&g.session()?).unwrap_err().to_string();
    assert!(message.contains("do not fit"), "{message}");
    Ok(())
}

#[test]
fn a_type_that_no_tensor_has_is_named() -> Result<()> {
    let g = GraphBuilder::new();
    let bits = g.op("Cast").input([1i32]).attr("DstT", DataType::VARIANT).output();
    let message = bits.eval(&g.session()?).unwrap_err().to_string();
    assert!(message.contains("'DstT' = variant is not supported"), "{message}");
    Ok(())
}
