//! Ops that are made by name, and what they are stamped with.

use graphpass::{Attr, Effects, NamedOp, Operator, Role};
use ndtensor::DType::{self, Bool, F32, I32};
use tensorill_tensorflow::{DataType, Result, complete_op, output_types};

use crate::assert_mentions;

fn complete(op: NamedOp, inputs: &[DType]) -> Result<NamedOp> {
    complete_op(&op, &inputs.iter().map(|&dtype| dtype.into()).collect::<Vec<_>>())
}

#[test]
fn types_and_lengths_follow_from_the_inputs() {
    let stitch = complete(NamedOp::new("DynamicStitch"), &[I32, I32, F32, F32]).unwrap();
    assert_eq!(stitch.to_string(), "DynamicStitch{N: 2, T: float32}");

    let types = [DataType::RESOURCE, F32.into()];
    let identity = complete_op(&NamedOp::new("IdentityN"), &types).unwrap();
    assert_eq!(output_types(&identity), Some(types.into()));
    assert!(matches!(identity.role(), Role::Identity));
}

#[test]
fn a_misfit_is_explained() {
    let rows: [(NamedOp, &[DType], &str); 6] = [
        (NamedOp::new("Matmul"), &[], "no op named `Matmul`"),
        (NamedOp::new("MatMul"), &[F32], "1 input(s) don't fit its arguments (a, b)"),
        (NamedOp::new("MatMul"), &[F32, I32], "input `b` is int32, not float32"),
        (NamedOp::new("Cast"), &[F32], "needs the attribute `DstT`"),
        (NamedOp::new("Pack").with_attr("axes", 1), &[F32], "no attribute `axes`"),
        (NamedOp::new("Pack").with_attr("axis", true), &[F32], "expected int, found bool"),
    ];
    for (op, inputs, cause) in rows {
        assert_mentions(complete(op, inputs).unwrap_err(), &[cause]);
    }
}

#[test]
fn unusual_ops_have_no_role() {
    let pool = |ksize: Vec<i64>| {
        let op = NamedOp::new("MaxPool").with_attr("ksize", ksize).with_attr("strides", vec![1; 4]);
        op.with_attr("padding", "VALID")
    };
    let cast = NamedOp::new("Cast").with_attr("DstT", DType::BF16);
    let rows: [(NamedOp, &[DType], bool); 8] = [
        (NamedOp::new("Add"), &[F32; 2], true),
        (NamedOp::new("Add"), &[DType::String; 2], false),
        (pool(vec![1, 2, 2, 1]), &[F32], true),
        (pool(vec![1, 1, 1, 2]), &[F32], false),
        (cast.clone(), &[F32], true),
        (cast.with_attr("Truncate", true), &[F32], false),
        (NamedOp::new("FusedBatchNormV3").with_attr("is_training", false), &[F32; 5], true),
        (NamedOp::new("FusedBatchNormV3"), &[F32; 5], false),
    ];
    for (op, inputs, has_role) in rows {
        let op = complete(op, inputs).unwrap();
        assert_eq!(!matches!(op.role(), Role::Opaque), has_role, "{op}");
        assert_eq!(op.effects(), Effects::Pure, "{op}");
    }
}

#[test]
fn state_shows_in_the_effects() {
    let variable =
        NamedOp::new("VariableV2").with_attr("dtype", F32).with_attr("shape", Attr::Shape(None));
    let rows: [(NamedOp, &[DType], Effects, bool); 4] = [
        (variable, &[], Effects::Reads, true),
        (NamedOp::new("ScatterMul"), &[F32, I32, F32], Effects::Writes, true),
        (NamedOp::new("RandomUniform").with_attr("dtype", F32), &[I32], Effects::Writes, false),
        (NamedOp::new("Assert"), &[Bool, F32], Effects::Checks, false),
    ];
    for (op, inputs, effects, is_reference) in rows {
        let op = complete(op, inputs).unwrap();
        assert_eq!((op.effects(), op.yields_reference()), (effects, is_reference), "{op}");
    }
}
