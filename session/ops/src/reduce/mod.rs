//! Ops that combine, rank or count the elements along an axis.

mod accumulate;
mod argmax;
mod cumulative;
mod histogram;
mod reduction;
mod segment;
mod sort_key;
mod top_k;
mod unique;

pub use self::{
    accumulate::*, argmax::*, cumulative::*, histogram::*, reduction::*, segment::*, sort_key::*,
    top_k::*, unique::*,
};
