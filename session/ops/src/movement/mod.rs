//! Ops that reshape, join, cut and reorder, and compute nothing.

mod bitcast;
mod concat;
mod pad;
mod range;
mod reverse;
mod shape;
mod shape_arithmetic;
mod slice;
mod space_to_depth;
mod strided;
mod tile;
mod transpose;

pub use self::{
    bitcast::*, concat::*, pad::*, range::*, reverse::*, shape::*, shape_arithmetic::*, slice::*,
    space_to_depth::*, strided::*, tile::*, transpose::*,
};
