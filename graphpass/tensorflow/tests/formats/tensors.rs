//! The many encodings of a constant.

use graphpass::{Operator, Role};
use ndtensor::{ByteString, Complex32, DType, Tensor, bf16, f16};
use tensorill_tensorflow::{GraphDef, Reader};

use crate::*;

fn constant(name: &str, dtype: &str, len: i64, values: &str) -> String {
    let tensor = format!(
        "value=tensor {{ dtype: {dtype} tensor_shape {{ dim {{ size: {len} }} }} {values} }}"
    );
    node(&format!("{name} Const"), &[&format!("dtype=type: {dtype}"), &tensor])
}

fn value(file: &GraphDef) -> &Tensor {
    op(file, "c").attr("value").unwrap().as_tensor().unwrap()
}

#[test]
fn every_encoding_is_read_and_survives_both_forms_of_export() {
    let strings = |all: [&str; 3]| Tensor::vector(all.map(ByteString::from).into());
    let rows = [
        ("DT_FLOAT", "float_val: [1, 2, -0.1]", Tensor::vector(vec![1f32, 2.0, -0.1])),
        (
            "DT_FLOAT",
            "float_val: [1, inf]",
            Tensor::vector(vec![1.0, f32::INFINITY, f32::INFINITY]),
        ),
        ("DT_DOUBLE", "", Tensor::vector(vec![0f64; 3])),
        ("DT_HALF", "half_val: 15360", Tensor::vector(vec![f16::ONE; 3])),
        ("DT_BFLOAT16", "half_val: 16256", Tensor::vector(vec![bf16::ONE; 3])),
        ("DT_INT8", "int_val: [-1, 2]", Tensor::vector(vec![-1i8, 2, 2])),
        ("DT_UINT16", "int_val: 65535", Tensor::vector(vec![u16::MAX; 3])),
        ("DT_INT16", r"tensor_content: '\1\0\2\0\377\377'", Tensor::vector(vec![1i16, 2, -1])),
        ("DT_INT64", "int64_val: [1, 2, 3, 4]", Tensor::vector(vec![1i64, 2, 3])),
        ("DT_UINT32", "uint32_val: 4294967295", Tensor::vector(vec![u32::MAX; 3])),
        ("DT_UINT64", "uint64_val: 7", Tensor::vector(vec![7u64; 3])),
        ("DT_BOOL", "bool_val: [false, true]", Tensor::vector(vec![false, true, true])),
        ("DT_COMPLEX64", "scomplex_val: [1, 2]", Tensor::vector(vec![Complex32::new(1.0, 2.0); 3])),
        ("DT_STRING", "string_val: ['a', 'bc']", strings(["a", "bc", "bc"])),
        ("DT_STRING", r"tensor_content: '\1\0\2abc'", strings(["a", "", "bc"])),
    ];
    for (dtype, values, expected) in rows {
        let file = read(&[constant("c", dtype, 3, values)]);
        assert_eq!(value(&file), &expected, "{dtype} {values}");
        for written in [file.to_bytes().unwrap(), file.to_text().unwrap().into_bytes()] {
            assert_eq!(
                value(&GraphDef::from_bytes(written).unwrap()),
                &expected,
                "{dtype} {values}"
            );
        }
    }
}

#[test]
fn a_type_that_we_lack_loads_as_an_opaque_op_and_is_written_back() {
    let file = read(&[constant("c", "DT_QUINT8", 2, "int_val: [3, 4]")]);
    assert!(matches!(op(&file, "c").role(), Role::Opaque));
    assert_mentions(file.to_text().unwrap(), &["type: DT_QUINT8", "int_val: 4"]);
}

#[test]
fn a_constant_that_does_not_fit_its_shape_is_refused() {
    for (len, values) in [(3, "tensor_content: 'abcd'"), (-2, ""), (i64::MAX, "float_val: 1")] {
        assert_mentions(
            refusal(&[constant("c", "DT_FLOAT", len, values)]),
            &["`c`", "attribute `value`"],
        );
    }
}

#[test]
fn constants_share_one_limit_on_growing() {
    let two = ["a", "b"].map(|name| constant(name, "DT_FLOAT", 101, "float_val: 1")).concat();
    assert!(Reader::new().max_expansion(800).graph_def_from_bytes(two.clone()).is_ok());
    let error = Reader::new().max_expansion(799).graph_def_from_bytes(two).unwrap_err();
    assert_mentions(error, &["`b`", "limit of 799 bytes"]);
}

#[test]
fn a_uniform_constant_is_written_once() {
    let file = read(&[constant("c", "DT_FLOAT", 100_000, "float_val: 0.5")]);
    assert!(file.to_bytes().unwrap().len() < 100);
}

#[test]
fn weights_are_read_in_place_exactly_when_they_are_aligned() {
    let content = format!("tensor_content: '{}'", "abcdefgh".repeat(32));
    for padding in 1..=4 {
        let before = node(&format!("{} NoOp", "n".repeat(padding)), &[]);
        let bytes = read(&[before, constant("c", "DT_FLOAT", 64, &content)]).to_bytes().unwrap();
        let start = bytes.windows(8).find(|window| window == b"abcdefgh").unwrap().as_ptr();
        let file = GraphDef::from_bytes(bytes).unwrap();
        assert_eq!(value(&file).dtype(), DType::F32);
        assert_eq!(value(&file).as_bytes().unwrap().as_ptr() == start, start.addr() % 4 == 0);
    }
}
