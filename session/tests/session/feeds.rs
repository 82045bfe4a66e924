//! Which feeds of another dtype or shape are taken.

use session::build::GraphBuilder;
use session::graphpass::{Dim, Fact, Graph, NamedOp};
use session::{DType, Error, Model, Optimizer, Result, Session, Tensor};
use tensorill_onnx::OnnxDialect;

/// `y = op(x)`
fn onnx_model(op: &'static str, declared: Fact) -> tensorill_onnx::Model {
    let (onnx, mut graph) = (OnnxDialect::new(21), Graph::new());
    let x = graph.add("x", onnx.input(declared), &[]);
    graph.add_parameter(x);
    let y = graph.add("y", onnx.stamp(NamedOp::new(op)), &[x.into()]);
    graph.add_named_result("y", y.into());
    tensorill_onnx::Model::new(graph, onnx)
}

fn graph_def_model(dtype: DType) -> Result<Model> {
    let g = GraphBuilder::new();
    let _ = g.placeholder("x", dtype, &[-1]).identity().named("y");
    g.model()
}

/// What the model sees of a value that comes after many zeros, or `None` if it is refused.
fn seen(model: Model, fed: &Tensor) -> Result<Option<f64>> {
    match Session::new(model)?.run(&[("x", fed.clone())], &["y"]) {
        Err(Error::Feed { .. }) => Ok(None),
        results => Ok(results?[0].cast(DType::F64)?.to_vec()?.pop()),
    }
}

fn after_zeros<T: session::ndtensor::Element + Default>(value: T) -> Tensor {
    Tensor::vector(std::iter::repeat_with(T::default).take(5000).chain([value]).collect())
}

#[test]
fn onnx_keeps_values_and_a_graph_def_truncates_but_neither_overflows() -> Result<()> {
    use DType::*;
    let cases = [
        (after_zeros(0.9f32), U8, None, Some(0.0)),
        (after_zeros(1.9), I64, None, Some(1.0)),
        (after_zeros(2.0), I64, Some(2.0), Some(2.0)),
        (after_zeros(2f64.powi(63)), I64, None, None),
        (after_zeros(1e5f32), F16, None, None),
        (after_zeros(100_000), F16, None, None),
        (after_zeros(1e300), F32, None, None),
        (after_zeros(1e300), C64, None, None),
        (after_zeros(f64::INFINITY), F32, Some(f64::INFINITY), Some(f64::INFINITY)),
        (after_zeros(0.1), F32, Some(0.1f32.into()), Some(0.1f32.into())),
        (after_zeros(16_777_217), F32, None, Some(16_777_216.0)),
        (after_zeros(u64::MAX), I64, None, None),
        (after_zeros(f32::NAN), Bool, None, None),
        (after_zeros(0.5), Bool, None, None),
        (after_zeros(2), Bool, None, None),
        (after_zeros(1), Bool, Some(1.0), Some(1.0)),
        (after_zeros(true), F16, Some(1.0), Some(1.0)),
    ];
    for (row, (fed, dtype, in_onnx, in_graph_def)) in cases.into_iter().enumerate() {
        let onnx = onnx_model("Identity", Fact::of_dtype(dtype)).into();
        assert_eq!(seen(onnx, &fed)?, in_onnx, "row {row}");
        assert_eq!(seen(graph_def_model(dtype)?, &fed)?, in_graph_def, "row {row}");
    }
    Ok(())
}

#[test]
fn a_signature_takes_only_what_it_can_hold() -> Result<()> {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../graphpass/tensorflow/tests/data/module");
    let session = Session::load(path)?;
    let call = |n: i64| session.call(&[("x", Tensor::from_vec(&[1, 2], vec![n, 0])?)]);
    assert_eq!(call(3)?["y"].as_slice::<f32>()?, [3.0, 6.0]);
    let message = call(16_777_217).unwrap_err().to_string();
    assert_eq!(message, "input 'x' holds 16777217, which float32 cannot");
    Ok(())
}

#[test]
fn an_onnx_input_declared_with_no_axes_may_have_some() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let [original, optimized] = ["a.onnx", "b.onnx"].map(|name| folder.path().join(name));
    let scalar = Fact::of_dtype(DType::F32).with_shape(Vec::<Dim>::new());
    for (op, expected) in [("Size", Tensor::scalar(3i64)), ("Shape", Tensor::vector(vec![3i64]))] {
        onnx_model(op, scalar.clone()).save(&original).unwrap();
        Optimizer::new().run(&original)?.save(&optimized)?;
        for path in [&original, &optimized] {
            let session = Session::load(path)?;
            assert_eq!(session.model().default_signature()?.inputs()[0].fact, scalar);
            assert_eq!(session.call(&[("x", Tensor::vector(vec![1f32; 3]))])?["y"], expected);
        }
    }
    Ok(())
}
