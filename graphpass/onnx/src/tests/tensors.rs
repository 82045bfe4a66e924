//! The forms of a constant.

use ndtensor::{ByteString, Complex32, f16};

use super::*;

fn message(data_type: i32, dims: &[i64]) -> proto::Tensor {
    proto::Tensor { data_type, dims: dims.to_vec(), ..Default::default() }
}

#[test]
fn typed_lists_read_and_write_back() {
    let cases = [
        (
            proto::Tensor { int32_data: vec![-3, 4], ..message(3, &[2]) },
            Tensor::vector(vec![-3i8, 4]),
        ),
        (proto::Tensor { int32_data: vec![1], ..message(9, &[]) }, Tensor::scalar(true)),
        (proto::Tensor { int32_data: vec![0x3c00], ..message(10, &[]) }, Tensor::scalar(f16::ONE)),
        (proto::Tensor { uint64_data: vec![9], ..message(12, &[]) }, Tensor::scalar(9u32)),
        (
            proto::Tensor { float_data: vec![1.0, 2.0], ..message(14, &[]) },
            Tensor::scalar(Complex32::new(1.0, 2.0)),
        ),
        (
            proto::Tensor { string_data: vec!["é".into()], ..message(8, &[]) },
            Tensor::scalar(ByteString::from("é")),
        ),
        (message(1, &[0]), Tensor::vector(Vec::<f32>::new())),
    ];
    for (tensor, expected) in cases {
        let model = load(&file_of_tensor(tensor)).unwrap();
        assert_eq!(constant(&model, "w"), expected);
        assert_eq!(constant(&load(&written(&model)).unwrap(), "w"), expected);
    }
}

#[test]
fn a_shape_that_the_data_does_not_fill_is_refused() {
    for dims in [&[3][..], &[-1], &[1 << 40, 1 << 40]] {
        let tensor = proto::Tensor { raw_data: Some(vec![0; 8].into()), ..message(1, dims) };
        let refusal = load(&file_of_tensor(tensor)).unwrap_err().to_string();
        assert!(refusal.starts_with("tensor `w`"), "{refusal}");
    }
}

#[test]
fn sparse_initialisers_become_dense() {
    let load_sparse = |dims: &[i64], index_dims: &[i64], int64_data: &[i64]| {
        let values =
            proto::Tensor { name: "w".into(), float_data: vec![5.0, 7.0], ..message(1, &[2]) };
        let indices = proto::Tensor { int64_data: int64_data.to_vec(), ..message(7, index_dims) };
        let sparse = proto::SparseTensor {
            values: values.into(),
            indices: indices.into(),
            dims: dims.to_vec(),
        };
        load(&file(proto::Graph { sparse_initializer: vec![sparse], ..graph("", vec![], "w") }))
    };
    let dense = Tensor::from_vec(&[2, 2], vec![0.0f32, 5.0, 7.0, 0.0]).unwrap();
    assert_eq!(constant(&load_sparse(&[2, 2], &[2], &[1, 2]).unwrap(), "w"), dense);
    assert_eq!(constant(&load_sparse(&[2, 2], &[2, 2], &[0, 1, 1, 0]).unwrap(), "w"), dense);
    assert!(load_sparse(&[2, 2], &[2, 2], &[0, 2, 1, 0]).is_err());
    assert!(matches!(load_sparse(&[1 << 40], &[2], &[1, 2]), Err(crate::Error::TooLarge { .. })));
}

#[test]
fn an_unknown_element_type_loads_and_is_kept() {
    let original =
        file_of_tensor(proto::Tensor { raw_data: Some(vec![0x21].into()), ..message(22, &[2]) });
    let model = load(&original).unwrap();
    let why = crate::unsupported_constant(model.graph().op(model.graph().results()[0].node));
    assert_eq!(why.unwrap().to_string(), "the element type int4 is not supported");
    assert_eq!(written(&model).graph.initializer, original.graph.initializer);
}

#[test]
fn an_initialised_input_has_a_default_since_ir_4() {
    let mut original = file_of_tensor(proto::Tensor { float_data: vec![2.0], ..message(1, &[]) });
    let main = original.graph.get_or_insert_default();
    main.input = main.output.clone();
    let model = load(&original).unwrap();
    let input = model.graph().parameters()[0];
    assert!(matches!(model.graph().op(input).role(), Role::ParameterWithDefault));
    let again = written(&model).graph;
    assert_eq!((text(&again).as_str(), again.initializer.len()), ("w: give w", 1));

    let model = load(&proto::Model { ir_version: 3, ..original }).unwrap();
    assert_eq!(model.graph().parameters(), []);
    assert_eq!(constant(&model, "w"), Tensor::scalar(2.0f32));
}
