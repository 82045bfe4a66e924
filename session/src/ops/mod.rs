//! The lowered op set, one file for each family. Nothing here knows a file format.

pub(crate) mod control;
pub(crate) mod iterate;
pub(crate) mod variable;
