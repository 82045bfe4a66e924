//! Variables and lists.

pub mod list;
mod variable;

pub use self::variable::*;
