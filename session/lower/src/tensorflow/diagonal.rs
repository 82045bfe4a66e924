//! Diagonals and bands.

use ops::index::{
    Alignment, Band, FromDiagonals, FromTensorDiagonal, GetDiagonals, SetDiagonals, TensorDiagonal,
};
use runtime::OpResult;

use super::Table;
use crate::Node;

pub(super) const RULES: Table = &[
    ("Diag", |n| n.direct(FromTensorDiagonal)),
    ("DiagPart", |n| n.direct(TensorDiagonal)),
    ("MatrixBandPart", |n| n.direct(Band)),
    ("MatrixDiag", |n| n.direct(FromDiagonals(alignment(n)?))),
    ("MatrixDiagPart", |n| n.direct(GetDiagonals(alignment(n)?))),
    ("MatrixDiagPartV2", |n| n.direct(GetDiagonals(alignment(n)?))),
    ("MatrixDiagPartV3", |n| n.direct(GetDiagonals(alignment(n)?))),
    ("MatrixDiagV2", |n| n.direct(FromDiagonals(alignment(n)?))),
    ("MatrixDiagV3", |n| n.direct(FromDiagonals(alignment(n)?))),
    ("MatrixSetDiag", |n| n.direct(SetDiagonals(alignment(n)?))),
    ("MatrixSetDiagV2", |n| n.direct(SetDiagonals(alignment(n)?))),
    ("MatrixSetDiagV3", |n| n.direct(SetDiagonals(alignment(n)?))),
];

/// The versions that lack the attribute align everything to the left.
fn alignment(n: &Node<'_>) -> OpResult<Alignment> {
    let sides = [
        ("LEFT_LEFT", (false, false)),
        ("LEFT_RIGHT", (false, true)),
        ("RIGHT_LEFT", (true, false)),
        ("RIGHT_RIGHT", (true, true)),
    ];
    let (upper_right, lower_right) = n.choice("align", &sides)?;
    Ok(Alignment { upper_right, lower_right })
}
