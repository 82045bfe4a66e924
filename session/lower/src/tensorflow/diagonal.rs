//! Diagonals and bands.

use ops::index::{
    Alignment, Band, FromDiagonals, FromTensorDiagonal, GetDiagonals, SetDiagonals, TensorDiagonal,
};
use runtime::OpResult;

use super::{Node, Table};

pub const RULES: Table = &[
    ("Diag", |n| n.direct(FromTensorDiagonal)),
    ("DiagPart", |n| n.direct(TensorDiagonal)),
    ("MatrixBandPart", |n| n.direct(Band)),
    ("MatrixDiag MatrixDiagV2 MatrixDiagV3", |n| n.direct(FromDiagonals(alignment(n)?))),
    ("MatrixDiagPart MatrixDiagPartV2 MatrixDiagPartV3", |n| n.direct(GetDiagonals(alignment(n)?))),
    ("MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3", |n| n.direct(SetDiagonals(alignment(n)?))),
];

/// The versions that lack the attribute align everything to the left.
fn alignment(n: &Node) -> OpResult<Alignment> {
    let sides = [
        ("LEFT_LEFT", (false, false)),
        ("LEFT_RIGHT", (false, true)),
        ("RIGHT_LEFT", (true, false)),
        ("RIGHT_RIGHT", (true, true)),
    ];
    let (upper_right, lower_right) = n.choice("align", &sides)?;
    Ok(Alignment { upper_right, lower_right })
}
