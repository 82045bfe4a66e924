//! `Display` and `Debug`.

use ndtensor::{ByteString, DType, Tensor};

use crate::support::counting;

#[cfg(feature = "npy")]
#[test]
fn prints_as_numpy_does() {
    let arrays = crate::support::fixture("printed");
    assert!(arrays.len() > 40);
    for [(_, array), (_, text)] in arrays.as_chunks().0 {
        assert_eq!(array.to_string(), text.to_scalar::<ByteString>().unwrap().to_string());
    }
}

#[test]
fn a_precision_bounds_the_digits() {
    assert_eq!(format!("{:.2}", Tensor::vector(vec![1.0 / 3.0, 2.5])), "[0.33 2.5 ]");
}

#[test]
fn strings_are_quoted_and_escaped() {
    let strings = Tensor::vector(vec![ByteString::from("é\"\n"), b"\xff".into()]);
    assert_eq!(format!("{strings:?}"), r#"string[2] ["é\"\n" "\xff"]"#);
}

#[test]
fn many_short_axes_print_as_one() {
    assert_eq!(counting(DType::U8, &[2; 16]).to_string(), "[  0   1   2 ... 253 254 255]");
    assert_eq!(counting(DType::U8, &[1; 100_000]).to_string(), "[0]");
}
