//! Sequences, maps and optionals in the library. The conformance cases check their values.

use session::ndtensor::{ByteString, npz};
use session::{ErrorKind, Session, Tensor, Value};

fn case(name: &str) -> (Session, [Vec<(String, Tensor)>; 2]) {
    let folder = xtask_cases::folder().unwrap().join("classical").join(name);
    let arrays = ["inputs.npz", "expected.npz"].map(|file| npz::load(folder.join(file)).unwrap());
    (Session::load(folder.join("model.onnx")).unwrap(), arrays)
}

#[test]
fn probabilities_are_a_matrix_or_maps() {
    let (session, [inputs, expected]) = case("trained-pipeline");
    let matrix = session.call(&inputs).unwrap().remove("output_probability").unwrap();
    assert!(matrix.is_close(&expected[1].1, 0.0, 1e-6));

    let values = session.call_values(inputs.into_iter().map(|(name, x)| (name, x.into()))).unwrap();
    let keys = Tensor::vector(["cheap", "dear", "fair"].map(ByteString::from).to_vec());
    assert_eq!(values["output_probability"], Value::Maps { keys, values: matrix });
}

#[test]
fn an_optional_may_be_left_out_but_not_be_of_another_type() {
    let (session, _) = case("value-optionals");
    let one = Value::from(Tensor::from([1f32]));
    let items = Value::from_iter([one.clone(), one.clone()]);
    let outputs = session.call_values([("x0", one.clone()), ("x2", items.clone())]).unwrap();
    assert_eq!(outputs["OptionalGetElement2_0"], items);
    assert_eq!(outputs["OptionalHasElement3_0"], Tensor::scalar(false).into());

    let error = session.call_values([("x0", one.clone()), ("x2", one)]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidRequest);
    assert!(error.to_string().contains("'x2' holds a tensor, where sequence("), "{error}");
}
