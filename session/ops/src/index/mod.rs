//! Ops that read or write the elements that indices name.

mod coordinates;
mod diagonal;
mod gather;
mod indexing;
mod partition;
mod scatter;
mod triangle;

pub use self::{
    coordinates::*, diagonal::*, gather::*, indexing::*, partition::*, scatter::*, triangle::*,
};
