//! What the families share.

mod axes;
mod copy;
mod number;
mod weights;

pub use self::{axes::*, number::*, weights::*};
pub(crate) use copy::*;
