//! Mistakes give a status, and never a crash.

use super::client::*;
use super::models::{self, scaling, unary};

#[test]
fn a_panic_becomes_a_status() {
    let entry = crate::border::does(|index: usize| [Ok(())].into_iter().nth(index).expect("none"));
    fails(outcome(OrtStatusPtr(unsafe { entry(1) }.cast())), ORT_RUNTIME_EXCEPTION, "none");
}

#[test]
fn null_pointers_are_refused_or_ignored() {
    fails(try_get!(SessionGetInputCount(null())), ORT_INVALID_ARGUMENT, "argument 1 is null");
    fails(attempt!(CreateSessionOptions(null_mut())), ORT_INVALID_ARGUMENT, "argument 1 is null");
    fails(run(open(&scaling()), &[(c"x", null_mut())], c"y"), ORT_INVALID_ARGUMENT, "item 0");
    let shapeless = try_get!(CreateTensorAsOrtValue(allocator(), null(), 2, FLOAT));
    fails(shapeless, ORT_INVALID_ARGUMENT, "null");
    plain!(ReleaseValue(null_mut()));
    plain!(ClearBoundInputs(null_mut()));
}

#[test]
fn a_model_that_cannot_run_does_not_open() {
    let folder = tempfile::tempdir().unwrap();
    let path = os_path(folder.path().join("missing.onnx"));
    fails(
        try_get!(CreateSession(environment(), path.as_ptr(), null())),
        ORT_NO_SUCHFILE,
        "missing",
    );
    fails(try_open(b"no model", null()), ORT_INVALID_PROTOBUF, "");
    let mystery = unary("Mystery", &models::tensor(models::FLOAT, &["1"]));
    fails(try_open(&mystery, null()), ORT_NOT_IMPLEMENTED, "Mystery");
}

#[test]
fn a_wrong_feed_or_name_is_named() {
    let (session, x) = (open(&scaling()), floats(&[1.0]));
    for (inputs, output, words) in [
        (&[(c"z", x)][..], c"y", "no input \"z\""),
        (&[(c"x", x)], c"scale", "no output \"scale\""),
        (&[], c"y", "'x'"),
        (&[(c"x", x), (c"x", x)], c"y", "'x'"),
        (&[(c"x", blank(INT64, &[1]))], c"y", "is int64, but must be float32"),
        (&[(c"x", blank(FLOAT, &[1, 1]))], c"y", "[1, 1]"),
    ] {
        fails(run(session, inputs, output), ORT_INVALID_ARGUMENT, words);
    }
    fails(try_get!(SessionGetInputTypeInfo(session, 1)), ORT_INVALID_ARGUMENT, "index 1");
}

#[test]
fn impossible_tensors_are_refused() {
    let make = |shape: [i64; 2], dtype| {
        try_get!(CreateTensorAsOrtValue(allocator(), shape.as_ptr(), 2, dtype))
    };
    fails(make([-1, 2], FLOAT), ORT_INVALID_ARGUMENT, "[-1, 2]");
    fails(make([1 << 40, 1 << 40], FLOAT), ORT_INVALID_ARGUMENT, "shape");
    fails(make([1 << 30, 1 << 28], FLOAT), ORT_FAIL, "no memory");
    fails(make([1 << 30, 1 << 28], STRING), ORT_FAIL, "no memory");
    let four_bits = ONNXTensorElementDataType::ONNX_TENSOR_ELEMENT_DATA_TYPE_INT4;
    fails(make([1, 2], four_bits), ORT_NOT_IMPLEMENTED, "element type 22");
    fails(try_get!(GetTensorMutableData(strings(&[c"a"]))), ORT_INVALID_ARGUMENT, "strings");
}
