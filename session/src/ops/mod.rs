//! The lowered op set, one file for each family. Nothing here knows a file format.

pub(crate) mod axes;
pub(crate) mod concat;
pub(crate) mod control;
pub(crate) mod gather;
pub(crate) mod indexing;
pub(crate) mod iterate;
pub(crate) mod pad;
pub(crate) mod range;
pub(crate) mod repeat;
pub(crate) mod runs;
pub(crate) mod shape;
pub(crate) mod slice;
pub(crate) mod transpose;
pub(crate) mod variable;
pub(crate) mod view;
