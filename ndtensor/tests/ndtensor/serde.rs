//! Tensors through JSON, and through a binary format.

use ndtensor::serde::Nested;
use ndtensor::{ByteString, Complex32, Complex64, DType, Tensor};
use proptest::prelude::*;

use crate::support::*;

fn read(json: &str) -> Result<Tensor, String> {
    serde_json::from_str(json).map_err(|error| error.to_string())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn tensors_come_back(tensor in tensors()) {
        prop_assert_eq!(&serde_json::from_str::<Tensor>(&serde_json::to_string(&tensor)?)?, &tensor);
        // A `Value` sorts the keys, so the data comes before its dtype.
        prop_assert_eq!(&serde_json::from_value::<Tensor>(serde_json::to_value(&tensor)?)?, &tensor);
        let bytes = postcard::to_allocvec(&tensor).unwrap();
        prop_assert_eq!(&postcard::from_bytes::<Tensor>(&bytes).unwrap(), &tensor);

        let nested = serde_json::json!({ "dtype": tensor.dtype(), "data": Nested(&tensor) });
        let back: Tensor = serde_json::from_value(nested)?;
        prop_assert!(back == tensor || back.is_empty() && tensor.is_empty());
    }
}

#[test]
fn what_json_lacks_is_spelt_out() {
    for (tensor, json) in [
        (Tensor::from([0.1, f32::NEG_INFINITY, f32::NAN]), r#"[0.1,"-Infinity","NaN"]"#),
        (Complex32::new(1.0, f32::INFINITY).into(), r#"{"re":1.0,"im":"Infinity"}"#),
        ([ByteString::from("é\""), b"\xff".into()].into(), r#"["é\"",{"bytes":[255]}]"#),
        ([u64::MAX].into(), "[18446744073709551615]"),
    ] {
        assert_eq!(serde_json::to_string(&Nested(&tensor)).unwrap(), json);
        let back = read(&serde_json::to_string(&tensor).unwrap()).unwrap();
        assert!(back.is_close(&tensor, 0.0, 0.0), "{json}");
    }
}

#[test]
fn plain_values_get_numpys_dtypes() {
    for (json, expected) in [
        ("7", Tensor::from(7i64)),
        ("[[true], [false]]", [[true], [false]].into()),
        ("[1, 2.5]", [1.0, 2.5].into()),
        (r#"["-Infinity", 1]"#, [f64::NEG_INFINITY, 1.0].into()),
        ("[1, 18446744073709551615]", [1, u64::MAX].into()),
        (r#"["NaN", "a"]"#, ["NaN", "a"].into()),
        (r#"[1, {"im": 2, "re": 3}]"#, [Complex64::from(1.0), Complex64::new(3.0, 2.0)].into()),
        ("[[], []]", Tensor::zeros(DType::F64, &[2, 0]).unwrap()),
        (r#"{"shape": [2, 1], "dtype": "i8", "data": [1.0, -2]}"#, [[1i8], [-2]].into()),
    ] {
        assert_eq!(read(json), Ok(expected), "{json}");
    }
}

#[test]
fn a_refusal_names_its_cause() {
    for (json, words) in [
        ("[[1, 2], [3]]", "same length"),
        ("[1, [2]]", "depth"),
        ("[[1], 2]", "depth"),
        ("[[], 2]", "depth"),
        ("[[], [[]]]", "same length"),
        ("[1, null]", "null"),
        (r#"[1, "a"]"#, r#"float64 cannot hold "a""#),
        ("[true, 1]", "bool cannot hold 1"),
        ("[-1, 18446744073709551615]", "uint64 cannot hold -1"),
        (r#"{"dtype": "u8", "data": [256]}"#, "uint8 cannot hold 256"),
        (r#"{"dtype": "i32", "data": 0.5}"#, "int32 cannot hold 0.5"),
        (r#"{"dtype": "f16", "data": [1, 1e5]}"#, "float16 cannot hold 100000.0"),
        (r#"{"dtype": "f7", "data": 1}"#, "unknown dtype"),
        (r#"{"shape": [3], "data": [1]}"#, "3 elements"),
        (r#"{"shape": [1, 2], "data": [[1], [2]]}"#, "the data has [2, 1]"),
        (r#"{"shape": [18446744073709551615, 0], "data": []}"#, "too large"),
        (r#"{"data": 1, "data": 2}"#, "duplicate field `data`"),
        (r#"{"values": [1]}"#, "unknown field `values`"),
        (r#"{"dtype": "f32"}"#, "missing field `data`"),
        (r#"[{"data": 1}]"#, "map"),
        (r#"{"re": {"re": 1, "im": 1}, "im": 1}"#, "map"),
        (r#"{"re": 1}"#, "`re` and `im`"),
        (&"[".repeat(100), "more than 64 axes"),
    ] {
        let message = read(json).unwrap_err();
        assert!(message.contains(words), "{json}: {message}");
    }
}
