//! The loops that stack their results, and assertions. Branches and calls are in the runtime.

mod checks;
mod counted_loop;
mod scan;

pub use self::{checks::*, counted_loop::*, scan::*};
