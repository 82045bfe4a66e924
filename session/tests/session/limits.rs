//! What a greedy model is refused.

use ndtensor::ByteString;
use session::build::{GraphBuilder, Output};
use session::graphpass::{Fact, Graph, NamedOp};
use session::{DType, Format, Limits, Model, Result, Session, Tensor};
use tensorill_onnx::OnnxDialect;

/// The error of a graph that is fed a string of 1,000 bytes.
fn refusal(build: for<'g> fn(&'g GraphBuilder, Output<'g>) -> Output<'g>) -> Result<String> {
    let g = GraphBuilder::new();
    let result = build(&g, g.placeholder("text", DType::String, &[]));
    let limits = Limits::new().tensor_bytes(1 << 16).run_bytes(1 << 20);
    let session = Session::builder().limits(limits).build(g.model()?)?;
    let text = Tensor::scalar(ByteString::from(&[b'a'; 1000]));
    Ok(session.run(&[("text", text)], &[&result.name()?]).unwrap_err().to_string())
}

#[test]
fn copies_of_a_string_count_in_full() -> Result<()> {
    let message = refusal(|g, text| g.fill(g.constant(100).expand_dims(0), text))?;
    assert!(message.contains("100000 bytes of text"), "{message}");
    Ok(())
}

#[test]
fn the_text_in_a_list_counts_towards_the_run() -> Result<()> {
    let message = refusal(|g, text| {
        let on_items = |op| g.op(op).attr("element_dtype", DType::String);
        let [_, list] = g.while_loop(
            [g.constant(0), on_items("EmptyTensorList").input(-1).input(-1).output()],
            |[turn, _]| turn.less(2000),
            |[turn, list]| {
                [turn + 1, on_items("TensorListPushBack").input(list).input(text).output()]
            },
        );
        g.op("TensorListLength").input(list).output()
    })?;
    assert!(message.contains("more memory than its limit"), "{message}");
    Ok(())
}

#[test]
fn pooling_an_image_of_no_width_does_not_visit_its_rows() -> Result<()> {
    let (onnx, mut graph) = (OnnxDialect::new(21), Graph::new());
    let operands = ["images", "boxes"]
        .map(|name| graph.add(name, onnx.input(Fact::of_dtype(DType::F32)), &[]).port(0));
    let pool = NamedOp::new("MaxRoiPool").with_attr("pooled_shape", vec![1i64, 1]);
    graph.add("pooled", onnx.stamp(pool), &operands);
    let images = Tensor::zeros(DType::F32, &[1, 1, 1 << 50, 0]).unwrap();
    let boxes = Tensor::from_vec(&[1, 5], vec![0f32, 0.0, 0.0, 1e30, 1e30]).unwrap();
    let session = Session::new(Model::from_graph(Format::Onnx, graph))?;
    let pooled = session.run(&[("images", images), ("boxes", boxes)], &["pooled"])?;
    assert_eq!(pooled, [Tensor::zeros(DType::F32, &[1, 1, 1, 1]).unwrap()]);
    Ok(())
}
